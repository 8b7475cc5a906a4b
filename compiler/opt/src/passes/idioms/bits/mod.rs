//! Replaces loops that take ints apart with `/ 2` and `% 2` by operations on whole words.
//!
//! Abstract interpretation runs one iteration for every class of the halved ints, negative ones included. That tells
//! in which states the loop ends, and in which each variable gains what. A gain that doubles in every iteration adds
//! up to a multiple of the mask of those states, and a fixed gain to a multiple of their number.
//!
//! ```text
//! while (x > 0) { c += x % 2; x /= 2 }      =>      c += popcount(max(x, 0))
//! ```

pub(super) mod behaviour;
mod formula;

use std::collections::BTreeMap;

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use self::behaviour::{Behaviour, Domain, Gainer, is_scaled_down, looks_halved};
use self::formula::{Formula, MAX_OPERANDS, States};
use crate::Context;
use crate::algebra::{Linear, divide_by_power_of_two, long_shift, low_bits, symbol};
use crate::loops::{Condition, Detour, Loop, shorten_loops, touches_memory};

const MAX_SIZE: usize = 80;
/// Shorter loops are as well off unrolled.
const MIN_ITERATIONS: u32 = 4;

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    shorten_loops(f, |f, lp| {
        let Some(plan) = Plan::of(f, lp) else { return false };
        let count = plan.behaviour.counted.as_ref().and_then(|counted| counted.constant_back_edges(f));
        let fewest = if cx.options.minimum_thresholds { 0 } else { MIN_ITERATIONS };
        // A run of like digits is short on average, so it only pays to count it with a single instruction.
        let pays = plan.ends_for_good || cx.machine().bit_counting || cx.options.minimum_thresholds;
        if !pays || count.is_some_and(|count| !(fewest..=32).contains(&count)) {
            return false;
        }
        cx.applied(lp.line(f), "bit-by-bit loop replaced by word operations");
        plan.apply(f, lp, cx.machine().bit_counting);
        true
    })
}

struct Plan {
    behaviour: Behaviour,
    staying: Formula,
    ends_for_good: bool,
    /// For the states of each gain: a formula, and whether it is zero wherever the loop has ended.
    formulas: BTreeMap<States, (Formula, bool)>,
}

/// What is computed ahead of the loop.
struct Masks {
    /// What the halved ints start as.
    operands: Vec<Value>,
    /// The iterations that the counter allows, those that run, and the number of these.
    allowed: Value,
    run: Value,
    count: Value,
    counts_bits: bool,
}

impl Plan {
    fn of(f: &Function, lp: &Loop) -> Option<Plan> {
        if lp.size(f) > MAX_SIZE || touches_memory(f, lp) {
            return None;
        }
        let variables = f.phis(lp.header).filter(|&phi| looks_halved(f, lp, phi));
        let halved: Vec<Value> = variables.chain(lp.insts(f).filter(|&inst| is_scaled_down(f, lp, inst))).collect();
        let domains = [Domain::Any, Domain::NonNegative, Domain::Small].into_iter();
        let mut usable = domains.filter(|_| (1..=MAX_OPERANDS).contains(&halved.len()));
        usable.find_map(|domain| Plan::new(Behaviour::of(f, lp, &halved, domain)?))
    }

    fn new(behaviour: Behaviour) -> Option<Plan> {
        let find = |wanted, care| Formula::find(behaviour.halved.len(), wanted, care);
        let (staying, ends_for_good) = (find(behaviour.staying, behaviour.possible)?, behaviour.ends_for_good());
        let mut formulas = BTreeMap::new();
        for &states in behaviour.variables.iter().flat_map(|variable| variable.gains.values()) {
            let exact = ends_for_good.then(|| find(states, behaviour.possible)).flatten();
            let found = exact.map(|exact| (exact, true)).or_else(|| Some((find(states, behaviour.staying)?, false)));
            formulas.insert(states, found?);
        }
        Some(Plan { behaviour, staying, ends_for_good, formulas })
    }

    fn apply(&self, f: &mut Function, lp: &Loop, counts_bits: bool) {
        let behaviour = &self.behaviour;
        let start = |&value: &Value| if f.op(value) == Op::Phi { lp.initial(f, value) } else { f.arg(value, 0) };
        let operands: Vec<Value> = behaviour.halved.iter().map(start).collect();
        let mut detour = Detour::open(f, lp);
        let (guard, limit) = self.emit_guard(&mut Builder::at_end(f, detour.block), &operands, counts_bits);
        detour.assume(f, &guard);

        let mut b = Builder::at_end(f, detour.block);
        let allowed = low_bits(&mut b, limit);
        let (run, count) = match behaviour.staying == behaviour.possible {
            true => (allowed, limit),
            false => self.emit_iterations(&mut b, &operands, allowed, counts_bits),
        };
        let mut state = Vec::new();
        for (at, &phi) in behaviour.halved.iter().enumerate() {
            if b.f.op(phi) == Op::Phi {
                let last = match behaviour.halves_exactly(at) {
                    true => b.ashr(operands[at], count),
                    false => divide_by_power_of_two(&mut b, operands[at], count),
                };
                state.push((phi, last));
            }
        }
        let masks = Masks { operands, allowed, run, count, counts_bits };
        state.extend(
            behaviour.variables.iter().map(|variable| (variable.phi, self.emit_total(&mut b, lp, variable, &masks))),
        );
        detour.finish(f, state);
    }

    /// The guard, and how many iterations the counter allows.
    fn emit_guard(&self, b: &mut Builder, operands: &[Value], counts_bits: bool) -> (Condition, Value) {
        let (mut is_exact, mut conditions, mut limit) = (Condition::ALWAYS, Vec::new(), b.f.int(32));
        if let Some(counted) = &self.behaviour.counted {
            (is_exact, limit) = (counted.is_exact_if(b), counted.emit_back_edges(b, Type::I32));
            conditions.push(b.cmp_const(Cond::ULe, limit, 32));
        }
        // Reversing bits, or counting them without an instruction, takes longer than the loop does on a few digits.
        let counts =
            |variable: &Gainer| !variable.gains.keys().flat_map(Linear::values).any(|it| self.behaviour.doubles(it));
        let is_long = |variable: &Gainer| {
            !variable.gains.is_empty() && (variable.growth == 2 || (!counts_bits && counts(variable)))
        };
        if self.behaviour.counted.is_none() && self.behaviour.variables.iter().any(is_long) {
            let digits = operands[1..].iter().fold(operands[0], |all, &next| b.or(all, next));
            conditions.push(b.cmp_const(Cond::UGt, digits, 3));
        }
        for (&value, &start) in self.behaviour.halved.iter().zip(operands) {
            conditions.push(match self.behaviour.domain {
                Domain::Small => b.cmp_const(Cond::ULt, start, 1 << 30),
                Domain::NonNegative => b.cmp_const(Cond::Gt, start, -1),
                // The last place wraps to the least int, which divides only itself to anything but zero.
                Domain::Any if b.f.op(value) == Op::Div => b.cmp_const(Cond::Ne, start, i32::MIN.into()),
                Domain::Any => continue,
            });
        }
        (is_exact.and(Condition::tests(b.f, &conditions)), limit)
    }

    fn emit_total(&self, b: &mut Builder, lp: &Loop, variable: &Gainer, masks: &Masks) -> Value {
        let start = lp.initial(b.f, variable.phi);
        let mut total = if variable.growth == 2 { long_shift(b, Op::Shl, start, masks.count) } else { start };
        for (gain, &states) in &variable.gains {
            let (formula, is_exact) = &self.formulas[&states];
            let mask = formula.emit(b, &masks.operands, masks.counts_bits);
            let mask = b.and(mask, if *is_exact { masks.allowed } else { masks.run });
            let (unit, times) = match gain.terms[..] {
                [(place, by)] if self.behaviour.doubles(place) => {
                    let first = if lp.carries(b.f, place) { lp.initial(b.f, place) } else { b.f.int(1) };
                    (symbol(first).times(by), mask)
                }
                _ if variable.growth == 2 => (gain.clone(), reverse(b, mask, masks.count)),
                _ if states == self.behaviour.staying => (gain.clone(), masks.count),
                _ => (gain.clone(), b.unary(Op::PopCount, mask)),
            };
            let unit = unit.emit(b);
            let gained = b.mul(times, unit);
            total = b.add(total, gained);
        }
        total
    }

    /// The mask of the iterations that run, and their number.
    fn emit_iterations(
        &self,
        b: &mut Builder,
        operands: &[Value],
        allowed: Value,
        counts_bits: bool,
    ) -> (Value, Value) {
        let mut run = match self.ends_for_good {
            true => self.staying.emit(b, operands, counts_bits),
            false => self.staying.emit_trailing_ones(b, operands, counts_bits),
        };
        run = b.and(run, allowed);
        if !counts_bits {
            return (run, b.unary(Op::PopCount, run));
        }
        let (width, zeros) = (b.f.int(32), b.unary(Op::Clz, run));
        (run, b.sub(width, zeros))
    }
}

/// The lowest `count` bits in the opposite order.
fn reverse(b: &mut Builder, mut bits: Value, count: Value) -> Value {
    for (places, lower) in [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff), (16, 0xffff)] {
        let (down, up) = (b.lshr_const(bits, places), b.and_const(bits, lower));
        let (down, up) = (b.and_const(down, lower), b.shl_const(up, places));
        bits = b.or(down, up);
    }
    let width = b.f.int(32);
    let unused = b.sub(width, count);
    long_shift(b, Op::LShr, bits, unused)
}
