//! Variables that are polynomials in the number of the iteration: counters, their sums, sums of their products.
//!
//! Only the degree is analysed. The first few values then fix the polynomial, by Newton's forward difference formula.
//! That needs no division but in its binomial coefficients, so it holds modulo 2^32.

use rustc_hash::FxHashMap;
use sysyc_ir::{Builder, Function, Op, Type, Value};

use crate::algebra::{Linear, symbol};
use crate::edit::Mapping;
use crate::loops::Loop;

const MAX_DEGREE: u32 = 6;
/// A formula of up to this many instructions costs little even where the loop would not have run.
const SHORT_FORMULA: usize = 64;

pub struct Polynomials {
    /// For the values of the loop that are polynomials.
    degrees: FxHashMap<Value, u32>,
    /// The header phis among them, each with its next value.
    phis: Vec<(Value, Linear)>,
}

impl Polynomials {
    pub fn new(f: &Function, lp: &Loop) -> Polynomials {
        let mut found = Polynomials { degrees: FxHashMap::default(), phis: Vec::new() };
        let mut open: Vec<Value> = lp.insts(f).collect();
        loop {
            let before = open.len();
            open.retain(|&inst| found.add(f, lp, inst).is_none());
            if open.len() == before {
                return found;
            }
        }
    }

    pub fn contains(&self, value: Value) -> bool {
        self.degrees.contains_key(&value)
    }

    /// The formula runs the body once for each degree.
    pub fn min_iterations(&self) -> u32 {
        if self.highest() as usize * self.degrees.len() <= SHORT_FORMULA { 0 } else { self.highest() }
    }

    fn highest(&self) -> u32 {
        self.phis.iter().map(|(phi, _)| self.degrees[phi]).max().unwrap_or(0)
    }

    fn add(&mut self, f: &Function, lp: &Loop, inst: Value) -> Option<()> {
        let of = |value| if lp.is_invariant(f, value) { Some(0) } else { self.degrees.get(&value).copied() };
        let arg = |at| of(f.arg(inst, at));
        let (is_int, mut next) = (f.ty(inst) == Type::I32, None);
        let degree = match f.op(inst) {
            Op::Phi if is_int && f.home(inst) == lp.header => {
                let gain = next.insert(lp.linear(f, lp.next(f, inst))).clone().plus(&symbol(inst), -1);
                1 + gain.values().try_fold(0, |highest, value| Some(of(value)?.max(highest)))?
            }
            Op::Add | Op::Sub if is_int => arg(0)?.max(arg(1)?),
            Op::Mul if is_int => arg(0)? + arg(1)?,
            Op::Shl if is_int && arg(1)? == 0 => arg(0)?,
            op if op.is_pure() && f.args(inst).iter().all(|&arg| of(arg) == Some(0)) => 0,
            _ => return None,
        };
        (degree <= MAX_DEGREE).then(|| {
            self.degrees.insert(inst, degree);
            self.phis.extend(next.map(|next| (inst, next)));
        })
    }

    /// Computes the value of each phi after `count` iterations.
    pub fn emit(&self, b: &mut Builder, lp: &Loop, count: Value) -> Vec<(Value, Value)> {
        let highest = self.highest();
        let is_copied = |inst: &Value| self.contains(*inst) && b.f.op(*inst) != Op::Phi;
        let body: Vec<Value> = lp.insts(b.f).filter(is_copied).collect();
        let mut states: Vec<Vec<Value>> = vec![self.phis.iter().map(|&(phi, _)| lp.initial(b.f, phi)).collect()];
        for round in 0..highest as usize {
            states.push(self.emit_iteration(b, &body, &states[round]));
        }
        let binomials = binomials(b, count, highest);
        let interpolate = |(at, &(phi, _)): (usize, &(Value, Linear))| {
            let mut differences: Vec<Linear> = states.iter().map(|state| Linear::of(b.f, state[at])).collect();
            let mut total = states[0][at];
            for &binomial in &binomials[..self.degrees[&phi] as usize] {
                differences = differences.windows(2).map(|pair| pair[1].clone().plus(&pair[0], -1)).collect();
                let difference = differences[0].emit(b);
                let term = b.mul(binomial, difference);
                total = b.add(total, term);
            }
            (phi, total)
        };
        self.phis.iter().enumerate().map(interpolate).collect()
    }

    fn emit_iteration(&self, b: &mut Builder, body: &[Value], state: &[Value]) -> Vec<Value> {
        let mut copy = Mapping::of(self.phis.iter().map(|phi| phi.0).zip(state.iter().copied()));
        body.iter().for_each(|&inst| copy.emit(b, inst));
        self.phis.iter().map(|(_, next)| next.substituted(|value| symbol(copy.value(value))).emit(b)).collect()
    }
}

/// `count` choose 1, 2 and so on, modulo 2^32. The falling product is kept modulo 2^64, so that the twos of the
/// factorial can be shifted out of it; the odd part has an inverse.
fn binomials(b: &mut Builder, count: Value, highest: u32) -> Vec<Value> {
    let wide = b.zext(count);
    let (mut product, mut factorial, mut binomials) = (wide, 1u32, vec![count]);
    for k in 2..=highest {
        let factor = b.add_const(wide, 1 - i64::from(k));
        product = b.mul(product, factor);
        factorial *= k;
        let shifted = b.lshr_const(product, factorial.trailing_zeros().into());
        let narrow = b.trunc(shifted);
        // The odd numbers form a group of order 2^31.
        let inverse = (factorial >> factorial.trailing_zeros()).wrapping_pow((1 << 31) - 1);
        binomials.push(b.mul_const(narrow, inverse.into()));
    }
    binomials
}
