//! Draws the coloured interference graph for Graphviz.

use crate::assign::Graph;
use crate::homes::Homes;
use crate::live::Variables;
use crate::{Reg, VReg};

#[derive(Clone, Debug)]
struct Node {
    id: usize,
    name: VReg,
    home: Option<Reg>,
}

/// The live ranges of a function with their homes, their interferences and their moves.
#[derive(Clone, Debug, Default)]
pub struct Drawing {
    nodes: Vec<Node>,
    interferences: Vec<(usize, usize)>,
    moves: Vec<(usize, usize)>,
}

impl Drawing {
    /// A function that is too large to colour is drawn without its interferences.
    pub(crate) fn new(variables: &Variables, homes: &Homes) -> Drawing {
        let graph = Graph::of_all(&homes.ranges);
        let mut drawing = Drawing::default();
        for id in homes.ranges.wanting_homes() {
            let range = homes.range(id);
            drawing.nodes.push(Node { id, name: variables.all[range.var].name, home: homes.of(id) });
            let neighbors = graph.iter().flat_map(|graph| graph.neighbors(id));
            drawing.interferences.extend(neighbors.filter(|&other| other > id).map(|other| (id, other)));
            let partners = range.affinities.iter().map(|affinity| affinity.other);
            let later = partners.filter(|&other| other > id && homes.range(other).wants_home());
            drawing.moves.extend(later.map(|other| (id, other)));
        }
        drawing
    }

    /// One `graph` in the DOT language. Solid edges are interferences, dotted ones are moves, and a
    /// white node has no register. `title` must not hold a quote or a backslash.
    pub fn to_dot(&self, title: &str, register_name: impl Fn(Reg) -> String) -> String {
        let mut dot = format!("graph \"{title}\" {{\n  label=\"{title}\";\n  node [style=filled];\n");
        for Node { id, name, home } in &self.nodes {
            let place = home.map_or("memory".into(), &register_name);
            // Steps of the golden ratio keep neighbouring registers far apart in hue.
            let color = home.map_or("white".into(), |reg| format!("{:.3} 0.4 1", (f64::from(reg.0) * 0.618).fract()));
            dot += &format!("  n{id} [label=\"%{}\\n{place}\", fillcolor=\"{color}\"];\n", name.0);
        }
        for (edges, style) in [(&self.interferences, ""), (&self.moves, " [style=dotted]")] {
            dot.extend(edges.iter().map(|(a, b)| format!("  n{a} -- n{b}{style};\n")));
        }
        dot + "}\n"
    }
}
