//! Finds accumulators: ints that a piece of code only adds to or scales, and on which nothing else in it depends.

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Function, Op, Type, Value};

/// Every value is `weight * accumulator + rest`, where neither the rest nor any branch depends on the accumulator.
pub struct Weights(FxHashMap<Value, i32>);

impl Weights {
    /// `blocks` lists definitions before uses. What is returned, and what a phi `accumulator` is given next, is for
    /// the caller to check. A call for which `passed_through` names an argument gives that plus something else.
    pub fn new(
        f: &Function,
        accumulator: Value,
        blocks: &[Block],
        passed_through: impl Fn(Value) -> Option<usize>,
    ) -> Option<Weights> {
        if f.ty(accumulator) != Type::I32 {
            return None;
        }
        let mut weights = Weights([(accumulator, 1)].into_iter().collect());
        let insts = || blocks.iter().flat_map(|&block| f.insts(block)).filter(|&inst| inst != accumulator);
        for inst in insts() {
            let of = |at: usize| weights.of(f.arg(inst, at));
            let mut weighted = (0..f.args(inst).len()).filter(|&at| of(at) != 0);
            let Some(first) = weighted.next() else { continue };
            let weight = match f.op(inst) {
                Op::Phi => of(first),
                Op::Add => of(0).wrapping_add(of(1)),
                Op::Sub => of(0).wrapping_sub(of(1)),
                Op::Mul | Op::Shl => {
                    let by = f.as_const(f.arg(inst, 1))? as i32;
                    if f.op(inst) == Op::Mul { of(0).wrapping_mul(by) } else { of(0).wrapping_shl(by as u32) }
                }
                Op::Select if of(1) == of(2) => of(1),
                Op::Return => 0,
                Op::Call(_) if passed_through(inst) == Some(first) && weighted.next().is_none() => of(first),
                _ => return None,
            };
            weights.0.insert(inst, weight);
        }
        let agrees = |phi: Value| f.args(phi).iter().all(|&arg| weights.of(arg) == weights.of(phi));
        insts().filter(|&inst| f.op(inst) == Op::Phi).all(agrees).then_some(weights)
    }

    pub fn of(&self, value: Value) -> i32 {
        self.0.get(&value).copied().unwrap_or(0)
    }
}
