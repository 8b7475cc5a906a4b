//! Lays the code out in a line, with each loop in one piece, and weighs its blocks.
//!
//! From here on, blocks and instructions go by their place in that line.

use crate::flow::{Flow, Loop};
use crate::live::{Interval, Pos, Segment};
use crate::{Clobbers, Code, Kind, Operand, RegSet, Role};
use smallvec::SmallVec;
use std::ops::Range;

/// A price times a block's weight. Whole numbers keep comparisons exact.
pub type Cost = i64;

/// What one instruction costs, roughly in half issue slots.
pub mod price {
    use super::Cost;

    pub const MOVE: Cost = 2;
    pub const LOAD: Cost = 5;
    pub const STORE: Cost = 3;
}

pub struct Block {
    pub insts: Range<usize>,
    pub weight: Cost,
    pub predecessors: SmallVec<[usize; 2]>,
    pub successors: SmallVec<[usize; 2]>,
    pub innermost: Option<usize>,
    /// The number of loops around it.
    pub depth: u32,
}

impl Block {
    pub fn span(&self) -> Segment {
        Segment { start: Pos::reading(self.insts.start), end: Pos::reading(self.insts.end) }
    }
}

/// A call: a value that lives across it is lost from the registers that it overwrites.
pub struct Call {
    pub inst: usize,
    /// These include the registers of its arguments and results.
    pub clobbers: Clobbers,
}

pub struct Program<'a> {
    pub code: &'a Code,
    pub blocks: Vec<Block>,
    pub loops: Vec<Loop>,
    /// The client's number of each instruction.
    pub original: Vec<usize>,
    pub calls: Vec<Call>,
    block_of: Vec<u32>,
}

impl<'a> Program<'a> {
    pub fn new(code: &'a Code) -> Program<'a> {
        let successors: Vec<Vec<usize>> = code.blocks.iter().map(|block| block.successors.clone()).collect();
        let Flow { order, loops, innermost } = Flow::new(&successors);
        assert_eq!(order.len(), code.blocks.len(), "the register allocator was given an unreachable block");
        let mut place = vec![0; order.len()];
        order.iter().enumerate().for_each(|(index, &block)| place[block] = index);

        let mut program = Program { code, blocks: vec![], loops, original: vec![], calls: vec![], block_of: vec![] };
        let scale = weight_scale(code);
        let mut depths = Vec::new();
        for nest in &program.loops {
            depths.push(nest.parent.map_or(1, |parent| depths[parent] + 1));
        }
        for (index, &block) in order.iter().enumerate() {
            let block = &code.blocks[block];
            let first = program.original.len();
            program.original.extend(block.insts.clone());
            program.block_of.resize(program.original.len(), index as u32);
            program.blocks.push(Block {
                insts: first..program.original.len(),
                weight: ((block.frequency.min(f64::MAX) * scale) as Cost).max(1),
                predecessors: SmallVec::new(),
                successors: block.successors.iter().map(|&next| place[next]).collect(),
                innermost: innermost[index],
                depth: innermost[index].map_or(0, |nest| depths[nest]),
            });
        }
        for block in 0..order.len() {
            for next in program.blocks[block].successors.clone() {
                program.blocks[next].predecessors.push(block);
            }
        }
        program.calls = (0..program.original.len()).filter_map(|inst| program.call_at(inst)).collect();
        program
    }

    fn call_at(&self, inst: usize) -> Option<Call> {
        let Kind::Call(mut clobbers) = self.kind(inst) else { return None };
        clobbers.whole |= self.operands(inst).iter().filter_map(|operand| operand.role.fixed()).collect::<RegSet>();
        Some(Call { inst, clobbers })
    }

    pub fn inst_count(&self) -> usize {
        self.original.len()
    }

    pub fn kind(&self, inst: usize) -> Kind {
        self.code.insts[self.original[inst]].kind
    }

    pub fn operands(&self, inst: usize) -> &'a [Operand] {
        self.code.operands_of(self.original[inst])
    }

    /// The results of `inst` that would rather share a register with one of its uses, as pairs of
    /// operand indices: those of a copy, and the tied ones.
    pub fn related_operands(&self, inst: usize) -> impl Iterator<Item = (usize, usize)> {
        let is_copy = self.kind(inst) == Kind::Copy;
        self.operands(inst).iter().enumerate().filter_map(move |(index, operand)| match operand.role {
            Role::TiedDef(source) => Some((index, source)),
            Role::Def if is_copy => Some((index, index + 1)),
            _ => None,
        })
    }

    pub fn block_of(&self, inst: usize) -> usize {
        self.block_of[inst] as usize
    }

    pub fn weight(&self, inst: usize) -> Cost {
        self.blocks[self.block_of(inst)].weight
    }

    /// What all instructions cost together, at the price of a move each.
    pub fn work(&self) -> Cost {
        self.blocks.iter().map(|block| block.weight * block.insts.len() as Cost * price::MOVE).sum()
    }

    /// The weight of an edge. As none is critical, it is that of its colder end.
    pub fn edge_weight(&self, from: usize, to: usize) -> Cost {
        self.blocks[from].weight.min(self.blocks[to].weight)
    }

    pub fn loop_span(&self, index: usize) -> Segment {
        let blocks = &self.loops[index].blocks;
        Segment { start: self.blocks[blocks.start].span().start, end: self.blocks[blocks.end - 1].span().end }
    }

    /// The blocks that `segment` touches.
    pub fn blocks_in(&self, segment: Segment) -> Range<usize> {
        self.block_of(segment.start.inst())..self.block_of(segment.last().inst()) + 1
    }

    /// Whether `interval` is one stretch of one block.
    pub fn is_local(&self, interval: &Interval) -> bool {
        matches!(interval.segments(), &[only] if self.blocks_in(only).len() == 1)
    }

    /// The indices of the calls that `segment` lives across.
    pub fn calls_across(&self, segment: Segment) -> Range<usize> {
        let first = self.calls.partition_point(|call| Pos::reading(call.inst) < segment.start);
        first..self.calls.partition_point(|call| Pos::after(call.inst) < segment.end).max(first)
    }
}

/// The weight of frequency 1: enough to tell cold blocks apart, unless sums could overflow.
fn weight_scale(code: &Code) -> f64 {
    const HEAVIEST: f64 = (1u64 << 36) as f64;
    let hottest = code.blocks.iter().map(|block| block.frequency.min(f64::MAX)).fold(1.0, f64::max);
    (HEAVIEST / hottest).min(256.0)
}
