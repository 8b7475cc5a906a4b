//! The back end: from lowered SSA to AArch64 or RV64GC assembly.
//!
//! [`compile`] runs the stages of `pipeline` on each function. Registers, instructions, patterns and pipeline models
//! come from each target's `.td` files; code outside the two target folders never asks which target it serves.

/// Appends a formatted line to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = writeln!($out, $($format)*);
    }};
}

/// The Rust that the build script made of a description, with the names that it needs.
macro_rules! include_generated {
    ($file:literal) => {
        use crate::description::*;
        use crate::mir::{Opcode, Operand, Reg};
        use crate::processor::{Core, Sched};
        use crate::select::{Fold, Kind, NodeId, Pattern, Selector};
        include!(concat!(env!("OUT_DIR"), "/", $file));
        pub const MATCHER: crate::select::Rule = select;
    };
}

mod aarch64;
mod allocate;
mod backend;
mod branches;
mod data;
mod description;
mod emit;
mod expand;
mod frame;
mod improve;
mod layout;
mod mir;
mod options;
mod output;
mod pipeline;
mod pressure;
mod processor;
mod riscv64;
mod schedule;
mod select;
mod sparse;
mod symbols;
mod target;
mod threads;
mod trace;
mod validate;

pub use options::{Options, Source};
pub use output::{FrameSize, Output};
pub use pipeline::{compile, optional_stages};
pub use processor::{Core, Pipeline, Sched};
pub use target::Target;
pub use trace::{Event, Origin, Trace, TracedFunction, TracedLine};
