//! One iteration of a loop as straight-line scalar code, in a block that is not part of the program.
//!
//! The block holds only what is not affine. For the rest, its instructions use the values of the loop itself.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Function, Op, Value};

use super::checks::Check;
use crate::analysis::{Address, Linear};
use crate::transform::Loop;

/// Constant steps from here on count as unknown, so that small multiples of the others cannot wrap.
const MAX_STEP: u32 = 1 << 20;

/// The words that an affine pointer visits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    pub address: Address,
    /// In words.
    pub step: Linear,
}

impl Stream {
    pub fn stride(&self) -> Option<i32> {
        self.step.as_constant().filter(|step| step.unsigned_abs() < MAX_STEP)
    }
}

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
    pub checks: Vec<Check>,
}

impl Body<'_> {
    pub fn contains(&self, f: &Function, value: Value) -> bool {
        f.block_of(value) == Some(self.block)
    }

    pub fn is_invariant(&self, f: &Function, value: Value) -> bool {
        !self.contains(f, value) && self.lp.is_invariant(f, value)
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

/// A value of a body, and all that depends on it in this iteration or a later one.
pub fn dependents(f: &Function, value: Value) -> FxHashSet<Value> {
    let (mut found, mut work) = (FxHashSet::default(), vec![value]);
    while let Some(value) = work.pop() {
        if found.insert(value) {
            work.extend(f.users(value));
        }
    }
    found
}
