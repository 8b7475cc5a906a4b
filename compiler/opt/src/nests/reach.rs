//! How many words lie behind a pointer for certain, which says when an access may be made ahead of its test.

use rustc_hash::FxHashMap;
use sysyc_ir::{FuncId, Function, Global, Module, Op, Type, Value};

use crate::analysis::{Address, CallGraph};

pub struct Reach {
    /// The least over all calls.
    params: FxHashMap<(FuncId, u32), u32>,
}

impl Reach {
    pub fn new(module: &Module, calls: &CallGraph) -> Reach {
        let mut reach = Reach { params: FxHashMap::default() };
        for id in calls.bottom_up().rev() {
            let f = &module[id];
            for index in (0..f.params().len()).filter(|&index| f.ty(f.params()[index]) == Type::Ptr) {
                let passed = calls.call_sites(id).iter().map(|&(caller, call)| {
                    let Address { base, words } = Address::of(&module[caller], module[caller].arg(call, index));
                    let skipped = u32::try_from(words.as_constant()?).ok()?;
                    reach.words(&module[caller], caller, &module.globals, base)?.checked_sub(skipped)
                });
                if let Some(Some(words)) = passed.min() {
                    reach.params.insert((id, index as u32), words);
                }
            }
        }
        reach
    }

    pub fn words(&self, f: &Function, id: FuncId, globals: &[Global], base: Value) -> Option<u32> {
        match f.op(base) {
            Op::Global(global) => Some(globals[global.index()].words),
            Op::Slot(slot) => Some(f.slot_words()[slot.index()]),
            Op::Param(index) => self.params.get(&(id, index)).copied(),
            _ => None,
        }
    }
}
