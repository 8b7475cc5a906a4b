//! Turns a function with one recursive call, and work after it, into a loop that descends and a loop that returns.
//!
//! The values that the work needs wait in an array in the frame. When that is full, a real call continues with a new
//! one, so any depth works. If the work only scales the result and adds to it, it is done on the way down instead, and
//! one loop without an array is enough.

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, Callee, Cond, FuncId, Function, Lib, Type, Use, Value};

use super::recursion::{Continuation, blocks_from, gather_returns, is_passed_on, self_calls};
use super::weights::Weights;
use crate::Context;
use crate::analysis::Memory;

/// Enough for any recursion that halves an int.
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
    let saved = needed_afterwards(f, call, &rest);
    if saved.len() > MAX_SAVED || saved.iter().any(|&value| !matches!(f.ty(value), Type::I32 | Type::F32)) {
        return false;
    }
    cx.applied(f.line(call), "recursion turned into two loops");
    convert(f, call, &rest, if cx.options.minimum_thresholds { TEST_LEVELS } else { LEVELS });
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
    let commutes = |inst| f.op(inst).is_pure() || memory.effects.summary(memory.id).is_read_only();
    if f.ret != Type::I32 || !rest.iter().flat_map(|&block| f.body(block)).all(commutes) {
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
    vary_params(f, call, descend, work.end);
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

fn convert(f: &mut Function, call: Value, rest: &[Block], levels: i64) {
    let saved = needed_afterwards(f, call, rest);
    let stride = 4 * saved.len().max(1) as u32;
    let stack = f.add_slot(stride / 4 * levels as u32);
    let place = |b: &mut Builder, depth, at: usize| {
        let level = b.index(stack, depth, stride);
        b.offset(level, 4 * at as i64)
    };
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
    let mut stand_ins: FxHashMap<Value, Value> = result.map(|result| (call, result)).into_iter().collect();
    for (at, &value) in saved.iter().enumerate() {
        let address = place(&mut b, lower, at);
        stand_ins.insert(value, b.load(b.f.ty(value), address));
    }
    let work = Continuation::copy(f, rest, stand_ins);
    f.set_jump(pop, work.blocks[0]);
    arrive(f, work.end, lower, work.result);
    let (bottom, base_result) = gather_returns(f, &original);
    f.set_return(leave, result);

    let entry = f.entry();
    let descend = f.split_block(f.first_non_phi(entry));
    let zero = f.int(0);
    let depth = f.add_phi_with(descend, Type::I32, &[zero]);
    arrive(f, bottom, depth, base_result);
    let mut b = Builder::before(f, call);
    for (at, &value) in saved.iter().enumerate() {
        let address = place(&mut b, depth, at);
        b.store(value, address);
    }
    let deeper = b.add_const(depth, 1);
    let has_room = b.cmp_const(Cond::Lt, deeper, levels);
    let push = f.home(call);
    let overflow = f.split_block(call);
    f.set_branch(push, has_room, descend, overflow);
    f.hints_mut(push).odds = Some(99);
    f.set_incoming(depth, push, deeper);
    arrive(f, overflow, deeper, Some(call));
    vary_params(f, call, descend, push);
    f.remove_unreachable_blocks();
}

/// Gives the parameters the call's arguments on the edge from `push` back to `descend`.
fn vary_params(f: &mut Function, call: Value, descend: Block, push: Block) {
    let varying: Vec<usize> = (0..f.params().len()).filter(|&at| !is_passed_on(f, &[call], at)).collect();
    for at in varying {
        let param = f.params()[at];
        let phi = f.add_phi(descend, f.ty(param));
        f.replace_uses(param, phi);
        f.set_incoming(phi, f.entry(), param);
        f.set_incoming(phi, push, f.arg(call, at));
    }
}
