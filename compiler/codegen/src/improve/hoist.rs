//! Moves what selection made invariant out of loops: constants, addresses, and the parts of split offsets.
//!
//! Each hoisted value takes a register for the whole loop, so the most often computed go first, and only while the loop
//! has registers to spare. In a loop that calls, only the callee-saved ones count.

use super::{Key, Replacements, key, pure_result};
use crate::description::Description;
use crate::mir::{BlockId, Function, Inst, Opcode, Reg};
use crate::pressure::{PerBank, Pressure, bank_of, capacity};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// How many loops a value may leave. Further out there is little to gain, and each level is a pass over the code.
const MAX_LEVELS: usize = 3;

/// Code that runs less than this many times for each entry of the loop stays where it is.
const MIN_GAIN: f64 = 1.5;

pub fn hoist(function: &mut Function, target: &Description) {
    let heights = heights(function);
    for level in 0..MAX_LEVELS.min(heights.iter().max().map_or(0, |tallest| tallest + 1)) {
        let pressure = Pressure::new(function);
        let loops = function.loops.iter().zip(&heights).filter(|(_, height)| **height == level);
        let spare = |blocks: Range<BlockId>| (spare_registers(function, &blocks, &pressure, target), blocks);
        let loops: Vec<_> = loops.map(|(found, _)| spare(found.blocks.clone())).collect();
        let mut replacements = Replacements::new(function);
        for (spare, blocks) in loops {
            let chosen = choose(invariants(function, &blocks, target), spare);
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

fn spare_registers(function: &Function, blocks: &Range<BlockId>, pressure: &Pressure, target: &Description) -> PerBank {
    let (peak, idle) = (pressure.peak(blocks), pressure.idle_in(function, blocks));
    let mut spare = [0, 1].map(|bank| capacity(target, |_| true)[bank] - 1 - (peak[bank] - idle[bank]));
    let saved = capacity(target, |is_saved| is_saved);
    let often = function.blocks[blocks.start].frequency / 4.0;
    for id in blocks.clone().filter(|&id| function.blocks[id].frequency >= often) {
        let numbered = function.blocks[id].insts.iter().zip(pressure.block_starts[id]..);
        for (_, call) in numbered.filter(|(inst, _)| target.info(inst.opcode).is_call) {
            spare = [0, 1].map(|bank| spare[bank].min(saved[bank] - (pressure.before(call + 1)[bank] - idle[bank])));
        }
    }
    spare
}

/// One invariant value, with every instruction in the loop that computes it.
struct Invariant {
    /// The first instruction, reading the first results of the invariants in `inputs`.
    inst: Inst,
    inputs: Vec<usize>,
    results: Vec<Reg>,
    bank: usize,
    /// The cycles that it takes for each entry of the loop; zero unless something that stays in the loop reads it.
    gain: f64,
}

/// The loop's invariants, each after its inputs.
fn invariants(function: &Function, blocks: &Range<BlockId>, target: &Description) -> Vec<Invariant> {
    let body = &function.blocks[blocks.clone()];
    let entries = function.blocks[body[0].dominator].frequency;
    let defined: FxHashSet<Reg> = body.iter().flat_map(|block| &block.insts).flat_map(Inst::defs).collect();
    let (mut found, mut by_key) = (Vec::<Invariant>::new(), FxHashMap::<Key, usize>::default());
    let mut by_result = FxHashMap::<Reg, usize>::default();
    for block in
        body.iter().filter(|block| block.loop_depth == body[0].loop_depth && block.frequency > MIN_GAIN * entries)
    {
        for inst in &block.insts {
            let inputs: Vec<usize> = inst.uses().filter_map(|reg| by_result.get(&reg).copied()).collect();
            let is_invariant = inst.uses().filter(|reg| defined.contains(reg)).count() == inputs.len();
            let Some(result) = pure_result(inst, target).filter(|_| is_invariant) else {
                // A copy or a call would cost a move even if its constant were hoisted.
                if inst.opcode != Opcode::COPY && !target.info(inst.opcode).is_call {
                    inputs
                        .iter()
                        .for_each(|&input| found[input].gain += block.frequency * cycles(&found[input], target));
                }
                continue;
            };
            let mut inst = inst.clone();
            for reg in inst.operands.iter_mut().skip(1).filter_map(|operand| operand.reg_mut()) {
                *reg = by_result.get(reg).map_or(*reg, |&input| found[input].results[0]);
            }
            let index = *by_key.entry(key(&inst)).or_insert(found.len());
            if index == found.len() {
                found.push(Invariant { inst, inputs, results: Vec::new(), bank: bank_of(function, result), gain: 0.0 });
            }
            found[index].results.push(result);
            by_result.insert(result, index);
        }
    }
    found
}

fn cycles(invariant: &Invariant, target: &Description) -> f64 {
    let latency = target.info(invariant.inst.opcode).sched.latency;
    f64::from(latency.max(invariant.inst.remat_cost(target).map_or(0, u32::from))) + invariant.inputs.len() as f64
}

/// The invariants to hoist, each after its inputs.
fn choose(invariants: Vec<Invariant>, mut spare: PerBank) -> Vec<Invariant> {
    let mut order: Vec<usize> = (0..invariants.len()).filter(|&index| invariants[index].gain > 0.0).collect();
    order.sort_by(|&a, &b| invariants[b].gain.total_cmp(&invariants[a].gain));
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
