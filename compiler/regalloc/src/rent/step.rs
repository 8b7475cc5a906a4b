//! Takes the holders past one instruction: brings its uses into registers, finds registers for its
//! results, and gets every other live value out of their way.

use super::{Holders, Moment, Place, Spiller, Transfer};
use crate::live::{Pos, Var};
use crate::{Clobbers, Kind, Reg, RegSet, Role};
use smallvec::SmallVec;

/// The work on one instruction.
struct Step<'h> {
    inst: usize,
    operands: SmallVec<[(Var, Role); 8]>,
    regs: SmallVec<[Reg; 8]>,
    before: &'h Holders,
    /// The holders as the instruction reads its uses.
    reading: Holders,
    read: RegSet,
    written: RegSet,
    /// The variables that have been turned out of a register.
    displaced: SmallVec<[Var; 8]>,
}

impl Step<'_> {
    fn bring(&mut self, var: Var, reg: Reg) {
        if self.reading.holder(reg) != Some(var) {
            self.displaced.extend(self.reading.holder(reg));
            self.reading.put(reg, var, self.before.is_dirty(var));
        }
    }

    fn read_from(&mut self, operand: usize, reg: Reg) {
        self.bring(self.operands[operand].0, reg);
        self.regs[operand] = reg;
        self.read.insert(reg);
    }

    fn write_to(&mut self, operand: usize, reg: Reg) {
        self.regs[operand] = reg;
        self.written.insert(reg);
    }

    fn is_tied(&self, operand: usize) -> bool {
        self.operands.iter().any(|&(_, role)| role == Role::TiedDef(operand))
    }
}

impl Spiller<'_> {
    /// The usual case, which needs no transfer: the uses are in registers, and the result's home is
    /// free. Says whether it is so.
    fn step_in_place(&mut self, inst: usize, holders: &mut Holders) -> bool {
        let first_operand = self.program.code.insts[self.program.original[inst]].operands.start;
        let (mut result, mut dying) = (None, RegSet::EMPTY);
        for (index, operand) in self.program.operands(inst).iter().enumerate() {
            let var = self.variables.of(operand.vreg);
            let reg = match operand.role {
                Role::Use => holders.find(var),
                Role::Def if result.is_none() => self.home(var, Pos::writing(inst)),
                _ => None,
            };
            let Some(reg) = reg else { return false };
            self.plan.regs[first_operand + index] = reg;
            if operand.role == Role::Def {
                result = Some((var, reg));
                dying |= holders.regs_of(var);
            } else if !self.variables.all[var].lives_through(inst) {
                dying.insert(reg);
            }
        }
        if result.is_some_and(|(_, home)| (holders.occupied - dying).contains(home)) {
            return false;
        }
        holders.release(dying);
        if let Some((var, home)) = result {
            self.define(holders, var, inst, home);
        }
        true
    }

    pub(super) fn step(&mut self, inst: usize, holders: &mut Holders) {
        let is_call = matches!(self.program.kind(inst), Kind::Call(_));
        if self.keeps_leases && !is_call && self.step_in_place(inst, holders) {
            return;
        }
        let operands = self.program.operands(inst);
        let mut step = Step {
            inst,
            operands: operands.iter().map(|operand| (self.variables.of(operand.vreg), operand.role)).collect(),
            regs: SmallVec::from_elem(Reg(0), operands.len()),
            before: holders,
            reading: holders.clone(),
            read: RegSet::EMPTY,
            written: RegSet::EMPTY,
            displaced: SmallVec::new(),
        };
        self.place_constrained(&mut step);
        self.place_uses(&mut step);
        let mut after = step.reading.clone();
        for &(var, _) in step.operands.iter().filter(|&&(var, _)| !self.variables.all[var].lives_through(inst)) {
            after.forget(var);
        }
        self.place_results(&mut step, &after);
        self.rescue_survivors(&mut step, &mut after);

        let transfers = step.before.transfers_to(&step.reading, |_| true);
        self.shuffle(inst, Moment::Operands, transfers, step.before.occupied | step.reading.occupied);
        let range = self.program.code.insts[self.program.original[inst]].operands.clone();
        self.plan.regs[range].copy_from_slice(&step.regs);
        for (&(var, role), &reg) in step.operands.iter().zip(&step.regs) {
            if role.is_use() {
                self.keep_one_register(&mut after, var, inst);
            } else {
                self.define(&mut after, var, inst, reg);
            }
        }
        self.send_results_home(&step, &mut after);
        drop(step);
        *holders = after;
    }

    /// Fixed operands, and then tied ones.
    fn place_constrained(&mut self, step: &mut Step) {
        for index in 0..step.operands.len() {
            match step.operands[index].1 {
                Role::FixedUse(reg) => step.read_from(index, reg),
                Role::FixedDef(reg) => step.write_to(index, reg),
                _ => {}
            }
        }
        for index in 0..step.operands.len() {
            let (var, Role::TiedDef(source)) = step.operands[index] else { continue };
            let (input, pos, avoid) = (step.operands[source].0, Pos::writing(step.inst), step.read | step.written);
            let is_spent = self.home(var, pos).is_none() && !self.variables.all[input].lives_through(step.inst);
            let in_place = (step.reading.regs_of(input) - avoid).iter().next().filter(|_| is_spent);
            let reg = in_place.unwrap_or_else(|| self.acquire(&step.reading, var, pos, avoid));
            step.read_from(source, reg);
            step.write_to(index, reg);
        }
    }

    /// Those already in registers go first, so that the others do not evict them.
    fn place_uses(&mut self, step: &mut Step) {
        let mut absent: SmallVec<[usize; 4]> = SmallVec::new();
        for index in 0..step.operands.len() {
            let (var, role) = step.operands[index];
            if role == Role::Use && !step.is_tied(index) {
                match step.reading.find(var) {
                    Some(reg) => step.read_from(index, reg),
                    None => absent.push(index),
                }
            }
        }
        for index in absent {
            let (var, pos) = (step.operands[index].0, Pos::reading(step.inst));
            let reg = step.reading.find(var).unwrap_or_else(|| self.acquire(&step.reading, var, pos, step.read));
            step.read_from(index, reg);
        }
    }

    /// Results with homes go first, so that rentors do not take those.
    fn place_results(&mut self, step: &mut Step, after: &Holders) {
        let pos = Pos::writing(step.inst);
        for with_home in [true, false] {
            for index in 0..step.operands.len() {
                let (var, role) = step.operands[index];
                if matches!(role, Role::Def | Role::EarlyDef) && self.home(var, pos).is_some() == with_home {
                    let avoid = if role == Role::EarlyDef { step.written | step.read } else { step.written };
                    let reg = self.acquire(after, var, pos, avoid);
                    step.write_to(index, reg);
                }
            }
        }
    }

    /// Moves or stores the values that are needed later, but sit where the instruction writes.
    fn rescue_survivors(&mut self, step: &mut Step, after: &mut Holders) {
        let mut lost =
            if let Kind::Call(clobbers) = self.program.kind(step.inst) { clobbers } else { Clobbers::default() };
        lost.whole |= step.written;
        for reg in (after.occupied & (lost.whole | lost.partly)).iter() {
            let holder = after.holder(reg).filter(|&var| lost.of(self.variables.all[var].class).contains(reg));
            if let Some(var) = holder {
                step.displaced.push(var);
                after.release(RegSet::from_iter([reg]));
            }
        }
        for var in std::mem::take(&mut step.displaced) {
            let variable = &self.variables.all[var];
            if after.find(var).is_some() || !variable.lives_through(step.inst) {
                continue;
            }
            let in_hand = step.before.find(var).is_some();
            match in_hand.then(|| self.refuge(&step.reading, var, step.inst, lost.of(variable.class))).flatten() {
                Some(reg) => {
                    step.bring(var, reg);
                    after.put(reg, var, step.before.is_dirty(var));
                }
                None => step.reading.mark_clean(var),
            }
        }
    }

    fn keep_one_register(&self, holders: &mut Holders, var: Var, inst: usize) {
        let mut spare = holders.regs_of(var);
        if spare.len() > 1 {
            let home = self.home(var, Pos::after(inst)).filter(|&home| spare.contains(home));
            home.into_iter().chain(spare.iter()).take(1).for_each(|kept| spare.remove(kept));
            holders.release(spare);
        }
    }

    /// A fixed result moves to its home at once, since its register may be another range's home.
    fn send_results_home(&mut self, step: &Step, holders: &mut Holders) {
        let pos = Pos::after(step.inst);
        let strays = step.operands.iter().zip(&step.regs).filter_map(|(&(var, role), &reg)| {
            let home = matches!(role, Role::FixedDef(_)).then(|| self.home(var, pos))??;
            (home != reg && holders.holder(reg) == Some(var)).then_some((var, home))
        });
        let strays: SmallVec<[(Var, Reg); 8]> = strays.collect();
        let is_terminator = self.program.blocks[self.program.block_of(step.inst)].insts.end == step.inst + 1;
        if strays.is_empty() && (self.keeps_leases || is_terminator) {
            return;
        }
        let before = holders.clone();
        strays.iter().for_each(|&(var, _)| holders.forget(var));
        strays.iter().for_each(|&(var, home)| holders.put(home, var, before.is_dirty(var)));
        if !self.keeps_leases {
            holders.release(
                holders.iter().filter(|&(reg, var)| self.home(var, pos) != Some(reg)).map(|it| it.0).collect(),
            );
        }
        let transfers = before.transfers_to(holders, |_| true);
        self.shuffle(step.inst + 1, Moment::Arrival, transfers, before.occupied | holders.occupied);
    }

    /// A parallel copy. A result without a home takes over the register of a source that dies, or
    /// else goes straight to its slot.
    pub(super) fn copy(&mut self, inst: usize, holders: &mut Holders) {
        self.plan.dropped[inst] = true;
        let (variables, pos) = (self.variables, Pos::writing(inst));
        let pairs = self.program.operands(inst).chunks(2).map(|pair| [0, 1].map(|side| variables.of(pair[side].vreg)));
        let (mut pairs, kept): (Vec<[Var; 2]>, Vec<[Var; 2]>) =
            pairs.filter(|&[def, _]| self.is_wanted(def, inst)).partition(|&[def, source]| def != source);
        pairs.sort_by_key(|&[def, _]| self.home(def, pos).is_none());

        let before = holders.clone();
        let lives_on = |var: Var| variables.all[var].lives_through(inst);
        holders.release(before.iter().filter(|&(_, var)| !lives_on(var)).map(|(reg, _)| reg).collect());
        // A variable that is copied to itself moves only if another of its ranges takes over.
        for [var, _] in kept {
            let home = self.home(var, pos);
            if let Some(home) =
                home.filter(|_| home != self.home(var, Pos::reading(inst)) && before.find(var).is_some())
            {
                holders.forget(var);
                holders.put(home, var, before.is_dirty(var));
            }
        }
        let mut copies = Vec::new();
        let mut written = RegSet::EMPTY;
        for &[def, var] in &pairs {
            let inherited = before.find(var).filter(|&reg| !(holders.occupied | written).contains(reg));
            let reg = self.home(def, pos).or(inherited);
            written |= reg.into_iter().collect();
            copies.push(Transfer { var, from: before.place_of(var), to: reg.map_or(Place::Memory(def), Place::Reg) });
        }
        holders.release(written);
        let mut transfers = before.transfers_to(holders, lives_on);
        for (&[def, _], copy) in pairs.iter().zip(copies) {
            if let Place::Reg(reg) = copy.to {
                self.define(holders, def, inst, reg);
            }
            transfers.extend((copy.from != copy.to).then_some(copy));
        }
        self.shuffle(inst, Moment::Operands, transfers, before.occupied | holders.occupied | written);
    }
}
