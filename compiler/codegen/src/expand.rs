//! Replaces the pseudo-instructions that remain after allocation, by the target's own code for them.
//!
//! A constant is one instruction until now, so that the allocator can repeat it instead of spilling it.

use crate::description::Description;
use crate::mir::{Function, Inst, Opcode, Operand, Reg};

/// Collects the instructions that stand for one pseudo-instruction.
pub struct Expansion<'a> {
    out: &'a mut Vec<Inst>,
    line: u32,
}

impl<'a> Expansion<'a> {
    pub fn new(out: &'a mut Vec<Inst>, line: u32) -> Self {
        Expansion { out, line }
    }

    pub fn push<const N: usize>(&mut self, opcode: Opcode, result: Reg, inputs: [Operand; N]) {
        self.out.push(Inst::new(opcode, [Operand::Def(result)].into_iter().chain(inputs), self.line));
    }
}

/// Expands a pseudo-instruction, given its opcode, its result and its inputs.
pub type Expander = fn(Opcode, Reg, &[Operand], &mut Expansion);

pub fn expand(function: &mut Function, target: &Description, expander: Expander) {
    function.rewrite(|inst, out| {
        let info = target.info(inst.opcode);
        let Some(result) = inst.defs().next().filter(|_| info.is_pseudo) else { return out.push(inst) };
        let (operands, notes) = inst.operands.split_at(info.operands.len());
        expander(inst.opcode, result, &operands[1..], &mut Expansion::new(out, inst.line));
        out.last_mut().into_iter().for_each(|last| last.operands.extend_from_slice(notes));
    });
}
