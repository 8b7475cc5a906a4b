//! Writes the function for the top of a recursion, which chooses how to make the two calls.

use sysyc_ir::{Block, Builder, Callee, Cond, Entity, FuncId, Function, Lib, Module, Op, Type, Value};

use super::Plan;
use super::copies::{Copies, Window};
use super::counters::Sums;
use super::proof::{Bounds, MAX_END};
use super::shape::{Shape, Test};
use crate::algebra::{Interval, Polynomial};
use crate::edit::{Mapping, Outlined, retarget, self_calls};
use crate::loops::Condition;

/// How far down to look for an even split. It also bounds what the larger frames add to the stack.
const MAX_DEPTH: i32 = 12;

pub fn call_top(f: &mut Function, call: Value, top: FuncId) {
    let mut args = f.args(call).to_vec();
    args.push(f.int(MAX_DEPTH));
    f.rewrite(call, Op::Call(Callee::Func(top)), &args);
}

/// The two calls in the function for the top of the recursion, which stand for all ways of making them.
#[derive(Clone, Copy)]
struct Calls {
    insts: [Value; 2],
    tests: [Option<Test>; 2],
}

/// A block in which both calls have been made, and their results.
type Way = (Block, [Value; 2]);

/// Adds the function for the top of the recursion, and those that it needs.
pub fn add_top(module: &mut Module, id: FuncId, shape: Shape, plan: Plan, least: i64) -> FuncId {
    let (Shape { f: mut top, calls, tests }, Plan { bounds, counters, copies, mut flat }) = (shape, plan);
    let calls = Calls { insts: calls, tests };
    // What was a turn of a loop may now be a call.
    for (at, &param) in top.params().iter().enumerate() {
        for f in [&mut module[id], &mut flat] {
            f.set_known_range(f.params()[at], top.known_range(param));
        }
    }
    // Later passes must be careful with a function that runs beside the worker, so the original stays serial.
    let half = add_twin(module, id, module[id].clone(), ".half");
    let sums = Sums::add(module, &counters, &mut flat);
    let copies = copies.map(|plan| Copies::add(module, id, plan));
    copies.iter().for_each(|copies| copies.adapt(&mut flat, id));
    let on_worker = if counters.is_empty() && copies.is_none() { half } else { add_twin(module, id, flat, ".worker") };
    let [part_id, top_id] = [0, 1].map(|later| FuncId::new(module.functions.len() + later));

    let f = &mut top;
    f.name += ".top";
    f.current_line = f.line(calls.insts[0]);
    let depth = f.add_param(Type::I32);
    let (head, rest) = (f.home(calls.insts[0]), f.split_block(calls.insts[0]));
    let [large, serial, deeper, parallel] = [(); 4].map(|()| f.add_block());
    let b = &mut Builder::at_end(f, head);
    let sections = calls.insts.map(|call| bounds.of_call(b.f, call, |arg| Polynomial::of_value(b.f, arg)));
    let (is_large, is_even) = emit_tests(b, calls, &sections, copies.as_ref(), (depth, least));
    f.set_branch(head, is_large, large, serial);
    f.set_branch(large, is_even, parallel, deeper);

    let less = Builder::at_end(f, deeper).add_const(depth, -1);
    let mut ways = vec![calls.emit_both(f, serial, id, &[]), calls.emit_both(f, deeper, top_id, &[less])];
    let b = &mut Builder::at_end(f, parallel);
    let [low, size] = [&sections[1].low, &sections[1].size()].map(|it| it.emit(b, Type::I32));
    let copies = copies.as_ref().map(|copies| (copies, Window { low, size }));
    let (part, results) = calls.emit_fork(f, parallel, [half, on_worker], part_id, copies);
    let mut merged = parallel;
    if let Some((copies, window)) = copies {
        let [again, merge] = [(); 2].map(|()| f.add_block());
        let has_failed = copies.failure.emit_is_set(&mut Builder::at_end(f, parallel));
        f.set_branch(parallel, has_failed, again, merge);
        ways.push((again, [results[0], emit_call(f, again, calls.insts[1], id, &[])]));
        merged = copies.emit_merge(f, merge, window);
    }
    sums.emit_merge(&mut Builder::at_end(f, merged));
    ways.push((merged, results));

    ways.iter().for_each(|&(block, _)| f.set_jump(block, rest));
    for (at, call) in calls.insts.into_iter().enumerate() {
        if f.ty(call) != Type::Void {
            let results: Vec<Value> = ways.iter().map(|(_, results)| results[at]).collect();
            let result = f.add_phi_with(rest, f.ty(call), &results);
            f.replace_uses(call, result);
        }
        f.remove(call);
    }
    module.add_function(part);
    module.add_function(top)
}

/// Adds a version of the function `id` that calls itself.
fn add_twin(module: &mut Module, id: FuncId, mut twin: Function, suffix: &str) -> FuncId {
    let twin_id = FuncId::new(module.functions.len());
    twin.name += suffix;
    self_calls(&twin, id).into_iter().for_each(|call| retarget(&mut twin, call, twin_id));
    module.add_function(twin)
}

/// Computes whether the two calls are worth sharing at all, and whether they can and should run side by side.
fn emit_tests(
    b: &mut Builder,
    calls: Calls,
    [first, second]: &[Bounds; 2],
    copies: Option<&Copies>,
    (depth, least): (Value, i64),
) -> (Value, Value) {
    let holds = |polynomial| Condition::non_negative(polynomial, &|_| (i32::MIN.into(), i32::MAX.into()));
    let mut is_large = holds((first.size() + &second.size()).plus(-least));
    is_large.require(Condition::Holds(b.cmp_const(Cond::Gt, depth, 0)));
    let mut is_even = Condition::ALWAYS;
    for (own, other) in [(first, second), (second, first)] {
        let margins = [own.low.clone(), own.high.times(-1).plus(MAX_END), own.size()];
        is_even.require(Condition::all(margins.map(holds)));
        is_even.require(holds(own.size().times(2) - &other.size()));
    }
    is_even.require(holds(first.gap_below(second)).or(holds(second.gap_below(first))));
    let mut others: Vec<Value> =
        calls.tests.iter().flatten().map(|&(test, truth)| if truth { test } else { b.not(test) }).collect();
    if let Some(copies) = copies {
        let has_failed = copies.failure.emit_is_set(b);
        is_large.require(Condition::Holds(b.not(has_failed)));
        others.extend(copies.margins(second).into_iter().map(|margin| holds(margin).emit(b)));
    }
    let is_even = is_even.emit(b);
    (is_large.emit(b), others.into_iter().fold(is_even, |x, y| b.and(x, y)))
}

fn emit_call(f: &mut Function, block: Block, model: Value, callee: FuncId, more: &[Value]) -> Value {
    let (args, ty) = ([f.args(model), more].concat(), f.ty(model));
    Builder::at_end(f, block).call(Callee::Func(callee), ty, &args)
}

impl Calls {
    /// Makes one after the other, each if its test says so.
    fn emit_both(self, f: &mut Function, mut block: Block, callee: FuncId, more: &[Value]) -> Way {
        let results = [0, 1].map(|at| {
            let Some((test, truth)) = self.tests[at] else { return emit_call(f, block, self.insts[at], callee, more) };
            let (made, next) = (f.add_block(), f.add_block());
            let (if_true, if_false) = if truth { (made, next) } else { (next, made) };
            f.set_branch(std::mem::replace(&mut block, next), test, if_true, if_false);
            f.set_jump(made, next);
            emit_call(f, made, self.insts[at], callee, more)
        });
        (block, results)
    }

    /// Has the worker make the second call. Returns the worker's function, and the results of both calls.
    fn emit_fork(
        self,
        f: &mut Function,
        block: Block,
        twins: [FuncId; 2],
        part: FuncId,
        copies: Option<(&Copies, Window)>,
    ) -> (Function, [Value; 2]) {
        let (apart, mut more) = (f.add_block(), Vec::new());
        if let Some((copies, window)) = copies {
            copies.emit_fill(&mut Builder::at_end(f, apart), window);
            more = vec![window.low, window.size];
        }
        let second = emit_call(f, apart, self.insts[1], twins[1], &more);
        f.set_return(apart, None);
        let outputs = Vec::from_iter((f.ty(second) != Type::Void).then_some(second));
        let outlined = Outlined::new(f, "part", &[apart], &outputs, |_| Interval::full(Type::I32));

        let b = &mut Builder::at_end(f, block);
        let arguments = outlined.emit_arguments(b, &[Mapping::default()]).remove(0);
        b.call(Callee::Fork(part), Type::Void, &arguments);
        let first = emit_call(f, block, self.insts[0], twins[0], &[]);
        let b = &mut Builder::at_end(f, block);
        b.call_lib(Lib::Join, &[]);
        let results = [first, outlined.emit_outputs(b, &arguments).value(second)];
        f.remove_blocks(&[apart]);
        (outlined.function, results)
    }
}
