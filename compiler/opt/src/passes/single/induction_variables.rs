//! Brings the test of each counted loop to the form of a `Level`, so that no later pass depends on how it was spelled.
//!
//! ```text
//! while (i + k < n)                   =>      j = i + k;  while (j < n)       with i = j - k
//! while (i != n)                      =>      while (i < n)                   if i starts at or below n
//! i = x - 1;  while (i <= x + 1)      =>      j = 0;  while (j <= 2)          with i = x - 1 + j
//! while (i < n) { ..; i = i + s }     =>      k = 0;  while (k < trips)       with i still stepping beside k
//! ```
//!
//! The first is exact, wrapping and all. Where nothing proves the condition of the second, a guard checks it, and a
//! copy of the loop stays for a counter that really goes round. The third needs ranges to show that nothing wraps. The
//! fourth is for loops that two cores can then share, such as those over the blocks of a Fourier transform. It has a guard.

use std::cell::LazyCell;

use sysyc_ir::{Block, Builder, Cond, Function, Machine, Op, Type, Value};

use crate::Context;
use crate::algebra::{Linear, symbol};
use crate::analysis::{Memory, Ranges};
use crate::edit::remove_if_unused;
use crate::loops::{
    Condition, Counted, Evolution, InductionVariable, Loop, emit_is_short, has_fixed_inner_loops, value_ranges, work,
};

/// A larger loop is not copied.
const MAX_GUARDED_SIZE: usize = 600;
/// Issue slots in an iteration, beside which it costs little to divide for the count and to step a second counter.
const MIN_STRIDE_WORK: u32 = 30;
/// A wider window is not going to be unrolled, and gains nothing from a counter of its own.
const MAX_WINDOW: u32 = 9;
/// An access that moves in each of so many iterations would leave its object.
const TOO_MANY_TRIPS: i64 = 1 << 30;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    // Outer loops first, since each may add a block to those around it.
    let shifted = Loop::all(f).iter().rev().filter(|lp| shift_counter(f, lp).is_some()).count();
    let has_windows = count_windows_from_zero(f);
    let may_be_shared = cx.machine().cores > 1 && !memory.effects.calls.is_recursive(memory.id);
    let has_strides = may_be_shared && count_strides(f, memory, cx.machine());
    order_tests(f, memory) || shifted > 0 || has_windows || has_strides
}

/// Gives a counter of its own to each loop whose step is no constant, if it has much to do in an iteration.
fn count_strides(f: &mut Function, memory: &Memory, machine: Machine) -> bool {
    let mut counted_around: Vec<&Loop> = Vec::new();
    let loops = Loop::all(f);
    for lp in loops.iter().rev().filter(|lp| lp.height() <= 2 && lp.exits.len() == 1 && lp.header != lp.latch) {
        let is_plain = |it: &Counted| it.step().is_none() && it.offset.as_constant() == Some(0);
        let Some(counted) = Counted::at(f, lp, lp.header).filter(is_plain) else { continue };
        let is_light = lp.is_innermost() && work(f, lp.insts(f), machine) < MIN_STRIDE_WORK;
        let is_copy = f.hints(lp.header).remainder || counted_around.iter().any(|outer| outer.contains(lp.header));
        if is_light || is_copy || prints(f, memory, lp) || lp.size(f) > MAX_GUARDED_SIZE {
            continue;
        }
        counted_around.push(lp);
        let b = &mut Builder::at_end(f, lp.preheader(f));
        let trips = counted.emit_back_edges(b, Type::I64);
        let fits = Condition::Holds(b.cmp_const(Cond::Le, trips, i32::MAX.into()));
        let (holds, trips) = (counted.is_exact_if(b).and(fits).emit(b), b.trunc(trips));
        lp.guard(f, lp.blocks(), holds);
        let new = add_counter(f, lp, &counted.counter, (&Linear::constant(0), 0), 1);
        let goes_on = Builder::at_end(f, lp.header).cmp(Cond::Lt, new, trips);
        let test = f.arg(f.terminator(lp.header), 0);
        let body = f.succs(lp.header)[usize::from(f.succs(lp.header)[0] == counted.exit)];
        f.set_branch(lp.header, goes_on, body, counted.exit);
        remove_if_unused(f, test);
    }
    !counted_around.is_empty()
}

/// Makes the tested value the counter, and works the old counter out from it.
fn shift_counter(f: &mut Function, lp: &Loop) -> Option<()> {
    let ((test, ..), &(_, exit)) = (f.branch(lp.header)?, lp.exits.iter().find(|exit| exit.0 == lp.header)?);
    let (Op::Cmp(_), &[x, y]) = (f.op(test), f.args(test)) else { return None };
    let (tested, _) = [(x, y), (y, x)].into_iter().find(|pair| lp.is_invariant(f, pair.1) && f.ty(x) == Type::I32)?;
    let sum = lp.linear(f, tested);
    let old = InductionVariable::of(f, lp, sum.values().find(|&value| !lp.is_invariant(f, value))?)?;
    let (sign, body) = (sum.factor(old.phi), *f.succs(lp.header).iter().find(|&&succ| succ != exit)?);
    let offset = sum.plus(&symbol(old.phi), sign.wrapping_neg());
    let step = old.step.as_constant().filter(|_| tested != old.phi && matches!(sign, 1 | -1) && body != lp.header)?;
    if !offset.values().all(|value| lp.is_invariant(f, value)) {
        return None;
    }
    let new = add_counter(f, lp, &old, (&offset, sign), step.wrapping_mul(sign));
    f.replace_uses(tested, new);
    remove_if_unused(f, tested);
    replace_counter(f, lp, old.phi, &symbol(new).plus(&offset, -1).times(sign), (body, exit));
    Some(())
}

/// Adds a counter that starts at `offset + sign * old`, and steps by `step`.
fn add_counter(
    f: &mut Function,
    lp: &Loop,
    old: &InductionVariable,
    (offset, sign): (&Linear, i32),
    step: i32,
) -> Value {
    let (preheader, new) = (lp.preheader(f), f.add_phi(lp.header, Type::I32));
    let start = offset.clone().plus(&Linear::of(f, old.start), sign).emit(&mut Builder::at_end(f, preheader));
    let next = Builder::at_end(f, lp.latch).add_const(new, step.into());
    f.set_incoming(new, preheader, start);
    f.set_incoming(new, lp.latch, next);
    new
}

fn replace_counter(f: &mut Function, lp: &Loop, old: Value, restored: &Linear, (body, exit): (Block, Block)) {
    // The header should do nothing but test, so the body and the exit each get their own copy.
    let after = f.split_edge(lp.header, exit);
    for block in [lp.header, after, body] {
        let first = f.first_non_phi(block);
        let value = restored.emit(&mut Builder::before(f, first));
        f.copy_variables(old, value);
        f.replace_uses_where(old, value, |f, used| block == body || f.use_block(used) == block);
        remove_if_unused(f, value);
    }
    f.remove(old);
}

/// Gives constant bounds to the short loops whose ends lie a constant apart.
fn count_windows_from_zero(f: &mut Function) -> bool {
    let loops = Loop::all(f);
    let ranges = LazyCell::new(|| value_ranges(f));
    let is_window = |lp: &&Loop| {
        window(f, lp).is_some_and(|(counted, span, step)| {
            let start = ranges.at(f, counted.counter.start, lp.preheader(f));
            let reach = i64::from(span) + i64::from(step);
            // Neither the old counter nor the new one, which starts at zero, may wrap.
            [0, start.lo, start.hi].iter().all(|end| i32::try_from(end.saturating_add(reach)).is_ok())
        })
    };
    let windows: Vec<&Loop> =
        loops.iter().rev().filter(is_window).filter(|lp| has_fixed_inner_loops(f, &loops, lp)).collect();
    for &lp in &windows {
        // The loops before it may have replaced the values in its bounds.
        let Some((Counted { counter: old, cond, exit, .. }, span, step)) = window(f, lp) else { continue };
        let body = f.succs(lp.header)[usize::from(f.succs(lp.header)[0] == exit)];
        let (start, test) = (Linear::of(f, old.start), f.arg(f.terminator(lp.header), 0));
        let new = add_counter(f, lp, &old, (&start.clone().times(-1), 1), step);
        let goes_on = Builder::at_end(f, lp.header).cmp_const(cond, new, span.into());
        f.set_branch(lp.header, goes_on, body, exit);
        remove_if_unused(f, test);
        replace_counter(f, lp, old.phi, &start.plus(&symbol(new), 1), (body, exit));
    }
    !windows.is_empty()
}

/// The loop's test, with its span and its step.
fn window(f: &Function, lp: &Loop) -> Option<(Counted, i32, i32)> {
    let counted =
        Counted::at(f, lp, lp.header).filter(|it| lp.header != lp.latch && it.offset.as_constant() == Some(0))?;
    let (span, step) = (counted.window(f)?, counted.step()?);
    (span.unsigned_abs() / step.unsigned_abs() < MAX_WINDOW).then_some((counted, span, step))
}

fn order_tests(f: &mut Function, memory: &Memory) -> bool {
    let loops = Loop::all(f);
    let ranges = LazyCell::new(|| value_ranges(f));
    // Each test, with the loop ahead of which it is checked unless it is proved.
    let mut plans: Vec<(&Loop, Counted, Option<&Loop>)> = Vec::new();
    for lp in loops.iter().rev().filter(|lp| lp.header != lp.latch && !f.hints(lp.header).remainder) {
        let is_plain = |counted: &Counted| counted.cond == Cond::Ne && counted.offset.as_constant() == Some(0);
        let Some(counted) = Counted::at(f, lp, lp.header).filter(is_plain) else { continue };
        let ends = [counted.counter.start, counted.bound];
        let is_ordered = ranges.compare(f, in_order(&counted), ends[0], ends[1], lp.preheader(f)) == Some(true);
        if is_ordered || cannot_go_round(f, memory, &ranges, lp, &counted) {
            plans.push((lp, counted, None));
            continue;
        }
        let may_gain = |outer: &Loop| outer.size(f) <= MAX_GUARDED_SIZE && !prints(f, memory, outer);
        let scope = loops
            .around(lp.header)
            .take_while(|it| ends.iter().all(|&end| it.is_invariant(f, end)) && may_gain(it))
            .last();
        // A scope inside another waits for the next round.
        let is_free = |scope: &&Loop| {
            plans
                .iter()
                .filter_map(|plan| plan.2)
                .all(|it| it.id == scope.id || !(it.contains(scope.header) || scope.contains(it.header)))
        };
        if let Some(scope) = scope.filter(is_free) {
            plans.push((lp, counted, Some(scope)));
        }
    }
    for scope in loops.iter() {
        let checked = plans.iter().filter(|plan| plan.2.is_some_and(|it| it.id == scope.id));
        let b = &mut Builder::at_end(f, scope.preheader(f));
        let tests: Vec<Value> = checked.map(|(_, it, _)| b.cmp(in_order(it), it.counter.start, it.bound)).collect();
        if !tests.is_empty() {
            let holds = Condition::tests(b.f, &tests).emit(b);
            scope.guard(f, scope.blocks(), holds);
        }
    }
    for (lp, counted, _) in &plans {
        let step = counted.step().expect("a step of one");
        let goes_on = emit_is_short(&mut Builder::at_end(f, lp.header), counted.counter.phi, step, counted.bound);
        let (exit, body) = (counted.exit, f.succs(lp.header)[usize::from(f.succs(lp.header)[0] == counted.exit)]);
        f.set_branch(lp.header, goes_on, body, exit);
    }
    !plans.is_empty()
}

fn in_order(counted: &Counted) -> Cond {
    if counted.is_rising() { Cond::Le } else { Cond::Ge }
}

fn prints(f: &Function, memory: &Memory, lp: &Loop) -> bool {
    lp.insts(f).any(|inst| memory.summary(f, inst).is_some_and(|summary| summary.io || summary.diverges))
}

/// Whether a counter that started past its bound would take so long to come round that an access left its object.
fn cannot_go_round(f: &Function, memory: &Memory, ranges: &Ranges, lp: &Loop, counted: &Counted) -> bool {
    let evolution = Evolution::new(f, lp);
    let moves = |(pointer, _)| {
        evolution.stream(f, pointer).and_then(|stream| stream.stride()).is_some_and(|stride| stride != 0)
    };
    let walks = lp.insts(f).filter(|&inst| lp.always_runs(f.home(inst))).filter_map(|inst| f.access(inst)).any(moves);
    let [start, bound] = [counted.counter.start, counted.bound].map(|end| ranges.at(f, end, lp.preheader(f)));
    let start = start.intersection(ranges.at(f, counted.counter.phi, lp.latch));
    let past = if counted.is_rising() { start.hi.saturating_sub(bound.lo) } else { bound.hi.saturating_sub(start.lo) };
    walks && lp.exits.len() == 1 && !prints(f, memory, lp) && past <= (1 << 32) - TOO_MANY_TRIPS
}
