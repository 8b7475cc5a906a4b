//! The control-flow graph with a frequency on each edge, and the edits that save jumps.

use crate::description::Description;
use crate::mir::{Block, BlockId};
use sysyc_regalloc::Flow;

/// The most instructions in a block that is copied to save a jump inside a loop, or outside one.
const LARGEST_LOOP_TAIL: usize = 8;
const LARGEST_OTHER_TAIL: usize = 6;

/// A jump that runs less often than this for each run of the function is not worth any copying.
const RARE: f64 = 0.1;

pub struct Graph<'a> {
    pub blocks: &'a mut [Block],
    /// The frequency of each of a block's edges, in the order of its successors.
    pub frequencies: Vec<Vec<f64>>,
    target: &'a Description,
}

impl<'a> Graph<'a> {
    pub fn new(blocks: &'a mut [Block], target: &'a Description) -> Graph<'a> {
        let edges =
            |block: &Block| block.successors.iter().map(|&to| block.frequency.min(blocks[to].frequency)).collect();
        let frequencies = blocks.iter().map(edges).collect();
        Graph { blocks, frequencies, target }
    }

    pub fn flow(&self) -> Flow {
        Flow::new(&self.blocks.iter().map(|block| block.successors.clone()).collect::<Vec<_>>())
    }

    /// Where a block goes, if it ends in a plain jump.
    pub fn jump_target(&self, block: BlockId) -> Option<BlockId> {
        (self.blocks[block].terminator().opcode == self.target.jump).then(|| self.blocks[block].successors[0])
    }

    /// Sends edges past the blocks that hold only a jump, such as those whose copies were all coalesced.
    pub fn bypass_empty_blocks(&mut self) {
        let order = self.flow().order;
        let mut destination: Vec<BlockId> = (0..self.blocks.len()).collect();
        // One step along a back edge ends at a block that is not settled yet, so an empty loop stays a loop.
        for &block in order[1..].iter().rev().filter(|&&block| self.blocks[block].insts.len() == 1) {
            destination[block] = self.jump_target(block).map_or(block, |next| destination[next]);
        }
        for block in order {
            self.blocks[block].successors.iter_mut().for_each(|next| *next = destination[destination[*next]]);
        }
    }

    /// Appends each block that only one jump reaches to the block of that jump.
    pub fn merge_straight_lines(&mut self) {
        let order = self.flow().order;
        let mut entries = vec![0; self.blocks.len()];
        order.iter().flat_map(|&block| &self.blocks[block].successors).for_each(|&next| entries[next] += 1);
        let mut is_merged = vec![false; self.blocks.len()];
        for block in order {
            while let Some(next) = self.jump_target(block).filter(|&next| !is_merged[block] && entries[next] == 1) {
                self.replace_jump(block, next);
                is_merged[next] = true;
            }
        }
    }

    /// Replaces each frequent jump that `order` leaves by a copy of its target, if that is small and ends in a return
    /// or a conditional branch. Says whether there was one.
    pub fn duplicate_tails(&mut self, order: &[BlockId]) -> bool {
        let mut changed = false;
        for (place, &block) in order.iter().enumerate() {
            let Some(next) = self.jump_target(block).filter(|next| order.get(place + 1) != Some(next)) else {
                continue;
            };
            let (from, tail) = (&self.blocks[block], &self.blocks[next]);
            let largest = if from.loop_depth > 0 { LARGEST_LOOP_TAIL } else { LARGEST_OTHER_TAIL };
            // A copy of a loop's header outside the loop would give the loop a second entry.
            let is_suitable = tail.successors.len() != 1 && tail.table.is_none() && tail.loop_depth <= from.loop_depth;
            if is_suitable && tail.insts.len() <= largest && from.frequency >= RARE {
                let share = (from.frequency / tail.frequency).min(1.0);
                self.replace_jump(block, next);
                self.frequencies[block].iter_mut().for_each(|frequency| *frequency *= share);
                self.frequencies[next].iter_mut().for_each(|frequency| *frequency *= 1.0 - share);
                self.blocks[next].frequency *= 1.0 - share;
                changed = true;
            }
        }
        changed
    }

    fn replace_jump(&mut self, block: BlockId, next: BlockId) {
        let Block { insts, successors, table, .. } = self.blocks[next].clone();
        self.frequencies[block] = self.frequencies[next].clone();
        let block = &mut self.blocks[block];
        block.insts.pop();
        block.insts.extend(insts);
        (block.successors, block.table) = (successors, table);
    }
}
