//! Top-down list scheduling for an in-order core, which turns to saving registers when they run short (Goodman and
//! Hsu, 1988).
//!
//! Of the instructions that can issue soonest, it takes one for the unit with the most work left if that bounds the
//! region, and otherwise the first by a priority. No one priority suits all code, so each is tried, and the shortest
//! schedule wins.

use super::graph::{Graph, Node};
use crate::description::Description;
use crate::pressure::PerBank;
use crate::processor::{Pipeline, Sched};
use smallvec::SmallVec;
use std::cmp::Reverse;

/// Indices into [`Budget::values`].
pub type Values = SmallVec<[usize; 3]>;

#[derive(Clone)]
pub struct Value {
    pub bank: usize,
    /// The instructions still to read it, and one more if it outlives the region.
    pub readers: u32,
}

/// The registers that a region has, and those in use.
#[derive(Clone, Default)]
pub struct Budget {
    pub limit: PerBank,
    pub live: PerBank,
    pub values: Vec<Value>,
    /// What each instruction reads and writes.
    pub accesses: Vec<(Values, Values)>,
}

impl Budget {
    fn growth(&self, node: usize) -> PerBank {
        let (reads, writes) = &self.accesses[node];
        let mut growth = [0; 2];
        let with_readers = |values: &'_ Values, wanted: fn(u32) -> bool| -> SmallVec<[usize; 3]> {
            values.iter().map(|&value| &self.values[value]).filter(|v| wanted(v.readers)).map(|v| v.bank).collect()
        };
        with_readers(reads, |readers| readers == 1).into_iter().for_each(|bank| growth[bank] -= 1);
        with_readers(writes, |readers| readers > 0).into_iter().for_each(|bank| growth[bank] += 1);
        growth
    }

    fn allows(&self, node: usize) -> bool {
        let is_tight = |bank: usize| self.live[bank] + 2 > self.limit[bank];
        !(is_tight(0) || is_tight(1)) || {
            let growth = self.growth(node);
            (0..2).all(|bank| growth[bank] <= 0 || self.live[bank] + growth[bank] <= self.limit[bank])
        }
    }

    fn issue(&mut self, node: usize) {
        let growth = self.growth(node);
        self.live = [0, 1].map(|bank| self.live[bank] + growth[bank]);
        self.accesses[node].0.iter().for_each(|&value| self.values[value].readers -= 1);
    }

    fn peak(mut self, order: &[usize]) -> PerBank {
        order.iter().fold(self.live, |peak, &node| {
            self.issue(node);
            [0, 1].map(|bank| peak[bank].max(self.live[bank]))
        })
    }
}

/// An order that needs no more registers than there are, or than `original` does; failing that, `original`.
pub fn within_budget(graph: &Graph, target: &Description, mut budget: Budget, original: Vec<usize>) -> Vec<usize> {
    const ATTEMPTS: usize = 4;
    let needed = budget.clone().peak(&original);
    let allowed = [0, 1].map(|bank| budget.limit[bank].max(needed[bank]));
    budget.limit = allowed;
    for _ in 0..ATTEMPTS {
        let order = for_latency(graph, target, Some(&budget));
        let peak = budget.clone().peak(&order);
        if (0..2).all(|bank| peak[bank] <= allowed[bank]) {
            return order;
        }
        budget.limit = [0, 1].map(|bank| budget.limit[bank] - (peak[bank] - allowed[bank]).max(0));
    }
    original
}

#[derive(Clone, Copy)]
enum Priority {
    /// The longest path ahead.
    Height,
    /// The most instructions set free, which starts a matrix tile's products before all of its loads are done.
    Release,
    /// The order that they came in.
    Position,
}

pub fn for_latency(graph: &Graph, target: &Description, budget: Option<&Budget>) -> Vec<usize> {
    let heights = graph.heights(target.core.issue_width);
    let attempt = |priority| schedule(graph, &heights, priority, target, budget.cloned());
    let first = attempt(Priority::Height);
    // One that hardly stalls, or that its longest path bounds, cannot be bettered.
    let bound = heights.iter().copied().max().unwrap_or(0).max(heights.len() as u32);
    let others = [Priority::Release, Priority::Position].into_iter().filter(|_| first.1 > 2 * bound + 2).map(attempt);
    let best = others.min_by_key(|other| other.1).filter(|other| other.1 < first.1);
    best.unwrap_or(first).0
}

/// An order, and the slots that it takes to issue plus those until its last result.
fn schedule(
    graph: &Graph,
    heights: &[u32],
    priority: Priority,
    target: &Description,
    mut budget: Option<Budget>,
) -> (Vec<usize>, u32) {
    let nodes = &graph.nodes;
    let mut waiting: Vec<u32> = nodes.iter().map(|node| node.predecessors).collect();
    let mut ready: Vec<usize> = (0..nodes.len()).filter(|&node| waiting[node] == 0).collect();
    let mut operands_at = vec![0; nodes.len()];
    let mut work_left = vec![0; target.core.units.len()];
    for Node { sched, .. } in nodes {
        work_left[sched.unit] += sched.busy;
        work_left[sched.also_blocks] += sched.also_busy;
    }
    let mut pipeline = Pipeline::new(&target.core);
    let mut order = Vec::with_capacity(nodes.len());
    while let Some(&oldest) = ready.iter().min() {
        let issue_at = |node: usize| pipeline.earliest(nodes[node].sched, operands_at[node]);
        let longest =
            ready.iter().map(|&node| heights[node]).max().unwrap_or(0).max((nodes.len() - order.len()) as u32);
        let released = |node: usize| nodes[node].successors.iter().filter(|edge| waiting[edge.0] == 1).count() as u32;
        let urgency = |node: usize| match priority {
            Priority::Height => (heights[node], 0),
            Priority::Release => (released(node), heights[node]),
            Priority::Position => (0, 0),
        };
        let is_slack = |sched: Sched| work_left[sched.unit].max(work_left[sched.also_blocks]) < longest;
        let rank = |&node: &usize| (issue_at(node), is_slack(nodes[node].sched), Reverse(urgency(node)), node);
        let affordable = ready.iter().copied().filter(|&node| budget.as_ref().is_none_or(|budget| budget.allows(node)));
        let chosen = affordable.min_by_key(rank).unwrap_or(oldest);
        let sched = nodes[chosen].sched;
        let at = pipeline.issue(sched, operands_at[chosen]);
        work_left[sched.unit] -= sched.busy;
        work_left[sched.also_blocks] -= sched.also_busy;
        budget.iter_mut().for_each(|budget| budget.issue(chosen));
        ready.retain(|&node| node != chosen);
        order.push(chosen);
        for &(next, delay) in &nodes[chosen].successors {
            operands_at[next] = operands_at[next].max(at + delay);
            waiting[next] -= 1;
            ready.extend((waiting[next] == 0).then_some(next));
        }
    }
    (order, pipeline.next_slot() + pipeline.finished())
}
