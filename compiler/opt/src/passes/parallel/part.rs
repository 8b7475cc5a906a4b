//! Turns a nest into a function of a part of its axis, and calls that on both cores.

use sysyc_ir::{Block, Builder, Callee, FuncId, Function, Lib, MAX_FORK_ARGS, Op, Type, Value};

use super::modular::{ModularSum, Total};
use crate::Refusal;
use crate::algebra::{Interval, Linear, emit_is_residue};
use crate::analysis::{Memory, Section};
use crate::edit::{Mapping, Outlined, remove_trivial_phis};
use crate::loops::{
    Access, Axis, Condition, Draft, Level, Loop, Nest, Reduction, Slices, Span, emit_after, is_undisturbed, reductions,
    simplify_counters,
};

/// The last 2^-5 of a loop, or so many iterations at most, are run again to tell the sign of a modular sum.
const TAIL_SHIFT: i64 = 5;
const MAX_TAIL: i64 = 1024;
/// Each is compared with every store.
const MAX_HOISTED: usize = 8;

pub struct Part {
    pub outlined: Outlined,
    /// Stands for the part of the axis that one call runs.
    span: Span,
    /// Each with what its phis start as, and its flag.
    reductions: Vec<(Reduction, Vec<Value>, Option<Value>)>,
    sums: Vec<ModularSum>,
    /// Where the nest led.
    exit: Block,
}

impl Part {
    /// `anchor` is a block for which the draft's ranges are known.
    pub fn new(draft: &mut Draft, anchor: Block, nest: &Nest, axis: &Axis) -> Result<Part, Refusal> {
        let root = nest.root();
        // This replaces values, so it comes before anything that names them.
        simplify_counters(draft.f, nest, root, axis);
        let found = if axis.is(root) { reductions(draft.f, axis.first())? } else { Vec::new() };
        for reduction in &found {
            let (start, Some(modulus)) = (root.initial(draft.f, reduction.phis()[0]), reduction.modulus()) else {
                continue;
            };
            let is_residue = emit_is_residue(&mut Builder::at_end(draft.f, draft.fork), start, modulus);
            draft
                .require(Condition::tests(draft.f, &[is_residue]))
                .then_some(())
                .ok_or("its modular sum does not start as a residue")?;
        }

        let mut slices = slices_to_promise(nest, axis);
        slices.retain(|slices| draft.require(slices.holds.clone()));

        let (f, (last, exit)) = (&mut *draft.f, root.exits[0]);
        let [start, limit] = [(); 2].map(|()| f.create(Op::Unset, Type::I32, &[]));
        let (span, first, done) =
            (Span { start, limit, step: axis.first().step }, f.split_edge(draft.entry, root.header), f.add_block());
        slices.iter().for_each(|slices| promise_section(&mut Builder::at_end(f, first), slices, span));
        if axis.is(root) {
            hoist_first_loads(f, &draft.site.memory, root, first);
        }
        for level in &axis.levels {
            f.set_incoming(level.counter, level.lp.preheader(f), start);
            level.set_limit(f, limit);
        }
        remove_trivial_phis(f, &f.phi_list(exit));
        f.set_return(done, None);
        f.redirect(last, exit, done);
        let (mut reductions, mut sums, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for reduction in found {
            outputs.extend(reduction.phis());
            if let Some(sum) = reduction.as_modular().and_then(|fold| ModularSum::new(f, root, fold)) {
                outputs.extend(sum.extremes);
                sums.push(sum);
                continue;
            }
            let initial = reduction.phis().iter().map(|&phi| root.initial(f, phi)).collect();
            let flag = reduction.start_afresh(f, root);
            outputs.extend(flag);
            reductions.push((reduction, initial, flag));
        }
        let range_of = |value| {
            if value == start || value == limit {
                range_of_ends(nest, axis.first())
            } else if sums.iter().any(|sum| sum.start == value) {
                Interval::full(Type::I32)
            } else {
                draft.site.ranges.at(f, value, anchor)
            }
        };
        let outlined = Outlined::new(f, "part", &[&[first], root.blocks(), &[done]].concat(), &outputs, range_of);
        (outlined.pointers.len() < MAX_FORK_ARGS)
            .then_some(Part { outlined, span, reductions, sums, exit })
            .ok_or("it works on too many arrays")
    }

    /// Puts a call for each span in the place of the nest. The worker takes the second.
    pub fn call(&self, draft: &mut Draft, id: FuncId, spans: &[Span]) {
        let b = &mut Builder::at_end(draft.f, draft.entry);
        let zeros = vec![b.f.int(0); self.sums.len()];
        let calls: Vec<Mapping> = spans.iter().map(|span| self.stand_ins(span, &zeros)).collect();
        let calls = self.outlined.emit_arguments(b, &calls);
        b.call(Callee::Fork(id), Type::Void, &calls[1]);
        for args in calls.iter().step_by(2) {
            b.call(Callee::Func(id), Type::Void, args);
        }
        b.call_lib(Lib::Join, &[]);
        let outputs: Vec<Mapping> = calls.iter().map(|args| self.outlined.emit_outputs(b, args)).collect();
        for (reduction, initial, flag) in &self.reductions {
            let totals = outputs.iter().fold(initial.clone(), |totals, output| {
                let part: Vec<Value> = reduction.phis().iter().map(|&phi| output.value(phi)).collect();
                reduction.emit_combined(b, &totals, &part, flag.map(|it| output.value(it)))
            });
            reduction.phis().into_iter().zip(totals).for_each(|(phi, total)| b.f.replace_uses(phi, total));
        }
        if self.sums.is_empty() {
            return draft.f.set_jump(draft.entry, self.exit);
        }
        self.settle_sums(draft, id, Span { limit: spans[spans.len() - 1].limit, ..spans[0] }, &outputs);
    }

    fn stand_ins(&self, span: &Span, starts: &[Value]) -> Mapping {
        let starts = self.sums.iter().map(|sum| sum.start).zip(starts.iter().copied());
        Mapping::of(starts.chain([(self.span.start, span.start), (self.span.limit, span.limit)]))
    }

    /// Goes on to the exit with the modular sums, or to the original nest if one cannot be told. The nest has no stores.
    fn settle_sums(&self, draft: &mut Draft, id: FuncId, whole: Span, outputs: &[Mapping]) {
        let [unwrapped, signed, settled] = [(); 3].map(|()| draft.f.add_block());
        let any = |b: &mut Builder, tests: Vec<Value>| tests.into_iter().reduce(|x, y| b.or(x, y)).expect("a sum");
        let b = &mut Builder::at_end(draft.f, draft.entry);
        let totals: Vec<Total> = self.sums.iter().map(|sum| sum.emit_total(b, outputs)).collect();
        let may_have_wrapped = any(b, totals.iter().map(|total| total.may_have_wrapped).collect());
        let has_negative_term = any(b, totals.iter().map(|total| total.has_negative_term).collect());
        b.f.set_branch(draft.entry, may_have_wrapped, draft.fallback, unwrapped);
        b.f.set_branch(unwrapped, has_negative_term, signed, settled);

        let b = &mut Builder::at_end(draft.f, signed);
        let trips = whole.emit_trips(b);
        let repeated = b.lshr_const(trips, TAIL_SHIFT);
        let repeated = b.add_const(repeated, 1);
        let repeated = b.binary_const(Op::Min, repeated, MAX_TAIL);
        let skipped = b.sub(trips, repeated);
        let tail = Span { start: emit_after(b, whole.start, &Linear::constant(whole.step), skipped), ..whole };
        let run = |b: &mut Builder, starts: Vec<Value>| {
            let arguments = self.outlined.emit_arguments(b, &[self.stand_ins(&tail, &starts)]).remove(0);
            b.call(Callee::Func(id), Type::Void, &arguments);
            self.outlined.emit_outputs(b, &arguments)
        };
        let zeros = vec![b.f.int(0); self.sums.len()];
        let alone = run(b, zeros);
        let sums = || self.sums.iter().zip(&totals);
        let candidates: Vec<[Value; 2]> = sums().map(|(sum, total)| sum.emit_candidates(b, total, &alone)).collect();
        let runs = [0, 1].map(|which| run(b, candidates.iter().map(|pair| pair[which]).collect()));
        let (results, unknown): (Vec<_>, _) = sums().map(|(sum, total)| sum.emit_settled(b, total, &runs)).unzip();
        let is_unknown = any(b, unknown);
        b.f.set_branch(signed, is_unknown, draft.fallback, settled);
        b.f.set_jump(settled, self.exit);
        for ((sum, total), result) in sums().zip(results) {
            let phi = b.f.add_phi_with(settled, Type::I32, &[total.residue, result]);
            b.f.replace_uses(sum.phi, phi);
        }
    }
}

/// The whole loop is not empty, so each part may start with the invariant loads that every iteration makes. `split` can
/// then cut at a test like `c < weight[i]`. Vectors could not get past that, as they may not read the other core's words.
fn hoist_first_loads(f: &mut Function, memory: &Memory, lp: &Loop, first: Block) {
    let is_invariant = |inst| f.op(inst) == Op::Load && lp.is_invariant(f, f.arg(inst, 0));
    let mut loads: Vec<Value> =
        lp.insts(f).filter(|&inst| is_invariant(inst) && lp.always_runs(f.home(inst))).collect();
    loads.truncate(MAX_HOISTED);
    loads.retain(|&load| is_undisturbed(f, memory, lp, &[load]));
    loads.into_iter().for_each(|load| f.move_to_end(load, first));
}

/// Where a part of a level can start or end, given that the level is not empty.
pub fn range_of_ends(nest: &Nest, level: &Level) -> Interval {
    let (low, high) = nest.counter_range(level);
    let ((least, most_low), (least_high, most)) = (nest.bounds(low), nest.bounds(high));
    let step = i128::from(level.step);
    let (first, last) = (least + step.min(0), most + step.max(0));
    if [first, most_low, least_high, last].iter().any(|&end| i32::try_from(end).is_err()) {
        return Interval::full(Type::I32);
    }
    Interval::new(first as i64, last as i64)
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

/// Promises that the slices of a span are this core's own.
fn promise_section(b: &mut Builder, slices: &Slices, span: Span) {
    // Where the words fall as the loop goes on, the span's limit is their lower end, and its own slice is left out.
    let words_rise = (span.step > 0) == (slices.stride.leading_sign() > 0);
    let (from, to) = if words_rise { (span.start, span.limit) } else { (span.limit, span.start) };
    let offset = if words_rise { slices.offset.clone() } else { slices.offset.clone() + &slices.width() };
    let [stride, offset] = [&slices.stride, &offset].map(|it| it.emit(b, Type::I32));
    Section { array: slices.array, from, to, stride, offset, period: slices.period }.promise(b);
}

/// For a loop that resumes where the two cores stopped. Range analysis cannot see through their rounds, and should still
/// know where the counter starts at the earliest.
pub fn restate_range(f: &mut Function, level: &Level, range: Interval) {
    let (op, end) = if level.step > 0 { (Op::Max, range.lo) } else { (Op::Min, range.hi) };
    if !range.is_empty() && end.abs() < i32::MAX.into() {
        let (preheader, start) = (level.lp.preheader(f), level.start(f));
        let start = Builder::at_end(f, preheader).binary_const(op, start, end);
        f.set_incoming(level.counter, preheader, start);
    }
}
