//! The arguments that `sysyc test` and `sysyc bench` share: which cases, on which targets, within which limits.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use crate::Target;
use crate::error::{Error, Result, reason};
use crate::suite::{Case, Limits, discover};
use crate::toolchain::DEFAULT_STACK_MIB;

#[derive(Clone, Copy, ValueEnum)]
enum Targets {
    Aarch64,
    Riscv64,
    Both,
}

#[derive(Args)]
pub struct Selection {
    /// Folders of cases, or single cases: NAME.sy, an optional NAME.in, and NAME.out
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The machines to compile for
    #[arg(long, default_value = "aarch64")]
    target: Targets,
    /// Take only the cases whose name holds one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    filter: Vec<String>,
    /// Leave out the cases whose name holds one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    skip: Vec<String>,
    /// Time allowed for compiling a case, and again for running it
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = parse_seconds)]
    timeout: Duration,
    /// Size of a program's stack
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_STACK_MIB, value_parser = clap::value_parser!(u32).range(1..))]
    stack: u32,
}

fn parse_seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

impl Selection {
    pub fn cases(&self) -> Result<Vec<Case>> {
        let mut cases = discover(&self.paths)?;
        if cases.is_empty() {
            return Err(Error::new("found no .sy or .sysy files"));
        }
        let holds_any = |case: &Case, texts: &[String]| texts.iter().any(|text| case.name.contains(text));
        cases.retain(|case| (self.filter.is_empty() || holds_any(case, &self.filter)) && !holds_any(case, &self.skip));
        if cases.is_empty() {
            return Err(Error::new("the filters leave no case"));
        }
        Ok(cases)
    }

    pub fn targets(&self) -> Vec<Target> {
        match self.target {
            Targets::Aarch64 => vec![Target::Aarch64],
            Targets::Riscv64 => vec![Target::Riscv64],
            Targets::Both => Target::ALL.to_vec(),
        }
    }

    pub fn limits(&self) -> Limits {
        Limits { timeout: self.timeout, stack_mib: self.stack }
    }
}

pub fn this_executable() -> Result<PathBuf> {
    std::env::current_exe()
        .map_err(|error| Error::new(format!("cannot find sysyc's own executable: {}", reason(&error))))
}
