//! Cuts a loop into two stages, where one only feeds the other (Ottoni and others, "Automatic Thread Extraction with
//! Decoupled Software Pipelining"). The worker runs the first stage of all iterations, and the main thread replays the
//! second, one round behind.
//!
//! ```text
//! for i in 0..n {                      worker   s = next[s][text[i]]   0..4 | 4..8 | 8..12 |
//!     s = next[s][text[i]]     =>      main     count(s)                    | 0..4 | 4..8  | 8..12
//!     count(s)
//! }
//! ```
//!
//! The second stage is a forward slice, so nothing flows back from it, and all accesses to an object that the loop writes
//! lie in one stage. Each stage thus does to its own values and objects just what the loop did, in the same order.

use std::collections::BTreeMap;

use sysyc_ir::{Block, Op, Value};

use super::Scene;
use super::carried::Carried;
use super::estimate::{Estimate, is_regular};
use super::objects::Object;
use super::plan::{LOG_SLOTS, MIN_GAIN, Split, Work};
use super::slice::{Flow, Slice};
use crate::Refusal;
use crate::loops::{Evolution, InductionVariable, Loop, Nest, critical_path, follows_data, scattered_cost, work};

/// How many instructions are tried as the start of the second stage, and how many of them are taken.
pub const MAX_SEEDS: usize = 32;
const MAX_STEPS: usize = 3;
/// For the iterations of an inner loop of unknown length. An uneven cut loses only what its log costs, so one that is
/// even for any of these is worth a try.
const GUESSES: [f64; 3] = [0.5, 2.0, 8.0];
/// An inner loop must have so many issue slots for each word that it logs.
const SLOTS_FOR_A_WORD: u32 = 16;
const ONE_STAGE: Refusal = "most of it must stay in one stage";

struct Cut {
    /// The second stage is all that depends on these.
    seeds: Vec<Value>,
    split: Split,
    gains: [f64; GUESSES.len()],
}

impl Cut {
    fn score(&self) -> f64 {
        self.gains.iter().product()
    }
}

/// Moves work to the second stage, step by step, while that shortens the longer of the two.
pub fn cut(scene: Scene, nest: &Nest, flow: &Flow, objects: &[Object]) -> Result<(Carried, Split), Refusal> {
    let (f, lp) = (scene.f, scene.lp());
    let groups: Vec<&[Value]> = objects.iter().map(|object| object.accessors.as_slice()).collect();
    let clocks = GUESSES.map(|guess| Clock::new(scene, nest, guess));
    // A log would keep a regular inner loop from becoming vectors, and slow a tight one down by much if the cut is uneven.
    let room = |lp: &Loop| if is_regular(f, lp) { 0 } else { work(f, lp.insts(f), scene.machine) / SLOTS_FOR_A_WORD };
    let rooms: Vec<(&Loop, u32)> = nest.loops[1..].iter().map(|lp| (lp, room(lp))).collect();
    let try_with = |seeds: Vec<Value>| {
        let ordered = flow.forward(f, seeds.iter().copied(), &groups);
        let split = (!ordered.contains(&scene.level.counter)).then(|| Split::of(scene, nest, flow, ordered))?;
        let words_in =
            |lp: &Loop| split.logged.iter().filter(|it| lp.contains(it.0)).map(|it| it.1.len()).sum::<usize>();
        let is_harmless = scene.is_eager || rooms.iter().all(|&(lp, room)| words_in(lp) <= room as usize);
        is_harmless.then(|| Cut { gains: clocks.each_ref().map(|clock| clock.gain(&split)), seeds, split })
    };
    // Only the main thread does input and output.
    let is_io = |&inst: &Value| scene.memory().summary(f, inst).is_some_and(|summary| summary.io);
    let mut best = try_with(lp.insts(f).filter(is_io).collect()).ok_or(ONE_STAGE)?;
    let candidates = candidates(scene);
    for _ in 0..MAX_STEPS {
        let untried = candidates.iter().filter(|&inst| !best.split.ordered.contains(inst));
        let tries = untried.filter_map(|&inst| try_with([&best.seeds[..], &[inst]].concat()));
        match tries.max_by(|x, y| x.score().total_cmp(&y.score())) {
            Some(next) if next.score() > best.score() => best = next,
            _ => break,
        }
    }
    let Cut { gains, split, .. } = best;
    let pays = gains.iter().any(|&gain| gain >= MIN_GAIN) && gains.iter().all(|&gain| gain >= 1.0);
    if split.ordered.is_empty() || !(pays || scene.is_eager && gains.iter().any(|&gain| gain > 1.0)) {
        return Err(ONE_STAGE);
    }
    let counters = InductionVariable::all(f, lp);
    let others = f.phis(lp.header).filter(|&phi| counters.iter().all(|it| it.phi != phi));
    let (ordered, feeders) = others.partition(|phi| split.ordered.contains(phi));
    Ok((Carried { counters, reductions: Vec::new(), feeders, skipped: Slice::default(), ordered }, split))
}

/// The instructions at which a stage may well start, spread evenly over the loop.
fn candidates(scene: Scene) -> Vec<Value> {
    let f = scene.f;
    let is_weighty = |&inst: &Value| matches!(f.op(inst), Op::Load | Op::Store | Op::Call(_) | Op::Phi | Op::Branch);
    let all: Vec<Value> = scene.lp().insts(f).filter(is_weighty).collect();
    all.iter().copied().step_by(all.len().div_ceil(MAX_SEEDS)).collect()
}

/// Estimates the time of a slice, in issue slots for each iteration. A serial loop mostly waits, so waits count too.
struct Clock<'a> {
    scene: Scene<'a>,
    work: Work,
    /// The branches that follow the data, and the scattered loads of each array, with what each may wait in an iteration.
    waits: BTreeMap<Value, Vec<(Value, f64)>>,
}

impl<'a> Clock<'a> {
    fn new(scene: Scene<'a>, nest: &Nest, guess: f64) -> Clock<'a> {
        let (f, machine, memory) = (scene.f, scene.machine, scene.memory());
        let (work, mut waits) = (Work::new(Estimate::new(scene, guess, []), nest), BTreeMap::<_, Vec<_>>::new());
        for lp in &nest.loops {
            let evolution = Evolution::new(f, lp);
            for inst in lp.insts(f).filter(|&inst| lp.forest.innermost(f.home(inst)) == Some(lp.id)) {
                let (cause, cycles) = match (f.op(inst), f.args(inst)) {
                    (Op::Load, &[pointer]) if evolution.usual_stride(f, pointer).is_none() => {
                        let root = memory.root(f, pointer).unwrap_or(pointer);
                        let bytes = 4 * u64::from(memory.extent(f, root).unwrap_or(1));
                        // Programs seldom use all of an array, or all of it alike.
                        (root, scattered_cost(machine, bytes).min(2.5 * machine.l2_cost as f32))
                    }
                    (Op::Branch, &[test]) if follows_data(f, &lp.forest, test, Some(lp.id)) => {
                        (inst, machine.mispredict_cost as f32 / 4.0)
                    }
                    _ => continue,
                };
                let slots = f64::from(cycles) * f64::from(machine.issue_width) * work.frequencies[&f.home(inst)];
                waits.entry(cause).or_default().push((inst, slots));
            }
        }
        Clock { scene, work, waits }
    }

    fn of(&self, counts: impl Fn(Value) -> bool) -> f64 {
        let (f, machine) = (self.scene.f, self.scene.machine);
        let of_block = |&block: &Block| {
            let insts: Vec<Value> = f.insts(block).filter(|&inst| f.op(inst) != Op::Phi && counts(inst)).collect();
            let slots: f64 = insts.iter().map(|inst| self.work.slots[inst]).sum();
            let chain = f64::from(critical_path(f, &insts, machine) * machine.issue_width);
            self.work.frequencies[&block] * slots.max(chain)
        };
        // One load of an array brings in what the others need, but only to its own core.
        let longest =
            |waits: &Vec<(Value, f64)>| waits.iter().filter(|it| counts(it.0)).map(|it| it.1).fold(0.0, f64::max);
        self.scene.lp().blocks().iter().map(of_block).chain(self.waits.values().map(longest)).sum()
    }

    fn gain(&self, split: &Split) -> f64 {
        let Split { ordered, replayed, logged } = split;
        let is_logged: Slice = logged.iter().flat_map(|(_, values)| values.clone()).collect();
        // Both stages have the loop's own test.
        let (f, header) = (self.scene.f, self.scene.lp().header);
        let is_control = |inst| f.home(inst) == header || f.op(inst) == Op::Jump;
        let second = self.of(|inst| is_control(inst) || (replayed.contains(&inst) && !is_logged.contains(&inst)));
        let first = self.of(|inst| is_control(inst) || !ordered.contains(&inst));
        self.of(|_| true) / (first.max(second) + LOG_SLOTS * self.work.log_words(split))
    }
}
