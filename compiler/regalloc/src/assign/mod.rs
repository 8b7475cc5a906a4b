//! The four ways to give live ranges their homes. A range that gets none is left to the spiller.

mod color;
mod graph;
mod greedy;
mod irc;
mod linear_scan;

pub use graph::Graph;
pub use greedy::split_losers;

use crate::homes::Homes;
use crate::live::RangeId;
use crate::{Options, Step, Strategy};

/// Returns the strategy that ran.
pub fn assign(homes: &mut Homes, options: &Options) -> Strategy {
    let needs_graph = matches!(options.strategy, Strategy::Color | Strategy::Irc);
    let graph = needs_graph.then(|| Graph::new(homes.ranges)).flatten();
    match (options.strategy, graph) {
        (Strategy::Color, Some(graph)) => color::assign(homes, &graph, options.runs(Step::PerfectColoring)),
        (Strategy::Irc, Some(graph)) => irc::assign(homes, graph),
        (Strategy::Greedy, _) => greedy::assign(homes),
        _ => {
            linear_scan::assign(homes);
            return Strategy::LinearScan;
        }
    }
    options.strategy
}

/// Gives a range the register whose occupants weigh least together, if they weigh less than it
/// does, and returns them.
fn evict_lighter(homes: &mut Homes, id: RangeId, weight: impl Fn(RangeId) -> f64) -> Option<crate::homes::Evicted> {
    let choices = homes.range(id).ideal.iter().filter_map(|reg| {
        let occupants = homes.occupants(reg, id)?;
        Some((occupants.iter().map(|&other| weight(other)).sum::<f64>(), reg, occupants))
    });
    let (_, reg, occupants) = choices.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 < weight(id))?;
    occupants.iter().for_each(|&other| homes.set(other, None));
    homes.set(id, Some(reg));
    Some(occupants)
}
