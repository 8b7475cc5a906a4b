//! Checks machine IR against the description:
//!
//! - a block ends in its only terminator, and a parallel copy stands just before that;
//! - an instruction has the operands that it is described with, and its immediates are in range;
//! - a register is of the bank that its operand needs, and the zero register stands only where it can be encoded;
//! - once registers are physical, tied operands share one.

use super::{Function, Inst, Opcode, Operand};
use crate::description::{Bank, Description, OperandKind, Storage};

pub fn verify(function: &Function, target: &Description) -> Result<(), String> {
    for &id in &function.layout {
        let insts = &function.blocks[id].insts;
        for (at, inst) in insts.iter().enumerate() {
            let info = target.info(inst.opcode);
            let problem = if info.is_terminator != (at + 1 == insts.len()) {
                Err("a block must end in its only terminator".to_owned())
            } else if inst.opcode == Opcode::COPY && at + 2 != insts.len() {
                Err("a parallel copy must stand just before the terminator".to_owned())
            } else {
                check_operands(inst, function, target)
            };
            problem.map_err(|problem| format!("b{id}: {} {:?}: {problem}", info.name, inst.operands))?;
        }
    }
    Ok(())
}

fn check_operands(inst: &Inst, function: &Function, target: &Description) -> Result<(), String> {
    let info = target.info(inst.opcode);
    let count = inst.operands.iter().filter(|operand| !matches!(operand, Operand::FrameGrowth(_))).count();
    if count < info.operands.len() || (count > info.operands.len() && !info.is_variadic) {
        return Err(format!("it takes {} operands", info.operands.len()));
    }
    for (index, (&operand, kind)) in inst.operands.iter().zip(info.operands).enumerate() {
        // The offset from a slot is made to fit once the frame is laid out.
        let follows_slot = index > 0 && matches!(inst.operands[index - 1], Operand::Slot(_));
        if operand.defined().is_some() != (index < info.outputs)
            || !(follows_slot || fits(operand, kind, function, target))
        {
            return Err(format!("operand {index} does not fit"));
        }
    }
    match info.tied.map(|input| (inst.operands[0].reg(), inst.operands[input].reg())) {
        Some((Some(output), input)) if !output.is_virtual() && Some(output) != input => {
            Err("a tie is broken".to_owned())
        }
        _ => Ok(()),
    }
}

fn fits(operand: Operand, kind: &OperandKind, function: &Function, target: &Description) -> bool {
    match (kind, operand, operand.reg()) {
        (OperandKind::Register { storage, .. }, _, Some(reg)) if reg.is_virtual() => function.storage(reg) == *storage,
        (OperandKind::Register { storage, takes_zero, .. }, _, Some(reg)) => {
            (target.register(reg).bank == Bank::IntBank) == (*storage == Storage::Int)
                && (*takes_zero || reg != target.zero)
        }
        (OperandKind::Register { takes_slot, .. }, Operand::Slot(_), _) => *takes_slot,
        (OperandKind::Immediate { accepts, .. }, Operand::Imm(value), _) => accepts(value),
        (OperandKind::Leaf { accepts }, ..) => accepts(operand),
        _ => false,
    }
}
