//! Strength reduction of addresses: a subscripted pointer that moves by a fixed step becomes a counter of its own.
//! Accesses a constant apart share one, since `lower::addresses` has split their offsets off.
//!
//! A 64-bit pointer does not wrap as an `i32` subscript does. That is no matter for an access that every iteration
//! makes, as all of its subscripts are in bounds. A conditional one needs subscripts that are known not to wrap.
//!
//! ```text
//! loop { a[i * n]; i += 1 }      =>      p = &a[i * n];  loop { *p; p += 4 * n }
//! ```

use std::cell::LazyCell;

use sysyc_ir::{Builder, Function, Machine, Op, Type, Value};

use crate::Context;
use crate::algebra::{Interval, Linear};
use crate::analysis::{Ranges, subscripts};
use crate::edit::remove_if_unused;
use crate::loops::{Evolution, Loop, value_ranges};

const MAX_STEP_BYTES: i64 = 1 << 24;

struct Candidate {
    pointer: Value,
    /// In words.
    step: Linear,
    is_unconditional: bool,
    has_offsets: bool,
    has_vectors: bool,
}

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let loops = Loop::innermost(f);
    let ranges = LazyCell::new(|| value_ranges(f));
    let plan = |lp: &Loop| {
        let evolution = Evolution::new(f, lp);
        let mut streams = streams(f, lp, &evolution);
        streams.retain(|stream| pays(f, lp, cx.machine(), stream));
        streams.retain(|stream| stream.is_unconditional || never_wraps(f, lp, &evolution, &ranges, stream.pointer));
        streams.sort_by_key(|stream| !stream.is_unconditional);
        streams.truncate(cx.machine().int_registers as usize * 2 / 3);
        streams
    };
    let plans: Vec<Vec<Candidate>> = loops.iter().map(plan).collect();
    for (lp, streams) in loops.iter().zip(&plans) {
        let evolution = Evolution::new(f, lp);
        let preheader = lp.preheader(f);
        let b = &mut Builder::at_end(f, preheader);
        let starts: Vec<Value> = streams.iter().map(|stream| evolution.emit_initial(b, stream.pointer)).collect();
        streams.iter().zip(starts).for_each(|(stream, start)| reduce(f, lp, stream, start));
        streams.iter().for_each(|stream| remove_if_unused(f, stream.pointer));
    }
    plans.iter().any(|streams| !streams.is_empty())
}

fn streams(f: &Function, lp: &Loop, evolution: &Evolution) -> Vec<Candidate> {
    let mut streams: Vec<Candidate> = Vec::new();
    let mut position = rustc_hash::FxHashMap::default();
    for (inst, (address, ty)) in lp.insts(f).filter_map(|inst| Some((inst, f.access(inst)?))) {
        let pointer = f.as_binary_const(address, Op::PtrAdd).map_or(address, |(base, _)| base);
        let Some(step) = evolution.pointer_step(f, pointer).filter(|step| step.as_constant() != Some(0)) else {
            continue;
        };
        let at = *position.entry(pointer).or_insert_with(|| {
            streams.push(Candidate { pointer, step, is_unconditional: false, has_offsets: false, has_vectors: false });
            streams.len() - 1
        });
        streams[at].is_unconditional |= lp.always_runs(f.home(inst));
        streams[at].has_offsets |= pointer != address;
        streams[at].has_vectors |= ty.is_vector();
    }
    streams
}

/// Where the machine can add a scaled counter to a base for free, a pointer pays only if it retires the counter.
fn pays(f: &Function, lp: &Loop, machine: Machine, stream: &Candidate) -> bool {
    let is_plain = machine.indexed_addressing && !stream.has_offsets && !stream.has_vectors;
    let indexed = f.as_binary(stream.pointer, Op::Index(4)).filter(|&(base, _)| is_plain && lp.is_invariant(f, base));
    let is_counter = |value: Value| lp.carries(f, value);
    let Some((_, counter)) = indexed.filter(|&(_, subscript)| is_counter(subscript)) else { return true };
    let next = lp.next(f, counter);
    let is_bookkeeping = |user: Value| user == next || matches!(f.op(user), Op::Index(_) | Op::Cmp(_));
    let retires = f.users(counter).all(is_bookkeeping) && !lp.has_calls(f);
    retires && stream.is_unconditional && stream.step.as_constant().is_some()
}

fn never_wraps(f: &Function, lp: &Loop, evolution: &Evolution, ranges: &Ranges, pointer: Value) -> bool {
    // A sum of terms that do not wrap, whose own range fits too, and whose step cannot wrap the pointer's.
    let is_exact = |subscript: Value, stride: u32| {
        let sum = lp.linear(f, subscript);
        let step = evolution.step(f, subscript).and_then(|step| step.as_constant());
        if step.is_none_or(|step| i64::from(step).abs() * i64::from(stride) > MAX_STEP_BYTES) {
            return false;
        }
        let add_term = |total: Interval, &(term, factor): &(Value, i32)| {
            let mut range = ranges.at(f, term, lp.latch);
            if !lp.is_invariant(f, term) {
                let step = evolution.counter(term)?.step.as_constant()?.into();
                let next = Interval::without_wrapping(Op::Add, Type::I32, range, Interval::new(step, step))?;
                range = range.union(next).union(ranges.of(f, term));
            }
            let multiple =
                Interval::without_wrapping(Op::Mul, Type::I64, range, Interval::new(factor.into(), factor.into()))?;
            Interval::without_wrapping(Op::Add, Type::I32, total, multiple)
        };
        sum.terms.iter().try_fold(Interval::new(sum.constant.into(), sum.constant.into()), add_term).is_some()
    };
    let mut varying = subscripts(f, pointer).filter(|step| !lp.is_invariant(f, step.value));
    varying.all(|step| f.ty(step.value) == Type::I32 && is_exact(step.value, step.stride))
}

fn reduce(f: &mut Function, lp: &Loop, stream: &Candidate, start: Value) {
    let preheader = lp.preheader(f);
    let b = &mut Builder::at_end(f, preheader);
    let words = stream.step.emit(b);
    let words = b.sext(words);
    let bytes = b.shl_const(words, 2);
    let phi = f.add_phi(lp.header, Type::Ptr);
    let next = Builder::at_end(f, lp.latch).binary(Op::PtrAdd, phi, bytes);
    f.set_incoming(phi, preheader, start);
    f.set_incoming(phi, lp.latch, next);
    // A conditional stream's other uses may be where the pointer is far out of bounds, and differs from its counter.
    let is_address =
        |f: &Function, user: Value| f.access(user).is_some() || f.as_binary_const(user, Op::PtrAdd).is_some();
    f.replace_uses_where(stream.pointer, phi, |f, used| {
        stream.is_unconditional || (is_address(f, used.user) && lp.contains(f.home(used.user)))
    });
}
