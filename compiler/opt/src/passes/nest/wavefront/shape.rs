//! Chooses how many rows run in step, and whether in vectors: enough to fill the time for which a cell waits for the one
//! before it, and no more than the registers and the cache can hold.

use std::collections::BTreeSet;

use sysyc_ir::{Cost, Function, LANES, Machine, Op, Type, Value};

use super::cell::{Cell, word_of};
use super::streams::{self, Stream};
use crate::edit::{can_widen, vector_type};
use crate::loops::{Access, Load, Nest, Site, chain_time, cost_as, critical_path, register_need};

const MAX_SCALAR_ROWS: usize = 4;
const MAX_VECTORS: usize = 2;
/// Instructions in all copies of a row.
const MAX_SIZE: usize = 640;
const MIN_GAIN: f32 = 1.2;
/// Taken for a row whose length is not known.
const TYPICAL_COLUMNS: f32 = 200.0;
/// Chains never overlap perfectly, so it takes a few more of them to keep the units busy.
const LATENCY_MARGIN: f32 = 1.5;

#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub in_vectors: bool,
}

impl Shape {
    pub fn most_rows(machine: Machine) -> usize {
        if machine.vectors { MAX_VECTORS * LANES } else { MAX_SCALAR_ROWS }
    }

    /// The rows that one register holds.
    pub fn width(self) -> usize {
        if self.in_vectors { LANES } else { 1 }
    }
}

/// Whether an instruction of the cell would be computed in vectors.
pub fn is_wide(f: &Function, cell: &Cell, inst: Value) -> bool {
    cell.data.contains(&inst) && can_widen(f, inst, |value| cell.grid.rows.lp.is_invariant(f, value))
}

/// The best shape, and whether it is clearly faster than one row at a time.
pub fn choose(f: &Function, site: &Site, nest: &Nest, cell: &Cell) -> (Shape, bool) {
    let machine = site.machine;
    let model = Model { f, site, nest, cell, machine };
    let has_vectors = machine.vectors && cell.variables.iter().all(|&phi| vector_type(f.ty(phi)).is_some());
    let scalars = (2..=MAX_SCALAR_ROWS).map(|rows| Shape { rows, in_vectors: false });
    let vectors = (1..=MAX_VECTORS).filter(|_| has_vectors).map(|n| Shape { rows: n * LANES, in_vectors: true });
    let plain = model.cycles(Shape { rows: 1, in_vectors: false });
    let columns = nest.constant_trips(cell.grid.columns).map_or(TYPICAL_COLUMNS, |trips| trips.max(1) as f32);
    // Each row has a few cells to itself, and pays about as much for getting in step.
    let alone = |shape: Shape| (cell.skew.max(1) as f32 * (shape.rows - 1) as f32 / columns).min(1.0);
    let shapes = scalars.chain(vectors).filter(|&shape| shape.rows == 2 || model.fits(shape));
    let timed = shapes.map(|shape| (shape, model.cycles(shape) + alone(shape) * plain));
    let (best, cycles) = timed.min_by(|a, b| a.1.total_cmp(&b.1)).expect("two rows are always tried");
    (best, plain >= MIN_GAIN * cycles)
}

#[derive(Clone, Copy)]
struct Model<'a> {
    f: &'a Function,
    site: &'a Site<'a>,
    nest: &'a Nest,
    cell: &'a Cell<'a>,
    machine: Machine,
}

impl Model<'_> {
    /// The instructions that cost something in each step; addresses become pointers that step.
    fn work(&self) -> Vec<Value> {
        let is_work = |&inst: &Value| self.cell.data.contains(&inst) || self.f.op(inst) == Op::Store;
        self.cell.insts.iter().copied().filter(is_work).collect()
    }

    /// For one cell.
    fn cycles(&self, shape: Shape) -> f32 {
        let load_of =
            |inst| Load::of(self.f.op(inst), Cost { latency: 0, slots: self.slots(inst, shape) }, self.machine);
        let load: Load = self.work().into_iter().map(load_of).sum();
        let busy = load.cycles(self.machine) / shape.width() as f32;
        let margin = if shape.rows == 1 { 1.0 } else { LATENCY_MARGIN };
        let waiting = margin * self.latency(shape) as f32 / shape.rows as f32;
        // In order, little of a step overlaps the next.
        let at_hand = self.work().into_iter().filter(|inst| !self.cell.sources.contains_key(inst));
        let path = critical_path(self.f, &at_hand.collect::<Vec<_>>(), self.machine) as f32;
        busy.max(waiting)
            + self.stalls(shape)
            + if self.machine.in_order { path / (2 * shape.rows).max(4) as f32 } else { 0.0 }
    }

    /// For one row, or for one vector of rows.
    fn slots(&self, inst: Value, shape: Shape) -> u32 {
        let (f, cell) = (self.f, self.cell);
        let scalar = cost_as(f, inst, false, self.machine).slots;
        let moving = |op| self.machine.cost(op, Type::V4I32).slots;
        match (cell.sources.get(&inst), shape.in_vectors) {
            (Some(source), false) if source.is_worth_a_scalar(f, inst) && (source.rows_up == 0 || shape.rows > 1) => 0,
            (_, false) if cell.uniform.contains(&inst) && shape.rows > 1 => 0,
            (_, false) => scalar,
            (Some(source), _) if source.rows_up == 0 => 0,
            (Some(_), _) => scalar + moving(Op::Shuffle([0; LANES])),
            _ if cell.uniform.contains(&inst) => scalar,
            _ if is_wide(f, cell, inst) => cost_as(f, inst, true, self.machine).slots,
            _ if f.op(inst) == Op::Store => LANES as u32 * scalar,
            _ => LANES as u32 * (scalar + moving(Op::Insert(0))),
        }
    }

    /// The cycles from one step's results to the next one's.
    fn latency(&self, shape: Shape) -> u32 {
        let (f, cell) = (self.f, self.cell);
        let variables = cell.variables.iter().map(|&phi| (phi, cell.grid.columns.lp.next(f, phi)));
        let carried = cell.sources.iter().filter(|(_, source)| source.is_carried);
        let awaited = carried.filter(|(_, source)| source.rows_up == 0 || shape.rows > 1);
        let chains = variables.chain(awaited.map(|(&load, source)| (load, word_of(f, source.access))));
        let time = |(from, to)| chain_time(f, &cell.insts, (from, to), shape.in_vectors, self.machine);
        chains.map(time).max().unwrap_or(0)
    }

    fn fits(&self, shape: Shape) -> bool {
        let (f, cell, work) = (self.f, self.cell, self.work());
        let is_kept = |load: Value| cell.sources[&load].is_carried && cell.sources[&load].is_worth_a_scalar(f, load);
        let kept = work.iter().copied().filter(|inst| cell.sources.contains_key(inst) && is_kept(*inst));
        let kept: BTreeSet<Value> = kept.map(|load| word_of(f, cell.sources[&load].access)).collect();
        let need = |is_float: bool| {
            let counts = |value| f.ty(value) != Type::Ptr && (f.ty(value).is_float() || shape.in_vectors) == is_float;
            let (shared, own) = register_need(f, &work, counts);
            let carried = kept.iter().chain(&cell.variables).filter(|&&value| counts(value)).count();
            shared + (carried + own.div_ceil(2)) * shape.rows / shape.width()
        };
        let streams = streams::find(self.nest, cell, shape.rows, self.machine);
        need(false) + streams.len() + 2 <= self.machine.int_registers as usize
            && need(true) <= self.machine.float_registers as usize
            && self.crowd(&streams) <= self.machine.l1_ways as usize
            && shape.rows * cell.grid.rows.lp.size(f) <= MAX_SIZE
    }

    /// The most lines of one array that a step needs in one set of the cache.
    fn crowd(&self, streams: &[Stream]) -> usize {
        let (line, way) =
            (i128::from(self.machine.line_bytes), i128::from(self.machine.l1_bytes / self.machine.l1_ways));
        let rivals = |stream: &Stream| {
            let alike = streams.iter().filter(|other| other.base == stream.base);
            let distances = alike.filter_map(|other| (other.words.clone() - &stream.words).as_constant());
            distances.filter(|words| (4 * words + line / 2).rem_euclid(way) < line).count()
        };
        streams.iter().map(rivals).max().unwrap_or(0)
    }

    /// For one cell. The prefetcher follows a row, but not many at once, and a core that runs in order waits for each
    /// line that it has not fetched. Large arrays may be used only in part, so half of their lines are taken to be near.
    fn stalls(&self, shape: Shape) -> f32 {
        let (machine, grid) = (self.machine, self.cell.grid);
        let is_new = |access: &&Access| {
            let is_loaded = !access.is_store && self.cell.goes_to_memory(access.inst, shape.rows / 2, shape.rows);
            is_loaded && [grid.rows, grid.columns].iter().all(|level| access.words.mentions(level.counter))
        };
        let arrays: BTreeSet<Value> = self.nest.accesses.iter().filter(is_new).map(|access| access.base).collect();
        if !machine.in_order || shape.rows == 1 {
            return 0.0;
        }
        let bases: BTreeSet<Value> = self.nest.accesses.iter().map(|access| access.base).collect();
        let words: u64 = bases.iter().filter_map(|&base| self.site.memory.extent(self.f, base)).map(u64::from).sum();
        let miss = if 4 * words > machine.l2_bytes.into() { machine.memory_cost / 2 } else { machine.l2_cost };
        (arrays.len() as u32 * miss * 4) as f32 / machine.line_bytes as f32
    }
}
