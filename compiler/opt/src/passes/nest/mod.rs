//! Passes over whole loop nests, while loops are still top-tested.
//!
//! `fuse`, `collapse` and `split` join and cut ranges. The others rest on an `Axis` whose iterations never communicate,
//! which can be moved to the outside of its nest, or run several iterations at a time.

pub mod collapse;
mod flatten;
pub mod fuse;
pub mod interchange;
mod jam;
pub mod overlap;
mod pack;
mod scratch;
mod shape;
pub mod split;
pub mod tile;
pub mod time_skew;
pub mod wavefront;
