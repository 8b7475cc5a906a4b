//! The trace of `--emit=selection`: for each node, the patterns that were tried and the one that was taken.
//!
//! A node that a pattern selects on the way, such as a constant or a condition, stands indented below that pattern.

use super::graph::{Graph, Kind, NodeId};

use crate::mir::Operand;
use std::fmt::Write;

pub struct Trace<'a> {
    text: &'a mut String,
    indent: usize,
}

impl<'a> Trace<'a> {
    pub fn new(text: &'a mut String, function: &str) -> Trace<'a> {
        put!(text, "function {function}");
        Trace { text, indent: 0 }
    }

    pub fn open_node(&mut self, graph: &Graph, id: NodeId, line: u32) {
        let (node, indent) = (&graph.nodes[id], self.indent + 2);
        let ty = format!("{:?}", node.ty).to_lowercase();
        put!(self.text, "{:indent$}n{id}: {ty} = {}  ; line {line}", "", show(graph, id, 2));
        self.indent += 4;
    }

    pub fn close_node(&mut self) {
        self.indent -= 4;
    }

    /// Where the line of an attempt will go: above those of the nodes that it selects.
    pub fn begin_attempt(&self) -> usize {
        self.text.len()
    }

    pub fn end_attempt(&mut self, place: usize, [source, output, origin]: [&str; 3], is_taken: bool) {
        let indent = self.indent;
        let line = if is_taken {
            format!("{:indent$}taken {source} -> {output}  ; {origin}\n", "")
        } else {
            format!("{:indent$}tried {source}  ; {origin}\n", "")
        };
        self.text.insert_str(place, &line);
    }
}

/// A node with its inputs, down to `depth`, much as a pattern would spell it.
fn show(graph: &Graph, id: NodeId, depth: usize) -> String {
    let node = &graph.nodes[id];
    match (node.kind, node.payload) {
        (Kind::Constant, Operand::Imm(value)) => value.to_string(),
        _ if depth == 0 || node.kind == Kind::Call || node.inputs.is_empty() && node.block.is_some() => {
            format!("n{id}")
        }
        _ => {
            let inputs: Vec<String> =
                node.inputs.iter().map(|&it| format!(" {}", show(graph, it, depth - 1))).collect();
            format!("({}{})", node.kind.name(), inputs.join(","))
        }
    }
}
