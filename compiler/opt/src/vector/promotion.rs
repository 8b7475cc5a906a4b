//! Keeps a word in a register across a loop that also walks over its array, as in `best[i] = max(best[i], best[j])`,
//! after checking at run time that the walk misses the word. The update then is an ordinary reduction.

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use super::body::Stream;
use super::checks::{Check, Gap};
use super::is_candidate;
use super::skeleton::Count;
use super::speculation::safety_checks;
use crate::Context;
use crate::analysis::{Address, Alias, Counted, Evolution, Linear, Memory};
use crate::memory::promote::promote;
use crate::transform::Loop;

const MAX_INSTRUCTIONS: usize = 150;
const MAX_CHECKS: usize = 12;
/// Shorter loops do not repay the checks.
const MIN_ITERATIONS: u32 = 8;

/// A word that the loop stores to.
struct Place {
    address: Address,
    ty: Type,
    accesses: Vec<Value>,
    /// Streams of stride -1, 0 or 1 that must not reach it, each with its gap to the word.
    passing: Vec<(Gap, i32)>,
    checks: Vec<Check>,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let mut changed = false;
    for mut lp in Loop::innermost(f) {
        let is_plain = lp.exits.len() == 1 && lp.insts(f).all(|inst| f.callee(inst).is_none());
        let is_long = |counted: &Counted| counted.constant_back_edges(f).is_none_or(|edges| edges >= MIN_ITERATIONS);
        let counted = Counted::at(f, &lp, lp.latch).filter(|counted| counted.is_exact && is_long(counted));
        let Some(counted) = counted.filter(|_| is_plain && is_candidate(f, &lp) && lp.size(f) <= MAX_INSTRUCTIONS)
        else {
            continue;
        };
        let mut places: Vec<Place> = Vec::new();
        let is_fixed_store = |&inst: &Value| f.op(inst) == Op::Store && lp.is_invariant(f, f.arg(inst, 1));
        for store in lp.insts(f).filter(is_fixed_store).collect::<Vec<_>>() {
            if !places.iter().any(|place| place.accesses.contains(&store)) {
                places.extend(Place::of(f, &lp, memory, store));
            }
        }
        if places.is_empty()
            || places.iter().map(|place| place.passing.len() + place.checks.len()).sum::<usize>() > MAX_CHECKS
        {
            continue;
        }
        let is_safe = emit_checks(f, &lp, &counted, &places);
        lp.guard(f, is_safe);
        lp.exits = vec![(lp.latch, f.split_edge(lp.latch, counted.exit))];
        for place in &places {
            // The program may skip the store, and the checks speak of its address, not of its pointer.
            let preheader = lp.preheader(f);
            let pointer = place.address.emit(&mut Builder::at_end(f, preheader));
            promote(f, &lp, pointer, place.ty, &place.accesses);
        }
        cx.applied(lp.line(f), "memory kept in registers across the loop, after run-time checks");
        changed = true;
    }
    changed
}

impl Place {
    fn of(f: &mut Function, lp: &Loop, memory: &Memory, store: Value) -> Option<Place> {
        let (evolution, own) = (Evolution::new(f, lp), memory.location(f, store)?);
        let (_, ty) = f.access(store).filter(|access| access.1.vector().is_some())?;
        let word = Stream { address: own.address.clone(), step: Linear::default() };
        let mut place =
            Place { address: own.address.clone(), ty, accesses: Vec::new(), passing: Vec::new(), checks: Vec::new() };
        for (inst, other) in lp.insts(f).filter_map(|inst| Some((inst, memory.location(f, inst)?))) {
            let (pointer, other_ty) = f.access(inst).filter(|_| other.length == 1)?;
            match memory.alias(f, &own, &other) {
                Alias::No => {}
                Alias::Must if other_ty == ty => place.accesses.push(inst),
                _ => {
                    let stream = Stream { address: Address::of(f, pointer), step: evolution.pointer_step(f, pointer)? };
                    match stream.stride() {
                        Some(stride @ -1..=1) => {
                            place.passing.push((Gap::between(&stream.address, &word.address), stride))
                        }
                        _ if lp.always_runs(f.home(inst)) => place.checks.push(Check::Disjoint(word.clone(), stream)),
                        _ => return None,
                    }
                }
            }
        }
        place.passing.dedup();
        place.checks.dedup();
        let is_certain = place.accesses.iter().any(|&inst| lp.always_runs(f.home(inst)));
        if !lp.always_runs(f.home(store)) && memory.may_be_read_only(f, own.root) {
            return None;
        }
        if !is_certain {
            place.checks.extend(safety_checks(f, memory, own.root, word)?);
        }
        Some(place)
    }
}

fn emit_checks(f: &mut Function, lp: &Loop, counted: &Counted, places: &[Place]) -> Value {
    let (count, evolution) = (Count::emit(f, lp, counted), Evolution::new(f, lp));
    let b = &mut Builder::at_end(f, lp.preheader(f));
    let last = b.sub_const(count.iterations, 1);
    let wide_last = b.zext(last);
    let mut verdicts = Vec::new();
    for place in places {
        verdicts.extend(place.checks.iter().map(|check| check.emit(b, lp, wide_last)));
        for (gap, stride) in &place.passing {
            let gap = gap.emit(b, &evolution);
            let reached_in = b.mul_const(gap, (*stride).into());
            verdicts.push(if *stride == 0 {
                b.cmp_const(Cond::Ne, gap, 0)
            } else {
                b.cmp(Cond::UGt, reached_in, last)
            });
        }
    }
    verdicts.into_iter().fold(count.is_valid, |all, verdict| b.and(all, verdict))
}
