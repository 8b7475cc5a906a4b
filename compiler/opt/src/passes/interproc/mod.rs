//! Passes that look across calls. The module is the whole program: only `main` is called from outside.

pub mod arguments;
pub mod cold_loops;
pub mod globals;
pub mod inline;
pub mod powers;
pub mod ranges;
pub mod specialize;
pub mod unused;

use sysyc_ir::{Function, Op};

/// The number of instructions, phis and jumps aside.
fn size(f: &Function) -> usize {
    f.all_insts().filter(|&inst| !matches!(f.op(inst), Op::Phi | Op::Jump)).count()
}
