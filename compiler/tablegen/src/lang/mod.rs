//! The description language: text is parsed to a syntax tree, and the tree is run to give a flat list of records.
//! Nothing here knows what a register or an instruction is.

mod ast;
mod bits;
mod expression;
mod limits;
mod operators;
mod parse;
mod records;
mod resolve;

pub use records::{Dag, Field, Record, RecordId, Records, Type, Value};
pub use resolve::resolve;
