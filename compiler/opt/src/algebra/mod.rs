//! Arithmetic about ints: forms, ranges and formulas. Nothing here knows of memory or of control flow.

mod formulas;
mod inequalities;
mod interval;
mod invariant_divisor;
mod known_bits;
mod linear;
mod polynomial;
mod reciprocal;

pub use self::{
    formulas::*, inequalities::*, interval::*, invariant_divisor::*, known_bits::*, linear::*, polynomial::*,
    reciprocal::*,
};
