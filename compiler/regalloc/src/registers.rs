//! Physical registers, sets of them, and what a machine offers the allocator.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A physical register. The client numbers the registers of both banks below [`Reg::COUNT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u8);

impl Reg {
    pub const COUNT: usize = 64;

    pub fn index(self) -> usize {
        usize::from(self.0)
    }
}

/// A set of physical registers: bit `n` stands for `Reg(n)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegSet(pub u64);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.0 & 1 == 1
    }

    pub fn insert(&mut self, reg: Reg) {
        self.0 |= 1 << reg.0;
    }

    pub fn remove(&mut self, reg: Reg) {
        self.0 &= !(1 << reg.0);
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The members, lowest number first.
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            let lowest = (!self.is_empty()).then(|| Reg(self.0.trailing_zeros() as u8))?;
            self.remove(lowest);
            Some(lowest)
        })
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> RegSet {
        RegSet(regs.into_iter().fold(0, |bits, reg| bits | 1 << reg.0))
    }
}

impl BitOr for RegSet {
    type Output = RegSet;
    fn bitor(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }
}

impl BitOrAssign for RegSet {
    fn bitor_assign(&mut self, other: RegSet) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = RegSet;
    fn sub(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }
}

/// What a value needs of a register or a spill slot. Floats and vectors share a bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// An integer or a pointer. It is moved, stored and loaded as a whole 64-bit register.
    Int,
    Float,
    /// A 128-bit vector.
    Vector,
}

impl Class {
    /// The number of the register bank: 0 for integers, 1 for the rest.
    pub(crate) fn bank(self) -> usize {
        usize::from(self != Class::Int)
    }
}

/// The registers that a call overwrites.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clobbers {
    pub whole: RegSet,
    /// These keep a float but lose a vector, as v8 to v15 do under AAPCS64.
    pub partly: RegSet,
}

impl BitOrAssign for Clobbers {
    fn bitor_assign(&mut self, other: Clobbers) {
        self.whole |= other.whole;
        self.partly |= other.partly;
    }
}

impl Clobbers {
    /// The registers in which a value of `class` does not survive.
    pub fn of(self, class: Class) -> RegSet {
        match class {
            Class::Vector => self.whole | self.partly,
            Class::Int | Class::Float => self.whole,
        }
    }
}

/// The registers that the allocator may hand out. It needs no scratch register besides them.
#[derive(Clone, Debug)]
pub struct Registers {
    /// The integer bank, best first.
    pub int: Vec<Reg>,
    /// The float and vector bank, best first.
    pub float: Vec<Reg>,
    /// Those that the function has to save before it writes them.
    pub preserved: RegSet,
    /// Whether one instruction saves two registers, which makes saving cheaper than spilling.
    pub saves_in_pairs: bool,
    /// For how many instructions a register should rest before it takes a new value, so that a
    /// scheduler can still reorder them. Zero suits a core that renames registers.
    pub reuse_distance: u32,
}

impl Registers {
    /// The smallest bank that [`Registers::cut_to`] leaves: what one instruction may need.
    pub const FEWEST: usize = 4;

    /// Keeps `count` registers of each bank, a third of them preserved, to stress the allocator.
    /// Operands may still be fixed to the registers that were cut.
    pub fn cut_to(mut self, count: usize) -> Registers {
        let count = count.max(Self::FEWEST);
        for bank in [&mut self.int, &mut self.float] {
            let (kept, scratch): (Vec<Reg>, Vec<Reg>) = bank.iter().partition(|&&reg| self.preserved.contains(reg));
            let scratch_count = count - kept.len().min(count / 3);
            let chosen = scratch.into_iter().take(scratch_count).chain(kept);
            *bank = chosen.take(count).collect();
        }
        self
    }

    /// The registers that can hold a value of `class`, best first.
    pub fn of(&self, class: Class) -> &[Reg] {
        match class {
            Class::Int => &self.int,
            Class::Float | Class::Vector => &self.float,
        }
    }
}
