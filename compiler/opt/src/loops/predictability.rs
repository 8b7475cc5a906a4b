//! Guesses whether a branch predictor would learn a condition.

use smallvec::{SmallVec, smallvec};
use sysyc_ir::{Function, LoopId, Loops, Op, Value};

use crate::loops::constant_step;

/// How many values behind a condition are looked at.
const BUDGET: u32 = 24;

/// Whether a condition follows the data, and not just counters and values that the loop around it leaves alone.
pub fn follows_data(f: &Function, loops: &Loops, condition: Value, around: Option<LoopId>) -> bool {
    let mut work: SmallVec<[Value; 8]> = smallvec![condition];
    for _ in 0..BUDGET {
        let Some(value) = work.pop() else { return false };
        match f.op(value) {
            Op::Const(_) => {}
            _ if around.is_some_and(|id| !loops.defines(f, id, value)) => {}
            Op::Load | Op::Call(_) | Op::Param(_) => return true,
            Op::Phi if constant_step(f, loops, value).is_none() => return true,
            Op::Phi => {}
            _ => work.extend_from_slice(f.args(value)),
        }
    }
    true
}
