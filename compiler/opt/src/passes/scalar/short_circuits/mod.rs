//! Makes one branch of a chain of `&&` or `||` whose tests follow the data.
//!
//! Each test of such a chain goes either way, and is mispredicted by itself. All together they seldom hold, so one
//! branch on the whole is foreseen far better. The price is that the later tests, and their loads, always run.
//!
//! ```text
//! if (!seen[i]) { if (cost[i] < best) ... }      =>      if (!seen[i] & cost[i] < best) ...
//! ```
//!
//! `Speculation` says which loads may be made early. In a counted loop a check ahead of it may show that too.

mod updates;

use sysyc_ir::{Block, Builder, Cond, Function, Loops, Machine, Op, Table, Value};

use crate::Context;
use crate::analysis::{Address, Memory};
use crate::loops::{Condition, Counted, Evolution, Loop, Speculation, cost, is_stream_safe};

/// The most tests that join the first, and the issue slots that each may take.
const MAX_LINKS: usize = 3;
const MAX_LINK_SLOTS: u32 = 8;
/// The longest link, and how far back to look for accesses that show a load to be safe.
const WINDOW: usize = 16;
const MAX_CHECKED_SIZE: usize = 120;
const MAX_CHECKS: usize = 4;

/// Branches in a row, each of which leads to the next or to `outside`.
struct Chain {
    head: Block,
    links: Vec<Block>,
    outside: Block,
    /// The loads that rest on the loop's check, with the addresses of which it speaks.
    checked: Vec<(Value, Address)>,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let machine = cx.machine();
    let has_exposed = updates::expose(f, machine);
    let forest = f.loops();
    if f.blocks().all(|head| Chain::at(f, &forest, head, machine).is_none()) {
        return has_exposed;
    }
    let (loops, speculation) = (Loop::innermost(f), Speculation::new(memory));
    let (forest, is_recursive) = (f.loops(), memory.effects.calls.is_recursive(memory.id));
    let mut checks: Vec<Condition> = vec![Condition::ALWAYS; loops.len()];
    let mut chains: Vec<Chain> = Vec::new();
    let mut is_taken = Table::<Block, bool>::default();
    for &head in forest.order().iter().filter(|&&head| is_recursive || forest.innermost(head).is_some()) {
        let Some(mut chain) = Chain::at(f, &forest, head, machine).filter(|_| !is_taken[head]) else { continue };
        let around = loops.binary_search_by_key(&forest.innermost(head), |lp| Some(lp.id)).ok();
        let checkable = around.filter(|&at| counted(f, &loops[at]).is_some());
        chain.keep_safe_links(f, memory, &speculation, checkable.map(|at| (&loops[at], &mut checks[at])));
        chain.links.iter().for_each(|&link| is_taken[link] = true);
        chains.extend((!chain.links.is_empty()).then_some(chain));
    }
    for (lp, check) in loops.iter().zip(checks).filter(|(_, check)| !check.is_always()) {
        guard(f, lp, check);
    }
    for chain in &chains {
        let how = if chain.checked.is_empty() { "" } else { ", after run-time checks" };
        cx.applied(f.line(f.terminator(chain.head)), format!("{} tests share one branch{how}", chain.links.len() + 1));
        chain.merge(f);
    }
    has_exposed || !chains.is_empty()
}

/// Merges the chains that start in these blocks and load nothing, however well their tests are foreseen.
pub fn merge_pure_chains(f: &mut Function, blocks: &[Block], machine: Machine) {
    let forest = f.loops();
    for &head in blocks {
        let is_pure = |_, link| f.body(link).all(|inst| f.op(inst).is_pure());
        if let Some(chain) = Chain::with_links(f, &forest, head, machine, is_pure) {
            chain.merge(f);
        }
    }
}

/// The count of a loop that is worth a check and a second copy.
fn counted(f: &Function, lp: &Loop) -> Option<Counted> {
    let is_small = lp.blocks().len() <= MAX_CHECKED_SIZE && lp.size(f) <= MAX_CHECKED_SIZE;
    Counted::at(f, lp, lp.latch).filter(|counted| counted.is_exact && is_small && !f.hints(lp.header).remainder)
}

fn guard(f: &mut Function, lp: &Loop, check: Condition) {
    let (counted, preheader) = (counted(f, lp).expect("only such a loop has a check"), lp.preheader(f));
    let b = &mut Builder::at_end(f, preheader);
    let holds = counted.emit_count(b).emit_check(b, lp, check);
    lp.guard(f, lp.blocks(), holds);
}

/// The successor of a branch other than `one`.
fn other_way(f: &Function, block: Block, one: Block) -> Option<Block> {
    let (_, x, y) = f.branch(block)?;
    [(x, y), (y, x)].into_iter().find(|&(this, other)| this == one && other != one).map(|(_, other)| other)
}

/// Whether the branch may well go to `onward` as often as not: it compares a word that was just loaded.
fn is_erratic(f: &Function, forest: &Loops, block: Block, onward: Block) -> bool {
    let Some((test, if_true, _)) = f.branch(block).filter(|_| f.hints(block).odds.is_none()) else { return false };
    let (Op::Cmp(_) | Op::FCmp(_), &[x, y]) = (f.op(test), f.args(test)) else { return false };
    let varies = |value| forest.innermost(block).is_none_or(|id| forest.defines(f, id, value));
    let is_loaded = |value| f.op(value) == Op::Load && varies(f.arg(value, 0)) && !f.op(f.arg(value, 0)).is_leaf();
    // Two variables are seldom equal; and a phi is a bound or the best so far, which is seldom passed.
    let needs_equal = f.op(test) == Op::Cmp(if if_true == onward { Cond::Eq } else { Cond::Ne });
    let is_steady = |value| (needs_equal && f.as_const(value).is_none()) || (f.op(value) == Op::Phi && varies(value));
    is_loaded(x) && !is_steady(y) || is_loaded(y) && !is_steady(x)
}

/// Whether the block is only a test, which is cheap enough to make in vain.
fn is_cheap_test(f: &Function, block: Block, machine: Machine, counts: impl Fn(Value) -> bool) -> bool {
    let is_harmless = |inst| f.op(inst) == Op::Load || f.op(inst).is_pure();
    let is_plain = f.preds(block).len() == 1 && f.phis(block).next().is_none() && f.insts(block).nth(WINDOW).is_none();
    is_plain
        && f.hints(block).odds.is_none()
        && f.body(block).all(|inst| is_harmless(inst) && !matches!(f.op(inst), Op::Div | Op::Rem))
        && f.body(block).filter(|&inst| counts(inst)).map(|inst| cost(f, inst, machine).slots).sum::<u32>()
            <= MAX_LINK_SLOTS
}

impl Chain {
    fn at(f: &Function, forest: &Loops, head: Block, machine: Machine) -> Option<Chain> {
        Chain::with_links(f, forest, head, machine, |last, link| is_erratic(f, forest, last, link))
    }

    /// `is_wanted` is asked about each link, and the block before it.
    fn with_links(
        f: &Function,
        forest: &Loops,
        head: Block,
        machine: Machine,
        is_wanted: impl Fn(Block, Block) -> bool,
    ) -> Option<Chain> {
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
            (!links.is_empty()).then_some(Chain { head, links, outside, checked: Vec::new() })
        })
    }

    /// Ends the chain before the first link whose loads cannot be made in the head. `checked` is the loop around it,
    /// if that can have a check, and the check so far.
    fn keep_safe_links(
        &mut self,
        f: &mut Function,
        memory: &Memory,
        speculation: &Speculation,
        mut checked: Option<(&Loop, &mut Condition)>,
    ) {
        let before = std::iter::successors(Some(f.terminator(self.head)), |&inst| f.prev(inst));
        let certain: Vec<Value> = before.take(WINDOW).take_while(|&inst| f.callee(inst).is_none()).collect();
        for at in 0..self.links.len() {
            let mut loads: Vec<Value> = f.body(self.links[at]).filter(|&inst| f.op(inst) == Op::Load).collect();
            loads.retain(|&load| !speculation.is_safe(f, load, self.head, certain.iter().copied()));
            let mut is_checked =
                || checked.as_mut().is_some_and(|(lp, check)| self.check(f, memory, lp, check, &loads).is_some());
            if !loads.is_empty() && !is_checked() {
                self.links.truncate(at);
                return;
            }
        }
    }

    /// Adds to the loop's check that all of these loads stay in bounds, if it can tell.
    fn check(
        &mut self,
        f: &mut Function,
        memory: &Memory,
        lp: &Loop,
        check: &mut Condition,
        loads: &[Value],
    ) -> Option<()> {
        let (evolution, mut all, mut addresses) = (Evolution::new(f, lp), check.clone(), Vec::new());
        for &load in loads {
            let pointer = f.arg(load, 0);
            let stream = evolution.stream(f, pointer).filter(|_| f.ty(load).bytes() == 4)?;
            addresses.push((load, stream.address.clone()));
            let root = memory.root(f, pointer);
            all.require(is_stream_safe(f, memory, root, stream));
        }
        (!all.is_never() && all.clauses().len() <= MAX_CHECKS).then(|| {
            *check = all;
            self.checked.extend(addresses);
        })
    }

    fn merge(&self, f: &mut Function) {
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
        for (load, address) in &self.checked {
            let pointer = address.emit(&mut Builder::before(f, *load));
            f.set_arg(*load, 0, pointer);
        }
        f.set_branch(self.head, all_hold, self.links[0], self.outside);
        f.hints_mut(self.head).odds = Some(25);
    }
}
