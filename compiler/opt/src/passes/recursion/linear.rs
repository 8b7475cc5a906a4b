//! Turns a function with one recursive call, and work after it, into a loop that descends and a loop that returns.
//!
//! An argument that takes constant steps, or is halved, is worked out again from the depth. Other values that the work
//! needs wait in an array in the frame. When that is full, a real call continues with a new one, so any depth works.
//! If the work only scales the result and adds to it, it is done on the way down instead, and one loop is enough.
//!
//! ```text
//! f(n) { if (base) B; r = f(n - 1); W }      =>      while (!base) { push; n -= 1 }  B;  while (pushed) { pop; W }
//! ```

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, Callee, Cond, FuncId, Function, Lib, Op, Type, Use, Value};

use super::shape::{Continuation, blocks_from, is_passed_on};
use crate::Context;
use crate::algebra::Linear;
use crate::analysis::{Memory, Weights};
use crate::edit::{gather_returns, self_calls};
use crate::loops::{Recurrence, emit_after};

/// Enough for any recursion that divides an int.
const LEVELS: i64 = 34;
const TEST_LEVELS: i64 = 3;
const MAX_SAVED: usize = 6;
const MAX_SIZE: usize = 300;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let Some(call) = sole_call(f, memory.id) else { return false };
    let after = f.split_block(f.next(call).expect("a call is no terminator"));
    let rest = blocks_from(f, after);
    if let Some(factor) = factor_of_result(f, memory, call, &rest) {
        cx.applied(f.line(call), "recursion turned into a loop with a sum and a scale");
        accumulate(f, call, &rest, factor);
        return true;
    }
    let (derived, saved): (Vec<Value>, Vec<Value>) =
        needed_afterwards(f, call, &rest).into_iter().partition(|&value| Descent::of(f, call, value).is_some());
    if saved.len() > MAX_SAVED || saved.iter().any(|&value| !matches!(f.ty(value), Type::I32 | Type::F32)) {
        return false;
    }
    // The array pays for itself only if every level of the recursion uses it.
    if !saved.is_empty() && memory.effects.calls.is_mutually_recursive(memory.id) {
        return false;
    }
    cx.applied(f.line(call), "recursion turned into two loops");
    let levels = if cx.options.minimum_thresholds { TEST_LEVELS } else { LEVELS };
    let array = f.add_slot(levels as u32 * saved.len() as u32);
    convert(f, call, &rest, &Stack { array, levels, saved, derived });
    true
}

fn sole_call(f: &Function, id: FuncId) -> Option<Value> {
    let &[call] = self_calls(f, id).as_slice() else { return None };
    let has_storage =
        f.used_slots().next().is_some() || f.all_insts().any(|i| f.callee(i) == Some(Callee::Lib(Lib::Malloc)));
    let keeps_pointers =
        (0..f.params().len()).all(|at| f.ty(f.params()[at]) != Type::Ptr || is_passed_on(f, &[call], at));
    let is_simple = !has_storage && keeps_pointers && f.all_insts().count() <= MAX_SIZE;
    let returns = f.blocks().any(|block| f.succs(block).is_empty());
    (is_simple && returns && f.loops().block_depth(f.home(call)) == 0).then_some(call)
}

/// The factor, if all that `rest` does is return a multiple of the call's result plus something else.
fn factor_of_result(f: &mut Function, memory: &Memory, call: Value, rest: &[Block]) -> Option<i32> {
    let summary = memory.effects.summary(memory.id);
    let commutes = |inst| f.op(inst).is_pure() || summary.is_read_only();
    // On the way down, the work would come before a timer call of a deeper level.
    if f.ret != Type::I32 || summary.timer || !rest.iter().flat_map(|&block| f.body(block)).all(commutes) {
        return None;
    }
    // In a copy, no path from a base case joins in.
    let work = Continuation::copy(f, rest, Default::default());
    let weights = Weights::new(f, call, &work.blocks, |_| None);
    let factor = weights.zip(work.result).map(|(weights, result)| weights.of(result));
    f.remove_blocks(&work.blocks);
    factor
}

/// The function's result is `sum + scale * rest`, where the rest is what the current level returns.
fn accumulate(f: &mut Function, call: Value, rest: &[Block], factor: i32) {
    let original: Vec<Block> = f.blocks().collect();
    let (zero, one) = (f.int(0), f.int(1));
    let work = Continuation::copy(f, rest, [(call, zero)].into_iter().collect());
    let (bottom, base_result) = gather_returns(f, &original);
    let descend = f.split_block(f.first_non_phi(f.entry()));
    let [sum, scale] = [zero, one].map(|start| f.add_phi_with(descend, Type::I32, &[start]));
    let add_scaled = |f: &mut Function, block: Block, result: Option<Value>| {
        let mut b = Builder::at_end(f, block);
        let scaled = b.mul(result.expect("the function gives an int"), scale);
        b.add(sum, scaled)
    };
    let total = add_scaled(f, bottom, base_result);
    f.set_return(bottom, Some(total));

    let next_sum = add_scaled(f, work.end, work.result);
    let next_scale = Builder::at_end(f, work.end).mul_const(scale, factor.into());
    f.set_jump(f.home(call), work.blocks[0]);
    f.set_jump(work.end, descend);
    f.set_incoming(sum, work.end, next_sum);
    f.set_incoming(scale, work.end, next_scale);
    vary_params(f, call, descend, work.end, None);
    f.remove_unreachable_blocks();
    f.remove(call);
}

/// The values from before the call that `rest` uses, and that differ from level to level.
fn needed_afterwards(f: &Function, call: Value, rest: &[Block]) -> Vec<Value> {
    let varying_params = (0..f.params().len()).filter(|&at| !is_passed_on(f, &[call], at)).map(|at| f.params()[at]);
    let earlier = f.all_insts().filter(|&inst| inst != call && !rest.contains(&f.home(inst)));
    let is_in_rest = |&used: &Use| rest.contains(&f.use_block(used));
    varying_params.chain(earlier).filter(|&value| f.uses(value).iter().any(is_in_rest)).collect()
}

/// How a parameter changes from one level to the next.
enum Descent {
    Step(i32),
    Shrinking(Recurrence),
}

impl Descent {
    fn of(f: &Function, call: Value, param: Value) -> Option<Descent> {
        let Op::Param(position) = f.op(param) else { return None };
        let next = Some(f.arg(call, position as usize)).filter(|&next| f.ty(next) == Type::I32)?;
        let step = Linear::of(f, next).distance_from(&Linear::of(f, param)).map(Descent::Step);
        step.or_else(|| {
            Recurrence::shrinking(f, param, next).filter(|how| !how.needs_division()).map(Descent::Shrinking)
        })
    }

    fn emit(&self, b: &mut Builder, param: Value, depth: Value) -> Value {
        match self {
            &Descent::Step(step) => emit_after(b, param, &Linear::constant(step), depth),
            Descent::Shrinking(recurrence) => recurrence.emit(b, param, depth),
        }
    }
}

/// The values that the work needs on each level.
struct Stack {
    array: Value,
    levels: i64,
    saved: Vec<Value>,
    /// Parameters that have a `Descent`.
    derived: Vec<Value>,
}

impl Stack {
    fn address(&self, b: &mut Builder, depth: Value, position: usize) -> Value {
        let level = b.index(self.array, depth, 4 * self.saved.len() as u32);
        b.offset(level, 4 * position as i64)
    }

    /// Gives whether there is room for the next level too.
    fn push(&self, b: &mut Builder, depth: Value) -> Value {
        for (position, &value) in self.saved.iter().enumerate() {
            let address = self.address(b, depth, position);
            b.store(value, address);
        }
        if self.saved.is_empty() { b.f.bool(true) } else { b.cmp_const(Cond::Lt, depth, self.levels - 1) }
    }

    /// Gives a stand-in for each value.
    fn pop(&self, b: &mut Builder, call: Value, depth: Value) -> FxHashMap<Value, Value> {
        let mut stand_ins = FxHashMap::default();
        for (position, &value) in self.saved.iter().enumerate() {
            let address = self.address(b, depth, position);
            stand_ins.insert(value, b.load(b.f.ty(value), address));
        }
        for &param in &self.derived {
            stand_ins.extend(Descent::of(b.f, call, param).map(|descent| (param, descent.emit(b, param, depth))));
        }
        stand_ins
    }
}

fn convert(f: &mut Function, call: Value, rest: &[Block], stack: &Stack) {
    let original: Vec<Block> = f.blocks().collect();
    let (unwind, pop, leave) = (f.add_block(), f.add_block(), f.add_block());
    let pending = f.add_phi(unwind, Type::I32);
    let result = (f.ret != Type::Void).then(|| f.add_phi(unwind, f.ret));
    let arrive = |f: &mut Function, from: Block, depth: Value, value: Option<Value>| {
        f.set_jump(from, unwind);
        f.set_incoming(pending, from, depth);
        result.zip(value).inspect(|&(phi, value)| f.set_incoming(phi, from, value));
    };

    let is_done = Builder::at_end(f, unwind).cmp_const(Cond::Eq, pending, 0);
    f.set_branch(unwind, is_done, leave, pop);
    let mut b = Builder::at_end(f, pop);
    let lower = b.add_const(pending, -1);
    let mut stand_ins = stack.pop(&mut b, call, lower);
    stand_ins.extend(result.map(|result| (call, result)));
    let work = Continuation::copy(f, rest, stand_ins);
    f.set_jump(pop, work.blocks[0]);
    arrive(f, work.end, lower, work.result);
    let (bottom, base_result) = gather_returns(f, &original);
    f.set_return(leave, result);

    let (descend, zero) = (f.split_block(f.first_non_phi(f.entry())), f.int(0));
    let depth = f.add_phi_with(descend, Type::I32, &[zero]);
    arrive(f, bottom, depth, base_result);
    let mut b = Builder::before(f, call);
    let (has_room, deeper) = (stack.push(&mut b, depth), b.add_const(depth, 1));
    let (push, overflow) = (f.home(call), f.split_block(call));
    if f.as_const(has_room).is_some() {
        f.set_jump(push, descend);
    } else {
        f.set_branch(push, has_room, descend, overflow);
        f.hints_mut(push).odds = Some(99);
    }
    f.set_incoming(depth, push, deeper);
    arrive(f, overflow, deeper, Some(call));
    vary_params(f, call, descend, push, Some(pop));
    f.remove_unreachable_blocks();
}

/// Gives the parameters the call's arguments on the edge from `latch` back to `descend`. The block `outermost` keeps
/// seeing those of the outermost call.
fn vary_params(f: &mut Function, call: Value, descend: Block, latch: Block, outermost: Option<Block>) {
    let varying: Vec<usize> = (0..f.params().len()).filter(|&at| !is_passed_on(f, &[call], at)).collect();
    for at in varying {
        let param = f.params()[at];
        let phi = f.add_phi(descend, f.ty(param));
        f.replace_uses_where(param, phi, |f, used| f.block_of(used.user) != outermost);
        f.set_incoming(phi, f.entry(), param);
        f.set_incoming(phi, latch, f.arg(call, at));
    }
}
