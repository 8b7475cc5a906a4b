//! Improvements to machine code that need no more of a target than its description.

mod flags;
mod hoist;
mod increments;
mod pairs;
mod reuse;
mod values;

pub use flags::reuse_flags;
pub use hoist::hoist;
pub use increments::advance_increments;
pub use pairs::pair_accesses;
pub use reuse::reuse;
