//! Partial redundancy elimination at merges: if all but one of the paths into a block have computed an expression
//! already, the last one computes it too, and a phi takes its place. No path does more work than before.
//! The idea is Morel and Renvoise's, translated through phis as in VanDrunen and Hosking's GVN-PRE.
//!
//! ```text
//! if (c) u = a * b;  v = a * b      =>      if (c) t = u = a * b; else t = a * b;  v = t
//! ```

use sysyc_ir::{Args, Block, Builder, Dominators, Function, Op, Value};

use crate::Context;

const MAX_PREDS: usize = 4;
/// How many users of an operand are searched for the expression.
const MAX_USERS: usize = 32;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let (dominators, loops) = (f.dominators(), f.loops());
    let mut changed = false;
    for &block in loops.order() {
        if !(2..=MAX_PREDS).contains(&f.preds(block).len()) {
            continue;
        }
        // Additions and the like cost less than the register that would carry them.
        let is_dear =
            |op| matches!(op, Op::Mul | Op::Div | Op::Rem | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::IntToFloat);
        // A call might be a timer's, across which nothing may move.
        let before_calls = f.body(block).take_while(|&inst| f.callee(inst).is_none());
        for inst in before_calls.filter(|&inst| is_dear(f.op(inst))).collect::<Vec<_>>() {
            let Some(found) = on_each_edge(f, &dominators, inst) else { continue };
            let preds = f.preds(block).to_vec();
            let mut missing = preds.iter().zip(&found).filter(|(_, found)| found.is_err()).map(|(&pred, _)| pred);
            let can_take_it = |pred: Block| f.succs(pred).len() == 1 && !loops.is_back_edge(pred, block);
            if !missing.next().is_none_or(can_take_it) || missing.next().is_some() {
                continue;
            }
            let (op, ty) = (f.op(inst), f.ty(inst));
            let compute = |(pred, found): (Block, Result<Value, Args>)| {
                found.unwrap_or_else(|args| Builder::at_end(f, pred).emit(op, ty, &args))
            };
            let values: Vec<Value> = preds.into_iter().zip(found).map(compute).collect();
            let phi = f.add_phi_with(block, ty, &values);
            f.replace(inst, phi);
            changed = true;
        }
    }
    changed
}

/// For each predecessor, the expression's value there, or else the operands to compute it from.
fn on_each_edge(f: &Function, dominators: &Dominators, inst: Value) -> Option<Vec<Result<Value, Args>>> {
    let block = f.home(inst);
    let translate = |pred, arg| match f.block_of(arg) == Some(block) {
        true => (f.op(arg) == Op::Phi).then(|| f.incoming(arg, pred)),
        false => Some(arg),
    };
    let search = |&pred: &Block| {
        let args: Args = f.args(inst).iter().map(|&arg| translate(pred, arg)).collect::<Option<_>>()?;
        let is_match = |&other: &Value| {
            other != inst
                && f.op(other) == f.op(inst)
                && f.args(other) == &*args
                && dominators.dominates(f.home(other), pred)
        };
        Some(f.users(args[0]).take(MAX_USERS).find(is_match).ok_or(args.clone()))
    };
    f.preds(block).iter().map(search).collect()
}
