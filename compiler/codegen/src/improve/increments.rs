//! Moves a pointer's increment above the loads and stores through it, and takes it out of their offsets.
//!
//! The loop's exit test then need not wait for the last access. Where an access has offset zero, the increment becomes
//! part of it as a post-index, or as a pre-index if it comes directly before or equals the offset. It runs on physical
//! registers, where an increment reads and writes the same one.

use crate::description::Description;
use crate::mir::{Function, Inst, Opcode, Operand, Reg};

/// How many instructions an increment may pass.
const WINDOW: usize = 200;

pub fn advance_increments(function: &mut Function, target: &Description) {
    function.rewrite(|inst, earlier| match increment(&inst, target) {
        Some((pointer, step)) => advance(inst, pointer, step, earlier, target),
        None => push_pre_indexed(inst, earlier, target),
    });
}

fn increment(inst: &Inst, target: &Description) -> Option<(Reg, i64)> {
    let sign = target.info(inst.opcode).increments;
    match inst.operands[..] {
        [Operand::Def(to), Operand::Reg(from), Operand::Imm(step), ..] if sign != 0 && to == from => {
            Some((to, sign * step))
        }
        _ => None,
    }
}

/// The index of the offset, if `inst` touches `pointer` only as the base of an access with one.
fn offset_index(inst: &Inst, pointer: Reg, target: &Description) -> Option<usize> {
    let info = target.info(inst.opcode);
    let base = info.operands.iter().position(|kind| kind.takes_slot()).filter(|_| info.access_bytes > 0)?;
    let mentions = inst.operands.iter().filter(|operand| operand.reg() == Some(pointer)).count();
    (inst.operands[base] == Operand::Reg(pointer) && mentions == 1).then_some(base + 1)
}

/// Makes `access`, whose offset is at `index`, do the work of `increment` too.
fn write_back(access: &mut Inst, form: Opcode, index: usize, step: i64, increment: &Inst) {
    (access.opcode, access.operands[index]) = (form, Operand::Imm(step));
    access.operands.push(increment.operands[0]);
    access.operands.extend_from_slice(&increment.operands[3..]);
}

/// Appends `inst`, in place of an increment just before it if it can take that as a pre-index.
fn push_pre_indexed(mut inst: Inst, earlier: &mut Vec<Inst>, target: &Description) {
    let found = earlier.last().and_then(|last| increment(last, target)).and_then(|(pointer, step)| {
        let index = offset_index(&inst, pointer, target).filter(|&index| inst.operands[index] == Operand::Imm(0))?;
        let form = target.info(inst.opcode).pre_index_form?;
        target.info(form).operands[index].accepts_immediate(step).then_some((form, index, step))
    });
    if let Some((form, index, step)) = found {
        write_back(&mut inst, form, index, step, &earlier.pop().expect("the increment is last"));
    }
    earlier.push(inst);
}

fn advance(increment: Inst, pointer: Reg, step: i64, earlier: &mut Vec<Inst>, target: &Description) {
    // Memory below the stack pointer is not ours, so that one passes nothing.
    let is_stack = pointer == target.stack_pointer;
    let mut passed: Vec<(usize, usize)> = Vec::new();
    let mut absorber = None;
    for (at, inst) in earlier.iter().enumerate().rev().take(if is_stack { 1 } else { WINDOW }) {
        let info = target.info(inst.opcode);
        if !info.is_call && !inst.writes(pointer, target) && !inst.reads(pointer, target) {
            continue;
        }
        let Some(index) = offset_index(inst, pointer, target) else { break };
        let offset = inst.operands[index].imm();
        let form = if offset == step && !is_stack {
            info.pre_index_form
        } else {
            info.post_index_form.filter(|_| offset == 0)
        };
        if let Some(form) = form.filter(|&form| target.info(form).operands[index].accepts_immediate(step)) {
            absorber = Some((at, index, form, passed.len()));
        }
        if is_stack || !info.operands[index].accepts_immediate(offset - step) {
            break;
        }
        passed.push((at, index));
    }
    passed.truncate(absorber.map_or(passed.len(), |found| found.3));
    for &(at, index) in &passed {
        earlier[at].operands[index] = Operand::Imm(earlier[at].operands[index].imm() - step);
    }
    match absorber {
        Some((at, index, form, _)) => write_back(&mut earlier[at], form, index, step, &increment),
        None => earlier.insert(passed.last().map_or(earlier.len(), |first| first.0), increment),
    }
}
