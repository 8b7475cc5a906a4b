//! Chains of `&&` and `||`, and how to make one branch of them.

use sysyc_ir::{Block, Builder, Function, Loops, Machine, Op, Value};

use crate::loops::cost;

/// The most tests that join the first, and the issue slots that each may take.
const MAX_LINKS: usize = 3;
const MAX_LINK_SLOTS: u32 = 8;
const MAX_LINK_SIZE: usize = 16;

/// Branches in a row, each of which leads to the next or to `outside`.
pub struct Tests {
    pub head: Block,
    pub links: Vec<Block>,
    outside: Block,
}

impl Tests {
    /// `is_wanted` is asked about each link, and the block before it.
    pub fn at(
        f: &Function,
        forest: &Loops,
        head: Block,
        machine: Machine,
        is_wanted: impl Fn(Block, Block) -> bool,
    ) -> Option<Tests> {
        let (_, x, y) = f.branch(head)?;
        let around = forest.innermost(head);
        let next_link = |last: Block, outside: Block| {
            let link = other_way(f, last, outside)?;
            other_way(f, link, outside)?;
            let agrees = || f.phis(outside).all(|phi| f.incoming(phi, head) == f.incoming(phi, link));
            let fits = forest.innermost(link) == around && is_wanted(last, link);
            (fits && is_cheap_test(f, link, machine, |_| true) && agrees()).then_some(link)
        };
        // The tests that keep a loop going all hold but once, so they are foreseen as they are.
        [x, y].into_iter().filter(|&outside| around.is_none_or(|id| forest.contains(id, outside))).find_map(|outside| {
            let links = std::iter::successors(next_link(head, outside), |&last| next_link(last, outside));
            let links: Vec<Block> = links.take(MAX_LINKS).collect();
            (!links.is_empty()).then_some(Tests { head, links, outside })
        })
    }

    /// Makes all the tests in the head, with one branch. Their loads must be safe there.
    pub fn merge(&self, f: &mut Function) {
        let goes_on = |f: &mut Function, block: Block| {
            let (test, if_true, _) = f.branch(block).expect("a test of the chain");
            if if_true == self.outside { Builder::at_end(f, self.head).not(test) } else { test }
        };
        let mut all_hold = goes_on(f, self.head);
        for &link in &self.links {
            f.body(link).collect::<Vec<_>>().into_iter().for_each(|inst| f.move_to_end(inst, self.head));
            let holds = goes_on(f, link);
            all_hold = Builder::at_end(f, self.head).and(all_hold, holds);
            let onward = other_way(f, link, self.outside).expect("a test of the chain");
            f.set_jump(link, onward);
        }
        f.set_branch(self.head, all_hold, self.links[0], self.outside);
        f.hints_mut(self.head).odds = Some(25);
    }
}

/// The successor of a branch other than `one`.
pub fn other_way(f: &Function, block: Block, one: Block) -> Option<Block> {
    let (_, x, y) = f.branch(block)?;
    [(x, y), (y, x)].into_iter().find(|&(this, other)| this == one && other != one).map(|(_, other)| other)
}

/// Whether the block is only a test, which is cheap enough to make in vain.
pub fn is_cheap_test(f: &Function, block: Block, machine: Machine, counts: impl Fn(Value) -> bool) -> bool {
    let is_harmless = |inst| f.op(inst) == Op::Load || f.op(inst).is_pure();
    let is_plain =
        f.preds(block).len() == 1 && f.phis(block).next().is_none() && f.insts(block).nth(MAX_LINK_SIZE).is_none();
    is_plain
        && f.hints(block).odds.is_none()
        && f.body(block).all(|inst| is_harmless(inst) && !matches!(f.op(inst), Op::Div | Op::Rem))
        && f.body(block).filter(|&inst| counts(inst)).map(|inst| cost(f, inst, machine).slots).sum::<u32>()
            <= MAX_LINK_SLOTS
}
