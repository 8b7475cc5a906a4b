//! One module for each command. A command returns the process's exit code.

pub mod bench;
pub mod bisect;
pub mod compile;
pub mod fuzz;
pub mod manual;
pub mod profile;
pub mod reduce;
pub mod run;
mod selection;
mod subject;
pub mod tblgen;
pub mod test;

use crate::cli::{self, Cli, Command};
use crate::error::Result;
use crate::pipeline::Options;
use crate::{Target, files};

pub fn run(cli: &Cli, default_target: Target) -> Result<u8> {
    let Some(command) = &cli.command else { return compile::run(&cli.compile).map(|()| 0) };
    match command {
        Command::Run(arguments) => return run::run(arguments),
        Command::Test(arguments) => return test::run(arguments),
        Command::Bench(arguments) => return bench::run(arguments),
        Command::Profile(arguments) => return profile::run(arguments),
        Command::Reduce(arguments) => return reduce::run(arguments),
        Command::Fuzz(arguments) => return fuzz::run(arguments),
        Command::Bisect(arguments) => return bisect::run(arguments),
        Command::Passes(options) => list_passes(options)?,
        Command::Tblgen(arguments) => tblgen::run(arguments)?,
        Command::Completions { shell } => manual::completions(*shell, cli::grammar(default_target))?,
        Command::Man(arguments) => manual::man(arguments, cli::grammar(default_target))?,
    }
    Ok(0)
}

fn list_passes(options: &Options) -> Result<()> {
    let lines = (1..).zip(options.schedule()?).map(|(position, pass)| {
        let alias = pass.alias.map_or(String::new(), |alias| format!(" (also `{alias}`)"));
        format!("{position:3}  {:20} {}{alias}\n", pass.name, pass.summary)
    });
    let back_end = sysyc_codegen::optional_stages()
        .filter(|stage| options.level.optimizes() && !options.disable.iter().any(|name| name == stage));
    let back_end = back_end.map(|stage| format!("     {stage:20} (back end)\n"));
    files::print(lines.chain(back_end).collect::<String>())
}
