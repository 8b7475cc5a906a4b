//! Scalar evolution: which ints and pointers change by the same step in every iteration of a loop.
//! These are the affine chains of recurrences of Bachmann, Wang and Zima, modulo 2^32.

use rustc_hash::FxHashMap;
use sysyc_ir::{Builder, Function, Op, Type, Value};

use super::{Address, Linear, Location};
use crate::transform::Loop;

/// How deep products such as `(i * n + j) * m` are followed.
const MAX_PRODUCT_DEPTH: u32 = 4;

/// An `i32` phi of the header that gains an invariant step in each iteration.
#[derive(Clone, Debug)]
pub struct Counter {
    pub phi: Value,
    pub start: Value,
    /// What the latch passes back.
    pub next: Value,
    /// In values from outside the loop.
    pub step: Linear,
}

impl Counter {
    pub fn of(f: &Function, lp: &Loop, phi: Value) -> Option<Counter> {
        if f.op(phi) != Op::Phi || f.ty(phi) != Type::I32 || f.block_of(phi) != Some(lp.header) {
            return None;
        }
        let (start, next) = (lp.initial(f, phi), lp.next(f, phi));
        let mut step = lp.linear(f, next);
        step.add_term(phi, -1);
        let is_invariant = step.values().all(|value| lp.is_invariant(f, value));
        is_invariant.then_some(Counter { phi, start, next, step })
    }
}

pub struct Evolution<'a> {
    lp: &'a Loop,
    counters: FxHashMap<Value, Counter>,
}

impl<'a> Evolution<'a> {
    pub fn new(f: &Function, lp: &'a Loop) -> Self {
        Evolution { lp, counters: f.phis(lp.header).filter_map(|phi| Some((phi, Counter::of(f, lp, phi)?))).collect() }
    }

    pub fn counter(&self, phi: Value) -> Option<&Counter> {
        self.counters.get(&phi)
    }

    /// What an `i32` gains per iteration, in values from outside the loop; zero if it is invariant.
    pub fn step(&self, f: &Function, value: Value) -> Option<Linear> {
        self.step_of_sum(f, &self.lp.linear(f, value), 0)
    }

    /// How many words a pointer advances per iteration.
    pub fn pointer_step(&self, f: &Function, pointer: Value) -> Option<Linear> {
        let Address { base, words } = Address::of(f, pointer);
        self.step_of_sum(f, &words, 0).filter(|_| self.lp.is_invariant(f, base))
    }

    /// Whether a scalar access starts beside an invariant place and then moves away from it, as `a[j]` does from
    /// `a[i]` when `j` starts at `i + 1`. It must run in every iteration, and so stay in bounds and never wrap.
    pub fn avoids(&self, f: &Function, access: Value, place: &Location) -> bool {
        let Some((pointer, _)) = f.access(access).filter(|(_, ty)| ty.bytes() == 4 && place.length == 1) else {
            return false;
        };
        let mut first = Address::of(f, pointer);
        for (phi, factor) in first.words.terms.clone() {
            if let Some(counter) = self.counter(phi) {
                first.words.add_term(phi, factor.wrapping_neg());
                first.words = first.words.plus(&Linear::of(f, counter.start), factor);
            }
        }
        let step = || self.pointer_step(f, pointer).and_then(|step| step.as_constant());
        let leads_away = |gap: i32| gap != 0 && step().is_some_and(|step| step.signum() == gap.signum());
        self.lp.always_runs(f.home(access)) && first.distance_from(&place.address).is_some_and(leads_away)
    }

    fn step_of_sum(&self, f: &Function, sum: &Linear, depth: u32) -> Option<Linear> {
        let add = |total: Linear, &(value, factor)| Some(total.plus(&self.step_of_term(f, value, depth)?, factor));
        sum.terms.iter().try_fold(Linear::default(), add)
    }

    fn step_of_term(&self, f: &Function, value: Value, depth: u32) -> Option<Linear> {
        if self.lp.is_invariant(f, value) {
            return Some(Linear::default());
        }
        if let Some(counter) = self.counter(value) {
            return Some(counter.step.clone());
        }
        let (x, y) = f.as_binary(value, Op::Mul).filter(|_| depth < MAX_PRODUCT_DEPTH)?;
        let (varying, factor) = [(x, y), (y, x)].into_iter().find(|pair| self.lp.is_invariant(f, pair.1))?;
        let step = self.step_of_sum(f, &self.lp.linear(f, varying), depth + 1)?.as_constant()?;
        Some(Linear::of(f, factor).times(step))
    }

    /// Computes, outside of the loop, what a value that has a step is in the first iteration.
    pub fn emit_initial(&self, b: &mut Builder, value: Value) -> Value {
        let mut known: FxHashMap<Value, Value> = self.counters.values().map(|c| (c.phi, c.start)).collect();
        let mut work = vec![value];
        while let Some(&top) = work.last() {
            let is_pending = |value: &Value| !known.contains_key(value) && !self.lp.is_invariant(b.f, *value);
            if !is_pending(&top) {
                work.pop();
            } else if !b.f.op(top).is_pure() {
                // It cancels out, as in `x + i - x`, so any value will do.
                known.insert(top, b.f.constant(b.f.ty(top), 0));
            } else if let Some(pending) = b.f.args(top).iter().copied().find(is_pending) {
                work.push(pending);
            } else {
                let args: Vec<Value> = b.f.args(top).iter().map(|arg| *known.get(arg).unwrap_or(arg)).collect();
                known.insert(top, b.emit(b.f.op(top), b.f.ty(top), &args));
            }
        }
        *known.get(&value).unwrap_or(&value)
    }
}
