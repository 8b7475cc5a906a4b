//! Unrolls a loop completely when its trip count is a constant. The count, and the size that would remain after
//! folding, come from running the loop on what is known at compile time, so the counter need not be affine.
//! A window such as `k..k + 5` has a constant count too, wherever it starts.
//! A loop with inner loops is unrolled if that gives those constant trip counts, for a later run to unroll.
//!
//! `short` leaves to the vectorizer any loop that is long enough for it and folds little.
//!
//! ```text
//! for i in 0..3 { a[i] = w[i] * x }      =>      a[0] = w[0] * x;  a[1] = w[1] * x;  a[2] = w[2] * x
//! ```

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Builder, Callee, Cond, Function, LoopId, Machine, Op, Type, Value, eval};

use crate::Context;
use crate::algebra::Linear;
use crate::analysis::{Address, Memory};
use crate::loops::{Counted, Loop, value_ranges};

const MAX_TRIPS: u32 = 80;
const MAX_INNER_TRIPS: u32 = 9;
const MAX_BODY: usize = 250;
/// What a loop may grow to, and what it may if most of its work folds away.
const MAX_SIZE: u32 = 200;
const MAX_FOLDED_SIZE: u32 = 1600;
/// Ends a dry run in which nearly everything folds.
const MAX_EXECUTED: u32 = 20_000;
/// Instructions that one run may paste into a function.
const BUDGET: usize = 12_000;
/// Any number would do, since peeling is right for any count.
const PRETENDED_START: i32 = 1 << 20;

pub fn short(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let max_plain_trips = if cx.machine().vectors { 9 } else { 16 };
    unroll_all(f, memory, cx, max_plain_trips)
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    unroll_all(f, memory, cx, 16)
}

fn unroll_all(f: &mut Function, memory: &Memory, cx: &mut Context, max_plain_trips: u32) -> bool {
    let (mut spent, mut unrolled) = (0, FxHashSet::default());
    let mut loops = Loop::all(f);
    loops.retain(|lp| lp.height() <= 2);
    let windows = windows(f, loops.iter());
    for lp in loops.iter() {
        if lp.forest.children(lp.id).iter().any(|child| unrolled.contains(child)) {
            continue;
        }
        let size = lp.size(f);
        let window = windows.get(&lp.id);
        let dry_run = || DryRun::of(f, memory, lp, window, cx.machine());
        let Some(run) = (size <= MAX_BODY && spent < BUDGET).then(dry_run).flatten() else { continue };
        let is_small = run.trips <= max_plain_trips && run.remaining <= MAX_SIZE && !f.hints(lp.header).unrolled;
        // If data can end the loop, its later copies seldom run.
        let room = if run.may_end_early { MAX_SIZE } else { MAX_FOLDED_SIZE };
        let folds = run.decisions >= run.trips && run.remaining <= room && 3 * run.remaining <= 2 * run.executed;
        if run.trips == 1 || (is_small && lp.is_innermost()) || folds {
            cx.applied(lp.line(f), format!("fully unrolled, {} iterations", run.trips));
            if let Some(window) = window {
                count_from_zero(f, lp, window.trips);
            }
            // What is left of the loop is never reached, as constant propagation will find.
            lp.peel(f, run.trips);
            spent += size * run.trips as usize;
            unrolled.insert(lp.id);
        }
    }
    spent > 0
}

/// A loop that starts anywhere and runs a constant number of times.
struct Window {
    start: Linear,
    trips: u32,
}

fn windows<'a>(f: &Function, loops: impl Iterator<Item = &'a Loop>) -> FxHashMap<LoopId, Window> {
    let ranges = LazyCell::new(|| value_ranges(f));
    let window = |lp: &Loop| {
        let counted = Counted::of(f, lp)?;
        let trips = counted.constant_iterations(f, lp, &ranges).filter(|&trips| trips <= MAX_INNER_TRIPS)?;
        Some(Window { start: Linear::of(f, counted.counter.start), trips })
    };
    loops.filter_map(|lp| Some((lp.id, window(lp)?))).collect()
}

/// Lets a new counter end the loop, whose tests will fold in the copies.
fn count_from_zero(f: &mut Function, lp: &Loop, trips: u32) {
    let exit = *f.succs(lp.latch).iter().find(|&&to| to != lp.header).expect("the latch has the test");
    let (counter, zero) = (f.add_phi(lp.header, Type::I32), f.int(0));
    let b = &mut Builder::at_end(f, lp.latch);
    let next = b.add_const(counter, 1);
    let goes_on = b.cmp_const(Cond::Lt, next, trips.into());
    f.set_incoming(counter, lp.preheader(f), zero);
    f.set_incoming(counter, lp.latch, next);
    f.set_branch(lp.latch, goes_on, lp.header, exit);
}

#[derive(Default)]
struct DryRun {
    call_size: u32,
    trips: u32,
    /// The values from outside that lie a constant away from a window's start, as if that were `PRETENDED_START`.
    pretended: FxHashMap<Value, i64>,
    may_end_early: bool,
    /// Instructions that the loop runs, and those of them that do not fold.
    executed: u32,
    remaining: u32,
    /// Inner branches, selects, divisions and table look-ups that fold.
    decisions: u32,
    known: FxHashMap<Value, i64>,
    taken: FxHashSet<(Block, Block)>,
}

impl DryRun {
    fn of(f: &Function, memory: &Memory, lp: &Loop, window: Option<&Window>, machine: Machine) -> Option<DryRun> {
        let call_size = machine.cost(Op::Call(Callee::Func(memory.id)), Type::Void).slots;
        let mut run = DryRun { call_size, ..DryRun::default() };
        if let Some(window) = window {
            let inputs = lp.insts(f).flat_map(|inst| f.args(inst)).copied();
            for input in inputs.filter(|&input| f.ty(input) == Type::I32 && lp.is_invariant(f, input)) {
                let distance = Linear::of(f, input).plus(&window.start, -1).as_constant();
                run.pretended.extend(distance.map(|it| (input, PRETENDED_START.wrapping_add(it).into())));
            }
        }
        run.trips = run.repeat(f, memory, lp, lp.id)?;
        Some(run)
    }

    /// Runs `lp`, or a loop inside it, and gives the number of iterations.
    fn repeat(&mut self, f: &Function, memory: &Memory, lp: &Loop, id: LoopId) -> Option<u32> {
        let (forest, header) = (&lp.forest, lp.forest.header(id));
        let pred = |inside| f.preds(header).iter().copied().find(|&pred| forest.contains(id, pred) == inside);
        let (mut from, latch, mut trips) = (pred(false)?, pred(true)?, 0);
        while trips == 0 || self.taken.contains(&(latch, header)) {
            let carried: Vec<_> =
                f.phis(header).filter_map(|phi| Some((phi, self.value(f, f.incoming(phi, from))?))).collect();
            let is_too_long = trips == MAX_TRIPS || self.remaining > MAX_FOLDED_SIZE || self.executed > MAX_EXECUTED;
            if is_too_long || (carried.is_empty() && trips > 0) {
                return None;
            }
            self.known.retain(|&value, _| !forest.defines(f, id, value));
            self.known.extend(carried);
            self.taken.retain(|edge| !forest.contains(id, edge.0));
            for &block in forest.blocks(id) {
                let is_entered = f.preds(block).iter().any(|&pred| self.taken.contains(&(pred, block)));
                match forest.headed_by(block) {
                    _ if forest.innermost(block) == Some(id) => self.visit(f, memory, lp, block),
                    Some(inner) if is_entered => {
                        _ = self.repeat(f, memory, lp, inner).filter(|&n| n <= MAX_INNER_TRIPS)?
                    }
                    _ => {}
                }
            }
            (from, trips) = (latch, trips + 1);
        }
        Some(trips)
    }

    fn value(&self, f: &Function, value: Value) -> Option<i64> {
        f.as_const(value).or_else(|| self.known.get(&value).or(self.pretended.get(&value)).copied())
    }

    fn visit(&mut self, f: &Function, memory: &Memory, lp: &Loop, block: Block) {
        if lp.forest.headed_by(block).is_none() {
            let arrivals: Vec<Block> =
                f.preds(block).iter().copied().filter(|&pred| self.taken.contains(&(pred, block))).collect();
            let Some(&first) = arrivals.first() else { return };
            for phi in f.phis(block).filter(|_| arrivals.len() == 1) {
                self.known.extend(self.value(f, f.incoming(phi, first)).map(|bits| (phi, bits)));
            }
        }
        for inst in f.body(block) {
            let folded = self.fold(f, memory, inst);
            let is_known = |at: usize| self.value(f, f.arg(inst, at)).is_some();
            let vanishes = match f.op(inst) {
                Op::Index(_) | Op::PtrAdd => is_known(1),
                Op::Select => is_known(0),
                _ => folded.is_some(),
            };
            let size = if f.callee(inst).is_some() { self.call_size } else { 1 };
            self.decisions += u32::from(vanishes && matches!(f.op(inst), Op::Load | Op::Select | Op::Div | Op::Rem));
            self.executed += size;
            self.remaining += if vanishes { 0 } else { size };
            self.known.extend(folded.map(|bits| (inst, bits)));
        }
        let decided = f.branch(block).and_then(|(test, x, y)| Some(if self.value(f, test)? != 0 { x } else { y }));
        self.taken
            .extend(f.succs(block).iter().filter(|&&to| decided.is_none_or(|only| to == only)).map(|&to| (block, to)));
        self.executed += u32::from(f.succs(block).len() > 1);
        self.remaining += u32::from(f.succs(block).len() > 1 && decided.is_none());
        let leaves = f.succs(block).iter().any(|&to| !lp.contains(to));
        self.may_end_early |= leaves && decided.is_none();
        let stays = |&to: &Block| lp.forest.block_depth(to) >= lp.forest.block_depth(block);
        self.decisions += u32::from(decided.is_some() && f.succs(block).iter().all(stays));
    }

    fn fold(&self, f: &Function, memory: &Memory, inst: Value) -> Option<i64> {
        let (op, ty) = (f.op(inst), f.ty(inst));
        if ty == Type::Ptr || ty.is_vector() {
            return None;
        }
        if op == Op::Load {
            let Address { base, words } = Address::of(f, f.arg(inst, 0));
            let Op::Global(id) = f.op(base) else { return None };
            let table = memory.globals.get(id.index()).filter(|global| global.constant && ty.bytes() == 4)?;
            let add = |sum: i32, &(term, by): &(Value, i32)| {
                Some(sum.wrapping_add(by.wrapping_mul(self.value(f, term)? as i32)))
            };
            return Some(
                ty.normalize(table.initial_word(words.terms.iter().try_fold(words.constant, add)? as u32).into()),
            );
        }
        let mut operands = [0; 3];
        for (operand, &arg) in operands.iter_mut().zip(f.args(inst)) {
            *operand = self.value(f, arg)?;
        }
        eval::element(op, ty, operands)
    }
}
