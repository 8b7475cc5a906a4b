//! The tables that are generated from a target's `.td` files. `target.td` explains each field.

use crate::mir::{Opcode, Operand, Reg};
use crate::processor::{Core, Sched};
pub use sysyc_regalloc::Class as Storage;

pub struct Description {
    pub registers: &'static [RegisterInfo],
    pub instructions: &'static [InstructionInfo],
    pub storages: &'static [StorageAccess],
    pub flag_forms: &'static [FlagForm],
    pub zero_tests: &'static [ZeroTest],
    pub convention: Convention,
    pub core: Core,
    pub stack_pointer: Reg,
    pub link: Reg,
    pub scratch: Reg,
    pub zero: Reg,
    pub flags: Option<Reg>,
    pub int_order: &'static [Reg],
    pub float_order: &'static [Reg],
    pub jump: Opcode,
    pub far_jump: Opcode,
    pub call: Opcode,
    pub tail_call: Opcode,
    pub ret: Opcode,
    pub add_offset: Opcode,
    pub near_frame_bytes: i64,
    pub small_data_bytes: i64,
    pub small_data_bias: i64,
    pub small_data_alignment: i64,
    pub small_data_section: &'static str,
    pub comment: &'static str,
    pub preamble: &'static str,
}

impl Description {
    pub fn info(&self, opcode: Opcode) -> &'static InstructionInfo {
        &self.instructions[opcode.index()]
    }

    pub fn register(&self, reg: Reg) -> &'static RegisterInfo {
        &self.registers[reg.index()]
    }

    pub fn access(&self, storage: Storage) -> &'static StorageAccess {
        self.storages.iter().find(|access| access.storage == storage).expect("the target describes every storage")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    IntBank,
    FloatBank,
}

pub struct RegisterInfo {
    /// One name for each view.
    pub names: &'static [&'static str],
    pub bank: Bank,
    pub dwarf: u32,
}

pub struct StorageAccess {
    pub storage: Storage,
    pub copy: Opcode,
    pub load: Opcode,
    pub store: Opcode,
}

pub struct FlagForm {
    pub plain: Opcode,
    pub setting: Opcode,
    pub compare: Opcode,
}

pub struct ZeroTest {
    pub compare: Opcode,
    pub after_compare: i64,
    pub after_arithmetic: i64,
}

pub struct Convention {
    pub int_arguments: &'static [Reg],
    pub float_arguments: &'static [Reg],
    pub callee_saved: &'static [Reg],
    pub save_float: Opcode,
    pub restore_float: Opcode,
    pub floats_overflow_to_ints: bool,
    pub variadic_floats_in_ints: bool,
}

pub enum OperandKind {
    Register { storage: Storage, view: usize, takes_zero: bool, takes_slot: bool },
    Immediate { accepts: fn(i64) -> bool, print: Option<fn(i64) -> String>, is_condition: bool },
    Leaf { accepts: fn(Operand) -> bool },
}

impl OperandKind {
    pub fn takes_slot(&self) -> bool {
        matches!(self, OperandKind::Register { takes_slot: true, .. })
    }

    pub fn accepts_immediate(&self, value: i64) -> bool {
        matches!(self, OperandKind::Immediate { accepts, .. } if accepts(value))
    }
}

pub enum Piece {
    Text(&'static str),
    Operand(usize),
}

pub struct InstructionInfo {
    pub name: &'static str,
    pub outputs: usize,
    pub operands: &'static [&'static OperandKind],
    pub syntax: &'static [Piece],
    pub uses: &'static [Reg],
    pub defs: &'static [Reg],
    pub is_terminator: bool,
    pub is_commutable: bool,
    pub is_call: bool,
    pub may_load: bool,
    pub may_store: bool,
    pub is_rematerializable: bool,
    pub is_pseudo: bool,
    pub is_variadic: bool,
    pub tied: Option<usize>,
    pub late: Option<usize>,
    pub inverse: Option<Opcode>,
    pub pair_form: Option<Opcode>,
    pub pre_index_form: Option<Opcode>,
    pub post_index_form: Option<Opcode>,
    pub size: u32,
    pub reach: u64,
    pub access_bytes: i64,
    pub increments: i64,
    pub sched: Sched,
}

impl InstructionInfo {
    /// How many registers a load fills or a store empties. They are its first operands.
    pub fn values_moved(&self) -> usize {
        if self.may_load { self.outputs } else { self.operands.len() - 2 }
    }

    /// The index of its condition code.
    pub fn condition(&self) -> Option<usize> {
        self.operands.iter().position(|kind| matches!(kind, OperandKind::Immediate { is_condition: true, .. }))
    }
}
