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
use crate::loops::{Condition, Counted, Evolution, Loop, Speculation, Tests, is_stream_safe};

/// How far back to look for accesses that show a load to be safe.
const WINDOW: usize = 16;
const MAX_CHECKED_SIZE: usize = 120;
const MAX_CHECKS: usize = 4;

struct Chain {
    tests: Tests,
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
        chain.tests.links.iter().for_each(|&link| is_taken[link] = true);
        chains.extend((!chain.tests.links.is_empty()).then_some(chain));
    }
    for (lp, check) in loops.iter().zip(checks).filter(|(_, check)| !check.is_always()) {
        guard(f, lp, check);
    }
    for chain in &chains {
        let how = if chain.checked.is_empty() { "" } else { ", after run-time checks" };
        cx.applied(
            f.line(f.terminator(chain.tests.head)),
            format!("{} tests share one branch{how}", chain.tests.links.len() + 1),
        );
        chain.merge(f);
    }
    has_exposed || !chains.is_empty()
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

impl Chain {
    fn at(f: &Function, forest: &Loops, head: Block, machine: Machine) -> Option<Chain> {
        let tests = Tests::at(f, forest, head, machine, |last, link| is_erratic(f, forest, last, link))?;
        Some(Chain { tests, checked: Vec::new() })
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
        let before = std::iter::successors(Some(f.terminator(self.tests.head)), |&inst| f.prev(inst));
        let certain: Vec<Value> = before.take(WINDOW).take_while(|&inst| f.callee(inst).is_none()).collect();
        for at in 0..self.tests.links.len() {
            let mut loads: Vec<Value> = f.body(self.tests.links[at]).filter(|&inst| f.op(inst) == Op::Load).collect();
            loads.retain(|&load| !speculation.is_safe(f, load, self.tests.head, certain.iter().copied()));
            let mut is_checked =
                || checked.as_mut().is_some_and(|(lp, check)| self.check(f, memory, lp, check, &loads).is_some());
            if !loads.is_empty() && !is_checked() {
                self.tests.links.truncate(at);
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
        self.tests.merge(f);
        for (load, address) in &self.checked {
            let pointer = address.emit(&mut Builder::before(f, *load));
            f.set_arg(*load, 0, pointer);
        }
    }
}
