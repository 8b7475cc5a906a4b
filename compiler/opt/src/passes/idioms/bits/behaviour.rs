//! What one iteration of a bit-by-bit loop does, for every state of the ints that it halves.
//!
//! Such an int is a variable that is halved in each iteration, or an invariant divided by 1, 2, 4 and so on.

use std::collections::BTreeMap;

use sysyc_ir::{Cond, Function, Op, Type, Value};

use super::formula::{States, class_in, state_count, states_where};
use crate::algebra::{Linear, exponent_of, symbol};
use crate::analysis::{Class, Trace};
use crate::loops::{Counted, InductionVariable, Loop};

/// What the halved ints are assumed to start as, from the most general case on.
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Any,
    NonNegative,
    /// Also below 2^30.
    Small,
}

/// A header phi whose next value is `growth * phi` plus gains.
pub struct Gainer {
    pub phi: Value,
    /// 1 or 2.
    pub growth: i32,
    /// Each gain, which is a constant or a multiple of one value, with the states in which it is added.
    pub gains: BTreeMap<Linear, States>,
}

pub struct Behaviour {
    pub halved: Vec<Value>,
    pub domain: Domain,
    pub counted: Option<Counted>,
    /// The states that can occur in the domain.
    pub possible: States,
    /// Those of them in which the loop goes on, unless its counter stops it.
    pub staying: States,
    pub variables: Vec<Gainer>,
    /// The values that double in each iteration without being variables.
    counted_places: Vec<Value>,
}

pub fn looks_halved(f: &Function, lp: &Loop, phi: Value) -> bool {
    let takes_apart = |user| matches!(f.op(user), Op::Div | Op::Rem | Op::And | Op::AShr | Op::LShr);
    f.ty(phi) == Type::I32
        && f.users(phi).any(|user| takes_apart(user) && !lp.is_invariant(f, user) && f.arg(user, 0) == phi)
        && InductionVariable::of(f, lp, phi).is_none()
}

/// Whether the value is `1 << i` for a counter that goes 0, 1, 2 and so on.
fn is_counted_place(f: &Function, lp: &Loop, value: Value) -> bool {
    let counter = exponent_of(f, value).and_then(|exponent| InductionVariable::of(f, lp, exponent));
    counter.is_some_and(|counter| f.as_const(counter.start) == Some(0) && counter.step.as_constant() == Some(1))
}

/// Whether an instruction divides an invariant by a place that starts at 1 and doubles.
pub fn is_scaled_down(f: &Function, lp: &Loop, inst: Value) -> bool {
    let is_doubled = |phi| {
        let starts_at_one = lp.carries(f, phi) && f.ty(phi) == Type::I32 && f.as_const(lp.initial(f, phi)) == Some(1);
        starts_at_one && lp.linear(f, lp.next(f, phi)) == symbol(phi).times(2)
    };
    f.as_binary(inst, Op::Div).is_some_and(|(dividend, place)| {
        lp.is_invariant(f, dividend) && (is_doubled(place) || is_counted_place(f, lp, place))
    })
}

/// The outcome of each `place <= dividend` and its like, which tell whether a quotient is positive.
fn place_tests(f: &Function, quotient: Value, class: Class) -> Vec<(Value, bool)> {
    let Some((dividend, place)) = f.as_binary(quotient, Op::Div) else { return Vec::new() };
    let outcome = |test: Value| {
        let Op::Cmp(cond) = f.op(test) else { return None };
        let cond = if f.arg(test, 0) == place { cond } else { cond.swapped() };
        let is_known = f.args(test).contains(&dividend) && matches!(cond, Cond::Le | Cond::Gt);
        is_known.then(|| (test, (class.sign() > 0) == (cond == Cond::Le)))
    };
    f.users(place).filter_map(outcome).collect()
}

impl Behaviour {
    pub fn of(f: &Function, lp: &Loop, halved: &[Value], domain: Domain) -> Option<Behaviour> {
        let mut tests = lp.exits.iter().filter(|exit| lp.always_runs(exit.0));
        let counted = tests.find_map(|exit| Counted::at(f, lp, exit.0));
        let is_possible = |state| domain == Domain::Any || (0..halved.len()).all(|at| class_in(state, at).sign() >= 0);
        let possible = states_where(halved.len(), is_possible);
        let others = f.phis(lp.header).filter(|phi| !halved.contains(phi));
        let variables = others.map(|phi| Gainer { phi, growth: 0, gains: BTreeMap::new() }).collect();
        let counted_places = lp.insts(f).filter(|&inst| is_counted_place(f, lp, inst)).collect();
        let mut behaviour =
            Behaviour { halved: halved.to_vec(), domain, counted, possible, staying: 0, variables, counted_places };
        (0..state_count(halved.len()))
            .filter(|&state| is_possible(state))
            .try_for_each(|state| behaviour.observe(f, lp, state))?;
        behaviour.is_summable(f, lp).then_some(behaviour)
    }

    fn observe(&mut self, f: &Function, lp: &Loop, state: usize) -> Option<()> {
        let is_small = self.domain == Domain::Small;
        let class = |(at, &value): (usize, &Value)| (value, Class { is_small, ..class_in(state, at) });
        let classes: Vec<(Value, Class)> = self.halved.iter().enumerate().map(class).collect();
        let mut known = Vec::new();
        if is_small {
            known.extend(classes.iter().flat_map(|&(value, class)| place_tests(f, value, class)));
        }
        // Places stay positive only if the loop ends once the operands are used up, which is state 0.
        let must_end = state == 0 && !known.is_empty();
        let counter_test = self.counted.as_ref().and_then(|counted| f.branch(counted.exiting));
        known.extend(counter_test.map(|(test, if_true, _)| (test, lp.contains(if_true))));
        let stays = |block| lp.contains(block) && block != lp.header;
        let [trace] = &Trace::all(f, lp.header, &classes, &known, stays)?[..] else { return None };
        if trace.end.1 != Some(lp.header) {
            return Some(());
        }
        let next = |phi| trace.form(f, lp.next(f, phi));
        let is_halved = |&(value, class): &(Value, Class)| f.op(value) != Op::Phi || next(value) == class.half(value);
        (!must_end && classes.iter().all(is_halved)).then_some(())?;
        self.staying |= 1 << state;
        self.variables.iter_mut().try_for_each(|variable| variable.observe(state, next(variable.phi)))
    }

    pub fn doubles(&self, value: Value) -> bool {
        let is_doubled = |other: &Gainer| other.phi == value && other.growth == 2 && other.gains.is_empty();
        self.counted_places.contains(&value) || self.variables.iter().any(is_doubled)
    }

    fn is_summable(&self, f: &Function, lp: &Loop) -> bool {
        let is_known = |variable: &Gainer| {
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

    /// Whether the loop only goes on while this operand is even.
    pub fn halves_exactly(&self, operand: usize) -> bool {
        self.staying & states_where(self.halved.len(), |state| class_in(state, operand).digit != 0) == 0
    }

    /// Whether a state that ends the loop could only be followed by others that do.
    pub fn ends_for_good(&self) -> bool {
        let operands = self.halved.len();
        let follows = |from, to| (0..operands).all(|at| class_in(to, at).sign() == class_in(from, at).half_sign);
        let mut ending = (0..state_count(operands)).filter(|state| (self.possible & !self.staying) >> state & 1 == 1);
        ending.all(|from| states_where(operands, |to| follows(from, to)) & self.staying == 0)
    }
}

impl Gainer {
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
