//! Loops that take the multiplier's digits from the highest down, by Horner's rule.
//!
//! A *place* runs through the powers of two down to 1, as a variable that is halved or as `1 << i`. If each iteration
//! doubles the sum and adds the factor for the digit at that place, the loop gives the product.
//!
//! ```text
//! while (p > 0) { r = 2 * r % m; if (b / p % 2) r = (r + a) % m; p /= 2 }      =>      r = a * (b % (2 * p)) % m
//! ```

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use super::{classes, counter_test, emit_guard};
use crate::algebra::{Linear, exponent_of, multiply_add_modulo, symbol};
use crate::analysis::{Class, Residues, Trace, likely_moduli};
use crate::loops::{Condition, Counted, Detour, Loop, inputs};
use crate::passes::idioms::bits::behaviour::looks_halved;

/// How an iteration learns its digit.
#[derive(Clone, Copy)]
enum Digit {
    /// It is the last digit of this quotient, `multiplier / place`.
    Quotient(Value),
    /// It is 1 if the test has this outcome, which says `rest >= place`. The place is then taken off the rest.
    Comparison { rest: Value, test: Value, outcome: bool },
}

/// The variables of the loop.
struct Horner {
    /// The header's test, if that counts the places.
    counted: Option<Counted>,
    place: Value,
    digit: Digit,
    sum: Value,
}

/// One iteration, and its digit.
type Step = (Trace, i32);

pub fn replace(f: &mut Function, lp: &Loop) -> bool {
    let found = lp.insts(f).filter_map(|inst| Horner::around(f, lp, inst)).find_map(|horner| {
        let operands = horner.operands(f, lp, &horner.steps(f, lp)?)?;
        Some((horner, operands))
    });
    found.map(|(horner, (factor, modulus))| horner.apply(f, lp, factor, &modulus)).is_some()
}

impl Horner {
    /// Gives each variable a role, taking `inst` for what finds the digit.
    fn around(f: &Function, lp: &Loop, inst: Value) -> Option<Horner> {
        let is_place = |value| exponent_of(f, value).is_some() || (lp.carries(f, value) && looks_halved(f, lp, value));
        let (place, digit) = match (f.op(inst), f.args(inst)) {
            (Op::Div, &[multiplier, place]) if lp.is_invariant(f, multiplier) => (place, Digit::Quotient(inst)),
            (Op::Cmp(cond), &[x, y]) => {
                let (rest, cond, place) = if is_place(y) { (x, cond, y) } else { (y, cond.swapped(), x) };
                let is_test = lp.carries(f, rest) && matches!(cond, Cond::Ge | Cond::Lt);
                is_test.then_some((place, Digit::Comparison { rest, test: inst, outcome: cond == Cond::Ge }))?
            }
            _ => return None,
        };
        let counted = is_place(place).then(|| Counted::at(f, lp, lp.header))?;
        let counter = counted.as_ref().map(|counted| counted.counter.phi);
        let falls = counted.as_ref().is_some_and(|counted| counted.step() == Some(-1));
        if exponent_of(f, place).is_some_and(|exponent| !falls || Some(exponent) != counter) {
            return None;
        }
        let rest = if let Digit::Comparison { rest, .. } = digit { Some(rest) } else { None };
        let roles = [Some(place), counter, rest];
        let others: Vec<Value> = f.phis(lp.header).filter(|&phi| !roles.contains(&Some(phi))).collect();
        let &[sum] = others.as_slice() else { return None };
        Some(Horner { counted, place, digit, sum })
    }

    /// All ways through an iteration, if they treat the place and the rest as they should, and none leaves early.
    fn steps(&self, f: &Function, lp: &Loop) -> Option<Vec<Step>> {
        let stays = |block| lp.contains(block) && block != lp.header;
        let [zero, one, even, _] = [0, 1, 2, 3].map(|at| Class::ALL[at]);
        let goes_on = self.counted.as_ref().and_then(|counted| counter_test(f, counted, true));
        if self.counted.is_none() {
            let last = Trace::all(f, lp.header, &[(self.place, zero)], &[], stays)?;
            last.iter().all(|trace| trace.end.1 != Some(lp.header)).then_some(())?;
        }
        let places = if lp.carries(f, self.place) { vec![Some(one), Some(even)] } else { vec![None] };
        let mut steps = Vec::new();
        for (place, class) in places.into_iter().flat_map(|place| classes().map(move |class| (place, class))) {
            let (mut halved, mut known) = (Vec::from_iter(place.map(|it| (self.place, it))), Vec::from_iter(goes_on));
            match self.digit {
                Digit::Quotient(quotient) => halved.push((quotient, class)),
                Digit::Comparison { test, outcome, .. } => known.push((test, outcome == (class.digit == 1))),
            }
            for trace in Trace::all(f, lp.header, &halved, &known, stays)? {
                let next = |phi| trace.form(f, lp.next(f, phi));
                let keeps_rest = match self.digit {
                    Digit::Quotient(_) => true,
                    Digit::Comparison { rest, .. } => {
                        next(rest) == symbol(rest).plus(&trace.form(f, self.place), -class.digit)
                    }
                };
                let halves_place = place.is_none_or(|place| next(self.place) == place.half(self.place));
                (trace.end.1 == Some(lp.header) && halves_place && keeps_rest).then_some(())?;
                steps.push((trace, class.digit));
            }
        }
        Some(steps)
    }

    /// The factor and the modulus for which every step makes the sum `2 * sum + digit * factor`.
    fn operands(&self, f: &Function, lp: &Loop, steps: &[Step]) -> Option<(Value, Linear)> {
        let mut factors = inputs(f, lp).filter(|&value| f.ty(value) == Type::I32 && f.as_const(value).is_none());
        factors.find_map(|factor| {
            let fits = |modulus: &Linear| {
                steps.iter().all(|(trace, digit)| {
                    let residues = Residues::new(f, trace, modulus, &[self.sum, factor], |_, _| None);
                    let wanted = symbol(self.sum).times(2).plus(&symbol(factor), *digit);
                    residues.and_then(|residues| residues.of(lp.next(f, self.sum))) == Some(wanted)
                })
            };
            let moduli = likely_moduli(f, lp.insts(f), |value| lp.is_invariant(f, value) && value != factor);
            Some((factor, moduli.into_iter().find(fits)?))
        })
    }

    fn apply(&self, f: &mut Function, lp: &Loop, factor: Value, modulus: &Linear) {
        let (zero, one, start) = (f.int(0), f.int(1), lp.initial(f, self.sum));
        let b = &mut Builder::at_end(f, lp.preheader(f));
        let mut state = Vec::new();
        let highest = match exponent_of(b.f, self.place) {
            Some(counter) => b.shl(one, lp.initial(b.f, counter)),
            None => {
                state.push((self.place, zero));
                lp.initial(b.f, self.place)
            }
        };
        let lower_places = b.add_const(highest, -1);
        let (all_places, other_bits) = (b.or(highest, lower_places), b.and(highest, lower_places));
        let mut tests =
            vec![b.cmp(Cond::Eq, start, zero), b.cmp(Cond::Gt, highest, zero), b.cmp(Cond::Eq, other_bits, zero)];
        let multiplier = match self.digit {
            Digit::Quotient(quotient) => b.f.arg(quotient, 0),
            Digit::Comparison { rest, .. } => {
                state.push((rest, zero));
                tests.push(b.cmp(Cond::Le, lp.initial(b.f, rest), all_places));
                lp.initial(b.f, rest)
            }
        };
        let (mut guard, modulus) = emit_guard(b, modulus, &[factor], multiplier);
        if let Some(counted) = &self.counted {
            // The counter must run out together with the places.
            let count = counted.emit_back_edges(b, Type::I32);
            let exponent = b.add_const(count, -1);
            let power = b.shl(one, exponent);
            tests.extend([b.cmp_const(Cond::ULt, exponent, 31), b.cmp(Cond::Eq, power, highest)]);
            guard.require(counted.is_exact_if(b));
            state.push((counted.counter.phi, counted.counter.emit_after(b, count)));
        }
        let mut detour = Detour::open(f, lp);
        detour.assume(f, &guard.and(Condition::tests(f, &tests)));
        let b = &mut Builder::at_end(f, detour.block);
        let digits = b.and(multiplier, all_places);
        state.push((self.sum, multiply_add_modulo(b, zero, factor, digits, modulus)));
        detour.finish(f, state);
    }
}
