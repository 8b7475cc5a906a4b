//! The command line of a contest entry, which only compiles to assembly.

use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::error::Result;
use crate::pipeline::{Compilation, Options};
use crate::{Target, files};

/// An optimizing compiler from SysY to assembly
#[derive(Parser)]
#[command(name = "compiler", version, args_override_self = true)]
struct Arguments {
    /// The SysY program
    input: PathBuf,
    /// Write assembly, as is done anyway
    #[arg(short = 'S')]
    _assembly: bool,
    /// Write to this file, or - for standard output [default: NAME.s]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

pub fn run(default_target: Target) -> Result<u8> {
    let grammar = Arguments::command().mut_arg("target", |target| target.default_value(default_target.name()));
    let Arguments { input, output, options, .. } =
        Arguments::from_arg_matches(&grammar.get_matches()).unwrap_or_else(|error| error.exit());
    let output = output.unwrap_or_else(|| input.with_extension("s").file_name().unwrap_or_default().into());
    files::refuse_overwriting(&input, &output)?;
    let mut compilation = Compilation::open(&input, &options)?;
    let assembly = compilation.assembly()?;
    compilation.report()?;
    files::write(&output, assembly).map(|()| 0)
}
