//! Hands optimized IR to the back end.

use std::borrow::Cow;

use sysyc_codegen::{Output, Target};
use sysyc_ir::{Function, Module};
use sysyc_opt::source_name;

use super::Compilation;
use super::options::Feature;
use crate::error::{Error, Result, say};

/// Changes the options that the flags give.
pub(super) type Adjustment<'a> = &'a dyn Fn(&mut sysyc_codegen::Options);

impl Compilation<'_> {
    pub fn assembly(&mut self) -> Result<String> {
        Ok(self.compile_with(&|_| {})?.1.assembly)
    }

    /// Runs the back end.
    pub fn generate(&mut self, module: &Module, adjust: Adjustment) -> Result<Output> {
        self.refuse_foreign_vectors(module)?;
        let mut module = Cow::Borrowed(module);
        // The usual pipeline ends with the passes that the back end depends on, but a list from `--passes` may not.
        if self.options.passes.is_some() {
            self.run_required_passes(module.to_mut())?;
        }
        let names = module.functions.iter().map(|f| &f.name);
        let restrained =
            names.filter(|name| self.restrained.iter().any(|it| it == source_name(name))).cloned().collect();
        let mut options = sysyc_codegen::Options { restrained, ..self.back_end_options() };
        adjust(&mut options);
        let output = sysyc_codegen::compile(&module, self.options.target.into(), &options, &mut |stage, function| {
            self.ledger.enter(stage);
            sysyc_ir::activity::set_function(function);
        });
        self.ledger.leave();
        output.changes.iter().for_each(|&(stage, changed)| self.ledger.count_change(stage, changed));
        if self.options.stats {
            say(allocation_table(&output));
        }
        Ok(output)
    }

    /// Textual IR may have been optimized for the other target.
    fn refuse_foreign_vectors(&self, module: &Module) -> Result<()> {
        let target: Target = self.options.target.into();
        if target.machine().vectors || self.source().is_some() {
            return Ok(());
        }
        let has_vectors = |f: &&Function| {
            f.all_insts().any(|inst| f.args(inst).iter().chain([&inst]).any(|&value| f.ty(value).is_vector()))
        };
        let Some(f) = module.functions.iter().find(has_vectors) else { return Ok(()) };
        let (file, target) = (&self.name, target.name());
        Err(Error::new(format!(
            "{file}: @{} has vectors, and {target} has none; emit the IR with --target {target}",
            f.name
        )))
    }

    pub(super) fn back_end_options(&self) -> sysyc_codegen::Options {
        let flags = self.options;
        sysyc_codegen::Options {
            optimize: flags.level.optimizes(),
            disabled: flags.disable.clone(),
            regalloc: sysyc_regalloc::Options { strategy: flags.regalloc, ..Default::default() },
            max_registers: flags.max_registers,
            verify: self.verify,
            count_changes: flags.pass_stats.is_some(),
            debug_info: flags.debug_lines,
            debug_locals: flags.debug_lines && !flags.runs_passes(),
            verbose_asm: flags.features.contains(&Feature::VerboseAsm),
            source: sysyc_codegen::Source {
                name: self.name.clone(),
                directory: std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned(),
                text: self.source_text().unwrap_or_default().to_owned(),
            },
            ..Default::default()
        }
    }
}

/// The register allocator's figures, a row for each function. Those after the strategy's name are its own.
pub fn allocation_table(output: &Output) -> String {
    let width = output.statistics.iter().map(|(name, _)| name.len()).fold("function".len(), usize::max);
    let mut text =
        format!("{:width$}  spills reloads  remats   rents   moves   saved perfect  strategy   ", "function");
    text += "  homeless  unmerged evictions    splits coalesced    frozen    rounds      cost\n";
    for (name, figures) in &output.statistics {
        let counts = [figures.spills, figures.reloads, figures.remats, figures.rents, figures.moves, figures.saved];
        let counts = counts.map(|count| format!(" {count:7}")).concat();
        let perfect = if figures.perfect { "yes" } else { "no" };
        let own = figures.own;
        let own_counts = [own.homeless, own.unmerged, own.evictions, own.splits, own.coalesced, own.frozen, own.rounds];
        let own_counts = own_counts.map(|count| format!(" {count:9}")).concat();
        let strategy = figures.strategy.name();
        text += &format!("{name:width$}{counts} {perfect:>7}  {strategy:11}{own_counts} {:9}\n", own.cost);
    }
    text
}
