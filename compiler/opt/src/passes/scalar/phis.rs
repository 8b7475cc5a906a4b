//! Removes groups of phis that only pass one value round among themselves, which no look at a single phi can see.
//!
//! It assumes at first that back edges bring nothing new, and sweeps until that assumption is borne out, like
//! Simpson's reverse-postorder value numbering. Phis of one block that always hold the same value are then merged,
//! by Alpern, Wegman and Zadeck's partition refinement.

use rustc_hash::FxHashMap;
use sysyc_ir::{Args, Function, Op, Table, Value};

use crate::Context;

/// Each level of nesting takes up to two.
const MAX_SWEEPS: u32 = 24;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let phis: Vec<Value> = f.loops().order().iter().flat_map(|&block| f.phis(block)).collect();
    let mut sources = Table::<Value, Option<Value>>::default();
    let has_settled = (0..MAX_SWEEPS).any(|_| !sweep(f, &phis, &mut sources));
    let redundant = |&phi: &Value| Some((phi, sources[phi].filter(|&source| has_settled && source != phi)?));
    let replacements: Vec<(Value, Value)> = phis.iter().filter_map(redundant).collect();
    replacements.iter().for_each(|&(phi, source)| f.replace(phi, source));
    // A select is a merge too, and may lie on the way round.
    let remaining: Vec<Value> = f.all_insts().filter(|&inst| matches!(f.op(inst), Op::Phi | Op::Select)).collect();
    merge_twins(f, &remaining) || !replacements.is_empty()
}

fn merge_twins(f: &mut Function, phis: &[Value]) -> bool {
    // Each phi's class is named by its first member. All of one block and kind start out together.
    let mut leaders = Table::<Value, Option<Value>>::default();
    for round in 0..MAX_SWEEPS {
        let mut classes = FxHashMap::default();
        let mut refine = |&phi: &Value| {
            let operands = f.args(phi).iter().filter(|_| round > 0).map(|&arg| leaders[arg].unwrap_or(arg));
            *classes.entry((f.home(phi), f.op(phi), f.ty(phi), leaders[phi], operands.collect::<Args>())).or_insert(phi)
        };
        let refined: Vec<(Value, Value)> = phis.iter().map(|phi| (*phi, refine(phi))).collect();
        if refined.iter().all(|&(phi, leader)| leaders[phi] == Some(leader)) {
            let twins = refined.into_iter().filter(|(phi, leader)| phi != leader);
            return twins.map(|(phi, leader)| f.replace(phi, leader)).count() > 0;
        }
        refined.into_iter().for_each(|(phi, leader)| leaders[phi] = Some(leader));
    }
    false
}

/// Gives each phi the one source of its operands, or else itself. Returns whether any changed.
fn sweep(f: &Function, phis: &[Value], sources: &mut Table<Value, Option<Value>>) -> bool {
    let mut changed = false;
    for &phi in phis {
        let source_of = |&arg: &Value| if f.op(arg) == Op::Phi { sources[arg] } else { Some(arg) };
        let mut arriving = f.args(phi).iter().filter_map(source_of).filter(|&source| source != phi);
        let only = arriving.next().filter(|&first| arriving.all(|other| other == first));
        let source = Some(only.unwrap_or(phi));
        changed |= std::mem::replace(&mut sources[phi], source) != source;
    }
    changed
}
