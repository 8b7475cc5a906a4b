//! Keeps a place in memory in a register across a loop: loaded before it, stored at its exits.
//! After Cooper and Lu, "Register Promotion in C Programs".
//!
//! Nothing else in the loop may touch the place, and it must be safe to access even if the loop never does.

use sysyc_ir::{Block, Builder, Function, Op, Type, Value};

use crate::Context;
use crate::analysis::{Alias, Evolution, Location, Memory, Speculation};
use crate::transform::{Loop, Variable};

/// Each candidate is compared with every access.
const MAX_ACCESSES: usize = 300;
const MAX_PROMOTED: usize = 12;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let speculation = Speculation::new(memory);
    let mut changed = false;
    // Outer loops first, so that a place stays in its register for as long as it can.
    for lp in Loop::all(f).iter().rev() {
        let touches_memory = |&inst: &Value| f.access(inst).is_some() || f.callee(inst).is_some();
        let accesses: Vec<_> =
            lp.insts(f).filter(touches_memory).map(|inst| (inst, memory.location(f, inst))).collect();
        if accesses.len() > MAX_ACCESSES || accesses.iter().any(|&(inst, _)| memory.is_timer(f, inst)) {
            continue;
        }
        let evolution = Evolution::new(f, lp);
        let mut promoted = 0;
        for (store, place) in &accesses {
            let is_candidate =
                f.block_of(*store).is_some() && f.op(*store) == Op::Store && lp.is_invariant(f, f.arg(*store, 1));
            let Some(place) = place.as_ref().filter(|_| is_candidate && promoted < MAX_PROMOTED) else { continue };
            let Some(group) = sole_accesses(f, memory, &evolution, &accesses, place, f.ty(f.arg(*store, 0))) else {
                continue;
            };
            let certain = group.iter().copied().filter(|&inst| lp.runs_before_any_exit(f.home(inst)));
            if speculation.is_safe(f, *store, lp.preheader(f), certain) && !memory.may_be_read_only(f, place.root) {
                promote(f, lp, f.arg(*store, 1), f.ty(f.arg(*store, 0)), &group);
                promoted += 1;
            }
        }
        if promoted > 0 {
            cx.applied(lp.line(f), "memory kept in registers across the loop");
            changed = true;
        }
    }
    changed
}

/// The loads and stores of the place, in order, if nothing else may touch it.
fn sole_accesses(
    f: &Function,
    memory: &Memory,
    evolution: &Evolution,
    all: &[(Value, Option<Location>)],
    place: &Location,
    ty: Type,
) -> Option<Vec<Value>> {
    let mut group = Vec::new();
    for (inst, other) in all.iter().filter(|(inst, _)| f.block_of(*inst).is_some()) {
        match other.as_ref().map(|other| memory.alias(f, place, other)) {
            Some(Alias::Must) if f.access(*inst)?.1 == ty => group.push(*inst),
            Some(Alias::No) => {}
            Some(Alias::May) if evolution.avoids(f, *inst, place) => {}
            None if !memory.may_read(f, *inst, place.root) && !memory.may_write(f, *inst, place.root) => {}
            _ => return None,
        }
    }
    Some(group)
}

/// `group` lists all loads and stores of the place in the loop, in order.
pub fn promote(f: &mut Function, lp: &Loop, pointer: Value, ty: Type, group: &[Value]) {
    let mut exits: Vec<Block> = lp.exits.iter().map(|&(_, to)| to).collect();
    exits.sort_unstable();
    exits.dedup();
    let preheader = lp.preheader(f);
    let first = Builder::at_end(f, preheader).load(ty, pointer);
    // Each exit stores what it would have loaded, and that load is rewritten with the rest.
    let mut accesses = group.to_vec();
    for exit in exits {
        let start = f.first_non_phi(exit);
        let b = &mut Builder::before(f, start);
        let last = b.load(ty, pointer);
        b.store(last, pointer);
        accesses.push(last);
    }
    let mut variable = Variable::new(ty);
    variable.define(preheader, first);
    variable.replace_accesses(f, &accesses);
}
