//! Contracts a table of which only the last rows are ever read, as in much dynamic programming. The loop that fills it
//! works in a *window* of a few rows, which stays in the cache; most pages of the table are then never touched.
//!
//! ```text
//! for i in 1..=n { t[i][j] = t[i - 1][j] ... }          w[0] = t[0]
//! print t[n][m]                                  =>     for each strip of h rows {
//!                                                           w[1..=h] = 0;  for i in 1..=h { w[i][j] = w[i - 1][j] ... }
//!                                                           w[0] = w[h] }
//!                                                       t[n] = w[0];  print t[n][m]
//! ```
//!
//! A row enters the window as it stood in the table. That is zero but for some columns, since the loop runs once, and the
//! stores before it go to fixed columns or to its first rows. Within a strip, other passes see the nest that was written.

mod surroundings;
mod window;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use sysyc_ir::{Function, Global, GlobalId, Module, Op, Value};

use self::surroundings::Surroundings;
use self::window::Window;
use crate::algebra::Polynomial;
use crate::edit::Tables;
use crate::loops::{Access, Condition, Done, Draft, Level, Nest, NestPass, Site, sweep};
use crate::{Context, Refusal};

/// The rows of a strip: for one core; for two, which take a while to get going; and for testing.
const STRIP_ROWS: [i64; 3] = [32, 160, 3];
const MAX_KEPT_ROWS: i128 = 4;
/// The table must have this many times the rows of its window, and a quarter of each row must be in use.
const MIN_RATIO: i64 = 4;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let is_eager = cx.options.minimum_thresholds;
    let min_words = if is_eager { 8 } else { cx.machine().l2_bytes / 2 };
    let others = module.functions.iter().filter(|f| !f.is_main());
    let shared: BTreeSet<Op> = others.flat_map(|f| f.used_leaves().map(|leaf| f.op(leaf))).collect();
    let is_candidate = |&id: &GlobalId| {
        module[id].words >= min_words && module[id].init.is_empty() && !shared.contains(&Op::Global(id))
    };
    let candidates: Vec<GlobalId> = module.global_ids().filter(is_candidate).collect();
    // Where pages cost nothing, clearing the window takes all that the cache saves.
    if candidates.is_empty() || cx.machine().first_touch_cost == 0 && !is_eager {
        return false;
    }
    let strip_rows = STRIP_ROWS[if is_eager { 2 } else { usize::from(cx.machine().cores > 1) }];
    let mut pass = Contract { candidates, tables: Tables::new(module), strip_rows, is_eager };
    let changed = sweep(module, cx, &mut pass);
    pass.tables.finish(module);
    changed
}

struct Contract {
    candidates: Vec<GlobalId>,
    tables: Tables,
    strip_rows: i64,
    is_eager: bool,
}

/// Iteration `i` touches the rows from `i + bottom` to `i + bottom + kept`, and the next one needs all but the first.
struct Shape {
    table: Value,
    columns: i64,
    bottom: i64,
    kept: i64,
}

impl NestPass for Contract {
    const NOT_DONE: &'static str = "its table is not contracted";
    const HEIGHTS: RangeInclusive<u32> = 2..=3;
    const IS_RARE: bool = true;

    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal> {
        let root = nest.root();
        let runs_once = f.is_main() && site.runs_once(root);
        let rows = nest.level(root.header).filter(|rows| runs_once && rows.step == 1 && rows.can_strip_mine(f));
        let candidate = |store: &Access| match f.op(store.base) {
            Op::Global(id) if self.candidates.contains(&id) => Some((id, Shape::of(nest, rows?, store)?)),
            _ => None,
        };
        let (Some(rows), Some((id, shape))) = (rows, nest.stores().find_map(candidate)) else { return Ok(None) };
        let table = &site.memory.globals[id.0 as usize];
        let window_words = (self.strip_rows + shape.kept) * shape.columns;
        if !self.is_eager && MIN_RATIO * window_words > table.words.into()
            || !self.tables.has_room(window_words as usize)
        {
            return Ok(None);
        }
        let around = Surroundings::of(f, nest, &shape)?;
        let (pays, stays) = (self.pays(nest, rows, &shape), shape.stays_in_window(nest, rows, table.words));
        if pays.is_never() || stays.is_never() {
            return Err(if pays.is_never() { "little of it may be filled" } else { "a subscript may leave its row" });
        }
        let holds = stays.and(pays);
        let holds = holds.and(around.emit_check(f, site, rows, &shape)?);
        Draft::attempt(f, site, nest, |draft| {
            let copy = draft.nest()?;
            let rows = copy.level(copy.root().header).ok_or("it is not counted")?;
            draft.require(holds).then_some(()).ok_or("its checks would be too many")?;
            let window = Global::zeroed(&format!("{}.window", table.name), window_words as u32);
            let window = draft.f.global(self.tables.add(Global { range: table.range, ..window }));
            Window { shape: &shape, window, strip_rows: self.strip_rows }.put_to_use(draft.f, &copy, rows, &around);
            Ok(())
        })?;
        // No other nest may take the table for untouched.
        self.candidates.retain(|&other| other != id);
        Ok(Some(Done { remark: format!("`{}`: contracted to its last rows", table.name), look_inside: false }))
    }
}

impl Contract {
    fn pays(&self, nest: &Nest, rows: &Level, shape: &Shape) -> Condition {
        if self.is_eager {
            return Condition::ALWAYS;
        }
        let spans = nest.levels[1..].iter().filter_map(|level| nest.sure_span(level));
        let is_wide = spans.map(|span| nest.non_negative(span.times(MIN_RATIO.into()).plus(-shape.columns)));
        let is_tall = nest.longest_span(rows).map(|span| nest.non_negative(span.plus(-2 * self.strip_rows)));
        is_wide.fold(Condition::NEVER, Condition::or).and(is_tall.unwrap_or(Condition::NEVER))
    }
}

impl Shape {
    fn of(nest: &Nest, rows: &Level, store: &Access) -> Option<Shape> {
        let columns = store.stride(rows)?.as_constant().filter(|columns| (2..1 << 24).contains(columns))?;
        let mut offsets = BTreeSet::new();
        for access in nest.accesses.iter().filter(|access| nest.may_be_same_object(access, store)) {
            (access.base == store.base && access.stride(rows)?.as_constant() == Some(columns)).then_some(())?;
            // The nearest row, as the rest of the constant belongs to the column.
            offsets.insert((access.words.constant_term() + columns / 2).div_euclid(columns));
        }
        let (bottom, kept) = (*offsets.first()?, offsets.last()? - offsets.first()?);
        let shape = Shape { table: store.base, columns: columns as i64, bottom: bottom as i64, kept: kept as i64 };
        ((1..=MAX_KEPT_ROWS).contains(&kept) && bottom.abs() <= MAX_KEPT_ROWS).then_some(shape)
    }

    /// The words from the start of the first row that the iteration may touch.
    fn offset(&self, access: &Access, rows: &Level) -> Polynomial {
        access.words.clone() - &Polynomial::symbol(rows.counter).plus(self.bottom).times(self.columns.into())
    }

    /// That the loop runs, that its rows lie in the table, and that each iteration keeps to its own.
    fn stays_in_window(&self, nest: &Nest, rows: &Level, words: u32) -> Condition {
        let between = |value: Polynomial, end: i64| {
            nest.non_negative(Polynomial::constant(end - 1) - &value).and(nest.non_negative(value))
        };
        let accesses = nest.accesses.iter().filter(|access| access.base == self.table);
        let first_row = Polynomial::symbol(rows.counter).plus(self.bottom);
        Condition::all(accesses.map(|access| between(self.offset(access, rows), (self.kept + 1) * self.columns)))
            .and(between(first_row, i64::from(words) / self.columns - self.kept))
            .and(nest.has_iterations(rows))
    }
}
