//! Loops that run while a counter stays on one side of an invariant bound, and how often they run.
//!
//! Ints wrap, so `while (i < n) i = i + 3` may jump over `n` and come round again. The count given here is the
//! one without wrapping. The loop always runs at least that often, and exactly that often if `is_exact`.

use sysyc_ir::{Block, Builder, Cond, Function, Op, Type, Value, eval};

use super::{Counter, Linear};
use crate::transform::Loop;

/// The loop goes on while `counter.phi + offset` compares to `bound` as `cond` says. The test is in the header of
/// a top-tested loop, where the body runs once per back edge, or in the latch of a rotated one, where it runs once
/// more than that. Other exits may end the loop sooner.
#[derive(Clone, Debug)]
pub struct Counted {
    pub counter: Counter,
    /// In values from outside the loop.
    pub offset: Linear,
    /// `Lt` or `Le` for a rising counter, `Gt` or `Ge` for a falling one, or `Ne` for a step of one either way.
    pub cond: Cond,
    pub bound: Value,
    /// The block that ends in the test, and the one outside that it leads to.
    pub exiting: Block,
    pub exit: Block,
    /// Wrapping cannot make the loop run longer than the count.
    pub is_exact: bool,
}

impl Counted {
    /// Looks at the latch's test, or else at the header's.
    pub fn of(f: &Function, lp: &Loop) -> Option<Counted> {
        Counted::at(f, lp, lp.latch).or_else(|| Counted::at(f, lp, lp.header))
    }

    /// Looks at the test of a block that runs in every iteration.
    pub fn at(f: &Function, lp: &Loop, exiting: Block) -> Option<Counted> {
        let (test, if_true, if_false) = f.branch(exiting)?;
        let Op::Cmp(cond) = f.op(test) else { return None };
        let (cond, exit) = match (lp.contains(if_true), lp.contains(if_false)) {
            (true, false) => (cond, if_false),
            (false, true) => (cond.negated(), if_true),
            _ => return None,
        };
        let (x, y) = (f.arg(test, 0), f.arg(test, 1));
        let (tested, cond, bound) = if lp.is_invariant(f, y) { (x, cond, y) } else { (y, cond.swapped(), x) };
        if f.ty(tested) != Type::I32 || !lp.is_invariant(f, bound) {
            return None;
        }
        let mut offset = lp.linear(f, tested);
        let phi = offset.values().find(|&value| !lp.is_invariant(f, value))?;
        let counter = Counter::of(f, lp, phi)?;
        offset.add_term(phi, -1);
        let heads_for_bound = match (cond, counter.step.as_constant()) {
            (Cond::Lt | Cond::Le, step) => step.is_none_or(|step| step > 0),
            (Cond::Gt | Cond::Ge, step) => step.is_none_or(|step| step < 0),
            (Cond::Ne, Some(1 | -1)) => true,
            _ => false,
        };
        if !heads_for_bound || !offset.values().all(|value| lp.is_invariant(f, value)) {
            return None;
        }
        let mut counted = Counted { counter, offset, cond, bound, exiting, exit, is_exact: false };
        counted.is_exact = counted.cannot_wrap(f, lp);
        Some(counted)
    }

    pub fn step(&self) -> Option<i32> {
        self.counter.step.as_constant()
    }

    pub fn is_rising(&self) -> bool {
        matches!(self.cond, Cond::Lt | Cond::Le) || (self.cond == Cond::Ne && self.step() == Some(1))
    }

    fn is_inclusive(&self) -> bool {
        matches!(self.cond, Cond::Le | Cond::Ge)
    }

    fn cannot_wrap(&self, f: &Function, lp: &Loop) -> bool {
        let Some(step) = self.step().map(i64::from) else { return false };
        let overshoot = step - if self.is_inclusive() { 0 } else { step.signum() };
        match f.as_const(self.bound) {
            _ if overshoot == 0 => true,
            Some(bound) => i32::try_from(bound + overshoot).is_ok(),
            // `i <= INT_MAX` never fails, and a loop that cannot print is taken to end.
            None => step.abs() == 1 && lp.exits.len() == 1 && lp.insts(f).all(|inst| f.callee(inst).is_none()),
        }
    }

    /// How often the back edge is taken, if that is an exact constant.
    pub fn constant_back_edges(&self, f: &Function) -> Option<u32> {
        let first = Linear::of(f, self.counter.start).plus(&self.offset, 1).as_constant()?;
        let (first, bound, step) = (i64::from(first), f.as_const(self.bound)?, i64::from(self.step()?));
        let count = match self.cond {
            Cond::Ne => (bound - first) * step,
            cond if eval::compare(cond, first, bound) => {
                ((bound - first).abs() - i64::from(!self.is_inclusive())) / step.abs() + 1
            }
            _ => 0,
        };
        self.is_exact.then_some(count as u32)
    }

    /// Computes, ahead of the loop, the value that the first test looks at.
    pub fn emit_first_tested(&self, b: &mut Builder) -> Value {
        Linear::of(b.f, self.counter.start).plus(&self.offset, 1).emit(b)
    }

    /// Computes, ahead of the loop, how often the back edge is taken if nothing wraps, as an `i64` in 0..=2^32.
    /// A variable step that leads away from the bound gives 0.
    pub fn emit_back_edges(&self, b: &mut Builder) -> Value {
        let first = self.emit_first_tested(b);
        let (low, high) = if self.is_rising() { (first, self.bound) } else { (self.bound, first) };
        if self.cond == Cond::Ne {
            let distance = b.sub(high, low);
            return b.zext(distance);
        }
        let (low, high, zero) = (b.sext(low), b.sext(high), b.f.constant(Type::I64, 0));
        let distance = b.sub(high, low);
        let distance = b.add_const(distance, self.is_inclusive().into());
        let distance = b.binary(Op::Max, distance, zero);
        let pace = self.emit_pace(b);
        let rounding = b.add_const(pace, -1);
        let rounded_up = b.add(distance, rounding);
        match b.f.as_const(pace) {
            Some(1) => distance,
            Some(pace) if pace.count_ones() == 1 => b.lshr_const(rounded_up, pace.ilog2().into()),
            _ => {
                let (advances, count) = (b.cmp(Cond::Gt, pace, zero), b.binary(Op::Div, rounded_up, pace));
                b.select(advances, count, zero)
            }
        }
    }

    /// Computes, ahead of the loop, an `i1` that is true only if `emit_back_edges` is exact.
    pub fn emit_is_exact(&self, b: &mut Builder) -> Value {
        if self.is_exact {
            return b.f.bool(true);
        }
        let (pace, bound) = (self.emit_pace(b), b.sext(self.bound));
        let (reach, limit) = if self.is_rising() { (bound, i64::from(i32::MAX)) } else { (b.neg(bound), 1 << 31) };
        let furthest = b.add(reach, pace);
        let fits = b.cmp_const(Cond::Le, furthest, limit + i64::from(!self.is_inclusive()));
        let advances = b.cmp_const(Cond::Gt, pace, 0);
        b.and(fits, advances)
    }

    /// The step towards the bound, as an `i64`.
    fn emit_pace(&self, b: &mut Builder) -> Value {
        let step = self.counter.step.emit(b);
        let step = b.sext(step);
        if self.is_rising() { step } else { b.neg(step) }
    }
}
