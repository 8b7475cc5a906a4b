//! Links `fork` and `join` to the target's two-core runtime, which is assembly text from `runtime/`. The runtime
//! defines `.Lstart_worker`, `.Lworker_is_free`, `.Ljoin`, and a macro `fork_entry LABEL, FUNCTION` for a routine that
//! forks one function. All are called like library functions. It expects `.Lstack_bytes`, the size of the worker's
//! stack. Where a target has no runtime, a fork is a plain call.

use crate::symbols::Symbols;
use std::collections::BTreeSet;
use std::fmt::Write;
use sysyc_ir::{Callee, FuncId, Module, Table};

/// The worker's stack is only reserved, so a recursion can get room for any depth that the main thread has room for.
/// Others get what they need, since QEMU takes milliseconds to reserve so much.
const RECURSION_BYTES: u64 = 1 << 30;
/// For the runtime and the C library.
const SPARE_BYTES: u64 = 1 << 20;

/// The most bytes of stack that a call of each function takes, where that is known.
#[derive(Default)]
pub struct StackNeeds(Table<FuncId, Option<u64>>);

impl StackNeeds {
    /// Callees come first, so one that has no figure yet is part of a recursion.
    pub fn record(&mut self, module: &Module, id: FuncId, frame_bytes: i64) {
        let mut callees = module[id].all_insts().filter_map(|inst| module[id].callee(inst)?.function());
        let deepest = callees.try_fold(0, |most, callee| Some(self.0[callee]?.max(most)));
        self.0[id] = deepest.map(|bytes| bytes + frame_bytes.unsigned_abs());
    }
}

pub fn fork_label(id: FuncId) -> String {
    format!(".Lfork{}", id.0)
}

/// Writes nothing for a program that never forks or joins.
pub fn write(module: &Module, symbols: &Symbols, needs: &StackNeeds, out: &mut String) {
    let calls = || module.functions.iter().flat_map(|f| f.all_insts().filter_map(|inst| f.callee(inst)));
    let is_hand_off = |callee: &Callee| match callee {
        Callee::Lib(lib) => lib.is_threading(),
        other => matches!(other, Callee::Fork(_)),
    };
    let Some(runtime) = symbols.thread_runtime.filter(|_| calls().any(|callee| is_hand_off(&callee))) else { return };
    let forked: BTreeSet<FuncId> = calls().filter(is_hand_off).filter_map(Callee::function).collect();
    let stack_bytes = forked.iter().map(|&id| needs.0[id].map_or(RECURSION_BYTES, |bytes| bytes + SPARE_BYTES));
    put!(out, "\t.set .Lstack_bytes, {}", stack_bytes.fold(SPARE_BYTES, u64::max).next_power_of_two());
    out.push_str(runtime);
    for id in forked {
        put!(out, "\tfork_entry {}, {}", fork_label(id), symbols.label(Symbols::function(id)));
    }
}
