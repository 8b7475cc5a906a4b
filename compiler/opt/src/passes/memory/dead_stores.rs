//! Removes a store if every path from it overwrites the place, or ends its lifetime, before anything may read it.
//!
//! ```text
//! *p = x;  ...;  *p = y      =>      ...;  *p = y
//! ```

use rustc_hash::FxHashSet;
use sysyc_ir::{Function, Op, Table, Value};

use crate::Context;
use crate::analysis::{Alias, Location, Memory};

/// Instructions that the search from one store may pass.
const BUDGET: u32 = 160;

pub fn run(f: &mut Function, memory: &Memory, _: &mut Context) -> bool {
    let mut places = Table::<Value, Option<Location>>::default();
    f.all_insts().for_each(|inst| places[inst] = memory.location(f, inst));
    let mut changed = false;
    for store in f.all_insts().filter(|&inst| f.op(inst) == Op::Store).collect::<Vec<_>>() {
        if is_dead(f, memory, &places, store) {
            f.remove(store);
            changed = true;
        }
    }
    changed
}

fn is_dead(f: &Function, memory: &Memory, places: &Table<Value, Option<Location>>, store: Value) -> bool {
    let Some(place) = &places[store] else { return false };
    let ends_with_call = f.is_main() && memory.effects.calls.call_sites(memory.id).is_empty()
        || place.root.is_some_and(|root| matches!(f.op(root), Op::Slot(_)));
    let loops = f.loops();
    let mut seen = FxHashSet::default();
    let mut work: Vec<Value> = f.next(store).into_iter().collect();
    for _ in 0..BUDGET {
        let Some(inst) = work.pop() else { return true };
        match (f.op(inst), places[inst].as_ref().map(|other| memory.alias(f, place, other))) {
            (Op::Store, Some(Alias::Must)) => continue,
            (Op::Load, Some(Alias::Must | Alias::May)) => return false,
            (Op::Call(_), _) if memory.may_read(f, inst, place.root) => return false,
            (Op::Return, _) if !ends_with_call => return false,
            _ => work.extend(f.next(inst)),
        }
        let block = f.home(inst);
        for &succ in f.succs(block).iter().filter(|_| f.op(inst).is_terminator()) {
            // In the next iteration, the same subscripts name another place.
            if loops.is_back_edge(block, succ) {
                return false;
            }
            work.extend(seen.insert(succ).then(|| f.first_non_phi(succ)));
        }
    }
    false
}
