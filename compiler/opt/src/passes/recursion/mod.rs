//! Passes that make recursion cheaper.

pub mod bottom_up;
pub mod linear;
pub mod memoize;
pub mod reflection;
mod shape;
pub mod tail;
