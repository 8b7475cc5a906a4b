//! The canonical form that every loop pass starts from:
//!
//! - the header has two predecessors: the preheader, which only jumps to it, and the one latch;
//! - a block that an exit leads to has no predecessor outside the loop;
//! - the loop is closed: outside of it, only phis in those blocks use its values.
//!
//! A loop may be top-tested, as the front end writes it, or rotated, with a test in the latch.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::rc::Rc;

use sysyc_ir::{Block, Dominators, Function, LoopId, Loops, Op, Table, Use, Value};

use crate::algebra::Linear;
use crate::edit::Variable;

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

/// The loops of a function, inner before outer, less those with too many levels inside.
pub struct AllLoops(Vec<Loop>);

impl Deref for AllLoops {
    type Target = [Loop];

    fn deref(&self) -> &[Loop] {
        &self.0
    }
}

impl AllLoops {
    pub fn get(&self, id: LoopId) -> Option<&Loop> {
        self.binary_search_by_key(&id, |lp| lp.id).ok().map(|at| &self[at])
    }

    pub fn headed_by(&self, block: Block) -> Option<&Loop> {
        self.get(self.first()?.forest.headed_by(block)?)
    }

    pub fn parent(&self, lp: &Loop) -> Option<&Loop> {
        self.get(lp.forest.parent(lp.id)?)
    }

    /// The loops that hold a block, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = &Loop> {
        let innermost = self.first().and_then(|any| self.get(any.forest.innermost(block)?));
        std::iter::successors(innermost, |inner| self.parent(inner))
    }

    pub fn retain(&mut self, wanted: impl FnMut(&Loop) -> bool) {
        self.0.retain(wanted);
    }
}

impl Loop {
    /// Puts the function in canonical form, and returns its loops, inner before outer.
    pub fn all(f: &mut Function) -> AllLoops {
        if f.loops().count() > 0 {
            give_dedicated_blocks(f);
            close_loops(f);
        }
        Loop::already_canonical(f)
    }

    /// Like `all`, for the loops that have none inside them.
    pub fn innermost(f: &mut Function) -> Vec<Loop> {
        Loop::all(f).0.into_iter().filter(Loop::is_innermost).collect()
    }

    /// The loops that have one entry and one latch as they stand. For analysis only: they may not be closed.
    pub fn already_canonical(f: &Function) -> AllLoops {
        let (forest, dominators) = (f.loops(), f.dominators());
        let describe = |id: LoopId| {
            let header = forest.header(id);
            let &[a, b] = f.preds(header) else { return None };
            let latch = if forest.contains(id, a) { a } else { b };
            let exits = forest.exits(f, id);
            Some(Loop { id, header, latch, exits, forest: forest.clone(), dominators: dominators.clone() })
        };
        AllLoops(shallow_loops(&forest).into_iter().filter_map(describe).collect())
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

    /// 1 for an innermost loop.
    pub fn height(&self) -> u32 {
        let deepest = self.blocks().iter().map(|&block| self.forest.block_depth(block)).max().unwrap_or(0);
        deepest + 1 - self.forest.depth(self.id)
    }

    /// Its own header, and those of the loops inside it.
    pub fn headers(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.blocks().iter().copied().filter(|&block| self.forest.headed_by(block).is_some())
    }

    /// The blocks that its exits lead to.
    pub fn landings(&self) -> Vec<Block> {
        landings(self.exits.iter().copied())
    }

    pub fn has_calls(&self, f: &Function) -> bool {
        self.insts(f).any(|inst| f.callee(inst).is_some())
    }

    /// Whether the value is a phi of the header.
    pub fn carries(&self, f: &Function, value: Value) -> bool {
        f.op(value) == Op::Phi && f.block_of(value) == Some(self.header)
    }

    /// The phis after the loop that take a value from inside it, each with that value.
    pub fn results(&self, f: &Function) -> Vec<(Value, Value)> {
        let passed = self.exits.iter().flat_map(|&(from, to)| f.phis(to).map(move |phi| (phi, f.incoming(phi, from))));
        passed.filter(|&(_, value)| !self.is_invariant(f, value)).collect()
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
}

fn landings(exits: impl IntoIterator<Item = (Block, Block)>) -> Vec<Block> {
    exits.into_iter().map(|(_, to)| to).collect::<BTreeSet<Block>>().into_iter().collect()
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
        for target in landings(forest.exits(f, id)) {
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
        let exits = landings(forest.exits(f, id));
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
