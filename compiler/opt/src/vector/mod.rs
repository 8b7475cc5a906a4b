//! Vectorization, for any machine that has vectors of `LANES` words.

mod division;
pub mod widen;
