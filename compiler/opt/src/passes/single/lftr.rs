//! Linear function test replacement: when a loop's counter is left with nothing to do but end the loop, a pointer
//! that moves in step takes over the test.
//!
//! ```text
//! do { *p; p += 4; i += 1 } while (i < n)      =>      end = p + 4 * (n - i);  do { *p; p += 4 } while (p != end)
//! ```

use std::cell::LazyCell;

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use crate::Context;
use crate::loops::{Counted, Loop, constant_step, value_ranges};

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let loops = Loop::innermost(f);
    let ranges = LazyCell::new(|| value_ranges(f));
    let plan = |lp: &Loop| {
        let counted =
            Counted::at(f, lp, lp.latch).filter(|counted| counted.is_exact && !f.hints(lp.header).remainder)?;
        let pointer = stand_in(f, lp, &counted)?;
        let is_seen_outside = [counted.counter.phi, counted.counter.next]
            .iter()
            .flat_map(|&v| f.users(v))
            .any(|user| lp.is_invariant(f, user));
        let is_entered = counted.is_guarded(f, lp, &ranges);
        let is_cheap = counted.step()?.unsigned_abs().is_power_of_two() || counted.constant_back_edges(f).is_some();
        (!is_seen_outside && is_cheap).then_some((counted, pointer, is_entered))
    };
    let plans: Vec<_> = loops.iter().map(plan).collect();
    for (lp, (counted, (pointer, bytes), is_entered)) in
        loops.iter().zip(&plans).filter_map(|(lp, plan)| Some((lp, plan.as_ref()?)))
    {
        let (preheader, start, next) = (lp.preheader(f), lp.initial(f, *pointer), lp.next(f, *pointer));
        let b = &mut Builder::at_end(f, preheader);
        let trips = counted.emit_iterations(b, Type::I64, *is_entered);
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
        |phi: Value| Some((phi, constant_step(f, &lp.forest, phi).filter(|it| f.ty(phi) == Type::Ptr && it.1 != 0)?.1));
    f.phis(lp.header).find_map(step).filter(|&(_, bytes)| is_spare && f.has_one_use(test) && bytes.abs() < 1 << 30)
}
