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
    /// The other core may be running this same function, on the same arrays, but nothing else.
    BesideItself,
    /// The other core may be running any function that is not serial.
    BesideAny,
}

impl Module {
    pub fn concurrency(&self) -> Table<FuncId, Concurrency> {
        let mut found = Table::<FuncId, Concurrency>::default();
        let mut beside_any = Vec::new();
        for id in self.function_ids() {
            let f = &self[id];
            for inst in f.all_insts() {
                let Some(Callee::Fork(forked)) = f.callee(inst) else { continue };
                if only_repeats_until_join(f, inst, forked) {
                    if found[forked] == Concurrency::Serial {
                        found[forked] = Concurrency::BesideItself;
                        beside_any.extend(callees(&self[forked]));
                    }
                } else {
                    beside_any.push(id);
                }
            }
        }
        while let Some(id) = beside_any.pop() {
            if found[id] != Concurrency::BesideAny {
                found[id] = Concurrency::BesideAny;
                beside_any.extend(callees(&self[id]));
            }
        }
        found
    }
}

fn callees(f: &Function) -> impl Iterator<Item = FuncId> {
    f.all_insts().filter_map(|inst| f.callee(inst)?.function())
}

/// Whether, up to a join in the same block, the main thread only calls the forked function on the same arrays.
fn only_repeats_until_join(f: &Function, fork: Value, forked: FuncId) -> bool {
    let arrays = |call: Value| f.args(call).iter().map(|&pointer| without_subscripts(f, pointer));
    for inst in std::iter::successors(f.next(fork), |&inst| f.next(inst)) {
        match f.op(inst) {
            Op::Call(Callee::Lib(Lib::Join)) => return true,
            Op::Call(Callee::Func(id)) if id == forked && arrays(inst).eq(arrays(fork)) => {}
            op if op.is_pure() => {}
            _ => return false,
        }
    }
    false
}

fn without_subscripts(f: &Function, mut pointer: Value) -> Value {
    while matches!(f.op(pointer), Op::Index(_) | Op::PtrAdd) {
        pointer = f.arg(pointer, 0);
    }
    pointer
}
