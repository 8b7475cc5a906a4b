//! Moves work down to the paths that need it, never into a loop or across a timer call.
//! This is the late half of Click's "Global Code Motion".
//!
//! ```text
//! x = a * b;  if (c) use x      =>      if (c) { x = a * b; use x }
//! ```
//!
//! What a short loop computes only for the code after it moves onto the exit.

use sysyc_ir::{Block, Callee, Function, Lib, Op, Use, Value};

use crate::Context;
use crate::analysis::{Epochs, Memory};

const MAX_USES: usize = 64;
/// How far below its block an instruction's uses may lie.
const MAX_DISTANCE: usize = 64;
/// In a longer loop, the registers for the operands matter more than an instruction.
const MAX_LOOP_SIZE: usize = 24;

pub fn run(f: &mut Function, memory: &Memory, _: &mut Context) -> bool {
    let (loops, epochs) = (f.loops(), Epochs::new(f, memory));
    let mut changed = false;
    for &block in loops.order().iter().rev().filter(|&&block| !f.succs(block).is_empty()).collect::<Vec<_>>() {
        let mut memory_changes_below = false;
        for inst in f.body(block).collect::<Vec<_>>().into_iter().rev() {
            let target = match f.op(inst) {
                Op::Load if memory_changes_below => None,
                Op::Load => below_all_uses(f, inst, inst).filter(|&target| f.preds(target) == [block]),
                Op::Call(Callee::Lib(Lib::Memset)) if matches!(f.op(f.arg(inst, 0)), Op::Slot(_)) => {
                    // Every other mention of the array lies below the target, so nothing can see the delay.
                    let same_loop = |&target: &Block| loops.innermost(target) == loops.innermost(block);
                    below_all_uses(f, f.arg(inst, 0), inst).filter(same_loop)
                }
                op => op.is_pure().then(|| below_all_uses(f, inst, inst)).flatten(),
            };
            match target.filter(|&target| epochs.at_start(target) == epochs.of(inst)) {
                Some(target) => {
                    f.move_before(inst, f.first_non_phi(target));
                    changed = true;
                }
                None => memory_changes_below |= memory.has_effect(f, inst),
            }
        }
    }
    let short_loops = loops.inner_first().filter(|&id| loops.blocks(id).len() == 1).map(|id| loops.header(id));
    short_loops.fold(changed, |changed, block| sink_past_exit(f, block) | changed)
}

/// For a loop of one block.
fn sink_past_exit(f: &mut Function, block: Block) -> bool {
    let Some((_, x, y)) = f.branch(block).filter(|_| f.insts(block).nth(MAX_LOOP_SIZE).is_none()) else { return false };
    let (mut exit, mut changed) = (if x == block { y } else { x }, false);
    for inst in f.body(block).collect::<Vec<_>>().into_iter().rev() {
        if f.callee(inst).is_some() {
            break;
        }
        let is_inside = |value: &&Value| f.block_of(**value) == Some(block);
        let is_after = |used: &Use| f.home(used.user) != block;
        // One operand may take its place in a register, unless that is a phi, whose register the next value wants.
        let operands: Vec<&Value> = f.args(inst).iter().filter(is_inside).collect();
        let is_light = operands.iter().all(|&operand| operand == operands[0] && f.op(*operand) != Op::Phi);
        if f.op(inst).is_pure() && is_light && f.is_used(inst) && f.uses(inst).iter().all(is_after) {
            if f.preds(exit).len() > 1 || f.phis(exit).next().is_some() {
                exit = f.split_edge(block, exit);
            }
            f.move_before(inst, f.first_non_phi(exit));
            changed = true;
        }
    }
    changed
}

/// The lowest block under that of `inst` that dominates the uses of `value`, lies in the same loop, and is
/// reached only through a branch.
fn below_all_uses(f: &Function, value: Value, inst: Value) -> Option<Block> {
    let (dominators, loops, home) = (f.dominators(), f.loops(), f.home(inst));
    let uses = f.uses(value).iter().filter(|used| used.user != inst && f.uses(value).len() <= MAX_USES);
    let is_near =
        |block| block != home && (dominators.depth(block) as usize) < dominators.depth(home) as usize + MAX_DISTANCE;
    let mut lowest = None;
    for block in uses.map(|&used| f.use_block(used)) {
        if !is_near(block) || !dominators.dominates(home, block) {
            return None;
        }
        lowest = Some(lowest.map_or(block, |other| dominators.common_dominator(other, block)));
    }
    let is_conditional = |block| matches!(*f.preds(block), [pred] if f.succs(pred).len() > 1);
    let leaves_loop = |block| f.preds(block).iter().any(|&pred| loops.innermost(pred) != loops.innermost(block));
    // After leaving the instruction's own loop, it would keep all of its operands alive in the place of its result.
    let suits = |&block: &Block| {
        is_conditional(block) && !leaves_loop(block) && loops.innermost(block) == loops.innermost(home)
    };
    dominators.ancestors(lowest?).take_while(|&block| block != home).find(suits)
}
