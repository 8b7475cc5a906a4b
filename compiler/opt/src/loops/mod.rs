//! Passes over single loops.

pub mod hoist;
pub mod rotate;
