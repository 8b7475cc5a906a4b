//! Lays out a group of rows beside the original row, which runs wherever too few rows or columns are left.
//!
//! ```text
//! for i { A; for j { B }; C }      =>      A0; first B0s;  A1; first B1s;   (the steps)   last B0s; C0;  last B1s; C1
//! ```
//!
//! The row is first unrolled, and then each copy is cut open in its loop over the columns.

use sysyc_ir::{Block, BlockHints, Builder, Cond, Function, Type, Value};

use super::cell::Cell;
use super::totals::Total;
use crate::Refusal;
use crate::algebra::Polynomial;
use crate::edit::{Mapping, Region};
use crate::loops::{Draft, Grid, Level, Nest, Span};

const MAX_SLOPE: i128 = 4;

/// By how many columns the start and the end of a row lie further on than those of the row above.
#[derive(Clone, Copy)]
pub struct Slopes([i64; 2]);

impl Slopes {
    pub fn of(nest: &Nest, grid: Grid) -> Option<Slopes> {
        let slope = |end: &Polynomial| {
            let (factor, rest) = end.split(grid.rows.counter)?;
            let factor = factor.as_constant().filter(|it| it.abs() <= MAX_SLOPE && !nest.varies_in(&rest, nest.root()));
            Some(factor? as i64 * i64::from(grid.rows.step * grid.columns.step))
        };
        let [first, last] = nest.ends(grid.columns);
        Some(Slopes([slope(first)?, slope(last)?]))
    }
}

/// The place of the steps.
pub struct Front {
    /// The steps go between these two blocks.
    pub entry: Block,
    pub exit: Block,
    /// The columns of the top row. There is at least one.
    pub span: Span,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub copy: Mapping,
    /// The preheader of the loop that ends the row. Its phis take what they hold before the steps.
    pub resume: Block,
}

pub fn lay_out(
    draft: &mut Draft,
    nest: &Nest,
    cell: &Cell,
    (count, min_steps): (usize, i64),
    Slopes(slopes): Slopes,
    totals: &[Total],
) -> Result<Front, Refusal> {
    let (f, grid) = (&mut *draft.f, cell.grid);
    let (Grid { rows, columns }, direction) = (grid, i64::from(grid.columns.step));
    f.current_line = columns.lp.line(f);
    f.hints_mut(rows.lp.header).unrolled = true;
    *f.hints_mut(columns.lp.header) = BlockHints { remainder: true, unrolled: true, ..f.hints(columns.lp.header) };
    let region = Region::capture(f, rows.lp.blocks());
    let (fork, group) = (f.split_edge(rows.lp.header, rows.body), f.add_block());

    // The steps start when the last row has started, and end when the first one ends.
    let [start_lag, end_lag] = slopes.map(|slope| slope + cell.skew as i64);
    let (late, early) = ((start_lag * (count as i64 - 1)).max(0), (end_lag * (count as i64 - 1)).min(0));
    let b = &mut Builder::at_end(f, fork);
    let [first, last] = nest.ends(columns).map(|end| end.emit(b, Type::I32));
    let (start, limit) = (b.add_const(first, direction * late), b.add_const(last, direction * (early + 1)));
    let (steps, last_row) = (emit_distance(b, columns, start, limit), rows.emit_limit(b));
    let rows_left = emit_distance(b, rows, rows.counter, last_row);
    let (is_long, is_tall) = (b.cmp_const(Cond::Ge, steps, min_steps), b.cmp_const(Cond::UGe, rows_left, count as i64));
    let has_room = b.and(is_long, is_tall);
    f.set_branch(fork, has_room, group, rows.body);
    f.hints_mut(fork).odds = Some(90);

    let copies = unroll(f, grid, &region, (group, count), totals);
    let loops = draft.site.loops(f);
    let level_of = |copy: &Mapping| Level::of(f, loops.headed_by(copy.block(columns.lp.header))?);
    let levels: Vec<Level> = copies.iter().map(level_of).collect::<Option<_>>().ok_or("a loop is not counted")?;
    let mut cuts = Vec::new();
    for (row, level) in (0..).zip(&levels) {
        if late > start_lag * row {
            let lag = direction * cell.skew as i64 * row;
            let column = Builder::at_end(f, level.lp.preheader(f)).add_const(start, -lag);
            level.run_ahead(f, &Region::capture(f, level.lp.blocks()), column, Some(column), false);
        }
        let started = level.lp.preheader(f);
        cuts.push((started, f.split_edge(started, level.lp.header)));
    }
    for row in 1..count {
        f.set_jump(cuts[row - 1].0, copies[row].block(rows.lp.header));
        f.set_jump(copies[row - 1].block(rows.lp.latch), cuts[row].1);
    }
    let entry = f.add_block();
    f.set_jump(cuts[count - 1].0, entry);
    let rows = copies.into_iter().zip(&cuts).map(|(copy, cut)| Row { copy, resume: cut.1 }).collect();
    Ok(Front { entry, exit: cuts[0].1, span: Span { start, limit, step: columns.step }, rows })
}

/// How many iterations lie between two values of a level's counter.
fn emit_distance(b: &mut Builder, level: &Level, from: Value, to: Value) -> Value {
    if level.step > 0 { b.sub(to, from) } else { b.sub(from, to) }
}

/// Chains copies of the row without their tests after `group`, and leads the last back to the header.
fn unroll(
    f: &mut Function,
    grid: Grid,
    row: &Region,
    (group, count): (Block, usize),
    totals: &[Total],
) -> Vec<Mapping> {
    let (rows, lp, entry) = (grid.rows, &grid.rows.lp, grid.columns.lp.preheader(f));
    let mut state = Mapping::of(f.phis(lp.header).map(|phi| (phi, phi)));
    let (mut copies, mut last) = (Vec::new(), group);
    let counters: Vec<Value> = (1..=count as i64)
        .map(|n| Builder::at_end(f, group).add_const(rows.counter, n * i64::from(rows.step)))
        .collect();
    for counter in counters {
        let copy = row.paste(f, state.values);
        f.set_jump(last, copy.block(lp.header));
        f.set_jump(copy.block(lp.header), copy.block(rows.body));
        *f.hints_mut(copy.block(lp.header)) = BlockHints::default();
        state = Mapping::of(f.phis(lp.header).map(|phi| (phi, copy.value(lp.next(f, phi)))));
        state.values.insert(rows.counter, counter);
        state.values.extend(totals.iter().flat_map(|total| total.separate(f, grid, entry, &copy)));
        last = copy.block(lp.latch);
        copies.push(copy);
    }
    f.set_jump(last, lp.header);
    f.phi_list(lp.header).into_iter().for_each(|phi| f.set_incoming(phi, last, state.value(phi)));
    copies
}
