//! Instruction scheduling, within each stretch of a block between calls.
//!
//! Before allocation it hides latencies as far as the registers allow, and puts the last reader of a loop variable
//! ahead of its next value, so that the two can share a register. After allocation it fits in the spills, saves and
//! constants. An out-of-order core hides latencies by itself, so there the first pass serves only those shared
//! registers, and the second starts long chains, and the tests of branches, sooner.

mod global;
mod graph;
mod list;
mod registers;

pub use global::advance;

use crate::description::Description;
use crate::mir::{Block, BlockId, Function, Inst, Opcode, Reg};
use crate::pressure::{PerBank, Pressure, bank_of, capacity};
use graph::Graph;
use list::{Budget, Value};
use registers::{HOT, carried_values};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The work on a region is quadratic, so their length is bounded: generously only in loops.
fn max_region(block: &Block) -> usize {
    if block.loop_depth > 0 && block.insts.len() < 4000 { 400 } else { 48 }
}

/// The stretches to schedule. A terminator ends the last one, where it tells what is urgent, and stays last.
fn regions(block: &Block, target: &Description) -> Vec<Range<usize>> {
    let is_barrier =
        |inst: &Inst| target.info(inst.opcode).is_call || matches!(inst.opcode, Opcode::COPY | Opcode::ENTRY);
    let (mut regions, mut start) = (Vec::new(), 0);
    for (at, inst) in block.insts.iter().enumerate() {
        if is_barrier(inst) || at - start == max_region(block) {
            regions.push(start..at);
            start = at + usize::from(is_barrier(inst));
        }
    }
    regions.push(start..block.insts.len());
    regions.retain(|region| region.len() > 1);
    regions
}

fn permute(insts: &mut [Inst], order: &[usize]) {
    let reordered: Vec<Inst> = order.iter().map(|&index| insts[index].clone()).collect();
    insts.clone_from_slice(&reordered);
}

pub fn after_allocation(function: &mut Function, target: &Description) {
    for block in &mut function.blocks {
        for region in regions(block, target) {
            let insts = &mut block.insts[region];
            let order = list::for_latency(&Graph::new(insts, target), target, None);
            permute(insts, &order);
        }
    }
}

pub fn before_allocation(function: &mut Function, target: &Description) {
    let pressure = Pressure::new(function);
    let carried = carried_values(function);
    let limits = limits(function, &pressure, target);
    for (id, limit) in limits.into_iter().enumerate() {
        let last_uses = last_uses(&function.blocks[id], &pressure.live_out[id]);
        for region in regions(&function.blocks[id], target) {
            let insts = &function.blocks[id].insts[region.clone()];
            let mut graph = Graph::new(insts, target);
            graph.free_registers_first(insts, &carried, target);
            let mut order = graph.stable_order();
            if target.core.in_order {
                let empty = Budget { limit, live: pressure.before[id][region.start], ..Budget::default() };
                let outlives = |reg| last_uses.get(&reg).is_some_and(|&at| at >= region.end);
                order = list::within_budget(&graph, target, with_values(empty, function, insts, outlives), order);
            }
            permute(&mut function.blocks[id].insts[region], &order);
        }
    }
}

/// How many values each block may keep live.
fn limits(function: &Function, pressure: &Pressure, target: &Description) -> Vec<PerBank> {
    let (all, unsaved) = (capacity(target, |_| true), capacity(target, |is_saved| !is_saved));
    let mut limits: Vec<PerBank> =
        function.blocks.iter().map(|block| if block.frequency >= HOT { all } else { unsaved }).collect();
    let depth = |block: BlockId| function.blocks[block].loop_depth;
    for found in function
        .loops
        .iter()
        .filter(|found| found.blocks.clone().all(|block| depth(block) == depth(found.blocks.start)))
    {
        let idle = pressure.idle_in(function, &found.blocks);
        // Spilling what is idle costs something too, so count on only half of it.
        found.blocks.clone().for_each(|block| limits[block] = [0, 1].map(|bank| limits[block][bank] + idle[bank] / 2));
    }
    limits
}

/// The position of the last instruction of the block that reads each value; the block's length if it lives on.
fn last_uses(block: &Block, live_out: &[Reg]) -> FxHashMap<Reg, usize> {
    let uses = block.insts.iter().enumerate().flat_map(|(at, inst)| inst.uses().map(move |reg| (reg, at)));
    uses.chain(live_out.iter().map(|&reg| (reg, block.insts.len()))).collect()
}

/// Lists the values that `insts` read and write in `budget`.
fn with_values(mut budget: Budget, function: &Function, insts: &[Inst], outlives: impl Fn(Reg) -> bool) -> Budget {
    let mut indices = FxHashMap::default();
    for inst in insts {
        let mut index_of = |reg: Reg| {
            *indices.entry(reg).or_insert_with(|| {
                budget.values.push(Value { bank: bank_of(function, reg), readers: outlives(reg).into() });
                budget.values.len() - 1
            })
        };
        let mut reads: list::Values = inst.uses().filter(|reg| reg.is_virtual()).map(&mut index_of).collect();
        let writes = inst.defs().map(&mut index_of).collect();
        reads.sort_unstable();
        reads.dedup();
        reads.iter().for_each(|&value| budget.values[value].readers += 1);
        budget.accesses.push((reads, writes));
    }
    budget
}
