//! Passes over single loops.

pub mod exit_test;
pub mod full_unroll;
pub mod hoist;
pub mod peel;
pub mod rotate;
pub mod strength;
pub mod unroll;
pub mod unswitch;
