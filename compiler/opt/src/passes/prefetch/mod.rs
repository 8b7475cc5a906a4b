//! Passes that start cache misses early. They change no result, and add only loads that are sure to be in bounds.

pub mod indirect;
mod slice;
pub mod streams;
