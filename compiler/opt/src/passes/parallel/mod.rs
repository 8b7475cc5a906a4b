//! Passes that use the second core.

mod amount;
pub mod loops;
mod part;
pub mod recursion;
mod strips;
pub mod tasks;
