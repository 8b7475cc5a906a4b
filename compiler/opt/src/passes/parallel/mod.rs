//! Passes that use the second core.

mod amount;
pub mod loops;
mod part;
mod strips;
pub mod tasks;
