//! When a loop may access a word in an iteration that would have skipped it.

use sysyc_ir::{Entity, Function, GlobalId, Op, Type, Value};

use crate::analysis::{Evolution, Location, Memory};
use crate::transform::Loop;

/// A parameter that may point into more globals than this is not tested against them.
const MAX_OBJECTS: usize = 4;

/// Objects of known size that a pointer from this root is likely to lie in, each with its size in words.
pub fn possible_objects(f: &mut Function, memory: &Memory, root: Option<Value>) -> Vec<(Value, u32)> {
    let mut roots = Vec::from_iter(root);
    if let Some(Op::Param(index)) = root.map(|root| f.op(root)) {
        let globals = memory.effects.param_globals(memory.id, index).filter(|set| set.count_ones(..) <= MAX_OBJECTS);
        roots = globals.iter().flat_map(|set| set.ones()).map(|index| f.global(GlobalId::new(index))).collect();
    }
    roots.into_iter().filter_map(|root| Some((root, memory.object_words(f, root)?))).collect()
}

/// Whether a store whose condition is false may write the old value back, given that its word is inside an object.
///
/// The other core must not be writing that word. It is not if this iteration accesses the word anyway. Nor is it if
/// the conditions only test data, since a loop is split between threads only where the parts would be independent
/// with all of those true. A test of a counter may have been a loop's bound then, or may have simplified a subscript.
pub fn may_write_back(f: &Function, lp: &Loop, memory: &Memory, place: &Location, is_accessed_anyway: bool) -> bool {
    let is_alone = is_accessed_anyway || !memory.effects.calls.is_forked(memory.id) || only_tests_data(f, lp);
    is_alone && !memory.may_be_contested(f, place) && !memory.may_be_read_only(f, place.root)
}

fn only_tests_data(f: &Function, lp: &Loop) -> bool {
    let evolution = Evolution::new(f, lp);
    let is_test = |user: &Value| matches!(f.op(*user), Op::Cmp(_));
    let is_unknown = |value: Value| f.op(value) == Op::Load && f.users(value).filter(is_test).count() == 1;
    let is_data = |&value: &Value| {
        f.as_const(value).is_some() || (f.ty(value) == Type::I32 && evolution.step(f, value).is_none())
    };
    let tests_data = |inst: Value| {
        let is_from_outside =
            |&arg: &Value| f.ty(arg) == Type::I1 && f.as_const(arg).is_none() && lp.is_invariant(f, arg);
        let steers = || f.users(inst).any(|user| user != f.terminator(lp.latch));
        let compares_counter = is_test(&inst) && steers() && !f.args(inst).iter().all(is_data);
        !f.args(inst).iter().any(is_from_outside)
            && (!compares_counter || f.args(inst).iter().any(|&arg| is_unknown(arg)))
    };
    lp.insts(f).all(tests_data)
}
