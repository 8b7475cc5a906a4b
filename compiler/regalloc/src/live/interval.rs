//! Positions in the code, and live intervals with holes.

use smallvec::SmallVec;
use std::ops::Range;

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

    pub fn previous(self) -> Pos {
        Pos(self.0 - 1)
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
        self.end.previous()
    }

    pub fn positions(self) -> Range<usize> {
        self.start.0 as usize..self.end.0 as usize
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

    /// The segments that have not ended at `pos`.
    pub fn remaining(&self, pos: Pos) -> &[Segment] {
        &self.0[self.0.partition_point(|segment| segment.end <= pos)..]
    }

    pub fn covers(&self, pos: Pos) -> bool {
        self.remaining(pos).first().is_some_and(|segment| segment.start <= pos)
    }

    pub fn start(&self) -> Pos {
        self.0.first().map_or(Pos::NEVER, |segment| segment.start)
    }

    pub fn end(&self) -> Pos {
        self.0.last().map_or(Pos(0), |segment| segment.end)
    }

    /// The first position that both cover.
    pub fn first_overlap(&self, other: &Interval) -> Option<Pos> {
        let mut pos = Pos(0);
        loop {
            let (mine, theirs) = (self.remaining(pos).first()?, other.remaining(pos).first()?);
            pos = mine.start.max(theirs.start);
            if pos < mine.end.min(theirs.end) {
                return Some(pos);
            }
        }
    }

    /// The part that lies inside `window`.
    pub fn within(&self, window: Segment) -> impl Iterator<Item = Segment> {
        let touching = self.remaining(window.start).iter().take_while(move |segment| segment.start < window.end);
        let clipped =
            touching.map(move |it| Segment { start: it.start.max(window.start), end: it.end.min(window.end) });
        clipped.filter(|segment| segment.start < segment.end)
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

impl<'a> IntoIterator for &'a Interval {
    type Item = Segment;
    type IntoIter = std::iter::Copied<std::slice::Iter<'a, Segment>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().copied()
    }
}
