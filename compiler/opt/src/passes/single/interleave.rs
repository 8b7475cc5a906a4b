//! Runs several independent iterations in lockstep, for an out-of-order core.
//!
//! Such a core overlaps iterations by itself, but only those that fit its window. Where one iteration is a long chain
//! of slow instructions, as after fusion, the window fills up with instructions that wait. So each instruction is
//! followed at once by its copies for the next iterations. What depends on an earlier iteration through a variable
//! comes after that, one iteration at a time. The original loop runs the iterations that are left over.
//!
//! ```text
//! for i { a(i); b(i); c(i) }      =>      for i by 2 { a(i); a(i+1); b(i); b(i+1); c(i); c(i+1) }
//! ```

use std::cell::LazyCell;

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Function, Machine, Op, Type, Value};

use crate::Context;
use crate::algebra::round_down;
use crate::analysis::Memory;
use crate::edit::Mapping;
use crate::loops::{
    Condition, Detour, Facts, Level, Loop, Nest, NewLoop, Span, critical_path, plain_level, register_need, value_ranges,
};

/// The core hides a chain of this many cycles, as it takes that long to fill the window.
const HIDDEN_LATENCY: u32 = 28;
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
    let ranges = LazyCell::new(|| value_ranges(f));
    let with_condition = |plan: Plan| {
        let lp = &plan.level.lp;
        let nest = Nest::new(f, &loops, lp, Facts::new(memory, &ranges, lp.preheader(f))).ok()?;
        Some(Plan { is_independent: nest.level_independence(&plan.level)?, ..plan })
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
    let is_slow = critical_path(f, &free, cx.machine()) > HIDDEN_LATENCY.max(critical_path(f, &chained, cx.machine()));
    if !(is_long && is_slow || cx.options.minimum_thresholds) {
        return None;
    }
    let fits = |&factor: &usize| {
        factor * lp.size(f) <= MAX_INTERLEAVED_SIZE && has_registers(f, &level, &free, factor, cx.machine())
    };
    let factor = [MAX_FACTOR, 2].into_iter().find(fits)?;
    Some(Plan { level, free, chained, factor, is_independent: Condition::NEVER })
}

/// Whether `factor` copies of the values that are live at one time fit beside the pointers and invariants.
fn has_registers(f: &Function, level: &Level, free: &[Value], factor: usize, machine: Machine) -> bool {
    [(false, machine.int_registers), (true, machine.float_registers)].into_iter().all(|(is_float, registers)| {
        let is_address = |value| f.block_of(value) == Some(level.body) && matches!(f.op(value), Op::Index(_));
        let counts = |value: Value| f.ty(value).is_float() == is_float && !is_address(value);
        let ((fixed, _), (_, most)) =
            (register_need(f, &f.inst_list(level.body), counts), register_need(f, free, counts));
        factor * most + fixed + SPARE_REGISTERS <= registers as usize
    })
}

fn interleave(f: &mut Function, plan: &Plan) {
    let (level, lp) = (&plan.level, &plan.level.lp);
    let (mut detour, phis, start) = (Detour::open(f, lp), f.phi_list(lp.header), level.start(f));
    let b = &mut Builder::at_end(f, detour.block);
    let (trips, is_independent) = (level.emit_trips(b), plan.is_independent.emit(b));
    let (whole, none) = (round_down(b, trips, plan.factor as i64), b.f.constant(Type::I64, 0));
    let whole = b.select(is_independent, whole, none);
    let limit = level.counted.counter.emit_after(b, whole);

    let main = NewLoop::open(f, detour.block, Span { start, limit, step: level.step * plan.factor as i32 });
    let carry = |&phi: &Value| {
        if phi == level.counter { main.counter } else { f.add_phi_with(main.header, f.ty(phi), &[lp.initial(f, phi)]) }
    };
    let state: Vec<Value> = phis.iter().map(carry).collect();
    let nexts = emit_body(&mut Builder::at_end(f, main.body), plan, &phis, &state);
    main.close(f, main.body);
    state
        .iter()
        .zip(nexts)
        .filter(|pair| *pair.0 != main.counter)
        .for_each(|(&phi, next)| f.set_incoming(phi, main.body, next));
    detour.end_at(f, main.exit);
    detour.resume(f, phis.into_iter().zip(state));
    f.hints_mut(main.header).unrolled = true;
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
        copies.iter_mut().for_each(|copy| copy.emit(b, inst));
    }
    let mut state = state.to_vec();
    for copy in &mut copies {
        copy.values.extend(phis.iter().copied().zip(state).filter(|&(phi, _)| phi != level.counter));
        plan.chained.iter().for_each(|&inst| copy.emit(b, inst));
        state = phis.iter().map(|&phi| copy.value(level.lp.next(b.f, phi))).collect();
    }
    state
}
