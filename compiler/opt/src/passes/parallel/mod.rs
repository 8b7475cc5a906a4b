//! Passes that use the second core.

mod amount;
pub mod loops;
mod modular;
mod part;
mod private;
pub mod recursion;
mod strips;
pub mod tasks;
