//! Passes over single loops.

pub mod bounded;
pub mod fill;
pub mod full_unroll;
pub mod induction_variables;
pub mod interleave;
pub mod lftr;
pub mod licm;
mod lockstep;
pub mod peel;
pub mod rotate;
pub mod software_pipeline;
pub mod spent;
pub mod steps;
pub mod strength;
pub mod unroll;
pub mod unswitch;
