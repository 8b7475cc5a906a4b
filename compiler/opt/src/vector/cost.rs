//! Weighs a vector loop against the scalar one, by writing it out and adding up its instructions.
//!
//! Costs are in issue slots of a two-wide core whose vector unit and load path are half as wide as a vector.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Function, LANES, Machine, Op, Type, Value};

use super::group;
use super::operands::Setup;
use super::plan::Plan;
use super::skeleton::{Progress, Request};
use crate::analysis::Counted;
use crate::transform::Loop;

const SLOTS_PER_CYCLE: u32 = 2;
/// The count, the guards and the branches around a vector loop, and one run-time check.
const ENTRY_COST: u32 = 16;
const CHECK_COST: u32 = 6;
/// A loop's own step, comparison and branch. Unrolling all but removes them, so they are not counted.
const LOOP_COST: u32 = 3;
/// A vector loop must cost no more than this percentage of the scalar one.
const WORTHWHILE_PERCENT: u32 = 85;
/// How often, in percent, a branch on data is taken to be mispredicted.
const MISPREDICTED_PERCENT: u32 = 12;
/// Interleaving stops at this many instructions.
const MAX_INTERLEAVED: usize = 320;

pub struct Estimate {
    /// For `LANES` iterations.
    scalar: u32,
    vector: u32,
    pub parts: usize,
    /// Shorter loops do not earn what it costs to start and finish the vector loop.
    pub min_iterations: usize,
}

impl Estimate {
    pub fn of(f: &mut Function, plan: &Plan, counted: &Counted, machine: Machine) -> Estimate {
        let (ready, entry) = (f.add_block(), f.add_block());
        let (mut setup, start) = (Setup::new(f, plan, ready), Progress::start(f, plan.body.lp));
        let trial = group::emit(f, &mut setup, Request { entry, from: &start, end: start.iterations, parts: 1 });
        let mut blocks = vec![trial.header, trial.latch];
        blocks.dedup();
        let insts: Vec<Value> = blocks.iter().flat_map(|&block| f.insts(block)).collect();
        let cost_of = |inst| cost(f, inst, machine, |value| !insts.contains(&value));
        let wide_cost = |blocks: &[Block]| -> u32 {
            blocks.iter().flat_map(|&block| f.insts(block)).filter(|&inst| touches_vectors(f, inst)).map(cost_of).sum()
        };
        let cycles = plan.components.iter().filter(|component| component.is_cycle);
        let serial = cycles.map(|cycle| longest_path(f, plan.body.lp, &cycle.insts, None, machine)).max().unwrap_or(0);
        let scalar = scalar_cost(f, plan, machine).max(LANES as u32 * serial.max(recurrence(f, plan.body.lp, machine)));
        let work = insts.iter().copied().map(cost_of).sum::<u32>().saturating_sub(LOOP_COST);
        let vector = work.max(LANES as u32 * serial + wide_cost(&blocks) / 4);
        let checks = (plan.checks().count() + plan.dependences.crossings.len()) as u32;
        let overhead = ENTRY_COST + CHECK_COST * checks + wide_cost(&[ready, entry, trial.done]);
        let groups = overhead.div_ceil(scalar.saturating_sub(vector).max(1)) as usize;
        let parts = interleaving(f, plan, &insts, counted, machine);
        f.remove_blocks(&[&[ready, entry, trial.done], &blocks[..]].concat());
        Estimate { scalar, vector, parts, min_iterations: groups * LANES }
    }

    pub fn gain(&self) -> i64 {
        i64::from(self.scalar) - i64::from(self.vector)
    }

    pub fn pays(&self) -> bool {
        self.vector * 100 <= self.scalar * WORTHWHILE_PERCENT
    }
}

fn touches_vectors(f: &Function, inst: Value) -> bool {
    f.args(inst).iter().chain([&inst]).any(|&value| f.ty(value).is_vector())
}

/// How many slots an instruction keeps its unit busy.
pub fn cost(f: &Function, inst: Value, machine: Machine, is_invariant: impl Fn(Value) -> bool) -> u32 {
    cost_as(f, inst, touches_vectors(f, inst), machine, is_invariant)
}

/// Like `cost`, for the instruction in its vector or its scalar form.
pub fn cost_as(
    f: &Function,
    inst: Value,
    is_wide: bool,
    machine: Machine,
    is_invariant: impl Fn(Value) -> bool,
) -> u32 {
    let divide = SLOTS_PER_CYCLE * machine.divide_cost;
    let by_constant = f.args(inst).get(1).and_then(|&right| f.as_const(right));
    match (f.op(inst), is_wide) {
        (Op::Phi | Op::Jump | Op::Bitcast, _) => 0,
        (Op::PtrAdd, _) if by_constant.is_some() => 0,
        (Op::FDiv, true) => 2 * divide,
        (Op::MulHi, true) if by_constant.is_none() => 6,
        (Op::Load | Op::Reduce(_) | Op::PopCount, true) => 4,
        (Op::Div | Op::Rem, true) => 8,
        (_, true) => 2,
        (Op::FDiv, _) => divide,
        (Op::Div | Op::Rem, _) if by_constant.is_some_and(|by| by.abs().count_ones() == 1) => 4,
        (Op::Div, _) if is_invariant(f.arg(inst, 1)) => 6,
        (Op::Rem, _) if is_invariant(f.arg(inst, 1)) => 8,
        (Op::Div | Op::Rem, _) => divide,
        (Op::Load | Op::Store | Op::Mul | Op::Min | Op::Max | Op::Abs, _) => 2,
        (Op::FAdd | Op::FSub | Op::FMul | Op::FCmp(_) | Op::IntToFloat | Op::FloatToInt, _) => 2,
        _ => 1,
    }
}

/// How many slots pass until a scalar result can be used.
fn latency(f: &Function, lp: &Loop, inst: Value, machine: Machine) -> u32 {
    let cycles = match f.op(inst) {
        Op::Phi => 0,
        Op::Div | Op::Rem if f.block_of(f.arg(inst, 1)) != f.block_of(inst) && lp.is_invariant(f, f.arg(inst, 1)) => {
            2 * machine.multiply_cost + 2
        }
        Op::Div | Op::Rem | Op::FDiv => machine.divide_cost + 3,
        Op::Mul | Op::Load => machine.multiply_cost,
        Op::FAdd | Op::FSub | Op::FMul => 4,
        _ => 1,
    };
    SLOTS_PER_CYCLE * cycles
}

/// The longest chain through the instructions; with `ends`, from the first of those to the second.
fn longest_path(f: &Function, lp: &Loop, insts: &[Value], ends: Option<[Value; 2]>, machine: Machine) -> u32 {
    let mut ready = FxHashMap::from_iter(ends.map(|[from, _]| (from, 0)));
    for &inst in insts {
        let start = f.args(inst).iter().filter_map(|arg| ready.get(arg).copied()).max();
        ready.extend(start.or(ends.is_none().then_some(0)).map(|start| (inst, start + latency(f, lp, inst, machine))));
    }
    ready.into_iter().filter(|&(inst, _)| ends.is_none_or(|[_, to]| inst == to)).map(|(_, at)| at).max().unwrap_or(0)
}

/// The longest wait of one scalar iteration for a value of the last.
pub fn recurrence(f: &Function, lp: &Loop, machine: Machine) -> u32 {
    let insts: Vec<Value> = lp.insts(f).skip(f.phis(lp.header).count()).collect();
    f.phis(lp.header).map(|phi| longest_path(f, lp, &insts, Some([phi, lp.next(f, phi)]), machine)).max().unwrap_or(0)
}

/// Addresses are left out, as they become pointers that step, and a conditional block counts half.
fn scalar_cost(f: &Function, plan: &Plan, machine: Machine) -> u32 {
    let lp = plan.body.lp;
    let is_free = |inst| {
        let is_computed_from = |user| !plan.body.steps.contains_key(&user) && plan.body.contains(f, user);
        plan.body.steps.contains_key(&inst) && (f.ty(inst) == Type::Ptr || !f.users(inst).any(is_computed_from))
    };
    let block_cost = |&block: &Block| {
        let counted = f.insts(block).filter(|&inst| !is_free(inst));
        let work: u32 = counted.map(|inst| cost(f, inst, machine, |value| lp.is_invariant(f, value))).sum();
        let forks = f.succs(block).iter().filter(|&&succ| lp.contains(succ)).count() > 1;
        let missed = if forks { SLOTS_PER_CYCLE * machine.mispredict_cost * MISPREDICTED_PERCENT / 100 + 1 } else { 0 };
        LANES as u32 * (work + missed) / if lp.always_runs(block) { 1 } else { 2 }
    };

    lp.blocks().iter().map(block_cost).sum::<u32>().saturating_sub(LANES as u32 * (LOOP_COST - 1))
}

/// As many parts as the dependences, the registers and the number of iterations allow.
fn interleaving(f: &Function, plan: &Plan, insts: &[Value], counted: &Counted, machine: Machine) -> usize {
    let (shared, own) = vector_registers(f, insts);
    let iterations = counted.constant_back_edges(f).map_or(usize::MAX, |edges| edges as usize + 1);
    let most = plan.dependences.max_parts.min(if plan.has_lanewise_steps() { 2 } else { usize::MAX });
    let fits = |&parts: &usize| {
        shared + parts * own <= machine.float_registers as usize
            && parts * insts.len() <= MAX_INTERLEAVED
            && parts * LANES <= iterations
    };
    (1..=most.ilog2()).map(|level| 1 << level).rfind(fits).unwrap_or(1)
}

/// How many vectors the instructions keep in registers throughout, and the most that are live besides.
fn vector_registers(f: &Function, insts: &[Value]) -> (usize, usize) {
    let inside: FxHashSet<Value> = insts.iter().copied().collect();
    let (mut shared, mut live) = (FxHashSet::default(), FxHashSet::default());
    let mut most = 0;
    let (phis, others): (Vec<Value>, Vec<Value>) = insts.iter().partition(|&&inst| f.op(inst) == Op::Phi);
    let is_vector = |value: &&Value| f.ty(**value).is_vector();
    live.extend(phis.iter().flat_map(|&phi| f.args(phi)).filter(is_vector).filter(|arg| inside.contains(arg)));
    for inst in others.into_iter().rev() {
        live.remove(&inst);
        let is_shift = matches!(f.op(inst), Op::Shl | Op::LShr | Op::AShr);
        for &arg in f.args(inst).iter().filter(is_vector).filter(|&&arg| !is_shift || f.as_const(arg).is_none()) {
            (if inside.contains(&arg) { &mut live } else { &mut shared }).insert(arg);
        }
        most = most.max(live.len());
    }
    (shared.len(), most)
}
