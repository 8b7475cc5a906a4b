//! What the back end knows about an address, so that it can reorder loads and stores.
//!
//! An access stays inside its object, so two accesses are apart if their objects differ, or if they lie at different
//! constant offsets from the same pointer.

use super::operand::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// Any array or global of the program.
    Unknown,
    /// What a parameter points into: anything but this function's own frame.
    Parameter,
    /// What only one parameter or allocation reaches.
    Private(u32),
    Global(u32),
    Frame(Slot),
    /// All spill slots, once they have their offsets.
    Spills,
    /// Where the prologue saves registers.
    SaveArea,
    /// Data that nothing writes.
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub object: Object,
    /// Names a pointer value, within one run of one block.
    pub pointer: u32,
    pub offset: i64,
}

impl Memory {
    const NO_POINTER: u32 = u32::MAX;
    const OBJECT_START: u32 = u32::MAX - 1;
    pub const UNKNOWN: Memory = Memory { object: Object::Unknown, pointer: Self::NO_POINTER, offset: 0 };

    pub fn in_object(object: Object, offset: i64) -> Memory {
        Memory { object, pointer: Self::OBJECT_START, offset }
    }

    pub fn in_slot(slot: Slot, offset: i64) -> Memory {
        Memory::in_object(if slot == Slot::Incoming { Object::Constant } else { Object::Frame(slot) }, offset)
    }

    /// The place `bytes` further on.
    pub fn advanced(self, bytes: i64) -> Memory {
        Memory { offset: self.offset.wrapping_add(bytes), ..self }
    }

    pub fn may_be_in_frame(self) -> bool {
        matches!(self.object, Object::Unknown | Object::Frame(_) | Object::Spills | Object::SaveArea)
    }

    /// Whether `bytes` here may overlap `other_bytes` at `other`, where one of the two is a store.
    pub fn may_overlap(self, bytes: i64, other: Memory, other_bytes: i64) -> bool {
        if self.object == other.object && self.pointer == other.pointer && self.pointer != Self::NO_POINTER {
            let distance = other.offset.wrapping_sub(self.offset);
            return -other_bytes < distance && distance < bytes;
        }
        match (self.object, other.object) {
            (Object::Unknown, object) | (object, Object::Unknown) => !matches!(
                object,
                Object::Frame(Slot::Spill(_) | Slot::Outgoing) | Object::Spills | Object::SaveArea | Object::Constant
            ),
            (Object::Parameter, Object::Global(_)) | (Object::Global(_), Object::Parameter) => true,
            (a, b) => a == b,
        }
    }
}
