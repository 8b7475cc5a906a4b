//! Starts a load ahead of the branches that come before it, if every path through them reaches it. Its latency then
//! overlaps theirs, even past stores that only the whole program shows to be harmless. The usual gain is the link
//! of a list: `e = next[e]` at the bottom of a loop.

use sysyc_ir::{Block, Function, Loops, Op, Value};

use crate::Context;
use crate::analysis::Memory;

const MAX_BLOCKS: usize = 8;
/// Each one holds a register through the branches.
const MAX_LOADS: usize = 3;
const WINDOW: usize = 16;

pub fn run(f: &mut Function, memory: &Memory, _: &mut Context) -> bool {
    let (loops, dominators) = (f.loops(), f.dominators());
    let mut changed = false;
    for &merge in loops.order().iter().rev().filter(|&&block| loops.innermost(block).is_some()) {
        let Some(fork) = dominators.idom(merge) else { continue };
        let Some(between) = blocks_between(f, &loops, fork, merge) else { continue };
        let mut effects: Vec<Value> =
            between.iter().flat_map(|&block| f.body(block)).filter(|&inst| !f.op(inst).is_pure()).collect();
        let mut moved = 0;
        for inst in f.body(merge).take(WINDOW).collect::<Vec<_>>() {
            let is_clear = |&other: &Value| f.callee(other).is_none() && !memory.may_feed(f, other, inst);
            if f.op(inst) != Op::Load || moved == MAX_LOADS || !effects.iter().all(is_clear) {
                effects.extend((!f.op(inst).is_pure()).then_some(inst));
            } else if let Some(steps) = address_steps(f, f.arg(inst, 0), fork, merge) {
                steps.into_iter().chain([inst]).for_each(|step| f.move_to_end(step, fork));
                moved += 1;
            }
        }
        changed |= moved > 0;
    }
    changed
}

/// The blocks on the way from `fork` to `merge`, if they are few, form no loop and lead nowhere else.
fn blocks_between(f: &Function, loops: &Loops, fork: Block, merge: Block) -> Option<Vec<Block>> {
    let mut between = Vec::new();
    let mut work = f.succs(fork).to_vec();
    while let Some(block) = work.pop() {
        if loops.innermost(block) != loops.innermost(fork)
            || loops.headed_by(block).is_some()
            || between.len() > MAX_BLOCKS
        {
            return None;
        }
        if block != merge && !between.contains(&block) {
            between.push(block);
            work.extend(f.succs(block));
        }
    }
    (!between.is_empty()).then_some(between)
}

/// The instructions of `merge` that must move along for the pointer to be known at the end of `fork`, in order.
fn address_steps(f: &Function, pointer: Value, fork: Block, merge: Block) -> Option<Vec<Value>> {
    let mut steps = Vec::new();
    let mut work = vec![pointer];
    while let Some(value) = work.pop() {
        if f.block_of(value).is_none_or(|home| f.dominators().dominates(home, fork)) {
            continue;
        }
        if !f.op(value).is_pure() || steps.len() > 4 {
            return None;
        }
        steps.push(value);
        work.extend(f.args(value));
    }
    Some(f.body(merge).take(WINDOW).filter(|inst| steps.contains(inst)).collect())
}
