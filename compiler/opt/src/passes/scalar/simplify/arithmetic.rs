//! Rules for binary operations on ints, masks and truth values.

use sysyc_ir::{Builder, Function, Op, Type, Value, eval};

use crate::algebra::{KnownBits, exponent_of};

pub fn rewrite(b: &mut Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    if !b.f.ty(x).is_int() || matches!(op, Op::Insert(_) | Op::Shuffle(_)) {
        return None;
    }
    match b.f.as_const(y) {
        Some(constant) => identity(b, op, x, constant).or_else(|| with_constant(b, op, x, constant)),
        None => {
            let commuted = |b: &mut Builder| op.is_commutative().then(|| with_variable(b, op, y, x))?;
            with_variable(b, op, x, y).or_else(|| commuted(b))
        }
    }
}

fn negation(f: &Function, value: Value) -> Option<Value> {
    f.as_binary(value, Op::Sub).filter(|&(zero, _)| f.as_const(zero) == Some(0)).map(|(_, operand)| operand)
}

fn identity(b: &mut Builder, op: Op, x: Value, c: i64) -> Option<Value> {
    let ty = b.f.ty(x);
    let is_all_ones = c == ty.normalize(-1);
    Some(match (op, c) {
        // x + 0 = x,  x * 1 = x
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, 0) | (Op::Mul | Op::Div, 1) => x,
        // x * 0 = 0,  x % 1 = 0
        (Op::Mul | Op::And | Op::MulHi, 0) | (Op::Rem, 1 | -1) => b.f.constant(ty, 0),
        // x * -1 = -x
        (Op::Mul | Op::Div, -1) => b.neg(x),
        // x & ~0 = x
        (Op::And, _) if is_all_ones => x,
        // x | ~0 = ~0
        (Op::Or, _) if is_all_ones => b.f.constant(ty, c),
        // x - c = x + -c
        (Op::Sub, _) => b.add_const(x, c.wrapping_neg()),
        // x % -c = x % c
        (Op::Rem, ..=-2) if ty.normalize(c.wrapping_neg()) > 0 => b.binary_const(Op::Rem, x, -c),
        _ => return None,
    })
}

fn with_constant(b: &mut Builder, op: Op, x: Value, c: i64) -> Option<Value> {
    let (ty, inner_op) = (b.f.ty(x), b.f.op(x));
    let width = i64::from(ty.bits());
    let inner = if b.f.args(x).len() == 2 { b.f.as_binary_const(x, inner_op) } else { None };
    Some(match (op, inner_op, inner) {
        // (x + d) + c = x + (d + c)
        (_, _, Some((x, d))) if op == inner_op && op.is_associative() => {
            b.binary_const(op, x, eval::element(op, ty, [d, c, 0])?)
        }
        // (x << d) << c = x << (d + c), below the width
        (Op::Shl | Op::LShr | Op::AShr, _, Some((x, d))) if op == inner_op && c.min(d) > 0 && c < width - d => {
            b.binary_const(op, x, c + d)
        }
        // (x / d) / c = x / (d * c)
        (Op::Div, Op::Div, Some((x, d))) if c.min(d) > 0 && c.saturating_mul(d) <= i32::MAX.into() => {
            b.binary_const(Op::Div, x, c * d)
        }
        // (x % d) % c = x % c, if c divides d
        (Op::Rem, Op::Rem, Some((x, d))) if c.min(d) > 0 && d % c == 0 => b.binary_const(Op::Rem, x, c),
        // (d - y) + c = (d + c) - y
        (Op::Add, Op::Sub, _) => {
            let sum = b.f.constant(ty, b.f.as_const(b.f.arg(x, 0))?.wrapping_add(c));
            b.sub(sum, b.f.arg(x, 1))
        }
        // !(p < q) = p >= q
        (Op::Xor, Op::Cmp(cond), _) if c == ty.normalize(-1) => b.cmp(cond.negated(), b.f.arg(x, 0), b.f.arg(x, 1)),
        // (t ? d : e) * c = t ? d * c : e * c
        (_, Op::Select, _) if b.f.has_one_use(x) && !ty.is_vector() => {
            let arm = |at| eval::element(op, ty, [b.f.as_const(b.f.arg(x, at))?, c, 0]);
            // A zero arm is cheaper than any other constant.
            let (if_true, if_false) = (arm(1)?, arm(2).filter(|&other| other == 0 || op != Op::Add)?);
            let (if_true, if_false) = (b.f.constant(ty, if_true), b.f.constant(ty, if_false));
            b.select(b.f.arg(x, 0), if_true, if_false)
        }
        _ if ty == Type::I32 => return by_known_bits(b, op, x, c as u32),
        _ => return None,
    })
}

fn by_known_bits(b: &mut Builder, op: Op, x: Value, c: u32) -> Option<Value> {
    if !matches!(op, Op::And | Op::Or | Op::Div | Op::Rem) {
        return None;
    }
    let known = KnownBits::of(b.f, x);
    let divides = c.is_power_of_two() && c < 1 << 31 && known.trailing_zeros() >= c.trailing_zeros();
    Some(match op {
        // x & c = x, if c keeps every bit that may be set
        Op::And if c | known.zeros == u32::MAX => x,
        // x & c is a constant, if c keeps only known bits
        Op::And if c & !(known.zeros | known.ones) == 0 => b.f.int((c & known.ones) as i32),
        // x | c = x, if those bits are set already
        Op::Or if c & !known.ones == 0 => x,
        // x / 2^k = x >> k, and x % 2^k = 0, if x is a multiple
        Op::Div if divides => b.ashr_const(x, c.trailing_zeros().into()),
        Op::Rem if divides => b.f.int(0),
        _ => return None,
    })
}

fn with_variable(b: &mut Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    let f = &*b.f;
    let has_operand = |value, inner| f.op(value) == inner && f.args(value).contains(&y);
    let other_than_y = |value| f.arg(value, usize::from(f.arg(value, 0) == y));
    Some(match op {
        // x - x = 0
        Op::Sub | Op::Xor if x == y => b.f.constant(b.f.ty(x), 0),
        // y & y = y,  (p & y) & y = p & y
        Op::And | Op::Or | Op::Min | Op::Max if x == y || has_operand(x, op) => x,
        // (p | y) & y = y
        Op::And if has_operand(x, Op::Or) => y,
        // (p & y) | y = y
        Op::Or if has_operand(x, Op::And) => y,
        // (p + y) - y = p
        Op::Sub if has_operand(x, Op::Add) => other_than_y(x),
        // (p ^ y) ^ y = p
        Op::Xor if has_operand(x, Op::Xor) => other_than_y(x),
        // (p - y) + y = p
        Op::Add if f.as_binary(x, Op::Sub).is_some_and(|(_, subtracted)| subtracted == y) => f.arg(x, 0),
        // x + -p = x - p
        Op::Add => b.sub(x, negation(f, y)?),
        Op::Sub => return difference(b, x, y),
        // 0 * y = 0
        Op::Mul | Op::Div | Op::Shl | Op::LShr | Op::AShr if f.as_const(x) == Some(0) => x,
        Op::Div | Op::Rem => by_shifted_one(b, op, x, y, exponent_of(f, y)?),
        _ => return None,
    })
}

/// `x / (1 << k) = (x < 0 ? x + (1 << k) - 1 : x) >> k`, but for the sign of `1 << 31`; likewise the remainder.
fn by_shifted_one(b: &mut Builder, op: Op, x: Value, power: Value, exponent: Value) -> Value {
    let (sign, low_bits) = (b.ashr_const(x, 31), b.add_const(power, -1));
    let bias = b.and(sign, low_bits);
    let biased = b.add(x, bias);
    if op == Op::Rem {
        let digits = b.and(biased, low_bits);
        return b.sub(digits, bias);
    }
    let (quotient, is_negative) = (b.ashr(biased, exponent), b.ashr_const(power, 31));
    let flipped = b.xor(quotient, is_negative);
    b.sub(flipped, is_negative)
}

fn difference(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    let f = &*b.f;
    // x - -p = x + p
    if let Some(negated) = negation(f, y) {
        return Some(b.add(x, negated));
    }
    Some(match (f.op(y), f.args(y)) {
        // x - (x - r) = r
        (Op::Sub, &[same, rest]) if same == x => rest,
        // -(p - q) = q - p
        (Op::Sub, &[p, q]) if f.as_const(x) == Some(0) && f.has_one_use(y) => b.sub(q, p),
        // x - (x + q) = -q
        (Op::Add, &[p, q]) if p == x || q == x => b.neg(if p == x { q } else { p }),
        // c - (p + d) = (c - d) - p
        (Op::Add, &[p, q]) => {
            let constant = f.as_const(x)?.wrapping_sub(f.as_const(q)?);
            let constant = b.f.constant(b.f.ty(x), constant);
            b.sub(constant, p)
        }
        _ => return None,
    })
}
