//! Finds objects that each iteration leaves as it found them, like the marks of a backtracking search:
//!
//! ```text
//! if (used[c] == 0) { used[c] = 1;  search(depth + 1);  used[c] = 0; }
//! ```
//!
//! A walk through each function keeps the addresses that may differ from what they held at its start. A store takes one
//! off that list if it stores a value that was loaded from there while the list was empty. It does not matter whether
//! two addresses are one word, since each must be put back. A call changes nothing, by induction over its depth.
//!
//! A function may also set its own mark, and clear it without having looked. That puts the word back on the *premise*
//! that it was clear at the call, which each caller must have just tested.
//!
//! ```text
//! walk(v) { used[v] = 1;  ...  if (used[w] == 0) walk(w);  ...  used[v] = 0; }
//! ```

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Callee, FuncId, Function, Op, Value};

use super::Scene;
use super::objects::Reach;
use crate::algebra::Linear;
use crate::analysis::{Address, Ranges};
use crate::loops::value_ranges;

/// How many instructions ahead of a call are searched for its test.
const MAX_TEST_DISTANCE: usize = 200;

/// That a word holds a constant when a function is called. The address is in that function's parameters and globals.
#[derive(PartialEq, Eq)]
struct Premise {
    address: Address,
    value: i64,
}

/// The loop, or a function that it calls.
struct Code<'a> {
    id: FuncId,
    f: &'a Function,
    blocks: Vec<Block>,
    ranges: &'a Ranges,
    reach: &'a Reach,
}

pub fn is_restored(scene: Scene, reach: &Reach) -> bool {
    let (id, blocks) = (scene.memory().id, scene.lp().blocks().to_vec());
    let own = Code { id, f: scene.f, blocks, ranges: scene.facts.ranges, reach };
    let mut premise = None;
    if !own.restores(&mut premise) || premise.is_some() {
        return false;
    }
    let ranges: Vec<Ranges> = reach.functions.iter().map(|&id| value_ranges(&scene.module[id])).collect();
    let (mut callers, mut premises) = (vec![own], FxHashMap::default());
    for (&id, ranges) in reach.functions.iter().zip(&ranges) {
        let f = &scene.module[id];
        let code = Code { id, f, blocks: f.loops().order().to_vec(), ranges, reach };
        if !code.restores(&mut premise) {
            return false;
        }
        premises.extend(premise.take().map(|premise| (id, premise)));
        callers.push(code);
    }
    callers.iter().all(|code| {
        code.blocks.iter().flat_map(|&block| code.f.insts(block)).all(|inst| {
            let Some(callee) = code.f.callee(inst).and_then(Callee::function) else { return true };
            premises.get(&callee).is_none_or(|premise| code.has_tested(inst, &scene.module[callee], premise))
        })
    })
}

impl Code<'_> {
    /// Whether nothing is changed where the blocks return, or go back to the first of them. That may rest on one premise.
    fn restores(&self, premise: &mut Option<Premise>) -> bool {
        let Code { id, f, ref blocks, ranges, reach } = *self;
        let dominators = f.dominators();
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
                let mut is_premised = || {
                    let is_clearing = changed.contains(&address)
                        && address.words.values().chain([address.base]).all(|it| f.op(it).is_leaf());
                    let needed = f
                        .as_const(stored)
                        .filter(|_| is_clearing)
                        .map(|value| Premise { address: address.clone(), value });
                    if premise.is_none() {
                        *premise = needed;
                        return premise.is_some();
                    }
                    *premise == needed
                };
                if originals.iter().any(is_put_back) || is_premised() {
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

    /// Whether the only way to the call loads the premise's word, finds its value there, and stores nothing after that.
    fn has_tested(&self, call: Value, callee: &Function, premise: &Premise) -> bool {
        let f = self.f;
        let argument = |value: Value| match callee.op(value) {
            Op::Param(index) => Some(f.arg(call, index as usize)),
            _ => None,
        };
        let mut words = Linear::constant(premise.address.words.constant);
        for &(param, factor) in &premise.address.words.terms {
            let Some(passed) = argument(param) else { return false };
            words = words.plus(&Linear::of(f, passed), factor);
        }
        let is_the_word = |load: Value| {
            let address = Address::of(f, f.arg(load, 0));
            match (callee.op(premise.address.base), argument(premise.address.base).map(|it| Address::of(f, it))) {
                (_, Some(array)) => address == Address { base: array.base, words: array.words.plus(&words, 1) },
                (name @ Op::Global(_), None) => f.op(address.base) == name && address.words == words,
                _ => false,
            }
        };
        let before = |&inst: &Value| match f.preds(f.home(inst)) {
            &[only] => f.prev(inst).or(Some(f.terminator(only))),
            _ => f.prev(inst),
        };
        let on_the_way = std::iter::successors(before(&call), before).take(MAX_TEST_DISTANCE);
        let accesses = on_the_way.filter(|&inst| self.reach.accesses.contains(&(self.id, inst)));
        let mut loads = accesses.take_while(|&inst| f.op(inst) == Op::Load);
        loads
            .any(|load| is_the_word(load) && self.ranges.at(f, load, f.home(call)).as_constant() == Some(premise.value))
    }
}
