//! Turns loops that fill or copy arrays into loops of 64-bit stores, for machines without vectors.
//!
//! Those stores must be aligned. The first and the last word are therefore stored by themselves, and the aligned pairs
//! that lie in the range after that; storing a word twice does no harm. The original loop stays for short ranges, for
//! ranges that overlap, and for copies whose two sides are not aligned alike. A library's `memcpy` would not do, as
//! one for a bare machine may copy those byte by byte.
//!
//! ```text
//! for i in 0..n { a[i] = x }      =>      a[0] = a[n-1] = x;  for each aligned pair { pair = (x, x) }
//! ```

use sysyc_ir::{Block, Builder, Cond, Function, Op, Type, Value};

use crate::Context;
use crate::analysis::Memory;
use crate::loops::{Condition, Detour, Evolution, Level, Loop, NewLoop, Span, StreamTest, plain_level, words_between};

/// Below this many words, the wide loop does not win back its setting up.
const MIN_WORDS: u32 = 32;
const MAX_STORES: usize = 4;

/// A store that moves by one word in each iteration.
struct Transfer {
    store: Value,
    /// Where a copy loads from. A fill stores an invariant.
    source: Option<Value>,
    is_rising: bool,
}

/// The lowest addresses of a transfer's ranges.
struct Ends {
    to: Value,
    from: Option<Value>,
    stored: Value,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    if cx.machine().vectors {
        return false;
    }
    let min_words = if cx.options.minimum_thresholds { 1 } else { MIN_WORDS };
    let mut changed = false;
    for lp in Loop::innermost(f) {
        let is_long = |level: &Level| level.counted.constant_back_edges(f).is_none_or(|trips| trips >= min_words);
        let Some(level) = plain_level(f, &lp).filter(is_long) else { continue };
        let Some(transfers) = transfers(f, memory, &level) else { continue };
        cx.applied(lp.line(f), "stores two words at a time");
        widen(f, memory, &level, &transfers, min_words);
        changed = true;
    }
    changed
}

/// All that the loop does, if that is to fill and to copy.
fn transfers(f: &Function, memory: &Memory, level: &Level) -> Option<Vec<Transfer>> {
    let lp = &level.lp;
    let is_result = |value| !lp.is_invariant(f, value) && (value != level.counter || level.step.abs() != 1);
    if f.phis(level.counted.exit).any(|phi| is_result(f.arg(phi, 0)))
        || !lp.blocks().iter().all(|&it| lp.always_runs(it))
    {
        return None;
    }
    let evolution = Evolution::new(f, lp);
    let step = |pointer| evolution.pointer_step(f, pointer)?.as_constant().filter(|step| step.abs() == 1);
    let transfer = |store| {
        let (stored, to) = (f.arg(store, 0), f.arg(store, 1));
        let (source, step_to) = ((!lp.is_invariant(f, stored)).then_some(stored), step(to)?);
        let is_copy = |load| {
            let distance = || memory.location(f, load)?.address.distance_from(&memory.location(f, store)?.address);
            let is_shift = || distance().is_some_and(|words| words % 2 != 0 || words.unsigned_abs() < MIN_WORDS);
            f.op(load) == Op::Load && step(f.arg(load, 0)) == Some(step_to) && !is_shift()
        };
        let is_word = matches!(f.ty(stored), Type::I32 | Type::F32);
        let transfer = || Transfer { store, source: source.map(|load| f.arg(load, 0)), is_rising: step_to > 0 };
        (is_word && source.is_none_or(is_copy)).then(transfer)
    };
    let transfers: Vec<Transfer> =
        lp.insts(f).filter(|&inst| f.op(inst) == Op::Store).map(transfer).collect::<Option<_>>()?;
    (1..=MAX_STORES).contains(&transfers.len()).then_some(transfers)
}

fn widen(f: &mut Function, memory: &Memory, level: &Level, transfers: &[Transfer], min_words: u32) {
    level.detach_last_values(f);
    let (lp, evolution, mut detour) = (&level.lp, Evolution::new(f, &level.lp), Detour::open(f, &level.lp));
    let b = &mut Builder::at_end(f, detour.block);
    let trips = level.emit_trips(b);
    let words = b.trunc(trips);
    let is_long = b.cmp_const(Cond::Ge, words, min_words.into());
    detour.require(f, is_long, None);

    let b = &mut Builder::at_end(f, detour.block);
    let all_ends: Vec<Ends> = transfers.iter().map(|transfer| emit_span(b, &evolution, transfer, words)).collect();
    let (mut is_possible, last) = (are_apart(b.f, memory, &evolution, transfers), b.add_const(trips, -1));
    for (to, from) in all_ends.iter().filter_map(|ends| Some((ends.to, ends.from?))) {
        let distance = words_between(b, from, to);
        let is_odd = b.and_const(distance, 1);
        is_possible.require(Condition::Holds(b.cmp_const(Cond::Eq, is_odd, 0)));
    }
    let (is_possible, end) = (is_possible.emit_for(b, lp, last), level.counted.counter.emit_after(b, words));
    detour.require(f, is_possible, None);
    for ends in &all_ends {
        let exit = emit_pairs(f, detour.block, ends, words);
        detour.end_at(f, exit);
    }
    detour.resume(f, [(level.counter, end)]);
}

/// That nothing written overlaps anything else.
fn are_apart(f: &Function, memory: &Memory, evolution: &Evolution, transfers: &[Transfer]) -> Condition {
    let stream = |pointer| evolution.stream(f, pointer).expect("a transfer has a step");
    let mut condition = Condition::ALWAYS;
    for (at, to) in transfers.iter().map(|transfer| f.arg(transfer.store, 1)).enumerate() {
        let written = transfers[..at].iter().map(|other| f.arg(other.store, 1));
        for other in written.chain(transfers.iter().filter_map(|other| other.source)) {
            if memory.may_be_same_object(f, memory.root(f, to), memory.root(f, other)) {
                condition.require(StreamTest::Disjoint(stream(to), stream(other)).into());
            }
        }
    }
    condition
}

fn emit_span(b: &mut Builder, evolution: &Evolution, transfer: &Transfer, words: Value) -> Ends {
    let (stored, to) = (b.f.arg(transfer.store, 0), b.f.arg(transfer.store, 1));
    let mut lowest = |pointer| {
        let first = evolution.emit_initial(b, pointer);
        if transfer.is_rising {
            return first;
        }
        let one = b.f.int(1);
        let back = b.sub(one, words);
        b.index(first, back, 4)
    };
    Ends { to: lowest(to), from: transfer.source.map(lowest), stored }
}

/// Carries out one transfer, from the end of a block on. Returns the open block where it ends.
fn emit_pairs(f: &mut Function, entry: Block, span: &Ends, words: Value) -> Block {
    let (word, zero) = (f.ty(span.stored), f.int(0));
    let b = &mut Builder::at_end(f, entry);
    for end in [zero, b.add_const(words, -1)] {
        emit_move(b, span, end, word);
    }
    let address = b.emit(Op::Bitcast, Type::I64, &[span.to]);
    let address = b.trunc(address);
    let in_words = b.lshr_const(address, 2);
    let skew = b.and_const(in_words, 1);
    let aligned = Ends {
        to: b.index(span.to, skew, 4),
        from: span.from.map(|from| b.index(from, skew, 4)),
        stored: if span.from.is_some() { span.stored } else { emit_doubled(b, span.stored) },
    };
    let rest = b.sub(words, skew);
    let pairs = b.ashr_const(rest, 1);

    let wide = NewLoop::open(f, entry, Span { start: zero, limit: pairs, step: 1 });
    emit_move(&mut Builder::at_end(f, wide.body), &aligned, wide.counter, Type::I64);
    wide.close(f, wide.body);
    wide.exit
}

/// Stores element `at`, counting in elements of type `ty`.
fn emit_move(b: &mut Builder, span: &Ends, at: Value, ty: Type) {
    let value = span.from.map_or(span.stored, |from| {
        let from = b.index(from, at, ty.bytes());
        b.load(ty, from)
    });
    let to = b.index(span.to, at, ty.bytes());
    b.store(value, to);
}

/// An `i64` with the word's bits in both halves.
fn emit_doubled(b: &mut Builder, word: Value) -> Value {
    let bits = if b.f.ty(word) == Type::F32 { b.emit(Op::Bitcast, Type::I32, &[word]) } else { word };
    let low = b.zext(bits);
    let high = b.shl_const(low, 32);
    b.or(high, low)
}
