//! Hands optimized IR to the back end.

use sysyc_codegen::Output;
use sysyc_ir::Module;

use super::Compilation;
use super::options::Feature;
use crate::error::Result;

impl Compilation<'_> {
    pub fn assembly(&mut self) -> Result<String> {
        Ok(self.compile_with(|_| {})?.assembly)
    }

    pub fn machine_code(&mut self) -> Result<String> {
        let output = self.compile_with(|options| options.keep_mir = true)?;
        let (before, after) = (output.mir_before_allocation, output.mir_after_allocation);
        Ok(format!("; before register allocation\n{before}\n; after register allocation\n{after}"))
    }

    pub fn interference(&mut self) -> Result<String> {
        Ok(self.compile_with(|options| options.regalloc.graph = true)?.assembly)
    }

    fn compile_with(&mut self, adjust: impl FnOnce(&mut sysyc_codegen::Options)) -> Result<Output> {
        let module = self.optimized()?;
        self.generate(module, adjust)
    }

    /// Runs the back end, with the options that the flags give as changed by `adjust`.
    pub fn generate(&mut self, mut module: Module, adjust: impl FnOnce(&mut sysyc_codegen::Options)) -> Result<Output> {
        self.prepare_for_back_end(&mut module)?;
        let mut options = self.back_end_options();
        adjust(&mut options);
        let output = sysyc_codegen::compile(&module, self.options.target.into(), &options, &mut |stage, function| {
            self.ledger.enter(stage);
            sysyc_ir::activity::set_function(function);
        });
        self.ledger.leave();
        Ok(output)
    }

    fn back_end_options(&self) -> sysyc_codegen::Options {
        let flags = self.options;
        sysyc_codegen::Options {
            optimize: flags.level.optimizes(),
            disabled: flags.disable.clone(),
            regalloc: sysyc_regalloc::Options { strategy: flags.regalloc, ..Default::default() },
            verify: self.verify,
            debug_info: flags.debug_lines,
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
