//! Evaluates branching recursion over two ints from the bottom up, row by row: Bird's tabulation.
//!
//! One argument, the level, moves towards a base case by at most one in each call. The other, the column, only
//! falls. A row holds the results for all columns from zero up, and is computed from the row before it. This also
//! visits arguments that the recursion never would, so every load and every look-up is checked, and if one fails the
//! original function is called after all. It has no effects, so nothing is lost but a bounded amount of time.
//!
//! ```text
//! f(i, w) = max(f(i-1, w), f(i-1, w-a[i]) + v[i])
//!     =>  for i { for w { row[w] = max(old[w], old[w-a[i]] + v[i]) } }
//! ```

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Builder, Callee, Cond, FuncId, Function, Global, Module, Op, Type, Value};

use super::shape::{branches, is_passed_on, outermost_calls};
use crate::Context;
use crate::algebra::{Linear, symbol};
use crate::analysis::{Address, Effects, subscripts};
use crate::edit::{Mapping, Region, gather_returns, retarget, self_calls};
use crate::loops::{Condition, NewLoop, Span};

const MAX_SIZE: usize = 100;
/// With fewer levels the recursion is cheap; with more, it can only be meant to visit few of the arguments.
const MIN_LEVELS: i64 = 10;
const MAX_LEVELS: i64 = 128;
const COLUMNS: u32 = 8000;
/// Each call may fill all rows where the recursion would have stopped at once, so this bounds the time that can be
/// lost. More calls share more work through `memoize` anyway.
const MAX_CALLS: u32 = 4;

struct Plan {
    level: Value,
    column: Value,
    /// From the base case towards the outermost call: 1 or -1.
    direction: i64,
    /// The level that is guessed to make no calls, as a constant, parameter or loaded global, and an offset.
    base: (Value, i64),
    /// The instructions that do not depend on the column or on a call, in order.
    per_row: Vec<Value>,
    /// For each call: whether it stays on its level, and how far to the left it looks.
    calls: BTreeMap<Value, (bool, Linear)>,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let effects = Effects::new(module);
    let outermost_calls = outermost_calls(module, &effects.calls);
    let mut changed = false;
    for id in module.function_ids().filter(|&id| effects.calls.is_recursive(id) && outermost_calls[id] <= MAX_CALLS) {
        let sites = || effects.calls.call_sites(id).iter().filter(|site| site.0 != id);
        let Some(plan) = Plan::of(&module[id], id, &module.globals) else { continue };
        let mut f = Function::clone(&module[id]);
        cx.applied(f.line(self_calls(&f, id)[0]), "recursion evaluated from the bottom up");
        let fewest_levels = if cx.options.minimum_thresholds { 1 } else { MIN_LEVELS };
        Rows::new(&mut f, &plan, id, &module.globals).write(fewest_levels);
        let by_rows = module.add_function(f);
        sites().for_each(|&(caller, call)| retarget(&mut module[caller], call, by_rows));
        changed = true;
    }
    changed
}

/// The size of the global from which a load reads a word.
fn words_behind(f: &Function, load: Value, globals: &[Global]) -> Option<u32> {
    let Op::Global(id) = f.op(Address::of(f, f.arg(load, 0)).base) else { return None };
    Some(globals[id.index()].words).filter(|&words| words > 0 && f.ty(load).bytes() == 4)
}

impl Plan {
    fn of(f: &Function, id: FuncId, globals: &[Global]) -> Option<Plan> {
        let calls = self_calls(f, id);
        let is_checkable = |inst| match f.op(inst) {
            Op::Load => words_behind(f, inst, globals).is_some(),
            Op::Call(_) => calls.contains(&inst),
            op => !matches!(op, Op::Store | Op::Switch(_)),
        };
        let is_plain = f.all_insts().count() <= MAX_SIZE && f.loops().count() == 0 && f.all_insts().all(is_checkable);
        if !is_plain || !matches!(f.ret, Type::I32 | Type::F32) || !branches(f, &calls) {
            return None;
        }
        let varying: Vec<usize> = (0..f.params().len()).filter(|&at| !is_passed_on(f, &calls, at)).collect();
        let &[x, y] = varying.as_slice() else { return None };
        let are_ints = [x, y].iter().all(|&at| f.ty(f.params()[at]) == Type::I32);
        [(x, y), (y, x)].into_iter().filter(|_| are_ints).find_map(|roles| Plan::with_roles(f, &calls, roles))
    }

    fn with_roles(f: &Function, calls: &[Value], (level_at, column_at): (usize, usize)) -> Option<Plan> {
        let (level, column) = (f.params()[level_at], f.params()[column_at]);
        let (mut per_row, mut fixed) = (Vec::new(), FxHashSet::default());
        let is_fixed =
            |fixed: &FxHashSet<Value>, value| fixed.contains(&value) || (f.op(value).is_leaf() && value != column);
        for inst in f.loops().order().iter().flat_map(|&block| f.body(block)) {
            if f.callee(inst).is_none() && f.args(inst).iter().all(|&arg| is_fixed(&fixed, arg)) {
                per_row.push(inst);
                fixed.insert(inst);
            }
        }
        let fall = |call, at: usize| Linear::of(f, f.params()[at]).plus(&Linear::of(f, f.arg(call, at)), -1);
        let steps: Vec<i32> = calls.iter().map(|&call| fall(call, level_at).as_constant()).collect::<Option<_>>()?;
        let direction =
            [1, -1].into_iter().find(|&one| steps.contains(&one) && steps.iter().all(|&s| s == one || s == 0))?;
        let describe = |(&call, &step): (&Value, &i32)| {
            let distance = fall(call, column_at);
            let may_fall = distance.as_constant().is_none_or(|by| by >= i32::from(step == 0));
            let is_regular = may_fall && distance.values().all(|value| is_fixed(&fixed, value));
            is_regular.then_some((call, (step == 0, distance)))
        };
        let calls = calls.iter().zip(&steps).map(describe).collect::<Option<_>>()?;
        let base = per_row.iter().find_map(|&test| base_level(f, test, (level, column), direction))?;
        Some(Plan { level, column, direction: direction.into(), base, per_row, calls })
    }
}

/// The first level, seen from the outermost call, for which a comparison turns out differently.
fn base_level(f: &Function, test: Value, (level, column): (Value, Value), direction: i32) -> Option<(Value, i64)> {
    let Op::Cmp(cond) = f.op(test) else { return None };
    let (x, y) = (f.arg(test, 0), f.arg(test, 1));
    let (cond, bound) = if x == level { (cond, y) } else { Some((cond.swapped(), x)).filter(|_| y == level)? };
    let is_scalar = f.op(bound) == Op::Load && matches!(f.op(f.arg(bound, 0)), Op::Global(_));
    let is_beyond = matches!((cond, direction), (Cond::Lt | Cond::Ge, 1) | (Cond::Gt | Cond::Le, -1));
    let is_known = is_scalar || (f.op(bound).is_leaf() && bound != level && bound != column);
    is_known.then_some((bound, if is_beyond { -i64::from(direction) } else { 0 }))
}

/// Writes the new body into a copy of the function, in which the old one stays until the end.
struct Rows<'a> {
    f: &'a mut Function,
    plan: &'a Plan,
    globals: &'a [Global],
    body: Vec<Block>,
    storage: Value,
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
    fn new(f: &'a mut Function, plan: &'a Plan, original: FuncId, globals: &'a [Global]) -> Self {
        let entry = f.entry();
        f.split_block(f.first_non_phi(entry));
        let body = f.loops().order()[1..].to_vec();
        let (block, give_up, params, ty) = (f.add_block(), f.add_block(), f.params().to_vec(), f.ret);
        f.set_jump(entry, block);
        let result = Builder::at_end(f, give_up).call(Callee::Func(original), ty, &params);
        f.set_return(give_up, Some(result));
        Rows { storage: f.add_slot(2 * COLUMNS), f, plan, globals, body, give_up, block }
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

    fn write(mut self, fewest_levels: i64) {
        let (plan, ty) = (self.plan, self.f.ret);
        let mut b = self.builder();
        let (bound, offset) = plan.base;
        let bound = if b.f.op(bound) == Op::Load { b.load(Type::I32, b.f.arg(bound, 0)) } else { bound };
        let base = b.add_const(bound, offset);
        let height = b.sub(plan.level, base);
        let height = b.mul_const(height, plan.direction);
        // A row should be shorter than the number of calls on a level is likely to be.
        let deep = b.f.int(16);
        let (capped, spread) = (b.binary(Op::Min, height, deep), b.shl_const(plan.column, fewest_levels / 3));
        let excess = b.lshr(spread, capped);
        let conditions = [
            b.cmp_const(Cond::Ge, height, fewest_levels),
            b.cmp_const(Cond::Le, height, MAX_LEVELS),
            b.cmp_const(Cond::Ge, plan.column, 0),
            b.cmp_const(Cond::Lt, plan.column, COLUMNS.into()),
            b.cmp_const(Cond::Eq, excess, 0),
        ];
        let pays = Condition::tests(b.f, &conditions).emit(&mut b);
        self.require(pays);

        let base_row = Row { stand_ins: [(plan.level, base)].into_iter().collect(), own: self.storage, before: None };
        self.repeat(0, plan.column, |this, column| this.write_cell(&base_row, column));
        self.repeat(1, height, |this, number| {
            let (row, zero) = (this.start_row(base, number), this.f.int(0));
            // The first column is mostly a base case, which the loop then need not test for.
            this.write_cell(&row, zero);
            this.repeat(1, plan.column, |this, column| this.write_cell(&row, column));
        });
        let top = self.row_address(height);
        let address = self.builder().index(top, plan.column, 4);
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
        let words = words_behind(self.f, load, self.globals).expect("the plan has checked all loads");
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

    fn write_cell(&mut self, row: &Row, column: Value) {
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
                    _ => look_ups.push((copy.value(inst), self.look_up(inst, row, column))),
                }
                self.f.set_jump(self.block, rest);
            }
        }
        self.block = end;
        let address = self.builder().index(row.own, column, 4);
        self.builder().store(result.expect("the function has a result"), address);
        look_ups.into_iter().for_each(|(call, found)| self.f.replace(call, found));
    }

    /// The result of a call of the old body.
    fn look_up(&mut self, call: Value, row: &Row, column: Value) -> Value {
        let ty = self.f.ret;
        let Some((before, distances)) = &row.before else {
            let never = self.f.bool(false);
            self.require(never);
            return self.f.constant(ty, 0);
        };
        let (cells, distance) = (if self.plan.calls[&call].0 { row.own } else { *before }, distances[&call]);
        let is_inside = self.builder().cmp(Cond::Le, distance, column);
        self.require(is_inside);
        let mut b = self.builder();
        let wanted = b.sub(column, distance);
        let address = b.index(cells, wanted, 4);
        b.load(ty, address)
    }
}
