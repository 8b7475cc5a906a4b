//! Decides who holds what at the top of each block, and makes every edge agree with that.
//!
//! Loads are lazy: a value is only brought in on an edge for a loop that uses it, or because the
//! hotter way into a block has it in a register already.

use super::{Holders, Moment, Spiller};
use crate::homes::Homes;
use crate::live::{Segment, Var, Variables};
use crate::program::{Cost, Program};
use crate::{Clobbers, Reg, RegSet};

/// For each loop, the registers that a call or a rentor in it may take from their holders.
pub fn registers_at_risk(program: &Program, variables: &Variables, homes: &Homes) -> Vec<Clobbers> {
    let mut at_risk = vec![Clobbers::default(); program.loops.len()];
    let mut add = |inst: usize, clobbers: Clobbers| {
        if let Some(index) = program.blocks[program.block_of(inst)].innermost {
            at_risk[index] |= clobbers;
        }
    };
    program.calls.iter().for_each(|call| add(call.inst, call.clobbers));
    for range in homes.homeless().map(|id| homes.range(id)) {
        let bank = Clobbers { whole: homes.registers.of(range.class).iter().copied().collect(), partly: RegSet::EMPTY };
        for segment in &range.interval {
            variables.all[range.var].occurrences_in(segment).iter().for_each(|it| add(it.inst(), bank));
        }
    }
    for (index, nest) in program.loops.iter().enumerate().rev() {
        if let Some(parent) = nest.parent {
            let inner = at_risk[index];
            at_risk[parent] |= inner;
        }
    }
    at_risk
}

/// A variable that some way into a block has in a register.
struct Arrival {
    var: Var,
    /// Its register on the hottest such way.
    reg: Reg,
    weight: Cost,
    dirty_weight: Cost,
}

impl Spiller<'_> {
    pub(super) fn enter(&self, block: usize) -> Holders {
        let (arrivals, total) = self.arrivals(block);
        let start = self.program.blocks[block].span().start;
        let headed = self.program.blocks[block].innermost.filter(|&it| self.program.loops[it].blocks.start == block);
        if let Some(index) = headed {
            return self.enter_loop(index, &arrivals);
        }
        // Storing on a way that is much colder than the others leaves the value clean.
        let is_dirty = |arrival: &Arrival| 16 * arrival.dirty_weight > total;
        let mut holders = Holders::default();
        for arrival in arrivals.iter().filter(|arrival| self.is_worth_keeping(arrival, total, block)) {
            if let Some(home) = self.home(arrival.var, start) {
                holders.put(home, arrival.var, is_dirty(arrival));
            }
        }
        for arrival in arrivals.iter().filter(|arrival| 3 * arrival.weight >= 2 * total) {
            if self.keeps_leases && self.home(arrival.var, start).is_none() && holders.holder(arrival.reg).is_none() {
                holders.put(arrival.reg, arrival.var, is_dirty(arrival));
            }
        }
        holders
    }

    /// Whether the other ways into `block` should load a value that some bring in a register. The
    /// surer it is to be loaded soon anyway, the fewer need to bring it.
    fn is_worth_keeping(&self, arrival: &Arrival, total: Cost, block: usize) -> bool {
        let (program, span) = (self.program, self.program.blocks[block].span());
        let is_used_at_once = || {
            let first = self.variables.all[arrival.var].occurrences_in(span).first();
            first.is_some_and(|first| program.calls_across(Segment { end: first.pos(), ..span }).is_empty())
        };
        let is_due_at_header = || {
            let header = program.blocks[block].innermost.map(|index| program.loops[index].blocks.start);
            header.is_some_and(|header| self.entries[header].find(arrival.var).is_some())
        };
        3 * arrival.weight >= total || is_used_at_once() || 8 * arrival.weight >= total && is_due_at_header()
    }

    /// What the predecessors walked so far bring, and the weight of them all.
    fn arrivals(&self, block: usize) -> (Vec<Arrival>, Cost) {
        /// The colder ways into a block with more than this many have no say.
        const MOST_HEARD: usize = 16;
        let start = self.program.blocks[block].span().start;
        let mut walked = self.program.blocks[block].predecessors.clone();
        walked.retain(|&mut previous| previous < block);
        walked.sort_by_key(|&previous| -self.program.edge_weight(previous, block));
        let (mut arrivals, mut total) = (Vec::<Arrival>::new(), 0);
        for &previous in walked.iter().take(MOST_HEARD) {
            let (exit, weight) = (&self.exits[previous], self.program.edge_weight(previous, block));
            total += weight;
            let known = arrivals.len();
            for (reg, var) in exit.iter().filter(|&(_, var)| self.is_live(var, start)) {
                let dirty_weight = if exit.dirty.contains(reg) { weight } else { 0 };
                match arrivals[..known].iter_mut().find(|arrival| arrival.var == var) {
                    Some(known) => {
                        (known.weight, known.dirty_weight) = (known.weight + weight, known.dirty_weight + dirty_weight)
                    }
                    None => arrivals.push(Arrival { var, reg, weight, dirty_weight }),
                }
            }
        }
        (arrivals, total)
    }

    /// Leases end here. A value that the loop may evict but does not change is stored beforehand.
    fn enter_loop(&self, index: usize, arrivals: &[Arrival]) -> Holders {
        let span = self.program.loop_span(index);
        let registers = self.homes.registers;
        let mut holders = Holders::default();
        for &reg in registers.int.iter().chain(&registers.float) {
            let Some(var) = self.homes.union(reg).owner_at(span.start).map(|id| self.homes.range(id).var) else {
                continue;
            };
            let variable = &self.variables.all[var];
            let arrival = arrivals.iter().find(|arrival| arrival.var == var);
            let is_safe = !self.at_risk[index].of(variable.class).contains(reg);
            if !variable.occurrences_in(span).is_empty() || is_safe && arrival.is_some() {
                let arrives_dirty = is_safe && arrival.is_some_and(|arrival| arrival.dirty_weight > 0);
                holders.put(reg, var, arrives_dirty || variable.is_defined_in(span) && !variable.is_remat());
            }
        }
        holders
    }

    pub(super) fn resolve_edges(&mut self) {
        let blocks = &self.program.blocks;
        self.plan.live_out = vec![RegSet::EMPTY; blocks.len()];
        for (from, block) in blocks.iter().enumerate() {
            for &to in &block.successors {
                let (exit, entry, start) = (&self.exits[from], &self.entries[to], blocks[to].span().start);
                let transfers = exit.transfers_to(entry, |var| self.is_live(var, start));
                let busy = exit.occupied | entry.occupied;
                self.plan.live_out[from] |= busy;
                if blocks[to].predecessors.len() == 1 {
                    self.shuffle(blocks[to].insts.start, Moment::Arrival, transfers, busy);
                } else {
                    let jump = block.insts.end - 1;
                    let is_plain_jump = block.successors.len() == 1 && self.program.operands(jump).is_empty();
                    assert!(is_plain_jump, "the register allocator was given a critical edge");
                    self.shuffle(jump, Moment::Departure, transfers, busy);
                }
            }
        }
    }
}
