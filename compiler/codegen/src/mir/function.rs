//! Machine functions and their blocks.

use super::frame::Frame;
use super::inst::Inst;
use super::operand::{Opcode, Reg, Symbol};
use crate::description::Storage;
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use sysyc_ir::Variables;

/// An index into [`Function::blocks`].
pub type BlockId = usize;

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub insts: Vec<Inst>,
    /// A conditional branch goes to the first if its condition holds, and else to the second.
    pub successors: Vec<BlockId>,
    /// How often it runs for each run of the function.
    pub frequency: f64,
    /// Its immediate dominator as selection found it; the entry has itself.
    pub dominator: BlockId,
    /// How many loops contain it.
    pub loop_depth: u32,
    /// The table that its terminator jumps through.
    pub table: Option<JumpTable>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JumpTable {
    pub label: Symbol,
    /// Indices into the block's successors.
    pub entries: Vec<usize>,
}

impl Block {
    pub fn terminator(&self) -> &Inst {
        self.insts.last().expect("a block ends in a terminator")
    }

    /// The parallel copy that gives the successor's phis their values.
    pub fn copy(&self) -> Option<&Inst> {
        self.insts.iter().nth_back(1).filter(|inst| inst.opcode == Opcode::COPY)
    }

    /// How many instructions precede the parallel copy and the terminator.
    pub fn body_length(&self) -> usize {
        self.insts.len() - 1 - usize::from(self.copy().is_some())
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: Symbol,
    /// Block 0 is the entry. Until allocation they are in reverse postorder.
    pub blocks: Vec<Block>,
    /// The blocks to emit, in order, with the entry first.
    pub layout: Vec<BlockId>,
    /// What each virtual register holds.
    pub storages: Vec<Storage>,
    pub frame: Frame,
    /// The loops as selection found them, inner before outer. They hold until blocks are added or removed.
    pub loops: Vec<Loop>,
    pub names: Names,
}

/// Which source variables are where, if the module lists them. Only people are told.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// By virtual register.
    pub registers: FxHashMap<Reg, Variables>,
    /// By the number of a [`Slot::Local`].
    pub locals: Vec<(u32, Variables)>,
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// The header, and then the rest.
    pub blocks: Range<BlockId>,
}

impl Function {
    /// A hash of the code, which tells whether a stage has changed it.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = FxHasher::default();
        for &id in &self.layout {
            (id, &self.blocks[id].successors).hash(&mut hasher);
            self.blocks[id].insts.iter().for_each(|inst| (inst.opcode, &inst.operands).hash(&mut hasher));
        }
        hasher.finish()
    }

    pub fn new_register(&mut self, storage: Storage) -> Reg {
        self.storages.push(storage);
        Reg::virtual_number(self.storages.len() - 1)
    }

    pub fn storage(&self, reg: Reg) -> Storage {
        self.storages[reg.virtual_index()]
    }

    /// One more than the highest [`Reg::index`].
    pub fn register_count(&self) -> usize {
        Reg::virtual_number(self.storages.len()).index()
    }

    /// The blocks that lead to each block, in ascending order.
    pub fn predecessors(&self) -> Vec<Vec<BlockId>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            block.successors.iter().for_each(|&successor| predecessors[successor].push(id));
        }
        predecessors
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.layout.iter().flat_map(|&block| &self.blocks[block].insts)
    }

    /// Rebuilds every block, with `rewrite` appending what each instruction becomes.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(Inst, &mut Vec<Inst>)) {
        for block in &mut self.blocks {
            let old = std::mem::take(&mut block.insts);
            block.insts.reserve(old.len());
            old.into_iter().for_each(|inst| rewrite(inst, &mut block.insts));
        }
    }
}
