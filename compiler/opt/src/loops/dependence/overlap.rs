//! Whether a row of a nest may start before the rows above it have ended.
//!
//! ```text
//! row i       # # # # # # a a a a      # is done
//! row i + 1   b b b b b . . . . .      with a skew of 2, b has been done while a is yet to be
//! ```
//!
//! That keeps every dependence if no `a` touches a word of a `b`, unless both only read it. The question goes to the
//! range test, with a symbol for how many rows and one for how many columns lie between the two.

use sysyc_ir::{Entity, Value};

use crate::algebra::{Polynomial, Symbol};
use crate::loops::{Access, Bound, Condition, Level, Nest, Variant};

/// The ends of a row stay this near to zero, so that neither a skew nor a length wraps.
const MAX_COLUMN: i64 = 1 << 29;
/// Rows up to this far apart are compared one distance at a time, since stencils reach that far.
const NEAR_ROWS: i128 = 2;

/// The root of a nest, and a loop directly inside it that every iteration runs. Both step by one, either way.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub rows: &'a Level,
    pub columns: &'a Level,
}

/// Where in its row an access is made.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Before,
    Within,
    After,
}

impl Grid<'_> {
    fn part(self, access: &Access) -> Part {
        let lp = &self.columns.lp;
        if lp.contains(access.block) {
            Part::Within
        } else if lp.dominators.dominates(lp.header, access.block) {
            Part::After
        } else {
            Part::Before
        }
    }
}

impl Nest {
    /// The first and the last value of a level's counter.
    pub fn ends(&self, level: &Level) -> [&Polynomial; 2] {
        let (low, high) = self.counter_range(level);
        if level.step > 0 { [low, high] } else { [high, low] }
    }

    /// What a polynomial is some iterations of a level later, if only the counter changes it.
    pub fn later(&self, polynomial: &Polynomial, level: &Level, iterations: i128) -> Option<Polynomial> {
        if iterations == 0 {
            return Some(polynomial.clone());
        }
        let is_counter = |value| self.levels.iter().any(|other| other.counter == value);
        let is_opaque = |symbol: Symbol| !is_counter(symbol.value) && self.is_defined_in(symbol.value, &level.lp);
        let counter = Polynomial::symbol(level.counter).plus(iterations * i128::from(level.step));
        polynomial.replaced(level.counter, &counter).filter(|_| !polynomial.symbols().any(is_opaque))
    }

    /// That two accesses of one iteration touch different words.
    pub fn differ_in_one_iteration(&self, a: &Access, b: &Access) -> Condition {
        self.if_hopeful(match a.base == b.base {
            true => self.are_apart(a, b, &(a.words.clone() - &b.words), self.root(), None),
            false => self.never_meet(a, b, self.root()),
        })
    }

    /// That `count` rows may run in step, each `skew` columns behind the one above, and in any order within a step.
    /// The code before a row's columns may run once the rows above are that far ahead of its first column. The code
    /// after them may wait until the rows below are that far behind its last. The ends of the columns must vary with
    /// nothing but the row's counter.
    pub fn may_overlap(&self, grid: Grid, count: usize, skew: i128) -> Condition {
        let is_modest = |end| self.is_smaller(end, &Polynomial::constant(MAX_COLUMN), self.root());
        let mut holds = Condition::all(self.ends(grid.columns).map(is_modest));
        holds.require(self.is_counted(grid.rows).and(self.is_counted(grid.columns)));

        let (mut nest, farthest) = (self.clone(), count as i128 - 1);
        let mut rows_apart: Vec<Polynomial> = (1..=farthest.min(NEAR_ROWS)).map(Polynomial::constant).collect();
        if farthest > NEAR_ROWS {
            rows_apart.push(nest.add_symbol(Polynomial::constant(NEAR_ROWS + 1), Polynomial::constant(farthest)));
        }
        let lags: Option<Vec<Lag>> = rows_apart.iter().map(|rows| Lag::new(&mut nest, grid, rows, skew)).collect();
        let Some(lags) = lags else { return Condition::NEVER };
        for (a, b) in self.accesses.iter().flat_map(|a| self.accesses.iter().map(move |b| (a, b))) {
            let is_in_order = grid.part(a) == Part::Before || grid.part(b) == Part::After;
            if is_in_order || !(a.is_store || b.is_store) || holds.is_never() {
                continue;
            }
            let is_apart = |lag: &Lag| match lag.difference(&nest, grid, a, b) {
                Some(difference) => nest.are_apart(a, b, &difference, self.root(), None),
                None => Condition::NEVER,
            };
            holds.require(match a.base == b.base {
                true => lags.iter().fold(Condition::ALWAYS, |all, lag| all.and(is_apart(lag))),
                false => self.never_meet(a, b, self.root()),
            });
        }
        self.if_hopeful(holds)
    }

    /// A new symbol with this range. It ranks above the counters, and above the symbols that were added before.
    fn add_symbol(&mut self, low: Polynomial, high: Polynomial) -> Polynomial {
        let (symbol, rank) = (Value::new(u32::MAX as usize / 2 + self.variants.len()), self.variants.len() + 1);
        let [low, high] = [low, high].map(|value| Bound { value, holds: Condition::ALWAYS });
        self.variants.insert(symbol, Variant { home: self.root().header, rank, low, high });
        Polynomial::symbol(symbol)
    }
}

/// A lower row, seen from an upper one.
struct Lag {
    /// Its counter.
    row: Polynomial,
    first_column: Polynomial,
    /// How far the column's counter of something undone in the upper row lies from that of something done in this one.
    columns: Polynomial,
}

impl Lag {
    fn new(nest: &mut Nest, grid: Grid, rows_apart: &Polynomial, skew: i128) -> Option<Lag> {
        let row = rows_apart.times(grid.rows.step.into()) + &Polynomial::symbol(grid.rows.counter);
        let ([first, last], direction) = (nest.ends(grid.columns), grid.columns.step.into());
        let first_column = first.replaced(grid.rows.counter, &row)?;
        let most = (last.clone() - &first_column).times(direction);
        Some(Lag { row, first_column, columns: nest.add_symbol(rows_apart.times(skew), most).times(direction) })
    }

    /// The address of `a` in the upper row, less that of `b` in the lower one, wherever their order might change.
    fn difference(&self, nest: &Nest, grid: Grid, a: &Access, b: &Access) -> Option<Polynomial> {
        let primed = |level: &Level| Symbol { value: level.counter, primed: true };
        let difference = a.words.clone() - &b.words.primed(|value| nest.is_defined_in(value, nest.root()));
        let (difference, column) = (difference.replaced(primed(grid.rows), &self.row)?, grid.columns.counter);
        let behind = |ahead: Polynomial| difference.replaced(primed(grid.columns), &(ahead - &self.columns));
        match (grid.part(a), grid.part(b)) {
            (Part::Within, Part::Within) => behind(Polynomial::symbol(column)),
            (Part::After, Part::Within) => behind(nest.ends(grid.columns)[1].clone()),
            (Part::Within, _) => difference.replaced(column, &(self.first_column.clone() + &self.columns)),
            _ => Some(difference),
        }
    }
}
