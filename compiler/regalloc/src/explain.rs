//! Says why each edit is there, and which operands rent their registers. It only reads what the
//! other steps have decided, and runs only for [`Options::explain`](crate::Options).

use crate::homes::Homes;
use crate::live::{Pos, Var, Variables};
use crate::program::Program;
use crate::rent::{Moment, Place, Plan, Shuffle, Transfer};
use crate::{Edit, Kind, Reg, Role, VReg};

/// What an edit is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// One store after each definition runs less often than one at each eviction.
    Defined,
    /// The next instruction is a call that overwrites the value's register.
    Call,
    /// The next instruction needs the value's register for another.
    Evicted,
    /// The next instruction reads the value.
    Operand,
    /// The next instruction reads the value from this very register.
    Fixed,
    /// The value has arrived in a fixed register, and goes home.
    Arrived,
    /// What is left of a parallel copy.
    Copy,
    /// The block at the other end of an edge expects the value elsewhere.
    Edge,
}

/// A value, and where it belongs at some point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    /// The name of its variable; see [`Explanation::joined`].
    pub vreg: VReg,
    pub home: Option<Reg>,
    /// Whether its range lives across a call, which leaves it few registers to choose from.
    pub crosses_calls: bool,
}

/// A register that a value borrows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rent {
    pub rentor: Standing,
    pub reg: Reg,
    /// The value whose home it is just then.
    pub owner: Option<VReg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note {
    pub value: Standing,
    pub reason: Reason,
    /// Set if the edit brings the value into a register that it borrows.
    pub rent: Option<Rent>,
}

#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// For each virtual register, the one that names the variable that it was joined into.
    pub joined: Vec<VReg>,
    /// The results that are written to borrowed registers, by rising number of their instructions.
    pub rented_results: Vec<(usize, Rent)>,
}

pub struct Explainer<'a> {
    pub program: &'a Program<'a>,
    pub variables: &'a Variables,
    pub homes: &'a Homes<'a>,
}

impl Explainer<'_> {
    pub fn explain(&self, plan: &Plan) -> Explanation {
        let (program, variables) = (self.program, self.variables);
        // A virtual register that no instruction mentions has no variable, and stands for itself.
        let mut joined: Vec<VReg> = (0..program.code.classes.len() as u32).map(VReg).collect();
        for operand in (0..program.inst_count()).flat_map(|inst| program.operands(inst)) {
            joined[operand.vreg.index()] = variables.all[variables.of(operand.vreg)].name;
        }
        let mut rented_results = Vec::new();
        for inst in (0..program.inst_count()).filter(|&inst| !plan.dropped[inst]) {
            let regs = &plan.regs[program.code.insts[program.original[inst]].operands.clone()];
            for (operand, &reg) in program.operands(inst).iter().zip(regs) {
                if !operand.role.is_use() && operand.role.fixed().is_none() {
                    let rent = self.rent(variables.of(operand.vreg), Pos::writing(inst), reg);
                    rented_results.extend(rent.map(|rent| (program.original[inst], rent)));
                }
            }
        }
        rented_results.sort_by_key(|&(inst, _)| inst);
        Explanation { joined, rented_results }
    }

    /// The note for one of the edits that carry out `shuffle`. There is none for an edit that only
    /// makes room for another.
    pub fn note(&self, shuffle: &Shuffle, edit: Edit) -> Option<Note> {
        let find = |wanted: &dyn Fn(&Transfer) -> bool| shuffle.transfers.iter().find(|it| wanted(it));
        let transfer = match edit {
            Edit::Move { to, from, .. } => {
                find(&|it| it.to == Place::Reg(to)).or_else(|| find(&|it| it.from == Place::Reg(from)))
            }
            Edit::Load { to, .. } | Edit::Remat { to, .. } => find(&|it| it.to == Place::Reg(to)),
            Edit::Store { from, .. } => find(&|it| it.from == Place::Reg(from) && matches!(it.to, Place::Memory(_))),
        }?;
        let reason = self.reason(shuffle, transfer);
        // A value that a copy reads for the last time has no standing afterwards.
        let pos = Pos::reading(shuffle.inst);
        let rent = match (reason, transfer.to) {
            (Reason::Operand | Reason::Call | Reason::Evicted, Place::Reg(reg)) => self.rent(transfer.var, pos, reg),
            _ => None,
        };
        Some(Note { value: self.standing(transfer.var, pos), reason, rent })
    }

    fn reason(&self, shuffle: &Shuffle, transfer: &Transfer) -> Reason {
        let (program, inst) = (self.program, shuffle.inst);
        let starts_block = program.blocks[program.block_of(inst)].insts.start == inst;
        let has_role = |wanted: &dyn Fn(Role) -> bool| {
            program.operands(inst).iter().any(|it| wanted(it.role) && self.variables.of(it.vreg) == transfer.var)
        };
        match (shuffle.moment, program.kind(inst), transfer.to) {
            (Moment::JustDefined, ..) => Reason::Defined,
            (Moment::Arrival, ..) if !starts_block => Reason::Arrived,
            (Moment::Arrival | Moment::Departure, ..) => Reason::Edge,
            (_, Kind::Copy, _) if transfer.is_spill() => Reason::Evicted,
            (_, Kind::Copy, _) => Reason::Copy,
            (_, _, Place::Reg(reg)) if has_role(&|role| role == Role::FixedUse(reg)) => Reason::Fixed,
            (_, Kind::Call(_), _) => Reason::Call,
            (_, _, Place::Reg(_)) if has_role(&Role::is_use) => Reason::Operand,
            _ => Reason::Evicted,
        }
    }

    fn standing(&self, var: Var, pos: Pos) -> Standing {
        let range = self.homes.ranges.at(var, pos);
        let mut segments = self.homes.range(range).interval.segments().iter();
        Standing {
            vreg: self.variables.all[var].name,
            home: self.homes.of(range),
            crosses_calls: segments.any(|&segment| !self.program.calls_across(segment).is_empty()),
        }
    }

    fn rent(&self, var: Var, pos: Pos, reg: Reg) -> Option<Rent> {
        let rentor = self.standing(var, pos);
        let owner = self.homes.union(reg).owner_at(pos).map(|id| self.variables.all[self.homes.range(id).var].name);
        (rentor.home != Some(reg)).then_some(Rent { rentor, reg, owner })
    }
}
