//! Prices every choice that a live range has, by block frequency.
//!
//! A call is no interference here, but a penalty on the registers that it overwrites, as in Lueh
//! and Gross's call-cost directed allocation: a value may keep such a register if the call is cold.

use super::ranges::Affinity;
use super::{Frameless, LiveRange, Pos, RangeId, Ranges, Variable, Variables};
use crate::program::{Cost, Program, price};
use crate::{Clobbers, Kind, RegSet, Registers};

/// A segment across more calls than this is priced as if each overwrote all that any does.
const EXACT_CALLS: usize = 32;

impl Ranges {
    pub fn weigh(&mut self, program: &Program, variables: &Variables, registers: &Registers, frameless: &Frameless) {
        let calls = CallTotals::new(program);
        for range in &mut self.all {
            let variable = &variables.all[range.var];
            range.affinities.clear();
            weigh_occurrences(program, variable, range);
            range.penalties = calls.penalties(program, variable, range);
            if range.interval.segments().first().is_some_and(|it| frameless.holds(program, it.start)) {
                range.penalties.push((registers.preserved, frameless.intrusion_cost));
            }
        }
        self.link_copies(program, variables);
        self.link_edges(program, variables);
        self.all.iter_mut().for_each(|range| rank_registers(range, registers));
    }

    fn link_copies(&mut self, program: &Program, variables: &Variables) {
        for inst in 0..program.inst_count() {
            for (def, source) in program.related_operands(inst) {
                let [def, source] = [def, source].map(|index| variables.of(program.operands(inst)[index].vreg));
                let (writing, reading) = (Pos::writing(inst), Pos::reading(inst));
                let is_live = |var: usize, pos| variables.all[var].interval.covers(pos);
                if def != source && is_live(def, writing) && is_live(source, reading) {
                    // The spill costs of the two already count this load and this store.
                    self.link(self.at(source, reading), self.at(def, writing), program.weight(inst), 0, 0);
                }
            }
        }
    }

    fn link_edges(&mut self, program: &Program, variables: &Variables) {
        for (var, variable) in variables.all.iter().enumerate() {
            if !self.is_split(var) {
                continue;
            }
            for block in variable.interval.into_iter().flat_map(|segment| program.blocks_in(segment)) {
                let start = program.blocks[block].span().start;
                let to = self.at(var, start);
                for &previous in &program.blocks[block].predecessors {
                    let from = self.at(var, program.blocks[previous].span().last());
                    if from != to && variable.interval.covers(start) {
                        // What was not written since the last store is not stored again.
                        let written = self.all[from].interval.into_iter().take(8).any(|it| variable.is_defined_in(it));
                        let store = if written { variable.store_price() } else { 0 };
                        self.link(from, to, program.edge_weight(previous, block), variable.reload_price(), store);
                    }
                }
            }
        }
    }

    fn link(&mut self, from: RangeId, to: RangeId, weight: Cost, load: Cost, store: Cost) {
        for (id, other, self_homeless, other_homeless) in [(from, to, load, store), (to, from, store, load)] {
            self.all[id].affinities.push(Affinity {
                other,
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
    let benefit = range.benefit();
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
