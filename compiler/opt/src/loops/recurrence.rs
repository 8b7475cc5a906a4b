//! Variables to which each iteration does the same thing: a shift, a division, or an addition with a remainder.

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use crate::algebra::{
    Linear, divide_by_power_of_two, long_shift, multiply_add_modulo, none_negative, symbol, unsigned_min,
};
use crate::analysis::{Residues, Trace, emit_assumptions, likely_moduli};
use crate::loops::{Evolution, Loop};

/// About what the guards and a wide remainder cost.
const MIN_MODULAR_ITERATIONS: u32 = 5;

pub enum Recurrence {
    Shift {
        op: Op,
        places: i64,
    },
    /// By a constant above 1. Rounding towards zero twice is the same as doing it once.
    Divide(i64),
    /// `(phi + step) % modulus`. The step is given for the first iteration, and rises by `slope` in each.
    AddRemainder {
        step: Linear,
        slope: Linear,
        modulus: Value,
    },
    /// The same for reduced operands only, as when it is written with a conditional subtraction.
    AddReduced {
        step: Linear,
        modulus: Linear,
    },
}

impl Recurrence {
    pub fn of(f: &Function, lp: &Loop, phi: Value) -> Option<Recurrence> {
        let next = Some(lp.next(f, phi)).filter(|&next| f.ty(next) == Type::I32 && !lp.is_invariant(f, next))?;
        let multiple = lp.linear(f, next);
        let factor = multiple.factor(phi);
        if factor.count_ones() == 1 && multiple == symbol(phi).times(factor) {
            return Some(Recurrence::Shift { op: Op::Shl, places: factor.trailing_zeros().into() });
        }
        match f.as_binary(next, Op::Rem).filter(|&(_, modulus)| lp.is_invariant(f, modulus)) {
            Some((sum, modulus)) => {
                let (evolution, added) = (Evolution::new(f, lp), lp.linear(f, sum).plus(&symbol(phi), -1));
                let is_plain =
                    added.values().all(|value| lp.is_invariant(f, value) || evolution.counter(value).is_some());
                let (step, slope) =
                    (evolution.at_start(f, &added), evolution.step_of_sum(f, &added, 0).filter(|_| is_plain)?);
                Some(Recurrence::AddRemainder { step, slope, modulus })
            }
            None => Recurrence::shrinking(f, phi, next).or_else(|| Recurrence::reduced_addition(f, lp, phi)),
        }
    }

    /// The right shift or the division that leads from one value to the next.
    pub fn shrinking(f: &Function, value: Value, next: Value) -> Option<Recurrence> {
        match (f.op(next), f.args(next)) {
            (op @ (Op::AShr | Op::LShr), &[x, by]) if x == value => {
                Some(Recurrence::Shift { op, places: f.as_const(by)? & 31 })
            }
            (Op::Div, &[x, by]) if x == value => f.as_const(by).filter(|&by| by > 1).map(Recurrence::Divide),
            _ => None,
        }
    }

    fn reduced_addition(f: &Function, lp: &Loop, phi: Value) -> Option<Recurrence> {
        let step = f.users(phi).filter(|&user| f.op(user) == Op::Add).find_map(|sum| step_in(f, lp, phi, sum))?;
        let inputs: Vec<Value> = step.values().chain([phi]).collect();
        let traces = Trace::all(f, lp.header, &[], &[], |block| lp.contains(block) && block != lp.header)?;
        let adds_step = |modulus: &Linear| {
            traces.iter().filter(|trace| trace.end.1 == Some(lp.header)).all(|trace| {
                let residue =
                    Residues::new(f, trace, modulus, &inputs, |_, _| None).and_then(|r| r.of(lp.next(f, phi)));
                residue == Some(symbol(phi).plus(&step, 1))
            })
        };
        let is_fixed = |value| lp.is_invariant(f, value) && !inputs.contains(&value);
        let modulus = likely_moduli(f, lp.insts(f), is_fixed).into_iter().find(adds_step)?;
        let is_single = matches!(step.terms[..], [] | [(_, 1)]);
        is_single.then_some(Recurrence::AddReduced { step, modulus })
    }

    pub fn min_iterations(&self) -> u32 {
        if matches!(self, Recurrence::Shift { .. } | Recurrence::Divide(_)) { 0 } else { MIN_MODULAR_ITERATIONS }
    }

    pub fn needs_division(&self) -> bool {
        matches!(self, Recurrence::Divide(by) if by.count_ones() > 1)
    }

    /// What must hold for `emit` to be right. A remainder must also be taken at least once.
    pub fn emit_conditions(&self, b: &mut Builder, start: Value, count: Value) -> Vec<Value> {
        match self {
            Recurrence::Shift { .. } | Recurrence::Divide(_) => vec![],
            // No sum is negative or overflows.
            Recurrence::AddRemainder { step, slope, modulus } => {
                let (first, largest) = (step.emit(b), b.add_const(*modulus, -1));
                let last = last_step(b, first, slope, count);
                let fits = b.cmp_const(Cond::ULe, last, i32::MAX.into());
                let last = b.trunc(last);
                let sums = [b.add(start, first), b.add(largest, first), b.add(largest, last)];
                let signs = none_negative(b, &[&[*modulus, largest, first, start], &sums[..]].concat());
                vec![signs, fits]
            }
            Recurrence::AddReduced { step, modulus } => {
                let inputs: Vec<Value> = step.values().chain([start, step.emit(b)]).collect();
                emit_assumptions(b, modulus, &inputs).1
            }
        }
    }

    /// Computes the value after `count` iterations.
    pub fn emit(&self, b: &mut Builder, start: Value, count: Value) -> Value {
        match self {
            &Recurrence::Shift { op, places } => {
                let places = total_places(b, count, places);
                long_shift(b, op, start, places)
            }
            &Recurrence::Divide(by) if by.count_ones() == 1 => {
                let places = total_places(b, count, by.ilog2().into());
                divide_by_power_of_two(b, start, places)
            }
            &Recurrence::Divide(by) => divide_by_power(b, start, by, count),
            Recurrence::AddRemainder { step, slope, modulus } if slope.as_constant() == Some(0) => {
                let step = step.emit(b);
                multiply_add_modulo(b, start, step, count, *modulus)
            }
            Recurrence::AddRemainder { step, slope, modulus } => {
                let first = step.emit(b);
                let (last, first, count) = (last_step(b, first, slope, count), b.sext(first), b.zext(count));
                let ends = b.add(first, last);
                let twice = b.mul(ends, count);
                let (series, start, modulus) = (b.lshr_const(twice, 1), b.sext(start), b.sext(*modulus));
                let total = b.add(series, start);
                let residue = b.binary(Op::Rem, total, modulus);
                b.trunc(residue)
            }
            Recurrence::AddReduced { step, modulus } => {
                let (step, modulus) = (step.emit(b), modulus.emit(b));
                multiply_add_modulo(b, start, step, count, modulus)
            }
        }
    }
}

/// What `sum` adds to the phi, if that is the same in every iteration.
fn step_in(f: &Function, lp: &Loop, phi: Value, sum: Value) -> Option<Linear> {
    Some(lp.linear(f, sum).plus(&symbol(phi), -1)).filter(|step| step.values().all(|value| lp.is_invariant(f, value)))
}

/// The step of the last of `count` iterations, as an `i64`, in which it cannot wrap.
fn last_step(b: &mut Builder, first: Value, slope: &Linear, count: Value) -> Value {
    let (first, slope) = (b.sext(first), slope.emit(b));
    if b.f.as_const(slope) == Some(0) {
        return first;
    }
    let (slope, rises) = (b.sext(slope), b.add_const(count, -1));
    let rises = b.zext(rises);
    let rise = b.mul(slope, rises);
    b.add(first, rise)
}

/// How far `count` shifts go, but below 63: from 32 on, further ones change nothing.
fn total_places(b: &mut Builder, count: Value, places: i64) -> Value {
    let count = unsigned_min(b, count, 32u32.div_ceil(places.max(1) as u32) as i32);
    b.mul_const(count, places)
}

fn divide_by_power(b: &mut Builder, value: Value, base: i64, exponent: Value) -> Value {
    let highest = i64::from(i32::MAX).ilog(base);
    let (mut power, one, zero) = (b.f.int(1), b.f.int(1), b.f.int(0));
    for bit in 0..=highest.ilog2() {
        let (masked, square) = (b.and_const(exponent, 1 << bit), b.f.int(base.pow(1 << bit) as i32));
        let is_set = b.cmp_const(Cond::Ne, masked, 0);
        let factor = b.select(is_set, square, one);
        power = b.mul(factor, power);
    }
    // Any higher power is above every magnitude, since it is not 2^31.
    let fits = b.cmp_const(Cond::ULe, exponent, highest.into());
    let (dividend, divisor) = (b.select(fits, value, zero), b.select(fits, power, one));
    b.binary(Op::Div, dividend, divisor)
}
