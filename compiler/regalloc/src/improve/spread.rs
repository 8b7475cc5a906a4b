//! Spreads short-lived values over the spare registers.
//!
//! Colouring packs them into as few as it can. But two values in one register cannot pass each
//! other, which leaves the scheduler of an in-order core nothing to fill its stalls with.

use crate::Reg;
use crate::homes::Homes;
use crate::live::{Pos, Segment};
use crate::program::Program;

/// A block this much hotter than the entry may save more registers just to get room.
const HOT: i64 = 48;

pub fn spread_temporaries(program: &Program, homes: &mut Homes) {
    let wanted = homes.registers.reuse_distance * Pos::PER_INST;
    if wanted == 0 {
        return;
    }
    let ranges = homes.ranges.all.iter().enumerate();
    let mut temporaries: Vec<(Segment, usize)> = ranges
        .filter_map(|(id, range)| match range.interval.segments() {
            &[only] if program.blocks_in(only).len() == 1 => Some((only, id)),
            _ => None,
        })
        .collect();
    temporaries.sort_unstable();

    // Where the last temporary of each register ended, which rules most of them out without a search.
    let mut last_end = [Pos(0); Reg::COUNT];
    for (segment, id) in temporaries {
        let Some(old) = homes.of(id) else { continue };
        let block = &program.blocks[program.block_of(segment.start.inst())];
        let is_hot = block.weight >= HOT * program.blocks[0].weight;
        let cost = homes.cost(id, Some(old));
        homes.set(id, None);
        let rest = |reg| rest_around(homes, reg, segment, block.span()).min(wanted);
        let mut best = (rest(old), old);
        for &reg in homes.registers.of(homes.range(id).class) {
            if best.0 == wanted {
                break;
            }
            let end = last_end[reg.index()];
            if end > block.span().start && segment.start.0.saturating_sub(end.0) <= best.0 {
                continue;
            }
            let is_affordable = !homes.needs_new_save(reg) || is_hot && best.0 < wanted / 4;
            if is_affordable && homes.cost(id, Some(reg)) <= cost {
                best = std::cmp::max_by_key((rest(reg), reg), best, |&(rest, _)| rest);
            }
        }
        homes.set(id, Some(best.1));
        last_end[best.1.index()] = segment.end;
    }
}

/// The shorter of the gaps that `reg` has before and after `segment` in its block; 0 if it is taken.
fn rest_around(homes: &Homes, reg: Reg, segment: Segment, block: Segment) -> u32 {
    let union = homes.union(reg);
    let before = match union.before(segment.end).next() {
        Some((other, _)) if other.end > block.start => segment.start.0.saturating_sub(other.end.0),
        _ => u32::MAX,
    };
    if before == 0 {
        return 0;
    }
    let next = union.next_start(segment.end);
    before.min(if next < block.end { next.0 - segment.end.0 } else { u32::MAX })
}
