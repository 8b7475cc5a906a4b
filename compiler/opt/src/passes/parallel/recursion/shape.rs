//! Finds the two calls of a divide and conquer. `tail-recursion` may have made a loop of the second, which is undone.
//! Either may stand under a test of its own, as in `if (lo < j) sort(lo, j); if (i < hi) sort(i, hi);`.

use sysyc_ir::{Builder, Callee, FuncId, Function, Op, Type, Value};

use crate::edit::self_calls;
use crate::loops::{Loop, value_ranges};

const MAX_SIZE: usize = 500;

pub struct Shape {
    /// A copy of the function, which calls the original. It does the same if each call is made only when its test says.
    pub f: Function,
    /// All its calls of the original. The second comes right after the first, and does not use its result.
    pub calls: [Value; 2],
    pub tests: [Option<Test>; 2],
}

/// A comparison, and the outcome for which a call is made.
pub type Test = (Value, bool);

impl Shape {
    pub fn of(original: &Function, id: FuncId) -> Option<Shape> {
        let mut f = original.all_insts().nth(MAX_SIZE).is_none().then(|| original.clone())?;
        if let [call] = *self_calls(&f, id) {
            restore_tail_call(&mut f, id, call)?;
        }
        let calls @ [first, second] = <[Value; 2]>::try_from(self_calls(&f, id)).ok()?;
        let tests = if f.home(first) == f.home(second) { [None; 2] } else { calls.map(|call| lift(&mut f, call)) };
        (f.home(first) == f.home(second) && f.loops().block_depth(f.home(first)) == 0).then_some(())?;
        // What lies between them moves ahead of the first or, if it needs that one's result, behind the second.
        let (mut late, rest) = (vec![first], f.next(second)?);
        let between = std::iter::successors(f.next(first), |&inst| f.next(inst)).take_while(|&inst| inst != second);
        for inst in between.collect::<Vec<_>>() {
            f.op(inst).is_pure().then_some(())?;
            let is_late = f.args(inst).iter().any(|arg| late.contains(arg));
            late.extend(is_late.then_some(inst));
            f.move_before(inst, if is_late { rest } else { first });
        }
        f.args(second).iter().all(|arg| !late.contains(arg)).then_some(Shape { f, calls, tests })
    }
}

/// Takes a call without a result out of an `if` that holds nothing else, and gives the test.
fn lift(f: &mut Function, call: Value) -> Option<Test> {
    let arm = f.home(call);
    let &[head] = f.preds(arm) else { return None };
    let (test, if_true, if_false) = f.branch(head).filter(|it| matches!(f.op(it.0), Op::Cmp(_)) && it.1 != it.2)?;
    let other = if if_true == arm { if_false } else { if_true };
    let only_returns = |block| f.insts(block).all(|inst| matches!(f.op(inst), Op::Return | Op::Phi));
    let rejoins = match f.succs(arm) {
        [] => only_returns(other),
        succs => succs == [other] && f.phis(other).next().is_none(),
    };
    (f.ret == Type::Void && rejoins && f.body(arm).all(|inst| inst == call || f.op(inst).is_pure())).then_some(())?;
    f.set_jump(head, arm);
    f.remove_unreachable_blocks();
    f.merge_into_pred(arm);
    if f.succs(head) == [other] && f.preds(other) == [head] {
        f.merge_into_pred(other);
    }
    Some((test, if_true == arm))
}

/// Going round the loop that holds the call is the same as calling the function anew, if all that comes before the
/// loop is pure and each of its phis starts as a parameter that has no other use.
fn restore_tail_call(f: &mut Function, id: FuncId, call: Value) -> Option<()> {
    let loops = Loop::all(f);
    let lp = loops.around(f.home(call)).next()?;
    let (entry, ranges) = (f.entry(), value_ranges(f));
    let is_quiet = |inst| f.op(inst).is_pure() || f.op(inst) == Op::Jump;
    (lp.preheader(f) == entry && f.insts(entry).all(is_quiet)).then_some(())?;
    let (mut args, phis) = (f.params().to_vec(), f.phi_list(lp.header));
    let params: Vec<Value> = phis.iter().map(|&phi| lp.initial(f, phi)).collect();
    for (&phi, &param) in phis.iter().zip(&params) {
        let Op::Param(index) = f.op(param) else { return None };
        (f.has_one_use(param) && f.ty(param) != Type::Ptr).then_some(())?;
        args[index as usize] = lp.next(f, phi);
        if f.ty(param) == Type::I32 {
            f.set_known_range(param, ranges.of(f, phi).as_known());
        }
    }
    // A local array would be another one in the new call.
    f.used_slots().next().is_none().then_some(())?;
    let (ty, latch) = (f.ret, if f.succs(lp.latch).len() == 1 { lp.latch } else { f.split_edge(lp.latch, lp.header) });
    let result = Builder::at_end(f, latch).call(Callee::Func(id), ty, &args);
    f.set_return(latch, (ty != Type::Void).then_some(result));
    phis.iter().zip(params).for_each(|(&phi, param)| f.replace(phi, param));
    if f.preds(latch) == [f.home(call)] && f.succs(f.home(call)).len() == 1 {
        f.merge_into_pred(latch);
    }
    Some(())
}
