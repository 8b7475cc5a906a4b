//! Reads records as a target: checks its instructions and patterns, and orders the patterns for matching.
//!
//! The classes that it looks for are declared in the code generator's `target.td`.

pub mod instruction;
pub mod operand;
pub mod order;
pub mod output;
pub mod pattern;
pub mod view;
