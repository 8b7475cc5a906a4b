//! Greedy allocation (Olesen, 2011), after Chen Wei-Ren's notes on LLVM's.
//!
//! A priority queue hands out the longest ranges first, so that the short ones can fill the gaps.
//! Those within one block go in the order of their starts, which packs them best.
//! Whatever comes out of it tries these steps in turn, and what a step leaves goes back in:
//!
//! | step | the range | back in the queue |
//! |---|---|---|
//! | assign | takes a register whose interval union has room | |
//! | evict | takes the register of lighter ranges | those ranges |
//! | wait | lets all others choose first, so that it knows what to split around | itself |
//! | make room | takes the register of a heavier range that is idle in its block | that range's piece in the block |
//! | split by region | is cut around its loops, or around the blocks where a register is free | the pieces |
//! | split by block | is cut around its occurrences in each block | the pieces |
//! | split locally | is cut at the widest gap between its occurrences in one block | the pieces |
//! | last chance | tries again once the queue is empty, as what beat it may have been split since | |
//! | spill | is left to the spiller | |

use super::eviction::eviction_weight;
use super::regions;
use crate::homes::Homes;
use crate::live::{Interval, Pos, RangeId, Segment};
use crate::program::Cost;
use crate::{Options, Reg, Step};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A range that has evicted others this often may do so no more, which bounds the work.
const MOST_EVICTIONS: u8 = 4;

/// What a range does next if it can neither be assigned nor evict.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Wait,
    Split,
    SplitLocally,
}

/// A way to split, and the stage at which its pieces start.
type Cut = (Step, fn(&Homes, RangeId) -> Option<Vec<Interval>>, Stage);

const LOOP_CUT: Cut = (Step::LoopSplit, regions::around_loops, Stage::Wait);
const REGION_CUT: Cut = (Step::RegionSplit, regions::around_interference, Stage::Wait);
const BLOCK_CUT: Cut = (Step::BlockSplit, regions::around_blocks, Stage::SplitLocally);
const LOCAL_CUT: Cut = (Step::LocalSplit, regions::at_widest_gap, Stage::SplitLocally);

#[derive(Clone, Copy, Default)]
struct Progress {
    stage: Stage,
    evictions: u8,
}

/// The order of the queue.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Global { size: Reverse<u32> },
    Local { start: Pos },
    Waiting { size: Reverse<u32> },
}

struct Greedy<'h, 'a> {
    homes: &'h mut Homes<'a>,
    options: &'h Options,
    queue: BinaryHeap<Reverse<(Turn, RangeId)>>,
    progress: Vec<Progress>,
}

/// Allocates the ranges that have no home yet.
pub fn assign(homes: &mut Homes, options: &Options) {
    let homeless: Vec<RangeId> = homes.homeless().collect();
    let progress = vec![Progress::default(); homes.ranges.all.len()];
    let mut greedy = Greedy { homes, options, queue: BinaryHeap::new(), progress };
    homeless.into_iter().for_each(|id| greedy.enqueue(id));
    while let Some(Reverse((_, id))) = greedy.queue.pop() {
        greedy.select_or_split(id);
    }
    if options.runs(Step::LastChance) {
        give_last_chance(homes);
    }
}

/// Each range without a home tries the register whose occupants have least to lose, and keeps it if the total cost
/// falls. Spill weights take all neighbouring ranges to have homes, but by now it is known which do.
fn give_last_chance(homes: &mut Homes) {
    let mut homeless: Vec<RangeId> = homes.homeless().filter(|&id| !homes.is_bulky(id)).collect();
    homeless.sort_by_key(|&id| Reverse(homes.range(id).benefit));
    for id in homeless {
        let gain = |id: RangeId, reg: Reg| homes.cost(id, None) - homes.cost(id, Some(reg));
        let net_gain = |reg: Reg| {
            let own = Some(gain(id, reg)).filter(|&own| own > 0)?;
            let victims = homes.occupants(reg, id, |other| !homes.is_bulky(other) && gain(other, reg) < own)?;
            Some((own - victims.iter().map(|&victim| gain(victim, reg)).sum::<Cost>(), reg))
        };
        if let Some((1.., reg)) = homes.range(id).usable.iter().filter_map(net_gain).max() {
            homes.attempt_recolor(&[id], reg);
        }
    }
}

impl Greedy<'_, '_> {
    fn enqueue(&mut self, id: RangeId) {
        let range = self.homes.range(id);
        let size = Reverse(if self.options.runs(Step::Priority) { range.interval.size() } else { 0 });
        let is_local = self.options.runs(Step::Priority) && self.homes.scales.program.is_local(&range.interval);
        let turn = match self.progress[id].stage {
            Stage::Split => Turn::Waiting { size },
            _ if is_local => Turn::Local { start: range.interval.start() },
            _ => Turn::Global { size },
        };
        if range.wants_home() {
            self.queue.push(Reverse((turn, id)));
        }
    }

    fn select_or_split(&mut self, id: RangeId) {
        let range = self.homes.range(id);
        let free = self.homes.cheapest_free(&[id], range.usable);
        if free.is_some_and(|reg| range.ideal.contains(reg)) {
            return self.homes.set(id, free);
        }
        if self.options.runs(Step::Evict) && self.evict_lighter(id, free) {
            return;
        }
        if free.is_some() {
            // A call overwrites this register. The loops may be spared that, and the spiller sees to the rest.
            if !self.split(id, &[LOOP_CUT]) {
                self.homes.set(id, free);
            }
            return;
        }
        let stage = self.progress[id].stage;
        match stage {
            Stage::Wait if self.options.runs(Step::Wait) => {
                self.progress[id].stage = Stage::Split;
                self.enqueue(id);
            }
            _ if self.options.runs(Step::MakeRoom) && self.make_room(id) => {}
            Stage::Wait | Stage::Split => {
                self.split(id, &[LOOP_CUT, REGION_CUT, BLOCK_CUT, LOCAL_CUT]);
            }
            Stage::SplitLocally => {
                self.split(id, &[LOCAL_CUT]);
            }
        }
    }

    /// Takes the register whose heaviest occupant weighs least, if all of them are lighter.
    fn evict_lighter(&mut self, id: RangeId, fallback: Option<Reg>) -> bool {
        if self.progress[id].evictions == MOST_EVICTIONS {
            return false;
        }
        let (mut limit, mut best) = (self.homes.range(id).density, None);
        for reg in self.homes.range(id).ideal.iter() {
            let is_light = |other: RangeId| self.homes.range(other).density < limit;
            let Some(victims) = self.homes.occupants(reg, id, is_light) else { continue };
            if let Some(weight) = eviction_weight(self.homes, id, reg, &victims, fallback) {
                (limit, best) = (weight, Some((reg, victims)));
            }
        }
        let Some((reg, victims)) = best else { return false };
        self.progress[id].evictions += 1;
        self.homes.figures.evictions += victims.len();
        for victim in victims {
            self.homes.set(victim, None);
            if self.options.runs(Step::Requeue) {
                self.enqueue(victim);
            }
        }
        self.homes.set(id, Some(reg));
        true
    }

    /// A value that is busy in a loop outweighs all that lives in a rare branch of it. But if it is idle there, it can
    /// give up its register for that block alone, at the price of a store and a load.
    fn make_room(&mut self, id: RangeId) -> bool {
        let (homes, range) = (&*self.homes, self.homes.range(id));
        let (program, variables) = (homes.scales.program, homes.scales.variables);
        let occurs = range.occurrences(&variables.all[range.var]).next().is_some();
        if !self.options.runs(Step::Split) || !program.is_local(&range.interval) || !occurs {
            return false;
        }
        let block = &program.blocks[program.block_of(range.interval.start().inst())];
        let span = block.span();
        let passes_idly = |other: RangeId| {
            let other = homes.range(other);
            !program.is_local(&other.interval) && variables.all[other.var].occurrences_in(span).is_empty()
        };
        let offer = |reg: Reg| {
            let &[victim] = &homes.occupants(reg, id, passes_idly)?[..] else { return None };
            let variable = &variables.all[homes.range(victim).var];
            Some((block.weight * (variable.store_price() + variable.reload_price()), victim, reg))
        };
        let best = range.ideal.iter().filter_map(offer).min().filter(|&(loss, ..)| loss <= range.benefit);
        let Some((_, victim, reg)) = best.filter(|&(_, victim, _)| self.homes.afford_split(victim)) else {
            return false;
        };
        let interval = &self.homes.range(victim).interval;
        let around = [Segment { start: Pos(0), end: span.start }, Segment { start: span.end, end: Pos::NEVER }];
        let outside = around.into_iter().flat_map(|side| interval.within(side)).collect();
        let pieces = self.homes.split(victim, vec![outside, interval.within(span).collect()]);
        self.progress.resize(self.homes.ranges.all.len(), Progress::default());
        self.homes.set(pieces[0], Some(reg));
        self.homes.set(id, Some(reg));
        self.enqueue(pieces[1]);
        true
    }

    /// Makes the first of `cuts` that there is, and says whether there was one. Every piece is
    /// smaller than the whole, so this ends.
    fn split(&mut self, id: RangeId, cuts: &[Cut]) -> bool {
        for &(step, cut, stage) in cuts {
            if !self.options.runs(Step::Split) || !self.options.runs(step) || !self.homes.afford_split(id) {
                continue;
            }
            if let Some(intervals) = cut(self.homes, id) {
                let pieces = self.homes.split(id, intervals);
                self.progress.resize(self.homes.ranges.all.len(), Progress::default());
                for piece in pieces {
                    self.progress[piece] = Progress { stage, evictions: 0 };
                    self.enqueue(piece);
                }
                return true;
            }
        }
        false
    }
}
