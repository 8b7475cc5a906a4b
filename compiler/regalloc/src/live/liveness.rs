//! Computes the live interval of each virtual register, by walking back from its uses to its
//! definitions (Brandner and others, "Computing Liveness Sets for SSA-Form Programs").
//!
//! Many values times many blocks is quadratic, so the walks share a budget. Past it, a value that
//! reaches far gets no interval, and has to live in memory.

use super::{Interval, Pos, Segment};
use crate::program::Program;
use crate::{Kind, Role};
use smallvec::SmallVec;

/// How many blocks all walks together may visit, and after that, how many each may visit for each
/// occurrence of its value.
const BUDGET: usize = 4_000_000;
const SHORT_WALK: usize = 3;

/// One operand of one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Occurrence {
    inst: u32,
    operand: u32,
    pub is_def: bool,
}

impl Occurrence {
    pub fn inst(self) -> usize {
        self.inst as usize
    }

    pub fn operand(self) -> usize {
        self.operand as usize
    }

    pub fn pos(&self) -> Pos {
        if self.is_def { Pos::writing(self.inst()) } else { Pos::reading(self.inst()) }
    }
}

pub type Occurrences = SmallVec<[Occurrence; 2]>;

/// The occurrences of each virtual register in order, without the uses that repeat its definition.
pub fn occurrences(program: &Program) -> Vec<Occurrences> {
    let mut all = vec![Occurrences::new(); program.code.classes.len()];
    for inst in 0..program.inst_count() {
        for is_def in [false, true] {
            for (index, operand) in program.operands(inst).iter().enumerate() {
                if operand.role.is_use() != is_def {
                    all[operand.vreg.index()].push(Occurrence { inst: inst as u32, operand: index as u32, is_def });
                }
            }
        }
    }
    all.iter_mut().for_each(|occurrences| drop_repeating_uses(program, occurrences));
    all
}

/// A copy or a fixed use takes a move anyway, so a cheap constant is better built on the spot.
fn drop_repeating_uses(program: &Program, occurrences: &mut Occurrences) {
    let Some(&def) = occurrences.iter().find(|occurrence| occurrence.is_def) else { return };
    let Kind::Remat { cost } = program.kind(def.inst()) else { return };
    let has_one_use = occurrences.len() == 2;
    occurrences.retain(|occurrence| {
        let inst = occurrence.inst();
        let is_moved = program.kind(inst) == Kind::Copy
            || matches!(program.operands(inst)[occurrence.operand()].role, Role::FixedUse(_));
        let is_cheap = cost <= 1 || has_one_use && program.weight(inst) <= program.weight(def.inst());
        !(is_moved && is_cheap)
    });
}

/// The interval of each virtual register, or `None` where the budget ran out.
pub fn intervals(program: &Program, occurrences: &[Occurrences], follows_far: bool) -> Vec<Option<Interval>> {
    let budget = if follows_far { BUDGET } else { 0 };
    let mut walk = Walk { program, marks: vec![Marks::default(); program.blocks.len()], touched: vec![], budget };
    occurrences.iter().map(|occurrences| walk.interval(occurrences)).collect()
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Marks {
    live_in: bool,
    live_out: bool,
    defines: bool,
}

struct Walk<'a> {
    program: &'a Program<'a>,
    marks: Vec<Marks>,
    touched: Vec<usize>,
    budget: usize,
}

impl Walk<'_> {
    fn interval(&mut self, occurrences: &[Occurrence]) -> Option<Interval> {
        let interval = self.mark_blocks(occurrences).then(|| self.collect_segments(occurrences));
        self.budget = self.budget.saturating_sub(self.touched.len());
        for block in self.touched.drain(..) {
            self.marks[block] = Marks::default();
        }
        interval
    }

    fn touch(&mut self, block: usize) -> &mut Marks {
        if self.marks[block] == Marks::default() {
            self.touched.push(block);
        }
        &mut self.marks[block]
    }

    /// Says whether it finished within the budget.
    fn mark_blocks(&mut self, occurrences: &[Occurrence]) -> bool {
        let program = self.program;
        let mut pending: SmallVec<[usize; 16]> = SmallVec::new();
        for occurrence in occurrences {
            let block = program.block_of(occurrence.inst());
            let marks = self.touch(block);
            if occurrence.is_def {
                marks.defines = true;
            } else if !marks.defines && !std::mem::replace(&mut marks.live_in, true) {
                pending.push(block);
            }
        }
        let allowance = self.budget + SHORT_WALK * occurrences.len();
        while let Some(block) = pending.pop() {
            for &previous in &program.blocks[block].predecessors {
                let marks = self.touch(previous);
                marks.live_out = true;
                if !marks.defines && !std::mem::replace(&mut marks.live_in, true) {
                    pending.push(previous);
                }
            }
            if self.touched.len() > allowance {
                return false;
            }
        }
        true
    }

    fn collect_segments(&mut self, occurrences: &[Occurrence]) -> Interval {
        self.touched.sort_unstable();
        let mut interval = Interval::default();
        let mut occurrences = occurrences.iter().peekable();
        for &block in &self.touched {
            let span = self.program.blocks[block].span();
            let mut start = span.start;
            while let Some(occurrence) = occurrences.next_if(|occurrence| occurrence.pos() < span.end) {
                if occurrence.is_def {
                    start = occurrence.pos();
                }
                let outlasts_writes = !occurrence.is_def && is_read_late(self.program, *occurrence);
                let last = if outlasts_writes { Pos::writing(occurrence.inst()) } else { occurrence.pos() };
                interval.push(Segment { start, end: last.next() });
            }
            if self.marks[block].live_out {
                interval.push(Segment { start, end: span.end });
            }
        }
        interval
    }
}

/// Whether a use must stay clear of the results: an early result is written before it is read,
/// and a tied one may have to be filled by a move beforehand.
fn is_read_late(program: &Program, occurrence: Occurrence) -> bool {
    if program.kind(occurrence.inst()) != Kind::Plain {
        return false;
    }
    let operands = program.operands(occurrence.inst());
    let vreg = operands[occurrence.operand()].vreg;
    let is_tied = |role| matches!(role, Role::TiedDef(source) if operands[source].vreg == vreg);
    operands.iter().any(|operand| matches!(operand.role, Role::EarlyDef | Role::TiedDef(_)))
        && !operands.iter().any(|operand| is_tied(operand.role))
}
