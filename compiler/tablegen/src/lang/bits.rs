//! Values as rows of bits: `{ 1, 0, ? }`, `x{7-4}` and `let x{7-4} = ...`.
//!
//! Operators and back ends see plain numbers. A width is kept only on the way from a `bits<n>` field,
//! a parameter or a `0b` literal into a bit list, where it says how many places the value fills.

use super::limits::MAX_BITS;
use super::{Type, Value};
use crate::error::{Location, Result};

/// The highest first.
type Bits = Vec<Option<bool>>;

impl Value {
    /// As a value of type `ty`, with the width that this gives it.
    pub(super) fn with_width_of(self, ty: &Type) -> Value {
        match ty {
            Type::Bits(width) => self.bits(*width as usize).map_or(self, Value::Bits),
            _ => self,
        }
    }

    /// Bits that are all known become a number, and those that are all unknown become `?`.
    pub(super) fn without_width(self) -> Value {
        let Value::Bits(bits) = &self else { return self };
        if bits.iter().all(Option::is_none) {
            return Value::Unset;
        }
        bits.iter().try_fold(0, |number, bit| Some(2 * number + i64::from((*bit)?))).map_or(self, Value::Int)
    }

    /// Exactly `width` bits, if it fits.
    fn bits(&self, width: usize) -> Option<Bits> {
        match self {
            Value::Unset => Some(vec![None; width]),
            Value::Int(number) if (0..1 << width).contains(number) => {
                Some((0..width).rev().map(|bit| Some(number >> bit & 1 == 1)).collect())
            }
            Value::Bits(bits) if bits.len() == width => Some(bits.clone()),
            _ => None,
        }
    }
}

/// `{ items }`. An item without a width is one bit.
pub fn join(items: Vec<Value>, location: &Location) -> Result<Value> {
    let mut joined = Bits::new();
    for item in items {
        match item {
            Value::Bits(bits) => joined.extend(bits),
            _ => joined
                .extend(item.bits(1).ok_or_else(|| location.error("an item of a bit list must be 0, 1, `?` or bits"))?),
        }
    }
    if !(1..=MAX_BITS as usize).contains(&joined.len()) {
        return Err(location.error(format!("a bit list must have 1 to {MAX_BITS} bits")));
    }
    Ok(Value::Bits(joined))
}

/// `value{chosen}`
pub fn slice(value: &Value, chosen: &[u32], location: &Location) -> Result<Value> {
    let bit = |&number: &u32| match value {
        Value::Int(whole) => Ok(Some(whole >> number & 1 == 1)),
        Value::Bits(bits) => Ok(bits[index_of(number, bits.len(), location)?]),
        _ => Err(location.error("only a number or bits can be sliced")),
    };
    Ok(Value::Bits(chosen.iter().map(bit).collect::<Result<_>>()?))
}

/// `whole`, of type `ty`, after `let whole{chosen} = part`.
pub fn overwrite(whole: Value, ty: &Type, chosen: &[u32], part: &Value, location: &Location) -> Result<Value> {
    let (Type::Bits(_), Value::Bits(mut bits)) = (ty, whole.with_width_of(ty)) else {
        return Err(location.error(format!("a field of type {ty} has no bits to set")));
    };
    let misfit = || location.error(format!("the value does not fit exactly {} bit(s)", chosen.len()));
    for (&number, bit) in chosen.iter().zip(part.bits(chosen.len()).ok_or_else(misfit)?) {
        let index = index_of(number, bits.len(), location)?;
        bits[index] = bit;
    }
    Ok(Value::Bits(bits).without_width())
}

fn index_of(bit: u32, width: usize, location: &Location) -> Result<usize> {
    width.checked_sub(bit as usize + 1).ok_or_else(|| location.error(format!("bits<{width}> has no bit {bit}")))
}
