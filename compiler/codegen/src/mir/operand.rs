//! Opcodes, registers, and the other things that an instruction names.

/// An index into the target's instructions. The generic ones, such as [`Opcode::COPY`], are the same everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    pub fn index(self) -> usize {
        usize::from(self.0)
    }
}

/// A physical register, numbered as in the description, or a virtual one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u32);

impl Reg {
    const FIRST_VIRTUAL: u32 = 128;

    pub const fn physical(number: u8) -> Reg {
        Reg(number as u32)
    }

    pub fn virtual_number(number: usize) -> Reg {
        Reg(Self::FIRST_VIRTUAL + number as u32)
    }

    pub fn is_virtual(self) -> bool {
        self.0 >= Self::FIRST_VIRTUAL
    }

    /// A dense number for all registers, the physical ones first.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn virtual_index(self) -> usize {
        (self.0 - Self::FIRST_VIRTUAL) as usize
    }
}

/// An index into the module's labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(pub u32);

/// A place in the frame, whose offset is not known until after allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Local(u32),
    Spill(u32),
    /// The arguments that this function was passed on the stack.
    Incoming,
    /// The arguments that it passes on the stack.
    Outgoing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A register that is read.
    Reg(Reg),
    /// A register that is written.
    Def(Reg),
    /// A register that is read from the physical register after it: an argument or a returned value.
    FixedUse(Reg, Reg),
    /// A register that is written in the physical register after it: a parameter or the result of a call.
    FixedDef(Reg, Reg),
    Imm(i64),
    /// The successor of the block with this index.
    Target(u32),
    Symbol(Symbol),
    /// The next operand is an offset from it.
    Slot(Slot),
    /// A note for the unwinder: the instruction grows the frame by this many bytes.
    FrameGrowth(i64),
}

impl Operand {
    pub fn imm(self) -> i64 {
        if let Operand::Imm(value) = self { value } else { panic!("{self:?} is not an immediate") }
    }

    pub fn used(self) -> Option<Reg> {
        if let Operand::Reg(reg) | Operand::FixedUse(reg, _) = self { Some(reg) } else { None }
    }

    pub fn defined(self) -> Option<Reg> {
        if let Operand::Def(reg) | Operand::FixedDef(reg, _) = self { Some(reg) } else { None }
    }

    /// The register, whether it is read or written.
    pub fn reg(self) -> Option<Reg> {
        self.used().or(self.defined())
    }

    pub fn reg_mut(&mut self) -> Option<&mut Reg> {
        match self {
            Operand::Reg(reg) | Operand::Def(reg) | Operand::FixedUse(reg, _) | Operand::FixedDef(reg, _) => Some(reg),
            _ => None,
        }
    }
}
