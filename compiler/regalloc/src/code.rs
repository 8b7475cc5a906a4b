//! The allocator's input: a function reduced to blocks, instructions and register operands.
//!
//! It assumes that
//! - block 0 is the entry, has no predecessor, and reaches every block;
//! - every block ends in one terminator, which defines nothing;
//! - no edge is critical, and a terminator with a single successor has no operands;
//! - every virtual register is defined on every path to a use (any number of times);
//! - moves, loads, stores and rematerializations may go between any two instructions, so they
//!   must leave the condition flags alone.

use crate::{Class, Clobbers, Reg};
use std::ops::Range;

/// A virtual register. They are numbered from 0 in the order of [`Code::add_vreg`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VReg(pub u32);

impl VReg {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How an instruction uses a register operand. It reads its uses before it writes its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    /// Read from this register: an argument of a call, or a returned value.
    FixedUse(Reg),
    Def,
    /// Written to this register: the result of a call, or a parameter. One instruction at the top
    /// of the entry block defines all the parameters that arrive in registers.
    FixedDef(Reg),
    /// Written before the uses are read, so it shares a register with none of them.
    EarlyDef,
    /// Written to the register of the plain use that has this index among the operands.
    TiedDef(usize),
}

impl Role {
    pub fn is_use(self) -> bool {
        matches!(self, Role::Use | Role::FixedUse(_))
    }

    pub fn fixed(self) -> Option<Reg> {
        match self {
            Role::FixedUse(reg) | Role::FixedDef(reg) => Some(reg),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub vreg: VReg,
    pub role: Role,
}

impl Operand {
    pub fn new(vreg: VReg, role: Role) -> Operand {
        Operand { vreg, role }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// A parallel copy. Its operands are pairs of one class: a `Def`, then the `Use` it copies.
    /// It is always dropped, and edits do what is left of its work.
    Copy,
    /// A call. Its operands are all fixed; arguments on the stack are stored by other instructions.
    Call(Clobbers),
    /// The only definition of its only operand, which may be repeated anywhere instead of a
    /// reload: a constant, an address, or the load of a parameter that arrives on the stack.
    /// `cost` is 1 for what is as cheap as a move, and 2 for a load or two instructions.
    Remat {
        cost: u8,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub frequency: f64,
    pub successors: Vec<usize>,
    pub insts: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub kind: Kind,
    pub operands: Range<usize>,
}

/// One function. Blocks and instructions are numbered from 0 in the order they are added; the
/// order of the blocks does not matter otherwise.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub(crate) classes: Vec<Class>,
    pub(crate) blocks: Vec<Block>,
    pub(crate) insts: Vec<Inst>,
    pub(crate) operands: Vec<Operand>,
}

impl Code {
    pub fn add_vreg(&mut self, class: Class) -> VReg {
        self.classes.push(class);
        VReg(self.classes.len() as u32 - 1)
    }

    /// Starts the next block, which runs `frequency` times for each run of the entry block.
    pub fn start_block(&mut self, frequency: f64, successors: impl IntoIterator<Item = usize>) {
        self.blocks.push(Block {
            frequency,
            successors: successors.into_iter().collect(),
            insts: self.insts.len()..self.insts.len(),
        });
    }

    /// Appends an instruction to the last block, and returns its number.
    pub fn push(&mut self, kind: Kind, operands: impl IntoIterator<Item = Operand>) -> usize {
        let first = self.operands.len();
        self.operands.extend(operands);
        let operands = first..self.operands.len();
        self.insts.push(Inst { kind, operands });
        let block = self.blocks.last_mut().expect("a block has been started");
        block.insts.end = self.insts.len();
        self.insts.len() - 1
    }

    pub(crate) fn operands_of(&self, inst: usize) -> &[Operand] {
        &self.operands[self.insts[inst].operands.clone()]
    }

    pub(crate) fn class(&self, vreg: VReg) -> Class {
        self.classes[vreg.index()]
    }
}
