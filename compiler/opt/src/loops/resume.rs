//! Does some or all of a loop's work another way, after which the loop itself resumes:
//!
//! ```text
//!                               if the guards hold { a faster way, which leaves x, y }
//! loop from x0, y0      =>      loop from x, y, or else from x0, y0
//! ```
//!
//! The loop makes its last test and leaves, so its exits need no rewriting, and it is its own fallback.

use rustc_hash::FxHashSet;
use sysyc_ir::{Args, Block, Builder, Function, Value};

use crate::edit::{Mapping, Region, remove_dead_paths};
use crate::loops::{Condition, Level, Loop, emit_is_short};

/// Each sweep can uncover the loops one level further out.
const MAX_SWEEPS: usize = 4;

pub struct Detour<'a> {
    lp: &'a Loop,
    /// Where the next code goes. It may be split, or be led anywhere if `end_at` follows.
    pub block: Block,
    /// The loop's new preheader, and the blocks that go straight there if their guard fails.
    join: Block,
    forks: Vec<Block>,
}

impl<'a> Detour<'a> {
    pub fn open(f: &mut Function, lp: &'a Loop) -> Self {
        let block = lp.preheader(f);
        f.current_line = lp.line(f);
        Detour { lp, block, join: f.split_edge(block, lp.header), forks: Vec::new() }
    }

    /// Goes on only if `guard`, which is available in `block`, holds.
    pub fn require(&mut self, f: &mut Function, guard: Value, odds: Option<u8>) {
        if f.as_const(guard) != Some(1) {
            let fork = std::mem::replace(&mut self.block, f.add_block());
            f.set_jump(self.block, self.join);
            f.set_branch(fork, guard, self.block, self.join);
            f.hints_mut(fork).odds = odds;
            self.forks.push(fork);
        }
    }

    /// Like `require`, for a condition that is all but sure to hold.
    pub fn assume(&mut self, f: &mut Function, condition: &Condition) {
        let guard = condition.emit(&mut Builder::at_end(f, self.block));
        self.require(f, guard, Some(95));
    }

    /// Leads back to the loop from the block in which the detour has come to end.
    pub fn end_at(&mut self, f: &mut Function, block: Block) {
        f.set_jump(block, self.join);
        self.block = block;
    }

    /// Takes what the detour leaves in each of the header's phis that it changes.
    pub fn resume(&self, f: &mut Function, state: impl IntoIterator<Item = (Value, Value)>) {
        for (phi, value) in state {
            let arriving = |pred| if self.forks.contains(pred) { self.lp.initial(f, phi) } else { value };
            let args: Args = f.preds(self.join).iter().map(arriving).collect();
            let merged = if self.forks.is_empty() { value } else { f.add_phi_with(self.join, f.ty(phi), &args) };
            f.set_incoming(phi, self.join, merged);
            [value, merged].into_iter().for_each(|new| f.copy_variables(phi, new));
        }
    }

    /// Like `resume`, with the state after the last back edge of an innermost loop.
    pub fn finish(&self, f: &mut Function, state: impl IntoIterator<Item = (Value, Value)>) {
        self.resume(f, state);
        if self.forks.is_empty() {
            keep_only_ways_out(f, self.lp)
        } else {
            f.hints_mut(self.lp.header).remainder = true
        }
    }
}

impl Level {
    /// Lets a copy of the loop run first, until its counter reaches `limit`. The loop then resumes from `next`, if that
    /// is known. A copy that `runs_once` at most loses its back edge.
    pub fn run_ahead(
        &self,
        f: &mut Function,
        region: &Region,
        limit: Value,
        next: Option<Value>,
        runs_once: bool,
    ) -> Mapping {
        let mut detour = Detour::open(f, &self.lp);
        let (copy, after) = (self.lp.paste_after(f, region, detour.block), f.add_block());
        let (header, latch) = (copy.block(self.lp.header), copy.block(self.lp.latch));
        let goes_on = emit_is_short(&mut Builder::at_end(f, header), copy.value(self.counter), self.step, limit);
        f.set_branch(header, goes_on, copy.block(self.body), after);
        detour.end_at(f, after);
        if runs_once {
            f.redirect(latch, header, after);
        }
        for phi in f.phi_list(self.lp.header) {
            let arriving = [copy.value(phi), copy.value(self.lp.next(f, phi))];
            let known = next.filter(|_| phi == self.counter);
            let left = known.unwrap_or_else(|| f.add_phi_with(after, f.ty(phi), &arriving[..f.preds(after).len()]));
            detour.resume(f, [(phi, left)]);
        }
        copy
    }
}

/// Removes the edges of an innermost loop that can only lead to its back edge.
fn keep_only_ways_out(f: &mut Function, lp: &Loop) {
    let mut leaving = FxHashSet::default();
    for &block in lp.blocks().iter().rev() {
        let leads_out = |succ: &Block| !lp.contains(*succ) || leaving.contains(succ);
        let ways_out: Vec<Block> = f.succs(block).iter().copied().filter(leads_out).collect();
        if let (&[only], Some(_)) = (ways_out.as_slice(), f.branch(block)) {
            f.set_jump(block, only);
        }
        if !ways_out.is_empty() {
            leaving.insert(block);
        }
    }
}

/// Offers each innermost loop to `shorten`, and then those that have become innermost. Fallbacks are left alone.
pub fn shorten_loops(f: &mut Function, mut shorten: impl FnMut(&mut Function, &Loop) -> bool) -> bool {
    let mut changed = false;
    for _ in 0..MAX_SWEEPS {
        let mut progress = false;
        for lp in Loop::innermost(f) {
            f.current_line = lp.line(f);
            progress |= !f.hints(lp.header).remainder && !lp.exits.is_empty() && shorten(f, &lp);
        }
        if !progress {
            break;
        }
        changed = true;
        remove_dead_paths(f);
    }
    changed
}
