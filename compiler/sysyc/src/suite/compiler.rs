//! The command that turns a case into assembly: sysyc, or anybody else's compiler.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::outcome::exit_code;
use super::{Failure, Outcome, Step, Verdict};
use crate::error::{Error, Result, reason};
use crate::files;
use crate::process::{self, Ending, Finished, MAX_FILE_MIB, capped, find_program};
use crate::toolchain::{Limits, Template, split_words};

/// A command line in which `{input}`, `{output}` and `{target}` stand for a case's.
#[derive(Clone, Debug)]
pub struct Compiler(Template);

impl Compiler {
    pub(crate) fn new(program: PathBuf, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(Template { program, arguments: arguments.into_iter().map(Into::into).collect() })
    }

    /// A sysyc executable, with flags such as `-O2`.
    pub fn sysyc(executable: &Path, flags: &[String]) -> Self {
        let fixed = ["--target={target}", "-S", "{input}", "-o", "{output}"];
        Self::new(executable.to_owned(), fixed.into_iter().chain(flags.iter().map(String::as_str)))
    }

    /// The sysyc that is running.
    pub(crate) fn own(optimize: bool, flags: &[String]) -> Result<Self> {
        let missing = |error| Error::new(format!("cannot find sysyc's own executable: {}", reason(&error)));
        let level = if optimize { "-O2" } else { "-O0" };
        Ok(Self::sysyc(&std::env::current_exe().map_err(missing)?, &[&[level.to_owned()], flags].concat()))
    }

    /// A command in the shell's quoting. Unless it places `{input}` itself, it gets the contest's command line.
    pub(crate) fn foreign(command: &str, optimize: bool, flags: &[String]) -> Result<Self> {
        let usual = ["{input}", "-S", "-o", "{output}", "-O1"];
        let usual = if optimize { &usual[..] } else { &usual[..4] };
        let mut template = Template::parse(command, "compiler", &["{input}", "{output}"], usual)?;
        template.arguments.extend_from_slice(flags);
        Ok(Self(template))
    }

    /// Compiles one valid program.
    pub(crate) fn assembly(&self, source: &Path, machine: &str) -> Result<String> {
        let folder = files::scratch_folder()?;
        let output = folder.path().join("program.s");
        self.translate(machine, source, &output, Limits::default(), &mut Outcome::default())?;
        files::read_text(&output)
    }

    /// Fails unless the compiler accepts the program. Puts what that took into `outcome`.
    pub(crate) fn translate(
        &self,
        machine: &str,
        input: &Path,
        output: &Path,
        limits: Limits,
        outcome: &mut Outcome,
    ) -> Step<()> {
        let compiled = self.run(machine, input, output, limits)?;
        outcome.compile_seconds = compiled.processor_time.as_secs_f64();
        outcome.compile_peak_bytes = compiled.peak_bytes;
        if let Ending::Exit(code @ 1..) = compiled.ending {
            let words = if compiled.stderr.is_empty() {
                String::from_utf8_lossy(&compiled.stdout)
            } else {
                compiled.stderr.into()
            };
            return Err(Failure::new(Verdict::CompileError, &format!("the compiler exited with {code}\n{words}")));
        }
        if !output.is_file() {
            return Err(Failure::new(Verdict::CompileError, "the compiler wrote no output"));
        }
        Ok(())
    }

    /// Fails if the compiler dies or passes a limit.
    pub(crate) fn run(&self, machine: &str, input: &Path, output: &Path, limits: Limits) -> Step<Finished> {
        let mut compiled = process::run(&mut self.command(machine, input, output, limits), None, limits.timeout)?;
        // A script may hide that its child was stopped at the limit.
        if output.metadata().is_ok_and(|file| file.len() >= MAX_FILE_MIB << 20) {
            compiled.ending = Ending::TooMuchOutput;
            let _ = std::fs::remove_file(output);
        }
        exit_code("the compiler", &compiled, Verdict::CompileError, limits)?;
        Ok(compiled)
    }

    fn command(&self, machine: &str, input: &Path, output: &Path, limits: Limits) -> Command {
        let mut command = capped(&self.0.program, limits.caps());
        command.args(self.0.arguments(&[("{input}", input), ("{output}", output), ("{target}", machine.as_ref())]));
        command
    }
}

/// What `--compiler` was given: `NAME=COMMAND`, or a command, which is then its own name.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Named {
    pub name: String,
    pub command: String,
}

impl Named {
    /// Names and commands may both hold `=`, so the command starts where a program is named.
    pub fn new(text: &str) -> Self {
        let is_command =
            |text: &str| split_words(text).is_ok_and(|words| words.first().and_then(find_program).is_some());
        let splits = || {
            text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..])).filter(|(name, _)| !name.is_empty())
        };
        let split = splits()
            .find(|(_, command)| is_command(command))
            .or_else(|| splits().find(|(name, _)| !name.contains(" -")));
        let (name, command) = split.filter(|_| !is_command(text)).unwrap_or((text, text));
        Self { name: name.to_owned(), command: command.to_owned() }
    }

    /// Refuses two of one name.
    pub fn all(texts: &[String]) -> Result<Vec<Self>> {
        let all: Vec<_> = texts.iter().map(|text| Self::new(text)).collect();
        for (index, Self { name, .. }) in all.iter().enumerate() {
            if all[..index].iter().any(|earlier| earlier.name == *name) {
                return Err(Error::new(format!(
                    "two compilers are called `{name}`; name each, as in --compiler NAME=COMMAND"
                )));
            }
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_ends_where_a_program_is_named() {
        for (text, name, command) in [
            ("sh --level=sh", "sh --level=sh", "sh --level=sh"),
            ("team 1=sh -c x=1", "team 1", "sh -c x=1"),
            ("=1=1=sh", "=1=1", "sh"),
            ("late=./absent -x=1", "late", "./absent -x=1"),
            ("./absent -x=1", "./absent -x=1", "./absent -x=1"),
        ] {
            assert_eq!(Named::new(text), Named { name: name.to_owned(), command: command.to_owned() });
        }
    }
}
