//! Moves what selection made invariant out of loops: constants, addresses, and the parts of split offsets.
//!
//! Each hoisted value takes a register for the whole loop, so the most often computed go first, and only while the loop
//! has registers to spare. Where a call overwrites one, the allocator computes it again.

use super::values::{Key, Replacements, key, pure_result};
use crate::description::Description;
use crate::mir::{BlockId, Function, Inst, Opcode, Reg};
use crate::pressure::{PerBank, Pressure, bank_of, capacity};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// How many loops a value may leave. Further out there is little to gain, and each level is a pass over the code.
const MAX_LEVELS: usize = 3;

/// A value that takes fewer cycles than this for each entry of the loop stays in it. It is below 1 because the loops
/// that matter run far longer than their estimates.
const MIN_GAIN: f64 = 0.4;

pub fn hoist(function: &mut Function, target: &Description) {
    let heights = heights(function);
    for level in 0..MAX_LEVELS.min(heights.iter().max().map_or(0, |tallest| tallest + 1)) {
        let pressure = Pressure::new(function);
        let loops = function.loops.iter().zip(&heights).filter(|(_, height)| **height == level);
        // With several entries, the header's dominator may lie in a neighbouring loop, and is no place for its values.
        let is_in_neighbour = |blocks: &Range<BlockId>| {
            let above = function.blocks[blocks.start].dominator;
            let is_neighbour = |other: &Range<BlockId>| other.contains(&above) && !other.contains(&blocks.start);
            function.blocks[above].successors != [blocks.start]
                && function.loops.iter().any(|it| is_neighbour(&it.blocks))
        };
        let loops = loops.filter(|(found, _)| !is_in_neighbour(&found.blocks));
        let spare = |blocks: Range<BlockId>| (spare_registers(function, &blocks, &pressure, target), blocks);
        let loops: Vec<_> = loops.map(|(found, _)| spare(found.blocks.clone())).collect();
        let mut replacements = Replacements::new(function);
        for (spare, blocks) in loops {
            let entries = function.blocks[function.blocks[blocks.start].dominator].frequency;
            let chosen = choose(invariants(function, &blocks, target), spare, entries);
            move_out(function, &blocks, &chosen, &mut replacements);
        }
        function.blocks.iter_mut().flat_map(|block| &mut block.insts).for_each(|inst| replacements.apply(inst));
    }
}

/// For each loop, how many levels of loops it contains.
fn heights(function: &Function) -> Vec<usize> {
    let mut order: Vec<usize> = (0..function.loops.len()).collect();
    order.sort_by_key(|&id| std::cmp::Reverse(function.loops[id].blocks.start));
    let (mut heights, mut later) = (vec![0; order.len()], Vec::<usize>::new());
    for id in order {
        while let Some(&inner) =
            later.last().filter(|&&other| function.loops[other].blocks.start < function.loops[id].blocks.end)
        {
            heights[id] = heights[id].max(heights[inner] + 1);
            later.pop();
        }
        later.push(id);
    }
    heights
}

/// Only the loop's own busy blocks count: in an inner loop the value is either live already, or idle.
fn spare_registers(function: &Function, blocks: &Range<BlockId>, pressure: &Pressure, target: &Description) -> PerBank {
    let header = &function.blocks[blocks.start];
    let is_busy = |&id: &BlockId| {
        function.blocks[id].loop_depth == header.loop_depth && function.blocks[id].frequency >= header.frequency / 8.0
    };
    let peak =
        |bank: usize| blocks.clone().filter(is_busy).flat_map(|id| &pressure.before[id]).map(|live| live[bank]).max();
    let (room, idle) = (capacity(target, |_| true), pressure.idle_in(function, blocks));
    [0, 1].map(|bank| room[bank] - peak(bank).unwrap_or(0) + idle[bank])
}

/// One invariant value, with every instruction in the loop that computes it.
struct Invariant {
    /// The first instruction, reading the first results of the invariants in `inputs`.
    inst: Inst,
    inputs: Vec<usize>,
    results: Vec<Reg>,
    bank: usize,
    /// The cycles that it takes for each run of the function.
    cycles: f64,
    /// Whether something that stays in the loop reads it. A copy or a call does not count, as it would still cost a
    /// move.
    is_read: bool,
}

/// The loop's invariants, each after its inputs.
fn invariants(function: &Function, blocks: &Range<BlockId>, target: &Description) -> Vec<Invariant> {
    let body = &function.blocks[blocks.clone()];
    let defined: FxHashSet<Reg> = body.iter().flat_map(|block| &block.insts).flat_map(Inst::defs).collect();
    let (mut found, mut by_key) = (Vec::<Invariant>::new(), FxHashMap::<Key, usize>::default());
    let mut by_result = FxHashMap::<Reg, usize>::default();
    for (block, inst) in body.iter().flat_map(|block| block.insts.iter().map(move |inst| (block, inst))) {
        let info = target.info(inst.opcode);
        let inputs: Vec<usize> = inst.uses().filter_map(|reg| by_result.get(&reg).copied()).collect();
        let is_invariant = inst.uses().filter(|reg| defined.contains(reg)).count() == inputs.len();
        let Some(result) = pure_result(inst, target).filter(|_| is_invariant && block.loop_depth == body[0].loop_depth)
        else {
            inputs.iter().for_each(|&input| found[input].is_read |= inst.opcode != Opcode::COPY && !info.is_call);
            continue;
        };
        let cycles = inst.remat_cost(target).map_or(info.sched.latency, u32::from) + inputs.len() as u32;
        let mut inst = inst.clone();
        for reg in inst.operands.iter_mut().skip(1).filter_map(|operand| operand.reg_mut()) {
            *reg = by_result.get(reg).map_or(*reg, |&input| found[input].results[0]);
        }
        let (index, bank) = (*by_key.entry(key(&inst, target)).or_insert(found.len()), bank_of(function, result));
        if index == found.len() {
            found.push(Invariant { inst, inputs, results: Vec::new(), bank, cycles: 0.0, is_read: false });
        }
        found[index].results.push(result);
        found[index].cycles += block.frequency * f64::from(cycles);
        by_result.insert(result, index);
    }
    found
}

/// The invariants to hoist, each after its inputs. `entries` is how often the loop starts.
fn choose(invariants: Vec<Invariant>, mut spare: PerBank, entries: f64) -> Vec<Invariant> {
    let pays = |&index: &usize| invariants[index].is_read && invariants[index].cycles > MIN_GAIN * entries;
    let mut order: Vec<usize> = (0..invariants.len()).filter(pays).collect();
    order.sort_by(|&a, &b| invariants[b].cycles.total_cmp(&invariants[a].cycles));
    let mut chosen = vec![false; invariants.len()];
    for index in order {
        chosen[index] = spare[invariants[index].bank] > 0;
        spare[invariants[index].bank] -= 1;
    }
    for (index, invariant) in invariants.iter().enumerate().rev() {
        if chosen[index] {
            invariant.inputs.iter().for_each(|&input| chosen[input] = true);
        }
    }
    invariants.into_iter().zip(chosen).filter_map(|(invariant, is_chosen)| is_chosen.then_some(invariant)).collect()
}

fn move_out(function: &mut Function, blocks: &Range<BlockId>, chosen: &[Invariant], replacements: &mut Replacements) {
    let moved: FxHashSet<Reg> = chosen.iter().flat_map(|invariant| invariant.results.iter().copied()).collect();
    for block in &mut function.blocks[blocks.clone()] {
        block.insts.retain(|inst| !inst.defs().any(|reg| moved.contains(&reg)));
    }
    for invariant in chosen {
        invariant.results[1..].iter().for_each(|&copy| replacements.insert(copy, invariant.results[0]));
    }
    let above = function.blocks[blocks.start].dominator;
    let preheader = &mut function.blocks[above];
    let (at, line) = (preheader.body_length(), preheader.terminator().line);
    preheader.insts.splice(at..at, chosen.iter().map(|invariant| Inst { line, ..invariant.inst.clone() }));
}
