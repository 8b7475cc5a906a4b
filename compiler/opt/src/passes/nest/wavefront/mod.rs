//! Wavefronts (Lamport; Wolf and Lam): several rows of a nest run in step, each a few columns behind the one above.
//! Where each column waits for the one before, the core then has several chains to work on, or a vector of them.
//!
//! ```text
//! for i { for j { d[i][j] = f(d[i-1][j], d[i][j-1]) } }        row i       < < < 1 2 3 4 5
//!                                                              row i + 1   < < 1 2 3 4 5 >
//! <  a row starts alone     >  and ends alone                  row i + 2   < 1 2 3 4 5 > >
//! 1  the cells of one step                                     row i + 3   1 2 3 4 5 > > >
//! ```
//!
//! The skew may be zero, and the rows may differ in length. So this also takes a triangular solve, where a row needs
//! the result of the one above only for its last terms.
//!
//! `totals` sees to what the rows hand on in registers, `cell` finds the loads whose word is at hand, and `shape`
//! chooses how many rows to take. `rows` lays out the copies of a row, and `step` writes the loop that they share,
//! with the pointers of `streams`.

mod cell;
mod rows;
mod shape;
mod step;
mod streams;
mod totals;

use std::ops::RangeInclusive;

use sysyc_ir::{Function, Module, Op, Value};

use self::cell::Cell;
use self::rows::Slopes;
use self::shape::Shape;
use super::flatten::flatten_all;
use super::tile::promote_accumulators;
use crate::edit::{merge_arms, remove_trivial_phis};
use crate::loops::{
    Access, Axis, Done, Draft, Grid, Level, Loop, Nest, NestPass, Site, has_serial_variable, simplify_counters, sweep,
};
use crate::{Context, Options, Refusal};

const MAX_SKEW: i128 = 3;
const MAX_INSTRUCTIONS: usize = 200;
/// How many issue slots of work may be done that a branch would have skipped.
const MAX_SPECULATED: u32 = 32;
/// Rows that share fewer steps than this run one by one.
const MIN_STEPS: i64 = 6;
/// Loops that are known to be shorter than this are better unrolled.
const MIN_TRIPS: i128 = 16;
/// A word that is read this many columns after it was written still holds the loop up.
const MAX_DISTANCE: i128 = 2;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    sweep(module, cx, &mut Wavefront { options: cx.options })
}

struct Wavefront {
    options: Options,
}

impl NestPass for Wavefront {
    const NOT_DONE: &'static str = "rows not run in step";
    const HEIGHTS: RangeInclusive<u32> = 2..=2;

    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal> {
        let inner = nest.levels.iter().enumerate().filter(|(_, level)| level.lp.is_innermost());
        let serial = inner.filter(|(_, level)| is_recurrence(f, nest, level));
        let Some((at, _)) = serial.max_by_key(|(_, level)| level.lp.size(f)) else { return Ok(None) };
        let Ok(grid) = grid_of(nest, at) else { return Ok(None) };
        // Another loop of the row would have to wait for this one, or this one for it.
        let is_elsewhere = |lp: &Loop| lp.is_innermost() && lp.header != grid.columns.lp.header;
        if nest.loops.iter().any(|lp| is_elsewhere(lp) && nest.stores().any(|store| lp.contains(store.block))) {
            return Ok(None);
        }
        let is_short = |level| nest.constant_trips(level).is_some_and(|trips| trips < MIN_TRIPS);
        if (is_short(grid.rows) || is_short(grid.columns)) && !self.options.minimum_thresholds {
            return Ok(None);
        }
        if !nest.calls.is_empty() {
            return Err("it makes a call");
        }
        if site.is_recursive() {
            return Err("the frame of its recursive function would grow");
        }
        if nest.root().size(f) > MAX_INSTRUCTIONS {
            return Err("it is too large");
        }
        let (remark, _) = Draft::attempt(f, site, nest, |draft| self.build(draft, at))?;
        Ok(Some(Done { remark, look_inside: false }))
    }
}

impl Wavefront {
    /// The columns are the level with this position in the nest.
    fn build(&self, draft: &mut Draft, at: usize) -> Result<String, Refusal> {
        let nest = prepare(draft, at)?;
        let (grid, machine) = (grid_of(&nest, at)?, self.options.machine);
        let slopes = Slopes::of(&nest, grid).ok_or("the ends of its rows do not move evenly")?;
        let totals = totals::find(draft.f, grid)?;
        let mut skews = (0..=MAX_SKEW).map(|skew| (skew, nest.may_overlap(grid, Shape::most_rows(machine), skew)));
        let (skew, is_legal) = skews.find(|(_, it)| !it.is_never()).ok_or("a row needs too much of the one above")?;
        draft.require(is_legal).then_some(()).ok_or("it would need too many checks")?;

        let mut cell = Cell::new(draft, &nest, grid, skew);
        let (shape, pays) = shape::choose(draft.f, draft.site, &nest, &cell);
        if !pays && !self.options.minimum_thresholds {
            return Err("one row keeps the core busy");
        }
        if !shape.in_vectors {
            cell.reload_what_is_not_awaited(draft.f);
        }
        let min_steps = if self.options.minimum_thresholds { 1 } else { MIN_STEPS };
        let front = rows::lay_out(draft, &nest, &cell, (shape.rows, min_steps), slopes, &totals)?;
        step::emit(draft.f, &cell, shape, &front, &streams::find(&nest, &cell, shape.rows, machine));
        let vectors = if shape.in_vectors { ", in vectors" } else { "" };
        let check = if draft.is_checked() { ", behind a run-time check" } else { "" };
        Ok(format!("{} rows run in step, with a skew of {skew}{vectors}{check}", shape.rows))
    }
}

/// Leaves each of the two loops with one counter, and the inner one without branches or fixed words to update.
fn prepare(draft: &mut Draft, at: usize) -> Result<Nest, Refusal> {
    for position in [at, 0] {
        let nest = draft.nest()?;
        grid_of(&nest, at)?;
        let level = &nest.levels[position];
        simplify_counters(draft.f, &nest, &level.lp, &Axis { levels: vec![level.clone()] });
    }
    let columns = draft.nest()?.levels.swap_remove(at);
    merge_arms(draft.f, columns.lp.blocks());
    let nest = draft.nest()?;
    promote_accumulators(draft, &nest);
    let nest = draft.nest()?;
    flatten_all(draft, &nest, grid_of(&nest, at)?.columns, MAX_SPECULATED)?;
    let blocks = grid_of(&nest, at)?.columns.lp.blocks()[1..].iter().filter(|&&block| draft.f.has_block(block));
    let merges: Vec<Value> = blocks.flat_map(|&block| draft.f.phis(block)).collect();
    remove_trivial_phis(draft.f, &merges);
    draft.nest()
}

fn grid_of(nest: &Nest, at: usize) -> Result<Grid<'_>, Refusal> {
    let (rows, columns) = nest.level(nest.root().header).zip(nest.levels.get(at)).ok_or("a loop is not counted")?;
    let is_plain = |level: &Level| level.has_one_exit() && level.counted.is_exact && level.step.abs() == 1;
    let is_grid = is_plain(rows) && is_plain(columns) && columns.lp.is_innermost();
    (is_grid && rows.lp.always_runs(columns.lp.header)).then_some(Grid { rows, columns }).ok_or("it is no grid")
}

/// Whether an iteration needs what one just before it has computed, in a register or in memory.
fn is_recurrence(f: &Function, nest: &Nest, level: &Level) -> bool {
    let inside = || nest.accesses.iter().filter(|access| level.lp.contains(access.block));
    let feeds_a_load = |store: &Access| {
        let loads = || inside().filter(|load| f.op(load.inst) == Op::Load && load.base == store.base);
        let is_fixed_int = !store.words.mentions(level.counter) && !f.ty(f.arg(store.inst, 0)).is_float();
        let mut earlier = (1..=MAX_DISTANCE).filter_map(|distance| nest.later(&store.words, level, -distance));
        !is_fixed_int && earlier.any(|words| loads().any(|load| load.words == words))
    };
    has_serial_variable(f, &level.lp) || inside().filter(|access| access.is_store).any(feeds_a_load)
}
