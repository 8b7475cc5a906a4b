//! A counted loop in the plain form that the passes over nests work on:
//!
//! ```text
//! header:  if counter < bound goto body else exit      // or <=, >, >=
//! body:    ...; counter += step; goto header           // the step is a constant
//! ```
//!
//! The `induction-variables` pass brings other spellings of the test to this one.

use sysyc_ir::{Block, Builder, Cond, Function, Op, Type, Value};

use crate::loops::{AllLoops, Counted, InductionVariable, Loop};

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
        self.counted.emit_back_edges(b, Type::I64)
    }

    /// Computes whichever of two values the counter reaches last.
    pub fn emit_later(&self, b: &mut Builder, x: Value, y: Value) -> Value {
        b.binary(if self.step > 0 { Op::Max } else { Op::Min }, x, y)
    }

    /// Computes whichever of two values the counter reaches first.
    pub fn emit_earlier(&self, b: &mut Builder, x: Value, y: Value) -> Value {
        b.binary(if self.step > 0 { Op::Min } else { Op::Max }, x, y)
    }

    /// Makes the loop run until its counter reaches `limit`, which is available ahead of it.
    pub fn set_limit(&self, f: &mut Function, limit: Value) {
        let test = emit_is_short(&mut Builder::at_end(f, self.lp.header), self.counter, self.step, limit);
        f.set_branch(self.lp.header, test, self.body, self.counted.exit);
    }

    /// The induction variables that can be computed from the counter, which is the first of them.
    pub fn followers(&self, f: &Function) -> Vec<InductionVariable> {
        let others =
            InductionVariable::all(f, &self.lp).into_iter().filter(|it| it.phi != self.counter && self.step.abs() == 1);
        [self.counted.counter.clone()].into_iter().chain(others).collect()
    }

    /// Computes the last values of the `followers` ahead of the loop, so that code after it no longer needs the loop for
    /// them. The count must be exact.
    pub fn detach_last_values(&self, f: &mut Function) {
        let (followers, preheader) = (self.followers(f), self.lp.preheader(f));
        for phi in f.phi_list(self.counted.exit) {
            let Some(variable) = followers.iter().find(|it| it.phi == f.incoming(phi, self.lp.header)) else {
                continue;
            };
            let b = &mut Builder::at_end(f, preheader);
            let last = if variable.phi == self.counter && self.step.abs() == 1 {
                let limit = self.emit_limit(b);
                self.emit_later(b, variable.start, limit)
            } else {
                let trips = self.emit_trips(b);
                variable.emit_after(b, trips)
            };
            f.set_incoming(phi, self.lp.header, last);
        }
    }
}

/// Computes whether a counter with this step has yet to reach a limit.
pub fn emit_is_short(b: &mut Builder, counter: Value, step: i32, limit: Value) -> Value {
    b.cmp(if step > 0 { Cond::Lt } else { Cond::Gt }, counter, limit)
}

/// A counted loop that runs to its end and makes no call.
pub fn plain_level(f: &Function, lp: &Loop) -> Option<Level> {
    let is_plain = |level: &Level| level.has_one_exit() && level.counted.is_exact && !f.hints(lp.header).remainder;
    Level::of(f, lp).filter(is_plain).filter(|_| !lp.has_calls(f))
}

/// The only loop inside `outer`, if each iteration runs it and otherwise just computes.
pub fn only_inner(f: &Function, loops: &AllLoops, outer: &Level) -> Option<Level> {
    let &[child] = outer.lp.forest.children(outer.lp.id) else { return None };
    let inner = loops.get(child)?;
    let mut around = outer.lp.blocks()[1..].iter().filter(|&&block| !inner.contains(block));
    let only_computes = |&block| f.op(f.terminator(block)) == Op::Jump && f.body(block).all(|it| f.op(it).is_pure());
    around.all(only_computes).then(|| plain_level(f, inner)).flatten()
}
