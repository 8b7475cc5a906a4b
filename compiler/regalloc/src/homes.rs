//! The home register of each live range, and what the whole assignment costs.
//!
//! Every strategy fills this in, and the later steps improve it by attempts that are undone unless
//! they lower the cost. Two ranges that overlap never share a home.

use crate::live::{Affinity, Interval, IntervalUnion, LiveRange, Pos, RangeId, Ranges, Scales, Segment};
use crate::program::{Cost, price};
use crate::{Reg, RegSet, Registers, StrategyFigures};
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

/// More ranges than this are never evicted to make room for one.
const MOST_EVICTED: usize = 8;

/// A range with more segments and affinities than this takes too long to move, so attempts leave it alone.
const BULKY: usize = 200;
/// So many positions count as one more segment.
const BULKY_LENGTH: u32 = 1024;

pub type Evicted = SmallVec<[RangeId; MOST_EVICTED]>;

pub struct Homes<'a> {
    pub ranges: Ranges,
    pub scales: &'a Scales<'a>,
    pub registers: &'a Registers,
    /// What the strategy has done so far.
    pub figures: StrategyFigures,
    home: Vec<Option<Reg>>,
    unions: Vec<IntervalUnion>,
    /// The positions that each union covers. Most questions are only whether a register is free.
    covered: Vec<FixedBitSet>,
    /// How many ranges each register is home to.
    tenants: [u32; Reg::COUNT],
    attempt: Option<Attempt>,
}

#[derive(Default)]
struct Attempt {
    added_cost: Cost,
    /// The former homes of the ranges that have moved.
    undo: SmallVec<[(RangeId, Option<Reg>); 16]>,
}

impl<'a> Homes<'a> {
    pub fn new(mut ranges: Ranges, scales: &'a Scales<'a>) -> Homes<'a> {
        ranges.weigh(scales);
        let (home, unions) = (vec![None; ranges.all.len()], vec![IntervalUnion::default(); Reg::COUNT]);
        let covered = vec![FixedBitSet::with_capacity(Pos::after(scales.program.inst_count()).0 as usize); Reg::COUNT];
        let figures = StrategyFigures { rounds: 1, ..StrategyFigures::default() };
        let tenants = [0; Reg::COUNT];
        Homes { ranges, scales, registers: scales.registers, figures, home, unions, covered, tenants, attempt: None }
    }

    pub fn of(&self, id: RangeId) -> Option<Reg> {
        self.home[id]
    }

    pub fn range(&self, id: RangeId) -> &LiveRange {
        &self.ranges.all[id]
    }

    /// The ranges whose home is `reg`.
    pub fn union(&self, reg: Reg) -> &IntervalUnion {
        debug_assert!(self.attempt.is_none());
        &self.unions[reg.index()]
    }

    pub fn homeless(&self) -> impl Iterator<Item = RangeId> {
        self.ranges.wanting_homes().filter(|&id| self.home[id].is_none())
    }

    /// Whether using `reg` would mean saving one more register.
    pub fn needs_new_save(&self, reg: Reg) -> bool {
        self.registers.preserved.contains(reg) && self.tenants[reg.index()] == 0
    }

    pub fn is_free(&self, reg: Reg, id: RangeId) -> bool {
        self.range(id).interval.into_iter().all(|segment| self.is_free_during(reg, segment))
    }

    pub fn is_free_during(&self, reg: Reg, segment: Segment) -> bool {
        let covered = &self.covered[reg.index()];
        !covered.contains(segment.start.0 as usize) && !covered.contains_any_in_range(segment.positions())
    }

    pub fn is_bulky(&self, id: RangeId) -> bool {
        let interval = &self.range(id).interval;
        let length = (interval.end().0 - interval.start().0) / BULKY_LENGTH;
        interval.segments().len() + self.range(id).affinities.len() + length as usize > BULKY
    }

    /// Moves a range to `home`, which must be free for it.
    pub fn set(&mut self, id: RangeId, home: Option<Reg>) {
        let old = self.home[id];
        if old == home {
            return;
        }
        self.cover(id, None);
        if let Some(mut attempt) = self.attempt.take() {
            attempt.added_cost += self.full_cost(id, home) - self.full_cost(id, old);
            attempt.undo.push((id, old));
            self.attempt = Some(attempt);
        } else {
            let interval = &self.ranges.all[id].interval;
            old.into_iter().for_each(|reg| self.unions[reg.index()].remove(interval));
            home.into_iter().for_each(|reg| self.unions[reg.index()].insert(interval, id));
        }
        self.cover(id, home);
    }

    /// The part of a move that an attempt needs. Most attempts are undone, so they leave the unions alone.
    fn cover(&mut self, id: RangeId, home: Option<Reg>) {
        let interval = &self.ranges.all[id].interval;
        if let Some(old) = self.home[id] {
            interval.into_iter().for_each(|it| self.covered[old.index()].remove_range(it.positions()));
            self.tenants[old.index()] -= 1;
        }
        if let Some(reg) = home {
            debug_assert!(self.is_free(reg, id));
            interval.into_iter().for_each(|it| self.covered[reg.index()].insert_range(it.positions()));
            self.tenants[reg.index()] += 1;
        }
        self.home[id] = home;
    }

    /// Whether the budget allows an attempt to [split](Homes::split) a range.
    pub fn afford_split(&mut self, id: RangeId) -> bool {
        self.ranges.afford_split(self.scales.program, self.scales.variables, id)
    }

    /// Replaces a range by one for each of `intervals`, all without a home. The first keeps its number.
    pub fn split(&mut self, id: RangeId, intervals: Vec<Interval>) -> Vec<RangeId> {
        self.set(id, None);
        let pieces = self.ranges.divide_and_weigh(self.scales, id, intervals);
        self.home.resize(self.ranges.all.len(), None);
        self.figures.splits += 1;
        pieces
    }

    /// What a range costs in `home`, given where all others are.
    pub fn cost(&self, id: RangeId, home: Option<Reg>) -> Cost {
        let range = self.range(id);
        own_cost(range, home) + range.affinities.iter().map(|it| self.affinity_cost(it, home)).sum::<Cost>()
    }

    fn affinity_cost(&self, affinity: &Affinity, home: Option<Reg>) -> Cost {
        match (home, self.home[affinity.other]) {
            (mine, theirs) if mine == theirs => 0,
            (Some(_), Some(_)) => affinity.apart,
            (None, _) => affinity.self_homeless,
            (_, None) => affinity.other_homeless,
        }
    }

    /// The cost together with that of saving the register.
    fn full_cost(&self, id: RangeId, home: Option<Reg>) -> Cost {
        let is_first = home.is_some_and(|reg| self.needs_new_save(reg));
        self.cost(id, home) + if is_first { self.scales.frameless.save_cost } else { 0 }
    }

    /// What `group` costs in each register, give or take an amount that is the same for all.
    fn relative_costs(&self, group: &[RangeId]) -> [Cost; Reg::COUNT] {
        let mut costs = [0; Reg::COUNT];
        for range in group.iter().map(|&id| self.range(id)) {
            for &(regs, penalty) in &range.penalties {
                regs.iter().for_each(|reg| costs[reg.index()] += penalty);
            }
            range.hints.iter().for_each(|&(reg, cost)| costs[reg.index()] -= cost);
            for affinity in &range.affinities {
                if let Some(reg) = self.home[affinity.other] {
                    costs[reg.index()] -= affinity.apart;
                }
            }
        }
        costs
    }

    /// The cheapest register for `group` that `is_allowed`, where saving one more costs `save_cost`.
    /// A save also breaks ties, and after that the order of the bank.
    fn cheapest(&self, group: &[RangeId], save_cost: Cost, is_allowed: impl Fn(Reg) -> bool) -> Option<Reg> {
        let range = self.range(group[0]);
        let mut bank = self.registers.of(range.class).iter().copied();
        let first = bank.find(|&reg| is_allowed(reg))?;
        if group.len() == 1 && range.penalties.is_empty() && range.hints.is_empty() && range.affinities.is_empty() {
            // The usual case: all cost the same, and a bank lists what needs no saving first.
            return Some(first);
        }
        let costs = self.relative_costs(group);
        let price = |reg: Reg| {
            let is_first = self.needs_new_save(reg);
            (costs[reg.index()] + if is_first { save_cost } else { 0 }, is_first)
        };
        let mut best = (price(first), first);
        for reg in bank {
            if price(reg) < best.0 && is_allowed(reg) {
                best = (price(reg), reg);
            }
        }
        Some(best.1)
    }

    /// The cheapest register of `among`, free or not. Saving a register only breaks ties, because
    /// later ranges may share that cost.
    pub fn cheapest_of(&self, id: RangeId, among: RegSet) -> Option<Reg> {
        self.cheapest(&[id], 0, |reg| among.contains(reg))
    }

    /// The cheapest register of `among` that is free for all of `group`.
    pub fn cheapest_free(&self, group: &[RangeId], among: RegSet) -> Option<Reg> {
        self.cheapest(group, 0, |reg| among.contains(reg) && group.iter().all(|&id| self.is_free(reg, id)))
    }

    /// Gives a range without a home the cheapest free register of `among`, and says if there was one.
    pub fn take_free(&mut self, id: RangeId, among: RegSet) -> bool {
        let home = self.cheapest_free(&[id], among);
        self.set(id, home);
        home.is_some()
    }

    /// Moves a range to where it costs least, counting saves: a free register outside `avoid`, or none.
    pub fn resettle(&mut self, id: RangeId, avoid: RegSet) {
        self.set(id, None);
        let (among, save_cost) = (self.range(id).usable - avoid, self.scales.frameless.save_cost);
        let best = self.cheapest(&[id], save_cost, |reg| among.contains(reg) && self.is_free(reg, id));
        self.set(id, best.filter(|_| self.full_cost(id, best) <= self.cost(id, None)));
    }

    /// The other ranges that keep `id` out of `reg`, if they are few and each `may_leave`.
    pub fn occupants(&self, reg: Reg, id: RangeId, may_leave: impl Fn(RangeId) -> bool) -> Option<Evicted> {
        let mut found = Evicted::new();
        for segment in self.range(id).interval.into_iter().filter(|&segment| !self.is_free_during(reg, segment)) {
            for other in self.union(reg).overlapping(segment) {
                if other == id || found.contains(&other) {
                    continue;
                }
                if found.len() == MOST_EVICTED || !may_leave(other) {
                    return None;
                }
                found.push(other);
            }
        }
        Some(found)
    }

    /// Makes a change, and keeps it only if the total cost falls.
    pub fn attempt(&mut self, change: impl FnOnce(&mut Self)) -> bool {
        self.attempt = Some(Attempt::default());
        change(self);
        let Attempt { added_cost, undo } = self.attempt.take().unwrap_or_default();
        let is_better = added_cost < 0;
        let moved: Vec<_> = if is_better { undo.iter().map(|&(id, _)| (id, self.home[id])).collect() } else { vec![] };
        undo.into_iter().rev().for_each(|(id, home)| self.cover(id, home));
        moved.iter().for_each(|&(id, _)| self.set(id, None));
        moved.iter().for_each(|&(id, home)| self.set(id, home));
        is_better
    }

    /// Attempts to put `group` in `reg`, and to find other places for the ranges in its way.
    pub fn attempt_recolor(&mut self, group: &[RangeId], reg: Reg) -> bool {
        if group.iter().any(|&id| self.is_bulky(id) || !self.range(id).usable.contains(reg)) {
            return false;
        }
        let mut evicted = Evicted::new();
        for &id in group {
            let Some(occupants) = self.occupants(reg, id, |other| !self.is_bulky(other)) else { return false };
            for other in occupants {
                if !evicted.contains(&other) {
                    evicted.push(other);
                }
            }
        }
        self.attempt(|homes| {
            evicted.iter().for_each(|&id| homes.set(id, None));
            for &id in group {
                // Members of the group may overlap each other.
                if homes.is_free(reg, id) {
                    homes.set(id, Some(reg));
                }
            }
            evicted.into_iter().for_each(|id| homes.resettle(id, RegSet::EMPTY));
        })
    }

    /// What all ranges cost where they are.
    pub fn total_cost(&self) -> Cost {
        let mut total = 0;
        for (id, range) in self.ranges.all.iter().enumerate() {
            // Each affinity is seen from both ends, and counted from one.
            let counted = range.affinities.iter().filter(|affinity| affinity.other > id);
            total += own_cost(range, self.home[id]);
            total += counted.map(|affinity| self.affinity_cost(affinity, self.home[id])).sum::<Cost>();
        }
        total
    }

    /// The figures of the strategy, with those that describe the homes as they are now.
    pub fn assess(&self) -> StrategyFigures {
        let mut unmerged = 0;
        for (id, range) in self.ranges.all.iter().enumerate() {
            let Some(home) = self.home[id] else { continue };
            let partners = range.affinities.iter().filter(|it| it.other > id).filter_map(|it| self.home[it.other]);
            unmerged += partners.chain(range.hints.iter().map(|&(reg, _)| reg)).filter(|&reg| reg != home).count();
        }
        let cost = self.total_cost() / (self.scales.program.blocks[0].weight * price::MOVE);
        StrategyFigures { homeless: self.homeless().count(), unmerged, cost, ..self.figures }
    }
}

/// What a range costs in `home`, apart from its affinities.
fn own_cost(range: &LiveRange, home: Option<Reg>) -> Cost {
    let Some(reg) = home else { return range.spill_cost };
    let missed = range.hints.iter().filter(|&&(hint, _)| hint != reg);
    range.penalty(reg) + missed.map(|(_, cost)| cost).sum::<Cost>()
}
