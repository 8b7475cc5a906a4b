//! Follows values forwards, through their users.

use rustc_hash::FxHashSet;
use sysyc_ir::{Function, Value};

/// `seeds`, and all that depends on them through users that `follows` accepts.
pub fn dependents(
    f: &Function,
    seeds: impl IntoIterator<Item = Value>,
    follows: impl Fn(Value) -> bool,
) -> FxHashSet<Value> {
    let (mut found, mut work) = (FxHashSet::default(), Vec::from_iter(seeds));
    while let Some(value) = work.pop() {
        if found.insert(value) {
            work.extend(f.users(value).filter(|&user| follows(user)));
        }
    }
    found
}
