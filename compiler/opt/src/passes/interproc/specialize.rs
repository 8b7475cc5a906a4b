//! Copies a function for the constants that some of its calls pass, where those would decide a branch or a divisor,
//! or where naming the arrays would tell parameters apart. After Cooper, Hall and Kennedy's procedure cloning.

use std::collections::BTreeMap;

use sysyc_ir::{Callee, FuncId, Function, Module, Op, Type, Value};

use super::arguments::constant_argument;
use super::size;
use crate::Context;
use crate::analysis::Effects;

const MAX_SIZE: usize = 500;
const MAX_COPIES: usize = 4;
/// Instructions that one run may add.
const BUDGET: usize = 4000;

/// The constant for each of some parameters.
type Signature = Vec<(usize, Op)>;

pub fn run(module: &mut Module, _: &mut Context) -> bool {
    let effects = Effects::new(module);
    let mut spent = 0;
    for id in effects.calls.bottom_up().rev() {
        let f = &module[id];
        let repeats = f.loops().count() > 0 || effects.calls.is_recursive(id);
        if !repeats || size(f) > MAX_SIZE {
            continue;
        }
        let wanted: Vec<usize> =
            (0..f.params().len()).filter(|&index| is_worth_fixing(f, id, &effects, index)).collect();
        let mut groups: BTreeMap<Signature, Vec<(FuncId, Value)>> = BTreeMap::new();
        for &(caller, call) in effects.calls.call_sites(id).iter().filter(|site| site.0 != id) {
            let constants =
                wanted.iter().filter_map(|&index| Some((index, constant_argument(&module[caller], call, index)?)));
            groups.entry(constants.collect()).or_default().push((caller, call));
        }
        // With one group, `arguments` does it without a copy.
        if !(2..=MAX_COPIES).contains(&groups.len()) {
            continue;
        }
        for (signature, sites) in groups.into_iter().filter(|(signature, _)| !signature.is_empty()) {
            if spent < BUDGET {
                spent += size(&module[id]);
                specialize(module, id, &signature, &sites);
            }
        }
    }
    spent > 0
}

fn is_worth_fixing(f: &Function, id: FuncId, effects: &Effects, index: usize) -> bool {
    let param = f.params()[index];
    let mut own_calls = effects.calls.call_sites(id).iter().filter(|site| site.0 == id);
    let helps = match f.ty(param) {
        Type::Ptr => f.params().iter().any(|&other| {
            other != param && f.ty(other) == Type::Ptr && effects.may_be_same_object(f, id, Some(param), Some(other))
        }),
        _ => f.uses(param).iter().any(|used| match f.op(used.user) {
            Op::Div | Op::Rem => used.index == 1,
            op => matches!(op, Op::Cmp(_)),
        }),
    };
    helps && own_calls.all(|&(_, call)| f.arg(call, index) == param)
}

fn specialize(module: &mut Module, id: FuncId, signature: &Signature, sites: &[(FuncId, Value)]) {
    let copy_id = module.add_function(module[id].clone());
    let copy = &mut module[copy_id];
    for &(index, constant) in signature {
        let param = copy.params()[index];
        let constant = copy.leaf(constant, copy.ty(param));
        copy.replace_uses(param, constant);
    }
    let own_calls: Vec<_> = copy.all_insts().filter(|&inst| copy.callee(inst) == Some(Callee::Func(id))).collect();
    for (caller, call) in own_calls.into_iter().map(|call| (copy_id, call)).chain(sites.iter().copied()) {
        if module[caller].callee(call) == Some(Callee::Func(id)) {
            let args = module[caller].args(call).to_vec();
            module[caller].rewrite(call, Op::Call(Callee::Func(copy_id)), &args);
        }
    }
}
