//! Passes that take loads and stores out of a function.

pub mod dead_stores;
pub mod early_loads;
pub mod load_elimination;
pub mod promote;
pub mod sroa;
pub mod windows;
