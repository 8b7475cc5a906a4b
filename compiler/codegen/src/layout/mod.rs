//! Orders the blocks of an allocated function so that hot paths fall through and take few jumps.
//!
//! It assumes that no edge is critical when it starts, which gives each edge the frequency of its colder end.

mod chains;
mod graph;

use crate::description::Description;
use crate::mir::Function;
use graph::Graph;

pub fn lay_out(function: &mut Function, target: &Description) {
    let mut graph = Graph::new(&mut function.blocks, target);
    graph.bypass_empty_blocks();
    graph.merge_straight_lines();
    let mut order = chains::order(&graph);
    if graph.duplicate_tails(&order) {
        graph.merge_straight_lines();
        order = chains::order(&graph);
    }
    function.layout = order;
}
