//! Gives SSA form to a variable with several definitions, by searching back from each use.
//! After Braun and others, "Simple and Efficient Construction of Static Single Assignment Form", without recursion.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Function, Op, Type, Use, Value};

/// Define it everywhere first, then ask for its values and use them, then `finish`.
/// Where no definition reaches, it is zero.
pub struct Variable {
    ty: Type,
    at_end: FxHashMap<Block, Value>,
    at_start: FxHashMap<Block, Value>,
    phis: Vec<Value>,
}

impl Variable {
    pub fn new(ty: Type) -> Variable {
        Variable { ty, at_end: FxHashMap::default(), at_start: FxHashMap::default(), phis: Vec::new() }
    }

    /// Sets what the variable holds when the block ends.
    pub fn define(&mut self, block: Block, value: Value) {
        self.at_end.insert(block, value);
    }

    pub fn value_at_end(&mut self, f: &mut Function, block: Block) -> Value {
        self.at_end.get(&block).copied().unwrap_or_else(|| self.value_at_start(f, block))
    }

    pub fn value_at_start(&mut self, f: &mut Function, block: Block) -> Value {
        let mut filled = self.phis.len();
        let value = self.search(f, block);
        while let Some(&phi) = self.phis.get(filled) {
            for (index, pred) in f.preds(f.home(phi)).to_vec().into_iter().enumerate() {
                let incoming = self.at_end.get(&pred).copied().unwrap_or_else(|| self.search(f, pred));
                f.set_arg(phi, index, incoming);
            }
            filled += 1;
        }
        value
    }

    /// Points a use at the variable. In a block with a definition, the use must come after it.
    pub fn rewrite_use(&mut self, f: &mut Function, used: Use) {
        let value = self.value_at_end(f, f.use_block(used));
        f.set_arg(used.user, used.index as usize, value);
    }

    /// Makes loads and stores of one place into reads and definitions of the variable, and finishes it.
    /// Those of one block must be adjacent and in order.
    pub fn replace_accesses(mut self, f: &mut Function, accesses: &[Value]) {
        // What is stored may be a load that is yet to be replaced, so phis are made first and stores go last.
        let is_store = |f: &Function, inst: Value| f.op(inst) == Op::Store;
        for &store in accesses.iter().filter(|&&inst| is_store(f, inst)) {
            self.define(f.home(store), f.arg(store, 0));
        }
        let mut sources: FxHashMap<Value, Value> = FxHashMap::default();
        let mut last_store: Option<Value> = None;
        for &inst in accesses {
            match last_store.filter(|&store| f.home(store) == f.home(inst)) {
                _ if is_store(f, inst) => last_store = Some(inst),
                Some(store) => _ = sources.insert(inst, f.arg(store, 0)),
                None => _ = sources.insert(inst, self.value_at_start(f, f.home(inst))),
            }
        }
        for &inst in accesses {
            let chain: Vec<Value> = std::iter::successors(Some(inst), |value| sources.get(value).copied()).collect();
            let (&source, loads) = chain.split_last().expect("a chain starts with the access");
            sources.extend(loads.iter().map(|&load| (load, source)));
            f.replace(inst, source);
        }
        self.finish(f);
    }

    /// Drops the new phis that merge nothing, and returns the others.
    pub fn finish(mut self, f: &mut Function) -> Vec<Value> {
        remove_trivial_phis(f, &self.phis);
        self.phis.retain(|&phi| f.block_of(phi).is_some());
        self.phis
    }

    /// Follows single predecessors up to a definition, or to a merge, which gets an empty phi.
    fn search(&mut self, f: &mut Function, mut block: Block) -> Value {
        let mut chain = Vec::new();
        let value = loop {
            if let Some(&known) = self.at_start.get(&block) {
                break known;
            }
            chain.push(block);
            match *f.preds(block) {
                // The second case is an unreachable cycle.
                _ if f.preds(block).is_empty() || chain.len() > f.block_limit() => break f.constant(self.ty, 0),
                [pred] if self.at_end.contains_key(&pred) => break self.at_end[&pred],
                [pred] => block = pred,
                _ => {
                    self.phis.push(f.add_phi(block, self.ty));
                    break self.phis[self.phis.len() - 1];
                }
            }
        };
        self.at_start.extend(chain.into_iter().map(|block| (block, value)));
        value
    }
}

/// Replaces those of `phis` that merge only one value and themselves.
pub fn remove_trivial_phis(f: &mut Function, phis: &[Value]) {
    let candidates: FxHashSet<Value> = phis.iter().copied().collect();
    let mut work = phis.to_vec();
    while let Some(phi) = work.pop() {
        let mut others = f.args(phi).iter().copied().filter(|&arg| arg != phi);
        if let Some(only) = others.next().filter(|&first| others.all(|arg| arg == first)) {
            work.extend(f.users(phi).filter(|user| f.op(*user) == Op::Phi && candidates.contains(user)));
            f.replace(phi, only);
        }
    }
}
