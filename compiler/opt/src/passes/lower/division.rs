//! Replaces `i32` division and remainder by multiplication, for constant divisors and for those that a loop does not
//! change, and so an `i64` remainder by a constant `i32`. After Granlund and Montgomery, "Division by Invariant Integers
//! using Multiplication".
//!
//! ```text
//! loop { q = x / d }      =>      r = 2^k / d + 1;  loop { q = x * r >> k }
//! ```

use std::collections::BTreeMap;

use sysyc_ir::{Block, Builder, Cond, Frequencies, Function, Machine, Op, Type, Value};

use crate::Context;
use crate::algebra::{Interval, LongReciprocal, Reciprocal, ShortReciprocal, Signs, by_power_of_two};
use crate::analysis::Memory;
use crate::loops::{AllLoops, Loop, MAX_RECIPROCALS_IN_RECURSION, may_recurse_deeply, reciprocal_gain, value_ranges};

/// A longer loop outgrows the instruction cache, so one short instruction beats several fast ones.
const MAX_LOOP_SIZE: usize = 4000;
/// What a reciprocal takes besides its own division, in cycles.
const SET_UP_COST: u32 = 8;

struct Division {
    inst: Value,
    dividend: Interval,
    signs: Signs,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let is_division = |f: &Function, inst| matches!(f.op(inst), Op::Div | Op::Rem) && f.ty(inst) == Type::I32;
    let divisions: Vec<Value> = f.all_insts().filter(|&inst| is_division(f, inst)).collect();
    let changed = wide_remainders(f);
    if divisions.is_empty() {
        return changed;
    }
    let machine = cx.machine();
    let mut loops = Loop::all(f);
    loops.retain(|lp| lp.size(f) <= MAX_LOOP_SIZE);
    let ranges = value_ranges(f);
    let mut by_invariant: BTreeMap<(Block, Value), Vec<Division>> = BTreeMap::new();
    let mut others = Vec::new();
    for &inst in &divisions {
        let [dividend, divisor] = [0, 1].map(|operand| ranges.at(f, f.arg(inst, operand), f.home(inst)));
        let dividend = if dividend.is_empty() { Interval::full(Type::I32) } else { dividend };
        let division = Division { inst, dividend, signs: Signs::of(dividend, divisor) };
        match reciprocal_place(f, &loops, inst) {
            Some(preheader) => by_invariant.entry((preheader, f.arg(inst, 1))).or_default().push(division),
            None => others.push(division),
        }
    }
    if by_invariant.len() > MAX_RECIPROCALS_IN_RECURSION && may_recurse_deeply(f, memory.id, &memory.effects.calls) {
        others.extend(std::mem::take(&mut by_invariant).into_values().flatten());
    }
    let frequencies = if by_invariant.is_empty() { Frequencies::default() } else { Frequencies::new(f) };
    let set_up = (machine.cost(Op::Div, Type::I64).latency + SET_UP_COST) as f32;
    for ((preheader, _), group) in by_invariant {
        let gain = |it: &Division| frequencies.block(f.home(it.inst)) * reciprocal_gain(f.op(it.inst), machine) as f32;
        if cx.options.minimum_thresholds || group.iter().map(gain).sum::<f32>() >= frequencies.block(preheader) * set_up
        {
            by_reciprocal(f, machine, preheader, &group);
        } else {
            others.extend(group);
        }
    }
    for Division { inst, dividend, .. } in others {
        let (x, divisor) = (f.arg(inst, 0), f.arg(inst, 1));
        let replacement = match f.as_const(divisor) {
            Some(0) => None,
            Some(constant) => Some(by_constant(&mut Builder::before(f, inst), machine, inst, dividend, constant)),
            None => has_quotient_beside(f, inst).then(|| {
                let b = &mut Builder::before(f, inst);
                let quotient = b.binary(Op::Div, x, divisor);
                remainder(b, x, quotient, divisor)
            }),
        };
        replacement.into_iter().for_each(|replacement| f.replace(inst, replacement));
    }
    changed || divisions.iter().any(|&inst| f.block_of(inst).is_none())
}

/// Such remainders come from modular products and closed forms.
fn wide_remainders(f: &mut Function) -> bool {
    let is_dear = |modulus: i64| (3..1 << 31).contains(&modulus) && modulus.count_ones() > 1;
    let parts = |rem| f.as_binary_const(rem, Op::Rem).filter(|&(_, it)| f.ty(rem) == Type::I64 && is_dear(it));
    let found: Vec<_> = f.all_insts().filter_map(|rem| Some((rem, parts(rem)?))).collect();
    if found.is_empty() {
        return false;
    }
    let ranges = value_ranges(f);
    let ranges: Vec<Interval> = found.iter().map(|&(rem, (x, _))| ranges.at(f, x, f.home(rem))).collect();
    for ((rem, (_, modulus)), range) in found.into_iter().zip(ranges) {
        let range = if range.is_empty() { Interval::full(Type::I64) } else { range };
        let Reciprocal { multiplier, shift } = Reciprocal::of_wide(modulus, range);
        let (x, b) = (f.arg(rem, 0), &mut Builder::before(f, rem));
        let mut high = b.binary_const(Op::MulHi, x, multiplier);
        if multiplier < 0 {
            // It stands for 2^64 more.
            high = b.add(high, x);
        }
        let mut quotient = b.ashr_const(high, shift - 64);
        if !range.is_non_negative() {
            let sign = b.ashr_const(x, 63);
            quotient = b.sub(quotient, sign);
        }
        // The remainder fits an `i32`, so the low words settle it.
        let (x, quotient, modulus) = (b.trunc(x), b.trunc(quotient), b.f.constant(Type::I32, modulus));
        let narrow = remainder(b, x, quotient, modulus);
        let result = b.sext(narrow);
        f.replace(rem, result);
    }
    true
}

fn remainder(b: &mut Builder, x: Value, quotient: Value, divisor: Value) -> Value {
    let multiple = b.mul(quotient, divisor);
    b.sub(x, multiple)
}

/// Whether this is a remainder whose quotient is wanted too, so that one computation can serve both.
fn has_quotient_beside(f: &Function, rem: Value) -> bool {
    let Some((x, divisor)) = f.as_binary(rem, Op::Rem) else { return false };
    f.users(x).take(32).filter(|&user| f.as_binary(user, Op::Div) == Some((x, divisor))).any(|div| {
        let (dominators, a, b) = (f.dominators(), f.home(div), f.home(rem));
        dominators.dominates(a, b) || dominators.dominates(b, a)
    })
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
        return by_power_of_two(b, b.f.op(inst), x, divisor, range);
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

/// The preheader of the outermost loop that leaves a variable divisor alone, unless that loop is sure to be short.
fn reciprocal_place(f: &Function, loops: &AllLoops, inst: Value) -> Option<Block> {
    let divisor = f.arg(inst, 1);
    let is_invariant = |lp: &&Loop| f.as_const(divisor).is_none() && lp.is_invariant(f, divisor);
    let outermost = loops.around(f.home(inst)).take_while(is_invariant).last()?;
    // A number that is divided again and again is soon used up.
    let is_divided = |x: Value| f.as_binary(outermost.next(f, x), Op::Div) == Some((x, divisor));
    let is_used_up = |x: Value| outermost.carries(f, x) && is_divided(x);
    let x = f.arg(inst, 0);
    let is_short = is_used_up(x) || f.as_binary(x, Op::Div).is_some_and(|(earlier, _)| is_used_up(earlier));
    (!is_short && !f.hints(outermost.header).remainder).then(|| outermost.preheader(f))
}

/// Replaces divisions by one divisor.
fn by_reciprocal(f: &mut Function, machine: Machine, preheader: Block, group: &[Division]) {
    let divisor = f.arg(group[0].inst, 1);
    if machine.widening_multiply {
        let reciprocal = ShortReciprocal::emit(&mut Builder::at_end(f, preheader), divisor);
        for &Division { inst, signs, .. } in group {
            let (op, x, b) = (f.op(inst), f.arg(inst, 0), &mut Builder::before(f, inst));
            let result = if op == Op::Div {
                reciprocal.quotient(b, x, divisor, signs)
            } else {
                reciprocal.remainder(b, x, signs)
            };
            f.replace(inst, result);
        }
        return;
    }
    let reciprocal = LongReciprocal::emit(&mut Builder::at_end(f, preheader), divisor);
    // From the quotient, a remainder takes fewer instructions but longer. That is bad if the next iteration waits for it.
    let from_quotient =
        |it: &Division| has_quotient_beside(f, it.inst) && f.users(it.inst).all(|user| f.op(user) != Op::Phi);
    for (&Division { inst, signs, .. }, from_quotient) in
        group.iter().zip(group.iter().map(from_quotient).collect::<Vec<_>>())
    {
        let (op, x, b) = (f.op(inst), f.arg(inst, 0), &mut Builder::before(f, inst));
        let result = if op == Op::Rem && !from_quotient {
            reciprocal.remainder(b, x, signs)
        } else {
            let quotient = reciprocal.quotient(b, x, signs);
            if op == Op::Div { quotient } else { remainder(b, x, quotient, divisor) }
        };
        f.replace(inst, result);
    }
}
