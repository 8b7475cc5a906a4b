//! Which functions may run while the other core does.
//!
//! It follows from the forks and the calls of a module, so it cannot go stale: whatever runs between a fork and its
//! join is concurrent, and so is all that it calls in turn. Concurrent code must be free of data races, which the
//! interpreter checks. So it touches no word that the other core changes, not even with a load whose result it ignores.

use crate::{Callee, FuncId, Function, Lib, Module, Op, Table, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concurrency {
    /// The other core is idle.
    #[default]
    Serial,
    /// The other core may be at work.
    Concurrent,
}

impl Module {
    pub fn concurrency(&self) -> Table<FuncId, Concurrency> {
        let (mut found, mut work) = (Table::<FuncId, Concurrency>::default(), Vec::new());
        for id in self.function_ids() {
            let f = &self[id];
            for fork in f.all_insts().filter(|&inst| matches!(f.callee(inst), Some(Callee::Fork(_)))) {
                match f.calls_beside(fork) {
                    Some(calls) => {
                        work.extend(calls.into_iter().chain([fork]).filter_map(|it| f.callee(it)?.function()))
                    }
                    None => work.push(id),
                }
            }
        }
        while let Some(id) = work.pop() {
            if std::mem::replace(&mut found[id], Concurrency::Concurrent) == Concurrency::Serial {
                work.extend(self[id].all_insts().filter_map(|inst| self[id].callee(inst)?.function()));
            }
        }
        found
    }
}

impl Function {
    /// The calls between a fork and a join in the same block, if the main thread touches memory in no other way there.
    /// The function that forks is then not concurrent itself.
    pub fn calls_beside(&self, fork: Value) -> Option<Vec<Value>> {
        let mut calls = Vec::new();
        for inst in std::iter::successors(self.next(fork), |&inst| self.next(inst)) {
            match self.op(inst) {
                Op::Call(Callee::Lib(Lib::Join)) => return Some(calls),
                Op::Call(Callee::Func(_)) => calls.push(inst),
                op if op.is_pure() => {}
                _ => break,
            }
        }
        None
    }
}
