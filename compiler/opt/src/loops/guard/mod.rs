//! The one language of run-time guards.

mod condition;
mod streams;

pub use self::{condition::*, streams::*};
