//! Linear scan over intervals with holes (Poletto and Sarkar; Wimmer and Mössenböck), after Chen
//! Wei-Ren's notes (2011) on LLVM's. It builds no graph, so it also serves functions too large to colour.
//!
//! Ranges are visited in the order of their starts. A register has at most one *active* range, which
//! covers the current position, and any number of *inactive* ones, which are in a hole there. An
//! active range rules its register out at once. The inactive ones are looked up in the register's
//! interval union, as scanning a list of them takes quadratic time.

use super::evict_lighter;
use crate::homes::Homes;
use crate::live::{Pos, RangeId};
use crate::{Reg, RegSet};

pub fn assign(homes: &mut Homes) {
    let mut unhandled: Vec<RangeId> = homes.ranges.wanting_homes().collect();
    unhandled.sort_by_key(|&id| homes.range(id).interval.start());
    let densities: Vec<f64> = homes.ranges.all.iter().map(|range| range.density()).collect();
    // Where the latest range of each register expires or becomes inactive.
    let mut active_until = [Pos(0); Reg::COUNT];
    for id in unhandled {
        let range = homes.range(id);
        let first = range.interval.segments()[0];
        let active: RegSet = range.usable.iter().filter(|reg| active_until[reg.index()] > first.start).collect();
        let is_placed = homes.take_free(id, range.ideal - active)
            || evict_lighter(homes, id, |other| densities[other]).is_some()
            || homes.take_free(id, range.usable - active);
        if let Some(reg) = homes.of(id).filter(|_| is_placed) {
            active_until[reg.index()] = first.end;
        }
    }
}
