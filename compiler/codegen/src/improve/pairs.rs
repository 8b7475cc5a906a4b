//! Joins two loads, or two stores, of neighbouring addresses into the instruction that the description pairs them in.
//!
//! A load moves up to its partner and a store moves down. It works on virtual registers, where little is in the way,
//! and again on physical ones, where spills and saved registers have their offsets.

use crate::description::Description;
use crate::mir::{Function, Inst, Memory, Object, Reg};

/// How many instructions apart the two may be.
const WINDOW: usize = 32;

pub fn pair_accesses(function: &mut Function, target: &Description) {
    for block in &mut function.blocks {
        let mut insts: Vec<Option<Inst>> = block.insts.drain(..).map(Some).collect();
        for first in 0..insts.len() {
            if let Some((second, pair)) = find_partner(&insts, first, target) {
                let is_load = target.info(pair.opcode).may_load;
                (insts[first], insts[second]) = if is_load { (Some(pair), None) } else { (None, Some(pair)) };
            }
        }
        block.insts.extend(insts.into_iter().flatten());
    }
}

fn find_partner(insts: &[Option<Inst>], at: usize, target: &Description) -> Option<(usize, Inst)> {
    let first = insts[at].as_ref()?;
    let info = target.info(first.opcode);
    info.pair_form?;
    let base = first.operands[1].used().filter(|&base| !first.writes(base, target))?;
    let later = || (at + 1..insts.len().min(at + WINDOW)).filter_map(|index| Some((index, insts[index].as_ref()?)));
    let reachable = later().take_while(|(_, inst)| !target.info(inst.opcode).is_call);
    let (index, second, pair) =
        reachable.into_iter().find_map(|(index, inst)| Some((index, inst, joined(first, inst, target)?)))?;
    let moved = if info.may_load { second } else { first };
    let mut between = later().take_while(|&(other, _)| other < index);
    between.all(|(_, inst)| may_pass(moved, base, inst, target)).then_some((index, pair))
}

fn joined(first: &Inst, second: &Inst, target: &Description) -> Option<Inst> {
    if first.opcode != second.opcode || first.operands[1] != second.operands[1] {
        return None;
    }
    let info = target.info(first.opcode);
    let offset = |inst: &Inst| inst.operands[2].imm();
    let (low, high) = if offset(first) < offset(second) { (first, second) } else { (second, first) };
    let opcode = info.pair_form.filter(|&pair| target.info(pair).operands[3].accepts_immediate(offset(low)))?;
    let memory = match (low.memory.object, high.memory.object) {
        (a, b) if a == b => low.memory,
        (Object::Global(_), Object::Global(_)) => Memory::UNKNOWN,
        _ => return None,
    };
    let distinct = info.may_store || low.operands[0] != high.operands[0];
    let operands = [low.operands[0], high.operands[0], low.operands[1], low.operands[2]];
    let effects = [low.effects[0], high.effects[0]];
    (distinct && offset(high) - offset(low) == info.access_bytes).then(|| Inst {
        memory,
        effects,
        ..Inst::new(opcode, operands, first.line)
    })
}

/// Whether the access `moved` may change places with `other`.
fn may_pass(moved: &Inst, base: Reg, other: &Inst, target: &Description) -> bool {
    let value = moved.operands[0];
    let is_read = value.defined().is_some_and(|result| other.reads(result, target));
    let is_written = [Some(base), value.reg()].into_iter().flatten().any(|reg| other.writes(reg, target));
    !is_read && !is_written && !moved.conflicts_in_memory(other, target) && !other.writes(target.stack_pointer, target)
}
