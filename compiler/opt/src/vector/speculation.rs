//! What must be checked before a loop accesses a stream in the iterations that would have skipped it.

use sysyc_ir::{Entity, Function, GlobalId, Op, Value};

use super::body::Stream;
use super::checks::Check;
use crate::analysis::{Memory, Section};

/// A parameter that may point into more globals than this is not tested against them.
const MAX_OBJECTS: usize = 4;

/// That the stream lies inside an object, and that the other core changes none of it. `None` if that cannot be checked.
pub fn safety_checks(f: &mut Function, memory: &Memory, root: Option<Value>, stream: Stream) -> Option<Vec<Check>> {
    let objects = possible_objects(f, memory, root);
    if objects.is_empty() {
        return None;
    }
    let mut checks = vec![Check::Inside { stream: stream.clone(), objects }];
    if memory.is_contested(f, root) {
        let section = Section::all(f).into_iter().find(|section| memory.root(f, section.array) == root)?;
        checks.push(Check::Owned { stream, section });
    }
    Some(checks)
}

/// Objects of known size that a pointer from this root is likely to lie in, each with its size in words.
fn possible_objects(f: &mut Function, memory: &Memory, root: Option<Value>) -> Vec<(Value, u32)> {
    let mut roots = Vec::from_iter(root);
    if let Some(Op::Param(index)) = root.map(|root| f.op(root)) {
        let globals = memory.effects.param_globals(memory.id, index).filter(|set| set.count_ones(..) <= MAX_OBJECTS);
        roots = globals.iter().flat_map(|set| set.ones()).map(|index| f.global(GlobalId::new(index))).collect();
    }
    roots.into_iter().filter_map(|root| Some((root, memory.object_words(f, root)?))).collect()
}
