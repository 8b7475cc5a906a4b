//! The rent/holder spiller, after the register allocation notes of CompilerHIT's SysYRust (2023).
//!
//! It walks the code once and tracks who *holds* each register. A variable with a home goes there
//! when it is defined or reloaded. One without a home is a *rentor*: it borrows a register when it
//! occurs, and keeps that lease, across forward edges too, until somebody else needs the register.
//! Homes are only advice to this walk, which meets every constraint itself. So a poor assignment
//! gives slow code, never wrong code.

mod borrow;
mod edges;
mod holders;
mod step;

use crate::homes::Homes;
use crate::live::{Backing, Pos, Var, Variables};
use crate::program::Program;
use crate::{Clobbers, Kind, Reg, RegSet};
use holders::Holders;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(Reg),
    /// The slot of a variable, or the instruction that rematerializes it.
    Memory(Var),
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// The variable that is read.
    pub var: Var,
    pub from: Place,
    pub to: Place,
}

impl Transfer {
    /// Whether it only brings the variable's own slot up to date.
    pub fn is_spill(&self) -> bool {
        self.to == Place::Memory(self.var)
    }
}

/// The order of the shuffles between two instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    JustDefined,
    /// After the previous instruction, or on the edge into the block.
    Arrival,
    /// For the next instruction's operands.
    Operands,
    /// On the edge out of the block.
    Departure,
}

/// Transfers that happen all at once, before the instruction `inst`.
pub struct Shuffle {
    pub inst: usize,
    pub moment: Moment,
    pub transfers: Vec<Transfer>,
    /// The registers that hold something before or after.
    pub busy: RegSet,
}

/// What the walk decided. Slots are not assigned yet, nor transfers ordered.
#[derive(Default)]
pub struct Plan {
    pub shuffles: Vec<Shuffle>,
    /// The register of each operand, indexed as the client's operands are.
    pub regs: Vec<Reg>,
    pub dropped: Vec<bool>,
    /// Each instruction that leaves a new value of a variable in a register.
    pub defs: Vec<(Var, usize, Reg)>,
    /// For each block, the registers that hold something at its end or at the top of a successor.
    pub live_out: Vec<RegSet>,
    pub rents: usize,
}

struct Spiller<'a> {
    program: &'a Program<'a>,
    variables: &'a Variables,
    homes: &'a Homes<'a>,
    keeps_leases: bool,
    /// For each loop, the registers that a call or a rentor in it may take from their holders.
    at_risk: Vec<Clobbers>,
    /// The preserved registers that the function does not save so far.
    unsaved: RegSet,
    entries: Vec<Holders>,
    exits: Vec<Holders>,
    plan: Plan,
}

pub fn spill(program: &Program, variables: &Variables, homes: &Homes, keeps_leases: bool) -> Plan {
    let mut spiller = Spiller {
        program,
        variables,
        homes,
        keeps_leases,
        at_risk: edges::registers_at_risk(program, variables, homes),
        unsaved: homes.registers.preserved.iter().filter(|&reg| homes.needs_new_save(reg)).collect(),
        entries: Vec::with_capacity(program.blocks.len()),
        exits: Vec::with_capacity(program.blocks.len()),
        plan: Plan::default(),
    };
    spiller.plan.regs.resize(program.code.operands.len(), Reg(0));
    spiller.plan.dropped.resize(program.inst_count(), false);
    for (index, block) in program.blocks.iter().enumerate() {
        let mut holders = spiller.enter(index);
        spiller.entries.push(holders.clone());
        for inst in block.insts.clone() {
            match program.kind(inst) {
                Kind::Copy => spiller.copy(inst, &mut holders),
                Kind::Remat { .. } if spiller.is_needless_def(inst) => spiller.plan.dropped[inst] = true,
                _ => spiller.step(inst, &mut holders),
            }
        }
        spiller.exits.push(holders);
    }
    spiller.resolve_edges();
    spiller.plan
}

impl Spiller<'_> {
    fn home(&self, var: Var, pos: Pos) -> Option<Reg> {
        self.homes.of(self.homes.ranges.at(var, pos))
    }

    fn is_live(&self, var: Var, pos: Pos) -> bool {
        self.variables.all[var].interval.covers(pos)
    }

    fn is_needless_def(&self, inst: usize) -> bool {
        let var = self.variables.of(self.program.operands(inst)[0].vreg);
        !self.is_live(var, Pos::after(inst)) || self.home(var, Pos::writing(inst)).is_none()
    }

    /// Whether anybody will read the value that `inst` gives `var`.
    fn is_wanted(&self, var: Var, inst: usize) -> bool {
        self.is_live(var, Pos::after(inst)) || self.variables.all[var].backing == Backing::Resident
    }

    fn define(&mut self, holders: &mut Holders, var: Var, inst: usize, reg: Reg) {
        if self.is_wanted(var, inst) {
            self.plan.defs.push((var, inst, reg));
        }
        if self.is_live(var, Pos::after(inst)) {
            holders.put(reg, var, !self.variables.all[var].is_remat());
        }
    }

    fn shuffle(&mut self, inst: usize, moment: Moment, transfers: Vec<Transfer>, busy: RegSet) {
        if !transfers.is_empty() {
            self.plan.shuffles.push(Shuffle { inst, moment, transfers, busy });
        }
    }
}
