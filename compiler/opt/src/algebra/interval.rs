//! Interval arithmetic on wrapping ints: a result that may wrap is the whole range.

use sysyc_ir::{Cond, Function, Op, Type, Value};

/// The ints from `lo` to `hi`, both included. It is empty for a value that is never computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub lo: i64,
    pub hi: i64,
}

impl Interval {
    pub const EMPTY: Interval = Interval { lo: i64::MAX, hi: i64::MIN };

    pub fn new(lo: i64, hi: i64) -> Interval {
        if lo <= hi { Interval { lo, hi } } else { Interval::EMPTY }
    }

    pub fn full(ty: Type) -> Interval {
        match ty {
            Type::I1 => Interval::new(0, 1),
            Type::I32 => Interval::new(i32::MIN.into(), i32::MAX.into()),
            _ => Interval::new(i64::MIN, i64::MAX),
        }
    }

    /// What `Function::known_range` says of a value.
    pub fn known(f: &Function, value: Value) -> Option<Interval> {
        f.known_range(value).map(|(lo, hi)| Interval::new(lo.into(), hi.into()))
    }

    /// What a few steps of arithmetic show of an `i32`, from the ranges that the IR states. It holds in any block.
    pub fn nearby(f: &Function, value: Value, depth: u32) -> Interval {
        match (f.op(value), f.args(value)) {
            (Op::Const(number), _) => Interval::new(number, number),
            (op, &[x, y]) if depth > 0 && op.is_pure() && f.ty(x) == Type::I32 => Interval::of_operation(
                op,
                Type::I32,
                Interval::nearby(f, x, depth - 1),
                Interval::nearby(f, y, depth - 1),
            ),
            _ => Interval::known(f, value).unwrap_or(Interval::full(Type::I32)),
        }
    }

    /// For `Function::set_known_range`; `None` unless it is some of the `i32`s, and not all.
    pub fn as_known(self) -> Option<(i32, i32)> {
        let ends = (self.lo.try_into().ok()?, self.hi.try_into().ok()?);
        (ends != (i32::MIN, i32::MAX)).then_some(ends)
    }

    pub fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    pub fn as_constant(self) -> Option<i64> {
        (self.lo == self.hi).then_some(self.lo)
    }

    pub fn contains(self, value: i64) -> bool {
        (self.lo..=self.hi).contains(&value)
    }

    pub fn is_within(self, lo: i64, hi: i64) -> bool {
        lo <= self.lo && self.hi <= hi
    }

    pub fn is_non_negative(self) -> bool {
        self.lo >= 0
    }

    pub fn union(self, other: Interval) -> Interval {
        Interval::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    pub fn intersection(self, other: Interval) -> Interval {
        Interval::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    /// The part that can compare as `cond` to some value of `other`.
    pub fn satisfying(self, cond: Cond, other: Interval) -> Interval {
        let Interval { lo, hi } = self;
        match cond {
            _ if self.is_empty() || other.is_empty() => Interval::EMPTY,
            Cond::Eq => self.intersection(other),
            Cond::Ne if other.as_constant() == Some(lo) && lo == hi => Interval::EMPTY,
            Cond::Ne if other.as_constant() == Some(lo) => Interval::new(lo + 1, hi),
            Cond::Ne if other.as_constant() == Some(hi) => Interval::new(lo, hi - 1),
            Cond::Lt => Interval::new(lo, hi.min(other.hi.saturating_sub(1))),
            Cond::Le => Interval::new(lo, hi.min(other.hi)),
            Cond::Gt => Interval::new(lo.max(other.lo.saturating_add(1)), hi),
            Cond::Ge => Interval::new(lo.max(other.lo), hi),
            Cond::ULt if other.is_non_negative() => Interval::new(lo.max(0), hi.min(other.hi - 1)),
            Cond::ULe if other.is_non_negative() => Interval::new(lo.max(0), hi.min(other.hi)),
            Cond::UGt if lo >= 0 && other.is_non_negative() => self.satisfying(Cond::Gt, other),
            Cond::UGe if lo >= 0 && other.is_non_negative() => self.satisfying(Cond::Ge, other),
            _ => self,
        }
    }

    /// The outcome of a comparison, if it is the same for all values.
    pub fn compare(self, cond: Cond, other: Interval) -> Option<bool> {
        match (self.satisfying(cond, other).is_empty(), self.satisfying(cond.negated(), other).is_empty()) {
            (false, true) => Some(true),
            (true, false) => Some(false),
            _ => None,
        }
    }

    /// The results of a sum, difference or product as true integers, if none of them wraps in `ty`.
    pub fn without_wrapping(op: Op, ty: Type, a: Interval, b: Interval) -> Option<Interval> {
        let combine = |x: i64, y: i64| match op {
            Op::Add => x.checked_add(y),
            Op::Sub => x.checked_sub(y),
            _ => x.checked_mul(y),
        };
        let corners = [combine(a.lo, b.lo)?, combine(a.lo, b.hi)?, combine(a.hi, b.lo)?, combine(a.hi, b.hi)?];
        let (hull, full) = (Interval::hull(corners), Interval::full(ty));
        hull.is_within(full.lo, full.hi).then_some(hull)
    }

    fn hull(points: [i64; 4]) -> Interval {
        points.into_iter().fold(Interval::EMPTY, |hull, point| hull.union(Interval::new(point, point)))
    }

    fn magnitude(self) -> i64 {
        self.lo.saturating_abs().max(self.hi.saturating_abs())
    }

    /// The results of an operation on scalar ints. A unary one ignores `b`.
    pub fn of_operation(op: Op, ty: Type, a: Interval, b: Interval) -> Interval {
        if a.is_empty() || b.is_empty() {
            return Interval::EMPTY;
        }
        let full = Interval::full(ty);
        Interval::bounds(op, ty, a, b).filter(|result| result.is_within(full.lo, full.hi)).unwrap_or(full)
    }

    fn bounds(op: Op, ty: Type, a: Interval, b: Interval) -> Option<Interval> {
        let amount = b.as_constant().filter(|&amount| (0..i64::from(ty.bits()) - 1).contains(&amount) || amount == 31);
        let both_non_negative = a.is_non_negative() && b.is_non_negative();
        let ones_up_to = |value: i64| (u64::MAX.checked_shr(value.leading_zeros()).unwrap_or(0)) as i64;
        Some(match op {
            Op::Add | Op::Sub | Op::Mul => Interval::without_wrapping(op, ty, a, b)?,
            Op::Shl if amount.is_some() || b.is_within(0, 30) => {
                Interval::without_wrapping(Op::Mul, ty, a, Interval::new(1 << b.lo, 1 << b.hi))?
            }
            Op::Div if !b.contains(0) => {
                let quotient = i64::checked_div;
                Interval::hull([
                    quotient(a.lo, b.lo)?,
                    quotient(a.lo, b.hi)?,
                    quotient(a.hi, b.lo)?,
                    quotient(a.hi, b.hi)?,
                ])
            }
            // Both targets give the dividend as the remainder by zero.
            Op::Rem => {
                let limit = if b.contains(0) || ty == Type::I64 { i64::MAX } else { b.magnitude() - 1 };
                Interval::new(a.lo.max(-limit - i64::from(ty == Type::I64)).min(0), a.hi.min(limit).max(0))
            }
            Op::And if both_non_negative => Interval::new(0, a.hi.min(b.hi)),
            Op::And => Interval::new(0, [a, b].into_iter().find(|side| side.is_non_negative())?.hi),
            Op::Or | Op::Xor if both_non_negative => Interval::new(0, ones_up_to(a.hi | b.hi)),
            Op::AShr | Op::LShr if amount.is_some() && (op == Op::AShr || a.is_non_negative()) => {
                Interval::new(a.lo >> amount?, a.hi >> amount?)
            }
            Op::AShr => Interval::new(a.lo.min(0), a.hi.max(0)),
            Op::LShr if a.is_non_negative() => Interval::new(0, a.hi),
            Op::LShr if ty == Type::I32 => Interval::new(0, i64::from(u32::MAX) >> amount?),
            Op::Min => Interval::new(a.lo.min(b.lo), a.hi.min(b.hi)),
            Op::Max => Interval::new(a.lo.max(b.lo), a.hi.max(b.hi)),
            Op::Abs => Interval::new(0, a.magnitude()),
            Op::PopCount | Op::Clz => Interval::new(0, 32),
            Op::ZExt if !a.is_non_negative() => Interval::new(0, u32::MAX.into()),
            Op::SExt | Op::ZExt | Op::Trunc => a,
            Op::Cmp(cond) => a.compare(cond, b).map(|truth| Interval::new(truth.into(), truth.into()))?,
            _ => return None,
        })
    }
}
