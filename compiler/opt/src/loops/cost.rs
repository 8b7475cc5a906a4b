//! What code costs. Every figure comes from the `Machine`, and so from the target's model. All that is added here is
//! what the later passes will make of an instruction, and how the costs of several add up.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Cost, Function, Machine, Op, Type, Value};

use crate::edit::vector_type;
use crate::loops::{Level, Loop, Nest};

/// What is taken for the work of a function that is called, in issue slots.
const CALLEE_SLOTS: u32 = 130;

/// The steps of a scalar `Div` or `Rem` by a reciprocal that was computed ahead of the loop.
fn by_reciprocal(op: Op, machine: Machine) -> &'static [Op] {
    use Op::*;
    match op {
        Div => &[Shl, Mul, AShr, Add],
        _ if machine.widening_multiply => &[Shl, Mul, AShr, Sub, Mul],
        _ => &[Mul, Mul, And, Sub],
    }
}

/// The cycles by which that is faster than the divider.
pub fn reciprocal_gain(op: Op, machine: Machine) -> u32 {
    machine.cost(op, Type::I32).latency.saturating_sub(total(machine, by_reciprocal(op, machine), Type::I32).latency)
}

fn total(machine: Machine, steps: &[Op], ty: Type) -> Cost {
    let costs = || steps.iter().map(|&op| machine.cost(op, ty));
    Cost { latency: costs().map(|cost| cost.latency).sum(), slots: costs().map(|cost| cost.slots).sum() }
}

pub fn touches_vectors(f: &Function, inst: Value) -> bool {
    f.args(inst).iter().chain([&inst]).any(|&value| f.ty(value).is_vector())
}

/// The cost of an instruction as it stands.
pub fn cost(f: &Function, inst: Value, machine: Machine) -> Cost {
    cost_as(f, inst, touches_vectors(f, inst), machine)
}

/// Like `cost`, for the instruction in its vector or its scalar form. An address is taken to be part of its access.
pub fn cost_as(f: &Function, inst: Value, is_wide: bool, machine: Machine) -> Cost {
    use Op::*;
    let (op, own) = (f.op(inst), f.access(inst).map_or(f.ty(inst), |(_, ty)| ty));
    let ty = vector_type(own).filter(|_| is_wide).unwrap_or(own);
    let constant = f.args(inst).get(1).and_then(|&right| f.as_const(right));
    let is_power = constant.is_some_and(|it| it.unsigned_abs().is_power_of_two());
    // A guess, which needs no analysis of the loops.
    let is_invariant = |value| f.block_of(value) != f.block_of(inst) && f.op(value) != Op::Phi;
    let has_twin = || f.users(f.arg(inst, 0)).take(16).any(|it| f.op(it) == Rem && f.args(it) == f.args(inst));
    let steps: &[Op] = match op {
        // A remainder computes its quotient on the way.
        Div if has_twin() => &[],
        Index(_) | Jump => &[],
        PtrAdd if constant.is_some() => &[],
        Mul if is_power => &[Shl],
        // One instruction gives the high half of a vector's product with a constant.
        MulHi if is_wide && constant.is_some() => &[Mul],
        Div | Rem if is_power => &[AShr, LShr, Add, AShr],
        Div if constant.is_some() || is_wide => &[Mul, AShr, AShr, Sub],
        Rem if constant.is_some() || is_wide => &[Mul, AShr, AShr, Sub, Mul, Sub],
        Div | Rem if is_invariant(f.arg(inst, 1)) && reciprocal_gain(op, machine) > 0 => by_reciprocal(op, machine),
        _ => &[op],
    };
    total(machine, steps, ty)
}

/// The issue slots that running some instructions takes, with what their calls do.
pub fn work(f: &Function, insts: impl Iterator<Item = Value>, machine: Machine) -> u32 {
    insts.map(|inst| cost(f, inst, machine).slots + if f.callee(inst).is_some() { CALLEE_SLOTS } else { 0 }).sum()
}

/// The issue slots that some instructions take. A divider is blocked for long, but others issue meanwhile.
#[derive(Clone, Copy, Default)]
pub struct Load {
    issued: u32,
    dividing: u32,
}

impl Load {
    pub fn of(op: Op, cost: Cost, machine: Machine) -> Load {
        let divides = |ty| matches!(op, Op::Div | Op::Rem | Op::FDiv) && cost.slots >= machine.cost(op, ty).slots;
        match divides(if op == Op::FDiv { Type::F32 } else { Type::I32 }) {
            true => Load { issued: 1, dividing: cost.slots },
            false => Load { issued: cost.slots, dividing: 0 },
        }
    }

    /// If none of them waits for another.
    pub fn cycles(self, machine: Machine) -> f32 {
        self.issued.max(self.dividing) as f32 / machine.issue_width as f32
    }
}

impl std::iter::Sum for Load {
    fn sum<I: Iterator<Item = Load>>(loads: I) -> Load {
        loads.fold(Load::default(), |a, b| Load { issued: a.issued + b.issued, dividing: a.dividing + b.dividing })
    }
}

/// The cycle in which each result is ready, for instructions in order. With a `source`, only chains from that count.
fn ready_times(f: &Function, insts: &[Value], source: Option<Value>, machine: Machine) -> FxHashMap<Value, u32> {
    ready_times_by(f, insts, source, |inst| cost(f, inst, machine).latency)
}

fn ready_times_by(
    f: &Function,
    insts: &[Value],
    source: Option<Value>,
    latency: impl Fn(Value) -> u32,
) -> FxHashMap<Value, u32> {
    let mut ready = FxHashMap::from_iter(source.map(|source| (source, 0)));
    for &inst in insts {
        let start =
            f.args(inst).iter().filter_map(|arg| ready.get(arg).copied()).max().or(source.is_none().then_some(0));
        ready.extend(start.map(|start| (inst, start + latency(inst))));
    }
    ready
}

/// The cycles of the longest chain among instructions in order.
pub fn critical_path(f: &Function, insts: &[Value], machine: Machine) -> u32 {
    ready_times(f, insts, None, machine).into_values().max().unwrap_or(0)
}

/// The cycles from one value to another, through instructions in order and in their vector or their scalar form.
pub fn chain_time(f: &Function, insts: &[Value], (from, to): (Value, Value), is_wide: bool, machine: Machine) -> u32 {
    let latency = |inst| cost_as(f, inst, is_wide, machine).latency;
    ready_times_by(f, insts, Some(from), latency).remove(&to).unwrap_or(0)
}

/// The most cycles that one iteration waits for a value of the last.
pub fn recurrence_time(f: &Function, lp: &Loop, machine: Machine) -> u32 {
    let insts: Vec<Value> = lp.insts(f).skip(f.phis(lp.header).count()).collect();
    f.phis(lp.header)
        .filter_map(|phi| ready_times(f, &insts, Some(phi), machine).remove(&lp.next(f, phi)))
        .max()
        .unwrap_or(0)
}

/// Of the values that `counts`, for instructions in order: how many come from elsewhere, and the most of their own that
/// are live at one time.
pub fn register_need(f: &Function, insts: &[Value], counts: impl Fn(Value) -> bool) -> (usize, usize) {
    let inside: FxHashSet<Value> = insts.iter().copied().collect();
    let is_used_later = |&inst: &Value| f.users(inst).any(|user| !inside.contains(&user) || f.op(user) == Op::Phi);
    let mut live: FxHashSet<Value> = insts.iter().copied().filter(|&inst| counts(inst)).filter(is_used_later).collect();
    let (mut shared, mut most) = (FxHashSet::default(), live.len());
    for &inst in insts.iter().rev().filter(|&&inst| f.op(inst) != Op::Phi) {
        live.remove(&inst);
        let is_shift = matches!(f.op(inst), Op::Shl | Op::LShr | Op::AShr);
        for &arg in f.args(inst).iter().filter(|&&arg| counts(arg) && (!is_shift || f.as_const(arg).is_none())) {
            (if inside.contains(&arg) { &mut live } else { &mut shared }).insert(arg);
        }
        most = most.max(live.len());
    }
    (shared.len(), most)
}

/// The bytes of cache that one iteration would bring in, if this loop were the innermost. It is never zero.
pub fn traffic(nest: &Nest, level: &Level, machine: Machine) -> u32 {
    let is_innermost = |block| nest.loops.iter().any(|lp| lp.is_innermost() && lp.contains(block));
    let strides = nest.accesses.iter().filter(|access| is_innermost(access.block)).map(|it| it.stride(level));
    let words = strides.map(|stride| stride.and_then(|it| it.as_constant()).map_or(u128::MAX, i128::unsigned_abs));
    4 + words.map(|words| words.saturating_mul(4).min(machine.line_bytes.into()) as u32).sum::<u32>()
}
