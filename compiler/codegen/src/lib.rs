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

/// Declares the module `generated`, with the Rust that the build script made of a description.
macro_rules! generated_module {
    ($file:literal, $helpers:item) => {
        // A description defines more than any one program uses, and its names follow the manuals.
        #[allow(dead_code, unused_variables, unused_braces, non_snake_case, non_upper_case_globals, clippy::all)]
        mod generated {
            use crate::description::*;
            use crate::mir::{Opcode, Operand, Reg};
            use crate::select::{Fold, Kind, NodeId, Rule, Selector};
            $helpers
            include!(concat!(env!("OUT_DIR"), "/", $file));
        }
    };
}

mod aarch64;
mod allocate;
mod branches;
mod data;
mod description;
mod emit;
mod expand;
mod frame;
mod improve;
mod layout;
mod mir;
mod pipeline;
mod pressure;
mod riscv64;
mod schedule;
mod select;
mod sparse;
mod symbols;
mod threads;
mod trace;
mod validate;

pub use pipeline::{compile, optional_stages};
pub use trace::{Event, Origin, Trace, TracedFunction, TracedLine};

use sysyc_ir::Machine;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    AArch64,
    RiscV64,
}

/// All that a target provides.
struct Backend {
    name: &'static str,
    machine: Machine,
    description: &'static description::Description,
    expander: expand::Expander,
    evaluator: validate::Evaluator,
    /// See `threads`.
    thread_runtime: Option<&'static str>,
}

impl Target {
    pub const ALL: [Target; 2] = [Target::AArch64, Target::RiscV64];

    fn backend(self) -> &'static Backend {
        match self {
            Target::AArch64 => &aarch64::BACKEND,
            Target::RiscV64 => &riscv64::BACKEND,
        }
    }

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        self.backend().name
    }

    /// The costs and capabilities that the optimizer works with.
    pub fn machine(self) -> Machine {
        self.backend().machine
    }
}

/// The program as its author wrote it, for line tables and comments.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The file's name as given, and the directory that it is relative to.
    pub name: String,
    pub directory: String,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether to run the [`optional_stages`].
    pub optimize: bool,
    /// Optional stages to leave out.
    pub disabled: Vec<String>,
    pub regalloc: sysyc_regalloc::Options,
    /// For tests: allocate from only this many registers of each bank, and at least four.
    pub max_registers: Option<usize>,
    /// Prove that each stage after selection keeps the meaning of the code. A failure is a panic.
    pub verify: bool,
    /// `-g`: line tables, call frame information and the module's variables. The instructions stay the same.
    pub debug_info: bool,
    /// Whether the slots of the module's variables are always up to date, so that a debugger may show them.
    pub debug_locals: bool,
    /// `-fverbose-asm`: source lines as comments.
    pub verbose_asm: bool,
    /// Fill [`Output::mir_before_allocation`] and [`Output::mir_after_allocation`].
    pub keep_mir: bool,
    /// Fill [`Output::trace`]. The assembly then has `.loc` directives that name its origins.
    pub trace: bool,
    /// Fill [`Output::changes`].
    pub count_changes: bool,
    pub source: Source,
}

impl Options {
    /// Whether the optional stage `name` runs.
    fn runs(&self, name: &str) -> bool {
        self.optimize && !self.disabled.iter().any(|disabled| disabled == name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub assembly: String,
    /// Machine IR as text. An instruction that has a source line ends in `; line N`.
    pub mir_before_allocation: String,
    pub mir_after_allocation: String,
    /// The register allocator's figures for each function, by its name in the source.
    pub statistics: Vec<(String, sysyc_regalloc::Statistics)>,
    /// One Graphviz graph for each function, if the allocator's options ask for them.
    pub interference: String,
    pub trace: Trace,
    /// Each run of an optional stage, and whether it changed its function.
    pub changes: Vec<(&'static str, bool)>,
}
