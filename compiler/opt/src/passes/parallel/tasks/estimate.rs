//! Estimates of the work in an iteration and in the functions that it calls. They steer only whether a loop is shared,
//! and how it is dealt out.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Callee, FuncId, Function, Op, Value};

use super::Scene;
use super::objects::Place;
use crate::algebra::Polynomial;
use crate::analysis::base_of;
use crate::loops::{Counted, Evolution, Iteration, Level, Loop, Nest, Reduction, Stream, cost};
use crate::passes::parallel::amount::Amount;

/// The iterations of a loop of unknown length. A guess that is too high costs little where the loop runs once, and so
/// does one that is too low where it runs often.
pub const BOLD: f64 = 32.0;
pub const TIMID: f64 = 4.0;
/// Issue slots for input or output, and for a test for poison.
const IO_SLOTS: f64 = 300.0;
const CHECK_SLOTS: f64 = 4.0;
/// Output under a test mostly reports a rare find. If it is frequent after all, its log costs little beside it.
const SELDOM: f64 = 16.0;
/// How much slower a regular loop is once a test for poison keeps it out of vectors, and a chain of float operations
/// once it cannot run in step with the next.
const SCALAR_PENALTY: f64 = 3.0;
const IN_STEP_PENALTY: f64 = 5.0;
const MAX_CALL_DEPTH: usize = 8;
/// What a sceptical estimate allows for a call that may not be made.
const DOUBTFUL_SLOTS: f64 = 1000.0;
/// Beyond this, all work is plenty.
const PLENTY: f64 = 1e9;

pub struct Estimate<'a> {
    scene: Scene<'a>,
    guess: f64,
    is_sceptical: bool,
    checks: FxHashSet<Place>,
    functions: FxHashMap<FuncId, f64>,
}

impl<'a> Estimate<'a> {
    pub fn new(scene: Scene<'a>, guess: f64, checks: impl IntoIterator<Item = Place>) -> Self {
        let checks = checks.into_iter().collect();
        Estimate { scene, guess, is_sceptical: false, checks, functions: FxHashMap::default() }
    }

    /// Takes each loop and call that stands under a test to be short, since it may never run.
    pub fn sceptical(scene: Scene<'a>, guess: f64) -> Self {
        Estimate { is_sceptical: true, ..Estimate::new(scene, guess, []) }
    }

    /// Whether the estimate is sceptical, and an iteration of the outermost of `loops`, or else a call of the function,
    /// may miss the block. `root` is that loop.
    fn doubts(&self, f: &Function, loops: &[Loop], root: Option<&Loop>, block: Block) -> bool {
        if !self.is_sceptical {
            return false;
        }
        let mut around: Vec<&Loop> = loops.iter().filter(|lp| lp.contains(block)).collect();
        around.sort_by_key(|lp| lp.blocks().len());
        let Some(top) = around.iter().try_fold(block, |at, lp| lp.always_runs(at).then_some(lp.header)) else {
            return true;
        };
        let mut returns = f.blocks().filter(|&it| f.op(f.terminator(it)) == Op::Return);
        root.is_none() && returns.any(|it| !f.dominators().dominates(top, it))
    }

    /// How often each block runs in one iteration of the nest's root.
    pub fn frequencies(&self, nest: &Nest) -> FxHashMap<Block, f64> {
        self.frequencies_in(self.scene.f, nest.root().blocks(), &nest.loops, Some(nest.root()))
    }

    /// The issue slots that each instruction of the nest takes, each time that it runs.
    pub fn slots(&mut self, nest: &Nest) -> FxHashMap<Value, f64> {
        self.slots_in(self.scene.memory().id, nest.root().blocks(), &nest.loops, 0)
    }

    /// The issue slots of one iteration as a sum of products, in values from outside the nest.
    pub fn iteration(&mut self, nest: &Nest) -> Amount {
        let (f, slots, mut terms) = (self.scene.f, self.slots(nest), Vec::new());
        for lp in &nest.loops {
            let own = lp.insts(f).filter(|&inst| lp.forest.innermost(f.home(inst)) == Some(lp.id));
            let work: f64 = own.map(|inst| slots[&inst] * if lp.always_runs(f.home(inst)) { 1.0 } else { 0.5 }).sum();
            let around = nest.loops[1..].iter().filter(|outer| outer.contains(lp.header));
            let trips = around.map(|outer| self.trips(nest, outer));
            terms.push(trips.chain([Polynomial::constant(work.min(PLENTY) as i64)]).collect());
        }
        Amount { terms }
    }

    fn trips(&self, nest: &Nest, lp: &Loop) -> Polynomial {
        let is_doubtful = self.doubts(self.scene.f, &nest.loops, Some(nest.root()), lp.header);
        let span = nest.level(lp.header).filter(|_| !is_doubtful).and_then(|level| nest.regular_span(level));
        span.map_or(Polynomial::constant(self.guess as i64), |span| span.plus(1))
    }

    fn frequencies_in(
        &self,
        f: &Function,
        blocks: &[Block],
        loops: &[Loop],
        root: Option<&Loop>,
    ) -> FxHashMap<Block, f64> {
        let mut found: FxHashMap<Block, f64> = blocks.iter().map(|&block| (block, 1.0)).collect();
        for lp in loops {
            let counted = Counted::of(f, lp).and_then(|counted| counted.constant_back_edges(f)).map(f64::from);
            // Only the ranges of the loop's own function are at hand.
            let most = || {
                Some(Counted::of(f, lp)?.most_iterations(f, lp, root.and(Some(self.scene.facts.ranges))?)?.max(1) as f64)
            };
            let trips = match counted {
                _ if root.is_some_and(|root| root.id == lp.id) => 1.0,
                Some(trips) if lp.exits.len() == 1 && !self.doubts(f, loops, root, lp.header) => trips,
                _ => counted.or_else(most).or_else(|| likely_trips(f, lp)).unwrap_or(self.guess).min(self.guess),
            };
            for block in lp.blocks() {
                // An inner loop is as certain as its header.
                let inner = lp.forest.children(lp.id).iter().find(|&&child| lp.forest.contains(child, *block));
                let is_conditional = !lp.always_runs(inner.map_or(*block, |&child| lp.forest.header(child)));
                found.entry(*block).and_modify(|it| *it *= if is_conditional { trips / 2.0 } else { trips });
            }
        }
        found
    }

    fn slots_in(&mut self, id: FuncId, blocks: &[Block], loops: &[Loop], depth: usize) -> FxHashMap<Value, f64> {
        let (f, machine) = (&self.scene.module[id], self.scene.machine);
        let mut found = FxHashMap::default();
        for inst in blocks.iter().flat_map(|&block| f.insts(block)) {
            let inside = match f.callee(inst) {
                Some(Callee::Func(callee)) => self.function(callee, depth + 1),
                Some(Callee::Lib(lib)) if lib.is_io() && is_under_test(loops, f.home(inst)) => IO_SLOTS / SELDOM,
                Some(Callee::Lib(lib)) if lib.is_io() => IO_SLOTS,
                // A fill or a copy, which takes about a slot for each word.
                Some(_) => f.args(inst).last().and_then(|&bytes| f.as_const(bytes)).map_or(0.0, |it| it as f64 / 4.0),
                None => 0.0,
            };
            let root = loops.first().filter(|_| depth == 0);
            let is_doubtful = inside > DOUBTFUL_SLOTS && self.doubts(f, loops, root, f.home(inst));
            let inside = if is_doubtful { DOUBTFUL_SLOTS } else { inside };
            let check = if self.checks.contains(&(id, inst)) { CHECK_SLOTS } else { 0.0 };
            found.insert(inst, f64::from(cost(f, inst, machine).slots) + inside + check);
        }
        for lp in loops.iter().filter(|lp| lp.is_innermost()) {
            for load in scattered_accesses(f, lp).into_iter().filter(|&inst| f.op(inst) == Op::Load) {
                found.entry(load).and_modify(|slots| *slots += self.miss_slots(f, f.arg(load, 0)));
            }
            let is_checked = |lp: &Loop| lp.insts(f).any(|inst| self.checks.contains(&(id, inst)));
            let is_parent = |outer: &&Loop| lp.forest.parent(lp.id) == Some(outer.id);
            let penalty = match loops.iter().find(is_parent) {
                Some(outer) if is_checked(outer) && runs_in_step(f, outer, lp) => IN_STEP_PENALTY,
                _ if is_checked(lp) && is_regular(f, lp) => SCALAR_PENALTY,
                _ => continue,
            };
            lp.insts(f).for_each(|inst| _ = found.entry(inst).and_modify(|slots| *slots *= penalty));
        }
        found
    }

    /// A scattered load from a global that is larger than the caches is taken to miss one time in four.
    fn miss_slots(&self, f: &Function, pointer: Value) -> f64 {
        let machine = self.scene.machine;
        let is_large =
            matches!(f.op(base_of(f, pointer)), Op::Global(id) if self.scene.module[id].words > machine.l2_bytes / 4);
        if is_large { f64::from(machine.memory_cost * machine.issue_width / 4) } else { 0.0 }
    }

    fn function(&mut self, id: FuncId, depth: usize) -> f64 {
        if let Some(&known) = self.functions.get(&id).or((depth > MAX_CALL_DEPTH).then_some(&0.0)) {
            return known;
        }
        // A recursive call finds this, and the recursion is counted below.
        self.functions.insert(id, 0.0);
        let f = &self.scene.module[id];
        let (blocks, loops) = (f.blocks().collect::<Vec<_>>(), Loop::already_canonical(f));
        let (frequencies, slots) =
            (self.frequencies_in(f, &blocks, &loops, None), self.slots_in(id, &blocks, &loops, depth));
        let once: f64 = f.all_insts().map(|inst| frequencies[&f.home(inst)] * slots[&inst]).sum();
        let calls =
            if self.scene.memory().effects.calls.is_recursive(id) { self.guess * self.guess / 4.0 } else { 1.0 };
        self.functions.insert(id, (once * calls).min(PLENTY));
        self.functions[&id]
    }
}

/// Whether some iteration of the innermost loop around the block may miss it.
fn is_under_test(loops: &[Loop], block: Block) -> bool {
    loops.iter().any(|lp| lp.forest.innermost(block) == Some(lp.id) && !lp.always_runs(block))
}

/// From the odds of an exit that each iteration passes, if an earlier pass has left any.
fn likely_trips(f: &Function, lp: &Loop) -> Option<f64> {
    lp.exits.iter().filter(|exit| lp.always_runs(exit.0)).find_map(|&(block, target)| {
        let (odds, (_, if_true, _)) = (f.hints(block).odds?, f.branch(block)?);
        Some(100.0 / f64::from(if if_true == target { odds } else { 100 - odds }).max(1.0))
    })
}

fn scattered_accesses(f: &Function, lp: &Loop) -> Vec<Value> {
    let evolution = Evolution::new(f, lp);
    lp.insts(f).filter(|&inst| f.access(inst).is_some_and(|it| evolution.stream(f, it.0).is_none())).collect()
}

/// Whether it looks as if several iterations of `outer` could run their `inner` loops side by side.
fn runs_in_step(f: &Function, outer: &Loop, inner: &Loop) -> bool {
    Level::of(f, outer).is_some_and(|level| level.has_one_exit())
        && f.phis(inner.header).any(|phi| f.ty(phi).is_float())
        && inner.insts(f).all(|inst| f.op(inst) != Op::Store && f.callee(inst).is_none())
}

/// Whether it looks like a loop for the vectorizer.
pub fn is_regular(f: &Function, lp: &Loop) -> bool {
    lp.is_innermost()
        && !lp.has_calls(f)
        && Level::of(f, lp).is_some_and(|level| level.has_one_exit())
        && scattered_accesses(f, lp).is_empty()
        && !has_recurrence(f, lp)
}

/// Whether an iteration loads what the last one stored, or computes with a value of it other than by a reduction.
fn has_recurrence(f: &Function, lp: &Loop) -> bool {
    let (evolution, iteration) = (Evolution::new(f, lp), Iteration { lp, copy: None });
    let streams =
        |op| lp.insts(f).filter(move |&it| f.op(it) == op).filter_map(|it| evolution.stream(f, f.access(it)?.0));
    let follows = |load: &Stream, store: &Stream| store.address.distance_from(&load.address) == store.stride();
    let is_serial = |phi| evolution.counter(phi).is_none() && Reduction::of(f, iteration, phi).is_none();
    f.phis(lp.header).any(is_serial)
        || streams(Op::Store).any(|store| streams(Op::Load).any(|load| follows(&load, &store)))
}
