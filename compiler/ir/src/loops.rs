//! The forest of natural loops. SysY has no `goto`, and no pass makes a loop with two entries.

use std::ops::Range;

use crate::{Block, Entity, Function, LoopId, Table, Value};

#[derive(Debug)]
struct Loop {
    header: Block,
    parent: Option<LoopId>,
    children: Vec<LoopId>,
    depth: u32,
    /// The part of `order` that holds its blocks.
    span: Range<usize>,
}

/// Loops are numbered inner before outer.
#[derive(Debug)]
pub struct Loops {
    loops: Vec<Loop>,
    innermost: Table<Block, Option<LoopId>>,
    order: Vec<Block>,
    position: Table<Block, usize>,
}

impl Loops {
    pub(crate) fn new(f: &Function) -> Loops {
        let mut forest = Loops {
            loops: vec![],
            innermost: Table::default(),
            order: vec![],
            position: Table::filled_with(usize::MAX),
        };
        forest.discover(f);
        forest.arrange(f);
        forest
    }

    /// Walks back from each header's back edges, stepping over the inner loops found before.
    fn discover(&mut self, f: &Function) {
        let dominators = f.dominators();
        let mut outermost: Vec<LoopId> = Vec::new();
        for &header in dominators.preorder().iter().rev() {
            let inside = |block: &&Block| dominators.dominates(header, **block);
            let mut work: Vec<Block> = f.preds(header).iter().filter(inside).copied().collect();
            if work.is_empty() {
                continue;
            }
            let id = LoopId::new(self.loops.len());
            self.loops.push(Loop { header, parent: None, children: vec![], depth: 1, span: 0..0 });
            outermost.push(id);
            self.innermost[header] = Some(id);
            while let Some(block) = work.pop() {
                let Some(mut inner) = self.innermost[block] else {
                    self.innermost[block] = Some(id);
                    work.extend(f.preds(block).iter().filter(inside));
                    continue;
                };
                while outermost[inner.index()] != inner {
                    outermost[inner.index()] = outermost[outermost[inner.index()].index()];
                    inner = outermost[inner.index()];
                }
                if inner != id {
                    outermost[inner.index()] = id;
                    self.loops[inner.index()].parent = Some(id);
                    work.extend(f.preds(self.header(inner)).iter().filter(inside));
                }
            }
        }
    }

    /// Sorts the blocks so that each loop is contiguous, and otherwise in reverse postorder.
    fn arrange(&mut self, f: &Function) {
        let dominators = f.dominators();
        let mut sizes = vec![0; self.loops.len()];
        for id in dominators.reverse_postorder().iter().filter_map(|&block| self.innermost[block]) {
            sizes[id.index()] += 1;
        }
        for id in self.inner_first() {
            if let Some(parent) = self.parent(id) {
                sizes[parent.index()] += sizes[id.index()];
            }
        }
        self.order = dominators.reverse_postorder().to_vec();
        let mut top_level_end = 0;
        for &block in dominators.reverse_postorder() {
            let mut take = |loops: &mut [Loop], from: Option<LoopId>, room: usize| {
                let end = from.map_or(&mut top_level_end, |id| &mut loops[id.index()].span.end);
                *end += room;
                *end - room
            };
            if let Some(id) = self.headed_by(block) {
                let parent = self.parent(id);
                let start = take(&mut self.loops, parent, sizes[id.index()]);
                self.loops[id.index()].span = start..start;
                if let Some(parent) = parent {
                    self.loops[id.index()].depth = self.depth(parent) + 1;
                    self.loops[parent.index()].children.push(id);
                }
            }
            let at = take(&mut self.loops, self.innermost[block], 1);
            self.order[at] = block;
            self.position[block] = at;
        }
    }

    pub fn count(&self) -> usize {
        self.loops.len()
    }

    pub fn inner_first(&self) -> impl DoubleEndedIterator<Item = LoopId> + use<> {
        (0..self.loops.len()).map(LoopId::new)
    }

    /// Outer before inner, and in program order.
    pub fn outer_first(&self) -> impl Iterator<Item = LoopId> + use<> {
        self.inner_first().rev()
    }

    /// All reachable blocks, each after its predecessors (back edges aside), with every loop in one piece.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    pub fn header(&self, id: LoopId) -> Block {
        self.loops[id.index()].header
    }

    pub fn parent(&self, id: LoopId) -> Option<LoopId> {
        self.loops[id.index()].parent
    }

    pub fn children(&self, id: LoopId) -> &[LoopId] {
        &self.loops[id.index()].children
    }

    /// 1 for an outermost loop.
    pub fn depth(&self, id: LoopId) -> u32 {
        self.loops[id.index()].depth
    }

    /// The header first; inner loops included; in the order of `order`.
    pub fn blocks(&self, id: LoopId) -> &[Block] {
        &self.order[self.loops[id.index()].span.clone()]
    }

    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loops around a block, from the inside out.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.innermost(block), |&id| self.parent(id))
    }

    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.innermost(block).filter(|&id| self.header(id) == block)
    }

    /// 0 outside of loops.
    pub fn block_depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.depth(id))
    }

    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.loops[id.index()].span.contains(&self.position[block])
    }

    /// Whether the value is computed inside the loop.
    pub fn defines(&self, f: &Function, id: LoopId, value: Value) -> bool {
        f.block_of(value).is_some_and(|block| self.contains(id, block))
    }

    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.headed_by(to).is_some_and(|id| self.contains(id, from))
    }

    /// The edges that leave the loop, as (inside, outside).
    pub fn exits(&self, f: &Function, id: LoopId) -> Vec<(Block, Block)> {
        let edges = self.blocks(id).iter().flat_map(|&from| f.succs(from).iter().map(move |&to| (from, to)));
        edges.filter(|&(_, to)| !self.contains(id, to)).collect()
    }
}
