//! Runs only the last round of a counted loop in which each round overwrites what the one before it did.
//!
//! A round may use nothing that an earlier one left, in variables or in memory, and must write the same places as all
//! others. If the rounds are all alike they may also keep a minimum or a maximum, or add to a sum, which then gains a
//! multiple of what the one round added. The loop starts with its counters advanced, so it is its own fallback.
//!
//! ```text
//! for r in 0..n { for i { c[i] = a[i] * b[i] } }      =>      if (n > 0) for i { c[i] = a[i] * b[i] }
//! ```

mod cover;
mod variation;

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use self::variation::Variation;
use crate::Context;
use crate::algebra::Linear;
use crate::analysis::{Memory, Weights};
use crate::edit::Region;
use crate::loops::{Condition, Counted, InductionVariable, Loop};

const MAX_PHIS: usize = 32;

struct Plan {
    counted: Counted,
    counters: Vec<InductionVariable>,
    sums: Vec<Value>,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let (loops, ranges) = (Loop::all(f), OnceCell::new());
    let (mut changed, mut single_rounds) = (false, Vec::new());
    for lp in loops.iter() {
        let Some(plan) = Plan::of(f, memory, lp) else { continue };
        let is_covered = cover::condition(f, memory, lp, &loops, &ranges);
        if is_covered.is_never() {
            continue;
        }
        cx.applied(lp.line(f), "only the last round of the loop runs");
        let mut b = Builder::at_end(f, lp.preheader(f));
        let guard = plan.counted.is_exact_if(&mut b).and(is_covered).emit(&mut b);
        plan.skip_rounds(f, lp, guard);
        if f.as_const(guard) == Some(1) && plan.counted.exiting == lp.header && lp.latch != lp.header {
            plan.pin_counter(f, lp);
            single_rounds.push(lp);
        }
        changed = true;
    }
    single_rounds.into_iter().for_each(|lp| straighten(f, lp));
    changed
}

impl Plan {
    fn of(f: &Function, memory: &Memory, lp: &Loop) -> Option<Plan> {
        let &[(exiting, _)] = lp.exits.as_slice() else { return None };
        let is_regular = lp.always_runs(exiting) && lp.forest.innermost(exiting) == Some(lp.id);
        let counted = Counted::at(f, lp, exiting).filter(|_| is_regular && !f.hints(lp.header).remainder)?;
        let is_seen = |inst| memory.summary(f, inst).is_some_and(|summary| summary.io || summary.diverges);
        let phis = f.phi_list(lp.header);
        if counted.constant_back_edges(f).is_some_and(|count| count < 2)
            || phis.len() > MAX_PHIS
            || lp.insts(f).any(is_seen)
        {
            return None;
        }
        let counters: Vec<InductionVariable> = InductionVariable::all(f, lp);
        let variation = Variation::of(f, memory, lp, &counters)?;
        let mut sums = Vec::new();
        for phi in phis.into_iter().filter(|&phi| counters.iter().all(|counter| counter.phi != phi)) {
            if !variation.last_round_decides(f, lp, phi) {
                let (weights, next) = (Weights::new(f, phi, lp.blocks(), |_| None)?, lp.next(f, phi));
                (weights.of(next) == 1 && variation.is_alike(next)).then(|| sums.push(phi))?;
            }
        }
        Some(Plan { counted, counters, sums })
    }

    fn skip_rounds(&self, f: &mut Function, lp: &Loop, guard: Value) {
        let preheader = lp.preheader(f);
        let mut b = Builder::at_end(f, preheader);
        let count = self.counted.emit_back_edges(&mut b, Type::I32);
        let (runs, all_but_one, zero) = (b.cmp_const(Cond::Ne, count, 0), b.add_const(count, -1), b.f.int(0));
        let skips = Condition::tests(b.f, &[guard, runs]).emit(&mut b);
        let skipped = b.select(skips, all_but_one, zero);
        for counter in &self.counters {
            let start = counter.emit_after(&mut b, skipped);
            b.f.set_incoming(counter.phi, preheader, start);
        }
        let mut b = Builder::at_end(f, lp.latch);
        for &sum in &self.sums {
            let next = lp.next(b.f, sum);
            let gain = b.sub(next, sum);
            let missed = b.mul(gain, skipped);
            let total = b.add(next, missed);
            b.f.set_incoming(sum, lp.latch, total);
        }
    }

    /// The one round that is left sees the last value that passes the test, which is often a constant.
    fn pin_counter(&self, f: &mut Function, lp: &Loop) {
        let Some(step @ (1 | -1)) = self.counted.counter.step.as_constant() else { return };
        let short = Linear::constant(if self.counted.is_inclusive() { 0 } else { step });
        let last = Linear::of(f, self.counted.bound).plus(&short, -1).plus(&self.counted.offset, -1);
        let last = last.emit(&mut Builder::at_end(f, lp.preheader(f)));
        let is_in_body = |block| block != lp.header && lp.contains(block);
        f.replace_uses_where(self.counted.counter.phi, last, |f, used| is_in_body(f.use_block(used)));
    }
}

/// Sends the one back edge that is left to a copy of the header that always exits, so that no loop remains.
fn straighten(f: &mut Function, lp: &Loop) {
    let next: FxHashMap<Value, Value> = f.phis(lp.header).map(|phi| (phi, lp.next(f, phi))).collect();
    let last_test = Region::capture(f, &[lp.header]).paste(f, next).block(lp.header);
    debug_assert_eq!(f.op(f.terminator(last_test)), Op::Branch);
    f.set_jump(last_test, lp.exits[0].1);
    f.redirect(lp.latch, lp.header, last_test);
}
