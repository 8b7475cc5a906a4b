//! One compilation: source, then IR, the passes (`passes.rs`), and the back end (`backend.rs`).

mod backend;
mod frames;
#[cfg(feature = "tools")]
pub mod graph;
mod guard;
mod ledger;
mod options;
mod passes;
#[cfg(feature = "tools")]
mod views;

pub use guard::guarded;
pub use options::Options;
#[cfg(feature = "tools")]
pub use {backend::allocation_table, options::OptLevel, passes::Step};

use std::io::{self, IsTerminal};
use std::path::Path;

use sysyc_front::{Outcome, Scalars, Source, Style};
use sysyc_ir::Module;

use crate::error::{Error, Result, say};
use crate::files;
use ledger::Ledger;

enum Input {
    Sysy(Source),
    Ir(String),
}

pub struct Compilation<'a> {
    pub options: &'a Options,
    /// Starts as `--verify`; a command may insist on it.
    pub verify: bool,
    name: String,
    input: Input,
    ledger: Ledger,
    /// The functions whose frames grew too much; see `frames.rs`.
    restrained: Vec<String>,
}

impl<'a> Compilation<'a> {
    pub fn open(path: &Path, options: &'a Options) -> Result<Self> {
        options.schedule()?;
        if let Some(stats) = &options.pass_stats {
            files::refuse_overwriting(path, stats)?;
        }
        let name = if files::is_standard_stream(path) { "<stdin>".into() } else { path.to_string_lossy().into_owned() };
        let input = if path.extension().is_some_and(|extension| extension == "ir") {
            Input::Ir(files::read_text(path)?)
        } else {
            let bytes = files::read_up_to(path, sysyc_front::MAX_SOURCE_BYTES as u64)?;
            Input::Sysy(Source::decode(&name, &bytes).map_err(|error| Error::new(error.to_string()))?)
        };
        Ok(Self { options, verify: options.verify, name, input, ledger: Ledger::default(), restrained: Vec::new() })
    }

    /// The SysY file, unless the input is IR.
    pub fn source(&self) -> Option<&Source> {
        match &self.input {
            Input::Sysy(source) => Some(source),
            Input::Ir(_) => None,
        }
    }

    pub fn source_text(&self) -> Option<&str> {
        self.source().map(Source::text)
    }

    /// The IR before any pass.
    pub fn translate(&mut self) -> Result<Module> {
        if self.options.debug_lines {
            return self.translate_with_names(Scalars::ForDebugger);
        }
        self.read_module(|source| sysyc_front::compile(source, sysyc_front::Options::default()))
    }

    /// Likewise, with the source's variables. Scalars are where `unoptimized` says if no pass is to follow.
    pub fn translate_with_names(&mut self, unoptimized: Scalars) -> Result<Module> {
        let scalars = if self.options.runs_passes() { Scalars::InValues } else { unoptimized };
        self.read_module(|source| sysyc_front::compile_with_names(source, scalars))
    }

    pub fn optimized(&mut self) -> Result<Module> {
        let mut module = self.translate()?;
        self.optimize(&mut module, &mut |_, _, _| {})?;
        Ok(module)
    }

    fn read_module(&mut self, front_end: impl FnOnce(&Source) -> Outcome<Module>) -> Result<Module> {
        self.ledger.enter("front-end");
        let module = match &self.input {
            Input::Sysy(source) => self.accept(source, front_end(source))?,
            Input::Ir(text) => sysyc_ir::parse(text).map_err(|error| {
                say(format!("{}:{}:{}: error: {}", self.name, error.line, error.column, error.message));
                Error::Reported
            })?,
        };
        self.ledger.leave();
        self.verify_if_asked(&module)?;
        Ok(module)
    }

    /// Prints the front end's diagnostics, and gives its result if there is one.
    fn accept<T>(&self, source: &Source, outcome: Outcome<T>) -> Result<T> {
        let color = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let messages = outcome.diagnostics.render(source, Style { color, warnings: !self.options.no_warnings });
        if !messages.is_empty() {
            say(messages);
        }
        outcome.value.ok_or(Error::Reported)
    }

    fn verify_if_asked(&self, module: &Module) -> Result<()> {
        if !self.verify {
            return Ok(());
        }
        sysyc_ir::verify(module).map_err(|error| {
            sysyc_ir::activity::set_function(&error.name);
            guard::internal_error(format!("it left invalid IR: {}", error.message))
        })
    }

    /// Ends the compilation, and gives the figures that the flags ask for.
    pub fn report(&mut self) -> Result<()> {
        self.ledger.leave();
        guard::set_stage(None);
        if self.options.time_passes {
            say(self.ledger.times());
        }
        self.options.pass_stats.as_ref().map_or(Ok(()), |path| files::write(path, self.ledger.pass_stats()))
    }
}
