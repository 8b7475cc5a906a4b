//! Sorts a body by its dependence graph, as in Allen and Kennedy's algorithm: a cycle must run lane by lane, in its
//! original order, and any other instruction can run for all lanes at once, after what it depends on.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::{Direction, algo};
use rustc_hash::FxHashMap;
use sysyc_ir::{Function, Op, Value};

use super::body::Body;

/// Instructions that depend on each other, or a single one.
pub struct Component {
    pub insts: Vec<Value>,
    pub is_cycle: bool,
}

pub fn positions(f: &Function, body: &Body) -> FxHashMap<Value, u32> {
    f.insts(body.block).zip(0..).collect()
}

/// Keeps the original order where it can, but puts cycles and then stores as late as possible. The phis that
/// `is_folded` picks do not depend on the last iteration.
pub fn sort_components(
    f: &Function,
    body: &Body,
    memory_edges: &[(Value, Value)],
    is_folded: impl Fn(Value) -> bool,
) -> Vec<Component> {
    let (mut graph, mut edges) = (DiGraph::<Value, ()>::new(), memory_edges.to_vec());
    for inst in f.insts(body.block) {
        graph.add_node(inst);
        let operands = f.args(inst).iter().copied().filter(|_| !is_folded(inst));
        let before = operands.chain(body.exit.filter(|_| f.op(inst) == Op::Store));
        edges.extend(before.filter(|&value| body.contains(f, value)).map(|value| (value, inst)));
    }
    let position = positions(f, body);
    for (from, to) in &edges {
        graph.add_edge(position[from].into(), position[to].into(), ());
    }
    let mut sets = algo::condensation(graph, true);
    sets.node_weights_mut().for_each(|set| set.sort_by_key(|inst| position[inst]));

    let is_cycle = |set: &[Value]| set.len() > 1 || f.args(set[0]).contains(&set[0]);
    let rank = |node: NodeIndex| {
        let set: &Vec<Value> = &sets[node];
        Reverse((!is_cycle(set) && f.op(set[0]) == Op::Store, is_cycle(set), position[&set[0]], node))
    };
    let mut waiting: Vec<usize> =
        sets.node_indices().map(|node| sets.neighbors_directed(node, Direction::Incoming).count()).collect();
    let mut ready: BinaryHeap<_> = sets.externals(Direction::Incoming).map(rank).collect();
    let mut sorted = Vec::new();
    while let Some(Reverse((_, is_cycle, _, node))) = ready.pop() {
        sorted.push(Component { insts: sets[node].clone(), is_cycle });
        for next in sets.neighbors(node) {
            waiting[next.index()] -= 1;
            if waiting[next.index()] == 0 {
                ready.push(rank(next));
            }
        }
    }
    sorted
}
