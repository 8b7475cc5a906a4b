//! Who calls whom, with the cycles found as strongly connected components.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use sysyc_ir::{Callee, FuncId, Module, Table, Value};

pub struct CallGraph {
    components: Vec<Vec<FuncId>>,
    component_of: Table<FuncId, usize>,
    call_sites: Table<FuncId, Vec<(FuncId, Value)>>,
    forked: Table<FuncId, bool>,
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let mut graph = DiGraph::<FuncId, ()>::new();
        let nodes: Vec<_> = module.function_ids().map(|id| graph.add_node(id)).collect();
        let mut call_sites = Table::<FuncId, Vec<_>>::default();
        let mut forked = Table::<FuncId, bool>::default();
        for caller in module.function_ids() {
            let f = &module[caller];
            for (call, callee) in f.all_insts().filter_map(|inst| Some((inst, f.callee(inst)?.function()?))) {
                graph.add_edge(nodes[caller.index()], nodes[callee.index()], ());
                call_sites[callee].push((caller, call));
                forked[callee] |= f.callee(call) == Some(Callee::Fork(callee));
            }
        }
        let components: Vec<Vec<FuncId>> =
            kosaraju_scc(&graph).into_iter().map(|nodes| nodes.into_iter().map(|node| graph[node]).collect()).collect();
        let mut component_of = Table::default();
        for (index, members) in components.iter().enumerate() {
            members.iter().for_each(|&id| component_of[id] = index);
        }
        CallGraph { components, component_of, call_sites, forked }
    }

    /// Callees before their callers, cycles aside.
    pub fn bottom_up(&self) -> impl DoubleEndedIterator<Item = FuncId> {
        self.components.iter().flatten().copied()
    }

    /// Whether the runtime calls the function, so that its signature and its identity must stay.
    pub fn is_forked(&self, id: FuncId) -> bool {
        self.forked[id]
    }

    /// Each call of the function, with the function that makes it.
    pub fn call_sites(&self, callee: FuncId) -> &[(FuncId, Value)] {
        &self.call_sites[callee]
    }

    /// The functions that no run of the program calls twice.
    pub fn called_once(&self, module: &Module) -> Table<FuncId, bool> {
        let mut found = Table::default();
        for id in self.bottom_up().rev() {
            found[id] = match *self.call_sites(id) {
                [] => true,
                [(caller, call)] => found[caller] && module[caller].loops().block_depth(module[caller].home(call)) == 0,
                _ => false,
            };
        }
        found
    }

    /// Whether each can reach the other, or they are the same.
    pub fn in_one_cycle(&self, a: FuncId, b: FuncId) -> bool {
        self.component_of[a] == self.component_of[b]
    }

    pub fn is_recursive(&self, id: FuncId) -> bool {
        self.call_sites(id).iter().any(|&(caller, _)| self.in_one_cycle(caller, id))
    }

    /// Whether the function may be called again, through another one, before it returns. SysY has no forward
    /// declarations, but the copies of a function for different tensor shapes can call each other.
    pub fn is_mutually_recursive(&self, id: FuncId) -> bool {
        self.components[self.component_of[id]].len() > 1
    }
}
