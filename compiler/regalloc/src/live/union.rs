//! Live interval unions, as in LLVM: the disjoint segments that share one register or one slot.

use super::{Pos, Segment};

/// A longer chunk is cut in two, so that an insertion never shifts many entries.
const LONGEST_CHUNK: usize = 64;

#[derive(Clone, Copy, Debug)]
struct Entry {
    segment: Segment,
    owner: u32,
}

/// Disjoint segments, each with its owner.
#[derive(Clone, Debug, Default)]
pub struct IntervalUnion {
    /// In order. No chunk is empty.
    chunks: Vec<Vec<Entry>>,
    count: usize,
}

impl IntervalUnion {
    /// The chunk and the index of the first entry that ends after `pos`, or else the place after the last.
    fn locate(&self, pos: Pos) -> (usize, usize) {
        let Some((_, but_last)) = self.chunks.split_last() else { return (0, 0) };
        let chunk = but_last.partition_point(|chunk| chunk[chunk.len() - 1].segment.end <= pos);
        (chunk, self.chunks[chunk].partition_point(|entry| entry.segment.end <= pos))
    }

    pub fn insert(&mut self, segments: impl IntoIterator<Item = Segment>, owner: usize) {
        for segment in segments {
            let (chunk, index) = self.locate(segment.start);
            if self.chunks.is_empty() {
                self.chunks.push(Vec::new());
            }
            self.chunks[chunk].insert(index, Entry { segment, owner: owner as u32 });
            self.count += 1;
            if self.chunks[chunk].len() > LONGEST_CHUNK {
                let second_half = self.chunks[chunk].split_off(LONGEST_CHUNK / 2);
                self.chunks.insert(chunk + 1, second_half);
            }
        }
    }

    /// Removes segments that were inserted.
    pub fn remove(&mut self, segments: impl IntoIterator<Item = Segment>) {
        for segment in segments {
            let (chunk, index) = self.locate(segment.start);
            let removed = self.chunks[chunk].remove(index);
            debug_assert_eq!(removed.segment, segment);
            self.count -= 1;
            if self.chunks[chunk].is_empty() {
                self.chunks.remove(chunk);
            }
        }
    }

    pub fn segment_count(&self) -> usize {
        self.count
    }

    /// The segments that have not ended at `pos`, in order, with their owners.
    pub fn remaining(&self, pos: Pos) -> impl Iterator<Item = (Segment, usize)> {
        let (mut chunk, mut index) = self.locate(pos);
        std::iter::from_fn(move || {
            if index == self.chunks.get(chunk)?.len() {
                (chunk, index) = (chunk + 1, 0);
            }
            let entry = self.chunks.get(chunk)?[index];
            index += 1;
            Some((entry.segment, entry.owner as usize))
        })
    }

    pub fn entries(&self) -> impl Iterator<Item = (Segment, usize)> {
        self.remaining(Pos(0))
    }

    /// The last segment that has ended at `pos`, and the first that has not.
    pub fn around(&self, pos: Pos) -> (Option<Segment>, Option<Segment>) {
        let (chunk, index) = self.locate(pos);
        let before = match (chunk, index) {
            (0, 0) => None,
            (_, 0) => self.chunks[chunk - 1].last(),
            _ => self.chunks[chunk].get(index - 1),
        };
        let after = self.chunks.get(chunk).and_then(|chunk| chunk.get(index));
        (before.map(|entry| entry.segment), after.map(|entry| entry.segment))
    }

    /// The owner of each segment that overlaps `segment`.
    pub fn overlapping(&self, segment: Segment) -> impl Iterator<Item = usize> {
        self.remaining(segment.start).take_while(move |(other, _)| other.start < segment.end).map(|(_, owner)| owner)
    }

    pub fn owner_at(&self, pos: Pos) -> Option<usize> {
        self.overlapping(Segment { start: pos, end: pos.next() }).next()
    }

    pub fn has_room_for(&self, segments: impl IntoIterator<Item = Segment>) -> bool {
        segments.into_iter().all(|segment| self.overlapping(segment).next().is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]

        /// Each step takes out the segment at a position, or puts one there if it fits.
        #[test]
        fn it_agrees_with_a_plain_list(steps in prop::collection::vec((0..1000u32, 1..4u32), 0..800)) {
            let (mut union, mut list) = (IntervalUnion::default(), Vec::<(Segment, usize)>::new());
            for (owner, (start, length)) in steps.into_iter().enumerate() {
                let new = Segment { start: Pos(start), end: Pos(start + length) };
                let index = list.partition_point(|(old, _)| old.end <= new.start);
                let next = list.get(index).map(|&(old, _)| old);
                prop_assert_eq!(union.around(new.start), (list[..index].last().map(|&(old, _)| old), next));
                let obstacle = next.filter(|old| old.start < new.end);
                prop_assert_eq!(union.has_room_for([new]), obstacle.is_none());
                if let Some(old) = obstacle {
                    union.remove([old]);
                    list.remove(index);
                } else {
                    union.insert([new], owner);
                    list.insert(index, (new, owner));
                }
            }
            prop_assert_eq!(union.entries().collect::<Vec<_>>(), list);
        }
    }
}
