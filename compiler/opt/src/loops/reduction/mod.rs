//! Reductions: values that a loop carries, and that parts of its range can still work out apart.

mod fold;
mod iteration;
mod nested;
mod parts;
mod search;

pub use self::{fold::*, iteration::*, parts::*, search::*};
