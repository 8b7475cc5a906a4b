//! Passes that take loads and stores out of a function.

pub mod dead_stores;
pub mod early_loads;
pub mod forward;
pub mod promote;
pub mod split_slots;
