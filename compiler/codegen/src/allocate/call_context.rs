//! Allocation by call context, across functions (Chow, "Minimizing Register Usage Penalty at Procedure Calls").
//!
//! Callees are allocated first and publish the registers that they really overwrite, so a caller can keep its values in
//! all the others. And a function that runs at least as often as its callers leaves some of its saving to them: they
//! either avoid those registers, or save them once for many calls.

use super::registers::{set_of, to_allocator};
use crate::description::{Bank, Description};
use crate::mir::{Reg, Symbol};
use crate::symbols::Symbols;
use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Callee, Frequencies, FuncId, Function, Lib, Module, Value};
use sysyc_regalloc::{Clobbers, Flow, RegSet};

/// Estimated frequencies carry rounding errors.
const ONCE: f32 = 0.99;

pub struct CallContext {
    /// The functions, callees first.
    pub order: Vec<FuncId>,
    standard: Clobbers,
    published: FxHashMap<Symbol, Clobbers>,
    callee_saved: RegSet,
    /// The functions that need not preserve `handed_over`.
    relieved: FxHashSet<Symbol>,
    handed_over: RegSet,
}

impl CallContext {
    /// Without `is_enabled`, every function keeps the standard convention and assumes no more than it.
    pub fn new(module: &Module, target: &Description, is_enabled: bool) -> CallContext {
        let saved_in = |bank| -> Vec<Reg> {
            target.convention.callee_saved.iter().copied().filter(|&reg| target.register(reg).bank == bank).collect()
        };
        let (ints, floats) = (saved_in(Bank::IntBank), saved_in(Bank::FloatBank));
        let callee_saved = set_of(target.convention.callee_saved);
        let mut whole = set_of(target.int_order.iter().chain(target.float_order)) - callee_saved;
        whole.insert(to_allocator(target.link));
        let order = callees_first(module);
        CallContext {
            standard: Clobbers { whole, partly: set_of(&floats) },
            published: FxHashMap::default(),
            callee_saved,
            relieved: if is_enabled { relieved_functions(module, &order) } else { FxHashSet::default() },
            handed_over: set_of(ints[..ints.len() / 2].iter().chain(&floats[..floats.len() / 2])),
            order,
        }
    }

    pub fn clobbers_of(&self, callee: Symbol) -> Clobbers {
        self.published.get(&callee).copied().unwrap_or(self.standard)
    }

    /// The callee-saved registers that `function` must leave as it found them.
    pub fn preserved_by(&self, function: Symbol) -> RegSet {
        if self.relieved.contains(&function) { self.callee_saved - self.handed_over } else { self.callee_saved }
    }

    /// `changed` is what the function and its callees write. Saving a float register restores only its low half.
    pub fn publish(&mut self, function: Symbol, changed: Clobbers) {
        let whole = changed.whole - self.preserved_by(function);
        self.published
            .insert(function, Clobbers { whole, partly: (changed.partly | changed.whole) & self.standard.partly });
    }
}

fn calls(function: &Function) -> impl Iterator<Item = (Value, Callee)> {
    function.blocks().flat_map(|block| function.insts(block)).filter_map(|inst| Some((inst, function.callee(inst)?)))
}

fn callees_first(module: &Module) -> Vec<FuncId> {
    // Node 0 stands for whatever calls into the module.
    let node = |id: FuncId| id.0 as usize + 1;
    let callees = |id| calls(&module[id]).filter_map(|(_, callee)| callee.function()).map(node).collect();
    let roots = module.function_ids().rev().map(node).collect();
    let graph: Vec<Vec<usize>> = std::iter::once(roots).chain(module.function_ids().map(callees)).collect();
    Flow::new(&graph).order[1..].iter().rev().map(|&node| FuncId(node as u32 - 1)).collect()
}

/// The functions that are only entered by plain calls, from callers that are allocated later and that make such a call
/// each time they run. A tail call does not qualify, as it comes after the caller has restored its registers.
fn relieved_functions(module: &Module, order: &[FuncId]) -> FxHashSet<Symbol> {
    let (mut allocated, mut called, mut bound) = (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    for &id in order {
        let caller = &module[id];
        let frequencies = Frequencies::new(caller);
        for (call, callee) in calls(caller) {
            let Some(target) = callee.function() else { continue };
            let block = caller.home(call);
            let may_be_tail =
                caller.prev(caller.terminator(block)) == Some(call) && caller.loops().block_depth(block) == 0;
            // The main thread's part of a fork runs so long that its saves cost nothing.
            let is_part = caller.next(call).and_then(|next| caller.callee(next)) == Some(Callee::Lib(Lib::Join));
            let is_frequent = !is_part && (caller.is_main() || frequencies.block(block) >= ONCE);
            let qualifies =
                matches!(callee, Callee::Func(_)) && allocated.contains(&target) && is_frequent && !may_be_tail;
            if qualifies && !module[target].is_main() { &mut called } else { &mut bound }.insert(target);
        }
        allocated.insert(id);
    }
    called.difference(&bound).map(|&id| Symbols::function(id)).collect()
}
