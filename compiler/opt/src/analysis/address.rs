//! Takes pointers apart.
//!
//! An `Address` is worked out modulo 2^32, and is still exact: an object has at most 2^29 words, so two accesses to it
//! whose word offsets differ by `d` modulo 2^32 are exactly `d` words apart.
//!
//! That argument needs both accesses to be made. A pointer that the program computes but never follows may lie 2^32
//! words from its `Address`, since the machine adds in 64 bits. Whoever makes an access that the program might not
//! must go by `true_distance`, or use the pointer that `Address::emit` gives.

use std::collections::BTreeMap;

use sysyc_ir::{Builder, Function, Op, Type, Value};

use crate::algebra::Linear;

/// How many steps of a pointer are followed.
const MAX_SUBSCRIPTS: usize = 48;
/// Subscripts that differ by less than this cannot both be near zero and have wrapped apart.
const MAX_SHIFT: u32 = 1 << 28;

/// One step on the way to a pointer: `array` plus `value` times `stride` bytes. A `PtrAdd` has a stride of 1.
#[derive(Clone, Copy)]
pub struct Subscript {
    pub array: Value,
    pub value: Value,
    pub stride: u32,
}

/// The last step comes first: `j` and then `i` for `a[i][j]`.
pub fn subscripts(f: &Function, pointer: Value) -> impl Iterator<Item = Subscript> {
    let last_step = |pointer: Value| match (f.op(pointer), f.args(pointer)) {
        (Op::Index(stride), &[array, value]) => Some(Subscript { array, value, stride }),
        (Op::PtrAdd, &[array, value]) => Some(Subscript { array, value, stride: 1 }),
        _ => None,
    };
    std::iter::successors(last_step(pointer), move |step| last_step(step.array))
}

/// The pointer at which the subscripts start.
pub fn base_of(f: &Function, pointer: Value) -> Value {
    subscripts(f, pointer).last().map_or(pointer, |step| step.array)
}

/// A pointer as a base and an offset in words.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    /// The pointer at which the subscripts start: usually a global, slot or parameter.
    pub base: Value,
    pub words: Linear,
}

impl Address {
    pub fn of(f: &Function, pointer: Value) -> Address {
        let mut address = Address { base: pointer, words: Linear::default() };
        for Subscript { array, value, stride } in subscripts(f, pointer).take(MAX_SUBSCRIPTS) {
            let (step, words) = match f.as_const(value) {
                _ if stride % 4 == 0 => (Linear::of(f, value), stride / 4),
                Some(bytes) if stride == 1 && bytes % 4 == 0 => (Linear::constant((bytes / 4) as i32), 1),
                _ => break,
            };
            address = Address { base: array, words: address.words.plus(&step, words as i32) };
        }
        address
    }

    /// How many words this lies above `other`, if that is a constant.
    pub fn distance_from(&self, other: &Address) -> Option<i32> {
        self.words.distance_from(&other.words).filter(|_| self.base == other.base)
    }

    /// Computes the pointer, which is right wherever it lies inside its object.
    pub fn emit(&self, b: &mut Builder) -> Value {
        debug_assert_eq!(b.f.ty(self.base), Type::Ptr);
        let subscript = self.words.emit(b);
        b.index(self.base, subscript, 4)
    }
}

/// How many words `pointer` truly lies above `other`, if that is a constant and an access is made through either.
///
/// Unlike `Address::distance_from`, this compares them subscript by subscript: `a[1 << 30][0]` is far from `a[0][0]`.
pub fn true_distance(f: &Function, pointer: Value, other: Value) -> Option<i64> {
    true_byte_distance(f, pointer, other).filter(|bytes| bytes % 4 == 0).map(|bytes| bytes / 4)
}

pub fn true_byte_distance(f: &Function, pointer: Value, other: Value) -> Option<i64> {
    if pointer == other {
        return Some(0);
    }
    let [own, others] = [pointer, other].map(|pointer| Subscripts::of(f, pointer));
    if own.base != others.base || !own.variable.keys().eq(others.variable.keys()) {
        return None;
    }
    let mut bytes = own.constant_bytes - others.constant_bytes;
    for ((&(stride, _), x), y) in own.variable.iter().zip(others.variable.values()) {
        let shift = x.distance_from(y).filter(|shift| shift.unsigned_abs() < MAX_SHIFT)?;
        bytes += i128::from(shift) * i128::from(stride);
    }
    i64::try_from(bytes).ok()
}

/// A pointer, taken apart without any wrapping between its subscripts.
struct Subscripts {
    base: Value,
    /// By stride, and by position among those of that stride.
    variable: BTreeMap<(u32, usize), Linear>,
    constant_bytes: i128,
}

impl Subscripts {
    fn of(f: &Function, pointer: Value) -> Subscripts {
        let mut found = Subscripts { base: pointer, variable: BTreeMap::new(), constant_bytes: 0 };
        for Subscript { array, value, stride } in subscripts(f, pointer) {
            match f.as_const(value) {
                Some(constant) => found.constant_bytes += i128::from(constant) * i128::from(stride),
                None if f.ty(value) == Type::I64 => break,
                None => {
                    let position = found.variable.keys().filter(|key| key.0 == stride).count();
                    found.variable.insert((stride, position), Linear::of(f, value));
                }
            }
            found.base = array;
        }
        found
    }
}

/// Whether `access` touches only words that `made` touches, so that it is safe wherever that one is made.
pub fn is_covered_by(f: &Function, access: Value, made: Value) -> bool {
    let (Some((pointer, ty)), Some((other, other_ty))) = (f.access(access), f.access(made)) else { return false };
    let spare_words = (i64::from(other_ty.bytes()) - i64::from(ty.bytes())) / 4;
    true_distance(f, pointer, other).is_some_and(|above| (0..=spare_words).contains(&above))
}
