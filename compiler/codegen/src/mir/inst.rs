//! Machine instructions and their operands.

use super::{Memory, Object};
use crate::description::Description;
use smallvec::SmallVec;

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

#[derive(Clone, Debug)]
pub struct Inst {
    pub opcode: Opcode,
    /// As the description lists them, outputs first; a variadic instruction has more.
    pub operands: SmallVec<[Operand; 4]>,
    /// The source line, or 0.
    pub line: u32,
    /// What a load or a store touches.
    pub memory: Memory,
    /// The numbers by which `validate` recognizes its effect after a stage. A paired access has two.
    pub effects: [u32; 2],
}

impl Inst {
    pub const NO_EFFECTS: [u32; 2] = [u32::MAX; 2];

    pub fn new(opcode: Opcode, operands: impl IntoIterator<Item = Operand>, line: u32) -> Inst {
        let operands = operands.into_iter().collect();
        Inst { opcode, operands, line, memory: Memory::UNKNOWN, effects: Inst::NO_EFFECTS }
    }

    /// A load into `value` or a store from it, at `offset` in a slot.
    pub fn slot_access(opcode: Opcode, value: Operand, slot: Slot, offset: i64, line: u32) -> Inst {
        let operands = [value, Operand::Slot(slot), Operand::Imm(offset)];
        Inst { memory: Memory::in_slot(slot, offset), ..Inst::new(opcode, operands, line) }
    }

    /// What it costs to repeat the instruction anywhere, if it always gives the same value: 1 or 2.
    pub fn remat_cost(&self, target: &Description) -> Option<u8> {
        let info = target.info(self.opcode);
        let reads_constant = info.may_load && info.outputs == 1 && self.memory.object == Object::Constant;
        if !(info.is_rematerializable || reads_constant) || self.uses().next().is_some() {
            return None;
        }
        let is_short = |operand: &Operand| !matches!(operand, Operand::Imm(value) if value.unsigned_abs() >= 2048);
        Some(if info.sched.latency == 1 && self.operands.iter().all(is_short) { 1 } else { 2 })
    }

    /// Whether it reads `reg`, by an operand or implicitly.
    pub fn reads(&self, reg: Reg, target: &Description) -> bool {
        self.uses().any(|read| read == reg) || target.info(self.opcode).uses.contains(&reg)
    }

    /// Whether it writes `reg`, by an operand or implicitly. What a call overwrites is left out.
    pub fn writes(&self, reg: Reg, target: &Description) -> bool {
        self.defs().any(|written| written == reg) || target.info(self.opcode).defs.contains(&reg)
    }

    /// Whether one of the two may store where the other loads or stores.
    pub fn conflicts_in_memory(&self, other: &Inst, target: &Description) -> bool {
        let (own, others) = (target.info(self.opcode), target.info(other.opcode));
        (own.may_store && (others.may_load || others.may_store) || own.may_load && others.may_store)
            && self.memory.may_overlap(own.access_bytes, other.memory, others.access_bytes)
    }

    pub fn uses(&self) -> impl Iterator<Item = Reg> + '_ {
        self.operands.iter().filter_map(|operand| operand.used())
    }

    pub fn defs(&self) -> impl Iterator<Item = Reg> + '_ {
        self.operands.iter().filter_map(|operand| operand.defined())
    }
}
