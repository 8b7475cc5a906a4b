//! The arguments with which `sysyc reduce` and `sysyc fuzz` name the compiler under test.

use std::path::Path;
use std::time::Duration;

use clap::Args;

use super::selection::{Allowance, Machines, parse_seconds, repeated_flags};
use crate::error::Result;
use crate::pipeline::OptLevel;
use crate::reduction::Subject;
use crate::suite::keep::shell_word;
use crate::suite::{Compiler, Failure, Named, Rules, Runner};
use crate::toolchain::{Linkage, Tools};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// The compiler, which is run as by `sysyc test` [default: sysyc]
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    compiler: Option<String>,
    #[command(flatten)]
    machines: Machines,
    /// Optimization level
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", hide_possible_values = true)]
    level: OptLevel,
    /// Count a breach of the calling convention as a failure too
    #[arg(long)]
    check_abi: bool,
    #[command(flatten)]
    allowance: Allowance,
    /// Stop shrinking a program after this long
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = parse_seconds)]
    pub shrink_seconds: Duration,
    /// More flags for the compiler
    #[arg(last = true)]
    flags: Vec<String>,
    #[command(flatten)]
    tools: Tools,
}

impl Arguments {
    fn command(&self) -> Option<String> {
        self.compiler.as_deref().map(|text| Named::new(text).command)
    }

    /// One for each machine.
    pub fn subjects(&self) -> Result<Vec<Subject>> {
        let compiler = match self.command() {
            Some(command) => Compiler::foreign(&command, self.level.optimizes(), &self.flags)?,
            None => Compiler::own(self.level.optimizes(), &self.flags)?,
        };
        let rules = Rules { check_abi: self.check_abi, ..Rules::default() };
        let subject = |machine| {
            let runner = Runner::new(machine, &self.tools, Linkage::PositionIndependent)?.with_rules(rules)?;
            Ok(Subject { runner, compiler: compiler.clone(), limits: self.allowance.limits() })
        };
        self.machines.all(&self.tools)?.into_iter().map(subject).collect()
    }

    /// Indented lines that say how the saved program fails, and how to see that again.
    pub fn describe(&self, subject: &Subject, path: &Path, failure: &Failure) -> String {
        let mut words = vec![path.to_string_lossy().into_owned()];
        words.extend(repeated_flags(&subject.runner.machine, &self.tools, subject.limits));
        words.extend(self.command().map(|command| format!("--compiler={command}")));
        words.extend((!self.level.optimizes()).then(|| "-O0".to_owned()));
        words.extend(self.check_abi.then(|| "--check-abi".to_owned()));
        words.extend(self.flags.first().map(|_| "--".to_owned()).into_iter().chain(self.flags.iter().cloned()));
        let words: Vec<_> = words.iter().map(|word| shell_word(word)).collect();
        let detail: String = failure.detail.lines().map(|line| format!("      {line}\n")).collect();
        format!("{detail}      to run it again: sysyc test {}\n", words.join(" "))
    }
}
