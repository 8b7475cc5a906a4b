//! Unrolls a loop completely when its trip count is a constant. The count, and the size that would remain after
//! folding, come from running the loop on what is known at compile time, so the counter need not be affine.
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
use crate::analysis::{Address, Memory};
use crate::loops::{Counted, Loop, has_fixed_inner_loops, value_ranges};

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

pub fn short(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let max_plain_trips = if cx.machine().vectors { 9 } else { 16 };
    count_windows(f) | unroll_all(f, memory, cx, max_plain_trips)
}

/// Lets a counter from zero end each short loop such as that from `x - 1` to `x + 1`, so that a dry run can follow it.
/// If those ends wrap, they are out of order, and the guard that rotation left skips the loop.
fn count_windows(f: &mut Function) -> bool {
    let loops = Loop::all(f);
    let ranges = LazyCell::new(|| value_ranges(f));
    let trips = |lp: &Loop| {
        let counted = Counted::at(f, lp, lp.latch)
            .filter(|it| it.is_exact && lp.is_rotated() && !f.hints(lp.header).remainder)?;
        let trips = counted.window(f)?.unsigned_abs() + u32::from(counted.is_inclusive());
        let may_unroll = trips <= MAX_INNER_TRIPS && has_fixed_inner_loops(f, &loops, lp);
        (may_unroll && counted.is_guarded(f, lp, &ranges)).then_some((trips, counted.exit))
    };
    let windows: Vec<_> = loops.iter().filter_map(|lp| Some((lp, trips(lp)?))).collect();
    for &(lp, (trips, exit)) in &windows {
        let (zero, count) = (f.int(0), f.add_phi(lp.header, Type::I32));
        let b = &mut Builder::at_end(f, lp.latch);
        let next = b.add_const(count, 1);
        let goes_on = b.cmp_const(Cond::Lt, next, trips.into());
        f.set_branch(lp.latch, goes_on, lp.header, exit);
        f.set_incoming(count, lp.preheader(f), zero);
        f.set_incoming(count, lp.latch, next);
    }
    !windows.is_empty()
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    unroll_all(f, memory, cx, 16)
}

fn unroll_all(f: &mut Function, memory: &Memory, cx: &mut Context, max_plain_trips: u32) -> bool {
    let (mut spent, mut unrolled) = (0, FxHashSet::default());
    let mut loops = Loop::all(f);
    loops.retain(|lp| lp.height() <= 2);
    for lp in loops.iter() {
        if lp.forest.children(lp.id).iter().any(|child| unrolled.contains(child)) {
            continue;
        }
        let size = lp.size(f);
        let Some(run) = (size <= MAX_BODY && spent < BUDGET).then(|| DryRun::of(f, memory, lp, cx.machine())).flatten()
        else {
            continue;
        };
        let is_small = run.trips <= max_plain_trips && run.remaining <= MAX_SIZE && !f.hints(lp.header).unrolled;
        let folds =
            run.decisions >= run.trips && run.remaining <= MAX_FOLDED_SIZE && 3 * run.remaining <= 2 * run.executed;
        if run.trips == 1 || (is_small && lp.is_innermost()) || folds {
            cx.applied(lp.line(f), format!("fully unrolled, {} iterations", run.trips));
            // What is left of the loop is never reached, as constant propagation will find.
            lp.peel(f, run.trips);
            spent += size * run.trips as usize;
            unrolled.insert(lp.id);
        }
    }
    spent > 0
}

#[derive(Default)]
struct DryRun {
    call_size: u32,
    trips: u32,
    /// Instructions that the loop runs, and those of them that do not fold.
    executed: u32,
    remaining: u32,
    /// Inner branches, selects, divisions and table look-ups that fold.
    decisions: u32,
    known: FxHashMap<Value, i64>,
    taken: FxHashSet<(Block, Block)>,
}

impl DryRun {
    fn of(f: &Function, memory: &Memory, lp: &Loop, machine: Machine) -> Option<DryRun> {
        let call_size = machine.cost(Op::Call(Callee::Func(memory.id)), Type::Void).slots;
        let mut run = DryRun { call_size, ..DryRun::default() };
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
        f.as_const(value).or_else(|| self.known.get(&value).copied())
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
