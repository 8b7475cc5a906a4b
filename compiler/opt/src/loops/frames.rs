//! What a recursive function may keep in its frame. Every level pays for that, so a program that fits its stack at `-O0`
//! could otherwise overflow it.

use std::cell::LazyCell;

use sysyc_ir::{FuncId, Function, Module, Op, Type, Value};

use crate::algebra::{Linear, symbol};
use crate::analysis::{CallGraph, Memory};
use crate::edit::self_calls;
use crate::loops::{Loop, register_need, value_ranges};

/// Half of a number above this is smaller than it, however it is rounded.
const TINY: i64 = 4;
/// Values that would not fit the scratch registers take room in the frame, on every level of a recursion.
pub const MAX_LIVE_IN_RECURSION: usize = 14;
/// Each reciprocal has up to four parts.
pub const MAX_RECIPROCALS_IN_RECURSION: usize = MAX_LIVE_IN_RECURSION / 4;

pub fn frame_words(f: &Function) -> u64 {
    f.used_slots().map(|(slot, _)| u64::from(f.slot_words()[slot.index()])).sum()
}

/// Whether the function keeps so many values at once that some would live in the frame.
pub fn needs_frame(f: &Function) -> bool {
    let need = |block| register_need(f, &f.inst_list(block), |value| !f.op(value).is_leaf());
    // A block's own need leaves out what only passes through it.
    let crosses_blocks = |&inst: &Value| f.users(inst).any(|user| f.home(user) != f.home(inst));
    f.blocks().map(need).any(|(shared, own)| shared + own > MAX_LIVE_IN_RECURSION)
        || f.all_insts().filter(crosses_blocks).count() > 3 * MAX_LIVE_IN_RECURSION
}

/// Whether a value that lives throughout the loop would take room on every level of a recursion.
pub fn spans_recursion(f: &Function, memory: &Memory, lp: &Loop) -> bool {
    memory.effects.calls.is_recursive(memory.id) && lp.has_calls(f)
}

/// Whether the function is recursive, and not known to have few levels because each call halves a parameter.
pub fn may_recurse_deeply(f: &Function, id: FuncId, calls: &CallGraph) -> bool {
    if !calls.is_recursive(id) || calls.is_mutually_recursive(id) {
        return calls.is_recursive(id);
    }
    let (own, ranges) = (self_calls(f, id), LazyCell::new(|| value_ranges(f)));
    let shrinks =
        |&size: &Value| own.iter().all(|&call| halves(f, call, size) && ranges.at(f, size, f.home(call)).lo > TINY);
    !f.params().iter().filter(|&&param| f.ty(param) == Type::I32).any(shrinks)
}

/// The names of the functions that may recurse deeply.
pub fn deep_recursions(module: &Module) -> Vec<&str> {
    let calls = CallGraph::new(module);
    let deep = module.function_ids().filter(|&id| may_recurse_deeply(&module[id], id, &calls));
    deep.map(|id| module[id].name.as_str()).collect()
}

/// Whether a recursive call passes half of the parameter in its place, such as `n / 2` or `n - (n + 1) / 2`.
fn halves(f: &Function, call: Value, size: Value) -> bool {
    let position = f.params().iter().position(|&param| param == size).expect("a parameter");
    let is_about = |sum: &Linear, other: &Linear| sum.distance_from(other).is_some_and(|it| it.unsigned_abs() <= 1);
    let is_half = |&value: &Value| {
        let by = |op, amount| f.as_binary_const(value, op).filter(|it| it.1 == amount);
        let whole = by(Op::Div, 2).or(by(Op::AShr, 1)).or(by(Op::LShr, 1));
        whole.is_some_and(|(whole, _)| is_about(&Linear::of(f, whole), &symbol(size)))
    };
    let passed = Linear::of(f, f.arg(call, position));
    let mut parts = passed.values().filter(is_half).map(symbol);
    parts.any(|part| is_about(&passed, &part) || is_about(&passed, &symbol(size).plus(&part, -1)))
}
