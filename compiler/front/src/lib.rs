//! The SysY front end of sysyc: from a file's bytes to SSA.
//!
//! | step | module | gives |
//! |---|---|---|
//! | decode | `source` | text with plain line ends |
//! | parse | `syntax` | the syntax tree, `ast` |
//! | check | `check` | the checked program, `typed` |
//! | warn | `lint` | warnings of likely mistakes |
//! | lower | `lower` | a [`Module`] of IR, with tensors as loops |
//!
//! `docs/language.md` describes the language. The steps recurse over nesting, so they need a stack of [`STACK_SIZE`].

mod ast;
mod check;
mod diagnostic;
mod limits;
mod lint;
mod lower;
mod number;
mod source;
mod spelling;
mod syntax;
mod tensor_value;
mod typed;

use sysyc_ir::Module;

use self::lower::Mode;

pub use diagnostic::{Diagnostics, Style};
pub use limits::{MAX_SOURCE_BYTES, STACK_SIZE};
pub use lower::function_of_result_mark;
pub use source::{Source, SourceError};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Lower for the checking interpreter: every variable lives in memory, a declaration marks it as holding no
    /// value, and no operation that could fault is folded away. The module lists the source's variables.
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
    let names = options.checking.then_some(Scalars::InMemory);
    translate(source, Mode { checking: options.checking, names, reversed_lines: &[] })
}

/// Like [`compile`], but the module also lists the source's variables.
pub fn compile_with_names(source: &Source, scalars: Scalars) -> Outcome<Module> {
    translate(source, Mode { checking: false, names: Some(scalars), reversed_lines: &[] })
}

/// The lines of the statements of a valid program that might act differently if their operands were evaluated in
/// another order, as C allows.
pub fn order_sensitive_lines(source: &Source) -> Vec<u32> {
    checked_program(source, &mut Diagnostics::default()).map_or(Vec::new(), |it| lint::order_sensitive_lines(&it))
}

/// Compiles for checking, but the statements on these lines evaluate their operands from right to left.
pub fn compile_reversed(source: &Source, sorted_lines: &[u32]) -> Outcome<Module> {
    translate(source, Mode { checking: true, names: None, reversed_lines: sorted_lines })
}

fn translate(source: &Source, mode: Mode<'_>) -> Outcome<Module> {
    let mut diagnostics = Diagnostics::default();
    let program = checked_program(source, &mut diagnostics);
    let lowered = program.map(|program| lower::lower(program, source, mode));
    let value = lowered.and_then(|result| result.map_err(|error| diagnostics.report(error)).ok());
    Outcome { value, diagnostics }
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
    let program = check::check(&unit, source, diagnostics)?;
    lint::warn(&program, diagnostics);
    Some(program)
}

/// Prints the syntax tree. Only the syntax has to be right.
pub fn print_ast(source: &Source) -> Outcome<String> {
    let mut diagnostics = Diagnostics::default();
    let unit = syntax::scan(source, &mut diagnostics).and_then(|it| syntax::parse(source, &it, &mut diagnostics));
    let unit = unit.filter(|_| diagnostics.error_count() == 0);
    Outcome { value: unit.map(|unit| syntax::print(&unit, source)), diagnostics }
}
