//! Guesses whether a branch predictor would learn a condition.

use smallvec::{SmallVec, smallvec};
use sysyc_ir::{Function, LoopId, Loops, Op, Value};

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
            Op::Phi if !is_counter(f, value) => return true,
            Op::Phi => {}
            _ => work.extend_from_slice(f.args(value)),
        }
    }
    true
}

fn is_counter(f: &Function, phi: Value) -> bool {
    let is_step = |&next: &Value| f.as_binary_const(next, Op::Add).is_some_and(|(base, _)| base == phi);
    f.args(phi).iter().any(is_step) && f.args(phi).len() == 2 && !f.args(phi).contains(&phi)
}
