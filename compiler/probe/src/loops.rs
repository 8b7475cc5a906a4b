//! The natural loops of the code that ran: an edge to an instruction that dominates its source closes one.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::Direction::Incoming;
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::decode::Kind;
use crate::{Place, Program};

/// Instructions are given by their indices in the program.
pub struct Loop {
    pub header: usize,
    /// With the header, and with any inner loops.
    pub body: BTreeSet<usize>,
}

/// `runs` says how often each instruction ran.
pub fn find(program: &Program, runs: &[u64]) -> Vec<Loop> {
    let mut functions = BTreeMap::<_, Vec<_>>::new();
    for index in (0..runs.len()).filter(|&index| runs[index] > 0) {
        if let Place::Line(line) = program.place(index) {
            functions.entry(program.listing.lines[line].function).or_default().push(index);
        }
    }
    functions.values().flat_map(|instructions| loops_among(program, instructions)).collect()
}

fn loops_among(program: &Program, instructions: &[usize]) -> Vec<Loop> {
    let (graph, root) = flow_graph(program, instructions);
    let dominators = dominators::simple_fast(&graph, root);
    let mut bodies = BTreeMap::<_, BTreeSet<_>>::new();
    for edge in graph.raw_edges() {
        let (latch, header) = (edge.source(), edge.target());
        // A header is entered from outside too.
        let is_join = graph.neighbors_directed(header, Incoming).nth(1).is_some();
        if !is_join || !dominators.dominators(latch).is_some_and(|mut above| above.any(|node| node == header)) {
            continue;
        }
        let body = bodies.entry(header).or_insert_with(|| BTreeSet::from([header]));
        let mut pending = vec![latch];
        while let Some(node) = pending.pop() {
            if node != root && body.insert(node) {
                pending.extend(graph.neighbors_directed(node, Incoming));
            }
        }
    }
    let index = |node: NodeIndex| instructions[node.index()];
    bodies
        .into_iter()
        .map(|(header, body)| Loop { header: index(header), body: body.into_iter().map(index).collect() })
        .collect()
}

/// A node for each instruction, in their order, and a root that leads to wherever counting may have started.
fn flow_graph(program: &Program, instructions: &[usize]) -> (DiGraph<(), ()>, NodeIndex) {
    let mut graph = DiGraph::new();
    let nodes: Vec<_> = instructions.iter().map(|_| graph.add_node(())).collect();
    let root = graph.add_node(());
    let node_at = |address| Some(nodes[instructions.binary_search(&program.index_of(address)?).ok()?]);
    let mut table_jumps = Vec::new();
    for (&node, &index) in nodes.iter().zip(instructions) {
        let instruction = &program.instructions[index];
        let successors = match instruction.kind {
            Kind::Jump { target, link: None } => vec![target],
            Kind::Branch { target } => vec![target, instruction.end()],
            Kind::Indirect { base, link: None, .. } => {
                table_jumps.extend((base != program.isa().link_register()).then_some(node));
                vec![]
            }
            _ => vec![instruction.end()],
        };
        for successor in successors.into_iter().filter_map(node_at) {
            graph.add_edge(node, successor, ());
        }
    }
    graph.add_edge(root, nodes[0], ());
    // What ran though nothing leads to it is a case of the jump table before it, or else follows a timer call.
    for &node in &nodes[1..] {
        if graph.neighbors_directed(node, Incoming).next().is_none() {
            let jump = table_jumps.iter().rfind(|&&jump| jump < node).or(table_jumps.first());
            graph.add_edge(jump.copied().unwrap_or(root), node, ());
        }
    }
    (graph, root)
}
