//! What a pass is, and how it is run over a module.

use sysyc_ir::{Function, Module, activity};

use crate::Context;
use crate::analysis::{Effects, Memory};

/// Each form returns whether it changed something that matters; putting loops in canonical form does not count.
#[derive(Clone, Copy)]
pub(crate) enum Run {
    Local(fn(&mut Function, &mut Context) -> bool),
    /// Works on one function, with what the whole program says about its memory.
    WithMemory(fn(&mut Function, &Memory, &mut Context) -> bool),
    Module(fn(&mut Module, &mut Context) -> bool),
}

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    pub(crate) run: Run,
}

impl Pass {
    /// The back end depends on it, so it runs at every level and cannot be disabled.
    pub fn is_required(&self) -> bool {
        crate::pipeline(false).iter().any(|pass| pass.name == self.name)
    }

    /// Returns whether the pass changed something.
    pub fn run(&self, module: &mut Module, cx: &mut Context) -> bool {
        if cx.settled.contains(&self.name) {
            return false;
        }
        // No pass has to think about unreachable code that another one left.
        for f in &mut module.functions {
            f.remove_unreachable_blocks();
        }
        cx.running = self.name;
        let mut changed = false;
        match self.run {
            Run::Module(run) => changed = run(module, cx),
            Run::Local(run) => {
                for f in &mut module.functions {
                    activity::set_function(&f.name);
                    changed |= run(f, cx);
                }
            }
            Run::WithMemory(run) => {
                let effects = Effects::new(module);
                for (id, f) in module.function_ids().zip(&mut module.functions) {
                    activity::set_function(&f.name);
                    changed |= run(f, &Memory::new(f, id, &effects, &module.globals), cx);
                }
            }
        }
        activity::set_function("");
        if changed {
            cx.settled.clear();
        } else {
            cx.settled.push(self.name);
        }
        changed
    }
}
