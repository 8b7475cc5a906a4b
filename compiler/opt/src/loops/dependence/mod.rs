//! Dependence analysis: which accesses of a loop or a nest can touch the same word, and in what order.

mod axis;
mod describe;
mod distance;
mod exposure;
mod footprint;
mod lanes;
mod nest;
mod overlap;
mod range_test;
mod samples;
mod slices;

pub use self::{axis::*, describe::*, exposure::*, footprint::*, lanes::*, nest::*, overlap::*, samples::*, slices::*};
