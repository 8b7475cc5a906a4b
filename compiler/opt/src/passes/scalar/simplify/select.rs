//! Rules for selects: as logic, as `min`, `max` and `abs`, and with what both arms share taken out.

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

pub fn rewrite(b: &mut Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    let ty = b.f.ty(x);
    match b.f.as_const(condition) {
        // t ? x : x = x
        _ if x == y => return Some(x),
        Some(0) => return Some(y),
        Some(truth) if truth == ty.condition().normalize(-1) => return Some(x),
        _ => {}
    }
    // !t ? x : y = t ? y : x
    if let Some((opposite, _)) =
        b.f.as_binary_const(condition, Op::Xor).filter(|flip| flip.1 == ty.condition().normalize(-1))
    {
        return Some(b.select(opposite, y, x));
    }
    let scalar_int = |b: &mut Builder| match ty {
        Type::I1 => logic(b, condition, x, y),
        Type::I32 => by_comparison(b, condition, x, y)
            .or_else(|| clamp(b, condition, x, y))
            .or_else(|| factor(b, condition, x, y)),
        _ => None,
    };
    scalar_int(b).or_else(|| nested(b, condition, x, y))
}

fn logic(b: &mut Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    Some(match (b.f.as_const(x), b.f.as_const(y)) {
        // t ? true : y = t | y
        (Some(1), _) => b.or(condition, y),
        // t ? x : false = t & x
        (_, Some(0)) => b.and(condition, x),
        (None, None) => return None,
        // t ? false : y = !t & y,  t ? x : true = !t | x
        (constant_x, _) => {
            let opposite = b.not(condition);
            if constant_x.is_some() { b.and(opposite, y) } else { b.or(opposite, x) }
        }
    })
}

fn by_comparison(b: &mut Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    let f = &*b.f;
    let (Op::Cmp(cond), &[left, right]) = (f.op(condition), f.args(condition)) else { return None };
    // Orient it as `left cond right ? left : other`.
    let (cond, other) = match (x == left, y == left) {
        (true, _) => (cond, y),
        (_, true) => (cond.negated(), x),
        _ => return None,
    };
    let is_negation = f.as_binary(other, Op::Sub).is_some_and(|(zero, of)| of == left && f.as_const(zero) == Some(0));
    // `x < c + 1 ? x : c` is a minimum as well, since at the bound both arms agree.
    let is_bound =
        |slack: i64| other == right || f.as_const(right).is_some_and(|c| f.as_const(other) == Some(c + slack));
    Some(match (cond, f.as_const(right)) {
        // p > 0 ? p : -p = abs(p)
        (Cond::Gt, Some(0 | -1)) | (Cond::Ge, Some(0 | 1)) if is_negation => b.unary(Op::Abs, left),
        // p == q ? p : q = q
        (Cond::Eq, _) if other == right => right,
        // p != q ? p : q = p
        (Cond::Ne, _) if other == right => left,
        // p < q ? p : q = min(p, q)
        (Cond::Lt, _) if is_bound(-1) => b.binary(Op::Min, left, other),
        (Cond::Le, _) if is_bound(1) => b.binary(Op::Min, left, other),
        // p > q ? p : q = max(p, q)
        (Cond::Gt, _) if is_bound(1) => b.binary(Op::Max, left, other),
        (Cond::Ge, _) if is_bound(-1) => b.binary(Op::Max, left, other),
        _ => return None,
    })
}

/// `p > hi ? hi : max(p, lo) = min(max(p, lo), hi)` for constants with `lo <= hi`, and likewise from the other end.
fn clamp(b: &mut Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    let f = &*b.f;
    let (Op::Cmp(cond), &[p, bound]) = (f.op(condition), f.args(condition)) else { return None };
    let (cond, end, rest) = if f.as_const(x).is_some() { (cond, x, y) } else { (cond.negated(), y, x) };
    let (bound, limit) = (f.as_const(bound)?, f.as_const(end)?);
    let cuts_at = |op| f.as_binary_const(rest, op).filter(|it| it.0 == p).map(|it| it.1);
    // The test must hold beyond the limit, and may at the limit itself.
    let op = match (cond, bound - limit) {
        (Cond::Gt, -1 | 0) | (Cond::Ge, 0 | 1) if cuts_at(Op::Max)? <= limit => Op::Min,
        (Cond::Lt, 0 | 1) | (Cond::Le, -1 | 0) if cuts_at(Op::Min)? >= limit => Op::Max,
        _ => return None,
    };
    Some(b.binary(op, rest, end))
}

/// What `value` applies to `base`, if nothing else needs it.
fn update_of(f: &Function, value: Value, base: Value) -> Option<(Op, Value)> {
    let op = f.op(value);
    match *f.args(value) {
        [p, q] if !matches!(op, Op::Add | Op::Sub | Op::Or | Op::Xor) || !f.has_one_use(value) || p == q => None,
        [p, q] if p == base => Some((op, q)),
        [p, q] if q == base && op != Op::Sub => Some((op, p)),
        _ => None,
    }
}

/// `c ? s + d : s` becomes `s + (c ? d : 0)`, which takes the select off the chain through `s`.
fn factor(b: &mut Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    let zero = b.f.int(0);
    let (op, base, if_true, if_false) = match (b.f.as_const(x), b.f.as_const(y), update_of(b.f, x, y)) {
        // t ? 1 : 0 = zext t
        (Some(1), Some(0), _) => return Some(b.zext(condition)),
        // t ? 0 : 1 = zext !t
        (Some(0), Some(1), _) => {
            let opposite = b.not(condition);
            return Some(b.zext(opposite));
        }
        (.., Some((op, change))) => (op, y, change, zero),
        _ => update_of(b.f, y, x).map(|(op, change)| (op, x, zero, change))?,
    };
    let change = b.select(condition, if_true, if_false);
    Some(b.binary(op, base, change))
}

fn nested(b: &mut Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    let parts = |arm: Value| (b.f.op(arm) == Op::Select).then(|| [0, 1, 2].map(|at| b.f.arg(arm, at)));
    Some(match (parts(x), parts(y)) {
        // t ? (t ? x : _) : y = t ? x : y
        (Some([inner, x, _]), _) if inner == condition => b.select(condition, x, y),
        // t ? x : (t ? _ : y) = t ? x : y
        (_, Some([inner, _, y])) if inner == condition => b.select(condition, x, y),
        // t ? (u ? p : y) : y = t & u ? p : y
        (Some([inner, taken, same]), _) if same == y && b.f.has_one_use(x) => {
            let both = b.and(condition, inner);
            b.select(both, taken, y)
        }
        // t ? x : (u ? x : r) = t | u ? x : r
        (_, Some([inner, same, rest])) if same == x && b.f.has_one_use(y) => {
            let either = b.or(condition, inner);
            b.select(either, x, rest)
        }
        _ => return None,
    })
}
