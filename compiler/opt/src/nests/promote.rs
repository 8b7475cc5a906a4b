//! Keeps a word in a register while an innermost loop runs, if its address does not change there. This is Callahan,
//! Carr and Kennedy's scalar replacement; it finds the accumulators that moving a loop outward has made.

use sysyc_ir::{Builder, Function, Op, Value};

use super::draft::Draft;
use crate::analysis::dependence::{Access, Condition, Nest, Outlook};
use crate::analysis::is_covered_by;
use crate::transform::{Loop, Variable};

pub fn promote(draft: &mut Draft, nest: &Nest) {
    for lp in nest.loops[1..].iter().filter(|lp| lp.is_innermost() && lp.exits.len() == 1) {
        let mut left: Vec<&Access> = nest.accesses.iter().filter(|access| lp.contains(access.block)).collect();
        let all = left.clone();
        while let Some(&first) = left.first() {
            let is_same = |access: &&Access| (access.base, &access.words) == (first.base, &first.words);
            let (group, others): (Vec<&Access>, Vec<&Access>) = all.iter().copied().partition(is_same);
            left.retain(|access| !is_same(access));
            let access_of = |access: &Access| draft.f.access(access.inst).expect("a load or store");
            let (pointer, ty) = access_of(first);
            let is_unfit = |access: &&Access| access_of(access).1 != ty || draft.may_write_constant(access);
            if !lp.is_invariant(draft.f, pointer) || group.iter().any(is_unfit) {
                continue;
            }
            let is_written = group.iter().any(|access| access.is_store);
            let rivals = others.iter().filter(|other| is_written || other.is_store);
            let is_alone = Condition::all(rivals.map(|other| nest.never_meet(first, other, lp)));
            // The first one's pointer serves for all.
            let alike = group.iter().filter(|access| is_covered_by(draft.f, first.inst, access.inst));
            let is_safe = alike.map(|access| draft.is_safe_ahead_of(nest, access, lp)).reduce(Condition::or);
            let condition = is_alone.and(is_safe.unwrap_or(Condition::NEVER));
            if nest.outlook(&condition) == Outlook::Likely && draft.require(condition) {
                keep_in_register(draft.f, lp, &group.iter().map(|access| access.inst).collect::<Vec<_>>());
            }
        }
    }
}

/// `accesses` are in the order of the loop's blocks.
fn keep_in_register(f: &mut Function, lp: &Loop, accesses: &[Value]) {
    let ((pointer, ty), preheader) = (f.access(accesses[0]).expect("a load or store"), lp.preheader(f));
    let mut accesses = accesses.to_vec();
    if accesses.iter().any(|&inst| f.op(inst) == Op::Store) {
        // The exit stores what it would have loaded, and that load is replaced with the rest.
        let start = f.first_non_phi(lp.exits[0].1);
        let mut b = Builder::before(f, start);
        accesses.push(b.load(ty, pointer));
        b.store(accesses[accesses.len() - 1], pointer);
    }
    let mut variable = Variable::new(ty);
    variable.define(preheader, Builder::at_end(f, preheader).load(ty, pointer));
    variable.replace_accesses(f, &accesses);
}
