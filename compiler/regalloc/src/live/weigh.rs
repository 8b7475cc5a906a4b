//! Prices every choice that a live range has, by block frequency.
//!
//! A call is no interference here, but a penalty on the registers that it overwrites, as in Lueh
//! and Gross's call-cost directed allocation: a value may keep such a register if the call is cold.

use super::ranges::Affinity;
use super::{Frameless, Interval, LiveRange, Pos, RangeId, Ranges, Variable, Variables};
use crate::program::{Cost, Program, price};
use crate::{Clobbers, Kind, RegSet, Registers};

/// A segment across more calls than this is priced as if each overwrote all that any does.
const EXACT_CALLS: usize = 32;

/// All that the prices of a range depend on.
pub struct Scales<'a> {
    pub program: &'a Program<'a>,
    pub variables: &'a Variables,
    pub registers: &'a Registers,
    pub frameless: Frameless,
    calls: CallTotals,
}

impl<'a> Scales<'a> {
    pub fn new(program: &'a Program<'a>, variables: &'a Variables, registers: &'a Registers) -> Scales<'a> {
        let (frameless, calls) = (Frameless::new(program, registers), CallTotals::new(program));
        Scales { program, variables, registers, frameless, calls }
    }

    /// Prices a range whose affinities are known.
    fn weigh(&self, range: &mut LiveRange) {
        let (program, variable) = (self.program, &self.variables.all[range.var]);
        weigh_occurrences(program, variable, range);
        range.benefit = range.spill_cost + range.affinities.iter().map(|it| it.self_homeless).sum::<Cost>();
        range.density = range.benefit as f64 / f64::from(range.interval.size() + Pos::PER_INST);
        range.penalties = self.calls.penalties(program, variable, range);
        if range.interval.segments().first().is_some_and(|it| self.frameless.holds(program, it.start)) {
            range.penalties.push((self.registers.preserved, self.frameless.intrusion_cost));
        }
        rank_registers(range, self.registers);
    }
}

/// One end of an affinity.
type End = (RangeId, Pos);

impl Ranges {
    pub fn weigh(&mut self, scales: &Scales) {
        self.link_copies(scales.program, scales.variables);
        for id in 0..self.all.len() {
            if self.is_split(self.all[id].var) {
                self.link_arrivals(scales, id, |_| true);
            }
        }
        self.all.iter_mut().for_each(|range| scales.weigh(range));
    }

    /// Like [`Ranges::divide`], but for a range that has been weighed: the pieces share out its
    /// affinities, are linked to each other, and are weighed in turn.
    pub fn divide_and_weigh(&mut self, scales: &Scales, id: RangeId, intervals: Vec<Interval>) -> Vec<RangeId> {
        let (var, first_new) = (self.all[id].var, self.all.len());
        let affinities = std::mem::take(&mut self.all[id].affinities);
        let pieces = self.divide(id, intervals);

        let mut neighbors: Vec<RangeId> = affinities.iter().map(|affinity| affinity.other).collect();
        neighbors.sort_unstable();
        neighbors.dedup();
        for neighbor in neighbors {
            let mut theirs = std::mem::take(&mut self.all[neighbor].affinities);
            for affinity in theirs.iter_mut().filter(|affinity| affinity.other == id) {
                affinity.other = self.at(var, affinity.there);
            }
            self.all[neighbor].affinities = theirs;
        }
        for affinity in affinities {
            let piece = self.at(var, affinity.here);
            self.all[piece].affinities.push(affinity);
        }
        for &piece in &pieces {
            self.link_arrivals(scales, piece, |other| other == id || other >= first_new);
        }
        pieces.iter().for_each(|&piece| scales.weigh(&mut self.all[piece]));
        pieces
    }

    fn link_copies(&mut self, program: &Program, variables: &Variables) {
        for inst in 0..program.inst_count() {
            for (def, source) in program.related_operands(inst) {
                let [def, source] = [def, source].map(|index| variables.of(program.operands(inst)[index].vreg));
                let (writing, reading) = (Pos::writing(inst), Pos::reading(inst));
                let is_live = |var: usize, pos| variables.all[var].interval.covers(pos);
                // A copy of a variable to itself is no definition, so `link_arrivals` sees to it.
                let is_self_copy = def == source && program.kind(inst) == Kind::Copy;
                if is_self_copy || !is_live(def, writing) || !is_live(source, reading) {
                    continue;
                }
                let (from, to) = (self.at(source, reading), self.at(def, writing));
                if from != to {
                    // The spill costs of the two already count this load and this store.
                    self.link((from, reading), (to, writing), program.weight(inst), 0, 0);
                }
            }
        }
    }

    /// Links a range to the `chosen` ranges of its variable that hand their value over to it.
    fn link_arrivals(&mut self, scales: &Scales, id: RangeId, chosen: impl Fn(RangeId) -> bool) {
        let (program, var) = (scales.program, self.all[id].var);
        let variable = &scales.variables.all[var];
        let mut handovers = Vec::new();
        for segment in &self.all[id].interval {
            for block in program.blocks_in(segment) {
                let start = program.blocks[block].span().start;
                if start >= segment.start {
                    for &previous in &program.blocks[block].predecessors {
                        let last = program.blocks[previous].span().last();
                        if !(segment.start..segment.end).contains(&last) {
                            handovers.push((last, start, program.edge_weight(previous, block)));
                        }
                    }
                } else if variable.defs.binary_search(&segment.start).is_err()
                    && variable.interval.covers(segment.start.previous())
                {
                    handovers.push((segment.start.previous(), segment.start, program.weight(segment.start.inst())));
                }
            }
        }
        for (leaving, arriving, weight) in handovers {
            let from = self.at(var, leaving);
            if from != id && chosen(from) {
                // What was not written since the last store is not stored again.
                let written = self.all[from].interval.into_iter().take(8).any(|it| variable.is_defined_in(it));
                let store = if written { variable.store_price() } else { 0 };
                self.link((from, leaving), (id, arriving), weight, variable.reload_price(), store);
            }
        }
    }

    fn link(&mut self, from: End, to: End, weight: Cost, load: Cost, store: Cost) {
        for ((id, here), (other, there), self_homeless, other_homeless) in
            [(from, to, load, store), (to, from, store, load)]
        {
            self.all[id].affinities.push(Affinity {
                other,
                here,
                there,
                apart: weight * price::MOVE,
                self_homeless: weight * self_homeless,
                other_homeless: weight * other_homeless,
            });
        }
    }
}

fn weigh_occurrences(program: &Program, variable: &Variable, range: &mut LiveRange) {
    range.spill_cost = 0;
    range.hints.clear();
    let mut previous_block = None;
    for occurrence in range.interval.into_iter().flat_map(|segment| variable.occurrences_in(segment)) {
        let (inst, block) = (occurrence.inst(), program.block_of(occurrence.inst()));
        let weight = program.weight(inst);
        range.spill_cost += match (occurrence.is_def, program.kind(inst)) {
            // Without a home this definition is dropped; the 1 settles a tie in favour of a home.
            (true, Kind::Remat { .. }) => 1 - weight * variable.reload_price(),
            (true, _) => weight * price::STORE,
            // A register rented for the last occurrence may still be there.
            (false, _) if previous_block == Some(block) && !variable.is_remat() => weight * (price::LOAD - 1),
            (false, _) => weight * variable.reload_price(),
        };
        previous_block = Some(block);
        if let Some(reg) = program.operands(inst)[occurrence.operand()].role.fixed() {
            accumulate(&mut range.hints, reg, weight * price::MOVE);
        }
    }
}

fn accumulate<K: PartialEq>(totals: &mut Vec<(K, Cost)>, key: K, cost: Cost) {
    match totals.iter_mut().find(|(other, _)| *other == key) {
        Some((_, total)) => *total += cost,
        None => totals.push((key, cost)),
    }
}

fn rank_registers(range: &mut LiveRange, registers: &Registers) {
    let bank = registers.of(range.class).iter().copied();
    let benefit = range.benefit;
    if range.interval.segments().is_empty() {
        (range.usable, range.ideal) = Default::default();
        return;
    }
    if range.penalties.is_empty() && benefit >= 0 {
        range.usable = bank.collect();
        range.ideal = range.usable;
        return;
    }
    range.usable = bank.filter(|&reg| range.penalty(reg) <= benefit).collect();
    let least = range.usable.iter().map(|reg| range.penalty(reg)).min();
    range.ideal = range.usable.iter().filter(|&reg| Some(range.penalty(reg)) == least).collect();
}

struct CallTotals {
    /// The weight of all calls before each one.
    weight_before: Vec<Cost>,
    any_clobbers: Clobbers,
}

impl CallTotals {
    fn new(program: &Program) -> CallTotals {
        let mut totals = CallTotals { weight_before: vec![0], any_clobbers: Clobbers::default() };
        for (index, call) in program.calls.iter().enumerate() {
            totals.weight_before.push(totals.weight_before[index] + program.weight(call.inst));
            totals.any_clobbers |= call.clobbers;
        }
        totals
    }

    /// A reload after each call, and a store before it or after each definition, whichever is rarer.
    fn penalties(&self, program: &Program, variable: &Variable, range: &LiveRange) -> Vec<(RegSet, Cost)> {
        let mut crossings = Vec::new();
        for calls in range.interval.into_iter().map(|segment| program.calls_across(segment)) {
            if calls.len() > EXACT_CALLS || crossings.len() > EXACT_CALLS {
                let weight = self.weight_before[calls.end] - self.weight_before[calls.start];
                accumulate(&mut crossings, self.any_clobbers.of(range.class), weight);
                continue;
            }
            for call in program.calls[calls].iter().filter(|call| variable.lives_through(call.inst)) {
                accumulate(&mut crossings, call.clobbers.of(range.class), program.weight(call.inst));
            }
        }
        for (_, cost) in &mut crossings {
            let defs: Cost = variable.defs.iter().take(EXACT_CALLS).map(|pos| program.weight(pos.inst())).sum();
            *cost = *cost * variable.reload_price() + defs.min(*cost) * variable.store_price();
        }
        crossings
    }
}
