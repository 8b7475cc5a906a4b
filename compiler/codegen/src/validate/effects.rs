//! Compares the effects of a function before a stage with those after it.
//!
//! The work is one step for each effect, and one for each two that changed places. No stage moves an effect past more
//! than a few hundred others.

use super::value::{Value, Values};
use crate::description::Description;
use crate::mir::{BlockId, Function, Memory, Opcode};
use std::collections::BTreeSet;

/// A load or a store of one value, a call, a parallel copy, or a terminator.
pub struct Effect {
    /// Its position in the list from before the stage. The stage's word for this is a mere hint, as all else is checked.
    pub number: usize,
    pub opcode: Opcode,
    pub line: u32,
    pub block: BlockId,
    pub inputs: Values,
    pub access: Option<Access>,
    pub stack_pointer: Value,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub address: Value,
    pub bytes: i64,
    pub memory: Memory,
}

/// Names an instruction in a message.
pub fn describe(opcode: Opcode, line: u32, block: BlockId, target: &Description) -> String {
    format!("{} in b{block}, from line {line},", target.info(opcode).name)
}

pub fn compare(before: &[Effect], after: &[Effect], function: &Function, target: &Description) -> Result<(), String> {
    let name = |effect: &Effect| describe(effect.opcode, effect.line, effect.block, target);
    let predecessors = function.predecessors();
    let mut pending: BTreeSet<usize> = (0..before.len()).collect();
    for new in after {
        let fail = |problem: &str| Err(format!("{} {problem}", name(new)));
        if !pending.remove(&new.number) {
            return fail("happens twice");
        }
        let old = &before[new.number];
        if new.opcode != old.opcode || new.inputs != old.inputs {
            return fail("does not get the values that it got before");
        }
        // A signal handler may overwrite what lies below the stack pointer.
        if old.access.is_some_and(|access| access.memory.may_be_in_frame()) && new.stack_pointer != old.stack_pointer {
            return fail("has passed a change of the stack pointer");
        }
        let is_load = target.info(old.opcode).may_load;
        if new.block != old.block && !(is_load && run_together(new.block, old.block, function, &predecessors)) {
            return fail("has moved to a block that does not run exactly when its own does");
        }
        let mut overtaken = pending.range(..new.number).map(|&number| &before[number]);
        if let Some(other) = overtaken.find(|other| must_keep_order(old, other, target)) {
            return fail(&format!("has overtaken {} or that is gone", name(other)));
        }
    }
    match pending.first() {
        Some(&number) => Err(format!("{} is gone", name(&before[number]))),
        None => Ok(()),
    }
}

/// Whether control enters the blocks `first..=last` only at the first, leaves only from the last, and never goes back.
/// Then all that may run between those two also lies between them in the list of effects.
fn run_together(first: BlockId, last: BlockId, function: &Function, predecessors: &[Vec<BlockId>]) -> bool {
    let leads_on = |id: BlockId| {
        let successors = &function.blocks[id].successors;
        !successors.is_empty() && successors.iter().all(|&next| id < next && next <= last)
    };
    let comes_from_within = |id: BlockId| predecessors[id].iter().all(|from| (first..id).contains(from));
    first < last && (first..last).all(leads_on) && (first + 1..=last).all(comes_from_within)
}

fn must_keep_order(a: &Effect, b: &Effect, target: &Description) -> bool {
    let infos = [a, b].map(|effect| target.info(effect.opcode));
    match (a.access, b.access) {
        (Some(a), Some(b)) => infos.iter().any(|info| info.may_store) && may_overlap(a, b),
        _ => infos.iter().any(|info| info.is_call),
    }
}

/// Within one object the addresses decide, where they can. Between objects they do not: an access that is never made
/// may well have the address of its neighbour.
fn may_overlap(a: Access, b: Access) -> bool {
    match b.address.distance_from(a.address) {
        Some(distance) if a.memory.object == b.memory.object => -b.bytes < distance && distance < a.bytes,
        _ => a.memory.may_overlap(a.bytes, b.memory, b.bytes),
    }
}
