//! What a loop reads and writes.

use sysyc_ir::{Function, Op, Value};

use crate::analysis::Memory;
use crate::loops::Loop;

/// A larger loop is not searched for writes, as every loop inside it would search it again.
const MAX_SEARCHED_SIZE: usize = 2000;

/// Whether running the loop changes nothing but its own values.
pub fn only_reads(f: &Function, memory: &Memory, lp: &Loop) -> bool {
    !lp.insts(f).any(|inst| memory.has_effect(f, inst))
}

pub fn touches_memory(f: &Function, lp: &Loop) -> bool {
    lp.insts(f).any(|inst| matches!(f.op(inst), Op::Load | Op::Store | Op::Call(_)))
}

/// The values from outside that the loop works on, apart from those with which its header phis start.
pub fn inputs<'a>(f: &'a Function, lp: &'a Loop) -> impl Iterator<Item = Value> + 'a {
    let operands = move |inst: Value| match f.op(inst) {
        _ if lp.carries(f, inst) => std::slice::from_ref(&f.args(inst)[f.pred_index(lp.header, lp.latch)]),
        _ => f.args(inst),
    };
    lp.insts(f).flat_map(operands).copied().filter(|&value| lp.is_invariant(f, value))
}

/// Whether what `readers` see in memory is sure to stay the same throughout the loop, and no timer call lies in it.
pub fn is_undisturbed(f: &Function, memory: &Memory, lp: &Loop, readers: &[Value]) -> bool {
    let disturbs = |inst| memory.is_timer(f, inst) || readers.iter().any(|&reader| memory.may_feed(f, inst, reader));
    lp.insts(f).nth(MAX_SEARCHED_SIZE).is_none()
        && !lp.insts(f).filter(|&inst| memory.has_effect(f, inst)).any(disturbs)
}

/// The loads and calls of a loop.
pub fn readers(f: &Function, lp: &Loop) -> Vec<Value> {
    lp.insts(f).filter(|&inst| matches!(f.op(inst), Op::Load | Op::Call(_))).collect()
}
