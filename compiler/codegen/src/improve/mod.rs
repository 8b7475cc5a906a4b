//! Improvements to machine code that need no more of a target than its description.

mod flags;
mod hoist;
mod increments;
mod pairs;
mod reuse;

pub use flags::reuse_flags;
pub use hoist::hoist;
pub use increments::advance_increments;
pub use pairs::pair_accesses;
pub use reuse::reuse;

use crate::description::Description;
use crate::mir::{Function, Inst, Opcode, Operand, Reg};
use smallvec::SmallVec;

/// An instruction without its result. Two with the same key compute the same value.
type Key = (Opcode, SmallVec<[Operand; 3]>);

fn key(inst: &Inst, target: &Description) -> Key {
    let mut inputs: SmallVec<[Operand; 3]> = inst.operands.iter().copied().filter(|o| o.defined().is_none()).collect();
    if target.info(inst.opcode).is_commutable {
        inputs.sort_by_key(|input| input.used());
    }
    (inst.opcode, inputs)
}

/// The result of an instruction that depends on its operands alone, and does nothing else.
fn pure_result(inst: &Inst, target: &Description) -> Option<Reg> {
    let info = target.info(inst.opcode);
    let is_pure = !info.may_load && info.uses.is_empty() && info.defs.is_empty();
    inst.defs().next().filter(|_| info.outputs == 1 && (is_pure || inst.remat_cost(target).is_some()))
}

/// Virtual registers that other ones replace.
struct Replacements(Vec<Option<Reg>>);

impl Replacements {
    fn new(function: &Function) -> Self {
        Replacements(vec![None; function.register_count()])
    }

    fn insert(&mut self, old: Reg, new: Reg) {
        self.0[old.index()] = Some(new);
    }

    fn apply(&self, inst: &mut Inst) {
        for reg in inst.operands.iter_mut().filter_map(Operand::reg_mut) {
            *reg = self.0[reg.index()].unwrap_or(*reg);
        }
    }
}
