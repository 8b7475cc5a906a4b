//! Puts vector loops ahead of a rotated scalar loop:
//!
//! ```text
//! if there are enough iterations, and the checks hold:
//!     an interleaved vector loop
//!     a loop of single vectors
//!     if nothing is left, skip the scalar loop
//! the scalar loop, from where those stopped
//! ```

use std::collections::BTreeMap;

use sysyc_ir::{Block, Builder, Cond, Function, LANES, Op, Value};

use crate::analysis::{Counted, Counter};
use crate::transform::Loop;

/// How often a rotated loop runs at least, unless it takes an early exit.
#[derive(Clone, Copy)]
pub struct Count {
    /// An `i32`, to be read without a sign.
    pub iterations: Value,
    /// If this is false, `iterations` means nothing.
    pub is_valid: Value,
}

impl Count {
    /// Computes it in the preheader.
    pub fn emit(f: &mut Function, lp: &Loop, counted: &Counted) -> Count {
        let b = &mut Builder::at_end(f, lp.preheader(f));
        if matches!(counted.step(), Some(1 | -1))
            && counted.offset.as_constant() == counted.step()
            && counted.cond != Cond::Ne
        {
            // The usual loop, whose guard has made the same test already.
            let (start, bound) = (counted.counter.start, counted.bound);
            let distance = if counted.is_rising() { b.sub(bound, start) } else { b.sub(start, bound) };
            let iterations = b.add_const(distance, matches!(counted.cond, Cond::Le | Cond::Ge).into());
            return Count { iterations, is_valid: b.cmp(counted.cond, start, bound) };
        }
        let back_edges = counted.emit_back_edges(b);
        let (is_valid, back_edges) = (b.cmp_const(Cond::Lt, back_edges, i32::MAX.into()), b.trunc(back_edges));
        Count { iterations: b.add_const(back_edges, 1), is_valid }
    }
}

/// How far the scalar loop's work has come.
#[derive(Clone)]
pub struct Progress {
    /// How many iterations are done.
    pub iterations: Value,
    /// What each phi of the loop holds then, counters aside.
    pub state: BTreeMap<Value, Value>,
}

impl Progress {
    /// Nothing is done yet.
    pub fn start(f: &mut Function, lp: &Loop) -> Progress {
        let carried = f.phis(lp.header).filter(|&phi| Counter::of(f, lp, phi).is_none());
        Progress { state: carried.map(|phi| (phi, lp.initial(f, phi))).collect(), iterations: f.int(0) }
    }
}

/// Asks for a loop that runs `parts` vectors of iterations in each turn.
pub struct Request<'a> {
    /// Its preheader, still without a terminator.
    pub entry: Block,
    pub from: &'a Progress,
    /// The iteration to stop at, which lies one or more whole turns ahead.
    pub end: Value,
    pub parts: usize,
}

pub struct VectorLoop {
    pub header: Block,
    pub latch: Block,
    /// The block after the loop, still without a terminator.
    pub done: Block,
    pub progress: Progress,
}

pub struct Skeleton<'a> {
    lp: &'a Loop,
    /// Blocks for the checks, and for what all vector loops share.
    pub checking: Block,
    pub ready: Block,
    is_long: Value,
    is_valid: Value,
    /// The iterations that vector loops may take.
    count: Value,
    /// The exit block, and the source of each of its phis, if the scalar loop can be skipped.
    bypass: Option<(Block, Vec<(Value, Value)>)>,
    /// Where the next vector loop goes.
    end: Block,
    progress: Progress,
}

impl<'a> Skeleton<'a> {
    /// With an `exit`, the loop goes there after exactly `count` iterations, so the vector loops may do all of them.
    pub fn open(f: &mut Function, lp: &'a Loop, count: Count, exit: Option<Block>, min_iterations: usize) -> Self {
        let bypass = exit.and_then(|exit| Some((exit, results(f, lp, exit)?)));
        let (checking, ready, end) = (f.add_block(), f.add_block(), f.add_block());
        f.set_jump(ready, end);
        let b = &mut Builder::at_end(f, lp.preheader(f));
        // Without a way around it, the scalar loop must be left an iteration, as it tests at its end.
        let left_over = i64::from(bypass.is_none());
        let is_long = b.cmp_const(Cond::Ge, count.iterations, min_iterations as i64 + left_over);
        let (is_valid, count) = (count.is_valid, Builder::at_end(f, checking).sub_const(count.iterations, left_over));
        Skeleton { lp, checking, ready, is_long, is_valid, count, bypass, end, progress: Progress::start(f, lp) }
    }

    /// Adds the vector loops. Each is skipped if no whole turn is left for it.
    pub fn add_loops(
        &mut self,
        f: &mut Function,
        parts: usize,
        mut emit: impl FnMut(&mut Function, Request) -> VectorLoop,
    ) {
        for parts in [parts].into_iter().chain((parts > 1).then_some(1)) {
            let (entry, after, from) = (f.add_block(), f.add_block(), &self.progress);
            let b = &mut Builder::at_end(f, self.end);
            let end = b.and_const(self.count, -((parts * LANES) as i64));
            let has_turn = b.cmp(Cond::Lt, from.iterations, end);
            f.set_branch(self.end, has_turn, entry, after);
            let VectorLoop { header, done, progress, .. } = emit(f, Request { entry, from, end, parts });
            f.hints_mut(header).unrolled = true;
            f.hints_mut(header).remainder = f.op(from.iterations) == Op::Phi;
            f.set_jump(done, after);
            let mut merge = |skipped, run| f.add_phi_with(after, f.ty(skipped), &[skipped, run]);
            let state = from.state.iter().map(|(phi, &skipped)| (*phi, merge(skipped, progress.state[phi]))).collect();
            (self.end, self.progress) =
                (after, Progress { iterations: merge(from.iterations, progress.iterations), state });
        }
    }

    /// Links it all to the scalar loop. `verdicts` are computed in `checking`, and must all hold.
    pub fn close(self, f: &mut Function, verdicts: &[Value]) {
        let Skeleton { lp, checking, end, progress: Progress { iterations, mut state }, .. } = self;
        let b = &mut Builder::at_end(f, checking);
        let is_safe = verdicts.iter().copied().fold(self.is_valid, |all, verdict| b.and(all, verdict));
        state.extend(counters_after(&mut Builder::at_end(f, end), lp, iterations));
        let fork = lp.preheader(f);
        let scalar = f.split_edge(fork, lp.header);
        f.set_branch(fork, self.is_long, checking, scalar);
        f.set_branch(checking, is_safe, self.ready, scalar);
        (f.hints_mut(fork).odds, f.hints_mut(checking).odds) = (Some(90), Some(99));
        f.hints_mut(lp.header).remainder = true;
        f.set_jump(end, scalar);
        for phi in f.phi_list(lp.header) {
            let initial = f.incoming(phi, scalar);
            let merged = f.add_phi_with(scalar, f.ty(phi), &[initial, initial, state[&phi]]);
            f.set_incoming(phi, scalar, merged);
        }
        if let Some((exit, results)) = self.bypass {
            let is_finished = Builder::at_end(f, end).cmp(Cond::Eq, iterations, self.count);
            f.set_branch(end, is_finished, exit, scalar);
            for (phi, source) in results {
                f.set_incoming(phi, end, *state.get(&source).unwrap_or(&source));
            }
        }
    }
}

/// Each counter of the loop, with what it holds after some iterations.
pub fn counters_after(b: &mut Builder, lp: &Loop, iterations: Value) -> Vec<(Value, Value)> {
    let counters: Vec<Counter> = b.f.phis(lp.header).filter_map(|phi| Counter::of(b.f, lp, phi)).collect();
    let advance = |counter: Counter| {
        let step = counter.step.emit(b);
        let gained = b.mul(iterations, step);
        (counter.phi, b.add(counter.start, gained))
    };
    counters.into_iter().map(advance).collect()
}

/// For each phi of the exit block, the invariant that it takes, or the header's phi whose next value it takes.
fn results(f: &Function, lp: &Loop, exit: Block) -> Option<Vec<(Value, Value)>> {
    let source = |phi| match f.incoming(phi, lp.latch) {
        value if lp.is_invariant(f, value) => Some((phi, value)),
        value => Some((phi, f.phis(lp.header).find(|&carried| lp.next(f, carried) == value)?)),
    };
    f.phis(exit).map(source).collect()
}
