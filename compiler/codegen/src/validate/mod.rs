//! Proves that a stage kept the meaning of a function: translation validation by symbolic execution, after Pnueli,
//! Siegel and Singerman, and Tristan and Leroy.
//!
//! The function is run on names instead of numbers, before the stage and after it (`execute`). A value is the term that
//! computes it (`value`), so arithmetic leaves no trace, wherever and however often it is done. What remains is a list
//! of effects: loads, stores, calls, and the exits of blocks. Each must be in both lists with the same inputs, and two
//! may change places only if neither can see the other (`effects`). `frame` and `control` check what that leaves out.
//!
//! It uses no stage's analysis. It trusts the description, and what selection recorded: the dominators, and
//! what it knew of each address. Which registers the allocator chose is proved by its own checker; `order` does the rest.

mod control;
mod effects;
mod execute;
mod frame;
mod order;
#[cfg(test)]
mod tests;
mod value;

pub use control::check_branches;
pub use value::{Evaluator, Value};

use crate::description::Description;
use crate::mir::{Function, Inst, Object, Opcode};
use execute::{Semantics, execute};
use value::Terms;

/// What is wrong, if anything.
pub type Verdict = Result<(), String>;

/// What a stage may change, which decides how it is proved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// The instructions, within the blocks that there are.
    Instructions,
    /// The registers. It also marks where the frame is set up and torn down.
    Registers,
    /// Slots, prologues and epilogues, which become real instructions.
    Frame,
    /// The blocks, but no instruction other than jumps.
    Blocks,
}

pub struct Validator {
    semantics: Semantics,
}

impl Validator {
    pub fn new(target: &'static Description, evaluate: Evaluator) -> Validator {
        Validator { semantics: Semantics::new(target, evaluate) }
    }

    /// Numbers the function's effects, so that they can be found again after a stage, and gives a copy of it.
    pub fn snapshot(&self, function: &mut Function) -> Function {
        let mut next = 0;
        for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
            inst.effects = Inst::NO_EFFECTS;
            let count = self.count_effects(inst);
            for number in &mut inst.effects[..count] {
                *number = next;
                next += 1;
            }
        }
        function.clone()
    }

    fn count_effects(&self, inst: &Inst) -> usize {
        let target = self.semantics.target;
        let info = target.info(inst.opcode);
        // A constant at a fixed address is like any other constant, and the save area counts as more registers.
        let is_constant = info.may_load && inst.memory.object == Object::Constant && inst.uses().next().is_none();
        if is_constant || inst.memory.object == Object::SaveArea {
            0
        } else if info.may_load || info.may_store {
            info.values_moved()
        } else {
            usize::from(info.is_call || info.is_terminator || inst.opcode == Opcode::COPY)
        }
    }

    /// `before` is the [`Validator::snapshot`] from which a stage made `after`. Both pass [`crate::mir::verify`].
    pub fn check(&self, change: Change, before: &Function, after: &Function) -> Verdict {
        let target = self.semantics.target;
        match change {
            Change::Instructions => self.check_instructions(before, after),
            Change::Registers => {
                control::check_unchanged(before, after)?;
                order::check_kept(before, after, target)?;
                frame::check_wrapping(after, target)
            }
            Change::Frame => {
                frame::check_placement(&before.frame, &after.frame, target)?;
                self.check_instructions(before, after)
            }
            Change::Blocks => control::check_layout(before, after, target),
        }
    }

    fn check_instructions(&self, before: &Function, after: &Function) -> Verdict {
        control::check_unchanged(before, after)?;
        let mut terms = Terms::default();
        let old = execute(before, &after.frame, &self.semantics, &mut terms)
            .map_err(|problem| format!("before it ran, {problem}"))?;
        terms.close();
        let new = execute(after, &after.frame, &self.semantics, &mut terms)?;
        effects::compare(&old, &new, before, self.semantics.target)
    }
}
