//! Turns selects back into control flow.

use sysyc_ir::{Block, Function, Value};

/// Replaces selects on one condition by a branch and phis, at the place of the first. The operands of all must be
/// available there. Returns the block that now ends in the branch.
pub fn select_to_branch(f: &mut Function, selects: &[Value]) -> Block {
    let (head, condition) = (f.home(selects[0]), f.arg(selects[0], 0));
    let tail = f.split_block(selects[0]);
    let (if_true, if_false) = (f.split_edge(head, tail), f.add_block());
    f.set_jump(if_false, tail);
    f.set_branch(head, condition, if_true, if_false);
    for &select in selects {
        let phi = f.add_phi_with(tail, f.ty(select), &[f.arg(select, 1), f.arg(select, 2)]);
        f.replace(select, phi);
    }
    head
}
