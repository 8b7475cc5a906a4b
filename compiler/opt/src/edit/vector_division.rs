//! Divides every lane by one divisor, with a multiplication. Exact for all divisors.
//! After Granlund and Montgomery, "Division by Invariant Integers using Multiplication".

use sysyc_ir::{Builder, Op, Type, Value};

use crate::algebra::{Interval, Reciprocal, ShortReciprocal, by_power_of_two};

/// `op` is `Div` or `Rem`, and `divisor` a constant or a `splat`. `range` holds every lane of the dividend.
pub fn divide_lanes(b: &mut Builder, op: Op, dividend: Value, divisor: Value, range: Interval) -> Value {
    let divisor = match b.f.as_const(divisor) {
        Some(0) if op == Op::Rem => return dividend,
        Some(0) => return divisor,
        Some(constant) if constant.abs().count_ones() == 1 => {
            return by_power_of_two(b, op, dividend, constant, range);
        }
        Some(constant) => Divisor::constant(b, constant, range),
        None => Divisor::variable(&mut Builder::before(b.f, divisor), divisor),
    };
    let mut high = b.binary(Op::MulHi, dividend, divisor.multiplier);
    if divisor.adds_dividend {
        high = b.add(dividend, high);
    }
    let mut quotient = if b.f.as_const(divisor.shift) == Some(0) { high } else { b.ashr(high, divisor.shift) };
    if !range.is_non_negative() {
        let is_negative = b.lshr_const(dividend, 31);
        quotient = b.add(quotient, is_negative);
    }
    match (op, b.f.as_const(divisor.sign)) {
        (Op::Div, Some(1)) => quotient,
        (Op::Div, _) => b.mul(quotient, divisor.sign),
        _ => {
            let multiple = b.mul(quotient, divisor.magnitude);
            b.sub(dividend, multiple)
        }
    }
}

/// Vectors that describe the reciprocal of a divisor's magnitude.
struct Divisor {
    multiplier: Value,
    /// The multiplier stands for itself plus 2^32.
    adds_dividend: bool,
    shift: Value,
    magnitude: Value,
    sign: Value,
}

impl Divisor {
    fn constant(b: &mut Builder, divisor: i64, dividends: Interval) -> Divisor {
        let magnitude = divisor.abs();
        let Reciprocal { multiplier, shift } = Reciprocal::of(magnitude, (dividends.hi + 1).max(-dividends.lo));
        let adds_dividend = multiplier > i32::MAX.into();
        let [multiplier, shift, magnitude, sign] =
            [multiplier, shift - 32, magnitude, divisor.signum()].map(|bits| b.f.constant(Type::V4I32, bits));
        Divisor { multiplier, adds_dividend, shift, magnitude, sign }
    }

    fn variable(b: &mut Builder, splatted: Value) -> Divisor {
        let divisor = b.f.arg(splatted, 0);
        let ShortReciprocal { multiplier, shift, magnitude } = ShortReciprocal::emit(b, divisor);
        let sign = b.binary_const(Op::Min, divisor, 1);
        let sign = b.binary_const(Op::Max, sign, -1);
        let [multiplier, shift, magnitude, sign] =
            [multiplier, shift, magnitude, sign].map(|scalar| b.emit(Op::Splat, Type::V4I32, &[scalar]));
        Divisor { multiplier, adds_dividend: true, shift, magnitude, sign }
    }
}
