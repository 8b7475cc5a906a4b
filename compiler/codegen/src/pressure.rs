//! Estimates register pressure before allocation, in linear time.
//!
//! Instructions are numbered in block order, and a value is taken to be live from its definition to its last use, or
//! to the end of the loop that this use is in and the definition is not. That overstates pressure between the arms of
//! a branch, which only makes its clients more careful.

use crate::description::{Description, Storage};
use crate::mir::{BlockId, Function, Opcode, Reg};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// A count for the integer bank, and one for the float bank.
pub type PerBank = [i32; 2];

pub fn bank_of(function: &Function, reg: Reg) -> usize {
    usize::from(function.storage(reg) != Storage::Int)
}

/// How many of the registers that the allocator hands out pass `wanted`, which is told if one is callee-saved.
pub fn capacity(target: &Description, wanted: fn(bool) -> bool) -> PerBank {
    let count = |order: &[Reg]| order.iter().filter(|reg| wanted(target.convention.callee_saved.contains(reg))).count();
    [target.int_order, target.float_order].map(|order| count(order) as i32)
}

pub struct Pressure {
    /// The number of each block's first instruction, and then the total.
    pub block_starts: Vec<usize>,
    /// By virtual register, the instructions before which it is live.
    ranges: Vec<Range<usize>>,
    /// How many values are live before each instruction.
    live: Vec<PerBank>,
}

impl Pressure {
    pub fn new(function: &Function) -> Pressure {
        let mut block_starts = vec![0];
        block_starts.extend(function.blocks.iter().scan(0, |end, block| {
            *end += block.insts.len();
            Some(*end)
        }));
        let ranges = live_ranges(function, &block_starts);
        let mut live = vec![[0; 2]; block_starts[function.blocks.len()] + 1];
        for (number, range) in ranges.iter().enumerate().filter(|(_, range)| !range.is_empty()) {
            let bank = bank_of(function, Reg::virtual_number(number));
            live[range.start][bank] += 1;
            live[range.end][bank] -= 1;
        }
        for at in 1..live.len() {
            live[at] = [0, 1].map(|bank| live[at - 1][bank] + live[at][bank]);
        }
        Pressure { block_starts, ranges, live }
    }

    pub fn before(&self, inst: usize) -> PerBank {
        self.live[inst]
    }

    pub fn is_live_before(&self, reg: Reg, inst: usize) -> bool {
        self.ranges[reg.virtual_index()].contains(&inst)
    }

    /// The most values that are live at once in the blocks.
    pub fn peak(&self, blocks: &Range<BlockId>) -> PerBank {
        let span = &self.live[self.block_starts[blocks.start]..self.block_starts[blocks.end]];
        [0, 1].map(|bank| span.iter().map(|live| live[bank]).max().unwrap_or(0))
    }

    /// The values that pass through a loop untouched. The allocator can move those out of the way cheaply.
    pub fn idle_in(&self, function: &Function, blocks: &Range<BlockId>) -> PerBank {
        let start = self.block_starts[blocks.start];
        let uses = function.blocks[blocks.clone()].iter().flat_map(|block| &block.insts).flat_map(|inst| inst.uses());
        let used: FxHashSet<Reg> = uses.filter(|&reg| reg.is_virtual() && self.is_live_before(reg, start)).collect();
        let mut idle = self.live[start];
        used.into_iter().for_each(|reg| idle[bank_of(function, reg)] -= 1);
        idle
    }
}

fn live_ranges(function: &Function, block_starts: &[usize]) -> Vec<Range<usize>> {
    let mut loop_ends = vec![None; function.blocks.len()];
    function.loops.iter().for_each(|found| loop_ends[found.blocks.start] = Some(block_starts[found.blocks.end]));
    let mut ranges = vec![0..0; function.storages.len()];
    let mut open_loops: Vec<Range<usize>> = Vec::new();
    for (id, block) in function.blocks.iter().enumerate() {
        open_loops.truncate(open_loops.partition_point(|open| open.end > block_starts[id]));
        open_loops.extend(loop_ends[id].map(|end| block_starts[id]..end));
        for (inst, number) in block.insts.iter().zip(block_starts[id]..) {
            for reg in inst.uses().filter(|reg| reg.is_virtual()) {
                let range = &mut ranges[reg.virtual_index()];
                // A phi starts with its loop's first instruction, and so is defined inside it.
                let entered = open_loops.get(open_loops.partition_point(|open| open.start <= range.start));
                range.end = range.end.max(entered.map_or(number + 1, |open| open.end));
            }
            let start = if inst.opcode == Opcode::COPY { block_starts[block.successors[0]] } else { number + 1 };
            inst.defs().for_each(|reg| ranges[reg.virtual_index()].start = start);
        }
    }
    ranges
}
