//! Machine instructions.

use super::memory::{Memory, Object};
use super::operand::{Opcode, Operand, Reg, Slot, Symbol};
use crate::description::Description;
use smallvec::SmallVec;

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

    /// Whether it is a call other than a tail call.
    pub fn returns_here(&self, target: &Description) -> bool {
        let info = target.info(self.opcode);
        info.is_call && !info.is_terminator
    }

    pub fn callee(&self) -> Symbol {
        if let Operand::Symbol(callee) = self.operands[0] { callee } else { panic!("a call names its callee first") }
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
