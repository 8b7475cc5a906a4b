//! Chooses the register that a variable rents. In order of preference:
//!
//! 1. a free one, whose owner comes back soonest after the rentor is done;
//! 2. a temporary, which is a free one that no owner comes back to;
//! 3. a free one whose owner comes back too soon, the later the better;
//! 4. one that the function has to save first;
//! 5. the one whose holder is next used furthest away (Belady's rule).

use super::{Holders, Spiller};
use crate::live::{Pos, Segment, Var};
use crate::{Reg, RegSet};

/// Added to the distance of a use that only comes after the current loop.
const LOOP_EXIT: u64 = 1 << 32;

impl Spiller<'_> {
    /// A register for `var` outside `avoid`: its home, or else a rented one. It may have a holder.
    pub(super) fn acquire(&mut self, holders: &Holders, var: Var, pos: Pos, avoid: RegSet) -> Reg {
        if let Some(home) = self.home(var, pos).filter(|&home| !avoid.contains(home)) {
            return home;
        }
        self.plan.rents += 1;
        let bank = self.homes.registers.of(self.variables.all[var].class);
        let candidates = || bank.iter().copied().filter(|&reg| !avoid.contains(reg));
        let distance = |&reg: &Reg| holders.holder(reg).map_or(u64::MAX, |holder| self.absence(holders, holder, pos));
        let reg = self
            .best_free(var, pos, avoid | holders.occupied | self.unsaved)
            .map(|(reg, _)| reg)
            .or_else(|| candidates().rev().max_by_key(distance))
            .expect("an instruction needs more registers than the bank has");
        self.unsaved.remove(reg);
        reg
    }

    /// Where a variable that must leave its register can wait for its next use, if anywhere.
    pub(super) fn refuge(&mut self, holders: &Holders, var: Var, inst: usize, avoid: RegSet) -> Option<Reg> {
        let (variable, pos) = (&self.variables.all[var], Pos::after(inst));
        // Where one of its ranges hands over to the next, it moves to its new home.
        if let Some(home) = self.home(var, pos).filter(|&home| !(avoid | holders.occupied).contains(home)) {
            return Some(home);
        }
        let block_end = self.program.blocks[self.program.block_of(inst)].span().end;
        let next = variable.occurrences_in(Segment { start: pos, end: block_end }).first()?.pos();
        let next_call = self.program.calls.partition_point(|call| call.inst <= inst);
        let is_call_first = self.program.calls.get(next_call).is_some_and(|call| call.inst < next.inst());
        if !self.keeps_leases || is_call_first || variable.is_remat() {
            return None;
        }
        let (reg, _) = self.best_free(var, pos, avoid | holders.occupied | self.unsaved).filter(|it| it.1 > next)?;
        self.plan.rents += 1;
        Some(reg)
    }

    /// The best register outside `taken`, and when its owner wants it back.
    fn best_free(&self, var: Var, pos: Pos, taken: RegSet) -> Option<(Reg, Pos)> {
        let variable = &self.variables.all[var];
        let block_end = self.program.blocks[self.program.block_of(pos.inst())].span().end;
        let done = variable.occurrences_in(Segment { start: pos, end: block_end }).last().map_or(pos, |it| it.pos());
        let registers = self.homes.registers;
        let free = registers.of(variable.class).iter().filter(|&&reg| !taken.contains(reg));
        free.map(|&reg| (reg, self.next_claim(reg, pos))).min_by_key(|&(reg, claim)| {
            let is_too_soon = claim <= done;
            (is_too_soon, registers.preserved.contains(reg), if is_too_soon { !claim.0 } else { claim.0 })
        })
    }

    /// When a range whose home is `reg` next needs it.
    fn next_claim(&self, reg: Reg, pos: Pos) -> Pos {
        let mut claim = Pos::NEVER;
        for (segment, owner) in self.homes.union(reg).remaining(pos) {
            if segment.start >= pos {
                claim = claim.min(segment.start);
            }
            if segment.start > pos {
                break;
            }
            // This owner is away from its home until its next occurrence.
            let variable = &self.variables.all[self.homes.range(owner).var];
            let returns = variable.occurrences_in(Segment { start: pos, end: Pos::NEVER }).first();
            claim = claim.min(returns.map_or(Pos::NEVER, |occurrence| occurrence.pos()));
        }
        claim
    }

    /// How long `var` can do without its register. A clean value leaves more readily.
    fn absence(&self, holders: &Holders, var: Var, pos: Pos) -> u64 {
        let variable = &self.variables.all[var];
        let first_in = |start, end| variable.occurrences_in(Segment { start, end }).first().map(|it| it.pos().0);
        let innermost = self.program.blocks[self.program.block_of(pos.inst())].innermost;
        let nest = innermost.map_or(Segment { start: pos, end: Pos::NEVER }, |index| self.program.loop_span(index));
        // A lease ends at the back edge, but a holder is expected home there.
        let next_turn = || first_in(nest.start, pos).filter(|_| self.home(var, pos).is_some());
        let distance = first_in(pos, nest.end)
            .map(|next| u64::from(next - pos.0))
            .or_else(|| next_turn().map(|next| u64::from(nest.end.0 - pos.0) + u64::from(next - nest.start.0)))
            .unwrap_or_else(|| LOOP_EXIT + u64::from(first_in(nest.end, Pos::NEVER).unwrap_or(u32::MAX)));
        if holders.is_dirty(var) { distance } else { 2 * distance }
    }
}
