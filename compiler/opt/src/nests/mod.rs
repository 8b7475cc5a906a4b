//! Passes over whole loop nests, while loops are still top-tested.
//!
//! All rest on one idea: an *axis* (see `analysis::dependence`) whose iterations never communicate can be cut
//! between two cores, moved to the outside of its nest, or run several iterations at a time. Each pass works on a
//! `Draft`, a copy of the nest that replaces the original only if the whole plan succeeds.

mod carried;
mod draft;
mod flatten;
pub mod interchange;
mod jam;
mod pack;
mod promote;
mod reach;
mod reshape;
mod shape;
mod sweep;
pub mod threads;
pub mod tile;

/// Why a nest was left alone, for the remark.
type Refusal = &'static str;
