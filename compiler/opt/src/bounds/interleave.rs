//! Runs several independent iterations in lockstep, for an out-of-order core.
//!
//! Such a core overlaps iterations by itself, but only those that fit its window. Where one iteration is a long chain
//! of slow instructions, as after fusion, the window fills up with instructions that wait. So each instruction is
//! followed at once by its copies for the next iterations. What depends on an earlier iteration through a variable
//! comes after that, one iteration at a time. The original loop runs the iterations that are left over.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Args, Builder, Function, Machine, Op, Type, Value};

use super::perfect::plain_level;
use super::short_of;
use crate::Context;
use crate::analysis::dependence::{Axis, Condition, Level, Nest, Outlook};
use crate::analysis::{Memory, Ranges};
use crate::transform::{Loop, Mapping};

/// The core hides a chain of this many cycles, as it takes that long to fill the window.
const HIDDEN_LATENCY: u32 = 28;
const MEMORY_LATENCY: u32 = 4;
const FLOAT_LATENCY: u32 = 4;
const MAX_FACTOR: usize = 4;
const MAX_INTERLEAVED_SIZE: usize = 240;
const MIN_TRIPS: u32 = 24;
/// Registers kept for counters and for code around the loop.
const SPARE_REGISTERS: usize = 4;

struct Plan {
    level: Level,
    /// The instructions that no earlier iteration feeds, and the others.
    free: Vec<Value>,
    chained: Vec<Value>,
    factor: usize,
    is_independent: Condition,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    if cx.machine().in_order {
        return false;
    }
    let loops = Loop::all(f);
    let ranges = std::cell::LazyCell::new(|| Ranges::new(f));
    let with_condition = |plan: Plan| {
        let lp = &plan.level.lp;
        let nest = Nest::new(f, &loops, lp, (memory, &ranges, lp.preheader(f))).ok()?;
        let is_independent = nest.independence(lp, &Axis { levels: vec![plan.level.clone()] });
        (nest.outlook(&is_independent) != Outlook::Hopeless).then_some(Plan { is_independent, ..plan })
    };
    let plans: Vec<Plan> = loops.iter().filter_map(|lp| with_condition(plan(f, lp, cx)?)).collect();
    for plan in &plans {
        cx.applied(plan.level.lp.line(f), format!("{} iterations interleaved", plan.factor));
        interleave(f, plan);
    }
    !plans.is_empty()
}

fn plan(f: &Function, lp: &Loop, cx: &Context) -> Option<Plan> {
    let is_plain = lp.blocks().len() == 2 && f.body(lp.header).count() == 1 && !f.hints(lp.header).unrolled;
    let level = is_plain.then(|| plain_level(f, lp)).flatten()?;
    if f.users(f.arg(f.terminator(lp.header), 0)).count() > 1 || lp.size(f) > MAX_INTERLEAVED_SIZE / 2 {
        return None;
    }
    let mut carried: FxHashSet<Value> = f.phis(lp.header).filter(|&phi| phi != level.counter).collect();
    // A chained access must keep its place among the others of its iteration, so all later ones are chained too.
    let mut is_memory_chained = false;
    let (chained, free): (Vec<Value>, Vec<Value>) = f.body(level.body).partition(|&inst| {
        let is_access = f.access(inst).is_some();
        let is_chained = f.args(inst).iter().any(|arg| carried.contains(arg)) || is_access && is_memory_chained;
        is_memory_chained |= is_chained && is_access;
        is_chained && carried.insert(inst)
    });
    let is_long = level.counted.constant_back_edges(f).is_none_or(|trips| trips >= MIN_TRIPS);
    let is_slow = latency(f, &free, cx.machine()) > HIDDEN_LATENCY.max(latency(f, &chained, cx.machine()));
    if !(is_long && is_slow || cx.options.minimum_thresholds) {
        return None;
    }
    let fits = |&factor: &usize| {
        factor * lp.size(f) <= MAX_INTERLEAVED_SIZE && has_registers(f, &level, &free, factor, cx.machine())
    };
    let factor = [MAX_FACTOR, 2].into_iter().find(fits)?;
    Some(Plan { level, free, chained, factor, is_independent: Condition::NEVER })
}

/// The cycles of the longest chain among instructions of one block.
fn latency(f: &Function, insts: &[Value], machine: Machine) -> u32 {
    let mut ready: FxHashMap<Value, u32> = FxHashMap::default();
    for &inst in insts {
        let divisor = f.args(inst).get(1).and_then(|&divisor| f.as_const(divisor));
        let own = match f.op(inst) {
            Op::Div | Op::Rem if divisor.is_some_and(|constant| constant.count_ones() == 1) => 4,
            Op::Div => 3 + machine.multiply_cost,
            Op::Rem => 4 + 2 * machine.multiply_cost,
            Op::FDiv => machine.divide_cost,
            Op::Mul => machine.multiply_cost,
            Op::Load => MEMORY_LATENCY,
            Op::FAdd | Op::FSub | Op::FMul | Op::IntToFloat | Op::FloatToInt => FLOAT_LATENCY,
            Op::Index(_) => 0,
            _ => 1,
        };
        ready.insert(inst, own + f.args(inst).iter().filter_map(|arg| ready.get(arg)).max().unwrap_or(&0));
    }
    ready.into_values().max().unwrap_or(0)
}

/// Whether `factor` copies of the values that are live at one time fit beside the pointers and invariants.
fn has_registers(f: &Function, level: &Level, free: &[Value], factor: usize, machine: Machine) -> bool {
    let operands = f.body(level.body).flat_map(|inst| f.args(inst).iter().copied());
    let shared: FxHashSet<Value> = operands.filter(|&it| f.block_of(it) != Some(level.body)).collect();
    [(false, machine.int_registers), (true, machine.float_registers)].into_iter().all(|(is_float, registers)| {
        let is_in_class = |value: Value| f.ty(value).is_float() == is_float;
        let is_own = |&value: &Value| {
            f.block_of(value) == Some(level.body) && is_in_class(value) && !matches!(f.op(value), Op::Index(_))
        };
        let is_used_later = |&inst: &Value| f.users(inst).any(|user| !free.contains(&user));
        let mut live: FxHashSet<Value> = free.iter().copied().filter(is_own).filter(is_used_later).collect();
        let mut most = live.len();
        for inst in free.iter().rev() {
            live.remove(inst);
            live.extend(f.args(*inst).iter().copied().filter(is_own));
            most = most.max(live.len());
        }
        let fixed = shared.iter().filter(|&&value| is_in_class(value)).count();
        factor * most + fixed + SPARE_REGISTERS <= registers as usize
    })
}

fn interleave(f: &mut Function, plan: &Plan) {
    let (level, lp) = (&plan.level, &plan.level.lp);
    let (preheader, phis) = (lp.preheader(f), f.phi_list(lp.header));
    let b = &mut Builder::at_end(f, preheader);
    let (trips, is_independent) = (level.emit_trips(b), plan.is_independent.emit(b));
    let (whole, none) = (b.and_const(trips, -(plan.factor as i64)), b.f.constant(Type::I64, 0));
    let whole = b.select(is_independent, whole, none);
    let limit = level.emit_counter_after(b, whole);

    let header = f.split_edge(preheader, lp.header);
    let (rest, body) = (f.split_edge(header, lp.header), f.add_block());
    f.current_line = lp.line(f);
    f.set_jump(body, header);
    let mut state = Vec::new();
    for &phi in &phis {
        let initial = f.incoming(phi, rest);
        state.push(f.add_phi_with(header, f.ty(phi), &[initial, initial]));
        f.set_incoming(phi, rest, state[state.len() - 1]);
    }
    let counter = f.incoming(level.counter, rest);
    let test = Builder::at_end(f, header).cmp(short_of(level), counter, limit);
    f.set_branch(header, test, body, rest);

    let nexts = emit_body(&mut Builder::at_end(f, body), plan, &phis, &state);
    state.iter().zip(nexts).for_each(|(&phi, next)| f.set_incoming(phi, body, next));
    f.hints_mut(header).unrolled = true;
    f.hints_mut(lp.header).remainder = true;
}

/// `state` holds what the header's phis are in the first of the iterations. Returns what they are after the last.
fn emit_body(b: &mut Builder, plan: &Plan, phis: &[Value], state: &[Value]) -> Vec<Value> {
    let level = &plan.level;
    let counter = phis.iter().zip(state).find(|pair| *pair.0 == level.counter).map_or(level.counter, |pair| *pair.1);
    let mut copies = vec![Mapping::default(); plan.factor];
    for (at, copy) in copies.iter_mut().enumerate() {
        copy.values.insert(level.counter, b.add_const(counter, at as i64 * i64::from(level.step)));
    }
    for &inst in &plan.free {
        copies.iter_mut().for_each(|copy| emit_copy(b, inst, copy));
    }
    let mut state = state.to_vec();
    for copy in &mut copies {
        copy.values.extend(phis.iter().copied().zip(state).filter(|&(phi, _)| phi != level.counter));
        plan.chained.iter().for_each(|&inst| emit_copy(b, inst, copy));
        state = phis.iter().map(|&phi| copy.value(level.lp.next(b.f, phi))).collect();
    }
    state
}

fn emit_copy(b: &mut Builder, inst: Value, copy: &mut Mapping) {
    let args: Args = b.f.args(inst).iter().map(|&arg| copy.value(arg)).collect();
    copy.values.insert(inst, b.emit(b.f.op(inst), b.f.ty(inst), &args));
}
