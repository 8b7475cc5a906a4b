//! Links `fork` and `join` to the target's two-core runtime, which is assembly text from `runtime/`. The runtime
//! defines `.Lstart_worker`, `.Ljoin`, and a macro `fork_entry LABEL, FUNCTION` for a routine that forks one function.
//! All are called like library functions. Where a target has no runtime, a fork is a plain call.

use crate::symbols::Symbols;
use std::collections::BTreeSet;
use std::fmt::Write;
use sysyc_ir::{Callee, FuncId, Lib, Module};

pub fn fork_label(id: FuncId) -> String {
    format!(".Lfork{}", id.0)
}

/// Writes nothing for a program that never forks or joins.
pub fn write(module: &Module, symbols: &Symbols, out: &mut String) {
    let calls = || module.functions.iter().flat_map(|f| f.all_insts().filter_map(|inst| f.callee(inst)));
    let is_hand_off = |callee: &Callee| matches!(callee, Callee::Fork(_) | Callee::Lib(Lib::StartWorker | Lib::Join));
    let Some(runtime) = symbols.thread_runtime.filter(|_| calls().any(|callee| is_hand_off(&callee))) else { return };
    out.push_str(runtime);
    let forked: BTreeSet<FuncId> = calls().filter(is_hand_off).filter_map(Callee::function).collect();
    for id in forked {
        put!(out, "\tfork_entry {}, {}", fork_label(id), symbols.label(Symbols::function(id)));
    }
}
