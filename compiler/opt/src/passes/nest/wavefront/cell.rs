//! The work for one column of one row, and where its loads can get their words without going to memory.
//!
//! With a skew of one, `d[i-1][j]` is what the row above stored in the last step, `d[i][j-1]` what this row did, and
//! `d[i-1][j-1]` what this row loaded as `d[i-1][j]`. Within a step, no row touches a word that another one writes. So
//! only the stores of the two cells themselves could change the word in between.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Function, Op, Value};

use crate::loops::{Access, Condition, Draft, Grid, Nest};

/// An access to the same word as a load.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    pub access: Value,
    /// In which row it is made: -1, 0 or 1 rows above the load's.
    pub rows_up: isize,
    /// Whether it is made in the step before the load's.
    pub is_carried: bool,
}

pub struct Cell<'a> {
    pub grid: Grid<'a>,
    pub skew: i128,
    /// In order, without phis, jumps, and stores that the cell overwrites.
    pub insts: Vec<Value>,
    /// The phis of the columns, but for the counter.
    pub variables: Vec<Value>,
    /// The values that depend on memory or on a variable. All others follow from the row and the column.
    pub data: FxHashSet<Value>,
    /// The accesses whose addresses follow from the row and the column.
    pub moving: FxHashSet<Value>,
    pub sources: FxHashMap<Value, Source>,
    /// The loads for which all rows of a step have the same address.
    pub uniform: FxHashSet<Value>,
}

impl<'a> Cell<'a> {
    /// The loop over the columns has no branches inside.
    pub fn new(draft: &mut Draft, nest: &Nest, grid: Grid<'a>, skew: i128) -> Cell<'a> {
        let (f, lp) = (&*draft.f, &grid.columns.lp);
        let insts: Vec<Value> = lp.blocks().iter().flat_map(|&block| f.body(block)).collect();
        let variables: Vec<Value> = f.phis(lp.header).filter(|&phi| phi != grid.columns.counter).collect();
        let mut data: FxHashSet<Value> = variables.iter().copied().collect();
        for &inst in &insts {
            if f.op(inst) == Op::Load || f.args(inst).iter().any(|arg| data.contains(arg)) {
                data.insert(inst);
            }
        }
        let is_moving = |&inst: &Value| f.access(inst).is_some_and(|(pointer, _)| !data.contains(&pointer));
        let (moving, (sources, uniform)) = (insts.iter().copied().filter(is_moving).collect(), Default::default());
        let mut cell = Cell { grid, skew, insts, variables, data, moving, sources, uniform };
        let accesses: Vec<&Access> = nest.accesses.iter().filter(|access| lp.contains(access.block)).collect();
        for (at, load) in accesses.iter().enumerate().filter(|(_, access)| !access.is_store) {
            if nest.later(&load.words, grid.rows, 1).is_some_and(|words| skew == 0 && words == load.words) {
                cell.uniform.insert(load.inst);
            }
            let source = cell.find_source(draft, nest, &accesses, at);
            cell.sources.extend(source.map(|source| (load.inst, source)));
        }
        let overwritten: Vec<Value> = (0..accesses.len())
            .filter(|&at| cell.is_overwritten(&accesses[at..]))
            .map(|at| accesses[at].inst)
            .collect();
        cell.insts.retain(|inst| !overwritten.contains(inst));
        cell.moving.retain(|inst| !overwritten.contains(inst));
        cell
    }

    /// Takes the cheapest: one in the same row needs no shuffle, and one in the same step no register.
    fn find_source(&self, draft: &mut Draft, nest: &Nest, accesses: &[&Access], at: usize) -> Option<Source> {
        let load = accesses[at];
        for (rows_up, is_carried) in [(0, false), (0, true), (1, true), (1, false), (-1, false)] {
            // The first step's word is loaded ahead of the loop.
            if is_carried && !self.moving.contains(&load.inst) {
                continue;
            }
            let columns_ahead = rows_up as i128 * self.skew - i128::from(is_carried);
            let candidates = if is_carried { accesses } else { &accesses[..at] };
            for (from, other) in candidates.iter().enumerate().rev() {
                let words = nest.later(&other.words, self.grid.columns, columns_ahead);
                let words = words.and_then(|words| nest.later(&words, self.grid.rows, -(rows_up as i128)));
                let same_type = draft.f.access(other.inst).is_some_and(|(_, ty)| ty == draft.f.ty(load.inst));
                if other.base != load.base || words.as_ref() != Some(&load.words) || !same_type {
                    continue;
                }
                let is_missed_by = |between: &[&Access], access| {
                    let stores = between.iter().filter(|it| it.is_store);
                    Condition::all(stores.map(|store| nest.differ_in_one_iteration(store, access)))
                };
                let is_kept = match (is_carried, rows_up) {
                    (true, _) => is_missed_by(&accesses[from + 1..], other).and(is_missed_by(&accesses[..at], load)),
                    (false, 0) => is_missed_by(&accesses[from + 1..at], load),
                    (false, _) => Condition::ALWAYS,
                };
                if draft.require(is_kept) {
                    return Some(Source { access: other.inst, rows_up, is_carried });
                }
            }
        }
        None
    }

    /// Whether the first of these accesses is a store that a later one repeats, before anything is read from memory.
    fn is_overwritten(&self, accesses: &[&Access]) -> bool {
        let is_at_hand = |load| self.sources.get(load).is_some_and(|source| source.rows_up == 0 && !source.is_carried);
        let mut unread = accesses[1..].iter().take_while(|access| access.is_store || is_at_hand(&access.inst));
        let first = accesses[0];
        first.is_store && unread.any(|later| later.is_store && later.base == first.base && later.words == first.words)
    }

    /// Whether one of `rows` rows has to make an access itself.
    pub fn goes_to_memory(&self, access: Value, row: usize, rows: usize) -> bool {
        match self.sources.get(&access) {
            Some(source) => source.row_for(row, rows).is_none(),
            None => row == 0 || !self.uniform.contains(&access),
        }
    }

    /// In scalars, carrying a word that was only loaded takes a move and a register, and so saves nothing.
    pub fn reload_what_is_not_awaited(&mut self, f: &Function) {
        self.sources.retain(|&load, source| source.is_worth_a_scalar(f, load));
    }
}

impl Source {
    /// The row from which a load in `row` takes its word, unless that is not one of the `rows`.
    pub fn row_for(self, row: usize, rows: usize) -> Option<usize> {
        row.checked_add_signed(-self.rows_up).filter(|&from| from < rows)
    }

    pub fn is_worth_a_scalar(self, f: &Function, load: Value) -> bool {
        !self.is_carried || f.op(self.access) == Op::Store || (self.access == load && self.rows_up == 0)
    }
}

/// What a load or store leaves in its word.
pub fn word_of(f: &Function, access: Value) -> Value {
    if f.op(access) == Op::Store { f.arg(access, 0) } else { access }
}
