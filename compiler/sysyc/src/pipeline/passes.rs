//! Runs the optimizer's passes, with the verifying, printing, timing and disabling that the flags ask for.

use sysyc_ir::{Function, Module};
use sysyc_opt::{Context, Pass, Remark, find_pass, pipeline, run_in_order};

use super::{Compilation, Options};
use crate::error::{Error, Result, say};

/// A pass that has just run.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "tools"), expect(dead_code, reason = "only the tools watch the passes"))]
pub struct Step {
    /// In the schedule, from 1.
    pub position: usize,
    pub name: &'static str,
    /// By the pass's own account, which leaves out putting loops in canonical form.
    pub changed: bool,
}

type Observer<'a> = &'a mut dyn FnMut(Step, &Module, &Context);

const EVERY_PASS: &str = "all";
const NO_PASS: &str = "none";

fn named(name: &str) -> Result<&'static Pass> {
    find_pass(name).ok_or_else(|| Error::new(format!("there is no pass `{name}`; `sysyc passes` lists them")))
}

fn arena_size(module: &Module) -> usize {
    module.functions.iter().map(Function::arena_size).sum()
}

impl Options {
    /// The passes to run, in order. It checks every pass name in the flags.
    pub fn schedule(&self) -> Result<Vec<&'static Pass>> {
        for name in self.print_before.iter().chain(&self.print_after).filter(|name| *name != EVERY_PASS) {
            named(name)?;
        }
        for name in self.disable.iter().filter(|name| sysyc_codegen::optional_stages().all(|stage| stage != *name)) {
            if named(name)?.is_required() {
                return Err(Error::new(format!("pass `{name}` cannot be disabled: the back end depends on it")));
            }
        }
        let mut passes = match &self.passes {
            Some(names) => {
                names.iter().filter(|name| *name != NO_PASS).map(|name| named(name)).collect::<Result<_>>()?
            }
            None => pipeline(self.level.optimizes()),
        };
        passes.retain(|pass| !self.disables(pass));
        Ok(passes)
    }

    fn disables(&self, pass: &Pass) -> bool {
        self.disable.iter().any(|name| pass.is_named(name))
    }

    /// Whether any pass runs but those that the back end depends on.
    pub fn runs_passes(&self) -> bool {
        self.level.optimizes() || self.passes.is_some()
    }

    pub(super) fn context(&self) -> Context {
        let mut machine = sysyc_codegen::Target::from(self.target).machine();
        machine.cores = machine.cores.min(self.threads);
        Context::new(sysyc_opt::Options { machine, minimum_thresholds: self.min_thresholds })
    }
}

impl Compilation<'_> {
    pub fn optimize(&mut self, module: &mut Module, observer: Observer) -> Result<()> {
        self.run_passes(&self.options.schedule()?, module, observer)
    }

    /// Makes IR from any point of the pipeline fit for the back end.
    pub fn run_required_passes(&mut self, module: &mut Module) -> Result<()> {
        self.run_passes(&pipeline(false), module, &mut |_, _, _| {})
    }

    fn run_passes(&mut self, passes: &[&'static Pass], module: &mut Module, observer: Observer) -> Result<()> {
        let options = self.options;
        let mut context = options.context();
        context.restrained.clone_from(&self.restrained);
        run_in_order(passes, |position, pass| -> Result<bool> {
            if options.disables(pass) {
                return Ok(false);
            }
            // A pass is called by whichever of its names the flag has.
            let print = |when: &str, names: &[String], is_news: bool, module: &Module| {
                let every = (is_news && names.iter().any(|name| name == EVERY_PASS)).then_some(pass.name);
                if let Some(name) = names.iter().map(String::as_str).find(|name| pass.is_named(name)).or(every) {
                    say(format!("; {when} {name} (pass {position})\n{module}"));
                }
            };
            print("before", &options.print_before, true, module);
            let size = arena_size(module);
            self.ledger.enter(pass.name);
            let changed = pass.run(module, &mut context);
            self.ledger.leave();
            self.ledger.count_change(pass.name, changed);
            if changed {
                module.spread_variables();
            }
            print("after", &options.print_after, changed, module);
            // Most runs find nothing to do. One that only puts loops in canonical form shows in the arenas.
            if changed || arena_size(module) != size {
                self.verify_if_asked(module)?;
            }
            observer(Step { position, name: pass.name, changed }, module, &context);
            Ok(changed)
        })?;
        self.verify_if_asked(module)?;
        if options.remarks {
            for Remark { line, applied, message, .. } in context.remarks() {
                say(format!("{}:{line}: {}: {message}", self.name, if applied { "optimized" } else { "missed" }));
            }
        }
        Ok(())
    }
}
