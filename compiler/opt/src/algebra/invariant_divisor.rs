//! Reciprocals of a divisor that is only known at run time. They are exact for all dividends and divisors.
//!
//! The short one is Granlund and Montgomery's, and suits a machine with a cheap 32 x 32 bit product. The long one also
//! gives the remainder without the quotient, after Lemire, Kaser and Kurz, "Faster Remainder by Direct Computation".

use sysyc_ir::{Builder, Op, Type, Value};

use crate::algebra::Interval;

/// Which operands of a division may be negative. Each costs a correction.
#[derive(Clone, Copy)]
pub struct Signs {
    dividend: bool,
    divisor: bool,
}

impl Signs {
    pub fn of(dividend: Interval, divisor: Interval) -> Signs {
        let may_be_negative = |range: Interval| range.is_empty() || !range.is_non_negative();
        Signs { dividend: may_be_negative(dividend), divisor: may_be_negative(divisor) }
    }
}

/// All ones if `value` is negative, and else zero.
fn sign_mask(b: &mut Builder, value: Value, may_be_negative: bool) -> Value {
    if may_be_negative { b.ashr_const(value, 31) } else { b.f.int(0) }
}

/// `x / magnitude` is `x * (2^32 + multiplier) >> (32 + shift)`, plus one if `x` is negative. All three are `i32`s.
pub struct ShortReciprocal {
    pub multiplier: Value,
    pub shift: Value,
    pub magnitude: Value,
}

impl ShortReciprocal {
    pub fn emit(b: &mut Builder, divisor: Value) -> ShortReciprocal {
        let magnitude = b.unary(Op::Abs, divisor);
        // One less than the rounded-up logarithm, but not below zero.
        let below = b.add_const(magnitude, -1);
        let below = b.or_const(below, 1);
        let leading_zeros = b.unary(Op::Clz, below);
        let shift = b.xor_const(leading_zeros, 31);
        let (power, wide_shift, wide_magnitude) = (b.f.constant(Type::I64, 1 << 32), b.zext(shift), b.zext(magnitude));
        let power = b.shl(power, wide_shift);
        let multiplier = b.binary(Op::Div, power, wide_magnitude);
        let multiplier = b.trunc(multiplier);
        ShortReciprocal { multiplier: b.add_const(multiplier, 1), shift, magnitude }
    }

    fn floor(&self, b: &mut Builder, x: Value) -> Value {
        let (x, multiplier, shift) = (b.sext(x), b.sext(self.multiplier), b.add_const(self.shift, 32));
        let (raised, product, shift) = (b.shl_const(x, 32), b.mul(x, multiplier), b.zext(shift));
        let product = b.add(product, raised);
        let floor = b.ashr(product, shift);
        b.trunc(floor)
    }

    pub fn quotient(&self, b: &mut Builder, x: Value, divisor: Value, signs: Signs) -> Value {
        let (floor, rounding) = (self.floor(b, x), sign_mask(b, x, signs.dividend));
        // Flipping the bits of both sides of a difference negates it.
        let flip = sign_mask(b, divisor, signs.divisor);
        let (floor, rounding) = (b.xor(floor, flip), b.xor(rounding, flip));
        b.sub(floor, rounding)
    }

    /// The rounding of a negative quotient is made up for in the dividend, while the product is under way.
    pub fn remainder(&self, b: &mut Builder, x: Value, signs: Signs) -> Value {
        let (floor, is_negative) = (self.floor(b, x), sign_mask(b, x, signs.dividend));
        let rounding = b.and(is_negative, self.magnitude);
        let (x, multiple) = (b.sub(x, rounding), b.mul(floor, self.magnitude));
        b.sub(x, multiple)
    }
}

/// In `i64`s. Each reciprocal is rounded away from zero, by so little that the error times any dividend stays below one.
pub struct LongReciprocal {
    /// `2^64 / magnitude`, modulo 2^64. Times a dividend, it gives the 64 bits after the point of the quotient.
    pub fraction: Value,
    /// `2^62 / divisor`.
    signed: Value,
    /// Zero is taken for 2^32, so that the remainder is the dividend, as it is from the divider.
    magnitude: Value,
    greatest_remainder: Value,
}

impl LongReciprocal {
    pub fn emit(b: &mut Builder, divisor: Value) -> LongReciprocal {
        let magnitude = b.unary(Op::Abs, divisor);
        let greatest_remainder = b.add_const(magnitude, -1);
        let magnitude = b.zext(greatest_remainder);
        let magnitude = b.add_const(magnitude, 1);
        // 2^63 is no `i64`, but its negative is.
        let least = b.f.constant(Type::I64, i64::MIN);
        let half = b.binary(Op::Div, least, magnitude);
        let half = b.neg(half);
        let (fraction, quarter) = (b.shl_const(half, 1), b.lshr_const(half, 1));
        let (fraction, quarter) = (b.add_const(fraction, 2), b.add_const(quarter, 1));
        let (divisor_sign, raised) = (b.ashr_const(divisor, 31), b.binary_const(Op::Min, divisor, 1));
        let sign = b.or(divisor_sign, raised);
        let sign = b.sext(sign);
        LongReciprocal { fraction, signed: b.mul(quarter, sign), magnitude, greatest_remainder }
    }

    /// For a positive divisor, the one value from which `of_positive` makes all the others.
    pub fn emit_seed(b: &mut Builder, divisor: Value) -> Value {
        let (one, wide) = (b.f.constant(Type::I64, 1 << 62), b.sext(divisor));
        let quarter = b.binary(Op::Div, one, wide);
        b.add_const(quarter, 1)
    }

    pub fn of_positive(b: &mut Builder, divisor: Value, seed: Value) -> LongReciprocal {
        let (fraction, magnitude, greatest_remainder) =
            (b.shl_const(seed, 2), b.sext(divisor), b.add_const(divisor, -1));
        LongReciprocal { fraction, signed: seed, magnitude, greatest_remainder }
    }

    /// For keeping it in memory. The wide ones come first.
    pub fn parts(&self) -> [Value; 4] {
        [self.fraction, self.signed, self.magnitude, self.greatest_remainder]
    }

    pub fn from_parts([fraction, signed, magnitude, greatest_remainder]: [Value; 4]) -> LongReciprocal {
        LongReciprocal { fraction, signed, magnitude, greatest_remainder }
    }

    /// `op` is `Div` or `Rem`.
    pub fn divide(&self, b: &mut Builder, op: Op, x: Value, signs: Signs) -> Value {
        if op == Op::Div { self.quotient(b, x, signs) } else { self.remainder(b, x, signs) }
    }

    pub fn quotient(&self, b: &mut Builder, x: Value, signs: Signs) -> Value {
        let wide = b.sext(x);
        let scaled = b.shl_const(wide, 2);
        let floor = b.binary(Op::MulHi, scaled, self.signed);
        if !signs.dividend && !signs.divisor {
            return b.trunc(floor);
        }
        let is_negative = b.lshr_const(floor, 63);
        let (floor, is_negative) = (b.trunc(floor), b.trunc(is_negative));
        b.add(floor, is_negative)
    }

    pub fn remainder(&self, b: &mut Builder, x: Value, signs: Signs) -> Value {
        let wide = b.sext(x);
        let after_point = b.mul(wide, self.fraction);
        let (remainder, is_negative) = (self.remainder_of(b, after_point), sign_mask(b, x, signs.dividend));
        let correction = b.and(is_negative, self.greatest_remainder);
        b.sub(remainder, correction)
    }

    /// The remainder of a dividend that is not negative, given its product with `fraction`.
    pub fn remainder_of(&self, b: &mut Builder, after_point: Value) -> Value {
        let remainder = b.binary(Op::UMulHi, after_point, self.magnitude);
        b.trunc(remainder)
    }
}
