//! Division by a constant without dividing, for scalars and vectors alike.
//! After Granlund and Montgomery, "Division by Invariant Integers using Multiplication".

use sysyc_ir::{Builder, Op, Value};

use crate::algebra::Interval;

/// `x / d` is `x * multiplier >> shift`, plus one if `x` is negative.
pub struct Reciprocal {
    /// `2^shift / d`, rounded up. It has as many bits as the dividend at most, so an `i64`'s may have wrapped.
    pub multiplier: i64,
    pub shift: i64,
}

impl Reciprocal {
    /// For `i32` dividends in `-largest..largest`.
    pub fn of(divisor: i64, largest: i64) -> Reciprocal {
        Reciprocal::with_least_shift(divisor.into(), largest.into(), 32)
    }

    /// For `i64` dividends in a range, and a divisor below 2^31.
    pub fn of_wide(divisor: i64, range: Interval) -> Reciprocal {
        Reciprocal::with_least_shift(divisor.into(), (i128::from(range.hi) + 1).max(-i128::from(range.lo)), 64)
    }

    /// The least shift at which the error stays below one for all dividends. With 30 more bits than those, it does.
    fn with_least_shift(divisor: i128, largest: i128, bits: i64) -> Reciprocal {
        let multiplier = |shift: i64| (1 << shift) / divisor + 1;
        let is_precise = |&shift: &i64| (multiplier(shift) * divisor - (1 << shift)) * largest <= 1 << shift;
        let shift = (bits..bits + 30).find(is_precise).unwrap_or(bits + 30);
        Reciprocal { multiplier: multiplier(shift) as i64, shift }
    }
}

/// `Div` or `Rem` by plus or minus a power of two. A shift rounds down, so a negative dividend first gains `power - 1`.
pub fn by_power_of_two(b: &mut Builder, op: Op, dividend: Value, divisor: i64, range: Interval) -> Value {
    let shift = i64::from(divisor.abs().ilog2());
    let mut biased = dividend;
    if shift > 0 && !range.is_non_negative() {
        // The top bits of a small dividend are copies of its sign already.
        let is_small = range.is_within(-(1 << (32 - shift)), (1 << (32 - shift)) - 1);
        let sign = if is_small { dividend } else { b.ashr_const(dividend, 31) };
        let bias = b.lshr_const(sign, 32 - shift);
        biased = b.add(dividend, bias);
    }
    if op == Op::Rem {
        let multiple = b.and_const(biased, -divisor.abs());
        return b.sub(dividend, multiple);
    }
    let quotient = b.ashr_const(biased, shift);
    if divisor < 0 { b.neg(quotient) } else { quotient }
}
