//! Tidies the control flow: folds constant branches, joins straight chains and steps over empty blocks.
//! Blocks that gather the edges into a loop's header stay, since every loop pass would make them again.

use sysyc_ir::{Block, Function, Loops, Op, Value};

use crate::Context;

/// Stepping over a block costs its predecessors, so wide merges are left as they are.
const MAX_FORWARDED_PREDS: usize = 32;
const MAX_ROUNDS: u32 = 8;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let mut changed = false;
    for _ in 0..MAX_ROUNDS {
        let folded = fold_constant_branches(f) | f.remove_unreachable_blocks();
        if !(join_and_skip(f) | folded) {
            break;
        }
        changed = true;
    }
    changed
}

fn fold_constant_branches(f: &mut Function) -> bool {
    let mut changed = false;
    for block in f.blocks().collect::<Vec<_>>() {
        let last = f.terminator(block);
        let taken = match (f.op(last), f.args(last).first().and_then(|&selector| f.as_const(selector))) {
            (Op::Branch, Some(truth)) => usize::from(truth == 0),
            (Op::Switch(table), Some(case)) => f.switch_table(table).get(case as usize).map_or(0, |&at| at as usize),
            _ => continue,
        };
        f.set_jump(block, f.succs(block)[taken]);
        changed = true;
    }
    changed
}

fn join_and_skip(f: &mut Function) -> bool {
    let loops = f.loops();
    let mut changed = false;
    for &block in &loops.order()[1..] {
        if matches!(*f.preds(block), [pred] if f.op(f.terminator(pred)) == Op::Jump) {
            f.merge_into_pred(block);
            changed = true;
        }
    }
    // Backwards, so that a chain of empty blocks passes each edge on once.
    for &block in loops.order()[1..].iter().rev() {
        if let Some(target) = f.has_block(block).then(|| forwards_to(f, &loops, block)).flatten() {
            changed |= skip(f, block, target);
        }
    }
    changed
}

/// Where an empty block leads, if its predecessors might go there directly.
fn forwards_to(f: &Function, loops: &Loops, block: Block) -> Option<Block> {
    let target = *f.succs(block).first().filter(|_| f.op(f.first_non_phi(block)) == Op::Jump)?;
    let only_passed_on =
        |phi: Value| f.uses(phi).iter().all(|&used| f.op(used.user) == Op::Phi && f.use_block(used) == block);
    let is_spare_latch = loops.is_back_edge(block, target) && f.preds(block).len() == 1;
    let keeps_loop_form = loops.headed_by(block).is_none() && (loops.headed_by(target).is_none() || is_spare_latch);
    let is_cheap = f.preds(block).len() <= MAX_FORWARDED_PREDS && f.phis(block).all(only_passed_on);
    (keeps_loop_form && is_cheap && target != block).then_some(target)
}

fn skip(f: &mut Function, block: Block, target: Block) -> bool {
    let mut changed = false;
    for pred in f.preds(block).to_vec() {
        let through = |phi| {
            let value = f.incoming(phi, block);
            (phi, if f.block_of(value) == Some(block) { f.incoming(value, pred) } else { value })
        };
        let passed: Vec<(Value, Value)> = f.phis(target).map(through).collect();
        if !f.succs(pred).contains(&target) {
            f.redirect(pred, block, target);
            passed.into_iter().for_each(|(phi, value)| f.set_incoming(phi, pred, value));
            changed = true;
        } else if f.branch(pred).is_some() && passed.iter().all(|&(phi, value)| f.incoming(phi, pred) == value) {
            f.set_jump(pred, target);
            changed = true;
        }
    }
    if f.preds(block).is_empty() {
        f.remove_blocks(&[block]);
    }
    changed
}
