//! Slices one iteration of a loop, forwards and backwards, along data and control dependences (Weiser; Ferrante,
//! Ottenstein and Warren). A slice of a copy of the loop is what is left when the other branches jump straight to where
//! their arms meet again.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Function, Op, Value};

use crate::edit::Mapping;
use crate::loops::Loop;

pub type Slice = FxHashSet<Value>;

/// A branch within the iteration.
struct Choice {
    block: Block,
    /// Its nearest post-dominator.
    meeting: Block,
    /// The blocks that may run between the two. A branch that can end an inner loop controls that whole loop.
    controlled: FxHashSet<Block>,
}

/// The control flow of a loop whose only exit is in its header.
pub struct Flow {
    lp: Loop,
    choices: Vec<Choice>,
}

impl Flow {
    pub fn of(f: &Function, lp: &Loop) -> Flow {
        let blocks = lp.blocks();
        let mut reversed = DiGraph::<Block, ()>::new();
        let nodes: FxHashMap<Block, NodeIndex> = blocks.iter().map(|&it| (it, reversed.add_node(it))).collect();
        for &block in &blocks[1..] {
            f.preds(block).iter().for_each(|pred| _ = reversed.add_edge(nodes[&block], nodes[pred], ()));
        }
        let post_dominators = simple_fast(&reversed, nodes[&lp.latch]);
        let choice = |&block: &Block| {
            let meeting = reversed[post_dominators.immediate_dominator(nodes[&block]).expect("a way to the latch")];
            let (mut controlled, mut work) = (FxHashSet::default(), vec![block]);
            while let Some(next) = work.pop() {
                work.extend(f.succs(next).iter().filter(|&&succ| succ != meeting && controlled.insert(succ)));
            }
            Choice { block, meeting, controlled }
        };
        Flow { lp: lp.clone(), choices: blocks[1..].iter().filter(|&&it| f.succs(it).len() > 1).map(choice).collect() }
    }

    /// `seeds`, and all that depends on them. The members of each of the `groups` all depend on each other.
    pub fn forward(&self, f: &Function, seeds: impl IntoIterator<Item = Value>, groups: &[&[Value]]) -> Slice {
        let (mut found, mut work, mut open) = (Slice::default(), Vec::from_iter(seeds), groups.to_vec());
        while let Some(inst) = work.pop() {
            if !found.insert(inst) {
                continue;
            }
            work.extend(f.users(inst).filter(|&user| !self.lp.is_invariant(f, user)));
            if matches!(f.op(inst), Op::Load | Op::Store | Op::Call(_)) {
                work.extend(open.iter().filter(|group| group.contains(&inst)).flat_map(|group| group.iter()));
                open.retain(|group| !group.contains(&inst));
            }
            let is_its_choice = |choice: &&Choice| choice.block == f.home(inst);
            if let Some(choice) = f.op(inst).is_terminator().then(|| self.choices.iter().find(is_its_choice)).flatten()
            {
                work.extend(choice.controlled.iter().flat_map(|&block| f.insts(block)).chain(f.phis(choice.meeting)));
            }
        }
        found
    }

    /// `seeds`, and all that they depend on other than through memory. A value that `is_given` needs no operands,
    /// only the way to its block.
    pub fn backward(
        &self,
        f: &Function,
        seeds: impl IntoIterator<Item = Value>,
        is_given: impl Fn(Value) -> bool,
    ) -> Slice {
        let (mut found, mut work, mut reached) = (Slice::default(), Vec::from_iter(seeds), FxHashSet::default());
        while let Some(inst) = work.pop() {
            if self.lp.is_invariant(f, inst) || !found.insert(inst) {
                continue;
            }
            let (block, is_computed) = (f.home(inst), !is_given(inst));
            let is_merge = is_computed && f.op(inst) == Op::Phi;
            if is_computed {
                work.extend(f.args(inst));
            }
            if reached.insert((block, is_merge)) {
                let matters =
                    |choice: &&Choice| choice.controlled.contains(&block) || (is_merge && choice.meeting == block);
                work.extend(self.choices.iter().filter(matters).map(|choice| f.terminator(choice.block)));
            }
        }
        found
    }

    /// Takes out of a copy of the loop all but the originals that are kept, and the loop's own branch.
    pub fn prune(&self, f: &mut Function, copy: &Mapping, is_kept: impl Fn(Value) -> bool) {
        let insts = self.lp.insts(f).filter(|&inst| !f.op(inst).is_terminator() && !is_kept(inst));
        for inst in insts.collect::<Vec<_>>() {
            f.remove(copy.value(inst));
        }
        for choice in &self.choices {
            if !is_kept(f.terminator(choice.block)) {
                f.set_jump(copy.block(choice.block), copy.block(choice.meeting));
            }
        }
    }
}
