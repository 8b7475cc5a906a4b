//! The edits that passes share: one cloner, one SSA repairer, one outliner, and the vector form of an instruction.

mod arms;
mod calls;
mod dead_code;
mod inline;
mod outline;
mod region;
mod selects;
mod ssa;
mod tables;
mod vector_division;
mod widen;

pub use self::{
    arms::*, calls::*, dead_code::*, inline::*, outline::*, region::*, selects::*, ssa::*, tables::*,
    vector_division::*, widen::*,
};
