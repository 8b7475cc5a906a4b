//! What the back end knows about an address, so that it can reorder loads and stores.
//!
//! An access stays inside its object, so two accesses are apart if their objects differ, or if they lie at different
//! constant offsets from the same pointer. In a loop, the stride tells how many iterations it takes them to meet.

use super::operand::Slot;

/// Offsets repeat after this many bytes.
const LAP: i64 = 1 << 32;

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

impl Object {
    fn may_overlap(self, other: Object) -> bool {
        match (self, other) {
            (Object::Unknown, object) | (object, Object::Unknown) => !matches!(
                object,
                Object::Frame(Slot::Spill(_) | Slot::Outgoing) | Object::Spills | Object::SaveArea | Object::Constant
            ),
            (Object::Parameter, Object::Global(_)) | (Object::Global(_), Object::Parameter) => true,
            (a, b) => a == b,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub object: Object,
    /// Names a pointer value, within one iteration of the innermost loop.
    pub pointer: u32,
    /// From that pointer, modulo 2^32.
    pub offset: i64,
    /// What each iteration of that loop adds to the pointer, if it is a constant.
    pub stride: Option<i32>,
}

impl Memory {
    const NO_POINTER: u32 = u32::MAX;
    const OBJECT_START: u32 = u32::MAX - 1;
    pub const UNKNOWN: Memory = Memory { object: Object::Unknown, pointer: Self::NO_POINTER, offset: 0, stride: None };

    pub fn in_object(object: Object, offset: i64) -> Memory {
        Memory { object, pointer: Self::OBJECT_START, offset, stride: None }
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

    /// Whether `bytes` here may overlap `other_bytes` at `other` in the same iteration, where one of the two is a store.
    pub fn may_overlap(self, bytes: i64, other: Memory, other_bytes: i64) -> bool {
        self.least_distance(bytes, other, other_bytes, 0) == Some(0)
    }

    /// The fewest iterations, `from` or more, after which `later` may overlap what this touched; `None` if it never
    /// does. Both are in the same innermost loop, and one of them is a store.
    pub fn least_distance(self, bytes: i64, later: Memory, later_bytes: i64, from: u32) -> Option<u32> {
        if self.object != later.object || self.pointer != later.pointer || self.pointer == Self::NO_POINTER {
            return self.object.may_overlap(later.object).then_some(from);
        }
        // They overlap if the last byte of `later` is less than `width` bytes past the first byte of this.
        let width = bytes + later_bytes - 1;
        let position = later.offset.wrapping_sub(self.offset).wrapping_add(later_bytes - 1).rem_euclid(LAP);
        let Some(stride) = self.stride.map(i64::from) else {
            return Some(if position < width { from } else { from.max(1) });
        };
        let position = (position + stride * i64::from(from) % LAP).rem_euclid(LAP);
        if position < width {
            return Some(from);
        }
        if stride == 0 {
            return None;
        }
        // `later` moves towards the nearer end of the overlap. If it steps over all of it, it needs another lap.
        let (gap, step) = if stride > 0 { (LAP - position, stride) } else { (position - (width - 1), -stride) };
        let steps_to_cover = |bytes: i64| (bytes + step - 1) / step;
        let lands = steps_to_cover(gap) * step - gap < width;
        let steps = steps_to_cover(if lands { gap } else { gap + LAP });
        Some(from.saturating_add(u32::try_from(steps).unwrap_or(u32::MAX)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(offset: i64, stride: Option<i32>) -> Memory {
        Memory { object: Object::Unknown, pointer: 0, offset, stride }
    }

    #[test]
    fn the_least_distance_is_what_stepping_finds() {
        const FAR: u32 = 100;
        for (bytes, later_bytes, from) in [(4, 4, 0), (4, 4, 1), (16, 4, 0), (4, 16, 1), (8, 16, 3)] {
            for (offset, stride) in (-70..=70).flat_map(|offset| (-40..=40).map(move |stride| (offset, stride))) {
                let overlaps = |&iterations: &u32| {
                    let start = offset + i64::from(stride) * i64::from(iterations);
                    start < bytes && 0 < start + later_bytes
                };
                let found = at(9, Some(stride)).least_distance(bytes, at(9 + offset, Some(stride)), later_bytes, from);
                assert_eq!(found.filter(|&found| found < FAR), (from..FAR).find(overlaps), "{offset}, {stride}");
            }
        }
    }

    #[test]
    fn an_address_that_wraps_comes_round_again() {
        let stride = Some(1 << 30);
        assert_eq!(at(0, stride).least_distance(4, at(0, stride), 4, 1), Some(4));
        assert!(at(i32::MAX.into(), None).may_overlap(4, at(i32::MIN.into(), None), 4));
    }

    #[test]
    fn without_a_stride_the_next_iteration_may_touch_anything_in_the_object() {
        assert_eq!(at(0, None).least_distance(4, at(400, None), 4, 0), Some(1));
        let global = |id| Memory { object: Object::Global(id), ..at(0, None) };
        assert_eq!(global(0).least_distance(4, global(1), 4, 1), None);
    }
}
