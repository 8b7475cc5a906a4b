//! Sets of types, and the kinds of operand that instructions and patterns share.

use super::view::View;
use crate::error::Result;

/// A set of value types, with the bit of each given by its `Number`.
pub type Types = u32;

pub const ANY_TYPE: Types = Types::MAX;

/// The types that a `ValueType`, or anything with a list of `Types`, stands for.
pub fn types_of(record: View) -> Result<Types> {
    if record.is("ValueType") {
        let bit = u32::try_from(record.int("Number")?).ok().and_then(|number| 1u32.checked_shl(number));
        return bit.ok_or_else(|| record.error("the number of a type must be 0 to 31"));
    }
    let members = record.links("Types")?.into_iter().filter(|member| member.is("ValueType"));
    members.map(types_of).try_fold(0, |set, member| Ok(set | member?))
}

/// The multiples of `step` from `min` to `max` that pass `predicate`, which is Rust code and opaque here.
#[derive(Clone, Copy, PartialEq)]
pub struct Range<'a> {
    pub min: i64,
    pub max: i64,
    pub step: i64,
    pub predicate: &'a str,
}

impl<'a> Range<'a> {
    pub fn of(immediate: View<'a>) -> Result<Self> {
        let (min, max, step) = (immediate.int("Min")?, immediate.int("Max")?, immediate.int("Step")?);
        if min > max || step < 1 {
            return Err(immediate.error(format!("the range of `{}` is empty", immediate.name())));
        }
        Ok(Range { min, max, step, predicate: immediate.text("Predicate")? })
    }

    pub fn single(value: i64) -> Self {
        Range { min: value, max: value, step: 1, predicate: "" }
    }

    pub fn overlaps(self, other: Range) -> bool {
        self.min <= other.max && other.min <= self.max
    }

    /// Whether the bounds and step admit all of `other`; predicates are left out.
    pub fn spans(self, other: Range) -> bool {
        let stride = if other.min == other.max { other.min } else { other.step };
        self.min <= other.min && other.max <= self.max && stride % self.step == 0
    }

    /// Whether `other` is a special case of this range.
    pub fn contains(self, other: Range) -> bool {
        self.spans(other) && (self.predicate.is_empty() || self.predicate == other.predicate || other.min == other.max)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum OperandKind<'a> {
    Register(View<'a>),
    Immediate(View<'a>),
    /// A block, a symbol or the like, which the selection graph holds ready-made.
    Leaf(View<'a>),
}

impl<'a> OperandKind<'a> {
    pub fn of(record: View<'a>) -> Option<Self> {
        let kinds: [(_, fn(_) -> _); 3] =
            [("RegisterClass", Self::Register), ("Immediate", Self::Immediate), ("Leaf", Self::Leaf)];
        kinds.into_iter().find(|(class, _)| record.is(class)).map(|(_, kind)| kind(record))
    }

    pub fn record(self) -> View<'a> {
        let (Self::Register(record) | Self::Immediate(record) | Self::Leaf(record)) = self;
        record
    }

    /// Whether an operand of kind `given` may stand where this kind is wanted.
    pub fn accepts(self, given: OperandKind) -> Result<bool> {
        Ok(match (self, given) {
            (Self::Register(a), OperandKind::Register(b)) => a.link("Storage")?.id == b.link("Storage")?.id,
            (Self::Immediate(a), OperandKind::Immediate(b)) => Range::of(a)?.spans(Range::of(b)?),
            (Self::Leaf(a), OperandKind::Leaf(b)) => a.text("Variant")? == b.text("Variant")?,
            (Self::Register(a), OperandKind::Leaf(b)) => a.flag("TakesSlot")? && b.text("Variant")? == "Slot",
            _ => false,
        })
    }
}
