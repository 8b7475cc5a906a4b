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

use crate::loops::{Condition, Count, Detour, InductionVariable, Loop};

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
        let carried = f.phis(lp.header).filter(|&phi| InductionVariable::of(f, lp, phi).is_none());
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
    detour: Detour<'a>,
    /// For what all vector loops share.
    pub ready: Block,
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
    pub fn open(
        f: &mut Function,
        lp: &'a Loop,
        (count, exit): (Count, Option<Block>),
        min_iterations: usize,
        guard: &Condition,
    ) -> Self {
        let bypass = exit.and_then(|exit| Some((exit, results(f, lp, exit)?)));
        let mut detour = Detour::open(f, lp);
        // Without a way around it, the scalar loop must be left an iteration, as it tests at its end.
        let left_over = i64::from(bypass.is_none());
        let is_long =
            Builder::at_end(f, detour.block).cmp_const(Cond::Ge, count.iterations, min_iterations as i64 + left_over);
        detour.require(f, is_long, Some(90));
        let b = &mut Builder::at_end(f, detour.block);
        let (last, taken) = (b.sub_const(count.iterations, 1), b.sub_const(count.iterations, left_over));
        let last = b.sext(last);
        let is_safe = Condition::Holds(count.is_valid).and(guard.clone()).emit_for(b, lp, last);
        detour.require(f, is_safe, Some(99));
        let (ready, end) = (detour.block, f.add_block());
        f.set_jump(ready, end);
        Skeleton { lp, detour, ready, count: taken, bypass, end, progress: Progress::start(f, lp) }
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

    /// Links it all to the scalar loop.
    pub fn close(self, f: &mut Function) {
        let Skeleton { lp, mut detour, end, progress: Progress { iterations, mut state }, .. } = self;
        state.extend(counters_after(&mut Builder::at_end(f, end), lp, iterations));
        detour.end_at(f, end);
        detour.resume(f, state.clone());
        f.hints_mut(lp.header).remainder = true;
        if let Some((exit, results)) = self.bypass {
            let is_finished = Builder::at_end(f, end).cmp(Cond::Eq, iterations, self.count);
            f.set_branch(end, is_finished, exit, lp.preheader(f));
            for (phi, source) in results {
                f.set_incoming(phi, end, *state.get(&source).unwrap_or(&source));
            }
        }
    }
}

/// Each induction variable of the loop, with what it holds after some iterations.
pub fn counters_after(b: &mut Builder, lp: &Loop, iterations: Value) -> Vec<(Value, Value)> {
    InductionVariable::all(b.f, lp).iter().map(|variable| (variable.phi, variable.emit_after(b, iterations))).collect()
}

/// For each phi of the exit block, the invariant that it takes, or the header's phi whose next value it takes.
fn results(f: &Function, lp: &Loop, exit: Block) -> Option<Vec<(Value, Value)>> {
    let source = |phi| match f.incoming(phi, lp.latch) {
        value if lp.is_invariant(f, value) => Some((phi, value)),
        value => Some((phi, f.phis(lp.header).find(|&carried| lp.next(f, carried) == value)?)),
    };
    f.phis(exit).map(source).collect()
}

/// Whether a loop is neither vectorized already, nor what a vector loop leaves.
pub fn is_candidate(f: &Function, lp: &Loop) -> bool {
    !f.hints(lp.header).remainder && !lp.insts(f).any(|inst| f.ty(inst).is_vector())
}

/// Larger loops are left alone, since some steps are quadratic.
pub fn is_too_large(f: &Function, lp: &Loop) -> bool {
    lp.blocks().len() > 32 || lp.size(f) > 400
}
