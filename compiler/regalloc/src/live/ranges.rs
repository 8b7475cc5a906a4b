//! Live ranges: the pieces of variables that get home registers.
//!
//! A variable is only ever cut at definitions and at the borders of blocks. That changes no code,
//! since the spiller carries each value to where it belongs on every edge anyway.

use super::{Interval, Pos, Segment, Var, Variable, Variables};
use crate::flow::UnionFind;
use crate::program::{Cost, Program};
use crate::{Class, Reg, RegSet, Role};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// An index into [`Ranges::all`].
pub type RangeId = usize;

/// A copy, a tie or an edge that carries a value between this range and `other`.
#[derive(Clone, Copy, Debug)]
pub struct Affinity {
    pub other: RangeId,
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
        LiveRange { var, class, interval, spill_cost: 0, penalties, hints, affinities, usable, ideal }
    }

    pub fn penalty(&self, reg: Reg) -> Cost {
        self.penalties.iter().filter(|(regs, _)| regs.contains(reg)).map(|(_, cost)| cost).sum()
    }

    /// What a home saves, if the neighbouring ranges have one too.
    pub fn benefit(&self) -> Cost {
        self.spill_cost + self.affinities.iter().map(|affinity| affinity.self_homeless).sum::<Cost>()
    }

    /// The benefit for each position at which it takes up a register.
    pub fn density(&self) -> f64 {
        self.benefit() as f64 / f64::from(self.interval.size() + Pos::PER_INST)
    }

    pub fn wants_home(&self) -> bool {
        !self.usable.is_empty()
    }
}

pub struct Ranges {
    pub all: Vec<LiveRange>,
    /// For each variable, the positions at which another of its ranges takes over.
    pieces: Vec<SmallVec<[(Pos, u32); 2]>>,
}

impl Ranges {
    /// One range for each variable, not yet weighed.
    pub fn new(variables: &Variables) -> Ranges {
        let whole = variables.all.iter().enumerate();
        Ranges {
            all: whole.map(|(var, it)| LiveRange::new(var, it.class, it.interval.clone())).collect(),
            pieces: (0..variables.all.len()).map(|var| smallvec![(Pos(0), var as u32)]).collect(),
        }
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

    /// Cuts a range into one for each value that it carries within a region, where `region_of`
    /// gives the region of a block. The ranges have to be weighed again afterwards.
    pub fn split(&mut self, program: &Program, variables: &Variables, id: RangeId, region_of: impl Fn(usize) -> usize) {
        let (var, class) = (self.all[id].var, self.all[id].class);
        let parts = parts_of(program, &variables.all[var], &self.all[id].interval);
        let regions: Vec<usize> = parts.iter().map(|part| region_of(program.block_of(part.start.inst()))).collect();
        if regions.iter().all(|&region| region == regions[0]) {
            return;
        }
        let mut webs = UnionFind::new(parts.len());
        for (index, part) in parts.iter().enumerate() {
            let block = &program.blocks[program.block_of(part.start.inst())];
            for &previous in block.predecessors.iter().filter(|_| part.start == block.span().start) {
                let found = parts.binary_search_by_key(&program.blocks[previous].span().end, |other| other.end);
                if let Some(other) = found.ok().filter(|&other| regions[other] == regions[index]) {
                    let roots = (webs.find(index), webs.find(other));
                    webs.attach(roots.0, roots.1);
                }
            }
        }

        self.all[id].interval = Interval::default();
        let pieces = &mut self.pieces[var];
        pieces.retain(|&mut (_, piece)| piece as RangeId != id);
        let mut range_of = FxHashMap::from_iter([(webs.find(0), id)]);
        for (index, &part) in parts.iter().enumerate() {
            let piece = *range_of.entry(webs.find(index)).or_insert_with(|| {
                self.all.push(LiveRange::new(var, class, Interval::default()));
                self.all.len() - 1
            });
            self.all[piece].interval.push(part);
            pieces.push((part.start, piece as u32));
        }
        pieces.sort_unstable();
        pieces.dedup_by_key(|&mut (_, piece)| piece);
    }
}

/// Cuts an interval at the borders of blocks, and at the definitions that are free to choose another register.
fn parts_of(program: &Program, variable: &Variable, interval: &Interval) -> Vec<Segment> {
    let mut parts = Vec::new();
    for segment in interval {
        for span in program.blocks_in(segment).map(|block| program.blocks[block].span()) {
            let mut part = Segment { start: segment.start.max(span.start), end: segment.end.min(span.end) };
            for def in variable.occurrences_in(part).iter().filter(|occurrence| occurrence.is_def) {
                let is_tied = matches!(program.operands(def.inst())[def.operand()].role, Role::TiedDef(_));
                if !is_tied && def.pos() > part.start {
                    parts.push(Segment { end: def.pos(), ..part });
                    part.start = def.pos();
                }
            }
            parts.push(part);
        }
    }
    parts
}
