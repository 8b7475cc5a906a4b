//! The interference graph: an edge joins two ranges of one bank that are live at the same time.

use crate::live::{Pos, RangeId, Ranges, Segment};

/// The most overlaps worth listing. Their number grows with the square of register pressure.
const BUDGET: usize = 2_000_000;

pub struct Graph {
    pub nodes: Vec<RangeId>,
    neighbors: Vec<Vec<u32>>,
}

impl Graph {
    /// The graph of the ranges that want a home.
    pub fn of_all(ranges: &Ranges) -> Option<Graph> {
        Graph::new(ranges, ranges.wanting_homes().collect())
    }

    /// Gives `None` if the function is too large to colour.
    pub fn new(ranges: &Ranges, nodes: Vec<RangeId>) -> Option<Graph> {
        let mut segments = Vec::new();
        for &id in &nodes {
            segments.extend(ranges.all[id].interval.into_iter().map(|segment| (segment, id as u32)));
        }
        segments.sort_unstable_by_key(|(segment, _)| segment.start);
        let (mut counts, mut total) = (vec![0; ranges.all.len()], 0);
        sweep(ranges, &segments, |id, live| {
            counts[id as usize] += live.len();
            live.iter().for_each(|&(_, other)| counts[other as usize] += 1);
            total += live.len();
            total <= BUDGET
        });
        if total > BUDGET {
            return None;
        }
        let mut unsorted: Vec<Vec<u32>> = counts.into_iter().map(Vec::with_capacity).collect();
        sweep(ranges, &segments, |id, live| {
            unsorted[id as usize].extend(live.iter().map(|&(_, other)| other));
            live.iter().for_each(|&(_, other)| unsorted[other as usize].push(id));
            true
        });
        Some(Graph { nodes, neighbors: transposed(unsorted) })
    }

    pub fn neighbors(&self, id: RangeId) -> impl Iterator<Item = RangeId> {
        self.neighbors[id].iter().map(|&other| other as RangeId)
    }

    pub fn degree(&self, id: RangeId) -> usize {
        self.neighbors[id].len()
    }

    pub fn degrees(&self) -> Vec<usize> {
        self.neighbors.iter().map(Vec::len).collect()
    }

    /// Adds an edge unless it is there, and says whether it did.
    pub fn connect(&mut self, first: RangeId, second: RangeId) -> bool {
        let is_new = !self.are_adjacent(first, second);
        if is_new {
            for (id, other) in [(first, second as u32), (second, first as u32)] {
                let place = self.neighbors[id].partition_point(|&earlier| earlier < other);
                self.neighbors[id].insert(place, other);
            }
        }
        is_new
    }

    pub fn are_adjacent(&self, first: RangeId, second: RangeId) -> bool {
        self.neighbors[first].binary_search(&(second as u32)).is_ok()
    }
}

/// Shows `visit` the range of each segment, and the ends and ranges of those that are live where it
/// starts, until `visit` says to stop.
fn sweep(ranges: &Ranges, segments: &[(Segment, u32)], mut visit: impl FnMut(u32, &[(Pos, u32)]) -> bool) {
    let mut live: [Vec<(Pos, u32)>; 2] = Default::default();
    for &(segment, id) in segments {
        let live = &mut live[ranges.all[id as usize].class.bank()];
        live.retain(|&(end, _)| end > segment.start);
        if !visit(id, live) {
            return;
        }
        live.push((segment.end, id));
    }
}

/// Edges go both ways, so this gives the same graph, but with each list in order and without repeats.
fn transposed(lists: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
    let mut sorted: Vec<Vec<u32>> = lists.iter().map(|list| Vec::with_capacity(list.len())).collect();
    for (node, others) in (0..).zip(lists) {
        for other in others {
            if sorted[other as usize].last() != Some(&node) {
                sorted[other as usize].push(node);
            }
        }
    }
    sorted
}
