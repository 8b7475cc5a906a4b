//! Checks that control goes where it went: after a stage that must leave the edges alone, after block layout, and in
//! the branches that the emitter chooses.

use crate::branches::{Plan, Step};
use crate::description::Description;
use crate::mir::{Block, BlockId, Function, Inst, Operand};

pub fn check_unchanged(before: &Function, after: &Function) -> Result<(), String> {
    let is_same = |(old, new): (&Block, &Block)| {
        old.successors == new.successors && old.table == new.table && old.dominator == new.dominator
    };
    if before.layout != after.layout || !before.blocks.iter().zip(&after.blocks).all(is_same) {
        return Err("the control flow has changed".to_owned());
    }
    Ok(())
}

/// Jumps aside, each block must run the instructions that used to run from its start, and then go on to a block that
/// does what came next. By induction, every run of the function is then the same.
pub fn check_layout(before: &Function, after: &Function, target: &Description) -> Result<(), String> {
    let mut is_placed = vec![false; after.blocks.len()];
    after.layout.iter().for_each(|&id| is_placed[id] = true);
    if after.layout.first() != Some(&0) {
        return Err("the entry is not first".to_owned());
    }
    let original = Original { function: before, target, destinations: destinations(before, target) };
    for &id in &after.layout {
        let block = &after.blocks[id];
        if block.successors.iter().any(|&next| !is_placed[next]) {
            return Err(format!("b{id} goes to a block that is left out"));
        }
        if !original.runs_like(id, block) {
            return Err(format!("b{id} does not run what it ran before, or goes elsewhere"));
        }
    }
    Ok(())
}

/// The function before layout.
struct Original<'a> {
    function: &'a Function,
    target: &'a Description,
    destinations: Vec<Option<BlockId>>,
}

impl Original<'_> {
    fn runs_like(&self, start: BlockId, block: &Block) -> bool {
        let is_jump = |inst: &Inst| inst.opcode == self.target.jump;
        // What is still to match, and the original block that it must start at.
        let (mut rest, mut next) = (&block.insts[..], self.destinations[start]);
        loop {
            if is_jump(&rest[0]) {
                return self.destinations[block.successors[0]] == next;
            }
            let Some(old) = next.map(|id| &self.function.blocks[id]) else { return false };
            let length = old.insts.len() - usize::from(is_jump(old.terminator()));
            let is_same = |(a, b): (&Inst, &Inst)| a.opcode == b.opcode && a.operands == b.operands;
            if rest.len() < length || !old.insts[..length].iter().zip(rest).all(is_same) {
                return false;
            }
            if !is_jump(old.terminator()) {
                let destination = |&id: &BlockId| self.destinations[id];
                return old.table == block.table
                    && old.successors.iter().map(destination).eq(block.successors.iter().map(destination));
            }
            (rest, next) = (&rest[length..], self.destinations[old.successors[0]]);
        }
    }
}

/// For each block, the first one from there on that holds more than a jump; `None` if the jumps go round for ever.
fn destinations(function: &Function, target: &Description) -> Vec<Option<BlockId>> {
    let is_empty = |id: BlockId| function.blocks[id].insts[0].opcode == target.jump;
    let mut destinations = vec![None; function.blocks.len()];
    let predecessors = function.predecessors();
    for destination in (0..function.blocks.len()).filter(|&id| !is_empty(id)) {
        let mut work = vec![destination];
        while let Some(id) = work.pop() {
            destinations[id] = Some(destination);
            work.extend(predecessors[id].iter().filter(|&&from| is_empty(from)));
        }
    }
    destinations
}

/// Follows the steps that end each block, with its condition true and false, and measures each branch.
pub fn check_branches(function: &Function, plan: &Plan, target: &Description) -> Result<(), String> {
    let size = |inst: &Inst| u64::from(target.info(inst.opcode).size);
    // Addresses with all padding and every instruction at its longest, so no real distance is greater.
    let (mut address, mut starts, mut branches) = (0, vec![0; function.blocks.len()], Vec::new());
    for (position, (&id, steps)) in function.layout.iter().zip(&plan.exits).enumerate() {
        let block = &function.blocks[id];
        if !exits_rightly(block, steps, function.layout.get(position + 1).copied(), target) {
            return Err(format!("the branches that end b{id} go astray"));
        }
        address += if plan.starts_loop[id] { u64::from(target.core.loop_alignment) } else { 0 };
        starts[id] = address;
        address += block.insts[..block.insts.len() - 1].iter().map(size).sum::<u64>();
        for step in steps {
            if let Step::Around(skip, ..) = step {
                address += size(skip);
            }
            if let Step::Branch(inst, to) | Step::Around(_, inst, to) = step {
                branches.push((address, inst, *to));
            }
            let (Step::Plain(inst) | Step::Branch(inst, _) | Step::Around(_, inst, _)) = step;
            address += size(inst);
        }
    }
    for (address, inst, to) in branches {
        let info = target.info(inst.opcode);
        if !plan.is_target[to] || starts[to].abs_diff(address) >= info.reach {
            return Err(format!("{} does not reach b{to}", info.name));
        }
    }
    Ok(())
}

fn exits_rightly(block: &Block, steps: &[Step], next: Option<BlockId>, target: &Description) -> bool {
    let last = block.terminator();
    if block.successors.is_empty() || block.table.is_some() {
        return matches!(steps, [Step::Plain(inst)] if inst.opcode == last.opcode && inst.operands == last.operands);
    }
    let arrives = |holds: bool| {
        for step in steps {
            match step {
                Step::Branch(branch, to) if is_taken(branch, last, holds, target)? => return Some(*to),
                Step::Around(skip, jump, to) if !is_taken(skip, last, holds, target)? => {
                    return is_taken(jump, last, holds, target)?.then_some(*to);
                }
                Step::Plain(_) => return None,
                Step::Branch(..) | Step::Around(..) => {}
            }
        }
        next
    };
    arrives(true) == block.successors.first().copied() && arrives(false) == block.successors.last().copied()
}

/// Whether `branch` is taken, given whether the condition of `original` holds. `None` if it tests something else.
fn is_taken(branch: &Inst, original: &Inst, holds: bool, target: &Description) -> Option<bool> {
    if branch.opcode == target.jump || branch.opcode == target.far_jump {
        return Some(true);
    }
    if branch.opcode == original.opcode && branch.operands == original.operands {
        return Some(holds);
    }
    let info = target.info(original.opcode);
    let mut opposite = original.operands.clone();
    if let Some(index) = info.condition() {
        opposite[index] = Operand::Imm(opposite[index].imm() ^ 1);
    }
    (Some(branch.opcode) == info.inverse && branch.operands == opposite).then_some(!holds)
}
