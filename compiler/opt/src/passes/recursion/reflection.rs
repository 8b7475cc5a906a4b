//! Removes the recursion from a function that answers a negative float by calling itself with its negation, as sines,
//! exponentials and error functions do. That call cannot take the same branch again, so one level is all there is.
//!
//! ```text
//! f(x) { if (x < 0) return W(f(-x));  B(x) }      =>      f(x) { r = B(x < 0 ? -x : x);  return x < 0 ? W(r) : r }
//! ```

use sysyc_ir::{Block, Builder, FCond, Function, Op, Value, eval};

use super::shape::{Continuation, blocks_from, is_passed_on};
use crate::Context;
use crate::analysis::Memory;
use crate::edit::{gather_returns, self_calls};

struct Reflection {
    /// The entry's test, and where it leads if it fails.
    is_negative: Value,
    otherwise: Block,
    param: Value,
    negation: Value,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let &[call] = self_calls(f, memory.id).as_slice() else { return false };
    let Some(Reflection { is_negative, otherwise, param, negation }) = Reflection::of(f, call) else { return false };
    cx.applied(f.line(call), "recursion on the negated argument removed");
    let (entry, after) = (f.entry(), f.split_block(f.next(call).expect("a call is no terminator")));
    let (rest, body) = (blocks_from(f, after), blocks_from(f, otherwise));
    let work = Continuation::copy(f, &rest, Default::default());
    f.set_return(work.end, work.result);

    f.set_jump(entry, otherwise);
    f.move_before(negation, is_negative);
    let argument = Builder::at_end(f, entry).select(is_negative, negation, param);
    f.replace_uses_where(param, argument, |f, used| body.contains(&f.home(used.user)));

    let ((bottom, result), leave) = (gather_returns(f, &body), f.add_block());
    f.set_branch(bottom, is_negative, work.blocks[0], leave);
    f.set_return(leave, result);
    result.inspect(|&result| f.replace_uses(call, result));
    f.remove_unreachable_blocks();
    true
}

impl Reflection {
    fn of(f: &Function, call: Value) -> Option<Reflection> {
        let (is_negative, arm, otherwise) = f.branch(f.entry())?;
        let (param, limit) = f.as_binary(is_negative, Op::FCmp(FCond::Lt))?;
        let Op::Param(position) = f.op(param) else { return None };
        let negation = f.arg(call, position as usize);
        let constant = |value| f.as_const(value).map(eval::float_of);
        let negates = match (f.op(negation), f.args(negation)) {
            (Op::FNeg, &[x]) => x == param,
            (Op::FSub, &[zero, x]) => x == param && constant(zero) == Some(0.0),
            _ => false,
        };
        // Then the negation is positive, and so not below the limit.
        let turns_back = negates && constant(limit)? <= 0.0;
        let comes_first = f.body(f.entry()).eq([is_negative])
            && f.uses(is_negative).len() == 1
            && f.preds(arm).len() == 1
            && f.insts(arm).take(2).eq([negation, call]);
        let keeps_others = (0..f.params().len()).all(|at| at == position as usize || is_passed_on(f, &[call], at));
        // The two levels would share one frame.
        let has_arrays = f.used_slots().next().is_some();
        let returns = |start| blocks_from(f, start).into_iter().any(|block| f.op(f.terminator(block)) == Op::Return);
        (turns_back && comes_first && keeps_others && !has_arrays && returns(arm) && returns(otherwise))
            .then_some(Reflection { is_negative, otherwise, param, negation })
    }
}
