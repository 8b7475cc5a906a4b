//! Loops that run while a counter stays on one side of an invariant bound, and how often they run.
//!
//! Ints wrap, so `while (i < n) i = i + 3` may jump over `n` and come round again. The count given here is the
//! one without wrapping. The loop always runs at least that often, and exactly that often if `is_exact`.

use std::cell::LazyCell;

use sysyc_ir::{Block, Builder, Cond, Function, Op, Table, Type, Value, eval};

use crate::algebra::{Interval, Linear, Polynomial};
use crate::analysis::{Monotone, Ranges};
use crate::loops::{AllLoops, Condition, InductionVariable, Loop};

/// The loop goes on while `counter.phi + offset` compares to `bound` as `cond` says. The test is in the header of
/// a top-tested loop, where the body runs once per back edge, or in the latch of a rotated one, where it runs once
/// more than that. Other exits may end the loop sooner.
#[derive(Clone, Debug)]
pub struct Counted {
    pub counter: InductionVariable,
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
        let counter = InductionVariable::of(f, lp, phi)?;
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

    pub fn is_inclusive(&self) -> bool {
        matches!(self.cond, Cond::Le | Cond::Ge)
    }

    fn cannot_wrap(&self, f: &Function, lp: &Loop) -> bool {
        let Some(step) = self.step().map(i64::from) else { return false };
        let overshoot = step - if self.is_inclusive() { 0 } else { step.signum() };
        match f.as_const(self.bound) {
            _ if overshoot == 0 => true,
            Some(bound) => i32::try_from(bound + overshoot).is_ok(),
            // `i <= INT_MAX` never fails, and a loop that cannot print is taken to end.
            None => step.abs() == 1 && lp.exits.len() == 1 && !lp.has_calls(f),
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

    /// About the most iterations that the ranges of its ends allow, for a constant step.
    pub fn most_iterations(&self, f: &Function, lp: &Loop, ranges: &Ranges) -> Option<i64> {
        let [start, bound] = [self.counter.start, self.bound].map(|value| ranges.at(f, value, lp.preheader(f)));
        let reach =
            if self.is_rising() { bound.hi.saturating_sub(start.lo) } else { start.hi.saturating_sub(bound.lo) };
        Some(reach / i64::from(self.step()?).abs())
    }

    /// The bound less the start, if that is a constant although the start is none, as in a window from `x - 1` to
    /// `x + 1`. The difference may have wrapped.
    pub fn window(&self, f: &Function) -> Option<i32> {
        let span = Linear::of(f, self.bound).distance_from(&Linear::of(f, self.counter.start))?;
        let leads_there =
            self.cond != Cond::Ne && (self.step()?.signum() == span.signum() || (span == 0 && self.is_inclusive()));
        (leads_there && f.as_const(self.counter.start).is_none()).then_some(span)
    }

    /// Whether this is a rotated loop that steps by one and then tests, like the guard that rotation put ahead of it.
    pub fn tests_next(&self) -> bool {
        matches!(self.step(), Some(1 | -1)) && self.offset.as_constant() == self.step() && self.cond != Cond::Ne
    }

    /// Whether that guard is known to hold.
    pub fn is_guarded(&self, f: &Function, lp: &Loop, ranges: &Ranges) -> bool {
        let (start, bound) = (self.counter.start, self.bound);
        let is_trivial = start == bound && self.is_inclusive();
        self.tests_next() && (is_trivial || ranges.compare(f, self.cond, start, bound, lp.preheader(f)) == Some(true))
    }

    /// How often a guarded rotated loop runs if its ends lie a constant apart, as in `for i in k..k + 5`.
    pub fn constant_iterations(
        &self,
        f: &Function,
        lp: &Loop,
        ranges: &LazyCell<Ranges, impl FnOnce() -> Ranges>,
    ) -> Option<u32> {
        // Two ints in order differ by less than 2^32, so their difference is known if its low bits are.
        let span = self.window(f)?.unsigned_abs();
        let holds = self.is_exact && self.exiting == lp.latch && self.is_guarded(f, lp, ranges);
        holds.then(|| span + u32::from(self.is_inclusive()))
    }

    /// Computes, ahead of the loop, how often the back edge is taken if nothing wraps. See `emit_trip_count` for `ty`.
    pub fn emit_back_edges(&self, b: &mut Builder, ty: Type) -> Value {
        let first = Linear::of(b.f, self.counter.start).plus(&self.offset, 1).emit(b);
        emit_trip_count(b, ty, (first, self.cond, self.bound), &self.counter.step, false)
    }

    /// Likewise, how often the body of a rotated loop runs.
    pub fn emit_iterations(&self, b: &mut Builder, ty: Type, is_guarded: bool) -> Value {
        if is_guarded {
            return emit_trip_count(b, ty, (self.counter.start, self.cond, self.bound), &self.counter.step, true);
        }
        let back_edges = self.emit_back_edges(b, ty);
        b.add_const(back_edges, 1)
    }

    /// Like `emit_iterations`, for a caller that can give up. The usual loop then needs no more than a subtraction.
    pub fn emit_count(&self, b: &mut Builder) -> Count {
        if self.tests_next() {
            let iterations = self.emit_iterations(b, Type::I32, true);
            return Count { iterations, is_valid: b.cmp(self.cond, self.counter.start, self.bound) };
        }
        let iterations = self.emit_iterations(b, Type::I64, false);
        Count { is_valid: b.cmp_const(Cond::Le, iterations, i32::MAX.into()), iterations: b.trunc(iterations) }
    }

    /// How far the furthest value that the test can see stays from wrapping. If this is not negative, the count is exact.
    pub fn headroom(&self, bound: Polynomial, step: &Polynomial) -> Polynomial {
        let direction = if self.is_rising() { 1 } else { -1 };
        let furthest = (bound + step).times(direction).plus(i32::from(self.is_inclusive()) - 1);
        Polynomial::constant(if self.is_rising() { i64::from(i32::MAX) } else { 1 << 31 }) - &furthest
    }

    /// That the count is exact. A variable step is computed here, and must lead towards the bound.
    pub fn is_exact_if(&self, b: &mut Builder) -> Condition {
        if self.is_exact {
            return Condition::ALWAYS;
        }
        let [bound, step] = [self.bound, self.counter.step.emit(b)].map(|value| Polynomial::of_value(b.f, value));
        let advance = step.times(if self.is_rising() { 1 } else { -1 }).plus(-1);
        let any_int = |_| (i32::MIN.into(), i32::MAX.into());
        Condition::all([self.headroom(bound, &step), advance].map(|it| Condition::non_negative(it, &any_int)))
    }
}

/// How often a rotated loop runs at least, unless it takes an early exit.
#[derive(Clone, Copy)]
pub struct Count {
    /// An `i32`, to be read without a sign.
    pub iterations: Value,
    /// If this is false, `iterations` means nothing.
    pub is_valid: Value,
}

impl Count {
    /// Computes whether the count is valid, and a condition on the loop's streams holds for all of its iterations.
    pub fn emit_check(self, b: &mut Builder, lp: &Loop, condition: Condition) -> Value {
        let last = b.sub_const(self.iterations, 1);
        let last = b.zext(last);
        Condition::Holds(self.is_valid).and(condition).emit_for(b, lp, last)
    }
}

/// Computes how many of `first`, `first + step` and so on compare to `bound` as `cond` says, before one fails to and if
/// none wraps. A variable step that leads away from the bound gives 0. The count is at most 2^32: an `i64` holds it,
/// and an `i32` its low bits, to be read without a sign. `first_passes` says that it is known not to be 0.
pub fn emit_trip_count(
    b: &mut Builder,
    ty: Type,
    (first, cond, bound): (Value, Cond, Value),
    step: &Linear,
    first_passes: bool,
) -> Value {
    let is_rising = matches!(cond, Cond::Lt | Cond::Le) || (cond == Cond::Ne && step.constant > 0);
    let (low, high) = if is_rising { (first, bound) } else { (bound, first) };
    let (is_inclusive, is_unit) = (matches!(cond, Cond::Le | Cond::Ge), matches!(step.as_constant(), Some(1 | -1)));
    // The difference of two ints in order fits 32 bits, and so does the distance round to an equal one.
    if cond == Cond::Ne || (ty == Type::I32 && is_unit && (first_passes || !is_inclusive)) {
        let high = if first_passes || cond == Cond::Ne { high } else { b.binary(Op::Max, high, low) };
        let distance = b.sub(high, low);
        return if ty == Type::I64 { b.zext(distance) } else { b.add_const(distance, is_inclusive.into()) };
    }
    let (low, high) = (b.sext(low), b.sext(high));
    let distance = b.sub(high, low);
    let distance = b.add_const(distance, is_inclusive.into());
    let distance = if first_passes { distance } else { b.binary_const(Op::Max, distance, 0) };
    let step = step.emit(b);
    let step = b.sext(step);
    let pace = if is_rising { step } else { b.neg(step) };
    let count = divide_rounding_up(b, distance, pace);
    if ty == Type::I64 { count } else { b.trunc(count) }
}

/// For an `i64` that is not negative. It gives 0 unless the divisor is positive.
fn divide_rounding_up(b: &mut Builder, dividend: Value, divisor: Value) -> Value {
    if b.f.as_const(divisor) == Some(1) {
        return dividend;
    }
    let (rounding, zero) = (b.add_const(divisor, -1), b.f.constant(Type::I64, 0));
    let raised = b.add(dividend, rounding);
    if let Some(power) = b.f.as_const(divisor).filter(|&it| it > 0 && it.count_ones() == 1) {
        return b.lshr_const(raised, power.ilog2().into());
    }
    let (is_positive, quotient) = (b.cmp(Cond::Gt, divisor, zero), b.binary(Op::Div, raised, divisor));
    b.select(is_positive, quotient, zero)
}

/// Whether every loop inside this one has a constant count or is a window, so that the nest may get unrolled.
pub fn has_fixed_inner_loops(f: &Function, loops: &AllLoops, lp: &Loop) -> bool {
    let is_fixed = |counted: Counted| counted.constant_back_edges(f).is_some() || counted.window(f).is_some();
    let mut inner = lp.headers().filter(|&header| header != lp.header);
    inner.all(|header| loops.headed_by(header).and_then(|it| Counted::of(f, it)).is_some_and(is_fixed))
}

/// The ranges of a function's values, sharpened by what its loops and the whole program show.
pub fn value_ranges(f: &Function) -> Ranges {
    Ranges::new(f, &monotone_counters(f), |value| Interval::known(f, value))
}

/// The counters that their loops' tests keep from wrapping.
pub fn monotone_counters(f: &Function) -> Monotone {
    let mut counters = Table::default();
    for lp in Loop::already_canonical(f).iter() {
        let is_bounded = |counted: &Counted| counted.is_exact && counted.cond != Cond::Ne;
        // A rotated loop tests the stepped counter, so its first step goes untested.
        let tests_counter = |counted: &Counted| {
            let first =
                f.as_const(counted.counter.start).zip(counted.step()).map(|(start, step)| start + i64::from(step));
            counted.offset.as_constant() == Some(0)
                || (counted.offset == counted.counter.step && first.is_some_and(|first| i32::try_from(first).is_ok()))
        };
        if let Some(counted) = Counted::of(f, lp).filter(is_bounded).filter(tests_counter) {
            counters[counted.counter.phi] = Some((counted.counter.start, counted.is_rising()));
        }
    }
    counters
}
