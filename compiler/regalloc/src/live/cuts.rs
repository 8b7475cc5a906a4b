//! The ways to cut an interval into pieces: by regions of blocks, or around its occurrences.

use super::{Interval, Occurrence, Pos, Segment, Variable};
use crate::Role;
use crate::flow::UnionFind;
use crate::program::{Cost, Program};

/// An edge of the control flow that carries the value from one part to another.
#[derive(Clone, Copy)]
pub struct Joint {
    pub from: usize,
    pub to: usize,
    pub weight: Cost,
}

/// An interval cut at the borders of blocks, and at the definitions that are free to choose another register.
pub struct Parts<'a> {
    program: &'a Program<'a>,
    pub segments: Vec<Segment>,
    pub joints: Vec<Joint>,
}

impl<'a> Parts<'a> {
    pub fn new(program: &'a Program<'a>, variable: &Variable, interval: &Interval) -> Parts<'a> {
        let mut segments = Vec::new();
        for segment in interval {
            let mut defs = variable.occurrences_in(segment).iter().filter(|it| it.is_def).peekable();
            for span in program.blocks_in(segment).map(|block| program.blocks[block].span()) {
                let mut part = Segment { start: segment.start.max(span.start), end: segment.end.min(span.end) };
                while let Some(def) = defs.next_if(|def| def.pos() < part.end) {
                    let is_tied = matches!(program.operands(def.inst())[def.operand()].role, Role::TiedDef(_));
                    if !is_tied && def.pos() > part.start {
                        segments.push(Segment { end: def.pos(), ..part });
                        part.start = def.pos();
                    }
                }
                segments.push(part);
            }
        }
        let mut joints = Vec::new();
        for (to, part) in segments.iter().enumerate() {
            let block = program.block_of(part.start.inst());
            if part.start != program.blocks[block].span().start {
                continue;
            }
            for &previous in &program.blocks[block].predecessors {
                if let Ok(from) = segments.binary_search_by_key(&program.blocks[previous].span().end, |it| it.end) {
                    joints.push(Joint { from, to, weight: program.edge_weight(previous, block) });
                }
            }
        }
        Parts { program, segments, joints }
    }

    pub fn block_of(&self, part: usize) -> usize {
        self.program.block_of(self.segments[part].start.inst())
    }

    /// One interval for each value that is carried within a region, where `region_of` gives the
    /// region of a part. `None` if there is only one region.
    pub fn by_region<R: PartialEq>(&self, region_of: impl Fn(usize) -> R) -> Option<Vec<Interval>> {
        let regions: Vec<R> = (0..self.segments.len()).map(region_of).collect();
        if regions.iter().all(|region| *region == regions[0]) {
            return None;
        }
        let mut webs = UnionFind::new(self.segments.len());
        for joint in self.joints.iter().filter(|joint| regions[joint.from] == regions[joint.to]) {
            let roots = (webs.find(joint.to), webs.find(joint.from));
            webs.attach(roots.0, roots.1);
        }
        let mut pieces: Vec<Interval> = Vec::new();
        let mut piece_of_web = vec![None; self.segments.len()];
        for (part, &segment) in self.segments.iter().enumerate() {
            let piece = *piece_of_web[webs.find(part)].get_or_insert_with(|| {
                pieces.push(Interval::default());
                pieces.len() - 1
            });
            pieces[piece].push(segment);
        }
        Some(pieces)
    }
}

/// A piece from the first to the last occurrence of each group, and what is then left of `interval`, if anything.
pub fn around_occurrences<'a>(
    interval: &Interval,
    groups: impl Iterator<Item = &'a [Occurrence]>,
) -> (Vec<Interval>, Option<Interval>) {
    let (mut pieces, mut rest) = (Vec::new(), Vec::new());
    let mut done = Pos(0);
    for group in groups {
        let (first, last) = (group[0], group[group.len() - 1]);
        // A result stays in its register until the instruction is over.
        let end = if last.is_def { Pos::reading(last.inst() + 1) } else { Pos::writing(last.inst()) };
        rest.extend(interval.within(Segment { start: done, end: first.pos() }));
        pieces.push(interval.within(Segment { start: first.pos(), end }).collect());
        done = end;
    }
    rest.extend(interval.within(Segment { start: done, end: Pos::NEVER }));
    (pieces, if rest.is_empty() { None } else { Some(rest.into_iter().collect()) })
}
