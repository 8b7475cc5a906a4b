//! Shares a nest between two cores. The nest becomes a function of a part of one independent axis; the worker runs
//! one part while the main thread runs the rest. Each word is still computed by the same operations in the same
//! order, and only int reductions are regrouped, so the output never depends on the threads.

mod outline;
mod work;

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Callee, Cond, Entity, FuncId, Function, Lib, Module, Type, Value};

use self::outline::Outlined;
use self::work::Amount;
use super::Refusal;
use super::carried;
use super::draft::Draft;
use super::reshape::{Span, round_down};
use super::sweep::{Done, NestPass, Site, sweep};
use crate::Context;
use crate::analysis::dependence::{Access, Axis, Nest, Outlook, Slices};
use crate::transform::remove_trivial_phis;

/// Instructions to run, below which handing work over, and moving its data between the caches, costs more than it saves.
const MIN_WORK: i128 = 12_000;
/// An inner axis needs this many iterations, since both cores run all that lies around it.
const MIN_INNER_TRIPS: i128 = 32;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    if cx.machine().cores < 2 {
        return false;
    }
    let callees_of = |f: &Function| f.all_insts().filter_map(|inst| f.callee(inst)?.function()).collect();
    let mut pass = Threads {
        is_eager: cx.options.minimum_thresholds,
        callees: module.functions.iter().map(callees_of).collect(),
        on_worker: FxHashSet::default(),
        parts: Vec::new(),
    };
    let changed = sweep(module, cx, &mut pass);
    for part in pass.parts {
        module.add_function(part);
    }
    if let Some(main) = module.main().filter(|_| changed) {
        let first = module[main].first_non_phi(module[main].entry());
        Builder::before(&mut module[main], first).call_lib(Lib::StartWorker, &[]);
    }
    changed
}

struct Threads {
    is_eager: bool,
    callees: Vec<Vec<FuncId>>,
    /// What a shared nest calls. There is only one worker, so these must not share their own.
    on_worker: FxHashSet<FuncId>,
    /// The new functions, which are numbered on from the module's.
    parts: Vec<Function>,
}

impl NestPass for Threads {
    const NOT_DONE: &'static str = "not split between cores";
    const HEIGHTS: RangeInclusive<u32> = 1..=8;

    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal> {
        if site.is_recursive() || self.on_worker.contains(&site.memory.id) {
            return Err("its function is recursive, or may run on either core already");
        }
        if !self.is_eager && Amount::of_nest(f, nest).reaches(nest, MIN_WORK) == Some(false) {
            return Err("it is too little work");
        }
        let mut refusal = None;
        for axis in nest.axes(nest.root()) {
            match self.check(f, nest, &axis).map(|()| nest.independence(nest.root(), &axis)) {
                Ok(condition) if !condition.is_never() => {
                    let (remark, outlook) = Draft::attempt(f, site, nest, |draft| {
                        draft.require(condition);
                        self.share(draft, nest, &axis)
                    })?;
                    return Ok(Some(Done { remark, look_inside: outlook != Outlook::Likely }));
                }
                other => refusal = refusal.or(other.err()).or(Some("its iterations depend on each other")),
            }
        }
        Err(refusal.unwrap_or("it is not a counted loop with one exit"))
    }
}

impl Threads {
    fn check(&self, f: &Function, nest: &Nest, axis: &Axis) -> Result<(), Refusal> {
        if axis.is(nest.root()) {
            return carried::reductions(f, axis.first()).map(drop);
        }
        let is_shared = |block| axis.levels.iter().any(|level| level.lp.contains(block));
        let inner = nest.loops.iter().filter(|lp| lp.is_innermost()).map(|lp| lp.header);
        let is_all_shared = inner.chain(nest.calls.iter().map(|&call| f.home(call))).all(is_shared);
        let is_short = nest.bounds(&work::trips(nest, axis.first())).1 < MIN_INNER_TRIPS && !self.is_eager;
        if !is_all_shared || is_short || nest.stores().next().is_none() {
            return Err("its iterations depend on each other");
        }
        carried::can_cut(f, nest, nest.root(), axis)
    }

    fn share(&mut self, draft: &mut Draft, original: &Nest, axis: &Axis) -> Result<String, Refusal> {
        let is_uneven = work::is_uneven(draft.f, original, axis);
        let line = axis.first().lp.line(draft.f);
        let nest = draft.nest()?;
        let (root, axis) = (nest.root(), draft.copy_of(&nest, axis)?);
        draft.worthwhile = self.emit_is_worthwhile(draft, &nest, &axis);
        let is_root = axis.is(root);
        let reductions = if is_root { carried::reductions(draft.f, axis.first())? } else { Vec::new() };
        carried::simplify_counters(draft.f, &nest, root, &axis);
        let called: Vec<FuncId> = nest.calls.iter().filter_map(|&call| draft.f.callee(call)?.function()).collect();

        let mut slices = slices_to_promise(&nest, &axis);
        slices.retain(|slices| draft.require(slices.holds.clone()));

        let (last, exit) = root.exits[0];
        remove_trivial_phis(draft.f, &draft.f.phi_list(exit));
        let done = draft.f.add_block();
        draft.f.set_return(done, None);
        draft.f.redirect(last, exit, done);
        let outlined = Outlined::new(draft, [original.root().header, done], &nest, &axis, &reductions, &slices)?;
        let id = FuncId::new(self.callees.len() + self.parts.len());
        let mut b = Builder::at_end(draft.f, draft.entry);
        let spans = cut(&mut b, &nest, &axis, is_uneven);
        let calls = outlined.emit_arguments(&mut b, &spans);
        for (at, args) in calls.iter().enumerate() {
            b.call(if at == 0 { Callee::Fork(id) } else { Callee::Func(id) }, Type::Void, args);
        }
        b.call_lib(Lib::Join, &[]);
        for (index, reduction) in reductions.iter().enumerate() {
            let total = calls.iter().fold(root.initial(b.f, reduction.phi), |total, args| {
                let part = outlined.emit_result(&mut b, args, index);
                b.binary(reduction.op, total, part)
            });
            b.f.replace_uses(reduction.phi, total);
        }
        draft.f.set_jump(draft.entry, exit);
        self.parts.push(outlined.function);
        self.keep_serial(called);

        let along = if is_root { String::new() } else { format!(" along the loop of line {line}") };
        let check = if draft.is_checked() { ", behind a run-time check" } else { "" };
        Ok(format!("split between two cores{along}{check}"))
    }

    fn emit_is_worthwhile(&self, draft: &mut Draft, nest: &Nest, axis: &Axis) -> Option<Value> {
        let least_trips = if axis.is(nest.root()) { 2 } else { MIN_INNER_TRIPS };
        let needs =
            [(Amount::of_nest(draft.f, nest), MIN_WORK), (Amount::of(work::trips(nest, axis.first())), least_trips)];
        let mut b = Builder::at_end(draft.f, draft.fork);
        let open = needs.iter().filter(|(amount, least)| !self.is_eager && amount.reaches(nest, *least) != Some(true));
        let tests = open.map(|(amount, least)| amount.emit_reaches(&mut b, *least));
        tests.collect::<Vec<_>>().into_iter().reduce(|x, y| b.and(x, y))
    }

    fn keep_serial(&mut self, mut functions: Vec<FuncId>) {
        while let Some(id) = functions.pop() {
            if self.on_worker.insert(id) {
                functions.extend(&self.callees[id.index()]);
            }
        }
    }
}

/// The arrays that the nest writes and also accesses under a test. Later passes may want to skip such a test, and for
/// that they must know which words are this core's own.
fn slices_to_promise(nest: &Nest, axis: &Axis) -> Vec<Slices> {
    let is_conditional = |access: &Access| {
        let mut inner = access.block;
        for lp in nest.loops.iter().rev().filter(|lp| lp.contains(access.block)) {
            if !lp.runs_before_any_exit(inner) && (!lp.always_runs(inner) || lp.exits.len() > 1) {
                return true;
            }
            inner = lp.header;
        }
        false
    };
    let mut models: Vec<&Access> = nest.stores().collect();
    models.sort_by_key(|store| store.base);
    models.dedup_by_key(|store| store.base);
    models.retain(|store| nest.accesses.iter().any(|access| access.base == store.base && is_conditional(access)));
    models.into_iter().filter_map(|store| nest.slices(axis, store)).collect()
}

/// The worker's part of the axis, then the main thread's. If the work of an iteration may rise or fall along the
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
        span.emit_after(b, iterations)
    };
    if !is_uneven {
        let middle = quarter(2);
        return vec![Span { start: middle, ..span }, Span { limit: middle, ..span }];
    }
    let (start, limit) = (quarter(1), quarter(3));
    vec![Span { start, limit, ..span }, Span { limit: start, ..span }, Span { start: limit, ..span }]
}
