//! The interference graph: an edge joins two ranges of one bank that are live at the same time.

use crate::live::{Pos, RangeId, Ranges};

/// The most overlaps worth listing. Their number grows with the square of register pressure.
const BUDGET: usize = 2_000_000;

pub struct Graph {
    neighbors: Vec<Vec<u32>>,
}

impl Graph {
    /// Sweeps over the segments in order. Gives `None` if the function is too large to colour.
    pub fn new(ranges: &Ranges) -> Option<Graph> {
        let mut segments = Vec::new();
        for id in ranges.wanting_homes() {
            segments.extend(ranges.all[id].interval.into_iter().map(|segment| (segment, id)));
        }
        segments.sort_unstable();
        let mut neighbors = vec![Vec::new(); ranges.all.len()];
        let mut live: [Vec<(Pos, RangeId)>; 2] = Default::default();
        let mut overlaps = 0;
        for (segment, id) in segments {
            let live = &mut live[ranges.all[id].class.bank()];
            live.retain(|&(end, _)| end > segment.start);
            overlaps += live.len();
            if overlaps > BUDGET {
                return None;
            }
            neighbors[id].extend(live.iter().map(|&(_, other)| other as u32));
            live.iter().for_each(|&(_, other)| neighbors[other].push(id as u32));
            live.push((segment.end, id));
        }
        for list in &mut neighbors {
            list.sort_unstable();
            list.dedup();
        }
        Some(Graph { neighbors })
    }

    pub fn neighbors(&self, id: RangeId) -> impl Iterator<Item = RangeId> {
        self.neighbors[id].iter().map(|&other| other as RangeId)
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
