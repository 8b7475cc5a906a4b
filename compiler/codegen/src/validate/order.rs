//! Checks that allocation left the program's own instructions as they stood, so that the flags and the order of memory
//! accesses are the same. It may add and drop only moves, spills and constants, none of which touches the flags.

use crate::description::Description;
use crate::mir::{Block, Function, Inst, Opcode, Operand, Slot};

pub fn check_kept(before: &Function, after: &Function, target: &Description) -> Result<(), String> {
    for (id, (old, new)) in before.blocks.iter().zip(&after.blocks).enumerate() {
        let (old, new) = (own_instructions(old, target), own_instructions(new, target));
        if old.len() != new.len() || !old.iter().zip(new).all(|(old, new)| differs_only_in_registers(old, new)) {
            return Err(format!("b{id} does not hold the instructions that it held, in their order"));
        }
    }
    Ok(())
}

fn own_instructions<'a>(block: &'a Block, target: &Description) -> Vec<&'a Inst> {
    block.insts.iter().filter(|inst| !belongs_to_allocator(inst, target)).collect()
}

fn belongs_to_allocator(inst: &Inst, target: &Description) -> bool {
    if target.flags.is_some_and(|flags| inst.reads(flags, target) || inst.writes(flags, target)) {
        return false;
    }
    let is_mark = matches!(inst.opcode, Opcode::COPY | Opcode::PROLOGUE | Opcode::EPILOGUE);
    let is_move = target.storages.iter().any(|access| access.copy == inst.opcode);
    let is_spill = inst.operands.iter().any(|operand| matches!(operand, Operand::Slot(Slot::Spill(_))));
    is_mark || is_move || is_spill || inst.remat_cost(target).is_some()
}

fn differs_only_in_registers(old: &Inst, new: &Inst) -> bool {
    let is_kept = |(old, new): (&Operand, &Operand)| old == new || old.reg().is_some_and(|reg| reg.is_virtual());
    (old.opcode, old.effects, old.operands.len()) == (new.opcode, new.effects, new.operands.len())
        && old.operands.iter().zip(&new.operands).all(is_kept)
}
