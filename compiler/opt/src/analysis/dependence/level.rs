//! One counted loop of a nest, in the top-tested form that the front end writes.

use sysyc_ir::{Block, Builder, Cond, Function, Value};

use crate::analysis::Counted;
use crate::transform::Loop;

/// A loop whose header does nothing but compare a counter of constant step with an invariant bound. The body may
/// have other exits. Unless `counted.is_exact`, the counts hold only under `Nest::is_counted`.
#[derive(Clone)]
pub struct Level {
    pub lp: Loop,
    pub counted: Counted,
    pub counter: Value,
    pub step: i32,
    /// The header's successor inside the loop.
    pub body: Block,
}

impl Level {
    pub fn of(f: &Function, lp: &Loop) -> Option<Level> {
        let counted = Counted::at(f, lp, lp.header)?;
        let body = *f.succs(lp.header).iter().find(|&&succ| succ != counted.exit && succ != lp.header)?;
        let is_plain = counted.cond != Cond::Ne
            && counted.offset.as_constant() == Some(0)
            && f.body(lp.header).all(|inst| f.op(inst).is_pure());
        let step = counted.step().filter(|step| is_plain && step.unsigned_abs() <= 1 << 16)?;
        Some(Level { lp: lp.clone(), counter: counted.counter.phi, counted, step, body })
    }

    pub fn start(&self, f: &Function) -> Value {
        self.lp.initial(f, self.counter)
    }

    pub fn has_one_exit(&self) -> bool {
        self.lp.exits.len() == 1
    }

    /// What to add to the bound to get the first value that fails the test.
    pub fn limit_offset(&self) -> i32 {
        if matches!(self.counted.cond, Cond::Le | Cond::Ge) { self.step.signum() } else { 0 }
    }

    /// Computes, ahead of the loop, the first value that fails the test.
    pub fn emit_limit(&self, b: &mut Builder) -> Value {
        b.add_const(self.counted.bound, self.limit_offset().into())
    }

    /// Computes, ahead of the loop, how often the body runs, as an `i64`.
    pub fn emit_trips(&self, b: &mut Builder) -> Value {
        self.counted.emit_back_edges(b)
    }

    /// Computes what the counter holds after an `i64` number of iterations.
    pub fn emit_counter_after(&self, b: &mut Builder, iterations: Value) -> Value {
        let iterations = b.trunc(iterations);
        let distance = b.mul_const(iterations, self.step.into());
        b.add(distance, self.counted.counter.start)
    }
}
