//! Greedy allocation (Olesen, 2011), after Chen Wei-Ren's notes on LLVM's.
//!
//! A priority queue hands out the longest ranges first. Each takes a register whose interval union
//! has room, or evicts lighter ranges, which queue again. Ranges that lose are split, first around
//! loops and then around blocks, and the pieces compete anew.

use super::evict_lighter;
use crate::Registers;
use crate::homes::Homes;
use crate::live::{RangeId, Ranges, Variables};
use crate::program::Program;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A range that has been evicted this often does not queue again.
const MOST_EVICTIONS: u8 = 4;

/// How many blocks the losers of one round may span together and still be split.
const SPLIT_BUDGET: usize = 100_000;

pub fn assign(homes: &mut Homes) {
    let ranges = homes.ranges;
    let entry = |id: RangeId| (ranges.all[id].interval.size(), Reverse(id));
    let mut queue: BinaryHeap<_> = ranges.wanting_homes().map(entry).collect();
    let weights: Vec<f64> = ranges.all.iter().map(|range| range.density()).collect();
    let mut evictions = vec![0; ranges.all.len()];
    while let Some((_, Reverse(id))) = queue.pop() {
        if homes.take_free(id, ranges.all[id].ideal) {
            continue;
        }
        let Some(evicted) = evict_lighter(homes, id, |other| weights[other]) else {
            homes.take_free(id, ranges.all[id].usable);
            continue;
        };
        for other in evicted {
            evictions[other] += 1;
            if evictions[other] < MOST_EVICTIONS {
                queue.push(entry(other));
            }
        }
    }
}

/// Holds the trial rounds, and leaves the ranges split and weighed for the last one.
pub fn split_losers(
    program: &Program,
    variables: &Variables,
    registers: &Registers,
    ranges: &mut Ranges,
    weigh: impl Fn(&mut Ranges),
) {
    for around_blocks in [false, true] {
        let mut homes = Homes::new(ranges, registers, 0);
        assign(&mut homes);
        let losers: Vec<RangeId> = homes.homeless().collect();
        let segments = losers.iter().flat_map(|&id| &ranges.all[id].interval);
        let blocks: usize = segments.map(|segment| program.blocks_in(segment).len()).sum();
        if losers.is_empty() || blocks > SPLIT_BUDGET {
            return;
        }
        for id in losers {
            ranges.split(program, variables, id, |block| match program.blocks[block].innermost {
                Some(_) if around_blocks => block + 1,
                innermost => innermost.map_or(0, |index| index + 1),
            });
        }
        weigh(ranges);
    }
}
