//! Estimates how often each block runs in the whole program.

use sysyc_ir::{Block, Frequencies, FuncId, Module, Table};

use crate::analysis::CallGraph;

/// How many levels a recursion is taken to have.
const RECURSION: f32 = 64.0;

pub struct Heat {
    calls: Table<FuncId, f32>,
    frequencies: Vec<Frequencies>,
}

impl Heat {
    pub fn new(module: &Module, graph: &CallGraph) -> Heat {
        let mut heat =
            Heat { calls: Table::default(), frequencies: module.functions.iter().map(Frequencies::new).collect() };
        for id in graph.bottom_up().rev() {
            let sites = graph.call_sites(id).iter().map(|&(caller, call)| heat.of(caller, module[caller].home(call)));
            heat.calls[id] = sites.sum::<f32>().clamp(1.0, 1e9) * if graph.is_recursive(id) { RECURSION } else { 1.0 };
        }
        heat
    }

    pub fn of(&self, id: FuncId, block: Block) -> f32 {
        self.calls[id] * self.frequencies[id.index()].block(block)
    }
}
