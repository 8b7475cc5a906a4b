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

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use sysyc_ir::{Block, Builder, Callee, Cond, Function, Global, GlobalId, Lib, Module, Op, Type, Value};

use crate::algebra::{Interval, Linear, Polynomial};
use crate::analysis::{Address, subscripts};
use crate::edit::Tables;
use crate::loops::{Access, Condition, Done, Draft, Level, Nest, NestPass, NewLoop, Site, Span, sweep};
use crate::{Context, Refusal};

/// The rows of a strip: for one core; for two, which take a while to get going; and for testing.
const STRIP_ROWS: [i64; 3] = [32, 160, 3];
const MAX_KEPT_ROWS: i128 = 4;
const MAX_FIXED_COLUMNS: usize = 4;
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

/// What the rest of `main` does with the table.
#[derive(Default)]
struct Surroundings {
    fixed_columns: BTreeSet<i64>,
    /// The other stores before the loop, each to a fixed row.
    early_stores: Vec<Value>,
    /// Where each read after the loop starts, and its block.
    late_reads: Vec<(Value, Block)>,
}

impl NestPass for Contract {
    const NOT_DONE: &'static str = "its table is not contracted";
    const HEIGHTS: RangeInclusive<u32> = 2..=3;
    const IS_RARE: bool = true;

    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal> {
        let root = nest.root();
        let runs_once = f.is_main() && !site.is_recursive() && root.forest.parent(root.id).is_none();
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

impl Surroundings {
    fn of(f: &Function, nest: &Nest, shape: &Shape) -> Result<Surroundings, Refusal> {
        let root = nest.root();
        // The loop lies in no other, so no block that comes later in this order leads to it.
        let earlier: BTreeSet<Block> =
            root.forest.order().iter().copied().take_while(|&it| it != root.header).collect();
        let (mut found, mut pointers) = (Surroundings::default(), vec![shape.table]);
        while let Some(pointer) = pointers.pop() {
            for user in f.users(pointer) {
                let (block, is_early) = (f.home(user), earlier.contains(&f.home(user)));
                match f.op(user) {
                    Op::Index(stride) if stride % 4 == 0 => pointers.push(user),
                    Op::Load | Op::Store if root.contains(block) => {}
                    Op::Load | Op::Call(Callee::Lib(Lib::PutArray | Lib::PutFArray)) => {
                        found.late_reads.extend((!is_early).then_some((pointer, block)));
                    }
                    Op::Store if !is_early => {}
                    Op::Store if f.ty(f.arg(user, 0)).bytes() == 4 => found.add_early_store(f, user, shape)?,
                    // All that it clears is as good as untouched.
                    Op::Call(Callee::Lib(Lib::Undefine)) if is_early => {}
                    Op::Call(Callee::Lib(Lib::Memset)) if is_early && f.as_const(f.arg(user, 1)) == Some(0) => {}
                    _ => return Err("it is passed on"),
                }
            }
        }
        if found.fixed_columns.len() > MAX_FIXED_COLUMNS { Err("it is filled beforehand") } else { Ok(found) }
    }

    fn add_early_store(&mut self, f: &Function, store: Value, shape: &Shape) -> Result<(), Refusal> {
        let pointer = f.arg(store, 1);
        let variable: Vec<_> = subscripts(f, pointer).filter(|step| f.as_const(step.value).is_none()).collect();
        if variable.iter().all(|step| i64::from(step.stride) % (4 * shape.columns) == 0) {
            let constants =
                subscripts(f, pointer).filter_map(|it| Some(f.as_const(it.value)? * i64::from(it.stride / 4)));
            self.fixed_columns
                .insert(constants.map(|words| words.rem_euclid(shape.columns)).sum::<i64>() % shape.columns);
        } else if variable.iter().all(|step| step.stride == 4) {
            self.early_stores.push(store);
        } else {
            return Err("it is filled beforehand");
        }
        Ok(())
    }

    /// That the early stores lie below the rows that are cleared, and the late reads in the rows that are copied back.
    /// Offsets are compared as ints. Those do not wrap, since all lie in the table if the other checks pass.
    fn emit_check(&self, f: &mut Function, site: &Site, rows: &Level, shape: &Shape) -> Result<Condition, Refusal> {
        let preheader = rows.lp.preheader(f);
        let row_start = |counter: Value, row: i64| {
            Linear::of(f, counter).plus(&Linear::constant(row as i32), 1).times(shape.columns as i32)
        };
        let first_cleared = row_start(rows.start(f), shape.bottom + shape.kept);
        let first_kept = row_start(rows.counted.bound, i64::from(rows.limit_offset()) + shape.bottom);
        let is_available = |value| f.block_of(value).is_none_or(|home| rows.lp.dominators.dominates(home, preheader));
        let mut margins = Vec::new();
        for &(pointer, block) in &self.late_reads {
            let margin = Address::of(f, pointer).words.plus(&first_kept, -1);
            let mut range = Interval::new(margin.constant.into(), margin.constant.into());
            for &(value, factor) in &margin.terms {
                let factor = Interval::new(factor.into(), factor.into());
                let term = Interval::of_operation(Op::Mul, Type::I32, site.ranges.at(f, value, block), factor);
                range = Interval::of_operation(Op::Add, Type::I32, range, term);
            }
            match !range.is_empty() && range.is_non_negative() {
                true => {}
                false if margin.values().all(is_available) => margins.push(margin),
                false => return Err("more than its last rows may be read"),
            }
        }
        if !self.early_stores.is_empty() {
            let mark = emit_high_water_mark(f, &self.early_stores);
            let highest = Builder::at_end(f, preheader).load(Type::I32, mark);
            margins.push(first_cleared.plus(&Linear::of(f, highest), -1).plus(&Linear::constant(1), -1));
        }
        let b = &mut Builder::at_end(f, preheader);
        let mut tests = Vec::new();
        for margin in margins {
            let margin = margin.emit(b);
            tests.push(b.cmp_const(Cond::Ge, margin, 0));
        }
        Ok(Condition::tests(f, &tests))
    }
}

/// Adds a local variable that holds the greatest offset that any of the stores has had.
fn emit_high_water_mark(f: &mut Function, stores: &[Value]) -> Value {
    let (mark, zero, start) = (f.add_slot(1), f.int(0), f.first_non_phi(f.entry()));
    Builder::before(f, start).store(zero, mark);
    for &store in stores {
        let words = Address::of(f, f.arg(store, 1)).words;
        let b = &mut Builder::before(f, store);
        let (old, offset) = (b.load(Type::I32, mark), words.emit(b));
        let highest = b.binary(Op::Max, old, offset);
        b.store(highest, mark);
    }
    mark
}

struct Window<'a> {
    shape: &'a Shape,
    window: Value,
    strip_rows: i64,
}

impl Window<'_> {
    fn put_to_use(&self, f: &mut Function, nest: &Nest, rows: &Level, around: &Surroundings) {
        let Shape { table, columns, bottom, kept } = *self.shape;
        let (preheader, start, ty) = (rows.lp.preheader(f), rows.start(f), self.element_type(f, nest));
        let row_of = |b: &mut Builder, array: Value, counter: Value, further: i64| {
            let row = b.add_const(counter, further);
            b.index(array, row, 4 * columns as u32)
        };
        let b = &mut Builder::at_end(f, preheader);
        let (limit, kept_bytes) = (rows.emit_limit(b), b.f.constant(Type::I64, 4 * kept * columns));
        let first_rows = row_of(b, table, start, bottom);
        b.call_lib(Lib::Memcpy, &[self.window, first_rows, kept_bytes]);

        let strips = rows.strip_mine(f, self.strip_rows);
        let b = &mut Builder::at_end(f, strips.outer.body);
        let (zero, count) = (b.f.int(0), b.sext(strips.count));
        let (fresh, bytes) = (row_of(b, self.window, zero, kept), b.mul_const(count, 4 * columns));
        b.call_lib(Lib::Memset, &[fresh, zero, bytes]);
        let (in_table, last_rows) =
            (row_of(b, table, strips.first, bottom + kept), row_of(b, self.window, strips.count, 0));
        for &column in &around.fixed_columns {
            let b = &mut Builder::at_end(f, strips.outer.body);
            let column = b.f.int(column as i32);
            let [to, from] = [fresh, in_table].map(|row| b.index(row, column, 4));
            emit_copy(f, strips.outer.body, ty, [to, from], (strips.count, columns));
        }
        for access in nest.accesses.iter().filter(|access| access.base == table) {
            let b = &mut Builder::before(f, access.inst);
            let row = b.sub(rows.counter, strips.first);
            let row = row_of(b, self.window, row, 0);
            access.redirect(b, row, &self.shape.offset(access, rows));
        }
        // A short strip's last rows may overlap its first, which a copy that goes upwards allows.
        let kept_words = f.int((kept * columns) as i32);
        emit_copy(f, rows.counted.exit, ty, [self.window, last_rows], (kept_words, 1));

        let b = &mut Builder::at_end(f, strips.outer.exit);
        let last_rows = row_of(b, table, limit, bottom);
        b.call_lib(Lib::Memcpy, &[last_rows, self.window, kept_bytes]);
    }

    fn element_type(&self, f: &Function, nest: &Nest) -> Type {
        let store = nest.stores().find(|store| store.base == self.shape.table).expect("the loop fills the table");
        f.ty(f.arg(store.inst, 0))
    }
}

/// Copies so many words, so far apart, in a new loop that follows a block with one successor.
fn emit_copy(f: &mut Function, block: Block, ty: Type, arrays: [Value; 2], (count, stride): (Value, i64)) {
    let (after, span) = (f.split_edge(block, f.succs(block)[0]), Span { start: f.int(0), limit: count, step: 1 });
    let before = f.split_edge(block, after);
    let copying = NewLoop::open(f, before, span);
    let b = &mut Builder::at_end(f, copying.body);
    let [to, from] = arrays.map(|array| b.index(array, copying.counter, 4 * stride as u32));
    let word = b.load(ty, from);
    b.store(word, to);
    copying.close(f, copying.body);
    f.set_jump(copying.exit, after);
}
