//! Replaces `i32` division and remainder by multiplication, for constant divisors and for those that a loop does not
//! change. After Granlund and Montgomery, "Division by Invariant Integers using Multiplication".

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, Cond, Function, Machine, Op, Type, Value};

use crate::Context;
use crate::algebra::{Interval, Reciprocal, by_power_of_two};
use crate::loops::{AllLoops, Loop, reciprocal_pays, value_ranges};

/// An invariant divisor's reciprocal has this many fraction bits.
const FRACTION_BITS: u32 = 62;
/// A longer loop outgrows the instruction cache, so one short instruction beats several fast ones.
const MAX_LOOP_SIZE: usize = 4000;

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let is_division = |f: &Function, inst| matches!(f.op(inst), Op::Div | Op::Rem) && f.ty(inst) == Type::I32;
    let divisions: Vec<Value> = f.all_insts().filter(|&inst| is_division(f, inst)).collect();
    if divisions.is_empty() {
        return false;
    }
    let machine = cx.machine();
    let mut loops = Loop::all(f);
    loops.retain(|lp| lp.size(f) <= MAX_LOOP_SIZE);
    let ranges = value_ranges(f);
    let dividends: Vec<Interval> = divisions.iter().map(|&inst| ranges.at(f, f.arg(inst, 0), f.home(inst))).collect();
    let mut reciprocals = FxHashMap::default();
    let mut changed = false;
    for (inst, range) in divisions.into_iter().zip(dividends) {
        let (op, x, divisor) = (f.op(inst), f.arg(inst, 0), f.arg(inst, 1));
        let range = if range.is_empty() { Interval::full(Type::I32) } else { range };
        let replacement = if let Some(constant) = f.as_const(divisor) {
            (constant != 0).then(|| by_constant(&mut Builder::before(f, inst), machine, inst, range, constant))
        } else if let Some(preheader) = reciprocal_place(f, &loops, machine, inst) {
            let reciprocal =
                *reciprocals.entry((preheader, divisor)).or_insert_with(|| reciprocal(f, preheader, divisor));
            let b = &mut Builder::before(f, inst);
            let quotient = by_reciprocal(b, x, reciprocal);
            Some(if op == Op::Div { quotient } else { remainder(b, x, quotient, divisor) })
        } else {
            shared_quotient(f, inst).map(|quotient| remainder(&mut Builder::before(f, inst), x, quotient, divisor))
        };
        if let Some(replacement) = replacement {
            f.replace(inst, replacement);
            changed = true;
        }
    }
    changed
}

fn remainder(b: &mut Builder, x: Value, quotient: Value, divisor: Value) -> Value {
    let multiple = b.mul(quotient, divisor);
    b.sub(x, multiple)
}

/// For a remainder whose quotient is wanted too: the quotient, to be merged with the other.
fn shared_quotient(f: &mut Function, rem: Value) -> Option<Value> {
    let (x, divisor) = f.as_binary(rem, Op::Rem)?;
    let div = f.users(x).take(32).find(|&user| f.as_binary(user, Op::Div) == Some((x, divisor)))?;
    let dominators = f.dominators();
    let (a, b) = (f.home(div), f.home(rem));
    (dominators.dominates(a, b) || dominators.dominates(b, a))
        .then(|| Builder::before(f, rem).binary(Op::Div, x, divisor))
}

/// `x % 2`: the lowest bit and the sign are found side by side, which is a step shorter than rounding first.
fn signed_parity(b: &mut Builder, machine: Machine, x: Value) -> Value {
    let parity = b.and_const(x, 1);
    if machine.select {
        let (is_negative, negated) = (b.cmp_const(Cond::Lt, x, 0), b.neg(parity));
        return b.select(is_negative, negated, parity);
    }
    let sign = b.ashr_const(x, 31);
    let flipped = b.xor(parity, sign);
    b.sub(flipped, sign)
}

fn by_constant(b: &mut Builder, machine: Machine, inst: Value, range: Interval, divisor: i64) -> Value {
    let (x, magnitude) = (b.f.arg(inst, 0), divisor.abs());
    let is_power_of_two = magnitude.count_ones() == 1;
    let is_remainder = b.f.op(inst) == Op::Rem;
    if is_remainder && !is_power_of_two && magnitude % 2 == 1 && is_only_compared_with_zero(b.f, inst) {
        return indivisibility(b, x, magnitude);
    }
    if is_remainder && magnitude == 2 && !range.is_non_negative() {
        return signed_parity(b, machine, x);
    }
    if is_power_of_two {
        return by_power_of_two(b, b.f.op(inst), x, divisor, range.is_non_negative());
    }
    let quotient = by_multiplier(b, machine, x, range, magnitude);
    match (is_remainder, divisor < 0) {
        (true, _) => {
            let magnitude = b.f.constant(Type::I32, magnitude);
            remainder(b, x, quotient, magnitude)
        }
        (false, true) => b.neg(quotient),
        (false, false) => quotient,
    }
}

fn by_multiplier(b: &mut Builder, machine: Machine, x: Value, range: Interval, divisor: i64) -> Value {
    let Reciprocal { multiplier, shift } = Reciprocal::of(divisor, (range.hi + 1).max(-range.lo));
    // A multiplier of 32 bits fits only the unsigned widening multiply.
    let is_unsigned = range.is_non_negative() && machine.widening_multiply;
    let wide = if is_unsigned { b.zext(x) } else { b.sext(x) };
    let product = b.mul_const(wide, multiplier);
    let floor = b.ashr_const(product, shift);
    let floor = b.trunc(floor);
    if range.is_non_negative() {
        return floor;
    }
    let sign = b.ashr_const(x, 31);
    b.sub(floor, sign)
}

fn is_only_compared_with_zero(f: &Function, value: Value) -> bool {
    f.users(value)
        .all(|user| matches!(f.op(user), Op::Cmp(Cond::Eq | Cond::Ne)) && f.as_const(f.arg(user, 1)) == Some(0))
}

/// Zero exactly if the odd `divisor` divides `x`: multiplying by its inverse maps the multiples onto their quotients.
fn indivisibility(b: &mut Builder, x: Value, divisor: i64) -> Value {
    // Each of Newton's steps doubles the correct bits.
    let inverse =
        (0..5).fold(divisor, |guess: i64, _| guess.wrapping_mul(2i64.wrapping_sub(divisor.wrapping_mul(guess))));
    let most = i64::from(i32::MAX) / divisor;
    let quotient = b.mul_const(x, inverse);
    let shifted = b.add_const(quotient, most);
    let is_off = b.cmp_const(Cond::UGt, shifted, 2 * most);
    b.zext(is_off)
}

/// The preheader of the outermost loop that leaves the divisor alone, if the division is worth replacing.
fn reciprocal_place(f: &Function, loops: &AllLoops, machine: Machine, inst: Value) -> Option<Block> {
    let outermost = loops.around(f.home(inst)).take_while(|lp| lp.is_invariant(f, f.arg(inst, 1))).last()?;
    let pays = reciprocal_pays(machine) && !f.hints(outermost.header).remainder;
    pays.then(|| outermost.preheader(f))
}

/// `2^62 / divisor`, rounded away from zero and then some. The error times any dividend stays below one.
fn reciprocal(f: &mut Function, preheader: Block, divisor: Value) -> Value {
    let b = &mut Builder::at_end(f, preheader);
    let (one, wide) = (b.f.constant(Type::I64, 1 << FRACTION_BITS), b.sext(divisor));
    let (quotient, sign) = (b.binary(Op::Div, one, wide), b.ashr_const(wide, 63));
    let away = b.or_const(sign, 1);
    b.add(quotient, away)
}

fn by_reciprocal(b: &mut Builder, x: Value, reciprocal: Value) -> Value {
    let wide = b.sext(x);
    let scaled = b.shl_const(wide, (64 - FRACTION_BITS).into());
    let floor = b.binary(Op::MulHi, scaled, reciprocal);
    let is_negative = b.lshr_const(floor, 63);
    let (floor, is_negative) = (b.trunc(floor), b.trunc(is_negative));
    b.add(floor, is_negative)
}
