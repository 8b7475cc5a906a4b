//! What a pass is, and how it is run over a module.

use std::rc::Rc;

use sysyc_ir::{Entity, FuncId, Function, Module, activity};

use crate::Context;
use crate::analysis::{Effects, Memory};

/// The passes that tidy up after the others.
pub(super) const CLEAN_UP: [&str; 4] = ["simplify", "cfg", "gvn", "dce"];
/// The passes that make no value live longer, which even a restrained function gets.
const FRUGAL: [&str; 5] = ["cfg", "sccp", "dce", "phis", "legalize"];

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
    /// What it was first released as, which is still accepted.
    pub alias: Option<&'static str>,
    pub summary: &'static str,
    /// How often it is repeated at most, with a clean-up each time, while it finds something to do.
    pub(crate) rounds: u32,
    pub(crate) run: Run,
}

impl Pass {
    /// The back end depends on it, so it runs at every level and cannot be disabled.
    pub fn is_required(&self) -> bool {
        self.name == "legalize"
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.alias == Some(name)
    }

    /// Returns whether the pass changed something.
    pub fn run(&self, module: &mut Module, cx: &mut Context) -> bool {
        // No pass has to think about unreachable code, whether the input has it or another pass left it.
        if cx.settled.is_empty() {
            module.functions.iter_mut().for_each(|f| _ = f.remove_unreachable_blocks());
        }
        cx.settled.resize(module.functions.len() + 1, Vec::new());
        cx.running = self.name;
        let changed = match self.run {
            Run::Module(run) => self.run_on_module(module, cx, run),
            Run::Local(run) => self.run_on_functions(&mut module.functions, cx, |f, _, cx| run(f, cx)),
            Run::WithMemory(run) => {
                let effects = cx.effects.get_or_insert_with(|| Rc::new(Effects::new(module))).clone();
                self.run_on_functions(&mut module.functions, cx, |f, id, cx| {
                    run(f, &Memory::new(f, id, &effects, &module.globals), cx)
                })
            }
        };
        // The clean-up only takes effects away, so what was known of them stays true.
        if changed && !CLEAN_UP.contains(&self.name) {
            cx.effects = None;
            cx.settled.iter_mut().for_each(|settled| settled.retain(|name| CLEAN_UP.contains(name)));
        }
        activity::set_function("");
        changed
    }

    fn run_on_module(&self, module: &mut Module, cx: &mut Context, run: fn(&mut Module, &mut Context) -> bool) -> bool {
        let whole = module.functions.len();
        if cx.settled[whole].contains(&self.name) {
            return false;
        }
        let before: Vec<_> = module.functions.iter().map(arena_sizes).collect();
        if run(module, cx) {
            cx.settled.clear();
            return true;
        }
        for (at, f) in module.functions.iter_mut().enumerate().filter(|(at, f)| arena_sizes(f) != before[*at]) {
            f.remove_unreachable_blocks();
            cx.settled[at].clear();
        }
        cx.settled[whole].push(self.name);
        false
    }

    fn run_on_functions(
        &self,
        functions: &mut [Function],
        cx: &mut Context,
        run: impl Fn(&mut Function, FuncId, &mut Context) -> bool,
    ) -> bool {
        let (whole, mut any) = (functions.len(), false);
        for (at, f) in functions.iter_mut().enumerate() {
            if cx.settled[at].contains(&self.name) || cx.restrains(f) && !FRUGAL.contains(&self.name) {
                continue;
            }
            activity::set_function(&f.name);
            let before = arena_sizes(f);
            let changed = run(f, FuncId::new(at), cx);
            if changed || arena_sizes(f) != before {
                f.remove_unreachable_blocks();
                cx.settled[at].clear();
            } else {
                cx.settled[at].push(self.name);
            }
            any |= changed;
        }
        cx.settled[whole].retain(|_| !any);
        any
    }
}

/// A pass that changes nothing may still have put loops in canonical form, which shows here, and wants tidying.
fn arena_sizes(f: &Function) -> (usize, usize) {
    (f.value_limit(), f.block_limit())
}
