//! Linear scan, after Chen Wei-Ren's notes (2011) on LLVM's, with the interval splitting of Wimmer
//! and Mössenböck (2005). It builds no graph, so it also serves functions too large to colour.
//!
//! It sweeps over the code once, and stops wherever a range starts. Each range is then in one of four sets:
//!
//! ```text
//!                     position
//! unhandled              |    ======     starts later
//! active        =========|====           has a register, and covers the position
//! inactive      ====     |  ======       has a register, but is in a hole
//! handled       ======   |               is over, or lives in memory
//! ```
//!
//! When no register is free, the range of least spill weight gives way, but only until its next use:
//! it is split there, and the rest goes back to `unhandled`.

use super::eviction::eviction_weight;
use crate::homes::{Evicted, Homes};
use crate::live::{Occurrence, Pos, RangeId, Segment};
use crate::{Options, Reg, RegSet, Step};
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// Comparing each range with each inactive one is quadratic. A range that spans more of them than
/// this asks the interval unions for a free register instead, and evicts nobody.
const MOST_INACTIVE: usize = 256;

struct Scan<'h, 'a> {
    homes: &'h mut Homes<'a>,
    options: &'h Options,
    position: Pos,
    /// By where they start.
    unhandled: BinaryHeap<Reverse<(Pos, RangeId)>>,
    /// With where their segments end.
    active: Vec<(Pos, RangeId)>,
    /// By where their holes end.
    inactive: BTreeSet<(Pos, RangeId)>,
}

/// The range `owner` has the register `reg`, and first overlaps the current range at `at`.
struct Conflict {
    owner: RangeId,
    reg: Reg,
    at: Pos,
}

pub fn assign(homes: &mut Homes, options: &Options) {
    let unhandled = homes.ranges.wanting_homes().map(|id| Reverse((homes.range(id).interval.start(), id))).collect();
    let mut scan = Scan { homes, options, position: Pos(0), unhandled, active: Vec::new(), inactive: BTreeSet::new() };
    while let Some(Reverse((start, current))) = scan.unhandled.pop() {
        scan.advance_to(start);
        scan.allocate(current);
        scan.file(current);
    }
}

impl Scan<'_, '_> {
    /// Files anew each range that has ended, or has entered or left a hole.
    fn advance_to(&mut self, position: Pos) {
        self.position = position;
        while let Some(index) = self.active.iter().position(|&(end, _)| end <= position) {
            let (_, id) = self.active.swap_remove(index);
            self.file(id);
        }
        while let Some(&(resumes, id)) = self.inactive.first().filter(|&&(resumes, _)| resumes <= position) {
            self.inactive.remove(&(resumes, id));
            self.file(id);
        }
    }

    /// Puts a range in the set where it belongs. The handled ones need no list.
    fn file(&mut self, id: RangeId) {
        let interval = &self.homes.range(id).interval;
        let (Some(_), Some(next)) = (self.homes.of(id), interval.remaining(self.position).first()) else { return };
        if next.start <= self.position {
            self.active.push((next.end, id));
        } else if self.options.runs(Step::Holes) {
            self.inactive.insert((next.start, id));
        } else {
            self.active.push((interval.end(), id));
        }
    }

    fn allocate(&mut self, current: RangeId) {
        let (ideal, usable) = (self.homes.range(current).ideal, self.homes.range(current).usable);
        let Some(mut conflicts) = self.conflicts(current) else {
            self.homes.take_free(current, usable);
            return;
        };
        let blocked: RegSet = conflicts.iter().map(|conflict| conflict.reg).collect();
        let free = self.homes.cheapest_of(current, usable - blocked);
        if free.is_some_and(|reg| ideal.contains(reg)) {
            return self.homes.set(current, free);
        }
        if free.is_none() && self.options.runs(Step::PartialFit) && self.take_for_a_while(current, &conflicts) {
            return;
        }
        if self.options.runs(Step::Evict) && self.evict_lighter(current, &mut conflicts, free) {
            return;
        }
        match free {
            Some(_) => self.homes.set(current, free),
            None => self.spill_until_next_use(current),
        }
    }

    fn conflicts(&self, current: RangeId) -> Option<Vec<Conflict>> {
        let interval = &self.homes.range(current).interval;
        let conflict = |owner, at| Some(Conflict { owner, reg: self.homes.of(owner)?, at });
        let mut conflicts = Vec::with_capacity(Reg::COUNT);
        conflicts.extend(self.active.iter().filter_map(|&(_, id)| conflict(id, self.position)));
        // An inactive range is in the way only if it resumes before the current one ends.
        for (count, &(_, id)) in self.inactive.range(..(interval.end(), 0)).enumerate() {
            if count == MOST_INACTIVE {
                return None;
            }
            if let Some(at) = interval.first_overlap(&self.homes.range(id).interval) {
                conflicts.extend(conflict(id, at));
            }
        }
        Some(conflicts)
    }

    /// Takes the register that stays free longest, if that is past an occurrence, and requeues the rest.
    fn take_for_a_while(&mut self, current: RangeId, conflicts: &[Conflict]) -> bool {
        let mut free_until = [Pos::NEVER; Reg::COUNT];
        for conflict in conflicts {
            free_until[conflict.reg.index()] = free_until[conflict.reg.index()].min(conflict.at);
        }
        let Some(reg) = self.homes.range(current).ideal.iter().max_by_key(|reg| free_until[reg.index()]) else {
            return false;
        };
        let limit = Pos::reading(free_until[reg.index()].inst());
        if limit <= self.position || !self.homes.afford_split(current) {
            return false;
        }
        let Some(last) = self.last_occurrence_before(current, limit) else { return false };
        let rest = self.split(current, self.best_cut(last, limit));
        self.homes.set(current, Some(reg));
        self.requeue(rest);
        true
    }

    /// Takes the register whose owners weigh least, unless the current range is the lightest.
    fn evict_lighter(&mut self, current: RangeId, conflicts: &mut [Conflict], fallback: Option<Reg>) -> bool {
        conflicts.sort_unstable_by_key(|conflict| (conflict.reg, conflict.owner));
        let by_register = conflicts.chunk_by(|a, b| a.reg == b.reg);
        let choices = by_register.filter(|it| self.homes.range(current).ideal.contains(it[0].reg)).filter_map(|it| {
            let victims: Evicted = it.iter().map(|conflict| conflict.owner).collect();
            Some((eviction_weight(self.homes, current, it[0].reg, &victims, fallback)?, it))
        });
        let Some((_, chosen)) = choices.min_by(|a, b| a.0.total_cmp(&b.0)) else { return false };
        chosen.iter().for_each(|conflict| self.evict(conflict.owner, conflict.reg));
        self.homes.set(current, Some(chosen[0].reg));
        true
    }

    /// The victim keeps `reg` for what is past, and gives it up from the position on.
    fn evict(&mut self, victim: RangeId, reg: Reg) {
        self.homes.figures.evictions += 1;
        self.active.retain(|&(_, id)| id != victim);
        if let Some(next) = self.homes.range(victim).interval.remaining(self.position).first() {
            self.inactive.remove(&(next.start, victim));
        }
        self.homes.set(victim, None);
        if !self.homes.afford_split(victim) {
            return;
        }
        let now = Pos::reading(self.position.inst());
        let mut rest = victim;
        if let Some(last) = self.last_occurrence_before(victim, now) {
            rest = self.split(victim, self.best_cut(last, now));
            self.homes.set(victim, Some(reg));
        }
        self.spill_until_next_use(rest);
    }

    /// Leaves a range in memory, and requeues it from its next occurrence on.
    fn spill_until_next_use(&mut self, id: RangeId) {
        if !self.options.runs(Step::Requeue) || !self.homes.afford_split(id) {
            return;
        }
        // What is requeued must start later than the position, or the scan would never end.
        let Some(next) = self.occurrences(id).find(|it| it.inst() > self.position.inst()) else { return };
        let start = self.homes.range(id).interval.start();
        if start.inst() == next.inst() {
            return self.requeue(id);
        }
        let rest = self.split(id, self.best_cut(start.max(self.position), Pos::reading(next.inst())));
        self.requeue(rest);
    }

    fn requeue(&mut self, id: RangeId) {
        if self.homes.range(id).wants_home() {
            self.unhandled.push(Reverse((self.homes.range(id).interval.start(), id)));
        }
    }

    fn occurrences(&self, id: RangeId) -> impl Iterator<Item = Occurrence> {
        let range = self.homes.range(id);
        range.occurrences(&self.homes.scales.variables.all[range.var])
    }

    fn last_occurrence_before(&self, id: RangeId, limit: Pos) -> Option<Pos> {
        self.occurrences(id).map(|occurrence| occurrence.pos()).take_while(|&pos| pos < limit).last()
    }

    /// The place in the fewest loops that is past `after` and not past `latest`; of several, the last.
    fn best_cut(&self, after: Pos, latest: Pos) -> Pos {
        let program = self.homes.scales.program;
        let (first, last) = (program.block_of(after.inst()), program.block_of(latest.inst()));
        let mut best = (program.blocks[last].depth, latest);
        if self.options.runs(Step::CutOutsideLoops) {
            for block in (first + 1..=last).rev() {
                // The top of a loop's header counts as outside: the back edge stays within one piece.
                let depth = program.blocks[block].depth.min(program.blocks[block - 1].depth);
                if depth < best.0 {
                    best = (depth, program.blocks[block].span().start);
                }
            }
        }
        best.1
    }

    /// Ends a range at `cut`, and returns the rest. It must cover something on each side.
    fn split(&mut self, id: RangeId, cut: Pos) -> RangeId {
        let interval = &self.homes.range(id).interval;
        let sides = [Segment { start: Pos(0), end: cut }, Segment { start: cut, end: Pos::NEVER }];
        self.homes.split(id, sides.map(|side| interval.within(side).collect()).into())[1]
    }
}
