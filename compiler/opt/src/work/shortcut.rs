//! Starts a loop in the state that it would have after its last back edge.
//!
//! The loop itself then makes its last test and leaves, so its exits need no rewriting. Under a guard it is also its
//! own fallback, and nothing has to be copied.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Function, Op, Value};

use crate::transform::{Loop, remove_trivial_phis};

/// Each sweep can uncover the loops one level further out.
const MAX_SWEEPS: usize = 4;

pub struct Shortcut {
    /// Where to compute the final state. It may be split.
    pub block: Block,
    /// The blocks that test guards.
    forks: Vec<Block>,
}

impl Shortcut {
    /// `guard` is an `i1` that is available in the preheader.
    pub fn open(f: &mut Function, lp: &Loop, guard: Value) -> Shortcut {
        let mut shortcut = Shortcut { block: lp.preheader(f), forks: Vec::new() };
        shortcut.require(f, lp, guard);
        shortcut
    }

    /// Adds a guard that is computed in `block`, and so only if the earlier ones hold.
    pub fn require(&mut self, f: &mut Function, lp: &Loop, guard: Value) {
        if f.as_const(guard) != Some(1) {
            let join = if self.forks.is_empty() { f.split_edge(self.block, lp.header) } else { lp.preheader(f) };
            let fork = std::mem::replace(&mut self.block, f.add_block());
            f.set_jump(self.block, join);
            f.set_branch(fork, guard, self.block, join);
            f.hints_mut(fork).odds = Some(95);
            self.forks.push(fork);
        }
    }

    /// Takes the final value of each header phi that matters.
    pub fn close(self, f: &mut Function, lp: &Loop, state: &[(Value, Value)]) {
        let entry = lp.preheader(f);
        for &(phi, mut last) in state {
            if !self.forks.is_empty() {
                last = f.add_phi_with(entry, f.ty(phi), &vec![last; self.forks.len() + 1]);
                self.forks.iter().for_each(|&fork| f.set_incoming(last, fork, lp.initial(f, phi)));
            }
            f.set_incoming(phi, entry, last);
        }
        if self.forks.is_empty() {
            keep_only_ways_out(f, lp);
        } else {
            f.hints_mut(lp.header).remainder = true;
        }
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
pub fn sweep(f: &mut Function, mut shorten: impl FnMut(&mut Function, &Loop) -> bool) -> bool {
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
        f.remove_unreachable_blocks();
        let phis: Vec<Value> = f.all_insts().filter(|&inst| f.op(inst) == Op::Phi).collect();
        remove_trivial_phis(f, &phis);
    }
    changed
}
