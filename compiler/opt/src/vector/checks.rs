//! Conditions, mostly on a loop's addresses, that are tested once, ahead of the vector loop.

use std::ops::RangeInclusive;

use sysyc_ir::{Builder, Cond, Op, Type, Value};

use super::body::Stream;
use crate::analysis::{Address, Evolution, Linear, Section};
use crate::transform::Loop;

/// How many words one address lies above another in the first iteration, modulo 2^32.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    from: Value,
    to: Value,
    pub words: Linear,
}

impl Gap {
    pub fn between(from: &Address, to: &Address) -> Gap {
        Gap { from: from.base, to: to.base, words: to.words.clone().plus(&from.words, -1) }
    }

    /// The gap modulo `period`, a power of two, if that is known.
    pub fn modulo(&self, period: i32) -> Option<i32> {
        let is_known = self.from == self.to && self.words.terms.iter().all(|term| term.1 % period == 0);
        is_known.then_some(self.words.constant.rem_euclid(period))
    }

    pub fn emit(&self, b: &mut Builder, evolution: &Evolution) -> Value {
        let words = initial_sum(b, evolution, &self.words).emit(b);
        let bases = words_between(b, self.from, self.to);
        let bases = b.trunc(bases);
        b.add(words, bases)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    /// The stream stays inside one of these objects, each given with its size in words.
    Inside { stream: Stream, objects: Vec<(Value, u32)> },
    /// The stream stays inside a section that this core owns.
    Owned { stream: Stream, section: Section },
    /// Two streams of one step do not follow each other too closely.
    Distance { gap: Gap, forbidden: RangeInclusive<i32> },
    /// Two streams cover separate stretches of memory.
    Disjoint(Stream, Stream),
    /// A phi of the loop starts at zero or more, and below the modulus.
    Residue { phi: Value, modulus: Value },
}

impl Check {
    /// `last`, an `i64`, numbers the last iteration that matters, from zero.
    pub fn emit(&self, b: &mut Builder, lp: &Loop, last: Value) -> Value {
        let evolution = &Evolution::new(b.f, lp);
        match self {
            &Check::Residue { phi, modulus } => {
                let first = lp.initial(b.f, phi);
                let (is_natural, is_below) = (b.cmp_const(Cond::Ge, first, 0), b.cmp(Cond::Lt, first, modulus));
                b.and(is_natural, is_below)
            }
            Check::Inside { stream, objects } => {
                let mut is_inside = b.f.bool(false);
                for &(object, size) in objects {
                    let [first, last] = ends(b, evolution, stream, object, last);
                    let [first, last] = [first, last].map(|end| b.cmp_const(Cond::ULt, end, size.into()));
                    let both = b.and(first, last);
                    is_inside = b.or(is_inside, both);
                }
                is_inside
            }
            Check::Owned { stream, section } => {
                let ends = ends(b, evolution, stream, section.array, last);
                section.emit_covers(b, ends)
            }
            Check::Distance { gap, forbidden } => {
                let gap = gap.emit(b, evolution);
                let above_start = b.sub_const(gap, (*forbidden.start()).into());
                b.cmp_const(Cond::UGt, above_start, (forbidden.end() - forbidden.start()).into())
            }
            Check::Disjoint(one, other) => {
                let [(low, high), (other_low, other_high)] = [one, other].map(|stream| {
                    let [first, last] = ends(b, evolution, stream, one.address.base, last);
                    match stream.stride() {
                        Some(0..) => (first, last),
                        Some(_) => (last, first),
                        None => (b.binary(Op::Min, first, last), b.binary(Op::Max, first, last)),
                    }
                });
                let (is_below, is_above) = (b.cmp(Cond::Lt, high, other_low), b.cmp(Cond::Gt, low, other_high));
                b.or(is_below, is_above)
            }
        }
    }
}

/// An affine sum as it is in the first iteration, in values from outside the loop.
pub fn initial_sum(b: &mut Builder, evolution: &Evolution, sum: &Linear) -> Linear {
    sum.terms.iter().fold(Linear::constant(sum.constant), |total, &(value, factor)| {
        let initial = evolution.emit_initial(b, value);
        total.plus(&Linear::of(b.f, initial), factor)
    })
}

/// A stream's first and last word, counted from `origin`.
fn ends(b: &mut Builder, evolution: &Evolution, stream: &Stream, origin: Value, last: Value) -> [Value; 2] {
    let (words, step) = (initial_sum(b, evolution, &stream.address.words).emit(b), stream.step.emit(b));
    let (words, step, base) = (b.sext(words), b.sext(step), words_between(b, origin, stream.address.base));
    let (first, length) = (b.add(words, base), b.mul(last, step));
    [first, b.add(first, length)]
}

fn words_between(b: &mut Builder, from: Value, to: Value) -> Value {
    if from == to {
        return b.f.constant(Type::I64, 0);
    }
    let [from, to] = [from, to].map(|pointer| b.emit(Op::Bitcast, Type::I64, &[pointer]));
    let bytes = b.sub(to, from);
    b.ashr_const(bytes, 2)
}
