//! The command line's top level. Each command declares its own arguments in `commands/`.

use std::ffi::OsString;

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::commands::{bench, bisect, compile, fuzz, manual, profile, reduce, run, tblgen, test};
use crate::error::{Error, Result};
use crate::pipeline::{OptLevel, Options};
use crate::{Target, advice};

const EXAMPLES: &str = "\
Examples:
  sysyc -S -O2 a.sy                 write a.s
  sysyc -O2 a.sy -o a               link an executable
  sysyc run --target riscv64 a.sy   build and run
  sysyc test --target both DIR      run a suite";

/// An optimizing compiler from SysY to AArch64 and RV64GC
#[derive(Parser)]
#[command(name = "sysyc", version, after_help = EXAMPLES, disable_help_subcommand = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(args_override_self = true, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub compile: compile::Arguments,
}

#[derive(Subcommand)]
pub enum Command {
    /// Build a program and run it: natively, else under QEMU, else on the interpreter
    Run(run::Arguments),
    /// Run suites in the contest's layout
    Test(test::Arguments),
    /// Measure compilers beside each other, or beside an earlier run
    Bench(bench::Arguments),
    /// Say where a program's time goes: by function, loop and line
    Profile(profile::Arguments),
    /// Shrink a program that a compiler gets wrong, or dies on
    #[command(mut_arg("timeout", |timeout| timeout.default_value("30")))]
    Reduce(reduce::Arguments),
    /// Test a compiler on generated programs, and shrink those that it fails on
    #[command(mut_arg("timeout", |timeout| timeout.default_value("30")))]
    Fuzz(fuzz::Arguments),
    /// Name the first pass or back-end stage that changes a program's behaviour
    #[command(mut_arg("level", |level| level.default_value("2")))]
    Bisect(bisect::Arguments),
    /// List the passes that would run, in order
    #[command(mut_arg("level", |level| level.default_value("2")))]
    Passes(Options),
    /// Resolve a target description and print its records
    Tblgen(tblgen::Arguments),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man(manual::Arguments),
}

/// The whole grammar. The default target is a parameter because a contest entry is given no target flag.
pub fn grammar(default_target: Target) -> clap::Command {
    let set_default = |arg: Arg| if arg.get_id() == "target" { arg.default_value(default_target.name()) } else { arg };
    Cli::command().mut_args(set_default).mut_subcommands(|command| command.mut_args(set_default))
}

pub fn parse(default_target: Target) -> Result<Cli> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    // As for gcc, a bare -O is -O1, and does not swallow the input.
    for index in 0..words.len() {
        let next = words.get(index + 1).and_then(|word| word.to_str());
        if words[index] == "-O" && next.is_none_or(|word| OptLevel::from_str(word, false).is_err()) {
            words[index] = "-O1".into();
        }
    }
    // llvm-tblgen's options have one dash.
    if words.get(1).is_some_and(|word| word == "tblgen") {
        words.iter_mut().for_each(tblgen::accept_single_dash);
    }
    let mut grammar = grammar(default_target);
    let advice = advice::misspelt_command(&words, &grammar);
    let parsed = grammar.try_get_matches_from_mut(&words).and_then(|matches| Cli::from_arg_matches(&matches));
    match advice.or_else(|| advice::for_refusal(&words, &grammar, parsed.as_ref().err()?)) {
        Some(advice) => Err(Error::Usage(advice)),
        None => Ok(parsed.unwrap_or_else(|error| error.exit())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_target_reaches_every_command_and_can_be_overridden() {
        let target = |words: &[&str]| {
            let matches = grammar(Target::Riscv64).get_matches_from(words);
            *matches.subcommand().map_or(&matches, |(_, inner)| inner).get_one::<Target>("target").unwrap()
        };
        assert_eq!(target(&["compiler", "a.sysy", "-S", "-o", "a.s"]), Target::Riscv64);
        assert_eq!(target(&["compiler", "run", "a.sy"]), Target::Riscv64);
        assert_eq!(target(&["compiler", "--target=aarch64", "a.sy"]), Target::Aarch64);
    }
}
