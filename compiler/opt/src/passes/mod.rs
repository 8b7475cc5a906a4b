//! The passes. Each folder stands on the layers below it, and none on another folder.

pub mod idioms;
pub mod interproc;
pub mod layout;
pub mod lower;
pub mod memory;
pub mod nest;
pub mod parallel;
pub mod prefetch;
pub mod recursion;
pub mod scalar;
pub mod single;
pub mod vector;
