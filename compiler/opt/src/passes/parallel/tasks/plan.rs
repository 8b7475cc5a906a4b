//! Decides what the worker computes and what is left to the replay, and whether that pays.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, MAX_FORK_ARGS, Op, Type, Value};

use super::carried::Carried;
use super::estimate::{BOLD, Estimate};
use super::objects::{Object, pointers_from_outside, written_objects};
use super::privacy::{InPlace, Kind, Shadow};
use super::sizes::Sizes;
use super::slice::{Flow, Slice};
use super::{Form, Scene, stages};
use crate::Refusal;
use crate::analysis::base_of;
use crate::loops::{Condition, Level, Nest, cost};

pub const TOO_ORDERED: Refusal = "too much of it must keep its order";
pub const UNBOUNDED_LOG: Refusal = "its log would have no bound";

/// The least speed-up that is worth a try; and one so good that no dearer means are tried.
pub const MIN_GAIN: f64 = 1.35;
const GOOD_GAIN: f64 = 1.8;
/// A sum into so few words costs less than a log.
const SMALL_SUM_WORDS: u32 = 1024;
/// Issue slots for a word of the log, on each side.
pub const LOG_SLOTS: f64 = 3.0;

pub struct Plan {
    pub level: Level,
    pub flow: Flow,
    pub carried: Carried,
    pub split: Split,
    pub shadows: Vec<Shadow>,
    pub holds: Condition,
    pub sizes: Sizes,
    pub form: Form,
}

/// How the instructions of an iteration are divided.
pub struct Split {
    /// What the worker leaves out.
    pub ordered: Slice,
    /// What the replay needs: the ordered instructions, the way to them, and their operands.
    pub replayed: Slice,
    /// Those operands that it takes from the log, by block.
    pub logged: Vec<(Block, Vec<Value>)>,
}

/// How far to go, each step being dearer than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Means {
    Proofs,
    LargeSums,
    Checks,
}

/// The ways in which the worker could use an object.
struct Ways {
    object: Object,
    in_place: Option<InPlace>,
    shadow: Option<Shadow>,
}

/// One way to divide the work.
struct Attempt {
    carried: Carried,
    split: Split,
    shadows: Vec<Shadow>,
    holds: Condition,
    gain: f64,
    /// The worker's iterations for each of the main thread's.
    ratio: f64,
    /// What the worker stores in place can be stored again, so it may give up.
    is_restartable: bool,
}

/// The issue slots that the instructions take in an iteration.
pub struct Work {
    pub frequencies: FxHashMap<Block, f64>,
    pub slots: FxHashMap<Value, f64>,
}

impl Work {
    pub fn new(mut estimate: Estimate, nest: &Nest) -> Work {
        Work { frequencies: estimate.frequencies(nest), slots: estimate.slots(nest) }
    }

    pub fn of(&self, scene: Scene, counts: impl Fn(Value) -> bool) -> f64 {
        let insts = scene.lp().insts(scene.f).filter(|&inst| counts(inst));
        insts.map(|inst| self.frequencies[&scene.f.home(inst)] * self.slots[&inst]).sum()
    }

    pub fn log_words(&self, split: &Split) -> f64 {
        split.logged.iter().map(|(block, values)| self.frequencies[block] * values.len() as f64).sum()
    }

    /// What a slice waits for its own results, when there is nothing else to do meanwhile.
    fn stalls(&self, scene: Scene, slice: &Slice) -> f64 {
        let (f, machine) = (scene.f, scene.machine);
        let stall = |inst| cost(f, inst, machine).latency.saturating_sub(1) * machine.issue_width;
        let insts = scene.lp().insts(f).filter(|inst| slice.contains(inst));
        insts.map(|inst| self.frequencies[&f.home(inst)] * f64::from(stall(inst))).sum()
    }
}

impl Ways {
    fn of(scene: Scene, object: Object) -> Ways {
        let in_place = InPlace::of(scene, &object);
        let is_settled = in_place.as_ref().is_some_and(|it| it.is_likely && it.is_restartable);
        let shadow = if is_settled { None } else { Shadow::of(scene, &object, in_place.is_some()) };
        Ways { object, in_place, shadow }
    }

    /// How far one must go to use the copy.
    fn means(&self) -> Option<Means> {
        self.shadow.as_ref().map(|shadow| match shadow.kind {
            Kind::Checked => Means::Checks,
            Kind::Sum if shadow.words > SMALL_SUM_WORDS => Means::LargeSums,
            _ => Means::Proofs,
        })
    }

    /// Using it in place, or else its copy. With neither, the object is ordered.
    fn choose(&self, means: Means) -> (Option<&InPlace>, Option<&Shadow>) {
        let shadow = self.shadow.as_ref().filter(|_| self.means() <= Some(means));
        let in_place = self.in_place.as_ref().filter(|it| it.is_restartable || means < Means::Checks);
        let in_place = in_place.filter(|it| it.is_likely || shadow.is_none());
        (in_place, shadow.filter(|_| in_place.is_none()))
    }
}

impl Plan {
    pub fn of(scene: Scene, written_globals: &[Value]) -> Result<Plan, Refusal> {
        let (f, lp) = (scene.f, scene.lp());
        if f.phis(lp.header).any(|phi| f.ty(phi) == Type::Ptr) {
            return Err("it chooses between arrays");
        }
        let objects = written_objects(scene, written_globals)?;
        let mut nest = Nest::of_counters(f, scene.loops, lp, scene.facts);
        // The branches of a search differ in size, but not by their place.
        nest.calls = lp.insts(f).filter(|&inst| f.callee(inst).is_some() && !scene.starts_recursion(inst)).collect();
        let (flow, work) = (Flow::of(f, lp), Work::new(Estimate::new(scene, BOLD, []), &nest));
        let mut attempt = match scene.form {
            Form::Tasks => Attempt::best(scene, &nest, &flow, &work, objects)?,
            Form::Stages => {
                let (carried, split) = stages::cut(scene, &nest, &flow, &objects)?;
                let (shadows, holds) = (Vec::new(), Condition::ALWAYS);
                Attempt { carried, split, shadows, holds, gain: 0.0, ratio: 1.0, is_restartable: false }
            }
        };
        // The record is a pointer too.
        let bases = pointers_from_outside(f, lp).into_iter().map(|pointer| base_of(f, pointer));
        if bases.filter(|&base| !matches!(f.op(base), Op::Global(_))).collect::<Slice>().len() >= MAX_FORK_ARGS {
            return Err("it works on too many arrays");
        }
        let (sizes, fits) = Sizes::of(scene, &nest, &work, &attempt.split, &attempt.shadows, attempt.ratio)?;
        if sizes.may_overflow && !(attempt.is_restartable && attempt.gains_in_any_case(scene, &nest)) {
            return Err(UNBOUNDED_LOG);
        }
        let Attempt { carried, split, shadows, holds, .. } = attempt;
        let holds = Some(holds.and(fits).and(nest.is_counted(scene.level))).filter(|it| !it.is_never());
        let holds = holds.ok_or("it would need too many run-time checks")?;
        Ok(Plan { level: scene.level.clone(), flow, carried, split, shadows, holds, sizes, form: scene.form })
    }

    /// In stages, the worker fills one half while the main thread reads the other.
    pub fn log_words(&self) -> i64 {
        self.sizes.log_words * if self.form == Form::Stages { 2 } else { 1 }
    }

    pub fn remark(&self) -> String {
        if self.form == Form::Stages {
            return "cut into two stages, one on each core".into();
        }
        let has = |wanted: fn(Kind) -> bool| self.shadows.iter().any(|shadow| wanted(shadow.kind));
        let features = [
            (has(|kind| matches!(kind, Kind::Scratch { .. })), "private scratch"),
            (has(|kind| kind == Kind::Checked), "checked scratch"),
            (has(|kind| kind == Kind::Sum), "private sums"),
            (!self.carried.feeders.is_empty(), "a repeated recurrence"),
            (!self.split.ordered.is_empty(), "an ordered replay"),
            (self.sizes.may_overflow, "a log that may fill up"),
        ];
        let used: Vec<&str> = features.into_iter().filter(|feature| feature.0).map(|feature| feature.1).collect();
        format!("shared between two cores{}{}", if used.is_empty() { "" } else { ", with " }, used.join(", "))
    }
}

impl Attempt {
    fn best(scene: Scene, nest: &Nest, flow: &Flow, work: &Work, objects: Vec<Object>) -> Result<Attempt, Refusal> {
        let ways: Vec<Ways> = objects.into_iter().map(|object| Ways::of(scene, object)).collect();
        let mut best = Attempt::of(scene, nest, flow, work, &ways, Means::Proofs);
        for means in [Means::LargeSums, Means::Checks] {
            let so_far = best.as_ref().map_or(0.0, |attempt| attempt.gain);
            if so_far < GOOD_GAIN && ways.iter().any(|it| it.means() == Some(means)) {
                let next = Attempt::of(scene, nest, flow, work, &ways, means);
                best = if next.as_ref().is_ok_and(|attempt| attempt.gain > so_far) { next } else { best };
            }
        }
        best.and_then(|attempt| if attempt.gain < MIN_GAIN { Err(TOO_ORDERED) } else { Ok(attempt) })
    }

    fn of(
        scene: Scene,
        nest: &Nest,
        flow: &Flow,
        work: &Work,
        ways: &[Ways],
        means: Means,
    ) -> Result<Attempt, Refusal> {
        let (f, lp) = (scene.f, scene.lp());
        let groups: Vec<&[Value]> = ways.iter().map(|it| it.object.accessors.as_slice()).collect();
        let is_ordered = |it: &&Ways| matches!(it.choose(means), (None, None));
        let mut seeds: Vec<Value> = ways.iter().filter(is_ordered).flat_map(|it| it.object.accessors.clone()).collect();
        seeds.extend(lp.insts(f).filter(|&inst| scene.memory().summary(f, inst).is_some_and(|summary| summary.io)));
        let mut carried = Carried::of(scene, flow, work, &groups);
        let split = loop {
            let ordered = flow.forward(f, seeds.iter().copied().chain(carried.ordered.clone()), &groups);
            let split = Split::of(scene, nest, flow, ordered);
            if !carried.give_way(f, flow, &split) {
                break split;
            }
        };
        if split.ordered.contains(&scene.level.counter) {
            return Err(TOO_ORDERED);
        }
        let (mut shadows, mut holds, mut is_restartable) = (Vec::new(), Condition::ALWAYS, true);
        for it in ways.iter().filter(|it| !split.ordered.contains(&it.object.accessors[0])) {
            let (in_place, shadow) = it.choose(means);
            holds.require(Condition::all(in_place.map(|it| it.holds.clone()).or(shadow.map(|it| it.holds.clone()))));
            shadows.extend(shadow.cloned());
            is_restartable &= in_place.is_none_or(|it| it.is_restartable);
        }
        let mut attempt = Attempt { carried, split, shadows, holds, gain: 0.0, ratio: 1.0, is_restartable };
        attempt.weigh(scene, nest, work);
        Ok(attempt)
    }

    /// Whether it still gains if the loops that stand under tests are short.
    fn gains_in_any_case(&mut self, scene: Scene, nest: &Nest) -> bool {
        self.weigh(scene, nest, &Work::new(Estimate::sceptical(scene, BOLD), nest));
        self.gain >= MIN_GAIN
    }

    /// Deals the iterations so that both cores get to the join together, and works out what that gains.
    fn weigh(&mut self, scene: Scene, nest: &Nest, work: &Work) {
        let (Split { ordered, replayed, logged }, skipped) = (&self.split, &self.carried.skipped);
        let checks: Vec<_> = self.shadows.iter().flat_map(|shadow| shadow.checks.clone()).collect();
        let checked = (!checks.is_empty()).then(|| Work::new(Estimate::new(scene, BOLD, checks), nest));
        let log = work.log_words(&self.split);
        let is_logged: FxHashSet<Value> = logged.iter().flat_map(|(_, values)| values.clone()).collect();
        let skip = work.of(scene, |inst| skipped.contains(&inst)) + work.stalls(scene, skipped);
        let replay = work.of(scene, |inst| replayed.contains(&inst) && !is_logged.contains(&inst));
        let replay = replay + work.stalls(scene, ordered);
        // Beside the rest of the loop, a slice's stalls are filled with other work.
        let whole = work.of(scene, |_| true).max(skip).max(replay);
        let worker = checked.as_ref().unwrap_or(work).of(scene, |inst| !ordered.contains(&inst)) + LOG_SLOTS * log;
        self.ratio = ((whole - skip) / worker.max(1.0)).clamp(0.25, 1.0);
        let time = whole.max(skip + self.ratio * worker) + self.ratio * (replay + LOG_SLOTS * log);
        self.gain = (1.0 + self.ratio) * whole / time;
    }
}

impl Split {
    pub fn of(scene: Scene, nest: &Nest, flow: &Flow, ordered: Slice) -> Split {
        let (f, lp) = (scene.f, scene.lp());
        // Counters, and what follows from them in a step or two, cost less to compute again than to pass on.
        let mut is_cheap: Slice = nest.levels.iter().map(|level| level.counter).collect();
        for inst in lp.insts(f) {
            let is_simple = matches!(f.op(inst), Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Cmp(_));
            if is_simple && f.args(inst).iter().all(|&arg| is_cheap.contains(&arg) || lp.is_invariant(f, arg)) {
                is_cheap.insert(inst);
            }
        }
        let is_logged = |inst: Value| {
            !matches!(f.ty(inst), Type::Void | Type::Ptr) && !ordered.contains(&inst) && !is_cheap.contains(&inst)
        };
        let counter = (!ordered.is_empty()).then_some(scene.level.counter);
        let replayed = flow.backward(f, ordered.iter().copied().chain(counter), is_logged);
        let logged_in = |&block: &Block| {
            let values: Vec<Value> = f.insts(block).filter(|&it| replayed.contains(&it) && is_logged(it)).collect();
            (!values.is_empty()).then_some((block, values))
        };
        Split { logged: lp.blocks().iter().filter_map(logged_in).collect(), ordered, replayed }
    }
}
