//! Small formulas that several of these passes write.

use sysyc_ir::{Builder, Cond, Op, Type, Value};

use crate::analysis::Counted;

/// How often the back edge is taken, as an unsigned `i32`. It is right where `Counted::emit_is_exact` holds.
pub fn back_edges(b: &mut Builder, counted: &Counted) -> Value {
    if matches!((counted.cond, counted.step()), (Cond::Lt, Some(1)) | (Cond::Gt, Some(-1))) {
        let first = counted.emit_first_tested(b);
        let (low, high) = if counted.is_rising() { (first, counted.bound) } else { (counted.bound, first) };
        let high = b.binary(Op::Max, high, low);
        return b.sub(high, low);
    }
    let count = counted.emit_back_edges(b);
    b.trunc(count)
}

/// The conjunction of `i1` values, which is a constant if they all are.
pub fn all(b: &mut Builder, conditions: &[Value]) -> Value {
    let open: Vec<Value> = conditions.iter().copied().filter(|&one| b.f.as_const(one) != Some(1)).collect();
    open.into_iter().reduce(|so_far, next| b.and(so_far, next)).unwrap_or_else(|| b.f.bool(true))
}

pub fn none_negative(b: &mut Builder, values: &[Value]) -> Value {
    let signs = values.iter().copied().reduce(|so_far, next| b.or(so_far, next)).unwrap_or_else(|| b.f.int(0));
    b.cmp_const(Cond::Gt, signs, -1)
}

pub fn unsigned_min(b: &mut Builder, value: Value, limit: i32) -> Value {
    let limit = b.f.int(limit);
    let is_below = b.cmp(Cond::ULt, value, limit);
    b.select(is_below, value, limit)
}

/// Shifts by up to 63 places, where a plain shift of an `i32` would take the amount modulo 32.
pub fn long_shift(b: &mut Builder, op: Op, value: Value, places: Value) -> Value {
    let wide = if op == Op::AShr { b.sext(value) } else { b.zext(value) };
    let places = b.zext(places);
    let shifted = b.binary(op, wide, places);
    b.trunc(shifted)
}

/// An `i32` with the lowest `count` bits set, for a count of up to 63.
pub fn low_bits(b: &mut Builder, count: Value) -> Value {
    let one = b.f.int(1);
    let power = long_shift(b, Op::Shl, one, count);
    b.add_const(power, -1)
}

/// Divides by two to a power of up to 62, rounding towards zero.
pub fn divide_by_power_of_two(b: &mut Builder, value: Value, places: Value) -> Value {
    let (wide, places, one) = (b.sext(value), b.zext(places), b.f.constant(Type::I64, 1));
    let power = b.shl(one, places);
    let (mask, sign) = (b.add_const(power, -1), b.ashr_const(wide, 63));
    let rounding = b.and(sign, mask);
    let rounded = b.add(wide, rounding);
    let quotient = b.ashr(rounded, places);
    b.trunc(quotient)
}

/// `(start + factor * times) % modulus` without overflow. `times` is unsigned, and the others are not negative.
pub fn multiply_add_modulo(b: &mut Builder, start: Value, factor: Value, times: Value, modulus: Value) -> Value {
    let (start, factor, times, modulus) = (b.sext(start), b.sext(factor), b.zext(times), b.sext(modulus));
    let product = b.mul(factor, times);
    let sum = b.add(product, start);
    let residue = b.binary(Op::Rem, sum, modulus);
    b.trunc(residue)
}
