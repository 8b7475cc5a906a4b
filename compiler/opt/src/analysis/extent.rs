//! How many words lie behind each pointer parameter for certain, which says when an access may be made ahead of its test.

use rustc_hash::FxHashMap;
use sysyc_ir::{FuncId, Function, Global, Module, Op, Type, Value};

use crate::analysis::{Address, CallGraph, true_distance};

/// By function and parameter, the least over all calls.
pub type Extents = FxHashMap<(FuncId, u32), u32>;

pub fn parameter_extents(module: &Module, calls: &CallGraph) -> Extents {
    let mut extents = Extents::default();
    for id in calls.bottom_up().rev() {
        let f = &module[id];
        for index in (0..f.params().len()).filter(|&index| f.ty(f.params()[index]) == Type::Ptr) {
            // A recursive call that hands the parameter on brings nothing new.
            let is_new = |&&(caller, call): &&(FuncId, Value)| caller != id || f.arg(call, index) != f.params()[index];
            let passed = calls.call_sites(id).iter().filter(is_new).map(|&(caller, call)| {
                let Address { base, words } = Address::of(&module[caller], module[caller].arg(call, index));
                let skipped = u32::try_from(words.as_constant()?).ok()?;
                // A constant that has wrapped would not be the true offset.
                true_distance(&module[caller], module[caller].arg(call, index), base)
                    .filter(|&it| it == skipped.into())?;
                extent(&module[caller], caller, &module.globals, &extents, base)?.checked_sub(skipped)
            });
            if let Some(Some(words)) = passed.min() {
                extents.insert((id, index as u32), words);
            }
        }
    }
    extents
}

pub fn extent(f: &Function, id: FuncId, globals: &[Global], extents: &Extents, base: Value) -> Option<u32> {
    match f.op(base) {
        Op::Global(global) => globals.get(global.index()).map(|global| global.words),
        Op::Slot(slot) => Some(f.slot_words()[slot.index()]),
        Op::Param(index) => extents.get(&(id, index)).copied(),
        _ => None,
    }
}
