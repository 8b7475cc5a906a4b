//! When a range may take the register of others. Linear scan and greedy share this rule.

use crate::Reg;
use crate::homes::Homes;
use crate::live::{RangeId, Segment};
use crate::program::Cost;

/// The spill weight of the heaviest of `victims`, if `id` should take their register `reg`.
///
/// They must all be lighter than it is. And if it could have the register `fallback` instead, at the
/// price of being saved around calls, they must lose less than that price.
pub fn eviction_weight(
    homes: &Homes,
    id: RangeId,
    reg: Reg,
    victims: &[RangeId],
    fallback: Option<Reg>,
) -> Option<f64> {
    let range = homes.range(id);
    let heaviest = victims.iter().map(|&victim| homes.range(victim).density).fold(0.0, f64::max);
    if heaviest >= range.density {
        return None;
    }
    let loss = || victims.iter().map(|&victim| loss_by_eviction(homes, victim, id)).sum::<Cost>();
    let is_worth_it = fallback.is_none_or(|other| loss() < range.penalty(other) - range.penalty(reg));
    is_worth_it.then_some(heaviest)
}

/// A victim that is idle all the while can be split around its evictor, for one store and one load.
fn loss_by_eviction(homes: &Homes, victim: RangeId, evictor: RangeId) -> Cost {
    let (program, victim, interval) = (homes.scales.program, homes.range(victim), &homes.range(evictor).interval);
    let variable = &homes.scales.variables.all[victim.var];
    if !variable.occurrences_in(Segment { start: interval.start(), end: interval.end() }).is_empty() {
        return victim.benefit;
    }
    // If the evictor starts at the top of a loop, the cut lies before the loop.
    let first = interval.start().inst();
    let weight = program.weight(first).min(program.weight(first.saturating_sub(1)));
    victim.benefit.min(weight * (variable.store_price() + variable.reload_price()))
}
