//! The four ways to give live ranges their homes. A range that gets none is left to the spiller.

mod coalescer;
mod color;
mod eviction;
mod graph;
mod greedy;
mod irc;
mod linear_scan;
mod regions;

pub use graph::Graph;

use crate::homes::Homes;
use crate::live::{Ranges, Scales, split_around_loops_and_frame, split_at_frame};
use crate::program::Cost;
use crate::{Options, Step, Strategy};

/// `color` tries again if the first try adds more than one part in so many to the function's work.
const TOLERABLE_SHARE: Cost = 50;

/// Also returns the strategy that ran: linear scan where the graph would be too large.
pub fn assign<'a>(scales: &'a Scales<'a>, options: &Options) -> (Homes<'a>, Strategy) {
    let mut ranges = Ranges::new(scales.program, scales.variables);
    if options.runs(Step::Split) {
        split_at_frame(scales, &mut ranges);
    }
    let mut homes = Homes::new(ranges, scales);
    let needs_graph = matches!(options.strategy, Strategy::Color | Strategy::Irc);
    let graph = if needs_graph { Graph::of_all(&homes.ranges) } else { None };
    match (options.strategy, graph) {
        (Strategy::Color, Some(graph)) => {
            let is_perfect = color::assign(&mut homes, &graph, options);
            if !is_perfect && options.runs(Step::Split) && options.runs(Step::SecondTry) {
                homes = color_again(homes, options);
            }
        }
        (Strategy::Irc, Some(graph)) => irc::assign(&mut homes, graph, options),
        (Strategy::Greedy, _) => greedy::assign(&mut homes, options),
        _ => {
            linear_scan::assign(&mut homes, options);
            return (homes, Strategy::LinearScan);
        }
    }
    (homes, options.strategy)
}

/// Splitting only the losers leaves few moves, and usually wins. But where many values pass through
/// several crowded loops, it is better to cut them all beforehand. So this tries that too, and keeps the cheaper.
fn color_again<'a>(first: Homes<'a>, options: &Options) -> Homes<'a> {
    let (scales, cost) = (first.scales, first.total_cost());
    if cost <= scales.program.work() / TOLERABLE_SHARE {
        return first;
    }
    let mut ranges = Ranges::new(scales.program, scales.variables);
    split_around_loops_and_frame(scales, &mut ranges);
    let mut second = Homes::new(ranges, scales);
    let Some(graph) = Graph::of_all(&second.ranges) else { return first };
    color::assign(&mut second, &graph, options);
    let mut better = if second.total_cost() < cost { second } else { first };
    better.figures.rounds = 2;
    better
}
