//! Positions in the code, live intervals with holes, and unions of intervals that do not overlap.

use smallvec::SmallVec;
use std::collections::BTreeMap;

/// One of the moments of an instruction: it reads, it writes, and it is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pos(pub u32);

impl Pos {
    pub const PER_INST: u32 = 4;
    pub const NEVER: Pos = Pos(u32::MAX);

    pub fn reading(inst: usize) -> Pos {
        Pos(inst as u32 * Self::PER_INST)
    }

    pub fn writing(inst: usize) -> Pos {
        Pos::reading(inst).next()
    }

    pub fn after(inst: usize) -> Pos {
        Pos::writing(inst).next()
    }

    pub fn next(self) -> Pos {
        Pos(self.0 + 1)
    }

    pub fn inst(self) -> usize {
        (self.0 / Self::PER_INST) as usize
    }
}

/// The positions from `start` up to, but without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Segment {
    pub start: Pos,
    pub end: Pos,
}

impl Segment {
    pub fn last(self) -> Pos {
        Pos(self.end.0 - 1)
    }

    /// The part of the sorted `items` that lies inside.
    pub fn select<T>(self, items: &[T], pos: impl Fn(&T) -> Pos) -> &[T] {
        let rest = &items[items.partition_point(|item| pos(item) < self.start)..];
        &rest[..rest.partition_point(|item| pos(item) < self.end)]
    }
}

/// Segments in order, with holes between them.
#[derive(Clone, Debug, Default)]
pub struct Interval(SmallVec<[Segment; 2]>);

impl Interval {
    /// Adds a segment that starts no earlier than the last one.
    pub fn push(&mut self, segment: Segment) {
        match self.0.last_mut() {
            Some(last) if segment.start <= last.end => last.end = last.end.max(segment.end),
            _ => self.0.push(segment),
        }
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn covers(&self, pos: Pos) -> bool {
        let index = self.0.partition_point(|segment| segment.end <= pos);
        self.0.get(index).is_some_and(|segment| segment.start <= pos)
    }

    pub fn start(&self) -> Pos {
        self.0.first().map_or(Pos::NEVER, |segment| segment.start)
    }

    /// The number of positions covered.
    pub fn size(&self) -> u32 {
        self.0.iter().map(|segment| segment.end.0 - segment.start.0).sum()
    }
}

impl FromIterator<Segment> for Interval {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Interval {
        let mut interval = Interval::default();
        segments.into_iter().for_each(|segment| interval.push(segment));
        interval
    }
}

/// Disjoint segments, each with its owner: LLVM's live interval union.
#[derive(Clone, Debug, Default)]
pub struct IntervalUnion(BTreeMap<Pos, (Pos, u32)>);

impl IntervalUnion {
    pub fn insert(&mut self, segments: impl IntoIterator<Item = Segment>, owner: usize) {
        self.0.extend(segments.into_iter().map(|segment| (segment.start, (segment.end, owner as u32))));
    }

    pub fn remove(&mut self, interval: &Interval) {
        for segment in interval.segments() {
            self.0.remove(&segment.start);
        }
    }

    pub fn segment_count(&self) -> usize {
        self.0.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = (Segment, usize)> {
        self.0.iter().map(entry)
    }

    /// The segments that start before `pos`, nearest first.
    pub fn before(&self, pos: Pos) -> impl Iterator<Item = (Segment, usize)> {
        self.0.range(..pos).rev().map(entry)
    }

    /// Where the first segment from `pos` on starts.
    pub fn next_start(&self, pos: Pos) -> Pos {
        self.0.range(pos..).next().map_or(Pos::NEVER, |(&start, _)| start)
    }

    /// The owner of each segment that overlaps `segment`.
    pub fn overlapping(&self, segment: Segment) -> impl Iterator<Item = usize> {
        self.before(segment.end).take_while(move |(other, _)| other.end > segment.start).map(|(_, owner)| owner)
    }

    pub fn owner_at(&self, pos: Pos) -> Option<usize> {
        self.overlapping(Segment { start: pos, end: pos.next() }).next()
    }

    pub fn has_room_for(&self, segments: impl IntoIterator<Item = Segment>) -> bool {
        segments.into_iter().all(|segment| self.overlapping(segment).next().is_none())
    }
}

fn entry((&start, &(end, owner)): (&Pos, &(Pos, u32))) -> (Segment, usize) {
    (Segment { start, end }, owner as usize)
}

impl<'a> IntoIterator for &'a Interval {
    type Item = Segment;
    type IntoIter = std::iter::Copied<std::slice::Iter<'a, Segment>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().copied()
    }
}
