//! Whether the code before and after the loop can do without the rows that the table no longer gets.

use std::collections::BTreeSet;

use sysyc_ir::{Block, Builder, Callee, Cond, Function, Lib, Op, Type, Value};

use super::Shape;
use crate::Refusal;
use crate::algebra::{Interval, Linear};
use crate::analysis::{Address, subscripts};
use crate::loops::{Condition, Level, Nest, Site};

const MAX_FIXED_COLUMNS: usize = 4;

/// What the rest of `main` does with the table.
#[derive(Default)]
pub struct Surroundings {
    pub fixed_columns: BTreeSet<i64>,
    /// The other stores before the loop, each to a fixed row.
    early_stores: Vec<Value>,
    /// Where each read after the loop starts, and its block.
    late_reads: Vec<(Value, Block)>,
}

impl Surroundings {
    pub(super) fn of(f: &Function, nest: &Nest, shape: &Shape) -> Result<Surroundings, Refusal> {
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
    pub(super) fn emit_check(
        &self,
        f: &mut Function,
        site: &Site,
        rows: &Level,
        shape: &Shape,
    ) -> Result<Condition, Refusal> {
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
