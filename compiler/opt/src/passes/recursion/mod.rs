//! Passes that make recursion cheaper.

pub mod bottom_up;
pub mod linear;
pub mod memoize;
mod shape;
pub mod tail;
