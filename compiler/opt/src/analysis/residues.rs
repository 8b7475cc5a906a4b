//! Proves that code does its arithmetic modulo `m`: that nothing overflows, and that a result lies in `0..m`.
//!
//! The inputs are taken to lie in `0..m`, and a variable `m` in `1..=MAX_MODULUS`. Every bound is linear in `m`, so it
//! holds for all of those if it holds for the smallest and the largest.

use rustc_hash::FxHashMap;
use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use crate::algebra::{Linear, symbol};
use crate::analysis::Trace;

/// Up to here, the sum of two residues fits in an int.
const MAX_MODULUS: i64 = 1 << 30;
const MAX_CANDIDATES: usize = 4;
/// Keeps the factors of residues from wrapping.
const MAX_FACTOR: u32 = 1 << 10;

/// What `insts` may divide by or subtract, of the values that `is_fixed` accepts.
pub fn likely_moduli(
    f: &Function,
    insts: impl Iterator<Item = Value>,
    is_fixed: impl Fn(Value) -> bool,
) -> Vec<Linear> {
    let takes_modulus =
        |&inst: &Value| f.ty(inst) == Type::I32 && matches!(f.op(inst), Op::Rem | Op::Sub | Op::Add | Op::Select);
    let candidate = |&operand: &Value| match f.as_const(operand).map(i64::abs) {
        Some(constant) => (2..=MAX_MODULUS).contains(&constant).then(|| Linear::constant(constant as i32)),
        None => is_fixed(operand).then(|| symbol(operand)),
    };
    let operands = insts.filter(takes_modulus).flat_map(|inst| &f.args(inst)[1..]);
    let mut moduli: Vec<Linear> = operands.filter_map(candidate).collect();
    moduli.sort_by(|a, b| b.cmp(a));
    moduli.dedup();
    moduli.truncate(MAX_CANDIDATES);
    moduli
}

/// Computes the modulus, and the tests under which proofs hold for these inputs.
pub fn emit_assumptions(b: &mut Builder, modulus: &Linear, inputs: &[Value]) -> (Value, Vec<Value>) {
    let modulus = modulus.emit(b);
    let mut conditions = vec![b.cmp_const(Cond::ULe, modulus, MAX_MODULUS)];
    conditions.extend(inputs.iter().map(|&input| b.cmp(Cond::ULt, input, modulus)));
    (modulus, conditions)
}

pub struct Residues<'a> {
    f: &'a Function,
    trace: &'a Trace,
    modulus: &'a Linear,
    /// The values that lie in `0..m`, each with a form in the inputs to which it is congruent.
    reduced: FxHashMap<Value, Linear>,
    /// Forms that the comparisons on the path show not to be negative.
    facts: Vec<Linear>,
}

impl<'a> Residues<'a> {
    /// `of_call` may tell what a call gives, by a hypothesis of induction.
    pub fn new(
        f: &'a Function,
        trace: &'a Trace,
        modulus: &'a Linear,
        inputs: &[Value],
        of_call: impl Fn(&Residues, Value) -> Option<Linear>,
    ) -> Option<Self> {
        let reduced = inputs.iter().map(|&input| (input, symbol(input))).collect();
        let mut residues = Residues { f, trace, modulus, reduced, facts: Vec::new() };
        for &inst in &trace.opaque {
            let residue = match f.op(inst) {
                Op::Call(_) => Some(of_call(&residues, inst)?),
                Op::Rem if trace.form(f, f.arg(inst, 1)) == *modulus => residues.of_remainder(f.arg(inst, 0)),
                _ => None,
            };
            residues.reduced.extend(residue.map(|residue| (inst, residue)));
            let outcome = trace.assumed.iter().find(|assumed| assumed.0 == inst);
            residues.facts.extend(outcome.and_then(|&(test, truth)| residues.as_fact(test, truth)));
        }
        Some(residues)
    }

    /// What the value is congruent to, if it lies in `0..m`.
    pub fn of(&self, value: Value) -> Option<Linear> {
        let form = self.trace.form(self.f, value);
        // A constant modulus goes into the bound, where it cannot wrap.
        let room = Linear { constant: 0, ..self.modulus.clone() }.plus(&form, -1);
        let is_below = || self.is_at_least(&room, 1 - i64::from(self.modulus.constant));
        (self.fits(&form) && self.is_at_least(&form, 0) && is_below()).then(|| self.reduce(&form))?
    }

    fn of_remainder(&self, dividend: Value) -> Option<Linear> {
        let form = self.trace.form(self.f, dividend);
        (self.fits(&form) && self.is_at_least(&form, 0)).then(|| self.reduce(&form))?
    }

    fn reduce(&self, form: &Linear) -> Option<Linear> {
        let is_multiple = self.modulus.as_constant().map_or(form.constant == 0, |modulus| form.constant % modulus == 0);
        let mut terms = form.terms.iter().filter(|term| self.modulus.factor(term.0) == 0);
        let sum =
            terms.try_fold(Linear::default(), |sum, (value, by)| Some(sum.plus(self.reduced.get(value)?, *by)))?;
        (is_multiple && is_small(&sum)).then_some(sum)
    }

    /// The least value of the form as a true integer.
    fn least(&self, form: &Linear) -> Option<i64> {
        let at = |modulus: i64| {
            form.terms.iter().try_fold(i64::from(form.constant), |least, &(value, by)| match i64::from(by) {
                by if self.modulus.factor(value) != 0 => Some(least + by * modulus),
                by => self.reduced.contains_key(&value).then(|| least + by.min(0) * (modulus - 1)),
            })
        };
        let ends = self.modulus.as_constant().map_or([1, MAX_MODULUS], |modulus| [modulus.into(); 2]);
        Some(at(ends[0])?.min(at(ends[1])?))
    }

    /// Whether the form, which is only right modulo 2^32, is the value itself.
    fn fits(&self, form: &Linear) -> bool {
        let least = -i64::from(i32::MAX);
        is_small(form) && self.is_at_least(form, least) && self.is_at_least(&form.times(-1), least)
    }

    /// By the ranges of the terms, and by any one of the facts.
    fn is_at_least(&self, form: &Linear, bound: i64) -> bool {
        let exceeds = |fact: &Linear| {
            let rest = Linear { constant: 0, ..form.clone().plus(fact, -1) };
            self.least(&rest).is_some_and(|least| least + i64::from(form.constant) - i64::from(fact.constant) >= bound)
        };
        exceeds(&Linear::default()) || self.facts.iter().any(exceeds)
    }

    /// A form that is not negative, given the outcome of a comparison.
    fn as_fact(&self, test: Value, truth: bool) -> Option<Linear> {
        let Op::Cmp(cond) = self.f.op(test) else { return None };
        let [x, y] = [0, 1].map(|at| self.trace.form(self.f, self.f.arg(test, at)));
        let is_exact = |side: &Linear| self.fits(side) && (!cond.is_unsigned() || self.is_at_least(side, 0));
        let (high, low, gap) = match if truth { cond } else { cond.negated() } {
            Cond::Ge | Cond::UGe => (&x, &y, 0),
            Cond::Gt | Cond::UGt => (&x, &y, 1),
            Cond::Le | Cond::ULe => (&y, &x, 0),
            Cond::Lt | Cond::ULt => (&y, &x, 1),
            Cond::Eq | Cond::Ne => return None,
        };
        let constant = high.constant.checked_sub(low.constant)?.checked_sub(gap)?;
        (is_exact(high) && is_exact(low)).then(|| Linear { constant, ..high.clone().plus(low, -1) })
    }
}

/// Whether the form can be negated without wrapping, and its factors be added to those of another.
fn is_small(form: &Linear) -> bool {
    form.constant != i32::MIN && form.terms.iter().all(|term| term.1.unsigned_abs() <= MAX_FACTOR)
}
