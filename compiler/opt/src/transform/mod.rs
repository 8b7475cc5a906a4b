//! The tools that passes share: one loop form, one cloner, one way to version a loop, and one SSA repairer.

mod loop_form;
mod region;
mod selects;
mod ssa;
mod tables;

pub use loop_form::Loop;
pub use region::{Mapping, Region};
pub use selects::select_to_branch;
pub use ssa::{Variable, remove_trivial_phis};
pub use tables::{Tables, with_tables};

use sysyc_ir::{Function, Op, Value};

/// Deletes an unused pure instruction or load, and then the operands that this leaves unused.
pub fn remove_if_unused(f: &mut Function, value: Value) {
    let mut work = vec![value];
    while let Some(inst) = work.pop() {
        if f.block_of(inst).is_some() && !f.is_used(inst) && (f.op(inst).is_pure() || f.op(inst) == Op::Load) {
            work.extend(f.args(inst));
            f.remove(inst);
        }
    }
}
