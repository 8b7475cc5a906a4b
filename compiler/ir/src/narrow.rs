//! Ints that are stored in fewer than 32 bits. In registers they are plain `i32`s.

use crate::{LANES, Lib, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Narrow {
    U8,
    I8,
    U16,
    I16,
}

/// For each format: its load and its store of a scalar, and of a vector.
const ACCESSES: [(Narrow, [Lib; 2], [Lib; 2]); 4] = [
    (Narrow::U8, [Lib::LoadU8, Lib::Store8], [Lib::LoadU8x4, Lib::Store8x4]),
    (Narrow::I8, [Lib::LoadI8, Lib::Store8], [Lib::LoadI8x4, Lib::Store8x4]),
    (Narrow::U16, [Lib::LoadU16, Lib::Store16], [Lib::LoadU16x4, Lib::Store16x4]),
    (Narrow::I16, [Lib::LoadI16, Lib::Store16], [Lib::LoadI16x4, Lib::Store16x4]),
];

impl Narrow {
    /// The shortest format that holds both ends of a range.
    pub fn holding((low, high): (i32, i32)) -> Option<Narrow> {
        let holds = |format: &Narrow| [low, high].into_iter().all(|end| format.extend(end as u32) == end);
        ACCESSES.into_iter().map(|row| row.0).find(holds)
    }

    pub fn bytes(self) -> u32 {
        if matches!(self, Narrow::U8 | Narrow::I8) { 1 } else { 2 }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Narrow::I8 | Narrow::I16)
    }

    /// The int that the low bits stand for.
    pub fn extend(self, bits: u32) -> i32 {
        match self {
            Narrow::U8 => (bits as u8).into(),
            Narrow::I8 => (bits as i8).into(),
            Narrow::U16 => (bits as u16).into(),
            Narrow::I16 => (bits as i16).into(),
        }
    }

    /// Its load and its store, for an `i32` or a vector of them.
    pub fn accesses(self, ty: Type) -> [Lib; 2] {
        let (_, scalar, vector) = ACCESSES[self as usize];
        if ty.is_vector() { vector } else { scalar }
    }
}

/// A load or a store of narrow elements.
#[derive(Clone, Copy)]
pub struct NarrowAccess {
    pub format: Narrow,
    /// One, or as many as the vector has lanes.
    pub elements: usize,
    pub is_store: bool,
}

impl NarrowAccess {
    /// The bits that each element has in a register.
    pub fn lane_bits(self) -> u32 {
        (32 * LANES / self.elements.max(LANES)) as u32
    }
}

impl Lib {
    pub fn narrow_access(self) -> Option<NarrowAccess> {
        let (format, elements) = match self {
            Lib::LoadU8x8 | Lib::Store8x8 => (Narrow::U8, 8),
            Lib::LoadI8x8 => (Narrow::I8, 8),
            Lib::Load8x16 | Lib::Store8x16 => (Narrow::U8, 16),
            _ => {
                let forms = |(format, scalar, vector)| [(format, 1, scalar), (format, LANES, vector)];
                let (format, elements, _) =
                    ACCESSES.into_iter().flat_map(forms).find(|it: &(_, _, [Lib; 2])| it.2.contains(&self))?;
                (format, elements)
            }
        };
        Some(NarrowAccess { format, elements, is_store: self.signature().1 == Type::Void })
    }
}
