//! Where values are live, and what it costs to keep them out of registers.
//!
//! Virtual registers are joined into *variables*, which own spill slots, and variables are split
//! into *ranges*, which get home registers.

mod cuts;
mod interval;
mod liveness;
mod ranges;
mod split;
mod union;
mod variables;
mod weigh;

pub use cuts::{Parts, around_occurrences};
pub use interval::{Interval, Pos, Segment};
pub use liveness::Occurrence;
pub use ranges::{Affinity, LiveRange, RangeId, Ranges};
pub use split::{Frameless, split_around_loops_and_frame, split_at_frame};
pub use union::IntervalUnion;
pub use variables::{Backing, Var, Variable, Variables};
pub use weigh::Scales;
