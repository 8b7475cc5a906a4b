//! The code in which reductions are recognized.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Function, Op, Value};

use crate::analysis::dependents;
use crate::loops::Loop;

/// One iteration of a loop: its own blocks, or else a straight-line copy whose phis have their next value as their
/// only operand.
#[derive(Clone, Copy)]
pub struct Iteration<'a> {
    pub lp: &'a Loop,
    pub copy: Option<Block>,
}

impl Iteration<'_> {
    pub fn header(self) -> Block {
        self.copy.unwrap_or(self.lp.header)
    }

    pub fn contains(self, f: &Function, value: Value) -> bool {
        if self.copy.is_some() { f.block_of(value) == self.copy } else { !self.lp.is_invariant(f, value) }
    }

    pub fn is_invariant(self, f: &Function, value: Value) -> bool {
        !self.contains(f, value) && self.lp.is_invariant(f, value)
    }

    pub fn next(self, f: &Function, phi: Value) -> Value {
        if self.copy.is_some() { f.arg(phi, 0) } else { self.lp.next(f, phi) }
    }

    /// Whether it is a phi within the iteration.
    pub fn is_merge(self, f: &Function, inst: Value) -> bool {
        f.op(inst) == Op::Phi && f.home(inst) != self.header()
    }

    /// A value, and all that depends on it in this iteration or a later one.
    pub fn dependents(self, f: &Function, value: Value) -> FxHashSet<Value> {
        dependents(f, [value], |user| self.contains(f, user))
    }
}
