//! Packs panels, after Goto and van de Geijn, "Anatomy of High-Performance Matrix Multiplication".
//!
//! A column that one iteration of the outermost loop reads again and again is first copied to a private array. Once
//! the loop is jammed, that is a contiguous panel of several columns: it takes few cache lines and pages, rows of
//! 2^k bytes no longer fight over the same cache sets, and a transposed operand can be loaded in vectors.
//! If the nest also writes the column, each store goes to both places.
//!
//! ```text
//! for j { for i { for k { b[k][j] } } }      =>      for j { for k { p[k] = b[k][j] }  for i { for k { p[k] } } }
//! ```

use sysyc_ir::{Builder, Function, Machine, Op, Type, Value};

use crate::algebra::Polynomial;
use crate::loops::{Access, Condition, Draft, Level, Nest, NewLoop, Outlook, Site, Span, first_touch_slots};

/// The size of the private array, which all nests of a function share.
pub const PANEL_WORDS: u32 = 1 << 16;

pub struct Panel<'a> {
    pub loads: Vec<&'a Access>,
    /// Runs down the column.
    level: &'a Level,
    /// The stores into the column, each with the counter that gives its row.
    stores: Vec<(&'a Access, Value)>,
    condition: Condition,
}

/// The columns that are worth packing, given that the nest's root is to be jammed.
pub fn find_panels<'a>(draft: &Draft, nest: &'a Nest, columns: &Level, machine: Machine) -> Vec<Panel<'a>> {
    let mut panels: Vec<Panel> = Vec::new();
    for load in nest.accesses.iter().filter(|access| !access.is_store && access.words.mentions(columns.counter)) {
        let is_same = |panel: &&mut Panel| (panel.loads[0].base, &panel.loads[0].words) == (load.base, &load.words);
        match panels.iter_mut().find(is_same) {
            Some(panel) => panel.loads.push(load),
            None => panels.extend(panel_for(draft, nest, columns, load)),
        }
    }
    let count = panels.len() as i128;
    let is_needless = panels.iter().all(|panel| panel.stays_in_cache(nest, columns, count, machine));
    if is_needless || is_too_brief(draft.site, nest) { Vec::new() } else { panels }
}

/// Whether the nest runs once, and takes fewer iterations in all than a new page of stack takes issue slots.
fn is_too_brief(site: &Site, nest: &Nest) -> bool {
    let most_trips = |level| nest.longest_span(level).map_or(i32::MAX.into(), |span| nest.bounds(&span).1 + 1);
    let iterations = nest.levels.iter().fold(1i128, |all, level| all.saturating_mul(most_trips(level)));
    let is_brief = nest.levels.len() == nest.loops.len() && iterations < first_touch_slots(site.machine, 1).into();
    is_brief && site.runs_once(nest.root())
}

fn panel_for<'a>(draft: &Draft, nest: &'a Nest, columns: &Level, load: &'a Access) -> Option<Panel<'a>> {
    let root = nest.root();
    let level = nest.levels.iter().find(|level| level.lp.is_innermost() && level.lp.contains(load.block))?;
    let repeater = nest.loops[1..].iter().find(|lp| lp.contains(load.block) && !lp.is_innermost())?;
    let (low, high) = nest.counter_range(level);
    let (stride, top) = load.words.split(level.counter)?;
    let (across, corner) = top.split(columns.counter)?;
    let is_fixed = [low, high, &stride, &across, &corner].iter().all(|part| !nest.varies_in(part, root));
    if !is_fixed || stride.is_zero() || level.step.abs() != 1 {
        return None;
    }
    let mut condition = nest.is_counted(level).and(nest.is_safe_ahead_of(draft.f, &draft.site.memory, load, repeater));
    // The column must not be copied for a loop that then does not run.
    let repeats = nest.level(repeater.header).filter(|_| root.always_runs(repeater.header))?;
    condition.require(nest.usually_has_iterations(repeats));
    let mut stores = Vec::new();
    for store in nest.stores().filter(|store| nest.may_be_same_object(load, store)) {
        let picks_row = |other: &&Level| {
            nest.counter_range(other) == (low, high)
                && (store.base, store.words.split(other.counter)) == (load.base, Some((stride.clone(), top.clone())))
        };
        let row = nest.levels.iter().find(picks_row);
        stores.extend(row.map(|row| (store, row.counter)));
        condition = condition.and(match row {
            Some(row) => nest.is_counted(row).and(nest.has_distinct_rows(&stride, level)),
            None => nest.never_meet(load, store, root),
        });
    }
    (nest.outlook(&condition) == Outlook::Likely).then_some(Panel { loads: vec![load], level, stores, condition })
}

impl Panel<'_> {
    /// Whether `count` such strips could be read where they lie, using at most half of the cache lines open to them.
    fn stays_in_cache(&self, nest: &Nest, columns: &Level, count: i128, machine: Machine) -> bool {
        let stride = |level| self.loads[0].stride(level).and_then(|stride| stride.as_constant()).map(i128::abs);
        let (Some(1), Some(words), Some(rows)) = (stride(columns), stride(self.level), nest.constant_trips(self.level))
        else {
            return false;
        };
        let spacing = (4i128 << words.trailing_zeros()).max(machine.line_bytes.into());
        let lines = (i128::from(machine.l1_bytes) / spacing).max(machine.l1_ways.into());
        2 * count * rows <= lines
    }

    /// That the private array has room for the column, when there are `width` words to a row.
    pub fn condition(&self, nest: &Nest, width: usize) -> Condition {
        let (low, high) = nest.counter_range(self.level);
        let room = Polynomial::constant(PANEL_WORDS / width as u32).plus(-1) - high + low;
        self.condition.clone().and(nest.non_negative(room))
    }
}

/// The rows of the panels are interleaved in `private`, so that one pointer serves them all.
pub fn pack_panels(f: &mut Function, nest: &Nest, columns: &Level, panels: &[Panel], private: Value) {
    let mut ahead = f.split_edge(columns.lp.header, columns.body);
    for (which, panel) in panels.iter().enumerate() {
        let first_row = nest.counter_range(panel.level).0;
        let place = |b: &mut Builder, counter: Value| {
            let row = (Polynomial::symbol(counter) - first_row).times(panels.len() as i128).plus(which as i128);
            let row = row.emit(b, Type::I32);
            b.index(private, row, 4)
        };
        let model = panel.loads[0];
        let (stride, top) = model.words.split(panel.level.counter).expect("a linear subscript");
        let span = Span::of_range(&mut Builder::at_end(f, ahead), nest, panel.level);
        let after = f.split_edge(ahead, f.succs(ahead)[0]);
        let copying = NewLoop::open(f, ahead, span);
        copying.close(f, copying.body);
        f.set_jump(copying.exit, after);
        let (row, mut b) = (copying.counter, Builder::at_end(f, copying.body));
        let subscript = (&stride * &Polynomial::symbol(row) + &top).emit(&mut b, Type::I32);
        let (source, target) = (b.index(model.base, subscript, 4), place(&mut b, row));
        let word = b.load(b.f.ty(model.inst), source);
        b.store(word, target);
        ahead = after;

        for load in &panel.loads {
            let packed = place(&mut Builder::before(f, load.inst), panel.level.counter);
            f.rewrite(load.inst, Op::Load, &[packed]);
            // The rest of the private array holds anything.
            f.set_known_range(load.inst, None);
        }
        for &(store, counter) in &panel.stores {
            let mut b = Builder::before(f, store.inst);
            let packed = place(&mut b, counter);
            b.store(b.f.arg(store.inst, 0), packed);
        }
    }
}
