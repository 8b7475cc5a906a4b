//! Describes a machine function to the allocator, and applies the allocator's answer to it.

use super::call_context::CallContext;
use super::registers::{from_allocator, to_allocator};
use crate::description::Description;
use crate::mir::{Function, Inst, Opcode, Operand, Slot};
use sysyc_regalloc as regalloc;
use sysyc_regalloc::{Allocation, Code, Edit, Kind, Role, VReg};

pub fn describe(function: &Function, target: &Description, context: &CallContext) -> Code {
    let mut code = Code::default();
    for &storage in &function.storages {
        code.add_vreg(storage);
    }
    for block in &function.blocks {
        code.start_block(block.frequency, block.successors.iter().copied());
        for inst in &block.insts {
            let kind = match inst.remat_cost(target) {
                Some(cost) => Kind::Remat { cost },
                None if inst.opcode == Opcode::COPY => Kind::Copy,
                None if inst.returns_here(target) => Kind::Call(context.clobbers_of(inst.callee())),
                None => Kind::Plain,
            };
            code.push(kind, operands(inst, target.info(inst.opcode).tied));
        }
    }
    code
}

/// The virtual registers of an instruction, in order.
fn operands(inst: &Inst, tied: Option<usize>) -> impl Iterator<Item = regalloc::Operand> + '_ {
    let virtual_reg = |operand: &Operand| operand.reg().filter(|reg| reg.is_virtual());
    let tied = tied.map(|input| inst.operands[..input].iter().filter_map(virtual_reg).count());
    inst.operands.iter().filter_map(move |operand| {
        let role = match *operand {
            Operand::Def(_) => tied.map_or(Role::Def, Role::TiedDef),
            Operand::FixedUse(_, at) => Role::FixedUse(to_allocator(at)),
            Operand::FixedDef(_, at) => Role::FixedDef(to_allocator(at)),
            _ => Role::Use,
        };
        Some(regalloc::Operand::new(VReg(virtual_reg(operand)?.virtual_index() as u32), role))
    })
}

pub fn apply(function: &mut Function, allocation: &Allocation, target: &Description) {
    let original: Vec<Inst> = function.blocks.iter().flat_map(|block| block.insts.iter().cloned()).collect();
    let mut number = 0;
    function.rewrite(|mut inst, out| {
        for &edit in allocation.edits_before(number) {
            let line = line_of_result(edit, &inst, out).unwrap_or(inst.line);
            out.push(instruction_for(edit, &original, line, target));
        }
        if !allocation.is_dropped(number) {
            let virtuals = inst.operands.iter_mut().filter_map(Operand::reg_mut).filter(|reg| reg.is_virtual());
            virtuals.zip(allocation.regs(number)).for_each(|(reg, &chosen)| *reg = from_allocator(chosen));
            out.push(inst);
        }
        number += 1;
    });
}

/// An edit serves the instruction `next`, unless it only puts away a result: that of a call, or, for a store, that of
/// the last instruction. It then belongs to the result's line. `earlier` is the block so far.
fn line_of_result(edit: Edit, next: &Inst, earlier: &[Inst]) -> Option<u32> {
    /// Past the moves of all parameters, and the constants that wait for the next call.
    const FARTHEST: usize = 32;
    let (from, is_store) = match edit {
        Edit::Store { from, .. } => (from_allocator(from), true),
        Edit::Move { to, from, .. } => {
            let is_argument =
                |operand: &Operand| matches!(*operand, Operand::FixedUse(_, at) if at == from_allocator(to));
            if next.operands.iter().any(is_argument) {
                return None;
            }
            (from_allocator(from), false)
        }
        Edit::Load { .. } | Edit::Remat { .. } => return None,
    };
    let mut backwards = earlier.iter().rev().take(FARTHEST).enumerate();
    let (distance, source) = backwards.find(|(_, inst)| inst.defs().any(|reg| reg == from))?;
    let is_fixed = source.operands.contains(&Operand::FixedDef(from, from));
    (is_fixed || is_store && distance == 0).then_some(source.line)
}

fn instruction_for(edit: Edit, original: &[Inst], line: u32, target: &Description) -> Inst {
    let (def, read) = (|reg| Operand::Def(from_allocator(reg)), |reg| Operand::Reg(from_allocator(reg)));
    match edit {
        Edit::Move { class, to, from } => Inst::new(target.access(class).copy, [def(to), read(from)], line),
        Edit::Store { class, to, from } => {
            Inst::slot_access(target.access(class).store, read(from), Slot::Spill(to.0), 0, line)
        }
        Edit::Load { class, to, from } => {
            Inst::slot_access(target.access(class).load, def(to), Slot::Spill(from.0), 0, line)
        }
        Edit::Remat { to, inst } => {
            let mut copy = Inst { line, ..original[inst].clone() };
            copy.operands[0] = def(to);
            copy
        }
    }
}
