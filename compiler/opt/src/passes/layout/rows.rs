//! Reshapes a matrix whose columns are walked. If its rows hardly are, it is transposed. Otherwise, if the elements of a
//! column would crowd into a few sets of the caches, each row gains a line of padding (Rivera and Tseng).
//!
//! ```text
//! int a[M][N];  a[i][j]      =>      int a[N][M];  a[j][i]      or      int a[M][N + 16];  a[i][j]
//! ```
//!
//! A subscript may run past its row, so `a[i][j]` is in general `a[i + j / N][j % N]`. Down a column that is worked out once.
//! A loop along a row checks the ends of its walk, and has a copy with the general form to fall back on.

use std::collections::BTreeMap;

use sysyc_ir::{Builder, Callee, Cond, FuncId, Function, Global, GlobalId, Lib, Machine, Module, Op, Type, Value};

use super::array::Array;
use crate::Context;
use crate::analysis::{CallGraph, Heat, families, subscripts};
use crate::edit::{Tables, remove_if_unused};
use crate::loops::{AllLoops, Condition, Counted, Evolution, Loop, value_ranges};

/// Transposing must serve this many times the accesses that it harms.
const MIN_RATIO: f32 = 4.0;
/// Rows of a multiple of so many lines leave a column only a few sets.
const CROWDED_LINES: u32 = 8;
const MIN_ROWS: u32 = 16;

#[derive(Clone, Copy)]
struct Shape {
    rows: u32,
    columns: u32,
    is_transposed: bool,
    /// In words, for a row as it is stored.
    padding: u32,
}

/// An access to `base[row][column]`. The base is the start of the matrix.
#[derive(Clone, Copy)]
struct Element {
    inst: Value,
    base: Value,
    row: Option<Value>,
    column: Option<Value>,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let has_rows = |f: &Function| f.all_insts().any(|inst| matches!(f.op(inst), Op::Index(8..)));
    if module.main().is_none() || !module.functions.iter().any(has_rows) {
        return false;
    }
    let mut changed = false;
    // Each change copies loops, and so leaves the other families out of date.
    for _ in 0..4 {
        let heat = Heat::new(module, &CallGraph::new(module));
        let loops: Vec<AllLoops> = module.functions.iter().map(Loop::already_canonical).collect();
        let mut arrays = families(module).into_iter().filter_map(|family| Array::of(module, family));
        let Some((array, shape)) =
            arrays.find_map(|array| plan(module, &heat, &loops, &array, cx).map(|shape| (array, shape)))
        else {
            break;
        };
        reshape(module, cx, &array, shape);
        changed = true;
    }
    changed
}

fn element(f: &Function, inst: Value, columns: u32) -> Option<Element> {
    let (pointer, _) = f.access(inst).filter(|(_, ty)| ty.bytes() == 4)?;
    let mut element = Element { inst, base: pointer, row: None, column: None };
    for step in subscripts(f, pointer) {
        let subscript = match step.stride {
            4 => &mut element.column,
            stride if stride == 4 * columns => &mut element.row,
            _ => return None,
        };
        subscript.replace(step.value).is_none().then_some(())?;
        element.base = step.array;
    }
    f.op(element.base).is_leaf().then_some(element)
}

fn plan(module: &Module, heat: &Heat, loops: &[AllLoops], array: &Array, cx: &Context) -> Option<Shape> {
    let (machine, is_eager) = (cx.machine(), cx.options.minimum_thresholds);
    let strides = array
        .sites
        .iter()
        .filter_map(|&(id, inst)| if let Op::Index(stride) = module[id].op(inst) { Some(stride) } else { None });
    let columns = strides.max().filter(|&stride| stride > 4)? / 4;
    let rows = array.length / columns;
    let is_whole = |&id: &GlobalId| module[id].words == rows * columns;
    let is_large = rows >= MIN_ROWS && 4 * columns >= machine.line_bytes && array.length > machine.l1_bytes / 4;
    // So every parameter points to the start of a matrix.
    let passes_whole = |&(id, pointer): &(FuncId, Value)| {
        module[id].op(pointer).is_leaf() || module[id].users(pointer).all(|user| module[id].callee(user).is_none())
    };
    (array.globals.iter().all(is_whole)
        && (is_large || is_eager && rows > 1)
        && array.pointers.iter().all(passes_whole))
    .then_some(())?;
    let (mut down, mut along) = (0.0, 0.0);
    for (id, accesses) in accesses_by_function(module, array) {
        let (f, loops) = (&module[id], &loops[id.index()]);
        for inst in accesses {
            let (element, block) = (element(f, inst, columns)?, f.home(inst));
            let Some(lp) = loops.around(block).next().filter(|lp| !f.hints(lp.header).remainder) else { continue };
            let [row, column] = [element.row, element.column].map(|it| it.filter(|&it| !lp.is_invariant(f, it)));
            let walks = |subscript: Value| Evolution::new(f, lp).step(f, subscript).is_some();
            match (row, column) {
                (Some(row), None) if walks(row) => down += heat.of(id, block),
                (_, Some(_)) => along += heat.of(id, block),
                _ => {}
            }
        }
    }
    let is_transposed = down > MIN_RATIO * along && (4 * rows >= machine.line_bytes || is_eager);
    let is_worth_padding = (MIN_RATIO * down >= along && down > 0.0) || is_transposed;
    let padding =
        if is_worth_padding { padding(if is_transposed { rows } else { columns }, machine, is_eager) } else { 0 };
    let shape = Shape { rows, columns, is_transposed, padding };
    let has_room = || Tables::new(module).has_room(array.globals.len() * shape.words() as usize);
    ((is_transposed || padding > 0) && has_room()).then_some(shape)
}

fn padding(row_words: u32, machine: Machine, is_eager: bool) -> u32 {
    match (is_eager, machine.line_bytes / 4) {
        (true, _) if row_words % 2 == 0 => 1,
        (false, line) if row_words % (CROWDED_LINES * line) == 0 => line,
        _ => 0,
    }
}

fn accesses_by_function(module: &Module, array: &Array) -> BTreeMap<FuncId, Vec<Value>> {
    let mut found = BTreeMap::<FuncId, Vec<Value>>::new();
    let accesses = array.sites.iter().filter(|&&(id, inst)| module[id].access(inst).is_some());
    accesses.for_each(|&(id, inst)| found.entry(id).or_default().push(inst));
    found
}

impl Shape {
    /// The words of a row as it is stored.
    fn pitch(self) -> u32 {
        self.padding + if self.is_transposed { self.rows } else { self.columns }
    }

    fn words(self) -> u64 {
        u64::from(self.pitch()) * u64::from(if self.is_transposed { self.columns } else { self.rows })
    }

    fn stored<T>(self, row: T, column: T) -> (T, T) {
        if self.is_transposed { (column, row) } else { (row, column) }
    }

    fn apply_to(self, old: &Global) -> Global {
        let moved = |&(index, bits): &(u32, u32)| {
            let (major, minor) = self.stored(index / self.columns, index % self.columns);
            (major * self.pitch() + minor, bits)
        };
        let mut init: Vec<(u32, u32)> = old.init.iter().map(moved).collect();
        init.sort_unstable();
        let name = format!("{}.{}", old.name, if self.is_transposed { "transposed" } else { "padded" });
        let range = old.range.map(|(low, high)| (low.min(0), high.max(0)));
        Global { name, words: self.words() as u32, init, constant: old.constant, range }
    }

    /// Points an access at the element's new place.
    fn redirect(self, f: &mut Function, element: Element, is_in_row: bool) {
        let b = &mut Builder::before(f, element.inst);
        let [mut row, mut column] = [element.row, element.column].map(|it| it.unwrap_or_else(|| b.f.int(0)));
        if !is_in_row {
            // The quotient is rounded down.
            let (quotient, rest) = (
                b.binary_const(Op::Div, column, self.columns.into()),
                b.binary_const(Op::Rem, column, self.columns.into()),
            );
            let borrow = b.ashr_const(rest, 31);
            let (rows_on, lent) = (b.add(quotient, borrow), b.and_const(borrow, self.columns.into()));
            (row, column) = (b.add(row, rows_on), b.add(rest, lent));
        }
        let (major, minor) = self.stored(row, column);
        let start = b.index(element.base, major, 4 * self.pitch());
        let (pointer, at) = (b.index(start, minor, 4), b.f.args(element.inst).len() - 1);
        let old = f.arg(element.inst, at);
        f.set_arg(element.inst, at, pointer);
        f.widen_range_to_zero(element.inst);
        remove_if_unused(f, old);
    }
}

fn reshape(module: &mut Module, cx: &mut Context, array: &Array, shape: Shape) {
    let accesses = accesses_by_function(module, array);
    let line = accesses.iter().flat_map(|(&id, insts)| insts.iter().map(|&inst| module[id].line(inst)).min()).min();
    let how = if shape.is_transposed { "transposed" } else { "stored with padded rows" };
    array.globals.iter().for_each(|&id| cx.applied(line.unwrap_or(0), format!("`{}`: {how}", module[id].name)));
    for &(id, inst) in &array.sites {
        let f = &mut module[id];
        match f.callee(inst) {
            Some(Callee::Lib(Lib::Memset)) => {
                let bytes = f.constant(Type::I64, 4 * shape.words() as i64);
                f.set_arg(inst, 2, bytes);
            }
            // A promise or a hint, which speaks of the old places.
            Some(_) => f.remove(inst),
            None => {}
        }
    }
    accesses.into_iter().for_each(|(id, insts)| redirect_all(&mut module[id], &insts, shape));
    for &old in &array.globals {
        let new = module.add_global(shape.apply_to(&module[old]));
        for &(id, pointer) in &array.pointers {
            if module[id].op(pointer) == Op::Global(old) {
                let address = module[id].global(new);
                module[id].replace_uses_where(pointer, address, |_, _| true);
            }
        }
    }
}

fn redirect_all(f: &mut Function, accesses: &[Value], shape: Shape) {
    let described = |f: &Function, inst| element(f, inst, shape.columns).expect("the plan has seen every access");
    let ranges = value_ranges(f);
    let is_in_row = |inst: Value| {
        described(f, inst)
            .column
            .is_none_or(|it| ranges.at(f, it, f.home(inst)).is_within(0, i64::from(shape.columns) - 1))
    };
    let mut pending: BTreeMap<Value, bool> = accesses.iter().map(|&inst| (inst, is_in_row(inst))).collect();
    // Closing the loops could put a phi into an address, so the subscripts are taken apart first.
    for &inst in accesses {
        let (element, at) = (described(f, inst), f.args(inst).len() - 1);
        let b = &mut Builder::before(f, inst);
        let start = element.row.map_or(element.base, |row| b.index(element.base, row, 4 * shape.columns));
        let pointer = element.column.map_or(start, |column| b.index(start, column, 4));
        f.set_arg(inst, at, pointer);
    }
    for lp in Loop::innermost(f) {
        let inside: Vec<Value> = lp.insts(f).filter(|inst| pending.contains_key(inst)).collect();
        let open: Vec<Element> = inside.iter().filter(|inst| !pending[inst]).map(|&inst| described(f, inst)).collect();
        let Some((checked, stay_in_row)) = emit_check(f, &lp, &open, shape.columns) else { continue };
        let fallback = lp.guard(f, lp.blocks(), stay_in_row);
        pending.extend(inside.iter().map(|&inst| (fallback.value(inst), pending[&inst])).collect::<Vec<_>>());
        pending.extend(checked.into_iter().map(|inst| (inst, true)));
    }
    pending.into_iter().for_each(|(inst, is_in_row)| shape.redirect(f, described(f, inst), is_in_row));
}

/// The accesses of a loop that walk along a row, and a test that they all stay within it.
fn emit_check(f: &mut Function, lp: &Loop, elements: &[Element], columns: u32) -> Option<(Vec<Value>, Value)> {
    let counted = Counted::at(f, lp, lp.latch).filter(|it| it.is_exact && !f.hints(lp.header).remainder)?;
    let evolution = Evolution::new(f, lp);
    let walk = |it: &Element| {
        Some((it.inst, it.column?, evolution.step(f, it.column?)?.as_constant().filter(|&step| step != 0)?))
    };
    let walks: Vec<(Value, Value, i32)> = elements.iter().filter_map(walk).collect();
    let preheader = walks.first().map(|_| lp.preheader(f))?;
    let b = &mut Builder::at_end(f, preheader);
    let (back_edges, mut tests) = (counted.emit_back_edges(b, Type::I64), Vec::new());
    for &(_, column, step) in &walks {
        let first = evolution.emit_initial(b, column);
        let (first, gained) = (b.sext(first), b.mul_const(back_edges, step.into()));
        let last = b.add(first, gained);
        tests.extend([first, last].map(|end| b.cmp_const(Cond::ULt, end, columns.into())));
    }
    Some((walks.into_iter().map(|walk| walk.0).collect(), Condition::tests(b.f, &tests).emit(b)))
}
