//! Who holds each register at one point of the code.

use super::{Place, Transfer};
use crate::live::Var;
use crate::{Reg, RegSet};

/// A live variable that is in no register is in memory. Around one instruction, a variable may
/// hold several registers.
#[derive(Clone)]
pub struct Holders {
    holder: [u32; Reg::COUNT],
    pub occupied: RegSet,
    /// The registers whose value is not in its slot.
    pub dirty: RegSet,
}

const NOBODY: u32 = u32::MAX;

impl Default for Holders {
    fn default() -> Holders {
        Holders { holder: [NOBODY; Reg::COUNT], occupied: RegSet::EMPTY, dirty: RegSet::EMPTY }
    }
}

impl Holders {
    pub fn holder(&self, reg: Reg) -> Option<Var> {
        self.occupied.contains(reg).then(|| self.holder[reg.index()] as Var)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Reg, Var)> {
        self.occupied.iter().map(|reg| (reg, self.holder[reg.index()] as Var))
    }

    pub fn regs_of(&self, var: Var) -> RegSet {
        self.iter().filter(|&(_, holder)| holder == var).map(|(reg, _)| reg).collect()
    }

    pub fn find(&self, var: Var) -> Option<Reg> {
        self.iter().find(|&(_, holder)| holder == var).map(|(reg, _)| reg)
    }

    pub fn place_of(&self, var: Var) -> Place {
        self.find(var).map_or(Place::Memory(var), Place::Reg)
    }

    pub fn is_dirty(&self, var: Var) -> bool {
        !(self.regs_of(var) & self.dirty).is_empty()
    }

    pub fn put(&mut self, reg: Reg, var: Var, is_dirty: bool) {
        self.holder[reg.index()] = var as u32;
        self.occupied.insert(reg);
        if is_dirty { self.dirty.insert(reg) } else { self.dirty.remove(reg) }
    }

    pub fn release(&mut self, regs: RegSet) {
        (regs & self.occupied).iter().for_each(|reg| self.holder[reg.index()] = NOBODY);
        self.occupied = self.occupied - regs;
        self.dirty = self.dirty - regs;
    }

    pub fn forget(&mut self, var: Var) {
        self.release(self.regs_of(var));
    }

    pub fn mark_clean(&mut self, var: Var) {
        self.dirty = self.dirty - self.regs_of(var);
    }

    /// What it takes to get from this state to `target`. A dirty value is stored if `target` takes
    /// it to be clean, or if it loses its register and `is_needed`.
    pub fn transfers_to(&self, target: &Holders, is_needed: impl Fn(Var) -> bool) -> Vec<Transfer> {
        let mut transfers = Vec::new();
        if self.holder == target.holder && self.dirty == target.dirty {
            return transfers;
        }
        for (reg, var) in self.iter().filter(|&(reg, _)| self.dirty.contains(reg)) {
            let stays = target.holder(reg) == Some(var) && target.dirty.contains(reg) || target.is_dirty(var);
            if !stays && is_needed(var) {
                transfers.push(Transfer { var, from: Place::Reg(reg), to: Place::Memory(var) });
            }
        }
        for (reg, var) in target.iter().filter(|&(reg, var)| self.holder(reg) != Some(var)) {
            transfers.push(Transfer { var, from: self.place_of(var), to: Place::Reg(reg) });
        }
        transfers
    }
}
