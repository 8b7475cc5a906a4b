//! Rules for comparisons of ints. Only equality survives moving a term across, as sums wrap.

use sysyc_ir::{Builder, Cond, Op, Type, Value, eval};

pub fn ints(b: &mut Builder, cond: Cond, x: Value, y: Value) -> Option<Value> {
    let ty = b.f.ty(x);
    // x < x = 0 < 0
    if x == y {
        return Some(b.f.constant(ty.condition(), -i64::from(eval::compare(cond, 0, 0))));
    }
    // c < y = y > c
    if b.f.as_const(x).is_some() {
        return Some(b.cmp(cond.swapped(), y, x));
    }
    if ty.is_vector() || ty == Type::Ptr {
        return None;
    }
    if let Some(constant) = b.f.as_const(y) {
        return with_constant(b, cond, x, constant);
    }
    Some(match (cond, b.f.op(x), b.f.op(y)) {
        // sext p < sext q = p < q
        (_, Op::SExt, Op::SExt) => b.cmp(cond, b.f.arg(x, 0), b.f.arg(y, 0)),
        // (zext s != zext t) = s ^ t
        (Cond::Eq | Cond::Ne, Op::ZExt, Op::ZExt) if ty == Type::I32 => {
            let differ = b.xor(b.f.arg(x, 0), b.f.arg(y, 0));
            if cond == Cond::Ne { differ } else { b.not(differ) }
        }
        _ => return None,
    })
}

fn with_constant(b: &mut Builder, cond: Cond, x: Value, c: i64) -> Option<Value> {
    let ty = b.f.ty(x);
    let (least, greatest) = (i64::MIN >> (64 - ty.bits()), i64::MAX >> (64 - ty.bits()));
    let constant_operand = |at: usize| b.f.as_const(*b.f.args(x).get(at)?);
    Some(match (cond, b.f.op(x), constant_operand(1), constant_operand(2)) {
        // x <= MAX, and x >= MIN
        (Cond::Le | Cond::Gt, ..) if c == greatest => b.f.bool(cond == Cond::Le),
        (Cond::Ge | Cond::Lt, ..) if c == least => b.f.bool(cond == Cond::Ge),
        // x <= c = x < c + 1,  x >= c = x > c - 1
        (Cond::Le, ..) => b.cmp_const(Cond::Lt, x, c + 1),
        (Cond::Ge, ..) => b.cmp_const(Cond::Gt, x, c - 1),
        // zext t < c = t ? 1 < c : 0 < c
        (_, Op::ZExt, ..) if ty == Type::I32 => {
            by_cases(b, b.f.arg(x, 0), [1, 0].map(|arm| eval::compare(cond, arm, c)))
        }
        // (t ? p : q) < c = t ? p < c : q < c
        (_, Op::Select, Some(p), Some(q)) => by_cases(b, b.f.arg(x, 0), [p, q].map(|arm| eval::compare(cond, arm, c))),
        // sext p < c = p < c
        (_, Op::SExt, ..) if i32::try_from(c).is_ok() => b.cmp_const(cond, b.f.arg(x, 0), c),
        // max(p, floor) > c = p > c, if floor <= c
        (Cond::Gt, Op::Max, Some(floor), _) if floor <= c => b.cmp_const(cond, b.f.arg(x, 0), c),
        // max(p, floor) < c = p < c, if floor < c
        (Cond::Lt, Op::Max, Some(floor), _) if floor < c => b.cmp_const(cond, b.f.arg(x, 0), c),
        (Cond::Eq | Cond::Ne, ..) => return equality(b, cond, x, c),
        _ => return None,
    })
}

/// The truth value that is the first outcome when `condition` holds, and the second when it does not.
fn by_cases(b: &mut Builder, condition: Value, outcomes: [bool; 2]) -> Value {
    match outcomes {
        [true, false] => condition,
        [false, true] => b.not(condition),
        [same, _] => b.f.bool(same),
    }
}

fn equality(b: &mut Builder, cond: Cond, x: Value, c: i64) -> Option<Value> {
    let &[p, q] = b.f.args(x) else { return None };
    let is_last_use = b.f.has_one_use(x);
    Some(match (b.f.op(x), b.f.as_const(q)) {
        // (p + d == c) = (p == c - d)
        (Op::Add, Some(d)) if is_last_use => b.cmp_const(cond, p, c.wrapping_sub(d)),
        // (p ^ d == c) = (p == c ^ d)
        (Op::Xor, Some(d)) if is_last_use => b.cmp_const(cond, p, c ^ d),
        // (p - q == 0) = (p == q)
        (Op::Sub | Op::Xor, None) if c == 0 && is_last_use => b.cmp(cond, p, q),
        // (p & bit == bit) = (p & bit != 0)
        (Op::And, Some(bit)) if bit == c && bit > 0 && bit.count_ones() == 1 => b.cmp_const(cond.negated(), x, 0),
        // A remainder has the dividend's low bits and, unless it is zero, its sign.
        // (p % 2^k == c) = (p & (sign | 2^k - 1) == c)
        (Op::Rem, Some(divisor @ 2..)) if divisor.count_ones() == 1 && (0..divisor).contains(&c) => {
            let sign = if c == 0 { 0 } else { i64::MIN >> (64 - b.f.ty(x).bits()) };
            let bits = b.and_const(p, sign | (divisor - 1));
            b.cmp_const(cond, bits, c)
        }
        _ => return None,
    })
}
