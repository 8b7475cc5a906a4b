//! What the tools ask of a compilation besides its assembly.

use sysyc_front::Scalars;
use sysyc_ir::Module;

use super::{Compilation, Input};
use crate::error::{Error, Result};

impl Compilation<'_> {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn syntax_tree(&mut self) -> Result<String> {
        let Input::Sysy(source) = &self.input else { return Err(Error::new("textual IR has no syntax tree")) };
        self.ledger.enter("front-end");
        self.accept(source, sysyc_front::print_ast(source))
    }

    /// The IR before any pass, with every variable in memory, where the interpreter can tell whether it is set.
    pub fn translate_for_checking(&mut self) -> Result<Module> {
        self.read_module(|source| sysyc_front::compile(source, sysyc_front::Options { checking: true }))
    }

    /// Without passes, even those that our back end needs are left out: LLVM has subscripts of its own.
    pub fn llvm(&mut self) -> Result<String> {
        let mut module = self.translate_with_names(Scalars::InMemory)?;
        if self.options.runs_passes() {
            self.optimize(&mut module, &mut |_, _, _| {})?;
        }
        self.ledger.enter("llvm");
        Ok(sysyc_llvm::print(&module, &self.name))
    }

    pub fn machine_code(&mut self) -> Result<String> {
        let output = self.compile_with(&|options| options.keep_mir = true)?.1;
        let (before, after) = (output.mir_before_allocation, output.mir_after_allocation);
        Ok(format!("; before register allocation\n{before}\n; after register allocation\n{after}"))
    }

    pub fn selection(&mut self) -> Result<String> {
        Ok(self.compile_with(&|options| options.trace_selection = true)?.1.selection)
    }

    pub fn interference(&mut self) -> Result<String> {
        Ok(self.compile_with(&|options| options.regalloc.graph = true)?.1.interference)
    }
}
