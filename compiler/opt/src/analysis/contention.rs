//! What the other core may change while each function runs.
//!
//! At a fork, each side contests what it may write. That is put in the terms of the other side's function, as globals
//! and parameters, and handed down to all that it calls. So an array that only one core uses is not contested, and
//! passes may treat it as they would in a serial program.

use sysyc_ir::{Callee, FuncId, Function, Module, Op, Provenance, Table, Type, Value};

use crate::analysis::{Effects, Objects};

impl Objects {
    /// Whether a root in the function `id` may be one of them. `None` is a root that is not known.
    pub fn may_hold(&self, effects: &Effects, id: FuncId, root: Option<Op>) -> bool {
        match root {
            Some(Op::Global(global)) => self.has_global(global),
            Some(Op::Param(index)) => {
                self.unknown || self.params.contains(&index) || effects.param_may_reach(id, index, &self.globals)
            }
            Some(Op::String(_)) => false,
            Some(_) => self.unknown,
            None => !self.is_empty(),
        }
    }

    /// Returns whether that added anything.
    fn include(&mut self, other: &Objects) -> bool {
        let is_new = (other.unknown && !self.unknown)
            || !other.globals.is_subset(&self.globals)
            || !other.params.is_subset(&self.params);
        self.unknown |= other.unknown;
        self.globals.union_with(&other.globals);
        self.params.extend(&other.params);
        is_new
    }
}

pub fn contested_objects(module: &Module, effects: &Effects, provenances: &[Provenance]) -> Table<FuncId, Objects> {
    let mut work: Vec<(FuncId, Objects)> = Vec::new();
    for forked in module.function_ids().filter(|&id| effects.calls.is_forked(id)) {
        for &(id, fork) in effects.calls.call_sites(forked) {
            let site = Site { f: &module[id], id, effects, provenance: &provenances[id.index()] };
            match site.f.calls_beside(fork) {
                _ if site.f.callee(fork) != Some(Callee::Fork(forked)) => {}
                Some(calls) => {
                    work.extend(
                        calls.into_iter().flat_map(|call| [site.contest(fork, call), site.contest(call, fork)]),
                    );
                }
                None => work.push((id, Objects { unknown: true, ..Objects::default() })),
            }
        }
    }
    let mut found = Table::<FuncId, Objects>::default();
    while let Some((id, objects)) = work.pop() {
        if !found[id].include(&objects) {
            continue;
        }
        let (site, own) = (Site { f: &module[id], id, effects, provenance: &provenances[id.index()] }, &found[id]);
        for (call, callee) in site.f.all_insts().filter_map(|inst| Some((inst, site.f.callee(inst)?.function()?))) {
            let params = site.params_where(call, |root| own.may_hold(effects, id, root.map(|root| site.f.op(root))));
            work.push((callee, Objects { params: params.collect(), ..own.clone() }));
        }
    }
    found
}

/// A function that makes calls.
struct Site<'a> {
    f: &'a Function,
    id: FuncId,
    effects: &'a Effects,
    provenance: &'a Provenance,
}

impl Site<'_> {
    /// The parameters for which a call passes a pointer with such a root.
    fn params_where(&self, call: Value, is_wanted: impl Fn(Option<Value>) -> bool) -> impl Iterator<Item = u32> {
        let pointers = (0..).zip(self.f.args(call)).filter(|&(_, &arg)| self.f.ty(arg) == Type::Ptr);
        pointers.filter(move |&(_, &arg)| is_wanted(self.provenance.root(self.f, arg))).map(|(index, _)| index)
    }

    /// The function of the call `victim`, and what the call `rival` may write, as that function sees it.
    fn contest(&self, victim: Value, rival: Value) -> (FuncId, Objects) {
        let [callee, other] = [victim, rival].map(|it| self.f.callee(it).and_then(Callee::function).expect("a call"));
        let writes = &self.effects.summary(other).writes;
        let mut objects = Objects { globals: writes.globals.clone(), unknown: writes.unknown, ..Objects::default() };
        for &index in &writes.params {
            let written = self.provenance.root(self.f, self.f.arg(rival, index as usize));
            match written.map(|root| self.f.op(root)) {
                Some(Op::Global(global)) => objects.globals.grow_and_insert(global.index()),
                Some(Op::Param(param)) => match self.effects.param_globals(self.id, param) {
                    Some(globals) => objects.globals.union_with(globals),
                    None => objects.unknown = true,
                },
                Some(_) => {}
                None => objects.unknown = true,
            }
            let overlaps = |root| self.effects.may_be_same_object(self.f, self.id, root, written);
            objects.params.extend(self.params_where(victim, overlaps));
        }
        (callee, objects)
    }
}
