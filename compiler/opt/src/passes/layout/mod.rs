//! Passes that store data otherwise than the program declares it. No address escapes from SysY, so none can tell.

mod array;
pub mod contract;
mod grouping;
pub mod lanes;
pub mod records;
mod rewrite;
pub mod rows;
pub mod statics;
mod usage;
