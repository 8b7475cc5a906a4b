//! Where values are live, and what it costs to keep them out of registers.
//!
//! Virtual registers are joined into *variables*, which own spill slots, and variables are split
//! into *ranges*, which get home registers.

mod interval;
mod liveness;
mod ranges;
mod split;
mod variables;
mod weigh;

pub use interval::{Interval, IntervalUnion, Pos, Segment};
pub use ranges::{LiveRange, RangeId, Ranges};
pub use split::{Frameless, split_ranges};
pub use variables::{Backing, Var, Variable, Variables};
