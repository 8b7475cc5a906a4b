//! Replaces loops that take ints apart with `/ 2` and `% 2` by operations on whole words.
//!
//! Abstract interpretation runs one iteration for every class of the halved ints, negative ones included. That tells
//! in which states the loop ends, and in which each variable gains what. A gain that doubles in every iteration adds
//! up to a multiple of the mask of those states, and a fixed gain to a multiple of their number.

mod formula;

use std::collections::BTreeMap;

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use super::arithmetic::{all, back_edges, divide_by_power_of_two, long_shift, low_bits, none_negative};
use super::shortcut::{Shortcut, sweep};
use super::trace::{Class, Trace, symbol};
use crate::Context;
use crate::analysis::{Counted, Counter, Linear};
use crate::transform::Loop;
use formula::{Formula, MAX_OPERANDS, States, class_in, state_count, states_where};

const MAX_SIZE: usize = 80;
/// Shorter loops are as well off unrolled.
const MIN_ITERATIONS: u32 = 4;

/// A header phi whose next value is `growth * phi` plus gains.
struct Variable {
    phi: Value,
    /// 1 or 2.
    growth: i32,
    /// Each gain, which is a constant or a multiple of one value, with the states in which it is added.
    gains: BTreeMap<Linear, States>,
}

struct Behaviour {
    halved: Vec<Value>,
    counted: Option<Counted>,
    /// The states that can occur: all, or those without a negative operand.
    possible: States,
    /// Those of them in which the loop goes on, unless its counter stops it.
    staying: States,
    variables: Vec<Variable>,
}

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    sweep(f, |f, lp| {
        let is_plain = |inst| !matches!(f.op(inst), Op::Load | Op::Store | Op::Call(_));
        let halved: Vec<Value> = f.phis(lp.header).filter(|&phi| looks_halved(f, lp, phi)).collect();
        if !(1..=MAX_OPERANDS).contains(&halved.len()) || lp.size(f) > MAX_SIZE || !lp.insts(f).all(is_plain) {
            return false;
        }
        let Some(plan) = [true, false].into_iter().find_map(|signed| Plan::new(Behaviour::of(f, lp, &halved, signed)?))
        else {
            return false;
        };
        let count = plan.behaviour.counted.as_ref().and_then(|counted| counted.constant_back_edges(f));
        let fewest = if cx.options.minimum_thresholds { 0 } else { MIN_ITERATIONS };
        if count.is_some_and(|count| !(fewest..=32).contains(&count)) {
            return false;
        }
        cx.applied(lp.line(f), "bit-by-bit loop replaced by word operations");
        plan.apply(f, lp, cx.machine().bit_counting);
        true
    })
}

pub fn looks_halved(f: &Function, lp: &Loop, phi: Value) -> bool {
    let takes_apart = |user| matches!(f.op(user), Op::Div | Op::Rem | Op::And | Op::AShr | Op::LShr);
    f.ty(phi) == Type::I32
        && f.users(phi).any(|user| takes_apart(user) && !lp.is_invariant(f, user) && f.arg(user, 0) == phi)
        && Counter::of(f, lp, phi).is_none()
}

impl Behaviour {
    fn of(f: &Function, lp: &Loop, halved: &[Value], signed: bool) -> Option<Behaviour> {
        let mut tests = lp.exits.iter().filter(|exit| lp.always_runs(exit.0));
        let counted = tests.find_map(|exit| Counted::at(f, lp, exit.0));
        let goes_on = counted.as_ref().and_then(|counted| f.branch(counted.exiting));
        let known = goes_on.map(|(test, if_true, _)| (test, lp.contains(if_true)));
        let operands = 0..halved.len();
        let possible = states_where(halved.len(), |s| signed || operands.clone().all(|at| class_in(s, at).sign() >= 0));
        let others = f.phis(lp.header).filter(|phi| !halved.contains(phi));
        let variables = others.map(|phi| Variable { phi, growth: 0, gains: BTreeMap::new() }).collect();
        let mut behaviour = Behaviour { halved: halved.to_vec(), counted, possible, staying: 0, variables };
        for state in (0..state_count(halved.len())).filter(|state| possible >> state & 1 == 1) {
            let classes: Vec<(Value, Class)> = operands.clone().map(|at| (halved[at], class_in(state, at))).collect();
            let stays = |block| lp.contains(block) && block != lp.header;
            let [trace] = &Trace::all(f, lp.header, &classes, known.as_slice(), stays)?[..] else { return None };
            if trace.end.1 == Some(lp.header) {
                let next = |phi| trace.form(f, lp.next(f, phi));
                classes.iter().all(|&(phi, class)| next(phi) == class.half(phi)).then_some(())?;
                behaviour.variables.iter_mut().try_for_each(|variable| variable.observe(state, next(variable.phi)))?;
                behaviour.staying |= 1 << state;
            }
        }
        behaviour.is_summable(f, lp).then_some(behaviour)
    }

    fn doubles(&self, value: Value) -> bool {
        self.variables.iter().any(|other| other.phi == value && other.growth == 2 && other.gains.is_empty())
    }

    fn is_summable(&self, f: &Function, lp: &Loop) -> bool {
        let is_known = |variable: &Variable| {
            let mut sources = variable.gains.keys().flat_map(Linear::values);
            f.ty(variable.phi) == Type::I32
                && sources.all(|source| lp.is_invariant(f, source) || (variable.growth == 1 && self.doubles(source)))
        };
        let mut gains = self.variables.iter().flat_map(|variable| variable.gains.values());
        // A counted loop that looks at no digit is for `closed-forms`.
        let looks_at_digits = self.staying != self.possible || gains.any(|&states| states != self.staying);
        let ends = self.counted.is_some() || self.staying != self.possible;
        self.staying != 0 && ends && looks_at_digits && self.variables.iter().all(is_known)
    }

    /// Whether a state that ends the loop could only be followed by others that do.
    fn ends_for_good(&self) -> bool {
        let operands = self.halved.len();
        let follows = |from, to| (0..operands).all(|at| class_in(to, at).sign() == class_in(from, at).half_sign);
        let mut ending = (0..state_count(operands)).filter(|state| (self.possible & !self.staying) >> state & 1 == 1);
        ending.all(|from| states_where(operands, |to| follows(from, to)) & self.staying == 0)
    }
}

impl Variable {
    fn observe(&mut self, state: usize, next: Linear) -> Option<()> {
        let growth = next.factor(self.phi);
        if !matches!(growth, 1 | 2) || ![0, growth].contains(&self.growth) {
            return None;
        }
        self.growth = growth;
        let multiples = next.terms.iter().filter(|term| term.0 != self.phi).map(|&(value, by)| symbol(value).times(by));
        for gain in multiples.chain((next.constant != 0).then(|| Linear::constant(next.constant))) {
            *self.gains.entry(gain).or_default() |= 1 << state;
        }
        Some(())
    }
}

struct Plan {
    behaviour: Behaviour,
    staying: Formula,
    ends_for_good: bool,
    /// For the states of each gain: a formula, and whether it is zero wherever the loop has ended.
    formulas: BTreeMap<States, (Formula, bool)>,
}

impl Plan {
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
        let operands: Vec<Value> = behaviour.halved.iter().map(|&phi| lp.initial(f, phi)).collect();
        let mut b = Builder::at_end(f, lp.preheader(f));
        let (mut conditions, mut limit) = (Vec::new(), b.f.int(32));
        if let Some(counted) = &behaviour.counted {
            limit = back_edges(&mut b, counted);
            conditions.extend([counted.emit_is_exact(&mut b), b.cmp_const(Cond::ULe, limit, 32)]);
        }
        if behaviour.possible != states_where(operands.len(), |_| true) {
            conditions.push(none_negative(&mut b, &operands));
        }
        let guard = all(&mut b, &conditions);
        let shortcut = Shortcut::open(f, lp, guard);

        let mut b = Builder::at_end(f, shortcut.block);
        let allowed = low_bits(&mut b, limit);
        let (run, count) = match behaviour.staying == behaviour.possible {
            true => (allowed, limit),
            false => self.emit_iterations(&mut b, &operands, allowed, counts_bits),
        };
        let halved = behaviour.halved.iter().zip(&operands);
        let mut state: Vec<_> =
            halved.map(|(&phi, &start)| (phi, divide_by_power_of_two(&mut b, start, count))).collect();
        for variable in &behaviour.variables {
            let start = lp.initial(b.f, variable.phi);
            let mut total = if variable.growth == 2 { long_shift(&mut b, Op::Shl, start, count) } else { start };
            for (gain, &states) in &variable.gains {
                let (formula, is_exact) = &self.formulas[&states];
                let mask = formula.emit(&mut b, &operands, counts_bits);
                let mask = b.and(mask, if *is_exact { allowed } else { run });
                let (unit, times) = match gain.terms[..] {
                    [(phi, by)] if behaviour.doubles(phi) => (symbol(lp.initial(b.f, phi)).times(by), mask),
                    _ if variable.growth == 2 => (gain.clone(), reverse(&mut b, mask, count)),
                    _ if states == behaviour.staying => (gain.clone(), count),
                    _ => (gain.clone(), b.unary(Op::PopCount, mask)),
                };
                let unit = unit.emit(&mut b);
                let gained = b.mul(times, unit);
                total = b.add(total, gained);
            }
            state.push((variable.phi, total));
        }
        shortcut.close(f, lp, &state);
    }

    /// The mask of the iterations that run, and their number.
    fn emit_iterations(
        &self,
        b: &mut Builder,
        operands: &[Value],
        allowed: Value,
        counts_bits: bool,
    ) -> (Value, Value) {
        let mut run = self.staying.emit(b, operands, counts_bits);
        if !self.ends_for_good {
            let carried = b.add_const(run, 1);
            let cleared = b.not(carried);
            run = b.and(run, cleared);
        }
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
