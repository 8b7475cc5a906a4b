//! Leaves to the first round of a loop the inner loops and the stores that all later rounds would only repeat.
//!
//! A store is *settled* if it runs in every round with the same operands, and nothing else writes its words. An inner
//! loop is repeated if it runs in every round from the same inputs, and reads only what is unchanged or settled by then.
//! It may also add to sums from outside: each of those gains what it gained in the first round.
//!
//! ```text
//! for r { t[0] = x; for i { s += t[i] }  rest }      =>      t[0] = x; g = sum of t; s += g; rest
//!                                                            for the other r { s += g; rest }
//! ```

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Function, Op, Type, Value};

use crate::Context;
use crate::algebra::Linear;
use crate::analysis::{Alias, Location, Memory, Weights};
use crate::edit::remove_dead_paths;
use crate::loops::{AllLoops, Loop, inputs, readers, spans_recursion};

/// Each one costs a copy of a loop, and a new analysis of the function.
const MAX_LOOPS: usize = 4;
const MAX_SIZE: usize = 400;
/// Each result takes a register throughout the later rounds.
const MAX_RESULTS: usize = 4;

#[derive(Default)]
struct Plan<'a> {
    /// The settled stores, in the round's own blocks and in its repeated loops.
    settled: FxHashSet<Value>,
    repeated: Vec<&'a Loop>,
    /// The phis after the repeated loops, each with the part of it that the starts of the sums make up.
    results: Vec<(&'a Loop, Value, Linear)>,
}

/// A store with its place, or a call that has an effect.
type Writer = (Value, Option<Location>);

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    for count in 0..MAX_LOOPS {
        let loops = Loop::all(f);
        let found = loops.iter().rev().find_map(|lp| Some((lp, Plan::of(f, memory, lp, &loops)?)));
        let Some((lp, plan)) = found else { return count > 0 };
        cx.applied(lp.line(f), "work that every round repeats is left to the first");
        plan.apply(f, lp);
    }
    true
}

impl<'a> Plan<'a> {
    fn of(f: &Function, memory: &Memory, lp: &Loop, loops: &'a AllLoops) -> Option<Plan<'a>> {
        let is_candidate = !lp.is_innermost() && !f.hints(lp.header).remainder && lp.size(f) <= MAX_SIZE;
        if !is_candidate || spans_recursion(f, memory, lp) || lp.insts(f).any(|inst| memory.is_timer(f, inst)) {
            return None;
        }
        let effects = lp.insts(f).filter(|&inst| memory.has_effect(f, inst));
        let writers: Vec<Writer> = effects.map(|inst| (inst, memory.location(f, inst))).collect();
        let mut plan = Plan::default();
        // These blocks come in the order in which they run, so what is settled so far precedes the block in hand.
        for &block in lp.blocks().iter().filter(|&&block| lp.always_runs(block)) {
            if lp.forest.innermost(block) == Some(lp.id) {
                plan.settled.extend(f.insts(block).filter(|&inst| is_settled(f, memory, lp, inst, &writers)));
            } else if let Some(inner) = loops.headed_by(block).filter(|it| it.forest.parent(it.id) == Some(lp.id)) {
                plan.add_if_repeated(f, memory, lp, inner, &writers);
            }
        }
        // A loop that merely gives the same results needs no copy of the round; see `invariant-loops`.
        let needs_copy = !plan.settled.is_empty() || plan.results.iter().any(|result| !result.2.terms.is_empty());
        (needs_copy && !plan.repeated.is_empty() && plan.results.len() <= MAX_RESULTS).then_some(plan)
    }

    fn add_if_repeated(&mut self, f: &Function, memory: &Memory, lp: &Loop, inner: &'a Loop, writers: &[Writer]) {
        let Some(results) = results_if_alike(f, lp, inner) else { return };
        let (own, others): (Vec<&Writer>, Vec<&Writer>) = writers.iter().partition(|it| inner.contains(f.home(it.0)));
        let is_only_writer = |(_, place): &&Writer| {
            place.as_ref().is_some_and(|place| others.iter().all(|other| !memory.may_write(f, other.0, place.root)))
        };
        let sees_the_same =
            |reader| writers.iter().all(|it| self.settled.contains(&it.0) || !memory.may_feed(f, it.0, reader));
        if own.iter().all(is_only_writer) && readers(f, inner).into_iter().all(sees_the_same) {
            self.settled.extend(own.iter().map(|writer| writer.0));
            self.repeated.push(inner);
            self.results.extend(results.into_iter().map(|(phi, start)| (inner, phi, start)));
        }
    }

    fn apply(&self, f: &mut Function, lp: &Loop) {
        // Peeling makes what a phi is given in the first round its initial value.
        let mut carriers = Vec::new();
        for (_, result, start) in &self.results {
            let carrier = f.add_phi(lp.header, f.ty(*result));
            let gain = combine(&mut Builder::at_end(f, lp.latch), Op::Sub, *result, start);
            f.set_incoming(carrier, lp.latch, gain);
            carriers.push(carrier);
        }
        lp.peel(f, 1);

        let bypasses: Vec<_> = self.repeated.iter().map(|inner| (inner.preheader(f), inner.exits[0].1)).collect();
        let forks: Vec<_> = self.results.iter().map(|result| result.0.preheader(f)).collect();
        for (fork, exit) in bypasses {
            f.set_jump(fork, exit);
        }
        for (((_, result, start), carrier), fork) in self.results.iter().zip(carriers).zip(forks) {
            let gain = lp.initial(f, carrier);
            let value = combine(&mut Builder::at_end(f, fork), Op::Add, gain, start);
            f.set_incoming(*result, fork, value);
            f.remove(carrier);
        }
        for store in lp.insts(f).filter(|inst| self.settled.contains(inst)).collect::<Vec<_>>() {
            f.remove(store);
        }
        remove_dead_paths(f);
    }
}

fn is_settled(f: &Function, memory: &Memory, lp: &Loop, inst: Value, writers: &[Writer]) -> bool {
    let is_fixed_store = f.op(inst) == Op::Store && f.args(inst).iter().all(|&arg| lp.is_invariant(f, arg));
    let Some(place) = is_fixed_store.then(|| memory.location(f, inst)).flatten() else { return false };
    writers.iter().filter(|other| other.0 != inst).all(|(other, other_place)| match other_place {
        Some(other_place) => memory.alias(f, &place, other_place) == Alias::No,
        None => !memory.may_write(f, *other, place.root),
    })
}

/// If, memory aside, the inner loop runs alike in all rounds: each phi after it, with the part that its sums started as.
fn results_if_alike(f: &Function, lp: &Loop, inner: &Loop) -> Option<Vec<(Value, Linear)>> {
    let &[(from, exit)] = inner.exits.as_slice() else { return None };
    let is_own = |value| !inner.is_invariant(f, value) || lp.is_invariant(f, value);
    let is_plain = f.phis(exit).all(|phi| f.ty(phi) != Type::Ptr && is_own(f.incoming(phi, from)));
    if !is_plain || !lp.always_runs(exit) || !lp.contains(exit) || !inputs(f, inner).all(|it| lp.is_invariant(f, it)) {
        return None;
    }
    let mut results: Vec<(Value, Linear)> = f.phis(exit).map(|phi| (phi, Linear::default())).collect();
    for sum in f.phis(inner.header).filter(|&phi| !lp.is_invariant(f, inner.initial(f, phi))) {
        let weights = Weights::new(f, sum, inner.blocks(), |_| None).filter(|it| it.of(inner.next(f, sum)) == 1)?;
        for (result, start) in &mut results {
            start.add_term(inner.initial(f, sum), weights.of(f.incoming(*result, from)));
        }
    }
    Some(results)
}

fn combine(b: &mut Builder, op: Op, value: Value, start: &Linear) -> Value {
    if start.terms.is_empty() {
        return value;
    }
    let start = start.emit(b);
    b.binary(op, value, start)
}
