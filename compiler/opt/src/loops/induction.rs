//! Induction variables, and scalar evolution: which ints and pointers change by the same step in every iteration of a
//! loop. These are the affine chains of recurrences of Bachmann, Wang and Zima, modulo 2^32.

use rustc_hash::FxHashMap;
use sysyc_ir::{Builder, Function, Loops, Op, Type, Value};

use crate::algebra::{Linear, symbol};
use crate::analysis::{Address, Location, Subscript, subscripts};
use crate::edit::Mapping;
use crate::loops::Loop;

/// How deep products such as `(i * n + j) * m` are followed.
const MAX_PRODUCT_DEPTH: u32 = 4;
/// Constant steps from here on count as unknown, so that small multiples of the others cannot wrap.
const MAX_STEP: u32 = 1 << 20;

/// An `i32` phi of the header that gains an invariant step in each iteration.
#[derive(Clone, Debug)]
pub struct InductionVariable {
    pub phi: Value,
    pub start: Value,
    /// What the latch passes back.
    pub next: Value,
    /// In values from outside the loop.
    pub step: Linear,
}

impl InductionVariable {
    pub fn of(f: &Function, lp: &Loop, phi: Value) -> Option<InductionVariable> {
        if !lp.carries(f, phi) || f.ty(phi) != Type::I32 {
            return None;
        }
        let (start, next) = (lp.initial(f, phi), lp.next(f, phi));
        let mut step = lp.linear(f, next);
        step.add_term(phi, -1);
        let is_invariant = step.values().all(|value| lp.is_invariant(f, value));
        is_invariant.then_some(InductionVariable { phi, start, next, step })
    }

    pub fn all(f: &Function, lp: &Loop) -> Vec<InductionVariable> {
        f.phis(lp.header).filter_map(|phi| InductionVariable::of(f, lp, phi)).collect()
    }

    /// Computes what it holds after a number of iterations.
    pub fn emit_after(&self, b: &mut Builder, iterations: Value) -> Value {
        emit_after(b, self.start, &self.step, iterations)
    }
}

/// Computes `start + iterations * step`. The iterations may be an `i64`.
pub fn emit_after(b: &mut Builder, start: Value, step: &Linear, iterations: Value) -> Value {
    let iterations = if b.f.ty(iterations) == Type::I64 { b.trunc(iterations) } else { iterations };
    let step = step.emit(b);
    let gained = match b.f.as_const(step) {
        Some(step) => b.mul_const(iterations, step),
        None => b.mul(iterations, step),
    };
    b.add(gained, start)
}

/// For an int or a pointer of a loop in any form: what all back edges pass to the phi, if that adds a constant to it,
/// and the constant. A pointer's is in bytes.
pub fn constant_step(f: &Function, forest: &Loops, phi: Value) -> Option<(Value, i64)> {
    let edges = f.preds(f.home(phi)).iter().zip(f.args(phi));
    let mut passed_back = edges.filter(|(pred, _)| forest.is_back_edge(**pred, f.home(phi))).map(|(_, &value)| value);
    let next = passed_back.next().filter(|&next| passed_back.all(|other| other == next))?;
    let (base, step) = f.as_binary_const(next, Op::Add).or(f.as_binary_const(next, Op::PtrAdd))?;
    (base == phi && !f.ty(phi).is_vector()).then_some((next, step))
}

/// An int that gains `step` in each iteration.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Progression {
    /// In values of the loop.
    pub value: Linear,
    pub step: Linear,
}

/// The words that an affine pointer visits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    pub address: Address,
    /// In words.
    pub step: Linear,
}

impl Stream {
    pub fn stride(&self) -> Option<i32> {
        self.step.as_constant().filter(|step| step.unsigned_abs() < MAX_STEP)
    }
}

pub struct Evolution<'a> {
    pub lp: &'a Loop,
    counters: FxHashMap<Value, InductionVariable>,
}

impl<'a> Evolution<'a> {
    pub fn new(f: &Function, lp: &'a Loop) -> Self {
        Evolution { lp, counters: InductionVariable::all(f, lp).into_iter().map(|it| (it.phi, it)).collect() }
    }

    pub fn counter(&self, phi: Value) -> Option<&InductionVariable> {
        self.counters.get(&phi)
    }

    /// What an `i32` gains per iteration, in values from outside the loop; zero if it is invariant.
    pub fn step(&self, f: &Function, value: Value) -> Option<Linear> {
        self.step_of_sum(f, &self.lp.linear(f, value), 0)
    }

    pub fn stream(&self, f: &Function, pointer: Value) -> Option<Stream> {
        let address = Address::of(f, pointer);
        let step = self.step_of_sum(f, &address.words, 0).filter(|_| self.lp.is_invariant(f, address.base))?;
        // A term that only cancels between two subscripts, modulo 2^32, would still move the real pointer.
        let has_step = |it: Subscript| f.ty(it.value) == Type::I64 || self.step(f, it.value).is_some();
        (f.args(pointer).first() == Some(&address.base) || subscripts(f, pointer).all(has_step))
            .then_some(Stream { address, step })
    }

    /// How many words a pointer advances per iteration.
    pub fn pointer_step(&self, f: &Function, pointer: Value) -> Option<Linear> {
        self.stream(f, pointer).map(|stream| stream.step)
    }

    /// A sum with each induction variable replaced by its start.
    pub fn at_start(&self, f: &Function, sum: &Linear) -> Linear {
        sum.substituted(|value| self.counter(value).map_or(symbol(value), |counter| Linear::of(f, counter.start)))
    }

    /// Whether a scalar access starts beside an invariant place and then moves away from it, as `a[j]` does from
    /// `a[i]` when `j` starts at `i + 1`. It must run in every iteration, and so stay in bounds and never wrap.
    pub fn avoids(&self, f: &Function, access: Value, place: &Location) -> bool {
        let Some((pointer, _)) = f.access(access).filter(|(_, ty)| ty.bytes() == 4 && place.length == 1) else {
            return false;
        };
        let Some(Stream { address, step }) = self.stream(f, pointer) else { return false };
        let first = Address { words: self.at_start(f, &address.words), ..address };
        let leads_away = |gap: i32| gap != 0 && step.as_constant().is_some_and(|step| step.signum() == gap.signum());
        self.lp.always_runs(f.home(access)) && first.distance_from(&place.address).is_some_and(leads_away)
    }

    pub fn step_of_sum(&self, f: &Function, sum: &Linear, depth: u32) -> Option<Linear> {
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
        let mut known = Mapping::of(self.counters.values().map(|counter| (counter.phi, counter.start)));
        let mut work = vec![value];
        while let Some(&top) = work.last() {
            let is_pending = |value: &Value| !known.values.contains_key(value) && !self.lp.is_invariant(b.f, *value);
            if !is_pending(&top) {
                work.pop();
            } else if !b.f.op(top).is_pure() {
                // It cancels out, as in `x + i - x`, so any value will do.
                known.values.insert(top, b.f.constant(b.f.ty(top), 0));
            } else if let Some(pending) = b.f.args(top).iter().copied().find(is_pending) {
                work.push(pending);
            } else {
                known.emit(b, top);
            }
        }
        known.value(value)
    }

    /// Like `emit_initial`, for a sum. The result is in values from outside the loop.
    pub fn initial_sum(&self, b: &mut Builder, sum: &Linear) -> Linear {
        sum.substituted(|value| {
            let initial = self.emit_initial(b, value);
            Linear::of(b.f, initial)
        })
    }
}
