//! Removes what no effect depends on: instructions, calls that only read, and whole loops.
//! As in C11, a loop that has an exit and no effects is taken to end.

use rustc_hash::FxHashSet;
use sysyc_ir::{Function, LoopId, Op, Table, Value};

use crate::Context;
use crate::analysis::Memory;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let mut changed = sweep(f, memory);
    if remove_idle_loops(f, memory, cx) {
        sweep(f, memory);
        changed = true;
    }
    changed
}

fn sweep(f: &mut Function, memory: &Memory) -> bool {
    let mut live = Table::<Value, bool>::default();
    let unread: FxHashSet<Value> = f.used_slots().flat_map(|(_, slot)| stores_if_unread(f, slot)).flatten().collect();
    let matters = |inst| memory.has_effect(f, inst) && !unread.contains(&inst);
    let mut work: Vec<Value> = f.all_insts().filter(|&inst| f.op(inst).is_terminator() || matters(inst)).collect();
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut live[value], true) {
            work.extend(f.args(value));
        }
    }
    let dead: Vec<Value> = f.all_insts().filter(|&inst| !live[inst]).collect();
    dead.iter().for_each(|&inst| f.remove(inst));
    !dead.is_empty()
}

/// The stores to a local array, if nothing else is done with it.
fn stores_if_unread(f: &Function, slot: Value) -> Option<Vec<Value>> {
    let (mut pointers, mut stores) = (vec![slot], Vec::new());
    while let Some(pointer) = pointers.pop() {
        for user in f.users(pointer) {
            match f.op(user) {
                Op::Index(_) | Op::PtrAdd => pointers.push(user),
                Op::Store => stores.push(user),
                _ => return None,
            }
        }
    }
    Some(stores)
}

fn remove_idle_loops(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let loops = f.loops();
    let mut has_effect = Table::<LoopId, bool>::default();
    for inst in f.all_insts().filter(|&inst| memory.has_effect(f, inst)) {
        loops.innermost(f.home(inst)).inspect(|&id| has_effect[id] = true);
    }
    let mut idle = Vec::new();
    for id in loops.inner_first() {
        has_effect[id] |= loops.children(id).iter().any(|&child| has_effect[child]);
        let insts = || loops.blocks(id).iter().flat_map(|&block| f.insts(block));
        let escapes = |inst| f.users(inst).any(|user| !loops.defines(f, id, user));
        if has_effect[id] || insts().any(escapes) {
            continue;
        }
        let exits = loops.exits(f, id);
        let Some(&(from, to)) = exits.first() else {
            has_effect[id] = true;
            continue;
        };
        let agrees = |&(other, target): &_| {
            target == to && f.phis(to).all(|phi| f.incoming(phi, other) == f.incoming(phi, from))
        };
        if exits.iter().all(agrees) {
            idle.push((id, to, f.phis(to).map(|phi| (phi, f.incoming(phi, from))).collect::<Vec<_>>()));
        }
    }
    for (id, exit, passed) in &idle {
        let header = loops.header(*id);
        cx.applied(f.line(f.terminator(header)), "removed, since nothing uses what it computes");
        f.set_jump(header, *exit);
        passed.iter().for_each(|&(phi, value)| f.set_incoming(phi, header, value));
    }
    f.remove_unreachable_blocks();
    !idle.is_empty()
}
