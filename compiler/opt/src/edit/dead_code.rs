//! Tidies up after an edit.

use sysyc_ir::{Function, Op, Value};

use crate::edit::remove_trivial_phis;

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

/// Drops what has become unreachable, and the phis that this leaves with one value.
pub fn remove_dead_paths(f: &mut Function) {
    f.remove_unreachable_blocks();
    let phis: Vec<Value> = f.all_insts().filter(|&inst| f.op(inst) == Op::Phi).collect();
    remove_trivial_phis(f, &phis);
}
