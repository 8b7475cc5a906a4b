//! Merges what both arms of a branch do: equal instructions move above it, and stores to one place below it.
//!
//! ```text
//! if (c) { t = a[i]; *p = x } else { t = a[i]; *p = y }      =>      t = a[i];  *p = (c ? x : y), by a phi
//! ```

use sysyc_ir::{Block, Function, Op, Value};

use crate::analysis::is_covered_by;

/// How far into an arm to look.
const WINDOW: usize = 24;

/// `blocks` lists each block after those that dominate it. Returns whether anything moved.
pub fn merge_arms(f: &mut Function, blocks: &[Block]) -> bool {
    let loops = f.loops();
    let mut changed = false;
    for &block in blocks.iter().rev() {
        if let Some((_, x, y)) = f.branch(block) {
            let stays_in_loop = |arm| f.preds(arm).len() == 1 && loops.innermost(arm) == loops.innermost(block);
            changed |= stays_in_loop(x) && stays_in_loop(y) && hoist(f, block, x, y);
        }
    }
    // Second, as the stores' pointer may only now be above the branch.
    for &block in blocks {
        while loops.headed_by(block).is_none() && sink_store(f, block) {
            changed = true;
        }
    }
    changed
}

/// The instructions at the start of a block that see the memory as it was on entry.
fn leading(f: &Function, block: Block) -> impl Iterator<Item = Value> {
    f.body(block).take(WINDOW).take_while(|&inst| f.op(inst).is_pure() || f.op(inst) == Op::Load)
}

fn hoist(f: &mut Function, head: Block, x: Block, y: Block) -> bool {
    let mut changed = false;
    for inst in leading(f, x).collect::<Vec<_>>() {
        let is_twin =
            |&other: &Value| (f.op(other), f.ty(other), f.args(other)) == (f.op(inst), f.ty(inst), f.args(inst));
        // A comparison is best left next to its branch.
        let twin = leading(f, y).find(is_twin).filter(|_| !matches!(f.op(inst), Op::Cmp(_) | Op::FCmp(_)));
        if let Some(twin) = twin {
            f.move_to_end(inst, head);
            f.replace(twin, inst);
            changed = true;
        }
    }
    changed
}

/// A store after which the block touches no memory and can only go on.
fn trailing_store(f: &Function, block: Block) -> Option<Value> {
    let last = f.terminator(block);
    let mut backwards = std::iter::successors(f.prev(last), |&inst| f.prev(inst)).take(WINDOW);
    backwards.find(|&inst| !f.op(inst).is_pure()).filter(|&inst| f.op(inst) == Op::Store && f.op(last) == Op::Jump)
}

fn sink_store(f: &mut Function, merge: Block) -> bool {
    let stores: Option<Vec<Value>> = f.preds(merge).iter().map(|&pred| trailing_store(f, pred)).collect();
    let Some(stores) = stores.filter(|stores| stores.len() > 1) else { return false };
    let (pointer, ty) = (f.arg(stores[0], 1), f.ty(f.arg(stores[0], 0)));
    let is_same = |&store: &Value| {
        // The first store's pointer will serve on the other paths too.
        is_covered_by(f, stores[0], store) && f.ty(f.arg(store, 0)) == ty
    };
    let is_available = f.block_of(pointer).is_none_or(|home| f.dominators().dominates(home, merge));
    if !is_available || !stores.iter().all(is_same) {
        return false;
    }
    let values: Vec<Value> = stores.iter().map(|&store| f.arg(store, 0)).collect();
    let merged = f.add_phi_with(merge, ty, &values);
    f.move_before(stores[0], f.first_non_phi(merge));
    f.set_arg(stores[0], 0, merged);
    stores[1..].iter().for_each(|&store| f.remove(store));
    true
}
