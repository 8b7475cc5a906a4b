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
    /// The block that tests the guard, if one is needed.
    fork: Option<Block>,
}

impl Shortcut {
    /// `guard` is an `i1` that is available in the preheader.
    pub fn open(f: &mut Function, lp: &Loop, guard: Value) -> Shortcut {
        let preheader = lp.preheader(f);
        if f.as_const(guard) == Some(1) {
            return Shortcut { block: preheader, fork: None };
        }
        let (join, block) = (f.split_edge(preheader, lp.header), f.add_block());
        f.set_jump(block, join);
        f.set_branch(preheader, guard, block, join);
        f.hints_mut(preheader).odds = Some(95);
        Shortcut { block, fork: Some(preheader) }
    }

    /// Takes the final value of each header phi that matters.
    pub fn close(self, f: &mut Function, lp: &Loop, state: &[(Value, Value)]) {
        let entry = lp.preheader(f);
        for &(phi, mut last) in state {
            if let Some(fork) = self.fork {
                let merged = f.add_phi_with(entry, f.ty(phi), &[last, last]);
                f.set_incoming(merged, fork, lp.initial(f, phi));
                last = merged;
            }
            f.set_incoming(phi, entry, last);
        }
        match self.fork {
            Some(_) => f.hints_mut(lp.header).remainder = true,
            None => keep_only_ways_out(f, lp),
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
