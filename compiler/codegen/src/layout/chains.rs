//! Links blocks into fall-through chains along the most valuable edges first (Pettis and Hansen, "Profile Guided Code
//! Positioning"), and orders the chains as the code ran, with the cold ones last.

use super::graph::Graph;
use crate::mir::BlockId;

/// What it costs to take a branch rather than fall through, where one more jump instruction costs 1.
const TAKEN: f64 = 0.5;

/// A chain whose blocks all run less often than this for each run of the function goes last.
const COLD: f64 = 0.05;

pub fn order(graph: &Graph) -> Vec<BlockId> {
    let blocks = graph.flow().order;
    let mut rank = vec![usize::MAX; graph.blocks.len()];
    blocks.iter().enumerate().for_each(|(index, &block)| rank[block] = index);
    let next = link(graph, &blocks, &rank);

    let mut is_head = vec![true; next.len()];
    next.iter().flatten().for_each(|&follower| is_head[follower] = false);
    let heads = blocks.iter().filter(|&&block| is_head[block]);
    let mut chains: Vec<Vec<BlockId>> =
        heads.map(|&head| std::iter::successors(Some(head), |&it| next[it]).collect()).collect();
    chains.sort_by_cached_key(|chain| {
        let is_cold = chain[0] != 0 && chain.iter().all(|&block| graph.blocks[block].frequency < COLD);
        (is_cold, chain.iter().map(|&block| rank[block]).min())
    });
    chains.concat()
}

/// The block that each block falls through to.
fn link(graph: &Graph, blocks: &[BlockId], rank: &[usize]) -> Vec<Option<BlockId>> {
    let mut edges = Vec::new();
    for &from in blocks.iter().filter(|&&from| graph.blocks[from].table.is_none()) {
        let is_jump = graph.jump_target(from).is_some();
        // If nothing falls through, the rarest edge needs a jump.
        let rarest = graph.frequencies[from].iter().copied().fold(f64::INFINITY, f64::min);
        for (&to, &frequency) in graph.blocks[from].successors.iter().zip(&graph.frequencies[from]) {
            // A loop that ends in its test is best as it is: the branch goes back, and the exit falls through.
            if is_jump || rank[to] > rank[from] {
                edges.push((rarest + TAKEN * frequency, from, to));
            }
        }
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0).then(rank[a.2].cmp(&rank[b.2])).then(rank[b.1].cmp(&rank[a.1])));

    let mut next = vec![None; rank.len()];
    let mut is_follower = vec![false; rank.len()];
    // For the first block of a chain its last, and the other way round.
    let mut other_end: Vec<BlockId> = (0..rank.len()).collect();
    for (_, from, to) in edges {
        if next[from].is_none() && !is_follower[to] && other_end[from] != to {
            (next[from], is_follower[to]) = (Some(to), true);
            let (first, last) = (other_end[from], other_end[to]);
            (other_end[first], other_end[last]) = (last, first);
        }
    }
    next
}
