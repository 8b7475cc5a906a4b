//! Goes through the loops of a program, callers before callees and outer loops before inner ones. There is one worker,
//! so what a shared loop calls cannot share its own loops.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Callee, Concurrency, FuncId, Function, Module, Op, Table, Value, activity};

use super::plan::{Plan, TOO_ORDERED, UNBOUNDED_LOG};
use super::prepare::{FirstLevel, forked_loop, join_exits, merge_tests};
use super::stages::MAX_SEEDS;
use super::{Form, Scene, objects, rounds, shadows};
use crate::analysis::{CallGraph, Effects, Memory};
use crate::edit::Tables;
use crate::loops::{AllLoops, Facts, Footprints, Level, Loop, footprints, import_globals, value_ranges, work};
use crate::passes::parallel::loops::start_worker;
use crate::{Context, Refusal};

/// In instructions: the largest loop for tasks and for stages, and all loops together. Each is copied twice, and its
/// replay once more.
const MAX_SIZE: usize = 1500;
const MAX_STAGED_SIZE: usize = 400;
const GROWTH_BUDGET: usize = 3000;
/// What a small loop counts as, for the rounds around it.
const MIN_GROWTH: usize = 100;
/// How many instructions may be looked at. A look at a loop may take in the whole program.
const SEARCH_BUDGET: usize = 400_000;
/// Issue slots. A straight body with less to do is not worth a place in the log.
const MIN_BODY_WORK: u32 = 40;

/// `Ok(None)` is for a loop that is left to another pass.
type Outcome = Result<Option<Plan>, Refusal>;

struct Sweep<'a> {
    cx: &'a mut Context,
    form: Form,
    /// The functions that fork, or call one that does.
    forks: Table<FuncId, bool>,
    effects: Effects,
    /// Worked out when the first loop needs them.
    footprints: Option<Footprints>,
    /// What a look at one loop is charged.
    price: usize,
    spent: usize,
    grown: usize,
    /// A loop that starts a recursion is independent as it stands.
    is_left_to_parallelize: bool,
    changed: bool,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    sweep(module, cx, Form::Tasks)
}

/// For the loops that the other passes have left on one core.
pub fn run_stages(module: &mut Module, cx: &mut Context) -> bool {
    sweep(module, cx, Form::Stages)
}

fn sweep(module: &mut Module, cx: &mut Context, form: Form) -> bool {
    if cx.machine().cores < 2 {
        return false;
    }
    let price = module.functions.iter().map(Function::value_limit).sum::<usize>() / 2;
    let effects = Effects::new(module);
    let mut sweep = Sweep {
        cx,
        form,
        forks: forking_functions(module, &effects.calls),
        effects,
        footprints: None,
        price,
        spent: 0,
        grown: 0,
        is_left_to_parallelize: false,
        changed: false,
    };
    for id in sweep.effects.calls.bottom_up().rev().collect::<Vec<_>>() {
        if module[id].loops().count() == 0 || sweep.spent > SEARCH_BUDGET {
            continue;
        }
        activity::set_function(&module[id].name);
        let is_recursive = sweep.effects.calls.is_recursive(id);
        if is_recursive && form == Form::Tasks {
            sweep.visit_recursion(module, id);
        } else if !is_recursive && sweep.effects.concurrency[id] == Concurrency::Serial {
            sweep.visit(module, id);
        }
    }
    sweep.changed || sweep.grown > 0
}

fn forking_functions(module: &Module, calls: &CallGraph) -> Table<FuncId, bool> {
    let mut forks = Table::default();
    for id in calls.bottom_up() {
        forks[id] = module[id].all_insts().any(|inst| leads_to_fork(&module[id], inst, &forks));
    }
    forks
}

fn leads_to_fork(f: &Function, inst: Value, forks: &Table<FuncId, bool>) -> bool {
    f.callee(inst)
        .is_some_and(|callee| matches!(callee, Callee::Fork(_)) || callee.function().is_some_and(|id| forks[id]))
}

impl Sweep<'_> {
    fn visit_recursion(&mut self, module: &mut Module, id: FuncId) {
        let Some(first) = FirstLevel::split_off(module, &self.effects, id) else { return };
        let (effects, grown) = (std::mem::replace(&mut self.effects, Effects::new(module)), self.grown);
        (self.spent, self.is_left_to_parallelize) = (self.spent + self.price, false);
        self.visit(module, first.id);
        if self.grown == grown && !self.is_left_to_parallelize {
            first.take_back(module);
            self.effects = effects;
        } else {
            self.changed = true;
        }
    }

    fn visit(&mut self, module: &mut Module, id: FuncId) {
        let mut loops = Loop::all(&mut module[id]);
        let (mut passed_over, mut in_fallback) = (FxHashSet::default(), FxHashSet::default());
        for header in loops.iter().rev().map(|lp| lp.header).collect::<Vec<_>>() {
            let f = &module[id];
            let Some(lp) = loops.headed_by(header).filter(|_| !passed_over.contains(&header)) else { continue };
            if self.spent > SEARCH_BUDGET || !self.is_worth_a_look(f, lp, in_fallback.contains(&header)) {
                continue;
            }
            let (line, size, inside): (_, _, Vec<Block>) = (lp.line(f), lp.size(f), lp.headers().collect());
            let (outcome, not_done) = match self.form {
                Form::Tasks => (self.plan_tasks(module, id, &loops, lp), "not shared as tasks"),
                Form::Stages => (self.plan_with_fewer_branches(module, id, lp), "not cut into stages"),
            };
            match outcome {
                Ok(Some(plan)) => {
                    rounds::share(module, id, &plan);
                    start_worker(module);
                    self.cx.applied(line, plan.remark());
                    self.grown += size.max(MIN_GROWTH);
                    (loops, self.effects) = (Loop::all(&mut module[id]), Effects::new(module));
                    in_fallback.extend(inside);
                }
                Ok(None) => passed_over.extend(inside),
                Err(why) => self.cx.missed(line, format!("{not_done}: {why}")),
            }
        }
    }

    fn is_worth_a_look(&self, f: &Function, lp: &Loop, is_in_fallback: bool) -> bool {
        let may_update = |inst| f.op(inst) == Op::Store && matches!(f.op(f.arg(inst, 0)), Op::Add | Op::Sub);
        let is_straight = lp.is_innermost() && !lp.has_calls(f);
        // A fork in the inner loop of a pair would keep all the passes over nests away from it.
        let is_only_child = lp.forest.parent(lp.id).is_some_and(|parent| lp.forest.children(parent).len() == 1);
        let is_light = || work(f, lp.insts(f), self.cx.machine()) < MIN_BODY_WORK && !lp.insts(f).any(may_update);
        let is_innermost = |header| lp.forest.headed_by(header).is_some_and(|id| lp.forest.children(id).is_empty());
        let is_hot = |header| is_innermost(header) && !f.hints(header).remainder && !f.hints(lp.header).remainder;
        let suits_form = || match self.form {
            Form::Tasks => lp.insts(f).nth(MAX_SIZE).is_none(),
            // An inner loop is seldom long enough for stages, and a fork would burden the loop around it.
            Form::Stages => lp.insts(f).nth(MAX_STAGED_SIZE).is_none() && lp.forest.parent(lp.id).is_none(),
        };
        Level::of(f, lp).is_some_and(|level| level.has_one_exit())
            && suits_form()
            && !lp.insts(f).any(|inst| leads_to_fork(f, inst, &self.forks))
            && self.grown + lp.size(f) <= GROWTH_BUDGET
            && lp.headers().any(is_hot)
            && !(is_straight && (is_in_fallback || is_only_child || is_light()))
    }

    /// Tries the loop as it is, and then with fewer branches if those may be the trouble.
    fn plan_tasks(&mut self, module: &mut Module, id: FuncId, loops: &AllLoops, lp: &Loop) -> Outcome {
        let outcome = self.plan(module, id, loops, lp.header);
        let logs_too_much = match &outcome {
            Ok(plan) => plan.as_ref().is_some_and(|plan| plan.sizes.may_overflow),
            Err(why) => [TOO_ORDERED, UNBOUNDED_LOG].contains(why),
        };
        if logs_too_much && forked_loop(&module[id], loops, lp.header).is_some() {
            return self.plan_with_fewer_branches(module, id, lp).or(outcome);
        }
        outcome
    }

    fn plan(&mut self, module: &mut Module, id: FuncId, loops: &AllLoops, header: Block) -> Outcome {
        let level =
            loops.headed_by(header).and_then(|lp| Level::of(&module[id], lp)).ok_or("it is nested too deeply")?;
        let (lp, effects) = (&level.lp, &self.effects);
        self.spent += self.price + lp.size(&module[id]) * if self.form == Form::Stages { MAX_SEEDS } else { 1 };
        let footprints = &*self.footprints.get_or_insert_with(|| footprints(module, effects));
        let globals = import_globals(&mut module[id], lp, footprints);
        let written = objects::name_written_globals(&mut module[id], lp, effects);
        let (module, f) = (&*module, &module[id]);
        let (memory, ranges) = (Memory::new(f, id, effects, &module.globals), value_ranges(f));
        let scene = Scene {
            module,
            f,
            loops,
            level: &level,
            facts: Facts { calls: Some((footprints, &globals)), ..Facts::new(&memory, &ranges, header) },
            machine: self.cx.machine(),
            is_eager: self.cx.options.minimum_thresholds,
            form: self.form,
            runs_once: lp.forest.parent(lp.id).is_none() && effects.calls.called_once(module)[id],
        };
        if scene.is_plainly_parallel(lp) {
            self.is_left_to_parallelize = scene.runs_once && lp.insts(f).any(|inst| scene.starts_recursion(inst));
            return Ok(None);
        }
        let plan = Plan::of(scene, &written)?;
        // This is then the fallback of a loop that is shared as tasks.
        if self.form == Form::Stages && Plan::of(Scene { form: Form::Tasks, ..scene }, &written).is_ok() {
            return Ok(None);
        }
        let words = shadows::table_words(&plan.shadows) + plan.log_words() as usize;
        Tables::new(module).has_room(words).then_some(Some(plan)).ok_or("there is no room for the worker's copies")
    }

    /// Each branch on the way to the replay takes a place in the log.
    fn plan_with_fewer_branches(&mut self, module: &mut Module, id: FuncId, lp: &Loop) -> Outcome {
        let original = module[id].clone();
        if self.form == Form::Stages {
            merge_tests(&mut module[id], lp, self.cx.machine());
        }
        join_exits(&mut module[id], lp.header);
        let loops = Loop::all(&mut module[id]);
        let outcome = self.plan(module, id, &loops, lp.header);
        if !matches!(outcome, Ok(Some(_))) {
            module[id] = original;
        }
        outcome
    }
}
