//! Iterated register coalescing (George and Appel, 1996), with the notes of 久菜合子's
//! "图着色寄存器分配" (2025).
//!
//! ```text
//! build -> simplify -> coalesce -> freeze -> potential spill -> select -> actual spill
//!   ^         ^___________|__________|______________|                         |
//!   |______________________________ rewrite __________________________________|
//! ```
//!
//! The copies that phi elimination left arrive here as moves between separate ranges.

use super::Graph;
use super::coalescer::{Coalescer, Group};
use crate::homes::Homes;
use crate::live::{RangeId, around_occurrences};
use crate::program::Cost;
use crate::{Kind, Options, Step};

/// After so many rounds, what is still without a colour is left to the spiller.
const MOST_ROUNDS: usize = 6;

pub fn assign(homes: &mut Homes, mut graph: Graph, options: &Options) {
    // The short ranges that a rewrite has made. Spilling one again would gain nothing.
    let mut is_temporary = vec![false; homes.ranges.all.len()];
    loop {
        let mut nodes = graph.nodes.clone();
        let spill_cost = |id: RangeId| if is_temporary[id] { Cost::MAX } else { homes.range(id).benefit };
        let mut coalescer = Coalescer::new(homes, graph, spill_cost, options);
        coalescer.empty_graph();
        (homes.figures.coalesced, homes.figures.frozen) = (coalescer.coalesced, coalescer.frozen);
        select(homes, coalescer.into_groups(), options);

        let is_spilled = |&id: &RangeId| homes.of(id).is_none() && !is_temporary[id];
        let spilled: Vec<RangeId> = nodes.iter().copied().filter(is_spilled).collect();
        if spilled.is_empty() || homes.figures.rounds == MOST_ROUNDS || !options.runs(Step::Repeat) {
            return;
        }
        nodes.retain(|id| !is_spilled(id));
        let temporaries: Vec<RangeId> = spilled.into_iter().flat_map(|id| rewrite(homes, id)).collect();
        is_temporary.resize(homes.ranges.all.len(), false);
        temporaries.iter().for_each(|&id| is_temporary[id] = true);
        nodes.extend(&temporaries);
        match Graph::new(&homes.ranges, nodes) {
            Some(rebuilt) if !temporaries.is_empty() => graph = rebuilt,
            _ => return,
        }
        graph.nodes.iter().for_each(|&id| homes.set(id, None));
        homes.figures.rounds += 1;
    }
}

/// Gives each group a colour that its neighbours have left, if there is one.
fn select(homes: &mut Homes, groups: Vec<Group>, options: &Options) {
    let mut uncolored = Vec::new();
    for group in groups {
        if group.is_potential_spill && !options.runs(Step::Optimism) {
            continue;
        }
        match homes.cheapest_free(&group.members, group.allowed) {
            Some(color) => group.members.iter().for_each(|&id| homes.set(id, Some(color))),
            None => uncolored.extend(group.members),
        }
    }
    // Ranges that found no colour together may find one each, if only one that a call overwrites.
    for id in uncolored {
        homes.take_free(id, homes.range(id).usable);
    }
}

/// Sends a range to memory, and returns a temporary for each instruction that reads or writes it.
/// A copy or a fixed operand needs none, as it can load straight into its register.
fn rewrite(homes: &mut Homes, id: RangeId) -> Vec<RangeId> {
    if !homes.afford_split(id) {
        return Vec::new();
    }
    let (program, range) = (homes.scales.program, homes.range(id));
    let mut occurrences: Vec<_> = range.occurrences(&homes.scales.variables.all[range.var]).collect();
    occurrences.retain(|it| {
        program.kind(it.inst()) == Kind::Plain && program.operands(it.inst())[it.operand()].role.fixed().is_none()
    });
    let (mut pieces, rest) = around_occurrences(&range.interval, occurrences.chunk_by(|a, b| a.inst() == b.inst()));
    let count = pieces.len();
    if count == 0 {
        return Vec::new();
    }
    pieces.extend(rest);
    let mut temporaries = homes.split(id, pieces);
    temporaries.truncate(count);
    temporaries.retain(|&id| homes.range(id).wants_home());
    temporaries
}
