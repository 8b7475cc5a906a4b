//! Shares a nest between two cores. The nest becomes a function of a part of one independent axis; the worker runs one part
//! while the main thread runs the rest.
//!
//! ```text
//! for i in 0..n { body }      =>      fork part(n/2, n);  part(0, n/2);  join;  combine the reductions
//! ```
//!
//! Each word is still computed by the same operations in the same order, and only reductions are regrouped, so the output
//! never depends on the threads.

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Callee, Concurrency, Cond, Entity, FuncId, Function, Lib, Machine, Module, Value};

use super::amount;
use super::amount::{Amount, MIN_WORK};
use super::part::Part;
use super::strips::Strips;
use crate::algebra::{Linear, round_down};
use crate::analysis::CallGraph;
use crate::loops::{
    Axis, Done, Draft, Loop, Nest, NestPass, Outlook, Site, Span, can_cut, emit_after, reductions, sweep, traffic,
};
use crate::{Context, Refusal};

/// An inner axis needs this many iterations, since both cores run all that lies around it.
const MIN_INNER_TRIPS: i128 = 32;
/// Each shared nest is compiled twice. Beyond so many, a fallback that can only run once and briefly is left plain.
const MAX_GROWN_FALLBACKS: usize = 4;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    if cx.machine().cores < 2 {
        return false;
    }
    let callees_of = |f: &Function| f.all_insts().filter_map(|inst| f.callee(inst)?.function()).collect();
    let (concurrency, calls) = (module.concurrency(), CallGraph::new(module));
    let mut pass = Threads {
        is_eager: cx.options.minimum_thresholds,
        callees: module.functions.iter().map(callees_of).collect(),
        on_worker: module.function_ids().filter(|&id| concurrency[id] != Concurrency::Serial).collect(),
        may_run_long: module
            .function_ids()
            .map(|id| module[id].loops().count() > 0 || calls.is_recursive(id))
            .collect(),
        parts: Vec::new(),
    };
    let changed = sweep(module, cx, &mut pass);
    for part in pass.parts {
        module.add_function(part);
    }
    if changed {
        start_worker(module);
    }
    changed
}

/// Makes `main` start the second core's thread, unless it does already.
pub(super) fn start_worker(module: &mut Module) {
    let Some(main) = module.main() else { return };
    let f = &mut module[main];
    if !f.body(f.entry()).any(|inst| f.callee(inst) == Some(Callee::Lib(Lib::StartWorker))) {
        let first = f.first_non_phi(f.entry());
        Builder::before(f, first).call_lib(Lib::StartWorker, &[]);
    }
}

/// Whether this pass is likely to split the nest, which is then best left to it.
pub(super) fn is_plainly_parallel(f: &Function, nest: &Nest, machine: Machine, is_eager: bool) -> bool {
    let is_independent = |axis: &Axis| {
        check(f, nest, axis, is_eager).is_ok() && nest.outlook(&nest.independence(nest.root(), axis)) == Outlook::Likely
    };
    // `sweep` offers no nest that holds a fallback.
    let is_finished = |lp: &Loop| f.hints(lp.header).remainder || f.hints(lp.header).unrolled;
    !nest.loops[1..].iter().any(is_finished)
        && (is_eager || Amount::of_nest(f, nest, machine).reaches(nest, MIN_WORK) != Some(false))
        && nest.axes(nest.root()).iter().any(is_independent)
}

struct Threads {
    is_eager: bool,
    callees: Vec<Vec<FuncId>>,
    /// What a shared nest calls. There is only one worker, so these must not share their own.
    on_worker: FxHashSet<FuncId>,
    may_run_long: Vec<bool>,
    /// The new functions, which are numbered on from the module's.
    parts: Vec<Function>,
}

impl NestPass for Threads {
    const NOT_DONE: &'static str = "not split between cores";
    const HEIGHTS: RangeInclusive<u32> = 1..=8;
    const TAKES_CALLS: bool = true;

    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal> {
        if site.is_recursive() {
            return Err("its function is recursive");
        }
        if self.on_worker.contains(&site.memory.id) {
            return Err("its function may run on either core already");
        }
        // Whatever keeps the outermost loop itself from being split is the reason to give.
        let mut refusal = match nest.level(nest.root().header) {
            None => "the number of iterations is not known on entry",
            Some(level) if !level.has_one_exit() => "it can end early",
            Some(_) => "its iterations depend on each other",
        };
        if self.needs_work(f, site, nest) && amount::most_work(f, nest, &site.memory, site.machine) < MIN_WORK {
            return Err(if nest.levels.len() == nest.loops.len() {
                "it is too little work"
            } else if nest.level(nest.root().header).is_some() {
                "the length of an inner loop is not known"
            } else {
                refusal
            });
        }
        if is_left_to_interchange(nest, site.machine) {
            return Err("it walks down columns, which an interchange may cure");
        }
        for axis in nest.axes(nest.root()) {
            match check(f, nest, &axis, self.is_eager).map(|()| nest.independence(nest.root(), &axis)) {
                Ok(condition) if !condition.is_never() => {
                    let (remark, outlook) = Draft::attempt(f, site, nest, |draft| {
                        draft.require(condition);
                        self.share(draft, nest, &axis)
                    })?;
                    return Ok(Some(Done { remark, look_inside: outlook != Outlook::Likely }));
                }
                Err(why) if axis.is(nest.root()) => refusal = why,
                _ => {}
            }
        }
        let strips = Strips::of(f, site, nest, self.is_eager).ok_or(refusal)?;
        self.parts.push(strips.share(f, site, FuncId::new(self.callees.len() + self.parts.len()))?);
        // Where there are too few rows, each may still be long enough to split.
        let look_inside = nest.level_independence(&nest.levels[1]).is_some();
        Ok(Some(Done { remark: "split between two cores in strips, one behind the other".into(), look_inside }))
    }
}

/// Whether this is the inner loop of a pair, and each of its accesses takes a new line of the cache in each iteration.
fn is_left_to_interchange(nest: &Nest, machine: Machine) -> bool {
    let (root, lines) = (nest.root(), nest.accesses.len() as u32 * machine.line_bytes);
    let is_only_child = root.forest.parent(root.id).is_some_and(|parent| root.forest.children(parent).len() == 1);
    let walks_columns = |level| lines > 0 && traffic(nest, level, machine) > lines;
    root.is_innermost() && is_only_child && nest.levels.first().is_some_and(walks_columns)
}

fn check(f: &Function, nest: &Nest, axis: &Axis, is_eager: bool) -> Result<(), Refusal> {
    let has_stores = nest.stores().next().is_some();
    if axis.is(nest.root()) {
        // A part of the nest, or all of it, may have to run again.
        let is_modular = reductions(f, axis.first())?.iter().any(|it| it.modulus().is_some());
        return if is_modular && has_stores {
            Err("its stores could not be undone if a term of its modular sum were negative")
        } else {
            Ok(())
        };
    }
    if !has_stores || (nest.bounds(&amount::trips(nest, axis.first())).1 < MIN_INNER_TRIPS && !is_eager) {
        return Err("it is too little work");
    }
    nest.check_repeatable(f, nest.root(), axis).and_then(|()| can_cut(f, nest, nest.root(), axis))
}

impl Threads {
    fn share(&mut self, draft: &mut Draft, original: &Nest, axis: &Axis) -> Result<String, Refusal> {
        let is_uneven = amount::is_uneven(draft.f, original, axis);
        let line = axis.first().lp.line(draft.f);
        let nest = draft.nest()?;
        let axis = draft.copy_of(&nest, axis)?;
        draft.worthwhile = self.emit_is_worthwhile(draft, &nest, &axis);
        let is_root = axis.is(nest.root());
        let called = nest.calls.iter().filter_map(|&call| draft.f.callee(call)?.function()).collect();
        let part = Part::new(draft, original.root().header, &nest, &axis)?;
        let spans = cut(&mut Builder::at_end(draft.f, draft.entry), &nest, &axis, is_uneven);
        part.call(draft, FuncId::new(self.callees.len() + self.parts.len()), &spans);
        self.parts.push(part.outlined.function);
        self.keep_serial(called);
        if self.parts.len() > MAX_GROWN_FALLBACKS && !draft.is_checked() && draft.site.runs_once(original.root()) {
            original.loops.iter().for_each(|lp| draft.f.hints_mut(lp.header).remainder = true);
        }

        let along = if is_root { String::new() } else { format!(" along the loop of line {line}") };
        let check = if draft.is_checked() { ", behind a run-time check" } else { "" };
        Ok(format!("split between two cores{along}{check}"))
    }

    fn emit_is_worthwhile(&self, draft: &mut Draft, nest: &Nest, axis: &Axis) -> Option<Value> {
        let least_trips = if axis.is(nest.root()) { 2 } else { MIN_INNER_TRIPS };
        // `Part` relies on an axis that is not empty.
        let least_trips = if self.is_eager { 1 } else { least_trips };
        let least_work = if self.needs_work(draft.f, draft.site, nest) { MIN_WORK } else { 0 };
        let needs = [
            (Amount::of_nest(draft.f, nest, draft.site.machine), least_work),
            (Amount::of(amount::trips(nest, axis.first())), least_trips),
        ];
        let mut b = Builder::at_end(draft.f, draft.fork);
        let open = needs.iter().filter(|(amount, least)| amount.reaches(nest, *least) != Some(true));
        let tests = open.map(|(amount, least)| amount.emit_reaches(&mut b, *least));
        tests.collect::<Vec<_>>().into_iter().reduce(|x, y| b.and(x, y))
    }

    /// Whether the nest must be shown to have enough work. One hand-off in the whole run is well staked on calls of
    /// unknown length.
    fn needs_work(&self, f: &Function, site: &Site, nest: &Nest) -> bool {
        let mut called = nest.calls.iter().filter_map(|&call| f.callee(call)?.function());
        !(self.is_eager || (site.runs_once(nest.root()) && called.any(|id| self.may_run_long[id.index()])))
    }

    fn keep_serial(&mut self, mut functions: Vec<FuncId>) {
        while let Some(id) = functions.pop() {
            if self.on_worker.insert(id) {
                functions.extend(&self.callees[id.index()]);
            }
        }
    }
}

/// The parts of the axis, in order. The second is the worker's. If the work of an iteration may rise or fall along the
/// axis, the worker takes the two middle quarters, which is even for a triangle.
fn cut(b: &mut Builder, nest: &Nest, axis: &Axis, is_uneven: bool) -> Vec<Span> {
    let span = Span::of_range(b, nest, axis.first());
    let trips = span.emit_trips(b);
    // Whole vectors and tiles; but a few long iterations must not all go to one side.
    let grain = if nest.accesses.iter().any(|access| axis.is_contiguous(access)) { 16 } else { 4 };
    let is_long = b.cmp_const(Cond::Gt, trips, 4 * grain);
    let mut quarter = |quarters: i64| {
        let exact = b.mul_const(trips, quarters);
        let exact = b.lshr_const(exact, 2);
        let rounded = b.add_const(exact, grain / 2);
        let rounded = round_down(b, rounded, grain);
        let iterations = b.select(is_long, rounded, exact);
        emit_after(b, span.start, &Linear::constant(span.step), iterations)
    };
    if !is_uneven {
        let middle = quarter(2);
        return vec![Span { limit: middle, ..span }, Span { start: middle, ..span }];
    }
    let (start, limit) = (quarter(1), quarter(3));
    vec![Span { limit: start, ..span }, Span { start, limit, ..span }, Span { start: limit, ..span }]
}
