//! Memoizes a loop that is started on one consecutive number after the other.
//!
//! The inner loop, which may have been tail recursion, changes one key and perhaps adds to an accumulator. The outer
//! loop starts the key at its counter. As soon as the key meets an earlier starting point, the rest of the way is
//! known. Those points are exactly the ones that the counter has passed, so the table needs no keys and no clearing,
//! and a miss costs one comparison.
//!
//! ```text
//! for i { k = i; loop { k = g(k) } }
//!     =>  for i { k = i; loop { k = g(k); if (k < i) use t[k] }  t[i] = result }
//! ```

use sysyc_ir::{Block, Builder, Cond, Function, Module, Op, Type, Value};

use crate::Context;
use crate::algebra::{Linear, unsigned_min};
use crate::analysis::{Memory, Weights};
use crate::edit::{Tables, with_tables};
use crate::loops::{AllLoops, Evolution, Loop, inputs, is_undisturbed, only_reads, readers};

const MAX_TABLES: usize = 4;
const MAX_SIZE: usize = 200;
const CAPACITY: i32 = 1 << 22;
const TEST_CAPACITY: i32 = 24;

struct Plan {
    key: Value,
    /// What the key starts at in the first iteration of the outer loop, and the step, 1 or -1, to the next.
    first: Linear,
    step: i32,
    accumulator: Option<Value>,
    /// The one value that leaves the loop: a phi where its exits meet.
    result: Value,
    /// For each operand of `result`, whether the accumulator is part of it.
    keeps: Vec<bool>,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    with_tables(module, |f, memory, tables| {
        let before = tables.count();
        let capacity = if cx.options.minimum_thresholds { TEST_CAPACITY } else { CAPACITY };
        let most_words = 2 * (capacity as usize + 1);
        while tables.count() < MAX_TABLES
            && tables.has_room(most_words)
            && !memory.effects.calls.is_recursive(memory.id)
        {
            let loops = Loop::all(f);
            let Some((lp, plan)) = loops.iter().find_map(|lp| Some((lp, plan(f, memory, lp, &loops)?))) else { break };
            cx.applied(lp.line(f), "loop stops at starting points whose results are known");
            add_table(f, lp, &plan, capacity, tables);
        }
        tables.count() > before
    })
}

fn plan(f: &Function, memory: &Memory, lp: &Loop, loops: &AllLoops) -> Option<Plan> {
    let outer = loops.parent(lp).filter(|outer| outer.always_runs(lp.header))?;
    let phis = f.phi_list(lp.header);
    let (key, (first, step)) = phis.iter().find_map(|&phi| Some((phi, starting_points(f, lp, outer, phi)?)))?;
    let accumulator = phis.iter().copied().find(|&phi| phi != key);
    if phis.len() > 2 || lp.size(f) > MAX_SIZE || !may_jump_back(f, lp, key) {
        return None;
    }
    let (landings, result) = sole_result(f, lp).filter(|(_, result)| outer.contains(f.home(*result)))?;
    let landing_inputs = landings.iter().flat_map(|&block| f.insts(block)).chain([result]).flat_map(|i| f.args(i));
    let is_own = |value: Value| f.block_of(value).is_some_and(|block| lp.contains(block) || landings.contains(&block));
    let mut inputs = inputs(f, lp).chain(landing_inputs.copied());
    let is_repeatable = inputs.all(|value| is_own(value) || outer.is_invariant(f, value))
        && only_reads(f, memory, lp)
        && is_undisturbed(f, memory, outer, &readers(f, lp));
    let mut keeps = vec![false; f.args(result).len()];
    if let Some(accumulator) = accumulator {
        let weights = Weights::new(f, accumulator, &[lp.blocks(), &landings].concat(), |_| None)?;
        let is_sum = weights.of(lp.next(f, accumulator)) == 1;
        let keep = |&arg: &Value| Some(weights.of(arg)).filter(|weight| is_sum && (0..=1).contains(weight));
        keeps = f.args(result).iter().map(|arg| Some(keep(arg)? == 1)).collect::<Option<_>>()?;
    }
    is_repeatable.then_some(Plan { key, first, step, accumulator, result, keeps })
}

/// A key that only counts is for closed forms, and one that is only multiplied never meets the earlier starts.
fn may_jump_back(f: &Function, lp: &Loop, key: Value) -> bool {
    let is_choice = |&inst: &Value| matches!(f.op(inst), Op::Phi | Op::Select) && f.home(inst) != lp.header;
    let mut nexts = vec![lp.next(f, key)];
    for inst in lp.insts(f).filter(is_choice).collect::<Vec<_>>().into_iter().rev() {
        if let Some(at) = nexts.iter().position(|&next| next == inst) {
            nexts.swap_remove(at);
            nexts.extend(f.args(inst).iter().filter(|&&arg| f.ty(arg) == Type::I32));
        }
    }
    let jumps = |next: Linear| next.factor(key) <= 1 && next.values().any(|v| v != key && !lp.is_invariant(f, v));
    nexts.into_iter().any(|next| jumps(lp.linear(f, next)))
}

fn starting_points(f: &Function, lp: &Loop, outer: &Loop, phi: Value) -> Option<(Linear, i32)> {
    let (evolution, start) =
        (Evolution::new(f, outer), outer.linear(f, Some(lp.initial(f, phi)).filter(|&it| f.ty(it) == Type::I32)?));
    let step = evolution.step_of_sum(f, &start, 0)?.as_constant().filter(|step| matches!(step, 1 | -1))?;
    let first = evolution.at_start(f, &start);
    let is_invariant = first.values().all(|value| outer.is_invariant(f, value));
    is_invariant.then_some((first, step))
}

/// The only phi where the exits meet, and the blocks of pure code through which they get there.
fn sole_result(f: &Function, lp: &Loop) -> Option<(Vec<Block>, Value)> {
    let mut landings = lp.landings();
    let mut meeting = *landings.first()?;
    if landings.len() == 1 {
        landings.clear();
    } else {
        meeting = *f.succs(meeting).first()?;
        let is_plain = |&block: &Block| f.succs(block) == [meeting] && f.body(block).all(|inst| f.op(inst).is_pure());
        if !landings.iter().all(is_plain) || f.preds(meeting).len() != landings.len() {
            return None;
        }
    }
    let &[result] = f.phi_list(meeting).as_slice() else { return None };
    matches!(f.ty(result), Type::I32 | Type::F32).then_some((landings, result))
}

/// An entry holds the result less the accumulator. If some exits drop that, a mask tells whether to add it back.
fn add_table(f: &mut Function, lp: &Loop, plan: &Plan, capacity: i32, tables: &mut Tables) {
    let has_mask = plan.keeps.iter().any(|&keeps| keeps != plan.keeps[0]);
    let words = 1 + u32::from(has_mask);
    let table = tables.add_zeroed(f, "results", words * (capacity as u32 + 1));
    let (meeting, ty, preheader) = (f.home(plan.result), f.ty(plan.result), lp.preheader(f));
    let masks: Vec<Value> = plan.keeps.iter().map(|&keeps| f.int(-i32::from(keeps))).collect();
    let mask = if has_mask { f.add_phi_with(meeting, Type::I32, &masks) } else { masks[0] };
    let accumulator = plan.accumulator.filter(|_| plan.keeps.contains(&true));
    let (start, next) = (lp.initial(f, plan.key), lp.next(f, plan.key));
    let sums = accumulator.map(|phi| (lp.initial(f, phi), lp.next(f, phi)));
    f.current_line = lp.line(f);

    let mut b = Builder::at_end(f, preheader);
    let first = plan.first.emit(&mut b);
    let position = |b: &mut Builder, key| if plan.step > 0 { b.sub(key, first) } else { b.sub(first, key) };
    let own = position(&mut b, start);
    // Past the capacity, results go to a spare entry that is never read.
    let known = unsigned_min(&mut b, own, capacity);

    let (probe, hit) = (f.split_edge(lp.latch, lp.header), f.add_block());
    let mut b = Builder::at_end(f, probe);
    let reached = position(&mut b, next);
    let is_known = b.cmp(Cond::ULt, reached, known);
    f.set_branch(probe, is_known, hit, lp.header);
    // Most walks soon fall below where they started.
    f.hints_mut(probe).odds = Some(25);
    f.set_jump(hit, meeting);

    let mut b = Builder::at_end(f, hit);
    let entry = b.index(table, reached, 4 * words);
    let (mut result, mut found_mask) = (b.load(ty, entry), mask);
    if has_mask {
        let address = b.offset(entry, 4);
        found_mask = b.load(Type::I32, address);
        b.f.set_incoming(mask, hit, found_mask);
    }
    if let Some((_, sum)) = sums {
        let kept = b.and(sum, found_mask);
        result = b.add(result, kept);
    }
    f.set_incoming(plan.result, hit, result);

    let mut b = Builder::before(f, f.first_non_phi(meeting));
    let entry = b.index(table, known, 4 * words);
    let kept = sums.map(|(sum, _)| b.and(sum, mask));
    let stored = kept.map_or(plan.result, |kept| b.sub(plan.result, kept));
    b.store(stored, entry);
    if has_mask {
        let address = b.offset(entry, 4);
        b.store(mask, address);
    }
}
