//! Writes the loops that fill the rows, with a copy of the function's body for each cell.

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, Callee, Cond, Function, Op, Type, Value};

use super::{Plan, words_behind};
use crate::algebra::{Linear, symbol};
use crate::analysis::{Memory, subscripts};
use crate::edit::{Mapping, Region, gather_returns};
use crate::loops::{Condition, NewLoop, Span};

/// With more levels, the recursion can only be meant to visit few of the arguments.
const MAX_LEVELS: i64 = 128;
const COLUMNS: u32 = 8000;

/// Writes the new body into a copy of the function, in which the old one stays until the end.
pub(super) struct Rows<'a> {
    f: &'a mut Function,
    plan: &'a Plan,
    memory: &'a Memory<'a>,
    body: Vec<Block>,
    storage: Value,
    /// The column of each row's first cell, if the columns rise.
    top: Option<Value>,
    /// Calls the original function.
    give_up: Block,
    /// Where the next code goes. It has no terminator.
    block: Block,
}

/// What the cells of one row share.
struct Row {
    /// The level, and the values that are computed once for the row.
    stand_ins: FxHashMap<Value, Value>,
    own: Value,
    /// The row before, and for each call how far to the left it looks. The base row has neither.
    before: Option<(Value, FxHashMap<Value, Value>)>,
}

impl<'a> Rows<'a> {
    pub fn new(f: &'a mut Function, plan: &'a Plan, memory: &'a Memory<'a>) -> Self {
        let entry = f.entry();
        f.split_block(f.first_non_phi(entry));
        let body = f.loops().order()[1..].to_vec();
        let (block, give_up, params, ty) = (f.add_block(), f.add_block(), f.params().to_vec(), f.ret);
        f.set_jump(entry, block);
        let result = Builder::at_end(f, give_up).call(Callee::Func(memory.id), ty, &params);
        f.set_return(give_up, Some(result));
        let top = plan.top.as_ref().map(|top| emit_given(&mut Builder::at_end(f, block), top));
        Rows { storage: f.add_slot(2 * COLUMNS), f, plan, memory, top, body, give_up, block }
    }

    fn builder(&mut self) -> Builder<'_> {
        Builder::at_end(self.f, self.block)
    }

    fn require(&mut self, condition: Value) {
        let next = self.f.add_block();
        self.f.set_branch(self.block, condition, next, self.give_up);
        self.f.hints_mut(self.block).odds = Some(99);
        self.block = next;
    }

    /// Writes a loop from `first` up to and including `last`.
    fn repeat(&mut self, first: i32, last: Value, write_body: impl FnOnce(&mut Self, Value)) {
        let span = Span { start: self.f.int(first), limit: self.builder().add_const(last, 1), step: 1 };
        let new = NewLoop::open(self.f, self.block, span);
        self.block = new.body;
        write_body(self, new.counter);
        new.close(self.f, self.block);
        self.block = new.exit;
    }

    /// The column of a cell, and likewise the cell of a column.
    fn mirrored(&mut self, value: Value) -> Value {
        self.top.map_or(value, |top| self.builder().sub(top, value))
    }

    pub fn write(mut self, fewest_levels: i64) {
        let (plan, ty) = (self.plan, self.f.ret);
        let last = self.mirrored(plan.column);
        let mut b = self.builder();
        let base = emit_given(&mut b, &plan.base);
        let height = b.sub(plan.level, base);
        let height = b.mul_const(height, plan.direction);
        // A row should be shorter than the number of calls on a level is likely to be.
        let deep = b.f.int(16);
        let (capped, spread) = (b.binary(Op::Min, height, deep), b.shl_const(last, fewest_levels / 3));
        let excess = b.lshr(spread, capped);
        let conditions = [
            b.cmp_const(Cond::Ge, height, fewest_levels),
            b.cmp_const(Cond::Le, height, MAX_LEVELS),
            b.cmp_const(Cond::Ge, last, 0),
            b.cmp_const(Cond::Lt, last, COLUMNS.into()),
            b.cmp_const(Cond::Eq, excess, 0),
        ];
        let pays = Condition::tests(b.f, &conditions).emit(&mut b);
        self.require(pays);

        let base_row = Row { stand_ins: [(plan.level, base)].into_iter().collect(), own: self.storage, before: None };
        self.repeat(0, last, |this, cell| this.write_cell(&base_row, cell));
        self.repeat(1, height, |this, number| {
            let (row, zero) = (this.start_row(base, number), this.f.int(0));
            // The first cell is mostly a base case, which the loop then need not test for.
            this.write_cell(&row, zero);
            this.repeat(1, last, |this, cell| this.write_cell(&row, cell));
        });
        let top = self.row_address(height);
        let address = self.builder().index(top, last, 4);
        let result = self.builder().load(ty, address);
        self.f.set_return(self.block, Some(result));
        self.f.remove_unreachable_blocks();
    }

    fn row_address(&mut self, number: Value) -> Value {
        let (storage, mut b) = (self.storage, self.builder());
        let parity = b.and_const(number, 1);
        b.index(storage, parity, 4 * COLUMNS)
    }

    fn start_row(&mut self, base: Value, number: Value) -> Row {
        let (plan, mut b) = (self.plan, self.builder());
        let (distance, previous) = (b.mul_const(number, plan.direction), b.add_const(number, -1));
        let mut known = Mapping::of([(plan.level, b.add(base, distance))]);
        for &inst in &plan.per_row {
            if self.f.op(inst) == Op::Load {
                self.check_load(inst, &known);
            }
            known.emit(&mut self.builder(), inst);
        }
        let mut distances = FxHashMap::default();
        for (&call, (stays, distance)) in &plan.calls {
            let distance = distance.substituted(|value| symbol(known.value(value))).emit(&mut self.builder());
            let falls = self.builder().cmp_const(Cond::Ge, distance, (*stays).into());
            self.require(falls);
            distances.insert(call, distance);
        }
        Row {
            stand_ins: known.values,
            own: self.row_address(number),
            before: Some((self.row_address(previous), distances)),
        }
    }

    /// Requires a load of the old body to be in bounds.
    fn check_load(&mut self, load: Value, copy: &Mapping) {
        let words = words_behind(self.f, self.memory, load).expect("the plan has checked all loads");
        let mut bytes = self.f.constant(Type::I64, 0);
        for step in subscripts(self.f, self.f.arg(load, 0)).collect::<Vec<_>>() {
            let (value, mut b) = (copy.value(step.value), self.builder());
            let wide = if b.f.ty(value) == Type::I32 { b.sext(value) } else { value };
            let scaled = b.mul_const(wide, step.stride.into());
            bytes = b.add(scaled, bytes);
        }
        let is_inside = self.builder().cmp_const(Cond::ULt, bytes, 4 * i64::from(words));
        self.require(is_inside);
    }

    fn write_cell(&mut self, row: &Row, cell: Value) {
        let column = self.mirrored(cell);
        let result = self.evaluate(row, cell, column);
        let address = self.builder().index(row.own, cell, 4);
        self.builder().store(result, address);
    }

    /// Writes a copy of the old body, and gives its result.
    fn evaluate(&mut self, row: &Row, cell: Value, column: Value) -> Value {
        let mut stand_ins = row.stand_ins.clone();
        stand_ins.insert(self.plan.column, column);
        let copy = Region::capture(self.f, &self.body).paste(self.f, stand_ins);
        self.f.set_jump(self.block, copy.block(self.body[0]));
        let blocks: Vec<Block> = self.body.iter().map(|&block| copy.block(block)).collect();
        let (end, result) = gather_returns(self.f, &blocks);
        let insts: Vec<Value> = self.body.iter().flat_map(|&block| self.f.insts(block)).collect();
        let mut look_ups = Vec::new();
        for inst in insts.into_iter().filter(|inst| !row.stand_ins.contains_key(inst)) {
            if matches!(self.f.op(inst), Op::Load | Op::Call(_)) {
                let head = self.f.home(copy.value(inst));
                let rest = self.f.split_block(copy.value(inst));
                self.block = self.f.add_block();
                self.f.set_jump(head, self.block);
                match self.f.op(inst) {
                    Op::Load => self.check_load(inst, &copy),
                    _ => look_ups.push((copy.value(inst), self.look_up(inst, &copy, row, cell))),
                }
                self.f.set_jump(self.block, rest);
            }
        }
        self.block = end;
        look_ups.into_iter().for_each(|(call, found)| self.f.replace(call, found));
        result.expect("the function has a result")
    }

    /// The result of a call of the old body.
    fn look_up(&mut self, call: Value, copy: &Mapping, row: &Row, cell: Value) -> Value {
        let ty = self.f.ret;
        let Some((before, distances)) = &row.before else {
            let never = self.f.bool(false);
            self.require(never);
            return self.f.constant(ty, 0);
        };
        let (cells, distance) = (if self.plan.calls[&call].0 { row.own } else { *before }, distances[&call]);
        let is_inside = self.builder().cmp(Cond::Le, distance, cell);
        let [inside, outside, join] = [(); 3].map(|()| self.f.add_block());
        self.f.set_branch(self.block, is_inside, inside, outside);
        self.f.hints_mut(self.block).odds = Some(99);
        let mut b = Builder::at_end(self.f, inside);
        let wanted = b.sub(cell, distance);
        let address = b.index(cells, wanted, 4);
        let found = b.load(ty, address);
        self.f.set_jump(inside, join);

        // A call that steps off the row should meet a base case, so it is evaluated like one of the base row.
        let [level, column] = [self.plan.level, self.plan.column].map(|param| {
            let position = self.f.params().iter().position(|&other| other == param).expect("a parameter");
            copy.value(self.f.arg(call, position))
        });
        let stand_ins = [(self.plan.level, level)].into_iter().collect();
        self.block = outside;
        let beyond = self.evaluate(&Row { stand_ins, own: row.own, before: None }, cell, column);
        self.f.set_jump(self.block, join);
        self.block = join;
        self.f.add_phi_with(join, ty, &[found, beyond])
    }
}

/// Computes a sum of constants, parameters and scalar globals.
fn emit_given(b: &mut Builder, sum: &Linear) -> Value {
    let reload = |value| symbol(if b.f.op(value) == Op::Load { b.load(Type::I32, b.f.arg(value, 0)) } else { value });
    sum.substituted(reload).emit(b)
}
