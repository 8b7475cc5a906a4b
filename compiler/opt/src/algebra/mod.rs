//! Arithmetic about ints: forms, ranges and formulas. Nothing here knows of memory or of control flow.

mod formulas;
mod interval;
mod known_bits;
mod linear;
mod polynomial;
mod reciprocal;

pub use self::{formulas::*, interval::*, known_bits::*, linear::*, polynomial::*, reciprocal::*};
