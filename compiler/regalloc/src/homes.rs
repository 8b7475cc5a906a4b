//! The home register of each live range, and what the whole assignment costs.
//!
//! Every strategy fills this in, and the later steps improve it by attempts that are undone unless
//! they lower the cost. Two ranges that overlap never share a home.

use crate::live::{IntervalUnion, LiveRange, RangeId, Ranges};
use crate::program::Cost;
use crate::{Reg, RegSet, Registers};
use smallvec::SmallVec;

/// More ranges than this are never evicted to make room for one.
const MOST_EVICTED: usize = 8;

pub type Evicted = SmallVec<[RangeId; MOST_EVICTED]>;

pub struct Homes<'a> {
    pub ranges: &'a Ranges,
    pub registers: &'a Registers,
    home: Vec<Option<Reg>>,
    unions: Vec<IntervalUnion>,
    save_cost: Cost,
    /// The cost, less that of giving no range a home.
    total: Cost,
    /// The former homes of the ranges that the current attempt has changed.
    undo: Option<Vec<(RangeId, Option<Reg>)>>,
}

impl<'a> Homes<'a> {
    pub fn new(ranges: &'a Ranges, registers: &'a Registers, save_cost: Cost) -> Homes<'a> {
        let (home, unions) = (vec![None; ranges.all.len()], vec![IntervalUnion::default(); Reg::COUNT]);
        Homes { ranges, registers, home, unions, save_cost, total: 0, undo: None }
    }

    pub fn of(&self, id: RangeId) -> Option<Reg> {
        self.home[id]
    }

    pub fn range(&self, id: RangeId) -> &'a LiveRange {
        &self.ranges.all[id]
    }

    /// The ranges whose home is `reg`.
    pub fn union(&self, reg: Reg) -> &IntervalUnion {
        &self.unions[reg.index()]
    }

    pub fn homeless(&self) -> impl Iterator<Item = RangeId> {
        self.ranges.wanting_homes().filter(|&id| self.home[id].is_none())
    }

    /// Whether using `reg` would mean saving one more register.
    pub fn needs_new_save(&self, reg: Reg) -> bool {
        self.registers.preserved.contains(reg) && self.union(reg).segment_count() == 0
    }

    pub fn is_free(&self, reg: Reg, id: RangeId) -> bool {
        self.union(reg).has_room_for(&self.range(id).interval)
    }

    /// Moves a range to `home`, which must be free for it.
    pub fn set(&mut self, id: RangeId, home: Option<Reg>) {
        let (old, interval) = (self.home[id], &self.range(id).interval);
        if old == home {
            return;
        }
        if let Some(undo) = &mut self.undo {
            undo.push((id, old));
        }
        if let Some(reg) = old {
            self.unions[reg.index()].remove(interval);
        }
        self.total += self.full_cost(id, home) - self.full_cost(id, old);
        if let Some(reg) = home {
            self.unions[reg.index()].insert(interval, id);
        }
        self.home[id] = home;
    }

    /// What a range costs in `home`, given where all others are.
    pub fn cost(&self, id: RangeId, home: Option<Reg>) -> Cost {
        let range = self.range(id);
        let own = home.map_or(range.spill_cost, |reg| {
            let missed = range.hints.iter().filter(|&&(hint, _)| hint != reg);
            range.penalty(reg) + missed.map(|(_, cost)| cost).sum::<Cost>()
        });
        let shared = range.affinities.iter().map(|affinity| match (home, self.home[affinity.other]) {
            (mine, theirs) if mine == theirs => 0,
            (Some(_), Some(_)) => affinity.apart,
            (None, _) => affinity.self_homeless,
            (_, None) => affinity.other_homeless,
        });
        own + shared.sum::<Cost>()
    }

    /// The cost together with that of saving the register.
    fn full_cost(&self, id: RangeId, home: Option<Reg>) -> Cost {
        self.cost(id, home) + if home.is_some_and(|reg| self.needs_new_save(reg)) { self.save_cost } else { 0 }
    }

    /// The cheapest register of `among` that is free for all of `group`. Saving a register only
    /// breaks ties, because later ranges may share that cost.
    pub fn cheapest_free(&self, group: &[RangeId], among: RegSet) -> Option<Reg> {
        let price = |reg| 2 * group.iter().map(|&id| self.cost(id, Some(reg))).sum::<Cost>();
        self.search(group, among, |reg| price(reg) + Cost::from(self.needs_new_save(reg)))
    }

    fn search(&self, group: &[RangeId], among: RegSet, price: impl Fn(Reg) -> Cost) -> Option<Reg> {
        let bank = self.registers.of(self.range(group[0]).class).iter().filter(|&&reg| among.contains(reg));
        if let &[id] = group {
            let range = self.range(id);
            if range.penalties.is_empty() && range.hints.is_empty() && range.affinities.is_empty() {
                // The usual case: all cost the same, and a bank lists what needs no saving first.
                return bank.copied().find(|&reg| self.is_free(reg, id));
            }
        }
        let mut candidates: SmallVec<[(Cost, Reg); 32]> = bank.map(|&reg| (price(reg), reg)).collect();
        candidates.sort_by_key(|&(cost, _)| cost);
        candidates.into_iter().map(|(_, reg)| reg).find(|&reg| group.iter().all(|&id| self.is_free(reg, id)))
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
        let best = self.search(&[id], self.range(id).usable - avoid, |reg| self.full_cost(id, Some(reg)));
        self.set(id, best.filter(|_| self.full_cost(id, best) <= self.cost(id, None)));
    }

    /// The other ranges that keep `id` out of `reg`, unless they are too many to evict.
    pub fn occupants(&self, reg: Reg, id: RangeId) -> Option<Evicted> {
        let mut found = Evicted::new();
        for other in self.range(id).interval.into_iter().flat_map(|segment| self.union(reg).overlapping(segment)) {
            if other != id && !found.contains(&other) {
                if found.len() == MOST_EVICTED {
                    return None;
                }
                found.push(other);
            }
        }
        Some(found)
    }

    /// Makes a change, and keeps it only if `change` succeeds and the total cost falls.
    pub fn attempt(&mut self, change: impl FnOnce(&mut Self) -> Option<()>) -> bool {
        let before = self.total;
        self.undo = Some(Vec::new());
        let is_better = change(self).is_some() && self.total < before;
        let undo = self.undo.take().unwrap_or_default();
        if !is_better {
            undo.into_iter().rev().for_each(|(id, home)| self.set(id, home));
        }
        is_better
    }

    /// Attempts to put `group` in `reg`, and to find other places for the ranges in its way.
    pub fn attempt_recolor(&mut self, group: &[RangeId], reg: Reg) -> bool {
        self.attempt(|homes| {
            let mut evicted = Evicted::new();
            for &id in group {
                let occupants = homes.occupants(reg, id).filter(|_| homes.range(id).usable.contains(reg))?;
                occupants.iter().for_each(|&other| homes.set(other, None));
                evicted.extend(occupants);
                homes.set(id, Some(reg));
            }
            evicted.into_iter().for_each(|id| homes.resettle(id, RegSet::EMPTY));
            Some(())
        })
    }
}
