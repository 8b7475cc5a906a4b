//! Runs the two calls of a divide and conquer side by side, near the root of the recursion (Rugina and Rinard,
//! "Automatic Parallelization of Divide and Conquer Algorithms").
//!
//! ```text
//! sort(lo, hi):                       sort.top(lo, hi, depth):
//!     mid = ...                           mid = ...
//!     sort(lo, mid)           =>          if small, or depth == 0:  sort(lo, mid);  sort(mid, hi)
//!     sort(mid, hi)                       else if about even:       fork sort(mid, hi);  sort(lo, mid);  join
//!     merge(lo, mid, hi)                  else:                     sort.top(lo, mid, depth - 1);  sort.top(mid, ...)
//!                                         merge(lo, mid, hi)
//! ```
//!
//! `proof` shows that a call stays inside a section that its arguments describe. That two sections are apart is then a
//! test on the arguments, at run time.

mod counters;
mod guesses;
mod path;
mod proof;
mod shape;

use sysyc_ir::{
    Block, Builder, Callee, Concurrency, Cond, Entity, FuncId, Function, GlobalId, Lib, MAX_FORK_ARGS, Module, Op,
    Type, Value, activity,
};

use self::counters::{Copies, counters};
use self::proof::{Bounds, MAX_END, with_callees};
use self::shape::Shape;
use super::loops::start_worker;
use crate::algebra::{Effort, Interval, Polynomial};
use crate::analysis::Effects;
use crate::edit::{Mapping, Outlined, retarget, self_calls};
use crate::loops::{Condition, frame_words, needs_frame};
use crate::{Context, Refusal};

/// The fewest elements that repay a hand-off, at some 16 issue slots each.
const MIN_ELEMENTS: i64 = 1024;
/// How far down to look for an even split. It also bounds what the larger frames add to the stack.
const MAX_DEPTH: i32 = 12;
/// For all the proofs of a program together: rows of inequalities, and functions that are tried.
const MAX_EFFORT: usize = 1_000_000;
const MAX_FUNCTIONS: usize = 8;

struct Plan {
    bounds: Bounds,
    counters: Vec<GlobalId>,
    /// The function with its callees in it, so that it alone names the counters.
    flat: Function,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    if cx.machine().cores < 2 {
        return false;
    }
    let (mut effects, effort, mut changed) = (Effects::new(module), Effort::new(MAX_EFFORT), false);
    let mut candidates: Vec<FuncId> = effects.calls.bottom_up().rev().collect();
    candidates.retain(|&id| effects.calls.is_recursive(id) && !effects.calls.is_mutually_recursive(id));
    let mut tries = 0;
    for id in candidates {
        activity::set_function(&module[id].name);
        // There is one worker, so only callers that have both cores to themselves may get the new function.
        let mut callers = effects.calls.call_sites(id).to_vec();
        callers.retain(|&(caller, _)| caller != id && effects.concurrency[caller] == Concurrency::Serial);
        callers.retain(|&(caller, call)| !is_beside_worker(&module[caller], call));
        let shape = (!callers.is_empty() && tries < MAX_FUNCTIONS).then(|| Shape::of(&module[id], id));
        let Some(shape) = shape.flatten() else { continue };
        tries += 1;
        let line = shape.f.line(shape.calls[0]);
        match check(module, &effects, id, &shape, &effort) {
            Ok(plan) => {
                let least = if cx.options.minimum_thresholds { 2 } else { MIN_ELEMENTS };
                let top = add_top(module, id, shape, plan, least);
                callers.iter().for_each(|&(caller, call)| call_top(&mut module[caller], call, top));
                start_worker(module);
                cx.applied(line, "the two halves of the recursion run on two cores");
                (effects, changed) = (Effects::new(module), true);
            }
            Err(why) => cx.missed(line, format!("recursion not split between cores: {why}")),
        }
    }
    changed
}

/// Whether the call is a fork, or lies between one and its join. Its function must be serial.
fn is_beside_worker(f: &Function, call: Value) -> bool {
    let earlier = std::iter::successors(Some(call), |&inst| f.prev(inst)).filter_map(|inst| f.callee(inst));
    let mut hand_offs = earlier.filter(|callee| matches!(callee, Callee::Fork(_) | Callee::Lib(Lib::Join)));
    matches!(hand_offs.next(), Some(Callee::Fork(_)))
}

fn check(module: &Module, effects: &Effects, id: FuncId, shape: &Shape, effort: &Effort) -> Result<Plan, Refusal> {
    let (f, summary) = (&shape.f, effects.summary(id));
    if summary.io || summary.diverges {
        return Err("it makes a call that has effects");
    }
    if summary.reads.unknown || summary.writes.unknown {
        return Err("it chooses between arrays");
    }
    // The record is a pointer too.
    if f.params().iter().filter(|&&param| f.ty(param) == Type::Ptr).count() >= MAX_FORK_ARGS {
        return Err("it works on too many arrays");
    }
    let flat = with_callees(module, effects, id, module[id].clone())?;
    // With counters the worker runs `flat`, and every level of it would hold what only the callees did.
    let has_callees = flat.all_insts().count() > module[id].all_insts().count();
    let has_grown = frame_words(&flat) > frame_words(&module[id]) || (has_callees && needs_frame(&flat));
    let counters = if has_grown { Vec::new() } else { counters(module, &flat) };
    Ok(Plan { bounds: proof::bounds(module, effects, id, shape, &counters, effort)?, counters, flat })
}

fn call_top(f: &mut Function, call: Value, top: FuncId) {
    let mut args = f.args(call).to_vec();
    args.push(f.int(MAX_DEPTH));
    f.rewrite(call, Op::Call(Callee::Func(top)), &args);
}

/// Adds the function for the top of the recursion, and those that it needs.
fn add_top(module: &mut Module, id: FuncId, shape: Shape, plan: Plan, least: i64) -> FuncId {
    let (Shape { f: mut top, calls }, Plan { bounds, counters, mut flat }) = (shape, plan);
    // What was a turn of a loop may now be a call.
    for (at, &param) in top.params().iter().enumerate() {
        for f in [&mut module[id], &mut flat] {
            f.set_known_range(f.params()[at], top.known_range(param));
        }
    }
    // Later passes must be careful with a function that runs beside the worker, so the original stays serial.
    let half = add_twin(module, id, module[id].clone(), ".half");
    let copies = Copies::add(module, &counters, &mut flat);
    let twins = [half, if counters.is_empty() { half } else { add_twin(module, id, flat, ".worker") }];
    let [part_id, top_id] = [0, 1].map(|later| FuncId::new(module.functions.len() + later));

    let f = &mut top;
    f.name += ".top";
    f.current_line = f.line(calls[0]);
    let depth = f.add_param(Type::I32);
    let (head, rest) = (f.home(calls[0]), f.split_block(calls[0]));
    let [large, serial, deeper, parallel] = [(); 4].map(|()| f.add_block());
    let (is_large, is_even) = emit_tests(&mut Builder::at_end(f, head), calls, &bounds, depth, least);
    f.set_branch(head, is_large, large, serial);
    f.set_branch(large, is_even, parallel, deeper);

    let less = Builder::at_end(f, deeper).add_const(depth, -1);
    let (part, side_by_side) = emit_fork(f, parallel, calls, twins, part_id);
    copies.emit_merge(&mut Builder::at_end(f, parallel));
    let ways = [
        (serial, calls.map(|call| emit_call(f, serial, call, id, None))),
        (deeper, calls.map(|call| emit_call(f, deeper, call, top_id, Some(less)))),
        (parallel, side_by_side),
    ];
    ways.iter().for_each(|&(block, _)| f.set_jump(block, rest));
    for (at, call) in calls.into_iter().enumerate() {
        if f.ty(call) != Type::Void {
            let result = f.add_phi_with(rest, f.ty(call), &ways.map(|(_, results)| results[at]));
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
fn emit_tests(b: &mut Builder, calls: [Value; 2], bounds: &Bounds, depth: Value, least: i64) -> (Value, Value) {
    let [first, second] = calls.map(|call| bounds.of_call(b.f, call, |arg| Polynomial::of_value(b.f, arg)));
    let holds = |polynomial| Condition::non_negative(polynomial, &|_| (i32::MIN.into(), i32::MAX.into()));
    let is_large = holds((first.size() + &second.size()).plus(-least)).emit(b);
    let may_descend = b.cmp_const(Cond::Gt, depth, 0);
    let mut is_even = Condition::ALWAYS;
    for (own, other) in [(&first, &second), (&second, &first)] {
        let margins = [own.low.clone(), own.high.times(-1).plus(MAX_END), own.size()];
        is_even.require(Condition::all(margins.map(holds)));
        is_even.require(holds(own.size().times(2) - &other.size()));
    }
    is_even.require(holds(first.gap_below(&second)).or(holds(second.gap_below(&first))));
    (b.and(is_large, may_descend), is_even.emit(b))
}

fn emit_call(f: &mut Function, block: Block, model: Value, callee: FuncId, depth: Option<Value>) -> Value {
    let (args, ty): (Vec<Value>, _) = (f.args(model).iter().copied().chain(depth).collect(), f.ty(model));
    Builder::at_end(f, block).call(Callee::Func(callee), ty, &args)
}

/// Has the worker make the second call. Returns the worker's function, and the results of both calls.
fn emit_fork(
    f: &mut Function,
    block: Block,
    calls: [Value; 2],
    twins: [FuncId; 2],
    part: FuncId,
) -> (Function, [Value; 2]) {
    let apart = f.add_block();
    let second = emit_call(f, apart, calls[1], twins[1], None);
    f.set_return(apart, None);
    let outputs = Vec::from_iter((f.ty(second) != Type::Void).then_some(second));
    let outlined = Outlined::new(f, "part", &[apart], &outputs, |_| Interval::full(Type::I32));

    let b = &mut Builder::at_end(f, block);
    let arguments = outlined.emit_arguments(b, &[Mapping::default()]).remove(0);
    b.call(Callee::Fork(part), Type::Void, &arguments);
    let first = emit_call(f, block, calls[0], twins[0], None);
    let b = &mut Builder::at_end(f, block);
    b.call_lib(Lib::Join, &[]);
    let results = [first, outlined.emit_outputs(b, &arguments).value(second)];
    f.remove_blocks(&[apart]);
    (outlined.function, results)
}
