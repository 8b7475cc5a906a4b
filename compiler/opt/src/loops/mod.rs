//! The loop framework: what all passes know of loops, and do to them. It holds no pass.
//!
//! `docs/architecture.md` lists its concepts.

mod build;
mod carried;
mod chains;
mod cost;
mod counted;
mod dependence;
mod effects;
mod forest;
mod frames;
mod guard;
mod induction;
mod level;
mod locality;
mod predicates;
mod predictability;
mod promotion;
mod recurrence;
mod reduction;
mod resume;
mod safety;
mod sweep;
mod varying;
mod version;

pub use self::{
    build::*, carried::*, chains::*, cost::*, counted::*, dependence::*, effects::*, forest::*, frames::*, guard::*,
    induction::*, level::*, locality::*, predicates::*, predictability::*, promotion::*, recurrence::*, reduction::*,
    resume::*, safety::*, sweep::*, varying::*, version::*,
};
