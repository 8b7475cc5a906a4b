//! Finds and redirects calls.

use sysyc_ir::{Block, Callee, FuncId, Function, Op, Type, Value};

pub fn self_calls(f: &Function, id: FuncId) -> Vec<Value> {
    f.all_insts().filter(|&inst| f.callee(inst) == Some(Callee::Func(id))).collect()
}

pub fn retarget(f: &mut Function, call: Value, callee: FuncId) {
    let args = f.args(call).to_vec();
    f.rewrite(call, Op::Call(Callee::Func(callee)), &args);
}

/// Sends the returns among `blocks` to a new block without a terminator, and gives that and the returned value.
pub fn gather_returns(f: &mut Function, blocks: &[Block]) -> (Block, Option<Value>) {
    let end = f.add_block();
    let mut results = Vec::new();
    for &block in blocks {
        if f.op(f.terminator(block)) == Op::Return {
            results.extend_from_slice(f.args(f.terminator(block)));
            f.set_jump(block, end);
        }
    }
    (end, (f.ret != Type::Void).then(|| f.add_phi_with(end, f.ret, &results)))
}
