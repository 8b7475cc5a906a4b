//! The SSA intermediate representation of sysyc.
//!
//! A [`Module`] holds globals and [`Function`]s. A function keeps all of its [`Value`]s in one arena, and is edited
//! only through its methods, which keep use lists, edges and phis in step. `docs/ir.md` describes the text form.

pub mod activity;
mod builder;
mod concurrency;
mod dominators;
mod entity;
pub mod eval;
pub mod float;
mod frequency;
mod function;
pub mod interp;
mod loops;
mod machine;
mod module;
mod narrow;
mod op;
mod properties;
mod provenance;
mod text;
mod variables;
mod verify;

pub use builder::Builder;
pub use concurrency::Concurrency;
pub use dominators::Dominators;
pub use entity::{Block, Entity, FuncId, GlobalId, LoopId, SlotId, StringId, SwitchId, Table, Value, VariableId};
pub use frequency::Frequencies;
pub use function::{Args, BlockHints, Function, Use};
pub use loops::Loops;
pub use machine::{Cost, Machine};
pub use module::{Global, Module};
pub use narrow::{Narrow, NarrowAccess};
pub use op::{Callee, Cond, FCond, LANES, LaneBits, Lib, MAX_FORK_ARGS, Op, Packed, Reduction, Type};
pub use properties::{Laws, Properties, Role, Typing};
pub use provenance::Provenance;
pub use text::{Numbers, ParseError, Part, parse};
pub use variables::{Variable, VariableKind, Variables};
pub use verify::{VerifyError, verify};
