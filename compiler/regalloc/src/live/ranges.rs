//! Live ranges: the pieces of variables that get home registers.
//!
//! Cutting a variable changes no code, since the spiller carries each value to where it belongs
//! anyway. So a strategy may cut ranges while it allocates.

use super::{Interval, Occurrence, Pos, Var, Variable, Variables};
use crate::program::{Cost, Program};
use crate::{Class, Reg, RegSet};
use smallvec::{SmallVec, smallvec};

/// How much all splits in a function may look at, in blocks, occurrences and affinities: a fixed
/// amount, and some more for each instruction.
const SPLIT_BUDGET: usize = 100_000;
const SPLIT_BUDGET_PER_INST: usize = 8;

/// An index into [`Ranges::all`].
pub type RangeId = usize;

/// A copy, a tie, an edge or a cut that carries a value between this range and `other`.
#[derive(Clone, Copy, Debug)]
pub struct Affinity {
    pub other: RangeId,
    /// Where it touches this range, and where the other.
    pub here: Pos,
    pub there: Pos,
    /// The cost if the two have different registers.
    pub apart: Cost,
    /// The cost if only this range is without a register.
    pub self_homeless: Cost,
    /// The cost if only the other is.
    pub other_homeless: Cost,
}

pub struct LiveRange {
    pub var: Var,
    pub class: Class,
    pub interval: Interval,
    /// What its own uses and definitions cost if it has no home.
    pub spill_cost: Cost,
    /// What a home saves, if the neighbouring ranges have one too.
    pub benefit: Cost,
    /// The benefit for each position at which it takes up a register: LLVM's spill weight.
    pub density: f64,
    /// What a home in each set costs: the calls that overwrite it, or the frame that it needs.
    pub penalties: Vec<(RegSet, Cost)>,
    /// The registers that its operands are fixed to, and the cost of being elsewhere.
    pub hints: Vec<(Reg, Cost)>,
    pub affinities: Vec<Affinity>,
    /// The registers that are better than no home. Empty if the range wants none.
    pub usable: RegSet,
    /// The usable registers with the least penalty.
    pub ideal: RegSet,
}

impl LiveRange {
    fn new(var: Var, class: Class, interval: Interval) -> LiveRange {
        let (penalties, hints, affinities) = Default::default();
        let (usable, ideal) = Default::default();
        LiveRange {
            var,
            class,
            interval,
            spill_cost: 0,
            benefit: 0,
            density: 0.0,
            penalties,
            hints,
            affinities,
            usable,
            ideal,
        }
    }

    pub fn penalty(&self, reg: Reg) -> Cost {
        self.penalties.iter().filter(|(regs, _)| regs.contains(reg)).map(|(_, cost)| cost).sum()
    }

    /// Its uses and definitions, in order. `variable` is the one that it is a piece of.
    pub fn occurrences<'a>(&'a self, variable: &'a Variable) -> impl Iterator<Item = Occurrence> {
        self.interval.into_iter().flat_map(|segment| variable.occurrences_in(segment)).copied()
    }

    pub fn wants_home(&self) -> bool {
        !self.usable.is_empty()
    }
}

pub struct Ranges {
    pub all: Vec<LiveRange>,
    /// For each variable, the positions at which another of its ranges takes over.
    pieces: Vec<SmallVec<[(Pos, u32); 2]>>,
    split_budget: usize,
}

impl Ranges {
    /// One range for each variable, or for each of its members, not yet weighed.
    pub fn new(program: &Program, variables: &Variables) -> Ranges {
        let whole = variables.all.iter().enumerate();
        let mut ranges = Ranges {
            all: whole.map(|(var, it)| LiveRange::new(var, it.class, it.interval.clone())).collect(),
            pieces: (0..variables.all.len()).map(|var| smallvec![(Pos(0), var as u32)]).collect(),
            split_budget: SPLIT_BUDGET + SPLIT_BUDGET_PER_INST * program.inst_count(),
        };
        for (var, members) in variables.members().into_iter().enumerate() {
            if members.len() > 1 {
                ranges.divide(var, members);
            }
        }
        ranges
    }

    /// The range that covers `var` at `pos`, where it is live.
    pub fn at(&self, var: Var, pos: Pos) -> RangeId {
        let pieces = &self.pieces[var];
        pieces[pieces.partition_point(|&(start, _)| start <= pos).saturating_sub(1)].1 as RangeId
    }

    pub fn is_split(&self, var: Var) -> bool {
        self.pieces[var].len() > 1
    }

    pub fn wanting_homes(&self) -> impl Iterator<Item = RangeId> {
        (0..self.all.len()).filter(|&id| self.all[id].wants_home())
    }

    /// Whether the budget allows one more attempt to split a range. If so, the attempt is paid for.
    pub fn afford_split(&mut self, program: &Program, variables: &Variables, id: RangeId) -> bool {
        if self.split_budget == 0 {
            return false;
        }
        let range = &self.all[id];
        let mut work = range.affinities.len() + self.pieces[range.var].len() / 8;
        for segment in &range.interval {
            work += program.blocks_in(segment).len() + variables.all[range.var].occurrences_in(segment).len();
        }
        self.split_budget = self.split_budget.saturating_sub(work);
        self.split_budget > 0
    }

    /// Replaces a range by `intervals`, which together cover it, and returns the new ranges, not yet
    /// weighed. The first keeps the old number.
    pub fn divide(&mut self, id: RangeId, intervals: Vec<Interval>) -> Vec<RangeId> {
        let (var, class) = (self.all[id].var, self.all[id].class);
        let pieces = &mut self.pieces[var];
        pieces.retain(|&mut (_, piece)| piece as RangeId != id);
        let mut ids = Vec::new();
        for interval in intervals {
            let piece = if ids.is_empty() { id } else { self.all.len() };
            pieces.extend(interval.into_iter().map(|segment| (segment.start, piece as u32)));
            if piece == id {
                self.all[id].interval = interval;
            } else {
                self.all.push(LiveRange::new(var, class, interval));
            }
            ids.push(piece);
        }
        pieces.sort();
        ids
    }
}
