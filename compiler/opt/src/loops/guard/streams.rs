//! The parts of a `Condition` that speak of what the streams of one loop visit.

use std::ops::RangeInclusive;

use sysyc_ir::{Builder, Cond, Op, Type, Value};

use crate::algebra::{Linear, emit_is_residue};
use crate::analysis::{Address, Section};
use crate::loops::{Evolution, Stream};

/// How many words one address lies above another in the first iteration, modulo 2^32.
#[derive(Clone, Debug, PartialEq, Eq)]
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
        let words = evolution.initial_sum(b, &self.words).emit(b);
        let bases = words_between(b, self.from, self.to);
        let bases = b.trunc(bases);
        b.add(words, bases)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StreamTest {
    /// The stream stays inside the object of its base, which is one of these, each given with its size in words.
    Inside { stream: Stream, objects: Vec<(Value, u32)> },
    /// The stream stays inside a section that this core owns.
    Owned { stream: Stream, section: Section },
    /// Two streams of one step do not follow each other too closely.
    Distance { gap: Gap, forbidden: RangeInclusive<i32> },
    /// A stream of stride -1, 0 or 1 never reaches the word that lies so far ahead of its start.
    Misses { gap: Gap, stride: i32 },
    /// Two streams cover separate stretches of memory.
    Disjoint(Stream, Stream),
    /// A phi of the loop starts at zero or more, and below the modulus.
    Residue { phi: Value, modulus: Value },
}

impl StreamTest {
    /// `last`, an `i64`, numbers the last iteration that matters, from zero.
    pub fn emit(&self, b: &mut Builder, evolution: &Evolution, last: Value) -> Value {
        match self {
            &StreamTest::Residue { phi, modulus } => emit_is_residue(b, evolution.lp.initial(b.f, phi), modulus),
            StreamTest::Inside { stream, objects } => {
                let mut is_inside = b.f.bool(false);
                for &(object, size) in objects {
                    let [first, last] = ends(b, evolution, stream, object, last);
                    let [first, last] = [first, last].map(|end| b.cmp_const(Cond::ULt, end, size.into()));
                    let mut both = b.and(first, last);
                    // Straying into another object would make it overlap pointers from which it is known to be apart.
                    if object != stream.address.base {
                        let start = words_between(b, object, stream.address.base);
                        let starts_inside = b.cmp_const(Cond::ULt, start, size.into());
                        both = b.and(both, starts_inside);
                    }
                    is_inside = b.or(is_inside, both);
                }
                is_inside
            }
            StreamTest::Owned { stream, section } => {
                let ends = ends(b, evolution, stream, section.array, last);
                section.emit_covers(b, ends)
            }
            StreamTest::Distance { gap, forbidden } => {
                let gap = gap.emit(b, evolution);
                let above_start = b.sub_const(gap, (*forbidden.start()).into());
                b.cmp_const(Cond::UGt, above_start, (forbidden.end() - forbidden.start()).into())
            }
            StreamTest::Misses { gap, stride } => {
                let (gap, last) = (gap.emit(b, evolution), b.trunc(last));
                let reached_in = b.mul_const(gap, (*stride).into());
                if *stride == 0 { b.cmp_const(Cond::Ne, gap, 0) } else { b.cmp(Cond::UGt, reached_in, last) }
            }
            StreamTest::Disjoint(one, other) => {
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

/// A stream's first and last word, counted from `origin`.
fn ends(b: &mut Builder, evolution: &Evolution, stream: &Stream, origin: Value, last: Value) -> [Value; 2] {
    let (words, step) = (evolution.initial_sum(b, &stream.address.words).emit(b), stream.step.emit(b));
    let (words, step, base) = (b.sext(words), b.sext(step), words_between(b, origin, stream.address.base));
    let (first, length) = (b.add(words, base), b.mul(last, step));
    [first, b.add(first, length)]
}

/// As an `i64`.
pub fn words_between(b: &mut Builder, from: Value, to: Value) -> Value {
    if from == to {
        return b.f.constant(Type::I64, 0);
    }
    let [from, to] = [from, to].map(|pointer| b.emit(Op::Bitcast, Type::I64, &[pointer]));
    let bytes = b.sub(to, from);
    b.ashr_const(bytes, 2)
}
