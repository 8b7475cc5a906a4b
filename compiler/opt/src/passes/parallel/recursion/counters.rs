//! Global ints that a recursion only adds to, such as a count of comparisons. The worker adds to a copy that starts as
//! zero, and the copy is added to the global after the join.
//!
//! Each value that comes from such a global is its first value plus something that does not depend on that, and nothing
//! looks at any of them. So a call adds the same amount, modulo 2^32, whatever the global holds.

use sysyc_ir::{Builder, Function, GlobalId, Module, Op, Type, Value};

use crate::analysis::dependents;
use crate::edit::Tables;
use crate::passes::parallel::private::Private;

/// The function must call only itself and pure functions.
pub fn counters(module: &Module, f: &Function) -> Vec<GlobalId> {
    let counter = |leaf| match f.op(leaf) {
        Op::Global(id) if module[id].words == 1 && is_only_added_to(f, leaf) => Some(id),
        _ => None,
    };
    let found: Vec<GlobalId> = f.used_leaves().filter_map(counter).collect();
    if Tables::new(module).has_room(Private::room(found.iter().map(|_| 1))) { found } else { Vec::new() }
}

fn is_only_added_to(f: &Function, global: Value) -> bool {
    let loads = f.users(global).filter(|&user| f.op(user) == Op::Load);
    let web = dependents(f, loads.collect::<Vec<_>>(), |_| true);
    let is_step = |&inst: &Value| {
        let is_linked: Vec<bool> = f.args(inst).iter().map(|arg| web.contains(arg)).collect();
        match (f.op(inst), is_linked.as_slice()) {
            (Op::Load, [false]) => f.ty(inst) == Type::I32,
            (Op::Add, [true, false] | [false, true]) | (Op::Sub, [true, false]) => true,
            (Op::Select, [false, true, true]) => true,
            (Op::Phi, all) => !all.contains(&false),
            (Op::Store, [true, false]) => f.arg(inst, 1) == global,
            _ => false,
        }
    };
    web.iter().all(is_step)
        && f.users(global).all(|user| web.contains(&user))
        && f.users(global).any(|user| f.op(user) == Op::Store)
}

/// Each counter, with the table that holds the worker's copy.
pub struct Sums(Vec<(GlobalId, Private)>);

impl Sums {
    /// Adds the copies, and makes the worker's function use them.
    pub fn add(module: &mut Module, counters: &[GlobalId], worker: &mut Function) -> Sums {
        let mut tables = Tables::new(module);
        let mut add = |id: GlobalId| Private::add(&mut tables, &module[id].name, 1, &[]);
        let copies: Vec<_> = counters.iter().map(|&id| (id, add(id))).collect();
        tables.finish(module);
        for &(id, table) in &copies {
            let global = worker.global(id);
            // A part of a sum may lie outside of the range that was found for the whole.
            for user in worker.users(global).filter(|&user| worker.op(user) == Op::Load).collect::<Vec<_>>() {
                worker.set_known_range(user, None);
            }
            table.replace(worker, global);
        }
        Sums(copies)
    }

    /// Also leaves the copies as zeros for the next fork.
    pub fn emit_merge(&self, b: &mut Builder) {
        for &(id, table) in &self.0 {
            let (global, copy, zero) = (b.f.global(id), table.emit_start(b), b.f.int(0));
            let [own, other] = [global, copy].map(|word| b.load(Type::I32, word));
            let sum = b.add(own, other);
            b.store(sum, global);
            b.store(zero, copy);
        }
    }
}
