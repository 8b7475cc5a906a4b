//! Finds objects that each iteration leaves as it found them, like the marks of a backtracking search:
//!
//! ```text
//! if (used[c] == 0) { used[c] = 1;  search(depth + 1);  used[c] = 0; }
//! ```
//!
//! A walk through each function keeps the addresses that may differ from what they held at its start. A store takes one
//! off that list if it stores a value that was loaded from there while the list was empty. It does not matter whether
//! two addresses are one word, since each must be put back. A call changes nothing, by induction over its depth.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, FuncId, Op, Value};

use super::Scene;
use super::objects::Reach;
use crate::analysis::{Address, Ranges};
use crate::loops::value_ranges;

pub fn is_restored(scene: Scene, reach: &Reach) -> bool {
    restores(scene, scene.memory().id, scene.lp().blocks(), scene.facts.ranges, reach)
        && reach.functions.iter().all(|&id| {
            let f = &scene.module[id];
            restores(scene, id, f.loops().order(), &value_ranges(f), reach)
        })
}

/// Whether nothing is changed where the blocks return, or go back to the first of them.
fn restores(scene: Scene, id: FuncId, blocks: &[Block], ranges: &Ranges, reach: &Reach) -> bool {
    let (f, dominators) = (&scene.module[id], scene.module[id].dominators());
    let mut changed_at: FxHashMap<Block, BTreeSet<Address>> = [(blocks[0], BTreeSet::new())].into_iter().collect();
    let mut originals: Vec<(Address, Value)> = Vec::new();
    for &block in blocks {
        let Some(mut changed) = changed_at.get(&block).cloned() else { return false };
        for inst in f.insts(block).filter(|&inst| reach.accesses.contains(&(id, inst))) {
            let Some((pointer, _)) = f.access(inst) else { return false };
            let address = Address::of(f, pointer);
            if f.op(inst) == Op::Load {
                originals.extend(changed.is_empty().then_some((address, inst)));
                continue;
            }
            let stored = f.arg(inst, 0);
            let is_put_back = |(place, load): &(Address, Value)| {
                let is_tested =
                    || ranges.at(f, *load, block).as_constant().is_some_and(|it| f.as_const(stored) == Some(it));
                *place == address && dominators.dominates(f.home(*load), block) && (stored == *load || is_tested())
            };
            if originals.iter().any(is_put_back) {
                changed.remove(&address)
            } else {
                changed.insert(address)
            };
        }
        let agrees = |succ: &Block| *changed_at.entry(*succ).or_insert_with(|| changed.clone()) == changed;
        if !f.succs(block).iter().all(agrees) || (f.succs(block).is_empty() && !changed.is_empty()) {
            return false;
        }
    }
    true
}
