//! Common subexpressions in machine code: a value that a dominating instruction computed is used again, and a
//! comparison whose outcome is still in the flags is dropped.
//!
//! Selection repeats constants, addresses and comparisons for each user. They are cheap, so one is reused only from
//! nearby in the same loop, and never across a call, where it would need a register that must be saved.

use super::values::{Key, Replacements, key, pure_result};
use crate::description::Description;
use crate::mir::{BlockId, Function, Inst, Reg};
use rustc_hash::FxHashMap;

/// How many instructions a value is kept for after its latest use.
const MAX_DISTANCE: usize = 96;

/// How far up the dominator tree to look.
const MAX_ANCESTORS: usize = 32;

struct Available {
    result: Reg,
    block: BlockId,
    /// The number of the instruction that last asked for it.
    last_use: usize,
}

pub fn reuse(function: &mut Function, target: &Description) {
    let mut predecessors = vec![0; function.blocks.len()];
    function.blocks.iter().flat_map(|block| &block.successors).for_each(|&successor| predecessors[successor] += 1);
    let mut replacements = Replacements::new(function);
    let mut available = FxHashMap::<Key, Available>::default();
    let mut flags_at_exit: Vec<Option<Key>> = Vec::new();
    let (mut number, mut last_call) = (0, 0);
    for (id, predecessors) in predecessors.into_iter().enumerate() {
        let ancestors = ancestors_in_loop(function, id);
        let block = &mut function.blocks[id];
        let mut flags = flags_at_exit.get(block.dominator).filter(|_| predecessors == 1).cloned().flatten();
        block.insts.retain_mut(|inst| {
            number += 1;
            replacements.apply(inst);
            if target.info(inst.opcode).is_call {
                last_call = number;
            }
            let Some(result) = pure_result(inst, target) else { return changes_flags(inst, &mut flags, target) };
            let fresh = || Available { result, block: id, last_use: number };
            let known = available.entry(key(inst, target)).or_insert_with(fresh);
            if known.last_use < last_call || number - known.last_use > MAX_DISTANCE || !ancestors.contains(&known.block)
            {
                *known = fresh();
            }
            known.last_use = number;
            replacements.insert(result, known.result);
            known.result == result
        });
        flags_at_exit.push(flags);
    }
}

/// The block and its nearest dominators, as far as they are in its own loop.
fn ancestors_in_loop(function: &Function, id: BlockId) -> Vec<BlockId> {
    let depth = function.blocks[id].loop_depth;
    let above = |&block: &BlockId| Some(function.blocks[block].dominator).filter(|_| block != 0);
    let in_loop = |&block: &BlockId| function.blocks[block].loop_depth == depth;
    std::iter::successors(Some(id), above).take(MAX_ANCESTORS).take_while(in_loop).collect()
}

/// False for a comparison that `flags` already holds. Otherwise it notes what the instruction leaves in them.
fn changes_flags(inst: &Inst, flags: &mut Option<Key>, target: &Description) -> bool {
    let info = target.info(inst.opcode);
    if !target.flags.is_some_and(|register| info.defs.contains(&register)) {
        return true;
    }
    let outcome = (info.outputs == 0 && info.uses.is_empty() && !info.is_call).then(|| key(inst, target));
    let is_new = outcome.is_none() || outcome != *flags;
    *flags = outcome;
    is_new
}
