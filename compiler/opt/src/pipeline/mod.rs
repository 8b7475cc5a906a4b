//! What a pass is, which passes there are, and the order in which they run.

mod pass;
mod phases;
mod table;

pub use self::{pass::Pass, phases::*, table::*};
