//! The allocator's output: a register for each operand, and the instructions to insert.

use crate::{Class, Code, Drawing, Explanation, Note, Reg, RegSet, Strategy};
use std::ops::Range;

/// A spill slot: an index into [`Allocation::slots`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u32);

/// An instruction that the client inserts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Move {
        class: Class,
        to: Reg,
        from: Reg,
    },
    Store {
        class: Class,
        to: Slot,
        from: Reg,
    },
    Load {
        class: Class,
        to: Reg,
        from: Slot,
    },
    /// Repeats the [`Kind::Remat`](crate::Kind::Remat) instruction `inst`, with `to` as its result.
    Remat {
        to: Reg,
        inst: usize,
    },
}

/// Static counts for one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// The strategy that ran: linear scan where the function was too large for the one asked for.
    pub strategy: Strategy,
    /// Whether every live range that wanted a register got one.
    pub perfect: bool,
    pub spills: usize,
    pub reloads: usize,
    pub remats: usize,
    /// How often a value borrowed a register that is not its home.
    pub rents: usize,
    pub moves: usize,
    /// The preserved registers that the function writes.
    pub saved: usize,
    pub own: StrategyFigures,
}

/// What the strategy itself did and achieved, before the shared steps cleaned up after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StrategyFigures {
    /// The ranges that wanted a register and got none.
    pub homeless: usize,
    /// The moves whose two ends got different registers.
    pub unmerged: usize,
    /// What both, and the calls, are expected to cost in one run of the function, in moves.
    pub cost: i64,
    pub evictions: usize,
    pub splits: usize,
    /// The moves that iterated coalescing merged, and those that it froze.
    pub coalesced: usize,
    pub frozen: usize,
    /// How often a graph was built and coloured; 1 for the strategies that build none.
    pub rounds: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rewritten {
    pub regs: Range<usize>,
    pub edits: Range<usize>,
    pub dropped: bool,
}

/// To apply it, emit for each instruction its [edits](Allocation::edits_before), and then, unless
/// it [is dropped](Allocation::is_dropped), the instruction with its [registers](Allocation::regs).
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    pub(crate) insts: Vec<Rewritten>,
    pub(crate) regs: Vec<Reg>,
    pub(crate) edits: Vec<Edit>,
    /// One for each edit, or none at all.
    pub(crate) notes: Vec<Option<Note>>,
    /// The class of each spill slot, which gives its size.
    pub slots: Vec<Class>,
    /// Every register that an edit or a result writes, or that a call overwrites wholly.
    pub written: RegSet,
    pub statistics: Statistics,
    /// The coloured interference graph for Graphviz, if [`Options::graph`](crate::Options) asks.
    pub graph: Option<Drawing>,
    /// Empty unless [`Options::explain`](crate::Options) asks.
    pub explanation: Explanation,
}

impl Allocation {
    pub fn edits_before(&self, inst: usize) -> &[Edit] {
        &self.edits[self.insts[inst].edits.clone()]
    }

    /// Why each of those edits is there, if [`Options::explain`](crate::Options) asked.
    pub fn notes_before(&self, inst: usize) -> &[Option<Note>] {
        self.notes.get(self.insts[inst].edits.clone()).unwrap_or_default()
    }

    /// True of every copy, and of a rematerializable definition that is not needed where it stands.
    pub fn is_dropped(&self, inst: usize) -> bool {
        self.insts[inst].dropped
    }

    /// The register of each operand, in order. It means nothing for a dropped instruction.
    pub fn regs(&self, inst: usize) -> &[Reg] {
        &self.regs[self.insts[inst].regs.clone()]
    }

    /// The registers of an instruction's uses, or else of its results.
    pub(crate) fn regs_with(&self, code: &Code, inst: usize, uses: bool) -> RegSet {
        let operands = code.operands_of(inst).iter().zip(self.regs(inst));
        operands.filter(|(operand, _)| operand.role.is_use() == uses).map(|(_, &reg)| reg).collect()
    }
}
