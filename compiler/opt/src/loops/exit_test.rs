//! Linear function test replacement: when a loop's counter is left with nothing to do but end the loop, a pointer
//! that moves in step takes over the test.

use sysyc_ir::{Builder, Cond, Function, Op, Value};

use crate::Context;
use crate::analysis::{Counted, Ranges};
use crate::transform::Loop;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let loops = Loop::innermost(f);
    let ranges = std::cell::LazyCell::new(|| Ranges::new(f));
    let plan = |lp: &Loop| {
        let counted =
            Counted::at(f, lp, lp.latch).filter(|counted| counted.is_exact && !f.hints(lp.header).remainder)?;
        let pointer = stand_in(f, lp, &counted)?;
        let is_seen_outside = [counted.counter.phi, counted.counter.next]
            .iter()
            .flat_map(|&v| f.users(v))
            .any(|user| lp.is_invariant(f, user));
        let is_entered = is_guarded(f, lp, &counted, &ranges);
        let is_cheap = counted.step()?.unsigned_abs().is_power_of_two() || counted.constant_back_edges(f).is_some();
        (!is_seen_outside && is_cheap).then_some((counted, pointer, is_entered))
    };
    let plans: Vec<_> = loops.iter().map(plan).collect();
    for (lp, (counted, (pointer, bytes), is_entered)) in
        loops.iter().zip(&plans).filter_map(|(lp, plan)| Some((lp, plan.as_ref()?)))
    {
        let (preheader, start, next) = (lp.preheader(f), lp.initial(f, *pointer), lp.next(f, *pointer));
        let b = &mut Builder::at_end(f, preheader);
        let trips = emit_trips(b, counted, *is_entered);
        let distance = b.mul_const(trips, *bytes);
        let end = b.binary(Op::PtrAdd, start, distance);
        let goes_on = Builder::at_end(f, lp.latch).cmp(Cond::Ne, next, end);
        f.set_branch(lp.latch, goes_on, lp.header, counted.exit);
    }
    plans.iter().any(Option::is_some)
}

/// A pointer phi and its step in bytes, if inside the loop the counter only steps and is tested.
pub(super) fn stand_in(f: &Function, lp: &Loop, counted: &Counted) -> Option<(Value, i64)> {
    let (test, ..) = f.branch(counted.exiting)?;
    let cycle = [counted.counter.phi, counted.counter.next, test];
    let is_spare = cycle[..2]
        .iter()
        .flat_map(|&value| f.users(value))
        .all(|user| cycle.contains(&user) || lp.is_invariant(f, user));
    let step =
        |phi: Value| f.as_binary_const(lp.next(f, phi), Op::PtrAdd).filter(|&(base, bytes)| base == phi && bytes != 0);
    f.phis(lp.header).find_map(step).filter(|&(_, bytes)| is_spare && f.has_one_use(test) && bytes.abs() < 1 << 30)
}

/// Whether the loop steps by one, and is entered only if its test holds for the counter's start, as after rotation.
pub(super) fn is_guarded(f: &Function, lp: &Loop, counted: &Counted, ranges: &Ranges) -> bool {
    let tests_next = matches!(counted.step(), Some(1 | -1)) && counted.offset.as_constant() == counted.step();
    let guard_holds =
        || ranges.compare(f, counted.cond, counted.counter.start, counted.bound, lp.preheader(f)) == Some(true);
    tests_next && counted.cond != Cond::Ne && guard_holds()
}

/// How often the body of a rotated loop runs if nothing wraps, as an `i64`. A guard makes that a plain difference.
pub(super) fn emit_trips(b: &mut Builder, counted: &Counted, is_guarded: bool) -> Value {
    if !is_guarded {
        let back_edges = counted.emit_back_edges(b);
        return b.add_const(back_edges, 1);
    }
    let (start, bound) = (b.sext(counted.counter.start), b.sext(counted.bound));
    let distance = if counted.is_rising() { b.sub(bound, start) } else { b.sub(start, bound) };
    b.add_const(distance, matches!(counted.cond, Cond::Le | Cond::Ge).into())
}
