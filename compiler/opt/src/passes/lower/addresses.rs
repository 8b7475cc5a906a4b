//! Rebuilds each address as its base, then its subscripts from the least to the most changeable, then a small
//! constant. Neighbours such as `a[i - 1]` and `a[i + 1]` then share a pointer, and invariant parts can be hoisted.
//!
//! Taking `c` out of a subscript `x + c` is exact: a valid subscript is far from wrapping, and so then is `x`.

use rustc_hash::FxHashMap;
use sysyc_ir::{Builder, Function, Loops, Machine, Op, Type, Value};

use crate::Context;
use crate::algebra::{Linear, symbol};
use crate::analysis::{Subscript, subscripts};
use crate::edit::remove_if_unused;

/// Offsets within half of this fit any load or store.
const OFFSET_SPAN: i64 = 512;
const MAX_CONSTANT: u32 = 1 << 28;

/// What is left of an address without its constants.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Variable {
    base: Value,
    /// (subscript, stride)
    terms: Vec<(Linear, u32)>,
}

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let loops = f.loops();
    let split_access = |inst| Some((inst, split(f, &loops, f.access(inst)?.0)));
    let accesses: Vec<(Value, (Variable, i64))> = f.all_insts().filter_map(split_access).collect();
    let mut spread: FxHashMap<&Variable, (i64, i64)> = FxHashMap::default();
    for (_, (variable, offset)) in &accesses {
        let (low, high) = spread.entry(variable).or_insert((*offset, *offset));
        (*low, *high) = (*offset.min(low), *offset.max(high));
    }
    let mut changed = false;
    for (inst, (variable, offset)) in &accesses {
        let at = f.args(*inst).len() - 1;
        let (old, is_alone) = (f.arg(*inst, at), spread[variable].0 == spread[variable].1);
        let is_shared = !is_alone || will_step(f, &loops, *inst, variable);
        let new = emit(&mut Builder::before(f, *inst), cx.machine(), variable, *offset, is_shared);
        let (kept, dropped) = if is_same_pointer(f, old, new) { (old, new) } else { (new, old) };
        changed |= kept != old;
        f.set_arg(*inst, at, kept);
        remove_if_unused(f, dropped);
    }
    changed
}

fn is_same_pointer(f: &Function, old: Value, new: Value) -> bool {
    let steps = |pointer| subscripts(f, pointer).map(|step| (step.value, step.stride));
    steps(old).eq(steps(new))
}

fn split(f: &Function, loops: &Loops, pointer: Value) -> (Variable, i64) {
    let (mut variable, mut offset) = (Variable { base: pointer, terms: Vec::new() }, 0i64);
    for Subscript { array, value, stride } in subscripts(f, pointer) {
        if f.ty(value) == Type::I32 {
            let subscript = without_constant(f, value);
            offset = offset.wrapping_add(i64::from(subscript.constant) * i64::from(stride));
            variable
                .terms
                .extend((!subscript.terms.is_empty()).then_some((Linear { constant: 0, ..subscript }, stride)));
        } else if let Some(bytes) = f.as_const(value) {
            offset = offset.wrapping_add(bytes);
        } else {
            break;
        }
        variable.base = array;
    }
    let depth = |value: Value| f.block_of(value).map_or(0, |block| loops.block_depth(block));
    variable.terms.sort_by_key(|(subscript, stride)| (subscript.values().map(depth).max(), std::cmp::Reverse(*stride)));
    (variable, offset)
}

/// The subscript as a sum whose constant can be taken out, opened no further than that needs.
fn without_constant(f: &Function, subscript: Value) -> Linear {
    let holds_constant = |value: Value| {
        let sum = Linear::of(f, value);
        sum.constant != 0 && sum.terms.len() <= 3 && (value == subscript || f.as_binary_const(value, Op::Add).is_some())
    };
    let sum = Linear::expanding(f, subscript, holds_constant);
    if sum.constant.unsigned_abs() < MAX_CONSTANT || sum.terms.is_empty() { sum } else { symbol(subscript) }
}

/// Whether strength reduction is likely to make a counter of the pointer.
fn will_step(f: &Function, loops: &Loops, access: Value, variable: &Variable) -> bool {
    let Some(id) = loops.innermost(f.home(access)).filter(|&id| loops.children(id).is_empty()) else { return false };
    let is_counter = |value: Value| f.op(value) == Op::Phi && f.home(value) == loops.header(id);
    variable.terms.iter().any(|(subscript, _)| {
        subscript.values().flat_map(|term| Linear::of(f, term).terms).any(|term| is_counter(term.0))
    })
}

fn emit(b: &mut Builder, machine: Machine, variable: &Variable, mut offset: i64, is_shared: bool) -> Value {
    let mut terms = variable.terms.clone();
    // A load that can scale a register by itself has no room for a constant too.
    if let Some((subscript, 4)) = terms.last_mut().filter(|_| machine.indexed_addressing && !is_shared) {
        if offset % 4 == 0 && offset.unsigned_abs() < MAX_CONSTANT.into() {
            subscript.constant = (std::mem::take(&mut offset) / 4) as i32;
        }
    }
    let near = match terms.len() {
        0 => offset,
        _ if (-OFFSET_SPAN / 2..i64::from(machine.max_offset) / 2).contains(&offset) => offset,
        _ => offset.wrapping_add(OFFSET_SPAN / 2).rem_euclid(OFFSET_SPAN) - OFFSET_SPAN / 2,
    };
    let mut pointer = b.offset(variable.base, offset.wrapping_sub(near));
    for (subscript, stride) in &terms {
        let subscript = subscript.emit(b);
        pointer = b.index(pointer, subscript, *stride);
    }
    b.offset(pointer, near)
}
