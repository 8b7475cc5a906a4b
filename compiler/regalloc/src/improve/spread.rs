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
    let local = homes.ranges.all.iter().enumerate().filter(|(_, range)| program.is_local(&range.interval));
    let mut temporaries: Vec<(Segment, usize)> = local.map(|(id, range)| (range.interval.segments()[0], id)).collect();
    temporaries.sort_unstable();

    for (segment, id) in temporaries {
        let Some(old) = homes.of(id) else { continue };
        let block = &program.blocks[program.block_of(segment.start.inst())];
        let is_hot = block.weight >= HOT * program.blocks[0].weight;
        let cost = homes.cost(id, Some(old));
        let rest = |reg| rest_around(homes, reg, segment, block.span()).min(wanted);
        let mut best = (rest(old), old);
        for &reg in homes.registers.of(homes.range(id).class) {
            if best.0 == wanted {
                break;
            }
            let is_roomier = homes.is_free_during(reg, widened(segment, best.0 + 1, block.span()));
            let is_affordable = !homes.needs_new_save(reg) || is_hot && best.0 < wanted / 4;
            if is_roomier && is_affordable && homes.cost(id, Some(reg)) <= cost {
                best = (rest(reg), reg);
            }
        }
        homes.set(id, Some(best.1));
    }
}

/// `segment` with `margin` more on each side, as far as its block reaches.
fn widened(segment: Segment, margin: u32, block: Segment) -> Segment {
    let (start, end) = (Pos(segment.start.0.saturating_sub(margin)), Pos(segment.end.0 + margin));
    Segment { start: start.max(block.start), end: end.min(block.end) }
}

/// The shorter of the gaps that `reg` has before and after `segment` in its block.
fn rest_around(homes: &Homes, reg: Reg, segment: Segment, block: Segment) -> u32 {
    let (previous, mut next) = homes.union(reg).around(segment.start);
    if next == Some(segment) {
        next = homes.union(reg).around(segment.end).1;
    }
    let before = previous.filter(|it| it.end > block.start).map_or(u32::MAX, |it| segment.start.0 - it.end.0);
    let after = next.filter(|it| it.start < block.end).map_or(u32::MAX, |it| it.start.0 - segment.end.0);
    before.min(after)
}
