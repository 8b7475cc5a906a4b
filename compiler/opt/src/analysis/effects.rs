//! What each function may read and write, and what its pointer parameters may point into.
//!
//! Whether two parameters overlap is decided at each call site, before the sites are merged: after `mm(A, B)` and
//! `mm(B, A)`, both parameters may point into both arrays, and yet they never overlap.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use sysyc_ir::{Callee, Concurrency, FuncId, Function, GlobalId, Lib, Module, Op, Provenance, Table, Type, Value};

use crate::analysis::{CallGraph, Extents, contested_objects, parameter_extents};

/// Past this many pointer parameters, all of them are taken to overlap.
const MAX_PAIRED_PARAMS: usize = 48;

/// Objects that outlive a call, as the called function sees them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Objects {
    /// Those that it names itself, not those behind its parameters.
    pub globals: FixedBitSet,
    pub params: BTreeSet<u32>,
    /// Some pointer had several possible roots, so this may be any global or parameter.
    pub unknown: bool,
}

impl Objects {
    pub fn is_empty(&self) -> bool {
        !self.unknown && self.params.is_empty() && self.globals.is_clear()
    }

    pub fn has_global(&self, id: GlobalId) -> bool {
        self.unknown || self.globals.contains(id.index())
    }

    fn add(&mut self, f: &Function, provenance: &Provenance, pointer: Value) {
        match provenance.root(f, pointer).map(|root| f.op(root)) {
            Some(Op::Global(id)) => self.globals.grow_and_insert(id.index()),
            Some(Op::Param(index)) => _ = self.params.insert(index),
            Some(_) => {}
            None => self.unknown = true,
        }
    }

    fn add_call(&mut self, f: &Function, provenance: &Provenance, call: Value, callee: &Objects) {
        self.unknown |= callee.unknown;
        self.globals.union_with(&callee.globals);
        for &index in &callee.params {
            self.add(f, provenance, f.arg(call, index as usize));
        }
    }
}

/// What a call may do, through all of the calls that it makes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub reads: Objects,
    pub writes: Objects,
    /// Input, output, a timer, or a hand-off to the other core.
    pub io: bool,
    pub timer: bool,
    /// It has a loop with no exit. As in C11, a loop that has an exit and no effects is taken to end.
    pub diverges: bool,
}

impl Summary {
    /// A call whose result is unused can go.
    pub fn is_read_only(&self) -> bool {
        !self.io && !self.diverges && self.writes.is_empty()
    }

    /// The result depends on the arguments alone.
    pub fn is_pure(&self) -> bool {
        self.is_read_only() && self.reads.is_empty()
    }

    fn of_library(lib: Lib) -> Summary {
        let params = |indices: &[u32]| Objects { params: indices.iter().copied().collect(), ..Objects::default() };
        let everything = Objects { unknown: true, ..Objects::default() };
        let (reads, writes) = match lib {
            Lib::PutArray | Lib::PutFArray => (params(&[1]), params(&[])),
            Lib::GetArray | Lib::GetFArray | Lib::Memset | Lib::Free | Lib::Undefine => (params(&[]), params(&[0])),
            Lib::Memcpy => (params(&[1]), params(&[0])),
            Lib::Join => (everything.clone(), everything),
            Lib::Prefetch | Lib::Touch => (params(&[0]), params(&[])),
            _ if lib.narrow_access().is_some_and(|access| access.is_store) => (params(&[]), params(&[1])),
            _ if lib.is_intrinsic() => (params(&[0]), params(&[])),
            _ => Default::default(),
        };
        // A promise or a hint counts as an effect, so that it stays.
        let io = lib.is_io() || lib.is_threading() || matches!(lib, Lib::Own | Lib::Prefetch | Lib::Touch);
        Summary { reads, writes, io, timer: lib.is_timer(), diverges: false }
    }
}

/// What the callers pass for one function's pointer parameters.
#[derive(Clone, Default, PartialEq)]
struct Bindings {
    /// By parameter index: the globals that it may point into.
    globals: Vec<FixedBitSet>,
    /// Pairs of parameters, lower index first, that some call binds to one object.
    overlapping: BTreeSet<(u32, u32)>,
    /// Nothing is known.
    unknown: bool,
}

pub struct Effects {
    pub calls: CallGraph,
    summaries: Table<FuncId, Summary>,
    library: Vec<Summary>,
    bindings: Table<FuncId, Bindings>,
    pub concurrency: Table<FuncId, Concurrency>,
    /// For each function, what the other core may change while it runs.
    pub contested: Table<FuncId, Objects>,
    pub extents: Extents,
}

impl Effects {
    pub fn new(module: &Module) -> Effects {
        let calls = CallGraph::new(module);
        let mut effects = Effects {
            extents: parameter_extents(module, &calls),
            calls,
            summaries: Table::default(),
            library: Lib::ALL.iter().map(|&lib| Summary::of_library(lib)).collect(),
            bindings: Table::default(),
            concurrency: module.concurrency(),
            contested: Table::default(),
        };
        let provenances: Vec<Provenance> = module.functions.iter().map(Provenance::new).collect();
        let order: Vec<(FuncId, bool)> =
            effects.calls.bottom_up().map(|id| (id, effects.calls.is_recursive(id))).collect();
        let mut unsettled = true;
        while std::mem::take(&mut unsettled) {
            for &(id, is_recursive) in &order {
                let summary = effects.summarize(&module[id], &provenances[id.index()]);
                unsettled |= is_recursive && summary != effects.summaries[id];
                effects.summaries[id] = summary;
            }
        }
        unsettled = true;
        while std::mem::take(&mut unsettled) {
            for &(id, is_recursive) in order.iter().rev() {
                let bindings = effects.bind(module, id, &provenances);
                unsettled |= is_recursive && bindings != effects.bindings[id];
                effects.bindings[id] = bindings;
            }
        }
        effects.contested = contested_objects(module, &effects, &provenances);
        effects
    }

    pub fn summary(&self, id: FuncId) -> &Summary {
        &self.summaries[id]
    }

    /// A forked function runs until the join, so both ends of a hand-off may do anything.
    pub fn of_callee(&self, callee: Callee) -> &Summary {
        match callee {
            Callee::Func(id) => self.summary(id),
            Callee::Lib(lib) => &self.library[lib as usize],
            Callee::Fork(_) => &self.library[Lib::Join as usize],
        }
    }

    /// Whether a parameter may point into one of these globals.
    pub fn param_may_reach(&self, id: FuncId, param: u32, globals: &FixedBitSet) -> bool {
        let bindings = &self.bindings[id];
        (bindings.unknown && !globals.is_clear())
            || bindings.globals.get(param as usize).is_some_and(|reached| !reached.is_disjoint(globals))
    }

    /// The globals that a parameter may point into, if that is known.
    pub fn param_globals(&self, id: FuncId, param: u32) -> Option<&FixedBitSet> {
        self.bindings[id].globals.get(param as usize).filter(|_| !self.bindings[id].unknown)
    }

    /// Whether two roots (see `Provenance`) in a function may be the same object.
    pub fn may_be_same_object(&self, f: &Function, id: FuncId, a: Option<Value>, b: Option<Value>) -> bool {
        let (Some(a), Some(b)) = (a, b) else { return true };
        let bindings = &self.bindings[id];
        match (f.op(a), f.op(b)) {
            _ if a == b => true,
            (Op::Param(x), Op::Param(y)) => bindings.unknown || bindings.overlapping.contains(&(x.min(y), x.max(y))),
            (Op::Param(param), Op::Global(global)) | (Op::Global(global), Op::Param(param)) => {
                bindings.unknown || bindings.globals.get(param as usize).is_some_and(|set| set.contains(global.index()))
            }
            _ => false,
        }
    }

    fn summarize(&self, f: &Function, provenance: &Provenance) -> Summary {
        let mut summary = Summary { diverges: has_endless_loop(f), ..Summary::default() };
        for inst in f.all_insts() {
            match f.op(inst) {
                Op::Load => summary.reads.add(f, provenance, f.arg(inst, 0)),
                Op::Store => summary.writes.add(f, provenance, f.arg(inst, 1)),
                Op::Call(callee) => {
                    let called = self.of_callee(callee);
                    summary.reads.add_call(f, provenance, inst, &called.reads);
                    summary.writes.add_call(f, provenance, inst, &called.writes);
                    summary.io |= called.io;
                    summary.timer |= called.timer;
                    summary.diverges |= called.diverges;
                }
                _ => {}
            }
        }
        summary
    }

    fn bind(&self, module: &Module, id: FuncId, provenances: &[Provenance]) -> Bindings {
        let f = &module[id];
        let pointers: Vec<usize> = (0..f.params().len()).filter(|&at| f.ty(f.params()[at]) == Type::Ptr).collect();
        let Some(&last) = pointers.last() else { return Bindings::default() };
        let sites = self.calls.call_sites(id);
        let unknown = Bindings { unknown: true, ..Bindings::default() };
        if pointers.len() > MAX_PAIRED_PARAMS || sites.iter().all(|&(caller, _)| caller == id) {
            return unknown;
        }
        let mut bindings = Bindings { globals: vec![FixedBitSet::new(); last + 1], ..Bindings::default() };
        for &(caller, call) in sites {
            let (from, passed_on) = (&module[caller], &self.bindings[caller]);
            let root = |at: usize| provenances[caller.index()].root(from, from.arg(call, at));
            for (rank, &at) in pointers.iter().enumerate() {
                match root(at).map(|root| from.op(root)) {
                    None => return unknown,
                    Some(Op::Param(_)) if passed_on.unknown => return unknown,
                    Some(Op::Param(index)) => {
                        passed_on.globals.get(index as usize).inspect(|set| bindings.globals[at].union_with(set));
                    }
                    Some(Op::Global(global)) => bindings.globals[at].grow_and_insert(global.index()),
                    Some(_) => {}
                }
                let overlaps = |&&other: &&usize| self.may_be_same_object(from, caller, root(other), root(at));
                bindings
                    .overlapping
                    .extend(pointers[..rank].iter().filter(overlaps).map(|&low| (low as u32, at as u32)));
            }
        }
        bindings
    }
}

/// Whether some block cannot reach a return.
fn has_endless_loop(f: &Function) -> bool {
    let mut returning: Vec<_> = f.blocks().filter(|&block| f.succs(block).is_empty()).collect();
    let mut seen = FixedBitSet::with_capacity(f.block_limit());
    while let Some(block) = returning.pop() {
        if !seen.put(block.index()) {
            returning.extend(f.preds(block));
        }
    }
    f.blocks().any(|block| !seen.contains(block.index()))
}
