//! Where the greedy allocator cuts a range that found no register. Each way gives `None` if it has nothing to offer.

use crate::homes::Homes;
use crate::live::{Interval, Parts, RangeId, Segment, Variable, around_occurrences};
use crate::program::{Cost, Program};
use smallvec::SmallVec;

/// In instructions. A narrower gap has no room for another value's definition and use.
const NARROWEST_GAP: usize = 3;

/// Gives each outermost loop that uses the range, and holds only some of it, a piece of its own.
///
/// Such a piece is denser than the whole, so it may evict what the whole could not.
pub fn around_loops(homes: &Homes, id: RangeId) -> Option<Vec<Interval>> {
    let (program, range) = (homes.scales.program, homes.range(id));
    let variable = &homes.scales.variables.all[range.var];
    let holds_all = |span: &Segment| span.start <= range.interval.start() && range.interval.end() <= span.end;
    let mut nests: Vec<Segment> = Vec::new();
    for occurrence in range.occurrences(variable) {
        if nests.last().is_none_or(|nest| nest.end <= occurrence.pos()) {
            let innermost = program.blocks[program.block_of(occurrence.inst())].innermost;
            let outwards = std::iter::successors(innermost, |&nest| program.loops[nest].parent);
            nests.extend(outwards.map(|nest| program.loop_span(nest)).take_while(|span| !holds_all(span)).last());
        }
    }
    if nests.is_empty() {
        return None;
    }
    let runs = join_neighbors(program, &nests);
    if !holds_all(&runs[0]) {
        nests = runs;
    }
    let parts = Parts::new(program, variable, &range.interval);
    parts.by_region(|part| {
        let start = parts.segments[part].start;
        nests.get(nests.partition_point(|nest| nest.end <= start)).filter(|nest| nest.start <= start)
    })
}

/// Makes one span of the loops that have no other loop between them, such as an unrolled one and its remainder.
fn join_neighbors(program: &Program, nests: &[Segment]) -> Vec<Segment> {
    let has_loop =
        |gap: Segment| !gap.select(&program.loops, |it| program.blocks[it.blocks.start].span().start).is_empty();
    let mut runs: Vec<Segment> = Vec::new();
    for &nest in nests {
        match runs.last_mut() {
            Some(run) if !has_loop(Segment { start: run.end, end: nest.start }) => run.end = nest.end,
            _ => runs.push(nest),
        }
    }
    runs
}

/// Finds the register in whose free blocks the range gains most, and cuts at the border of those.
///
/// ```text
/// the range    def---use-----------------use---use
/// a register   ..............=======..............
/// the pieces   def---use|               |use---use     and between them, one for memory
/// ```
pub fn around_interference(homes: &Homes, id: RangeId) -> Option<Vec<Interval>> {
    let (program, range) = (homes.scales.program, homes.range(id));
    let variable = &homes.scales.variables.all[range.var];
    range.occurrences(variable).next()?;
    let parts = Parts::new(program, variable, &range.interval);
    if parts.segments.len() == 1 {
        return None;
    }
    let placement = Placement::new(homes, variable, &parts);
    let used: Vec<usize> = (0..parts.segments.len()).filter(|&part| placement.savings[part] > 0).collect();
    let mut best = (0, Vec::new());
    for reg in range.usable.iter() {
        let is_free = |part: usize| {
            let segment = parts.segments[part];
            homes.is_free_during(reg, segment)
                && (range.ideal.contains(reg) || program.calls_across(segment).is_empty())
        };
        let utmost: Cost = used.iter().filter(|&&part| is_free(part)).map(|&part| placement.savings[part]).sum();
        if utmost <= best.0 {
            continue;
        }
        let mut region: Vec<bool> = (0..parts.segments.len()).map(is_free).collect();
        placement.shrink(&mut region);
        let gain = placement.gain(&region);
        if gain > best.0 {
            best = (gain, region);
        }
    }
    if best.0 == 0 { None } else { parts.by_region(|part| best.1[part]) }
}

/// Gives each block that has several occurrences a piece from its first to its last.
pub fn around_blocks(homes: &Homes, id: RangeId) -> Option<Vec<Interval>> {
    let (program, range) = (homes.scales.program, homes.range(id));
    let occurrences: Vec<_> = range.occurrences(&homes.scales.variables.all[range.var]).collect();
    let by_block = occurrences.chunk_by(|a, b| program.block_of(a.inst()) == program.block_of(b.inst()));
    let several = by_block.filter(|group| group[0].inst() != group[group.len() - 1].inst());
    let (mut pieces, rest) = around_occurrences(&range.interval, several);
    pieces.extend(rest);
    if pieces.len() > 1 { Some(pieces) } else { None }
}

/// Cuts the longest stretch without an occurrence out of a range that lies within one block.
pub fn at_widest_gap(homes: &Homes, id: RangeId) -> Option<Vec<Interval>> {
    let range = homes.range(id);
    if !homes.scales.program.is_local(&range.interval) {
        return None;
    }
    let occurrences: Vec<_> = range.occurrences(&homes.scales.variables.all[range.var]).collect();
    let gap_before = |index: usize| occurrences[index].inst() - occurrences[index - 1].inst();
    let widest = (1..occurrences.len()).max_by_key(|&index| gap_before(index))?;
    if gap_before(widest) < NARROWEST_GAP {
        return None;
    }
    let (before, after) = occurrences.split_at(widest);
    let (mut pieces, rest) = around_occurrences(&range.interval, [before, after].into_iter());
    pieces.extend(rest);
    Some(pieces)
}

/// A link from one part to a neighbour, with what it costs if only one of them is in the region.
#[derive(Clone, Copy)]
struct Border {
    neighbor: usize,
    if_inside: Cost,
    if_outside: Cost,
}

/// The prices from which to choose the *region*: the parts of a range that get the register.
struct Placement {
    /// The loads and stores that each part is spared in a register.
    savings: Vec<Cost>,
    borders: Vec<SmallVec<[Border; 3]>>,
}

impl Placement {
    fn new(homes: &Homes, variable: &Variable, parts: &Parts) -> Placement {
        let program = homes.scales.program;
        let (mut savings, mut def_weight) = (Vec::new(), 0);
        for &part in &parts.segments {
            let (occurrences, weight) = (variable.occurrences_in(part), program.weight(part.start.inst()));
            let defs = occurrences.iter().filter(|occurrence| occurrence.is_def).count() as Cost;
            let uses = occurrences.len() as Cost - defs;
            savings.push(weight * (uses * variable.reload_price() + defs * variable.store_price()));
            def_weight += weight * defs;
        }
        let mut borders = vec![SmallVec::new(); parts.segments.len()];
        for joint in parts.joints.iter().filter(|joint| joint.from != joint.to) {
            // The way in loads. The way out stores, unless that is cheaper at the definitions.
            let load = joint.weight * variable.reload_price();
            let store = joint.weight.min(def_weight) * variable.store_price();
            borders[joint.to].push(Border { neighbor: joint.from, if_inside: load, if_outside: store });
            borders[joint.from].push(Border { neighbor: joint.to, if_inside: store, if_outside: load });
        }
        Placement { savings, borders }
    }

    /// Drops each part that gains nothing from the register, given its neighbours, until none is left.
    fn shrink(&self, region: &mut [bool]) {
        let mut pending: Vec<usize> = (0..region.len()).filter(|&part| region[part]).collect();
        while let Some(part) = pending.pop() {
            let price = |it: &Border| if region[it.neighbor] { -it.if_outside } else { it.if_inside };
            if region[part] && self.savings[part] <= self.borders[part].iter().map(price).sum() {
                region[part] = false;
                pending.extend(self.borders[part].iter().map(|border| border.neighbor));
            }
        }
    }

    /// What the region saves, less the loads and stores at its border.
    fn gain(&self, region: &[bool]) -> Cost {
        let mut gain = 0;
        for part in (0..region.len()).filter(|&part| region[part]) {
            let crossed = self.borders[part].iter().filter(|border| !region[border.neighbor]);
            gain += self.savings[part] - crossed.map(|border| border.if_inside).sum::<Cost>();
        }
        gain
    }
}
