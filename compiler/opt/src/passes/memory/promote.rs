//! Keeps the words that a loop stores to in registers; see `loops::Word`.
//!
//! `globals` does it early for scalar globals, so that a global counter or sum looks like a local one. `proved` does it
//! for array elements too, once the nests are in their final order. `checked` also takes a word whose array the loop
//! walks over, as in `best[i] = max(best[i], best[j])`, behind a guard that the walk misses it.

use sysyc_ir::{Builder, Function, Op, Value};

use crate::Context;
use crate::algebra::Linear;
use crate::analysis::Memory;
use crate::loops::{Condition, Counted, Evolution, Gap, Loop, Speculation, Stream, StreamTest, Word, is_stream_safe};

const MAX_PROMOTED: usize = 12;
const MAX_CHECKED_SIZE: usize = 150;
const MAX_CHECKS: usize = 12;
/// Shorter loops do not repay the checks.
const MIN_CHECKED_ITERATIONS: u32 = 8;

pub fn globals(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    promote_proved(f, memory, cx, |f, word| word.place.root.and_then(|root| memory.object_words(f, root)) == Some(1))
}

pub fn proved(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    promote_proved(f, memory, cx, |_, _| true)
}

fn promote_proved(
    f: &mut Function,
    memory: &Memory,
    cx: &mut Context,
    wanted: impl Fn(&Function, &Word) -> bool,
) -> bool {
    let speculation = Speculation::new(memory);
    let mut changed = false;
    // Outer loops first, so that a word stays in its register for as long as it can.
    for lp in Loop::all(f).iter().rev() {
        let mut words = stored_words(f, memory, lp);
        words.retain(|word| {
            let certain = word.accesses.iter().copied().filter(|&inst| lp.runs_before_any_exit(f.home(inst)));
            wanted(f, word)
                && is_alone(f, lp, word).is_always()
                && speculation.is_safe(f, word.model, lp.preheader(f), certain)
        });
        for word in words.iter().take(MAX_PROMOTED) {
            word.promote(f, lp, f.arg(word.model, 1));
            cx.applied(lp.line(f), "memory kept in registers across the loop");
            changed = true;
        }
    }
    changed
}

pub fn checked(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let mut changed = false;
    for mut lp in Loop::innermost(f) {
        let is_plain = lp.exits.len() == 1 && !lp.has_calls(f) && lp.size(f) <= MAX_CHECKED_SIZE;
        let is_long =
            |counted: &Counted| counted.constant_back_edges(f).is_none_or(|edges| edges >= MIN_CHECKED_ITERATIONS);
        let counted = Counted::at(f, &lp, lp.latch).filter(|counted| counted.is_exact && is_long(counted));
        let Some(counted) = counted.filter(|_| is_plain && !f.hints(lp.header).remainder) else { continue };
        let (mut words, mut guard) = (stored_words(f, memory, &lp), Condition::ALWAYS);
        words.retain(|word| {
            let mut condition = if word.place.length == 1 { is_alone(f, &lp, word) } else { Condition::NEVER };
            if !word.accesses.iter().any(|&inst| lp.always_runs(f.home(inst))) {
                condition.require(is_stream_safe(f, memory, word.place.root, as_stream(word)));
            }
            (!condition.is_never()).then(|| guard.require(condition)).is_some()
        });
        if words.is_empty() || guard.clauses().len() > MAX_CHECKS {
            continue;
        }
        let preheader = lp.preheader(f);
        let b = &mut Builder::at_end(f, preheader);
        let holds = counted.emit_count(b).emit_check(b, &lp, guard);
        // The program may skip the store, and the guard speaks of its address, not of its pointer.
        let pointers: Vec<Value> = words.iter().map(|word| word.place.address.emit(b)).collect();
        lp.guard(f, lp.blocks(), holds);
        lp.exits = vec![(lp.latch, f.split_edge(lp.latch, counted.exit))];
        words.iter().zip(pointers).for_each(|(word, pointer)| word.promote(f, &lp, pointer));
        cx.applied(lp.line(f), "memory kept in registers across the loop, after run-time checks");
        changed = true;
    }
    changed
}

fn stored_words(f: &Function, memory: &Memory, lp: &Loop) -> Vec<Word> {
    let is_fixed_store = |inst: Value| f.op(inst) == Op::Store && lp.is_invariant(f, f.arg(inst, 1));
    let words = if lp.insts(f).any(is_fixed_store) { Word::all(f, memory, lp) } else { Vec::new() };
    words.into_iter().filter(|word| f.op(word.model) == Op::Store).collect()
}

fn as_stream(word: &Word) -> Stream {
    Stream { address: word.place.address.clone(), step: Linear::default() }
}

/// That no rival touches the word.
fn is_alone(f: &Function, lp: &Loop, word: &Word) -> Condition {
    let evolution = Evolution::new(f, lp);
    Condition::all(word.rivals.iter().filter(|&&rival| !evolution.avoids(f, rival, &word.place)).map(|&rival| {
        let scalar = f.access(rival).filter(|(_, ty)| ty.bytes() == 4);
        let Some(stream) = scalar.and_then(|(pointer, _)| evolution.stream(f, pointer)) else {
            return Condition::NEVER;
        };
        match stream.stride() {
            Some(stride @ -1..=1) => {
                StreamTest::Misses { gap: Gap::between(&stream.address, &word.place.address), stride }.into()
            }
            _ if lp.always_runs(f.home(rival)) => StreamTest::Disjoint(as_stream(word), stream).into(),
            _ => Condition::NEVER,
        }
    }))
}
