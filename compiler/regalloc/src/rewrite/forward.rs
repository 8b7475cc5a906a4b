//! Propagates the moves of an allocation within each block.
//!
//! The spiller knows one register for a value, but a move leaves it in two. So a use can read the
//! older one without waiting for the move, a move back is needless, and a move whose result nobody
//! reads any more can go. So can a load whose register every path overwrites.

use crate::program::Program;
use crate::{Allocation, Edit, Kind, Reg, RegSet, Role};

/// `live_out` holds, for each block, at least the registers that matter at its end.
pub fn forward_moves(program: &Program, live_out: &[RegSet], allocation: &mut Allocation) {
    let mut is_needless = vec![false; allocation.edits.len()];
    for block in &program.blocks {
        let insts = &program.original[block.insts.clone()];
        let mut copies = Copies { original: [Reg(0); Reg::COUNT], known: RegSet::EMPTY };
        for &inst in insts {
            for index in allocation.insts[inst].edits.clone() {
                is_needless[index] = !copies.pass_edit(&mut allocation.edits[index]);
            }
            if !allocation.is_dropped(inst) {
                copies.pass_inst(program, inst, allocation);
            }
        }
    }
    // One backward sweep knows what is read after each forward edge. Only a back edge needs `live_out`.
    let mut live_in = vec![RegSet::EMPTY; program.blocks.len()];
    for (index, block) in program.blocks.iter().enumerate().rev() {
        let read_after = |next: usize| if next > index { live_in[next] } else { live_out[index] };
        let live = block.successors.iter().fold(RegSet::EMPTY, |live, &next| live | read_after(next));
        let insts = &program.original[block.insts.clone()];
        live_in[index] = find_dead_edits(program, insts, live, allocation, &mut is_needless);
    }

    let (edits, notes) = (std::mem::take(&mut allocation.edits), std::mem::take(&mut allocation.notes));
    for inst in &mut allocation.insts {
        let first = allocation.edits.len();
        for index in inst.edits.clone().filter(|&index| !is_needless[index]) {
            allocation.edits.push(edits[index]);
            allocation.notes.extend(notes.get(index));
        }
        inst.edits = first..allocation.edits.len();
    }
}

/// For each `known` register, the one that it is a copy of.
struct Copies {
    original: [Reg; Reg::COUNT],
    known: RegSet,
}

impl Copies {
    fn oldest(&self, reg: Reg) -> Reg {
        if self.known.contains(reg) { self.original[reg.index()] } else { reg }
    }

    fn overwrite(&mut self, regs: RegSet) {
        self.known = (self.known - regs).iter().filter(|reg| !regs.contains(self.original[reg.index()])).collect();
    }

    /// Says whether the edit is still needed.
    fn pass_edit(&mut self, edit: &mut Edit) -> bool {
        match edit {
            Edit::Move { to, from, .. } if self.oldest(*to) == self.oldest(*from) => return false,
            Edit::Move { to, from, .. } => {
                *from = self.oldest(*from);
                self.overwrite(RegSet::from_iter([*to]));
                self.known.insert(*to);
                self.original[to.index()] = *from;
            }
            Edit::Store { from, .. } => *from = self.oldest(*from),
            Edit::Load { to, .. } | Edit::Remat { to, .. } => self.overwrite(RegSet::from_iter([*to])),
        }
        true
    }

    fn pass_inst(&mut self, program: &Program, inst: usize, allocation: &mut Allocation) {
        let operands = program.code.operands_of(inst);
        let is_free = operands.iter().all(|operand| !matches!(operand.role, Role::EarlyDef | Role::TiedDef(_)));
        for (operand, reg) in operands.iter().zip(&mut allocation.regs[allocation.insts[inst].regs.clone()]) {
            if is_free && operand.role == Role::Use {
                *reg = self.oldest(*reg);
            }
        }
        self.overwrite(allocation.regs_with(program.code, inst, false));
        if let Kind::Call(clobbers) = program.code.insts[inst].kind {
            self.overwrite(clobbers.whole | clobbers.partly);
        }
    }
}

/// Takes the registers that are live after `insts`, and gives those that are live before.
fn find_dead_edits(
    program: &Program,
    insts: &[usize],
    mut live: RegSet,
    allocation: &Allocation,
    is_needless: &mut [bool],
) -> RegSet {
    for &inst in insts.iter().rev() {
        if !allocation.is_dropped(inst) {
            live = live - allocation.regs_with(program.code, inst, false);
            live |= allocation.regs_with(program.code, inst, true);
        }
        for index in allocation.insts[inst].edits.clone().rev() {
            match allocation.edits[index] {
                _ if is_needless[index] => {}
                Edit::Move { to, .. } | Edit::Load { to, .. } | Edit::Remat { to, .. } if !live.contains(to) => {
                    is_needless[index] = true;
                }
                Edit::Move { to, from, .. } => {
                    live.remove(to);
                    live.insert(from);
                }
                Edit::Store { from, .. } => live.insert(from),
                Edit::Load { to, .. } | Edit::Remat { to, .. } => live.remove(to),
            }
        }
    }
    live
}
