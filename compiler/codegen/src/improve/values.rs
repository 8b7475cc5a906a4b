//! What hoisting and reuse share: telling when two instructions compute the same value, and keeping only one.

use crate::description::Description;
use crate::mir::{Function, Inst, Opcode, Operand, Reg};
use smallvec::SmallVec;

/// An instruction without its result. Two with the same key compute the same value.
pub type Key = (Opcode, SmallVec<[Operand; 3]>);

pub fn key(inst: &Inst, target: &Description) -> Key {
    let mut inputs: SmallVec<[Operand; 3]> = inst.operands.iter().copied().filter(|o| o.defined().is_none()).collect();
    if target.info(inst.opcode).is_commutable {
        inputs.sort_by_key(|input| input.used());
    }
    (inst.opcode, inputs)
}

/// The result of an instruction that depends on its operands alone, and does nothing else.
pub fn pure_result(inst: &Inst, target: &Description) -> Option<Reg> {
    let info = target.info(inst.opcode);
    let is_pure = !info.may_load && info.uses.is_empty() && info.defs.is_empty();
    inst.defs().next().filter(|_| info.outputs == 1 && (is_pure || inst.remat_cost(target).is_some()))
}

/// Virtual registers that other ones replace.
pub struct Replacements(Vec<Option<Reg>>);

impl Replacements {
    pub fn new(function: &Function) -> Self {
        Replacements(vec![None; function.register_count()])
    }

    pub fn insert(&mut self, old: Reg, new: Reg) {
        self.0[old.index()] = Some(new);
    }

    pub fn apply(&self, inst: &mut Inst) {
        for reg in inst.operands.iter_mut().filter_map(Operand::reg_mut) {
            *reg = self.0[reg.index()].unwrap_or(*reg);
        }
    }
}
