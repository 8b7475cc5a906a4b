//! Symbolic values. Equal terms get the same number, so two values are compared in one step however deep they are.

use crate::mir::{BlockId, Opcode, Operand, Reg, Slot};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A term plus a constant. Keeping the constant apart makes `[p + 8]` the same address as `[(p + 12) - 4]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value {
    term: u32,
    offset: i64,
}

pub type Values = SmallVec<[Value; 4]>;

/// The result of an instruction, if it builds a constant or adds one to a register. Of two inputs that commute, a
/// constant comes last.
pub type Evaluator = fn(Opcode, &[Value]) -> Option<Value>;

impl Value {
    const ZERO: Value = Value { term: u32::MAX, offset: 0 };
    /// The stack pointer as the function starts.
    pub(super) const STACK: Value = Value { term: u32::MAX - 1, offset: 0 };

    pub fn number(number: i64) -> Value {
        Value::ZERO.plus(number)
    }

    pub fn as_number(self) -> Option<i64> {
        self.distance_from(Value::ZERO)
    }

    pub fn plus(self, amount: i64) -> Value {
        Value { term: self.term, offset: self.offset.wrapping_add(amount) }
    }

    /// `self - base`, if that is a constant.
    pub(super) fn distance_from(self, base: Value) -> Option<i64> {
        (self.term == base.term).then(|| self.offset.wrapping_sub(base.offset))
    }
}

/// Where a value can be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Register(Reg),
    /// The eight bytes of the save area at this distance from [`Value::STACK`].
    Saved(i64),
}

/// A point where the places hold values of which nothing is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Point {
    StartOf(BlockId),
    /// After the call that is this effect.
    AfterCall(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// What a place holds at a point: a parameter, a phi, the result of a call, or any physical register.
    Held(Point, Place),
    /// The result of the load that is this effect.
    Loaded(u32),
    /// The result of an instruction that depends on its inputs alone.
    Computed(Opcode, Values),
    /// Whether a condition holds after a comparison of these inputs.
    Condition(i64, Opcode, Values),
    /// The address of a slot that has no offset yet.
    Slot(Slot),
    /// A symbol, or the target of a branch.
    Label(Operand),
}

#[derive(Default)]
pub struct Terms {
    numbers: FxHashMap<Term, u32>,
    /// How many there were at [`Terms::close`].
    old: Option<u32>,
}

impl Terms {
    pub fn value(&mut self, term: Term) -> Value {
        let next = self.numbers.len() as u32;
        Value { term: *self.numbers.entry(term).or_insert(next), offset: 0 }
    }

    /// Marks the end of the run before the stage.
    pub fn close(&mut self) {
        self.old = Some(self.numbers.len() as u32);
    }

    /// Whether the value's term was first seen after [`Terms::close`].
    pub fn is_new(&self, value: Value) -> bool {
        self.old.is_some_and(|old| (old..self.numbers.len() as u32).contains(&value.term))
    }
}
