//! Clears a few words with stores, which cost less than the call of `memset` and keep the function a leaf.

use sysyc_ir::{Builder, Callee, Function, Lib, Op, Type, Value};

use crate::Context;
use crate::analysis::Address;

const MAX_STORES: i64 = 16;

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let mut changed = false;
    for call in f.all_insts().filter(|&inst| f.callee(inst) == Some(Callee::Lib(Lib::Memset))).collect::<Vec<Value>>() {
        let (start, Some(0), Some(length)) = (f.arg(call, 0), f.as_const(f.arg(call, 1)), f.as_const(f.arg(call, 2)))
        else {
            continue;
        };
        // The back end aligns local arrays to eight bytes.
        let Address { base, words } = Address::of(f, start);
        let is_aligned = matches!(f.op(base), Op::Slot(_)) && words.as_constant().is_some_and(|at| at % 2 == 0);
        let widths = [(Type::V4I32, cx.machine().vectors), (Type::I64, is_aligned), (Type::I32, true)];
        let types: Vec<Type> = widths.into_iter().filter_map(|(ty, is_usable)| is_usable.then_some(ty)).collect();
        if length > MAX_STORES * i64::from(types[0].bytes()) {
            continue;
        }
        let b = &mut Builder::before(f, call);
        let mut done = 0;
        while let Some(&ty) = types.iter().find(|ty| done + i64::from(ty.bytes()) <= length) {
            let (zero, pointer) = (b.f.constant(ty, 0), b.offset(start, done));
            b.store(zero, pointer);
            done += i64::from(ty.bytes());
        }
        f.remove(call);
        changed = true;
    }
    changed
}
