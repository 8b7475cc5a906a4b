//! The SysY front end of sysyc: from a file's bytes to SSA.
//!
//! | step | module | gives |
//! |---|---|---|
//! | decode | `source` | text with plain line ends |
//! | parse | `syntax` | the syntax tree, `ast` |
//! | check | `check` | the checked program, `typed` |
//! | lower | `lower` | a [`Module`] of IR, with tensors as loops |
//!
//! `docs/language.md` describes the language. The steps recurse over nesting, so they need a stack of [`STACK_SIZE`].

mod ast;
mod check;
mod diagnostic;
mod limits;
mod lower;
mod number;
mod source;
mod spelling;
mod syntax;
mod tensor_value;
mod typed;

use sysyc_ir::Module;

pub use diagnostic::{Diagnostics, Style};
pub use limits::{MAX_SOURCE_BYTES, STACK_SIZE};
pub use source::{Source, SourceError};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Lower for the checking interpreter: every variable lives in memory, a declaration marks it as holding no
    /// value, and no operation that could fault is folded away.
    pub checking: bool,
}

/// Where [`compile_with_names`] puts a function's scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalars {
    /// The code is the same as without names.
    InValues,
    /// Each has a slot, as in the textbook's translation.
    InMemory,
    /// So has the address that an array parameter holds.
    ForDebugger,
}

/// A result, and what there is to say about the source.
#[derive(Debug)]
pub struct Outcome<T> {
    /// `None` exactly if there are errors.
    pub value: Option<T>,
    pub diagnostics: Diagnostics,
}

/// Checks a program and lowers it to IR.
pub fn compile(source: &Source, options: Options) -> Outcome<Module> {
    translate(source, options, None)
}

/// Like [`compile`], but the module also lists the source's variables.
pub fn compile_with_names(source: &Source, scalars: Scalars) -> Outcome<Module> {
    translate(source, Options::default(), Some(scalars))
}

fn translate(source: &Source, options: Options, names: Option<Scalars>) -> Outcome<Module> {
    let mut diagnostics = Diagnostics::default();
    let program = checked_program(source, &mut diagnostics);
    Outcome { value: program.map(|program| lower::lower(&program, options, names)), diagnostics }
}

fn checked_program(source: &Source, diagnostics: &mut Diagnostics) -> Option<typed::Program> {
    let scanned = syntax::scan(source, diagnostics)?;
    if source.text().len() >= limits::LARGE_SOURCE_BYTES {
        let mut ignored = Diagnostics::default();
        if let Some(error) = check::storage_error(syntax::outline(source, &scanned, &mut ignored), source) {
            diagnostics.report(error);
            return None;
        }
    }
    let unit = syntax::parse(source, &scanned, diagnostics)?;
    drop(scanned);
    check::check(&unit, source, diagnostics)
}

/// Prints the syntax tree. Only the syntax has to be right.
pub fn print_ast(source: &Source) -> Outcome<String> {
    let mut diagnostics = Diagnostics::default();
    let unit = syntax::scan(source, &mut diagnostics).and_then(|it| syntax::parse(source, &it, &mut diagnostics));
    let unit = unit.filter(|_| diagnostics.error_count() == 0);
    Outcome { value: unit.map(|unit| syntax::print(&unit, source)), diagnostics }
}
