//! The default strategy, after the register allocation notes of CompilerHIT's SysYRust (2023).
//!
//! Kempe's rule sets aside the ranges that are sure to find a colour. The rest are coloured in
//! maximum cardinality search order (Tarjan and Yannakakis), which is perfect on a chordal graph,
//! and code that comes from SSA form has one, or nearly. If that fails, they are coloured by spill
//! cost over degree, and the greedy allocator evicts and splits for the losers.

use super::{Graph, greedy};
use crate::homes::Homes;
use crate::live::{LiveRange, RangeId};
use crate::program::Cost;
use crate::{Options, Step};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Says whether the colouring is perfect.
pub fn assign(homes: &mut Homes, graph: &Graph, options: &Options) -> bool {
    let mut degrees = graph.degrees();
    let last_to_color = if options.runs(Step::Simplify) { simplify(homes, graph, &mut degrees) } else { Vec::new() };
    let mut is_rest: Vec<bool> = homes.ranges.all.iter().map(LiveRange::wants_home).collect();
    last_to_color.iter().for_each(|&id| is_rest[id] = false);
    let mut rest: Vec<RangeId> = (0..is_rest.len()).filter(|&id| is_rest[id]).collect();

    let is_perfect = options.runs(Step::PerfectColoring)
        && cardinality_order(graph, &rest, is_rest).into_iter().all(|id| homes.take_free(id, homes.range(id).ideal));
    if !is_perfect {
        rest.iter().for_each(|&id| homes.set(id, None));
        let priority = |id: RangeId| homes.range(id).benefit as f64 / (degrees[id] as f64 + 0.001);
        // Positive floats sort as their bits do.
        rest.sort_by_cached_key(|&id| Reverse(priority(id).to_bits()));
        for id in rest {
            homes.take_free(id, homes.range(id).usable);
        }
    }
    for &id in last_to_color.iter().rev() {
        homes.take_free(id, homes.range(id).usable);
    }
    if !is_perfect && options.runs(Step::Repair) {
        repair(homes, options);
    }
    is_perfect
}

/// Removes ranges with fewer neighbours than colours until none is left, and returns them in that
/// order. Those with the most moves at stake go last, so that they choose first.
fn simplify(homes: &Homes, graph: &Graph, degrees: &mut [usize]) -> Vec<RangeId> {
    let entry = |id: RangeId| {
        let range = homes.range(id);
        let moves = range.hints.iter().map(|&(_, cost)| cost).chain(range.affinities.iter().map(|it| it.apart));
        (Reverse(moves.sum::<Cost>()), id)
    };
    let colors = |id: RangeId| homes.range(id).ideal.len();
    let mut easy: BinaryHeap<_> =
        homes.ranges.wanting_homes().filter(|&id| degrees[id] < colors(id)).map(entry).collect();
    let mut removed = Vec::new();
    while let Some((_, id)) = easy.pop() {
        removed.push(id);
        for other in graph.neighbors(id) {
            if degrees[other] == colors(other) {
                easy.push(entry(other));
            }
            degrees[other] -= 1;
        }
    }
    removed
}

/// Orders `nodes` so that each has as many neighbours before it as any later one has at that point.
fn cardinality_order(graph: &Graph, nodes: &[RangeId], mut is_pending: Vec<bool>) -> Vec<RangeId> {
    let mut earlier_neighbors = vec![0; is_pending.len()];
    // A node stays in the lower buckets as it rises; it is skipped there.
    let mut buckets = vec![nodes.iter().rev().copied().collect::<Vec<_>>()];
    let mut order = Vec::with_capacity(nodes.len());
    while let Some(highest) = buckets.last_mut() {
        let Some(id) = highest.pop() else {
            buckets.pop();
            continue;
        };
        if !std::mem::replace(&mut is_pending[id], false) {
            continue;
        }
        order.push(id);
        for other in graph.neighbors(id).filter(|&other| is_pending[other]) {
            earlier_neighbors[other] += 1;
            buckets.resize(buckets.len().max(earlier_neighbors[other] + 1), Vec::new());
            buckets[earlier_neighbors[other]].push(other);
        }
    }
    order
}

/// Colouring can neither take a register back nor split a range. Greedy allocation can, so it gets
/// the ranges that have no colour, or one that a call overwrites.
fn repair(homes: &mut Homes, options: &Options) {
    for id in 0..homes.ranges.all.len() {
        if homes.of(id).is_some_and(|reg| !homes.range(id).ideal.contains(reg)) {
            homes.set(id, None);
        }
    }
    greedy::assign(homes, options);
}
