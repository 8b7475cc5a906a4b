//! Trims what calls pass: a parameter that is the same constant at every call becomes that constant, and unused
//! parameters and results go. `mark_exclusive` tells the back end which array parameters overlap nothing.

use sysyc_ir::{Callee, FuncId, Function, Module, Op, Type, Value};

use crate::Context;
use crate::analysis::{CallGraph, Effects};

pub fn run(module: &mut Module, _: &mut Context) -> bool {
    let calls = CallGraph::new(module);
    let mut changed = false;
    // Callers first, so that a constant is handed down a whole chain.
    for id in calls.bottom_up().rev() {
        let sites = calls.call_sites(id);
        if !sites.is_empty() && !module[id].is_main() && !calls.is_forked(id) {
            changed |= substitute_constants(module, id, sites)
                | drop_result(module, id, sites)
                | drop_params(module, id, sites);
        }
    }
    changed
}

/// The argument, if it means the same in every function.
pub(super) fn constant_argument(f: &Function, call: Value, index: usize) -> Option<Op> {
    Some(f.op(f.arg(call, index))).filter(|op| matches!(op, Op::Const(_) | Op::Global(_)))
}

fn substitute_constants(module: &mut Module, id: FuncId, sites: &[(FuncId, Value)]) -> bool {
    let mut changed = false;
    for (index, param) in module[id].params().to_vec().into_iter().enumerate() {
        let hands_on = |&&(caller, call): &&(FuncId, Value)| caller == id && module[id].arg(call, index) == param;
        let mut passed = sites
            .iter()
            .filter(|site| !hands_on(site))
            .map(|&(caller, call)| constant_argument(&module[caller], call, index));
        let Some(constant) = passed.next().flatten().filter(|&first| passed.all(|other| other == Some(first))) else {
            continue;
        };
        let f = &mut module[id];
        changed |= f.is_used(param);
        let constant = f.leaf(constant, f.ty(param));
        f.replace_uses(param, constant);
    }
    changed
}

fn drop_params(module: &mut Module, id: FuncId, sites: &[(FuncId, Value)]) -> bool {
    let f = &module[id];
    let is_needed = |(index, &param): (usize, &Value)| {
        f.uses(param).iter().any(|used| f.callee(used.user) != Some(Callee::Func(id)) || used.index as usize != index)
    };
    let needed: Vec<bool> = f.params().iter().enumerate().map(is_needed).collect();
    if !needed.contains(&false) {
        return false;
    }
    for &(caller, call) in sites {
        let args = module[caller].args(call).iter().zip(&needed);
        let kept: Vec<Value> = args.filter(|(_, needed)| **needed).map(|(&arg, _)| arg).collect();
        module[caller].set_args(call, &kept);
    }
    module[id].retain_params(&needed);
    true
}

fn drop_result(module: &mut Module, id: FuncId, sites: &[(FuncId, Value)]) -> bool {
    let is_ignored = |&(caller, call): &(FuncId, Value)| {
        module[caller].users(call).all(|user| caller == id && module[id].op(user) == Op::Return)
    };
    if module[id].ret == Type::Void || !sites.iter().all(is_ignored) {
        return false;
    }
    let f = &mut module[id];
    f.ret = Type::Void;
    for exit in f.all_insts().filter(|&inst| f.op(inst) == Op::Return).collect::<Vec<_>>() {
        f.set_args(exit, &[]);
    }
    sites.iter().for_each(|&(caller, call)| module[caller].discard_result(call));
    true
}

/// Past this, comparing all pairs is not worth it.
const MAX_OBJECTS: usize = 200;

pub fn mark_exclusive(module: &mut Module, _: &mut Context) -> bool {
    let effects = Effects::new(module);
    let mut changed = false;
    for (id, f) in module.function_ids().zip(&mut module.functions) {
        let objects: Vec<Value> = f.used_leaves().filter(|&leaf| f.ty(leaf) == Type::Ptr).collect();
        let overlaps = |a: Value, b: Value| a != b && effects.may_be_same_object(f, id, Some(a), Some(b));
        let is_exclusive = |&&object: &&Value| {
            let is_param = matches!(f.op(object), Op::Param(_)) && objects.len() <= MAX_OBJECTS;
            is_param && !objects.iter().any(|&other| overlaps(object, other))
        };
        f.exclusive_params = objects.iter().filter(is_exclusive).copied().collect();
        changed |= !f.exclusive_params.is_empty();
    }
    changed
}
