//! The canonical form that every loop pass starts from:
//!
//! - the header has two predecessors: the preheader, which only jumps to it, and the one latch;
//! - a block that an exit leads to has no predecessor outside the loop;
//! - the loop is closed: outside of it, only phis in those blocks use its values.
//!
//! A loop may be top-tested, as the front end writes it, or rotated, with a test in the latch.

use std::rc::Rc;

use sysyc_ir::{Block, BlockHints, Dominators, Function, LoopId, Loops, Op, Table, Use, Value};

use super::{Mapping, Region, Variable};
use crate::analysis::Linear;

/// Loops with more levels than this inside them are left alone, which keeps passes linear in deep nests.
const MAX_HEIGHT: u32 = 8;

/// A snapshot of one loop. It stays good while disjoint loops are transformed, so a pass can handle all innermost
/// loops, or all nests, in one sweep.
#[derive(Clone)]
pub struct Loop {
    pub id: LoopId,
    pub header: Block,
    pub latch: Block,
    /// As (inside, outside).
    pub exits: Vec<(Block, Block)>,
    pub forest: Rc<Loops>,
    pub dominators: Rc<Dominators>,
}

impl Loop {
    /// Puts the function in canonical form, and returns its loops, inner before outer.
    pub fn all(f: &mut Function) -> Vec<Loop> {
        if f.loops().count() == 0 {
            return Vec::new();
        }
        give_dedicated_blocks(f);
        close_loops(f);
        Loop::already_canonical(f)
    }

    /// Like `all`, for the loops that have none inside them.
    pub fn innermost(f: &mut Function) -> Vec<Loop> {
        Loop::all(f).into_iter().filter(Loop::is_innermost).collect()
    }

    /// The loops that have one entry and one latch as they stand. For analysis only: they may not be closed.
    pub fn already_canonical(f: &Function) -> Vec<Loop> {
        let (forest, dominators) = (f.loops(), f.dominators());
        let describe = |id: LoopId| {
            let header = forest.header(id);
            let &[a, b] = f.preds(header) else { return None };
            let latch = if forest.contains(id, a) { a } else { b };
            let exits = forest.exits(f, id);
            Some(Loop { id, header, latch, exits, forest: forest.clone(), dominators: dominators.clone() })
        };
        shallow_loops(&forest).into_iter().filter_map(describe).collect()
    }

    /// The header first, and definitions before uses.
    pub fn blocks(&self) -> &[Block] {
        self.forest.blocks(self.id)
    }

    pub fn insts<'a>(&'a self, f: &'a Function) -> impl Iterator<Item = Value> + 'a {
        self.blocks().iter().flat_map(|&block| f.insts(block))
    }

    /// The number of instructions, phis and jumps aside.
    pub fn size(&self, f: &Function) -> usize {
        self.insts(f).filter(|&inst| !matches!(f.op(inst), Op::Phi | Op::Jump)).count()
    }

    pub fn contains(&self, block: Block) -> bool {
        self.forest.contains(self.id, block)
    }

    pub fn is_innermost(&self) -> bool {
        self.forest.children(self.id).is_empty()
    }

    pub fn is_rotated(&self) -> bool {
        self.exits.iter().any(|&(from, _)| from == self.latch)
    }

    /// Whether the value is computed outside of the loop.
    pub fn is_invariant(&self, f: &Function, value: Value) -> bool {
        !self.forest.defines(f, self.id, value)
    }

    /// Whether every iteration that reaches the latch runs the block.
    pub fn always_runs(&self, block: Block) -> bool {
        self.dominators.dominates(block, self.latch)
    }

    /// Whether the block runs in every iteration, the last one included.
    pub fn runs_before_any_exit(&self, block: Block) -> bool {
        self.always_runs(block) && self.exits.iter().all(|&(from, _)| self.dominators.dominates(block, from))
    }

    pub fn preheader(&self, f: &Function) -> Block {
        *f.preds(self.header).iter().find(|&&pred| pred != self.latch).expect("a loop has an entry")
    }

    /// What a header phi holds in the first iteration.
    pub fn initial(&self, f: &Function, phi: Value) -> Value {
        f.incoming(phi, self.preheader(f))
    }

    /// What a header phi holds in the next iteration.
    pub fn next(&self, f: &Function, phi: Value) -> Value {
        f.incoming(phi, self.latch)
    }

    /// Takes an `i32` apart as far as it is computed inside the loop.
    pub fn linear(&self, f: &Function, value: Value) -> Linear {
        Linear::expanding(f, value, |inst| !self.is_invariant(f, inst))
    }

    /// The source line of the loop's test, for remarks.
    pub fn line(&self, f: &Function) -> u32 {
        f.line(f.terminator(if self.is_rotated() { self.latch } else { self.header }))
    }

    /// Makes a copy of the loop that runs in its place when `condition`, available in the preheader, is false.
    /// Both get a preheader of their own, and they share their exit blocks.
    pub fn version(&self, f: &mut Function, condition: Value) -> Mapping {
        let fork = self.preheader(f);
        let (kept, other) = (f.split_edge(fork, self.header), f.add_block());
        let copy = Region::capture(f, self.blocks()).paste(f, Default::default());
        f.set_jump(other, copy.block(self.header));
        for phi in f.phi_list(self.header) {
            f.set_incoming(copy.value(phi), other, self.initial(f, phi));
        }
        f.set_branch(fork, condition, kept, other);
        copy
    }

    /// Puts copies of the first iterations ahead of the loop. Each keeps its exits.
    pub fn peel(&self, f: &mut Function, iterations: u32) {
        let (phis, region) = (f.phi_list(self.header), Region::capture(f, self.blocks()));
        let nexts: Vec<Value> = phis.iter().map(|&phi| self.next(f, phi)).collect();
        let mut values: Vec<Value> = phis.iter().map(|&phi| self.initial(f, phi)).collect();
        let mut edge = (self.preheader(f), self.header);
        for _ in 0..iterations {
            let copy = region.paste(f, phis.iter().copied().zip(values).collect());
            f.redirect(edge.0, edge.1, copy.block(self.header));
            *f.hints_mut(copy.block(self.header)) =
                BlockHints { odds: f.hints(self.header).odds, ..Default::default() };
            values = nexts.iter().map(|&next| copy.value(next)).collect();
            edge = (copy.block(self.latch), copy.block(self.header));
        }
        f.redirect(edge.0, edge.1, self.header);
        phis.iter().zip(values).for_each(|(&phi, value)| f.set_incoming(phi, edge.0, value));
    }

    /// Like `version`, where the copy is a fallback that is hardly ever needed.
    pub fn guard(&self, f: &mut Function, condition: Value) -> Mapping {
        let fork = self.preheader(f);
        let copy = self.version(f, condition);
        f.hints_mut(fork).odds = Some(99);
        for &block in self.blocks().iter().filter(|&&block| self.forest.headed_by(block).is_some()) {
            f.hints_mut(copy.block(block)).remainder = true;
        }
        copy
    }
}

/// Inner before outer.
fn shallow_loops(forest: &Loops) -> Vec<LoopId> {
    let mut height = Table::<LoopId, u32>::default();
    for id in forest.inner_first() {
        height[id] = 1 + forest.children(id).iter().map(|&child| height[child]).max().unwrap_or(0);
    }
    forest.inner_first().filter(|&id| height[id] <= MAX_HEIGHT).collect()
}

fn give_dedicated_blocks(f: &mut Function) {
    let forest = f.loops();
    for id in shallow_loops(&forest) {
        let header = forest.header(id);
        let (latches, entries): (Vec<Block>, Vec<Block>) =
            f.preds(header).iter().partition(|&&pred| forest.contains(id, pred));
        if entries.len() > 1 || f.succs(entries[0]).len() > 1 {
            f.split_preds(header, &entries);
        }
        if latches.len() > 1 || forest.innermost(latches[0]) != Some(id) {
            f.split_preds(header, &latches);
        }
    }
    // Outer loops first, so that a block made here is never one that a later loop should have contained.
    let forest = f.loops();
    for id in shallow_loops(&forest).into_iter().rev() {
        let mut targets: Vec<Block> = forest.exits(f, id).into_iter().map(|(_, to)| to).collect();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            let inside: Vec<Block> =
                f.preds(target).iter().copied().filter(|&pred| forest.contains(id, pred)).collect();
            if inside.len() < f.preds(target).len() {
                f.split_preds(target, &inside);
            }
        }
    }
}

fn close_loops(f: &mut Function) {
    let (forest, dominators) = (f.loops(), f.dominators());
    for id in shallow_loops(&forest) {
        let mut exits: Vec<Block> = forest.exits(f, id).into_iter().map(|(_, to)| to).collect();
        exits.sort_unstable();
        exits.dedup();
        let insts: Vec<Value> = forest.blocks(id).iter().flat_map(|&block| f.insts(block)).collect();
        for inst in insts {
            let is_outside = |used: &Use| !forest.contains(id, f.use_block(*used));
            let outside: Vec<Use> = f.uses(inst).iter().copied().filter(is_outside).collect();
            if outside.is_empty() {
                continue;
            }
            let (home, ty) = (f.home(inst), f.ty(inst));
            let mut closing = Vec::new();
            let mut variable = Variable::new(ty);
            for &exit in exits.iter().filter(|&&exit| dominators.dominates(home, exit)) {
                let phi = f.add_phi_with(exit, ty, &vec![inst; f.preds(exit).len()]);
                variable.define(exit, phi);
                closing.push(phi);
            }
            for used in outside {
                match *closing {
                    [only] => f.set_arg(used.user, used.index as usize, only),
                    _ => variable.rewrite_use(f, used),
                }
            }
            variable.finish(f);
            for phi in closing {
                if !f.is_used(phi) {
                    f.remove(phi);
                }
            }
        }
    }
}
