//! Shares a wavefront between two cores. Each core has a strip of the columns, and the worker's runs one block of rows
//! behind the main thread's, so that what it needs from its left is there.
//!
//! ```text
//! for i { for j { d[i][j] = f(d[i-1][j], d[i][j-1]) } }          main   worker
//!                                                              | 1 1 1 | 2 2 2 |
//! 1  the cells of one round, from a fork to its join           | 2 2 2 | 3 3 3 |
//!                                                              | 3 3 3 | 4 4 4 |
//! ```
//!
//! The only cells that change their order are one on the right and a later one on the left. So this is legal unless a
//! dependence goes forwards in the rows and backwards in the columns (Lamport; Wolf and Lam).

use sysyc_ir::{Builder, Callee, Cond, FuncId, Function, Lib, MAX_FORK_ARGS, Op, Type, Value};

use super::amount::{Amount, MIN_WORK};
use super::part::{range_of_ends, restate_range};
use crate::Refusal;
use crate::algebra::Linear;
use crate::analysis::dependents;
use crate::edit::{Mapping, Outlined, Region};
use crate::loops::{
    Condition, Fold, Iteration, Level, Loop, Nest, Reduction, Search, Site, Span, emit_after, emit_is_short,
};

/// The rows of a block: where they are lines of cells, enough for later passes to run some in step; and where they are
/// planes.
const BLOCK_ROWS: [i64; 2] = [16, 2];
/// A narrower nest would spend its time starting and ending rows.
const MIN_COLUMNS: [i64; 2] = [64, 8];
/// The first and the last round have work for one core only.
const MIN_BLOCKS: i64 = 3;
const MAX_CELL_SIZE: usize = 200;

pub struct Strips<'a> {
    nest: &'a Nest,
    rows: &'a Level,
    columns: &'a Level,
    /// The phis of the rows that each strip keeps apart.
    totals: Vec<(Value, Reduction)>,
    /// Something that each row overwrites may be used afterwards, so the last row is left to the original.
    leaves_last_row: bool,
    /// The loads under a test that each cell makes at its start.
    early_loads: Vec<Value>,
    holds: Condition,
    block_rows: i64,
    min_columns: i64,
    is_eager: bool,
}

impl<'a> Strips<'a> {
    /// `None` is for a nest that is no wavefront.
    pub fn of(f: &Function, site: &Site, nest: &'a Nest, is_eager: bool) -> Option<Strips<'a>> {
        let [rows, columns, ..] = nest.levels.as_slice() else { return None };
        let innermost = &nest.levels[nest.levels.len() - 1].lp;
        let is_plain =
            |level: &Level| level.has_one_exit() && level.step.abs() == 1 && level.lp.contains(innermost.header);
        let (low, high) = nest.counter_range(columns);
        let has_form = nest.levels.len() == nest.loops.len()
            && nest.levels.iter().all(is_plain)
            && nest.calls.is_empty()
            && innermost.size(f) <= MAX_CELL_SIZE
            && nest.stores().next().is_some()
            && nest.stores().all(|store| innermost.contains(store.block))
            && !nest.varies_in(low, &rows.lp)
            && !nest.varies_in(high, &rows.lp);
        let (totals, leaves_last_row) = has_form.then(|| totals(f, rows, columns))??;
        let (distances, holds) = nest.distances(&nest.levels.iter().collect::<Vec<_>>());
        let has_planes = usize::from(nest.levels.len() > 2);
        let (block_rows, min_columns) =
            if is_eager { (2, 1) } else { (BLOCK_ROWS[has_planes], MIN_COLUMNS[has_planes]) };
        let may_reach =
            |level, least: i64| nest.longest_span(level).is_some_and(|it| nest.bounds(&it).1 + 1 >= least.into());
        let is_large = is_eager || (may_reach(rows, MIN_BLOCKS * block_rows) && may_reach(columns, min_columns));
        let is_legal = !holds.is_never() && distances.iter().all(|vector| vector[0] == 0 || vector[1] >= 0);
        let (early_loads, are_safe) = (is_large && is_legal).then(|| early_loads(f, site, nest, innermost))?;
        let holds = Some(holds.and(are_safe)).filter(|holds| !holds.is_never())?;
        Some(Strips {
            nest,
            rows,
            columns,
            totals,
            leaves_last_row,
            early_loads,
            holds,
            block_rows,
            min_columns,
            is_eager,
        })
    }

    /// Puts the rounds ahead of the nest, which then resumes. Returns the function that will be numbered `id`.
    pub fn share(&self, f: &mut Function, site: &Site, id: FuncId) -> Result<Function, Refusal> {
        let (rows, lp) = (self.rows, &self.rows.lp);
        let (outlined, ends, inputs, outputs) = self.outline(f, site);
        if outlined.pointers.len() >= MAX_FORK_ARGS {
            return Err("it works on too many arrays");
        }
        let (guard, round, first) = (lp.preheader(f), f.add_block(), rows.start(f));
        let b = &mut Builder::at_end(f, guard);
        let (span, all_rows) = (Span::of_range(b, self.nest, self.columns), rows.emit_trips(b));
        let (width, height) = (span.emit_trips(b), b.add_const(all_rows, -i64::from(self.leaves_last_row)));
        let goes_ahead = self.emit_goes_ahead(b, site, width, height);
        let (last, half) = (emit_after(b, first, &Linear::constant(rows.step), height), b.lshr_const(width, 1));
        let middle = emit_after(b, span.start, &Linear::constant(span.step), half);
        let resume = f.split_edge(guard, lp.header);
        f.set_branch(guard, goes_ahead, round, resume);

        // The main thread is at the rows from `current`, and the worker at those from `behind`.
        let [behind, current] = [(); 2].map(|()| f.add_phi_with(round, Type::I32, &[first]));
        let left = f.add_phi_with(round, Type::I64, &[height]);
        let mut running = [Vec::new(), Vec::new()];
        for (phi, reduction) in &self.totals {
            let (initial, ty) = (lp.initial(f, *phi), f.ty(*phi));
            let afresh = match reduction {
                Reduction::Fold(fold) => f.constant(ty, fold.op.identity().expect("an associative operation").into()),
                Reduction::Search(_) => initial,
            };
            running[0].push(f.add_phi_with(round, ty, &[initial]));
            running[1].push(f.add_phi_with(round, ty, &[afresh]));
        }
        let b = &mut Builder::at_end(f, round);
        let taken = b.binary_const(Op::Min, left, self.block_rows);
        let (next, still_left) = (emit_after(b, current, &Linear::constant(rows.step), taken), b.sub(left, taken));
        let strips = [[current, next, span.start, middle], [behind, current, middle, span.limit]];
        let stand_ins = [0, 1].map(|core| {
            let totals = inputs.iter().copied().zip(running[core].iter().copied());
            Mapping::of(ends.into_iter().zip(strips[core]).chain(totals))
        });
        let calls = outlined.emit_arguments(b, &stand_ins);
        b.call(Callee::Fork(id), Type::Void, &calls[1]);
        b.call(Callee::Func(id), Type::Void, &calls[0]);
        b.call_lib(Lib::Join, &[]);
        let results = [0, 1].map(|core| outlined.emit_outputs(b, &calls[core]));
        let (goes_on, done) = (b.cmp_const(Cond::Gt, left, 0), f.add_block());
        f.set_branch(round, goes_on, round, done);
        for (phi, value) in [(behind, current), (current, next), (left, still_left)] {
            f.set_incoming(phi, round, value);
        }

        f.set_jump(done, resume);
        let mut resumed = vec![(rows.counter, last)];
        for (at, (phi, reduction)) in self.totals.iter().enumerate() {
            let [own, other] = [0, 1].map(|core| results[core].value(outputs[at]));
            f.set_incoming(running[0][at], round, own);
            f.set_incoming(running[1][at], round, other);
            resumed.push((*phi, reduction.emit_combined(&mut Builder::at_end(f, done), &[own], &[other], None)[0]));
        }
        for (phi, value) in resumed {
            let merge = f.add_phi_with(resume, f.ty(phi), &[lp.initial(f, phi), value]);
            f.set_incoming(phi, resume, merge);
        }
        restate_range(f, rows, site.ranges.of(f, rows.counter));
        Ok(outlined.function)
    }

    fn emit_goes_ahead(&self, b: &mut Builder, site: &Site, width: Value, height: Value) -> Value {
        let least_rows = if self.is_eager { 1 } else { MIN_BLOCKS * self.block_rows };
        let mut tests = vec![b.cmp_const(Cond::Ge, width, self.min_columns), b.cmp_const(Cond::Ge, height, least_rows)];
        if !self.is_eager {
            let work = Amount::of_nest(b.f, self.nest, site.machine).emit(b, 0);
            let (found, needed) = (b.mul_const(work, self.block_rows), b.mul_const(height, MIN_WORK as i64));
            tests.push(b.cmp(Cond::Ge, found, needed));
        }
        let (is_worthwhile, holds) = (Condition::tests(b.f, &tests).emit(b), self.holds.emit(b));
        b.and(is_worthwhile, holds)
    }

    /// Makes a function of a block. Also gives the stand-ins for the ends of its rows and of its columns, those for what
    /// the totals start as, and the keys to what they end as.
    fn outline(&self, f: &mut Function, site: &Site) -> (Outlined, [Value; 4], Vec<Value>, Vec<Value>) {
        let (lp, [entry, done]) = (&self.rows.lp, [(); 2].map(|()| f.add_block()));
        let ends = [(); 4].map(|()| f.create(Op::Unset, Type::I32, &[]));
        let inputs: Vec<Value> = self.totals.iter().map(|total| f.create(Op::Unset, f.ty(total.0), &[])).collect();
        let region = Region::capture(f, lp.blocks());
        let copy = lp.paste_after(f, &region, entry);
        let columns = (self.columns, copy.block(self.columns.lp.preheader(f)), copy.block(self.columns.counted.exit));
        for ((level, preheader, exit), ends) in [(self.rows, entry, done), columns].into_iter().zip(ends.chunks(2)) {
            let (header, counter) = (copy.block(level.lp.header), copy.value(level.counter));
            f.set_incoming(counter, preheader, ends[0]);
            let goes_on = emit_is_short(&mut Builder::at_end(f, header), counter, level.step, ends[1]);
            f.set_branch(header, goes_on, copy.block(level.body), exit);
        }
        f.set_return(done, None);
        let cell = &self.nest.levels[self.nest.levels.len() - 1];
        for &load in self.early_loads.iter().rev() {
            let first = f.first_non_phi(copy.block(cell.body));
            let chain = cell.lp.insts(f).filter(|&inst| feeds(f, &cell.lp, inst, load)).collect::<Vec<_>>();
            let (b, mut early) = (&mut Builder::before(f, first), Mapping::default());
            chain.into_iter().for_each(|inst| early.emit(b, copy.value(inst)));
            let early = early.value(copy.value(load));
            f.set_known_range(early, f.known_range(load));
            f.replace_uses(copy.value(load), early);
        }
        let outputs: Vec<Value> = self.totals.iter().map(|total| copy.value(total.0)).collect();
        outputs.iter().zip(&inputs).for_each(|(&phi, &input)| f.set_incoming(phi, entry, input));
        let blocks: Vec<_> =
            [entry].into_iter().chain(lp.blocks().iter().map(|&it| copy.block(it))).chain([done]).collect();
        let range_of = |value| match ends.iter().position(|&end| end == value) {
            Some(at) => range_of_ends(self.nest, [self.rows, self.columns][at / 2]),
            None => site.ranges.at(f, value, lp.header),
        };
        let outlined = Outlined::new(f, "strip", &blocks, &outputs, range_of);
        f.remove_unreachable_blocks();
        (outlined, ends, inputs, outputs)
    }
}

/// Later passes cannot tell which words the other core leaves alone, so they will not load ahead of a test, and would leave
/// `if (a[i] == b[j])` to the branch predictor. The distances count every load as made, so that is done here.
fn early_loads(f: &Function, site: &Site, nest: &Nest, cell: &Loop) -> (Vec<Value>, Condition) {
    let (mut loads, mut holds) = (Vec::new(), Condition::ALWAYS);
    for load in nest.accesses.iter().filter(|it| !it.is_store && cell.contains(it.block) && !cell.always_runs(it.block))
    {
        let is_written = nest.stores().any(|store| nest.may_be_same_object(store, load));
        let mut chain = cell.insts(f).filter(|&inst| inst != load.inst && feeds(f, cell, inst, load.inst));
        if is_written && chain.all(|inst| f.op(inst).is_pure()) && nest.precedes_all_stores(f, load.inst, cell) {
            let is_safe = nest.is_always_safe(f, &site.memory, load);
            if !is_safe.is_never() {
                loads.push(load.inst);
                holds.require(is_safe);
            }
        }
    }
    (loads, holds)
}

/// Whether an instruction is the load, or part of its address within one cell.
fn feeds(f: &Function, cell: &Loop, inst: Value, load: Value) -> bool {
    let is_inside = |value| !cell.is_invariant(f, value) && !cell.carries(f, value);
    is_inside(inst) && dependents(f, [inst], is_inside).contains(&load)
}

/// Succeeds if the two loops carry only their counters, totals that can be kept for each strip, and values that nothing
/// in them uses. Also says whether there are any of the last.
fn totals(f: &Function, rows: &Level, columns: &Level) -> Option<(Vec<(Value, Reduction)>, bool)> {
    let is_inside = |level: &Level, value| !level.lp.is_invariant(f, value);
    let is_unused = |level: &Level, phi| !f.users(phi).any(|user| is_inside(level, user));
    let (mut totals, mut members, mut has_unused) = (Vec::new(), Vec::new(), false);
    for phi in f.phis(rows.lp.header).filter(|&phi| phi != rows.counter) {
        if is_unused(rows, phi) {
            has_unused = true;
            continue;
        }
        let iteration = Iteration { lp: &rows.lp, copy: None };
        let is_apart = |fold: &Fold| fold.modulus.is_none() && can_cut_fold(f, &columns.lp, fold);
        let fold = Fold::of(f, iteration, phi).filter(is_apart).map(Reduction::Fold);
        totals.push((phi, fold.or_else(|| float_extreme(f, rows, columns, phi).map(Reduction::Search))?));
        members.extend(iteration.dependents(f, phi));
    }
    let is_known = |phi| phi == columns.counter || members.contains(&phi) || is_unused(columns, phi);
    // What else the columns leave behind is that of one strip, so nothing may rest on it.
    let left = columns.lp.results(f).into_iter().map(|result| result.0).filter(|phi| !members.contains(phi));
    let is_idle = |inst: &Value| {
        (f.op(*inst).is_pure() || f.op(*inst) == Op::Phi) && *inst != rows.counter && !members.contains(inst)
    };
    let are_idle = dependents(f, left, |user| is_inside(rows, user)).iter().all(is_idle);
    (f.phis(columns.lp.header).all(is_known) && are_idle).then_some((totals, has_unused))
}

/// Whether a fold of the rows is one of the columns too. A row that may go back to an earlier total cannot be cut.
fn can_cut_fold(f: &Function, columns: &Loop, fold: &Fold) -> bool {
    let is_from_outside = |arg: &Value| fold.web.contains(arg) && columns.is_invariant(f, *arg);
    let entries: Vec<Value> = columns.insts(f).filter(|&inst| f.args(inst).iter().any(is_from_outside)).collect();
    let &[phi] = entries.as_slice() else { return false };
    // Both strips run what lies around the columns, and their last test, so a step there would count twice.
    columns.carries(f, phi)
        && fold.steps.iter().all(|&step| !columns.is_invariant(f, step))
        && columns.results(f).iter().all(|&(_, value)| value == phi || !fold.web.contains(&value))
}

/// The greatest of some floats and a constant that is not negative. A zero never replaces that, nor does a NaN, so
/// equal keys have equal bits and their order does not matter.
fn float_extreme(f: &Function, rows: &Level, columns: &Level, phi: Value) -> Option<Search> {
    let mut users = f.users(phi).filter(|&user| !rows.lp.is_invariant(f, user));
    let inner = users.next().filter(|&inner| users.next().is_none() && columns.lp.carries(f, inner))?;
    let search = Search::of(f, Iteration { lp: &columns.lp, copy: None }, inner)?;
    let start = f.as_const(rows.lp.initial(f, phi)).filter(|_| f.ty(phi) == Type::F32)?;
    let is_handed_on =
        match columns.lp.results(f).iter().filter(|it| search.members.contains(&it.1)).collect::<Vec<_>>()[..] {
            [&(result, value)] => value == inner && rows.lp.next(f, phi) == result && f.has_one_use(result),
            _ => false,
        };
    let is_plain = search.fields.len() == 1 && search.order == Some(Cond::Gt) && columns.lp.initial(f, inner) == phi;
    (is_plain && is_handed_on && f32::from_bits(start as u32) >= 0.0).then_some(search)
}
