//! Runs calls and loops that depend on no input at compile time, within a budget of steps.
//!
//! The work is gone, not moved: what it would have written becomes a constant table.

mod calls;
mod loops;

pub use calls::run as calls;
pub use loops::{run as loops, tables};

/// Steps for one call or loop, and for all in one pass.
const MAX_STEPS: u64 = 1_000_000;
const BUDGET: u64 = 2_000_000;
