//! Turns a nest into a function of a part of its axis, and calls that on both cores.

use sysyc_ir::{Block, Builder, Callee, Cond, FuncId, Function, Lib, MAX_FORK_ARGS, Op, Type, Value};

use crate::Refusal;
use crate::algebra::{Interval, emit_is_residue};
use crate::analysis::Section;
use crate::edit::{Mapping, Outlined, remove_trivial_phis};
use crate::loops::{
    Access, Axis, Condition, Draft, Level, Nest, Reduction, Slices, Span, reductions, simplify_counters,
};

pub struct Part {
    pub outlined: Outlined,
    /// Stands for the part of the axis that one call runs.
    span: Span,
    /// Each with what its phis start as, and its flag.
    reductions: Vec<(Reduction, Vec<Value>, Option<Value>)>,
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
        for level in &axis.levels {
            f.set_incoming(level.counter, level.lp.preheader(f), start);
            level.set_limit(f, limit);
        }
        remove_trivial_phis(f, &f.phi_list(exit));
        f.set_return(done, None);
        f.redirect(last, exit, done);
        let (mut reductions, mut outputs) = (Vec::new(), Vec::new());
        for reduction in found {
            let initial = reduction.phis().iter().map(|&phi| root.initial(f, phi)).collect();
            let flag = reduction.start_afresh(f, root);
            outputs.extend(reduction.phis().into_iter().chain(flag));
            reductions.push((reduction, initial, flag));
        }
        let range_of = |value| {
            if value == start || value == limit {
                range_of_ends(nest, axis.first())
            } else {
                draft.site.ranges.at(f, value, anchor)
            }
        };
        let outlined = Outlined::new(f, "part", &[&[first], root.blocks(), &[done]].concat(), &outputs, range_of);
        (outlined.pointers.len() < MAX_FORK_ARGS)
            .then_some(Part { outlined, span, reductions, exit })
            .ok_or("it works on too many arrays")
    }

    /// Puts a call for each span in the place of the nest. The worker takes the second.
    pub fn call(&self, draft: &mut Draft, id: FuncId, spans: &[Span]) {
        let b = &mut Builder::at_end(draft.f, draft.entry);
        let ends = |span: &Span| Mapping::of([(self.span.start, span.start), (self.span.limit, span.limit)]);
        let calls = self.outlined.emit_arguments(b, &spans.iter().map(ends).collect::<Vec<_>>());
        b.call(Callee::Fork(id), Type::Void, &calls[1]);
        for args in calls.iter().step_by(2) {
            b.call(Callee::Func(id), Type::Void, args);
        }
        b.call_lib(Lib::Join, &[]);
        let outputs: Vec<Mapping> = calls.iter().map(|args| self.outlined.emit_outputs(b, args)).collect();
        let mut are_fit = Vec::new();
        for (reduction, initial, flag) in &self.reductions {
            let mut totals = initial.clone();
            for output in &outputs {
                let (part, flag) = (
                    reduction.phis().iter().map(|&phi| output.value(phi)).collect::<Vec<_>>(),
                    flag.map(|it| output.value(it)),
                );
                totals = reduction.emit_combined(b, &totals, &part, flag);
                are_fit.extend(reduction.modulus().and(flag).map(|flag| b.cmp_const(Cond::Eq, flag, 0)));
            }
            reduction.phis().into_iter().zip(totals).for_each(|(phi, total)| b.f.replace_uses(phi, total));
        }
        if are_fit.is_empty() {
            return draft.f.set_jump(draft.entry, self.exit);
        }
        let is_done = Condition::tests(b.f, &are_fit).emit(b);
        draft.f.set_branch(draft.entry, is_done, self.exit, draft.fallback);
    }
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
