//! One iteration of a loop as straight-line scalar code, in a block that is not part of the program.
//!
//! The block holds only what is not affine. For the rest, its instructions use the values of the loop itself.

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Function, Op, Value};

use crate::algebra::Linear;
use crate::analysis::Address;
use crate::loops::{Condition, Iteration, Loop, Stream};

pub struct Body<'a> {
    pub lp: &'a Loop,
    pub block: Block,
    /// The loop's phi for each phi of the block, whose one operand is its value in the next iteration.
    pub origins: FxHashMap<Value, Value>,
    /// The step of each affine int and pointer of the loop.
    pub steps: FxHashMap<Value, Linear>,
    /// The object that each load and store accesses, where that is known.
    pub roots: FxHashMap<Value, Option<Value>>,
    /// The loads and stores of objects that the other core may be changing.
    pub contested: Vec<Value>,
    /// True in an iteration that must be left to the scalar loop, with all that follow it.
    pub exit: Option<Value>,
    /// What must hold for the block to be safe in all iterations.
    pub guard: Condition,
}

impl Body<'_> {
    pub fn iteration(&self) -> Iteration<'_> {
        Iteration { lp: self.lp, copy: Some(self.block) }
    }

    pub fn contains(&self, f: &Function, value: Value) -> bool {
        f.block_of(value) == Some(self.block)
    }

    pub fn is_invariant(&self, f: &Function, value: Value) -> bool {
        self.iteration().is_invariant(f, value)
    }

    pub fn stream(&self, f: &Function, pointer: Value) -> Option<Stream> {
        let step = if self.is_invariant(f, pointer) { Linear::default() } else { self.steps.get(&pointer)?.clone() };
        Some(Stream { address: Address::of(f, pointer), step })
    }

    /// The stream of a load or store.
    pub fn accessed(&self, f: &Function, inst: Value) -> Option<Stream> {
        self.stream(f, f.access(inst)?.0)
    }

    pub fn remove_dead_code(&self, f: &mut Function) {
        for inst in f.inst_list(self.block).into_iter().rev() {
            if !f.is_used(inst) && !matches!(f.op(inst), Op::Phi | Op::Store) && Some(inst) != self.exit {
                f.remove(inst);
            }
        }
    }
}
