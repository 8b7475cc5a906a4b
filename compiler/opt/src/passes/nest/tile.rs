//! Turns nests into register-tiled kernels. A matrix product, in any order of its loops, ends as
//!
//! ```text
//! for each strip of columns { pack the strip of B; for each few rows { for k { update a tile in registers } } }
//! ```
//!
//! Nothing here knows what a product is. The columns are an independent axis, moved outermost; the rows are another,
//! if there is one; and the loop that is left innermost keeps its order, so float sums do too. `run` takes the nests
//! where that order puts the updated words in registers. `run_jam` takes the rest, and only jams their outer loop.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, FuncId, Function, LANES, Machine, Module, Op, Value};

use super::flatten::flatten;
use super::jam::{Lanes, fits_vectors, jam};
use super::pack::{PANEL_WORDS, Panel, find_panels, pack_panels};
use super::scratch::{COPIES, Scratch};
use super::shape::{Model, Shape, Side, time_through_memory};
use crate::algebra::round_down;
use crate::analysis::is_covered_by;
use crate::edit::Region;
use crate::loops::{
    Access, Axis, Condition, Done, Draft, InductionVariable, Level, Loop, Nest, NestPass, Outlook, Site, Varying, Word,
    can_cut, move_outward, sweep,
};
use crate::{Context, Options, Refusal};

const MAX_INSTRUCTIONS: usize = 300;
/// How many issue slots of work may be done that a branch would have skipped, in vectors and in scalars.
const MAX_SPECULATED: [u32; 2] = [18, 130];
/// Jamming alone has to promise this speed-up.
const MIN_GAIN: f32 = 1.15;
/// A nest with constant counts that runs its innermost loop less often than this is better unrolled.
const MIN_ITERATIONS: i128 = 256;
/// Bounds the stack that panels take along one chain of calls.
const MAX_PANELS: usize = 8;
/// Likewise for copies of scratch arrays.
const MAX_SCRATCH_WORDS: u32 = 1 << 15;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    sweep(
        module,
        cx,
        &mut Tiler::<true> { options: cx.options, private_arrays: FxHashMap::default(), scratch_words: 0 },
    )
}

pub fn run_jam(module: &mut Module, cx: &mut Context) -> bool {
    sweep(
        module,
        cx,
        &mut Tiler::<false> { options: cx.options, private_arrays: FxHashMap::default(), scratch_words: 0 },
    )
}

struct Tiler<const REORDERS: bool> {
    options: Options,
    private_arrays: FxHashMap<FuncId, Value>,
    /// The words of stack that copies of scratch arrays take so far, in all functions.
    scratch_words: u32,
}

impl<const REORDERS: bool> NestPass for Tiler<REORDERS> {
    const NOT_DONE: &'static str = if REORDERS { "not tiled" } else { "not jammed" };
    const HEIGHTS: RangeInclusive<u32> = 2..=3;

    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal> {
        let (root, inner) = (nest.root(), hottest(f, nest));
        let around = || nest.loops.iter().filter(|lp| lp.contains(inner.header));
        let iterations: Option<i128> = around().map(|lp| nest.constant_trips(nest.level(lp.header)?)).product();
        let is_brief = iterations.is_some_and(|count| count < MIN_ITERATIONS) && !self.options.minimum_thresholds;
        if is_brief || nest.stores().next().is_none() || !nest.calls.is_empty() || root.size(f) > MAX_INSTRUCTIONS {
            return Ok(None);
        }
        let mut axes = nest.axes(root);
        axes.retain(|axis| if REORDERS { has_reuse(f, nest, axis) } else { axis.is(root) });
        axes.sort_by_key(|axis| nest.accesses.iter().filter(|access| axis.is_contiguous(access)).count());
        let may_copy = !REORDERS && self.scratch_words < MAX_SCRATCH_WORDS;
        let mut outcome = Ok(None);
        for axis in axes.iter().rev() {
            // The test would be made again for every strip. Only the reuse of a matrix product is worth that stake.
            if around().count() < 3 && axis.levels.iter().any(|level| !root.always_runs(level.lp.header)) {
                outcome = Err("its inner loop stands under a test");
                continue;
            }
            let is_free = nest.check_repeatable(f, root, axis).and_then(|()| can_cut(f, nest, root, axis));
            match is_free.map(|()| nest.independence(root, axis)) {
                Ok(condition) if condition.is_never() => {
                    match Scratch::find(f, site, nest, axis).filter(|_| may_copy) {
                        Some((scratch, holds)) => {
                            return self.attempt(f, site, nest, (axis, holds), Some(scratch)).map(Some);
                        }
                        None => outcome = Err("its iterations depend on each other"),
                    }
                }
                // A draft leaves the description of the nest out of date, so there is only one.
                Ok(condition) => return self.attempt(f, site, nest, (axis, condition), None).map(Some),
                Err(why) => outcome = Err(why),
            }
        }
        outcome
    }
}

impl<const REORDERS: bool> Tiler<REORDERS> {
    fn attempt(
        &mut self,
        f: &mut Function,
        site: &Site,
        nest: &Nest,
        (axis, is_independent): (&Axis, Condition),
        scratch: Option<Scratch>,
    ) -> Result<Done, Refusal> {
        let (remark, _) = Draft::attempt(f, site, nest, |draft| {
            draft.require(is_independent);
            draft.require(nest.is_reached(axis)?);
            let copy = draft.nest()?;
            let axis = draft.copy_of(&copy, axis)?;
            move_outward(draft.f, &copy, copy.root(), &axis);
            let rows = if REORDERS { move_rows_outward(draft)? } else { None };
            let Some(scratch) = scratch else { return self.build(draft, rows, usize::MAX) };
            let copying = scratch.expand(draft, self.options.minimum_thresholds)?;
            let remark = self.build(draft, rows, COPIES)?;
            copying.finish(draft);
            self.scratch_words += scratch.words_of_copies();
            Ok(remark + ", with private scratch arrays")
        })?;
        Ok(Done { remark, look_inside: false })
    }

    /// The root of the draft is the loop over columns, and `rows` heads the loop over rows.
    fn build(&mut self, draft: &mut Draft, rows: Option<Block>, most_lanes: usize) -> Result<String, Refusal> {
        let machine = self.options.machine;
        let nest = draft.nest()?;
        promote_accumulators(draft, &nest);
        let nest = draft.nest()?;
        flatten(draft, &nest, root_level(&nest)?, MAX_SPECULATED[usize::from(machine.vectors)])?;

        let nest = draft.nest()?;
        let (f, columns, inner) = (&*draft.f, root_level(&nest)?, hottest(draft.f, &nest));
        if REORDERS && nest.stores().any(|store| inner.contains(store.block)) {
            return Err("the words that it updates cannot stay in registers");
        }
        let panels =
            if REORDERS && self.has_room(draft) { find_panels(draft, &nest, columns, machine) } else { Vec::new() };
        let packed: Vec<Value> = panels.iter().flat_map(|panel| &panel.loads).map(|load| load.inst).collect();
        let side = |level| Side { level, varying: Varying::new(f, level, None) };
        let (across, down) = (side(columns), rows.and_then(|header| nest.level(header)).map(side));
        let down = down.filter(|rows| rows.varying.first_branch(f, rows.level).is_none());
        let in_vectors = machine.vectors && suits_vectors(f, &nest, &across, &packed);
        let (shape, gain) =
            Model::new(f, (&nest, inner), (down.as_ref(), &across), &packed, (machine, in_vectors)).choose();
        if !in_vectors && !self.options.minimum_thresholds {
            check_scalar_profit(f, &nest, machine, gain)?;
        }
        let count = most_lanes.min(shape.groups * if in_vectors { LANES } else { 1 });
        let lanes = Lanes { count, in_vectors, private: self.pack(draft, &nest, &panels, count)? };
        if let Some(rows) = down.filter(|_| shape.rows > 1) {
            let lanes = Lanes { count: shape.rows, in_vectors: false, private: None };
            jam_with_rest(draft, rows.level.lp.header, lanes, false)?;
        }
        jam_with_rest(draft, columns.lp.header, lanes, true)?;
        Ok(describe(REORDERS, shape, lanes, draft.is_checked()))
    }

    fn has_room(&self, draft: &Draft) -> bool {
        let has_array = self.private_arrays.contains_key(&draft.site.memory.id);
        let is_leaf = || draft.f.all_insts().all(|inst| draft.f.callee(inst).and_then(|it| it.function()).is_none());
        !draft.site.is_recursive() && (has_array || self.private_arrays.len() < MAX_PANELS || is_leaf())
    }

    fn pack(
        &mut self,
        draft: &mut Draft,
        nest: &Nest,
        panels: &[Panel],
        lanes: usize,
    ) -> Result<Option<Value>, Refusal> {
        if panels.is_empty() {
            return Ok(None);
        }
        if !draft.require(Condition::all(panels.iter().map(|panel| panel.condition(nest, lanes * panels.len())))) {
            return Err("its columns are too long to pack");
        }
        let private = *self.private_arrays.entry(draft.site.memory.id).or_insert_with(|| draft.f.add_slot(PANEL_WORDS));
        pack_panels(draft.f, nest, root_level(nest)?, panels, private);
        Ok(Some(private))
    }
}

fn root_level(nest: &Nest) -> Result<&Level, Refusal> {
    nest.level(nest.root().header).ok_or("a loop is not counted")
}

/// The deepest loop, and of those the largest.
fn hottest<'a>(f: &Function, nest: &'a Nest) -> &'a Loop {
    nest.loops.iter().max_by_key(|lp| (lp.forest.depth(lp.id), lp.size(f))).expect("a nest has a loop")
}

/// Whether moving the axis outermost lets the hottest loop work on data that it has seen before. If some access is
/// new in every iteration, strips would only break up its stream.
fn has_reuse(f: &Function, nest: &Nest, axis: &Axis) -> bool {
    let inner = hottest(f, nest);
    let around: Vec<&Loop> = nest.loops.iter().filter(|lp| lp.contains(inner.header)).collect();
    let moves = |access: &Access, lp: &Loop| nest.level(lp.header).is_some_and(|it| access.words.mentions(it.counter));
    let mut accesses = nest.accesses.iter().filter(|access| inner.contains(access.block));
    axis.levels.iter().any(|level| level.lp.contains(inner.header))
        && (around.len() == 3 || !axis.is(nest.root()))
        && accesses.all(|access| !around.iter().all(|lp| moves(access, lp)))
}

/// Moves a second independent axis to just inside the first, and returns its header.
fn move_rows_outward(draft: &mut Draft) -> Result<Option<Block>, Refusal> {
    let nest = draft.nest()?;
    let inner = hottest(draft.f, &nest);
    let Some(scope) = nest.loops[1..].iter().find(|lp| lp.contains(inner.header) && !lp.is_innermost()) else {
        return Ok(None);
    };
    for axis in nest.axes(scope) {
        if nest.stores().all(|store| !scope.contains(store.block))
            || nest.check_repeatable(draft.f, scope, &axis).and(can_cut(draft.f, &nest, scope, &axis)).is_err()
        {
            continue;
        }
        let condition = nest.independence(scope, &axis).and(nest.is_reached(&axis).unwrap_or(Condition::NEVER));
        if nest.outlook(&condition) == Outlook::Likely && draft.require(condition) {
            let preheader = scope.preheader(draft.f);
            move_outward(draft.f, &nest, scope, &axis);
            return Ok(Some(draft.f.succs(preheader)[0]));
        }
    }
    Ok(None)
}

/// Outside of the innermost loops, gathering a few words does no harm.
fn suits_vectors(f: &Function, nest: &Nest, columns: &Side, packed: &[Value]) -> bool {
    let is_hot = |access: &&Access| nest.loops.iter().any(|lp| lp.is_innermost() && lp.contains(access.block));
    let mut hot = nest.accesses.iter().filter(is_hot).filter(|access| !packed.contains(&access.inst));
    let stride = |access: &Access| columns.varying.stride(f, columns.level, f.access(access.inst)?.0);
    hot.all(|access| matches!(stride(access), Some(0 | 1)))
        && nest.constant_trips(columns.level).is_none_or(|trips| trips >= LANES as i128)
        && fits_vectors(&columns.varying, f, columns.level)
}

/// Where there are vectors, an innermost loop that walks along rows and carries no float is better left to them.
fn check_scalar_profit(f: &Function, nest: &Nest, machine: Machine, gain: f32) -> Result<(), Refusal> {
    let inner = hottest(f, nest);
    let is_serial = |phi| InductionVariable::of(f, inner, phi).is_none() && f.ty(phi).is_float();
    let is_strided = |access: &Access| {
        let stride = nest.level(inner.header).and_then(|level| access.stride(level)?.as_constant());
        inner.contains(access.block) && stride.is_none_or(|words| words.abs() > 1)
    };
    let waits = f.phis(inner.header).any(is_serial) || time_through_memory(f, nest, inner, machine) > 2;
    if machine.vectors && !waits && !nest.accesses.iter().any(is_strided) {
        return Err("its inner loop is left to the vectorizer");
    }
    let has_branches = inner.blocks()[1..].iter().any(|&block| f.op(f.terminator(block)) != Op::Jump);
    if gain < MIN_GAIN && !has_branches || gain <= 1.0 { Err("its iterations share too little") } else { Ok(()) }
}

/// Jams the loop. Copies take what is left over: narrower ones if `tapers`, and at last a plain one.
fn jam_with_rest(draft: &mut Draft, header: Block, mut lanes: Lanes, tapers: bool) -> Result<(), Refusal> {
    let narrowest = if lanes.in_vectors { LANES } else { 2 };
    while lanes.count >= narrowest {
        let level = draft.level(header)?;
        let trips = level.counted.constant_back_edges(draft.f).map(|trips| trips as usize);
        if let Some(trips) = trips.filter(|&trips| trips < lanes.count) {
            lanes.count = if lanes.in_vectors { trips - trips % LANES } else { trips };
            continue;
        }
        let main = split_off_rest(draft.f, &level, lanes.count);
        let level = draft.level(main.unwrap_or(header))?;
        jam(draft.f, &level, lanes);
        if main.is_none() {
            return Ok(());
        }
        if trips.is_none() || !tapers {
            let group = if lanes.in_vectors { LANES } else { 1 };
            let narrower = [4 * group, group].into_iter().find(|&count| tapers && 3 * count <= 2 * lanes.count);
            lanes.count = narrower.unwrap_or(1);
        }
    }
    let level = draft.level(header)?;
    level.lp.headers().for_each(|header| draft.f.hints_mut(header).remainder = true);
    Ok(())
}

/// Lets a copy of the loop run a multiple of `chunk` iterations first, and returns its header, unless there is sure to
/// be no rest.
fn split_off_rest(f: &mut Function, level: &Level, chunk: usize) -> Option<Block> {
    let b = &mut Builder::at_end(f, level.lp.preheader(f));
    let trips = level.emit_trips(b);
    let whole = Some(round_down(b, trips, chunk as i64)).filter(|&whole| whole != trips)?;
    let cut = level.counted.counter.emit_after(b, whole);
    Some(level.run_ahead(f, &Region::capture(f, level.lp.blocks()), cut, Some(cut), false).block(level.lp.header))
}

/// Keeps words in registers while the innermost loops run. This is Callahan, Carr and Kennedy's scalar replacement; it
/// finds the accumulators that moving a loop outward has made.
pub(super) fn promote_accumulators(draft: &mut Draft, nest: &Nest) {
    let (memory, access) =
        (&draft.site.memory, |inst: &Value| nest.accesses.iter().find(|it| it.inst == *inst).expect("an access"));
    for lp in nest.loops[1..].iter().filter(|lp| lp.is_innermost() && lp.exits.len() == 1) {
        for word in Word::all(draft.f, memory, lp) {
            let is_alone =
                Condition::all(word.rivals.iter().map(|rival| nest.never_meet(access(&word.model), access(rival), lp)));
            // The model's pointer serves for all.
            let alike = word
                .accesses
                .iter()
                .filter(|&&inst| draft.f.block_of(inst).is_some() && is_covered_by(draft.f, word.model, inst));
            let is_safe =
                alike.map(|inst| nest.is_safe_ahead_of(draft.f, memory, access(inst), lp)).reduce(Condition::or);
            let condition = is_alone.and(is_safe.unwrap_or(Condition::NEVER));
            if nest.outlook(&condition) == Outlook::Likely && draft.require(condition) {
                word.promote(draft.f, lp, draft.f.access(word.model).expect("a load or store").0);
            }
        }
    }
}

fn describe(is_tiled: bool, shape: Shape, lanes: Lanes, is_checked: bool) -> String {
    let what = match is_tiled {
        true => format!("tiled {} x {} in registers", shape.rows, lanes.count),
        false => format!("unrolled {} times and jammed", lanes.count),
    };
    let details = [
        (lanes.in_vectors, ", in vectors"),
        (lanes.private.is_some(), ", with packed panels"),
        (is_checked, ", behind a run-time check"),
    ];
    details.iter().filter(|detail| detail.0).fold(what, |text, detail| text + detail.1)
}
