//! Places in a loop's range, as true integers.

use sysyc_ir::{Builder, Op, Type, Value};

use crate::algebra::Polynomial;

/// The loop's *position* is its counter, negated if that falls. The loop has passed a point once
/// `scale * position >= value`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Point {
    /// A power of two.
    scale: i128,
    /// In values from outside the loop.
    pub value: Polynomial,
}

impl Point {
    pub fn new(scale: i128, value: Polynomial) -> Point {
        match value.as_constant() {
            Some(constant) => Point { scale: 1, value: Polynomial::constant((constant + scale - 1).div_euclid(scale)) },
            None => Point { scale, value },
        }
    }

    /// How many positions this lies after `other` at most, if that can be told.
    pub fn distance_from(&self, other: &Point) -> Option<i128> {
        let scale = self.scale.max(other.scale);
        let difference = self.value.times(scale / self.scale) - &other.value.times(scale / other.scale);
        Some((difference.as_constant()? + scale - 1).div_euclid(scale))
    }

    /// Whether a loop that has passed `other` is sure to have passed this.
    pub fn is_no_later_than(&self, other: &Point) -> bool {
        self.distance_from(other).is_some_and(|distance| distance <= 0)
    }

    /// Computes the first value of the counter that has passed the point, or the nearest `i32` to that.
    /// `range_of` bounds the values from outside the loop.
    pub fn emit(&self, b: &mut Builder, is_rising: bool, range_of: &dyn Fn(Value) -> (i128, i128)) -> Value {
        let scaled = if is_rising { self.value.clone().plus(self.scale - 1) } else { self.value.times(-1) };
        let shift = self.scale.ilog2().into();
        if fits(scaled.bounds(range_of)) {
            let scaled = scaled.emit(b, Type::I32);
            return b.ashr_const(scaled, shift);
        }
        let (low, high) = scaled.bounds(range_of);
        let scaled = scaled.emit(b, Type::I64);
        let mut wide = b.ashr_const(scaled, shift);
        if low < i32::MIN.into() {
            wide = b.binary_const(Op::Max, wide, i32::MIN.into());
        }
        if high > i32::MAX.into() {
            wide = b.binary_const(Op::Min, wide, i32::MAX.into());
        }
        b.trunc(wide)
    }
}

/// Whether both ends of a range are `i32`s.
pub fn fits((low, high): (i128, i128)) -> bool {
    i32::try_from(low).is_ok() && i32::try_from(high).is_ok()
}
