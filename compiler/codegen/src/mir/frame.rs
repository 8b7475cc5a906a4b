//! What a function keeps on the stack, and where.

use super::operand::{Reg, Slot};
use crate::description::Storage;

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The bytes of each [`Slot::Local`].
    pub locals: Vec<i64>,
    pub spills: Vec<Storage>,
    /// The most bytes of arguments that one call passes on the stack.
    pub outgoing: i64,
    /// The registers that the prologue saves.
    pub saved: Vec<Reg>,
    /// Known once the `frame` stage has run.
    pub placement: Option<Placement>,
}

/// The offsets of the slots from the stack pointer, between the prologue and an epilogue.
#[derive(Clone, Debug)]
pub struct Placement {
    pub locals: Vec<i64>,
    pub spills: Vec<i64>,
    pub size: i64,
}

impl Frame {
    /// Of the stack pointer.
    pub const ALIGNMENT: i64 = 16;
    /// The room for one saved register.
    pub const SAVE_BYTES: i64 = 8;

    /// The saved registers lie at the top of the frame.
    pub fn save_area_bytes(&self) -> i64 {
        align(Self::SAVE_BYTES * self.saved.len() as i64, Self::ALIGNMENT)
    }

    /// Where the prologue puts each saved register, as an offset from the stack pointer at entry.
    pub fn saved_offsets(&self) -> impl Iterator<Item = (Reg, i64)> + '_ {
        self.saved.iter().copied().zip((-self.save_area_bytes()..).step_by(Self::SAVE_BYTES as usize))
    }
}

impl Placement {
    pub fn offset(&self, slot: Slot) -> i64 {
        match slot {
            Slot::Outgoing => 0,
            Slot::Spill(spill) => self.spills[spill as usize],
            Slot::Local(local) => self.locals[local as usize],
            Slot::Incoming => self.size,
        }
    }
}

pub fn align(bytes: i64, alignment: i64) -> i64 {
    (bytes + alignment - 1) / alignment * alignment
}
