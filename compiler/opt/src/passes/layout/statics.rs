//! Makes globals of the large arrays of `main`, which runs once. What is known and done for globals then serves them too.

use std::collections::BTreeSet;

use sysyc_ir::{Function, Module, Value};

use crate::Context;
use crate::analysis::CallGraph;
use crate::edit::Tables;

/// A smaller array fits the first-level cache as it is.
const MIN_WORDS: u32 = 4096;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let Some(main) = module.main() else { return false };
    let min_words = if cx.options.minimum_thresholds { 32 } else { MIN_WORDS };
    let f = &module[main];
    let sized = f.used_slots().map(|(slot, address)| (address, f.slot_words()[slot.index()]));
    let large: Vec<(Value, u32)> =
        sized.filter(|&(address, words)| words >= min_words && !is_scratch(f, address)).collect();
    if large.is_empty() || !CallGraph::new(module).call_sites(main).is_empty() {
        return false;
    }
    let mut tables = Tables::new(module);
    for (address, words) in large {
        if tables.has_room(words as usize) {
            let f = &mut module[main];
            let global = tables.add_zeroed(f, "array", words);
            f.replace_uses(address, global);
        }
    }
    let changed = tables.count() > 0;
    tables.finish(module);
    changed
}

/// Whether one nest makes all use of an array. Passes that give each iteration a copy do better with such a one in the frame.
fn is_scratch(f: &Function, address: Value) -> bool {
    let loops = f.loops();
    let nests: BTreeSet<_> = f.users(address).map(|user| loops.enclosing(f.home(user)).last()).collect();
    nests.len() == 1 && !nests.contains(&None)
}
