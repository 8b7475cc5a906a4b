//! Small formulas that several passes write.

use sysyc_ir::{Builder, Cond, FCond, Function, Op, Type, Value, eval};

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

/// The `k` of an `i32` that is `1 << k`.
pub fn exponent_of(f: &Function, power: Value) -> Option<Value> {
    let (one, exponent) = f.as_binary(power, Op::Shl)?;
    (f.ty(power) == Type::I32 && f.as_const(one) == Some(1)).then_some(exponent)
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

/// `(x + y) % modulus` for scalars or vectors in `0..modulus`.
pub fn add_residues(b: &mut Builder, x: Value, y: Value, modulus: Value) -> Value {
    let sum = b.add(x, y);
    reduce_once(b, sum, modulus)
}

/// `x % modulus` for a scalar or a vector in `0..2 * modulus`, without a select.
pub fn reduce_once(b: &mut Builder, x: Value, modulus: Value) -> Value {
    let excess = b.sub(x, modulus);
    let is_negative = b.ashr_const(excess, 31);
    let correction = b.and(is_negative, modulus);
    b.add(excess, correction)
}

/// Rounds an `i64` that is not negative down to a multiple.
pub fn round_down(b: &mut Builder, value: Value, multiple: i64) -> Value {
    if multiple.count_ones() == 1 {
        return b.and_const(value, -multiple);
    }
    let quotient = b.binary_const(Op::Div, value, multiple);
    b.mul_const(quotient, multiple)
}

/// `0 <= value && value < modulus`.
pub fn emit_is_residue(b: &mut Builder, value: Value, modulus: Value) -> Value {
    let (is_natural, is_below) = (b.cmp_const(Cond::Ge, value, 0), b.cmp(Cond::Lt, value, modulus));
    b.and(is_natural, is_below)
}

/// The `p` of `p < 0 ? -p : p`. That differs from the magnitude in the sign of a zero, which no comparison sees.
pub fn magnitude_of(f: &Function, select: Value) -> Option<Value> {
    let (Op::Select, &[test, if_true, if_false]) = (f.op(select), f.args(select)) else { return None };
    let (Op::FCmp(cond), &[left, right]) = (f.op(test), f.args(test)) else { return None };
    let is_zero = |value| f.as_const(value).is_some_and(|bits| eval::float_of(bits) == 0.0);
    let (cond, p) = [(cond, left, right), (cond.swapped(), right, left)]
        .into_iter()
        .find(|it| is_zero(it.2))
        .map(|it| (it.0, it.1))?;
    let (negated, plain) = match cond {
        FCond::Lt | FCond::Le => (if_true, if_false),
        FCond::Gt | FCond::Ge => (if_false, if_true),
        FCond::Eq | FCond::Ne => return None,
    };
    let is_negation = match (f.op(negated), f.args(negated)) {
        (Op::FNeg, &[operand]) => operand == p,
        (Op::FSub, &[zero, operand]) => is_zero(zero) && operand == p,
        _ => false,
    };
    (is_negation && plain == p).then_some(p)
}
