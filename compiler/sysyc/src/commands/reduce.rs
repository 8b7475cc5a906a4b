//! `sysyc reduce`: shrinks a program that a compiler gets wrong, or dies on.

use std::path::{Path, PathBuf};

use clap::Args;
use sysyc_fuzz::case::Case;

use super::subject;
use crate::error::{Error, Result, quoted, say};
use crate::files;
use crate::reduction::{line_count, save};
use crate::suite::Compiler;

/// About ten seconds of the evaluator.
const MAX_STEPS: u64 = 500_000_000;

#[derive(Args)]
pub struct Arguments {
    /// The SysY program
    program: PathBuf,
    /// The program's standard input [default: NAME.in if there is one]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Write the small program here, and its .in and .out files beside it [default: NAME-small.sy]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    subject: subject::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let source = &arguments.program;
    let input = arguments.input.clone().or(Some(source.with_extension("in")).filter(|path| path.exists()));
    let output = output_for(arguments, input.as_deref())?;
    let subjects = arguments.subject.subjects()?;
    let program = read(source, input.as_deref())?;
    if !program.is_portable() {
        say("warning: this program depends on the order in which operands are evaluated, or indexes past a row's end");
    }
    for subject in &subjects {
        let Some(failure) = subject.failure(&program, None)? else { continue };
        let lines = line_count(&program);
        let (small, failure) = subject.shrink(program, failure, arguments.subject.shrink_seconds);
        save(&small, &output)?;
        let (verdict, detail) = (failure.verdict.description(), arguments.subject.describe(subject, &output, &failure));
        files::print(format!("{}: {} lines of {lines}; {verdict}\n{detail}", output.display(), line_count(&small)))?;
        return Ok(0);
    }
    for subject in &subjects {
        if subject.failure(&program, Some(&files::read(source)?))?.is_some() {
            return Err(Error::new(
                "the failure is gone once the program is printed afresh; look at its comments, layout and line ends, at \
                 declarations of several names, at missing braces, and at what `main` never uses",
            ));
        }
    }
    Err(Error::new(format!("the compiler gets {} right, so there is nothing to reduce", quoted(source))))
}

/// Refuses a name under which one of the three files would replace one of the user's.
fn output_for(arguments: &Arguments, input: Option<&Path>) -> Result<PathBuf> {
    let source = &arguments.program;
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let output = arguments.output.clone().unwrap_or_else(|| format!("{stem}-small.sy").into());
    let [its_input, its_answer] = ["in", "out"].map(|extension| output.with_extension(extension));
    if files::is_standard_stream(&output) || output == its_input || output == its_answer {
        return Err(Error::Usage(
            "-o must name a file such as small.sy, since a .in and a .out file go beside it".to_owned(),
        ));
    }
    for written in [&output, &its_input, &its_answer] {
        let originals = [source, &source.with_extension("out")].map(PathBuf::clone);
        originals
            .iter()
            .map(PathBuf::as_path)
            .chain(input)
            .try_for_each(|original| files::refuse_overwriting(original, written))?;
    }
    files::check_writable(&[&Some(output.clone())])?;
    Ok(output)
}

fn read(source: &Path, input: Option<&Path>) -> Result<Case> {
    // sysyc's own front end has the better messages.
    Compiler::own(false, &["-w".to_owned()])?.assembly(source, "aarch64").map_err(|error| {
        let message = error.text().split_once('\n').map_or(error.text(), |(_, message)| message);
        Error::new(format!("only a valid program can be reduced:\n{message}"))
    })?;
    let input = input.map(files::read_saved_text).transpose()?.unwrap_or_default();
    Case::of_text(&files::read_saved_text(source)?, &input, MAX_STEPS).map_err(|why| {
        match why.strip_prefix("refused: ") {
            Some("runs too long") => Error::new("the program runs too long to be reduced; give it a smaller --input"),
            Some(why) => Error::new(format!(
                "the program {why}, so no output is known to be right; `sysyc run --check` may name the line"
            )),
            None => Error::new(format!("only plain SysY can be reduced: {why}")),
        }
    })
}
