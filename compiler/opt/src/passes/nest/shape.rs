//! Chooses the shape of a register tile, from the balance of loads and arithmetic in the innermost loop and the
//! registers that the tile needs, after Carr and Kennedy, "Improving the Ratio of Memory Operations to Floating-Point
//! Operations in Loops".

use rustc_hash::FxHashSet;
use sysyc_ir::{Function, LANES, Machine, Op, Type, Value};

use crate::loops::{Access, InductionVariable, Level, Loop, Nest, Varying, chain_time, recurrence_time};

const MAX_ROWS: usize = 4;
const MAX_GROUPS: usize = 8;
/// Instructions in the jammed innermost loop.
const MAX_SIZE: usize = 320;
/// Taken for a loop whose count is not known.
const TYPICAL_TRIPS: f32 = 128.0;
/// Chains never overlap perfectly, so it takes a few more of them to keep the units busy.
const LATENCY_MARGIN: f32 = 1.5;

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub rows: usize,
    /// Of columns; each is one scalar or one vector.
    pub groups: usize,
}

/// One of the two loops that are jammed.
pub struct Side<'a> {
    pub level: &'a Level,
    pub varying: Varying,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Holds a register throughout the loop.
    Resident,
    /// Holds an address register for each lane, or one for all.
    Pointer {
        per_row: bool,
        per_column: bool,
        /// The lanes lie a multiple of a way apart, so their lines fall into one set of the cache.
        collides: bool,
    },
    Load,
    Store,
    Miss,
    Compute(Op),
}

struct Item {
    kind: Kind,
    by_row: bool,
    by_column: bool,
    is_float: bool,
}

pub struct Model {
    machine: Machine,
    in_vectors: bool,
    items: Vec<Item>,
    /// The cycles from one iteration's carried values to the next one's.
    latency: f32,
    /// Of the rows, if they can be jammed, and of the columns.
    trips: (Option<Option<i128>>, Option<i128>),
}

impl Model {
    /// `packed` are the loads that will read a panel.
    pub fn new(
        f: &Function,
        (nest, inner): (&Nest, &Loop),
        (rows, columns): (Option<&Side>, &Side),
        packed: &[Value],
        (machine, in_vectors): (Machine, bool),
    ) -> Model {
        let data = data_values(f, inner);
        let item = |kind, value| Item {
            kind,
            by_row: rows.is_some_and(|rows| rows.varying.contains(value)),
            by_column: columns.varying.contains(value),
            is_float: f.ty(value).is_float(),
        };
        let mut items: Vec<Item> =
            data.iter().filter_map(|&value| Some(item(kind_of(f, inner, value)?, value))).collect();
        let mut seen = std::collections::BTreeSet::new();
        let is_new =
            |access: &&Access| inner.contains(access.block) && seen.insert((access.base, access.words.clone()));
        for access in nest.accesses.iter().filter(is_new) {
            let (pointer, is_packed) = (f.access(access.inst).expect("an access").0, packed.contains(&access.inst));
            let stride = |side: &Side| side.varying.stride(f, side.level, pointer).map(i32::unsigned_abs);
            let is_far = |side: &Side| stride(side).is_none_or(|words| 4 * words * 3 > machine.max_offset);
            let (per_row, per_column) = (rows.is_some_and(is_far), !is_packed && is_far(columns));
            if !is_packed || access.inst == packed[0] {
                let way_words = machine.l1_bytes / machine.l1_ways / 4;
                let collides = per_column && stride(columns).is_some_and(|words| words % way_words == 0);
                items.push(item(Kind::Pointer { per_row, per_column, collides }, access.inst));
            }
            let step = nest.level(inner.header).and_then(|level| access.stride(level)?.as_constant());
            if rows.is_none() && !is_packed && step.is_none_or(|words| 4 * words.abs() >= machine.line_bytes.into()) {
                items.push(Item {
                    by_column: stride(columns).is_none_or(|words| words > 1),
                    ..item(Kind::Miss, pointer)
                });
            }
        }
        let trips = (rows.map(|rows| nest.constant_trips(rows.level)), nest.constant_trips(columns.level));
        let latency = recurrence_time(f, inner, machine).max(time_through_memory(f, nest, inner, machine));
        Model { machine, in_vectors, items, latency: latency as f32, trips }
    }

    /// The best shape, and how many times faster it is than the plain loop.
    pub fn choose(&self) -> (Shape, f32) {
        let plain = Shape { rows: 1, groups: 1 };
        let most_rows = if self.trips.0.is_some() { MAX_ROWS } else { 1 };
        let shapes = (1..=most_rows).flat_map(|rows| (1..=MAX_GROUPS).map(move |groups| Shape { rows, groups }));
        // A larger tile has to earn its code.
        let cost = |shape: &Shape| self.total_cycles(*shape) * (1.0 + 0.002 * (shape.rows * shape.groups) as f32);
        let best = shapes.filter(|&shape| self.fits(shape)).min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(plain);
        (best, self.total_cycles(plain) / self.total_cycles(best))
    }

    /// For the whole nest, with the smaller tiles at its edges.
    fn total_cycles(&self, shape: Shape) -> f32 {
        let pieces = |trips: Option<i128>, size: usize, exact_rest: bool| match trips.map(|trips| trips.max(1) as usize)
        {
            Some(trips) if exact_rest => [(size, (trips / size) as f32), (trips % size, (trips % size).min(1) as f32)],
            Some(trips) => [(size, (trips / size) as f32), (1, (trips % size) as f32)],
            None => {
                let (whole, rest) =
                    (TYPICAL_TRIPS / if exact_rest { self.width() as f32 } else { 1.0 }, (size - 1) as f32 / 2.0);
                // Sizes tend to be round, and so do the halves that two cores get.
                let rest = if size.is_power_of_two() { rest / 2.0 } else { rest };
                [(size, (whole - rest) / size as f32), (1, rest)]
            }
        };
        let rows = pieces(self.trips.0.flatten(), shape.rows, false);
        let columns = pieces(self.trips.1.map(|trips| trips / self.width() as i128), shape.groups, true);
        let tiles = rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)));
        tiles.map(|(&(rows, down), &(groups, across))| down * across * self.cycles(Shape { rows, groups })).sum()
    }

    fn width(&self) -> usize {
        if self.in_vectors { LANES } else { 1 }
    }

    /// For one iteration of the innermost loop.
    fn cycles(&self, shape: Shape) -> f32 {
        let (mut issued, mut memory, mut arithmetic, mut dividing, mut stalls) = (1.0, 0.0, 0.0, 0.0, 0.0);
        let width = self.machine.issue_width as f32;
        // For an access that touches a new cache line in every iteration. Out of order, misses overlap.
        let miss =
            (self.machine.l2_cost / if self.machine.in_order { 1 } else { self.machine.misses_in_flight }) as f32;
        let lines_across = (4 * shape.groups * self.width()) as f32 / self.machine.line_bytes as f32;
        for item in &self.items {
            let (copies, is_vector) = (item.copies(shape) as f32, self.in_vectors && item.by_column);
            let scalar = if item.is_float { Type::F32 } else { Type::I32 };
            let ty = scalar.vector().filter(|_| is_vector).unwrap_or(scalar);
            let busy = |op| copies * self.machine.cost(op, ty).slots as f32 / width;
            match item.kind {
                Kind::Resident | Kind::Pointer { .. } => continue,
                Kind::Miss => stalls += miss * copies.max(lines_across),
                Kind::Load => memory += busy(Op::Load),
                Kind::Store => memory += busy(Op::Store),
                Kind::Compute(Op::FDiv) => dividing += busy(Op::FDiv),
                Kind::Compute(_) if is_vector || item.is_float => {
                    arithmetic += busy(if item.is_float { Op::FAdd } else { Op::Add })
                }
                Kind::Compute(_) => {}
            }
            issued += copies;
        }
        let busiest = [issued / width, memory, arithmetic, dividing, LATENCY_MARGIN * self.latency]
            .into_iter()
            .fold(0.0, f32::max);
        // In order, arithmetic waits for the first loads; out of order, fewer instructions leave more of the window.
        stalls + busiest + if self.machine.in_order { 3.0 + memory / 2.0 } else { issued / 8.0 }
    }

    fn fits(&self, shape: Shape) -> bool {
        let temporaries = if self.machine.in_order { 4 } else { 2 } + self.items.len() / 12;
        let mut needed = [1, 0];
        needed[usize::from(self.in_vectors || self.items.iter().any(|item| item.is_float))] += temporaries;
        for item in &self.items {
            let file = usize::from(item.is_float || self.in_vectors);
            match item.kind {
                // More rows than that would evict each other.
                Kind::Pointer { per_column: true, .. } if shape.groups > self.machine.l1_ways as usize => return false,
                // Replacement is random, so a set needs a way for the shared row, and one to spare.
                Kind::Pointer { collides: true, .. } if shape.groups + 2 > self.machine.l1_ways as usize => {
                    return false;
                }
                Kind::Pointer { per_row, per_column, .. } => {
                    needed[0] += Item { by_row: per_row, by_column: per_column, ..*item }.copies(shape);
                }
                Kind::Resident | Kind::Store => needed[file] += item.copies(shape),
                // What all columns share stays alive while they take their turns.
                Kind::Load if !item.by_column => needed[file] += item.copies(shape),
                Kind::Load => needed[file] += 1,
                Kind::Miss | Kind::Compute(_) => {}
            }
        }
        self.items.iter().map(|item| item.copies(shape)).sum::<usize>() <= MAX_SIZE
            && needed[0] <= self.machine.int_registers as usize
            && needed[1] <= self.machine.float_registers as usize
    }
}

impl Item {
    fn copies(&self, shape: Shape) -> usize {
        (if self.by_row { shape.rows } else { 1 }) * if self.by_column { shape.groups } else { 1 }
    }
}

/// The cycles of the longest recurrence from a store to the next iteration's load, as in `c[k] = c[k - 1] * x`.
pub fn time_through_memory(f: &Function, nest: &Nest, inner: &Loop, machine: Machine) -> u32 {
    let (Some(level), insts) = (nest.level(inner.header), inner.insts(f).collect::<Vec<_>>()) else { return 0 };
    let own = || nest.accesses.iter().filter(|access| inner.contains(access.block));
    let pairs = own().filter(|it| !it.is_store).flat_map(|load| own().map(move |store| (load, store)));
    let is_handed_on = |(load, store): &(&Access, &Access)| {
        store.is_store && store.base == load.base && nest.later(&load.words, level, 1).as_ref() == Some(&store.words)
    };
    let time =
        |(load, store): (&Access, &Access)| chain_time(f, &insts, (load.inst, f.arg(store.inst, 0)), false, machine);
    pairs.filter(is_handed_on).map(time).max().unwrap_or(0)
}

/// What the loop stores, tests and carries, and all that goes into it, leaving out addresses and counters.
fn data_values(f: &Function, lp: &Loop) -> Vec<Value> {
    let is_root = |&inst: &Value| match f.op(inst) {
        Op::Phi => f.home(inst) == lp.header && InductionVariable::of(f, lp, inst).is_none(),
        Op::Branch => f.home(inst) != lp.header,
        op => op == Op::Store,
    };
    let mut found: Vec<Value> = lp.insts(f).filter(is_root).collect();
    let mut seen: FxHashSet<Value> = found.iter().copied().collect();
    let mut at = 0;
    while let Some(&inst) = found.get(at) {
        let operands = match f.op(inst) {
            _ if lp.is_invariant(f, inst) => Vec::new(),
            _ if lp.carries(f, inst) => vec![lp.next(f, inst)],
            Op::Load => Vec::new(),
            Op::Store => vec![f.arg(inst, 0)],
            _ => f.args(inst).to_vec(),
        };
        found.extend(operands.into_iter().filter(|&operand| seen.insert(operand)));
        at += 1;
    }
    found
}

fn kind_of(f: &Function, lp: &Loop, value: Value) -> Option<Kind> {
    match f.op(value) {
        Op::Const(-1..=1) => None,
        _ if lp.is_invariant(f, value) => Some(Kind::Resident),
        Op::Phi => (f.home(value) == lp.header).then_some(Kind::Resident),
        Op::Load => Some(Kind::Load),
        Op::Store => Some(Kind::Store),
        op => Some(Kind::Compute(op)),
    }
}
