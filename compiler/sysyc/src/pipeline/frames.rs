//! Bounds the frames of deep recursions, which every level pays for.
//!
//! The passes try to keep such a frame small, but only the register allocator knows its size. So the program is compiled
//! and the frames are measured. If one has swollen, the program is compiled again, with that function restrained.

use sysyc_codegen::Output;
use sysyc_ir::Module;
use sysyc_opt::{deep_recursions, pipeline, source_name};

use super::Compilation;
use super::backend::Adjustment;
use crate::error::{Result, say};

/// Besides its arrays, a frame may take twice what it does at `-O0`, and this many bytes: about one set of saved registers.
const ALLOWANCE: i64 = 192;

impl Compilation<'_> {
    /// The optimized IR, and what the back end makes of it.
    pub fn compile_with(&mut self, adjust: Adjustment) -> Result<(Module, Output)> {
        let mut source = self.translate()?;
        let is_bounded = self.options.level.optimizes() && self.options.passes.is_none();
        if !is_bounded || deep_recursions(&source).is_empty() {
            self.optimize(&mut source, &mut |_, _, _| {})?;
            let output = self.generate(&source, adjust)?;
            return Ok((source, output));
        }
        for _ in 0..2 {
            let mut module = source.clone();
            self.optimize(&mut module, &mut |_, _, _| {})?;
            let output = self.generate(&module, adjust)?;
            let swollen = self.swollen_frames(&source, &module, &output);
            if swollen.is_empty() {
                return Ok((module, output));
            }
            let named = source.functions.iter().filter(|f| swollen.contains(&f.name));
            for f in named.filter(|_| self.options.remarks) {
                say(format!(
                    "{}:{}: missed: compiled again, as the frame of `{}` grew too much",
                    self.name, f.head_line, f.name
                ));
            }
            self.restrained.extend(swollen);
        }
        // Even a restrained function is touched by the passes over the whole program.
        Ok(self.unoptimized(&source, adjust))
    }

    /// The source names of the deep recursions whose frames are over the bound.
    fn swollen_frames(&self, source: &Module, optimized: &Module, output: &Output) -> Vec<String> {
        let (written, kept) = (deep_recursions(source), deep_recursions(optimized));
        let is_deep =
            |name: &str| kept.contains(&name) && written.iter().any(|it| source_name(it) == source_name(name));
        let large = output.frames.iter().filter(|it| it.total - it.arrays > ALLOWANCE && is_deep(&it.function));
        let (mut plain, mut swollen) = (None, Vec::new());
        for frame in large {
            let name = source_name(&frame.function);
            let plain = plain.get_or_insert_with(|| self.unoptimized(source, &|_| {}).1.frames);
            let before = plain.iter().filter(|it| source_name(&it.function) == name).map(|it| it.total).max();
            if frame.total - frame.arrays > 2 * before.unwrap_or(0) + ALLOWANCE {
                swollen.push(name.to_owned());
            }
        }
        swollen
    }

    /// What `-O0` makes of the program.
    fn unoptimized(&self, source: &Module, adjust: Adjustment) -> (Module, Output) {
        let (mut module, mut context) = (source.clone(), self.options.context());
        pipeline(false).iter().for_each(|pass| _ = pass.run(&mut module, &mut context));
        let mut options = sysyc_codegen::Options { optimize: false, ..self.back_end_options() };
        adjust(&mut options);
        let output = sysyc_codegen::compile(&module, self.options.target.into(), &options, &mut |_, _| {});
        (module, output)
    }
}
