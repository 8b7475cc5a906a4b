//! The arguments that several commands share: which cases, on which machines, within which limits.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use crate::Target;
use crate::error::{Error, Result};
use crate::suite::{Case, ExitCodeLine, discover};
use crate::toolchain::{DEFAULT_STACK_MIB, Limits, Machine, Tools};

#[derive(Args)]
pub struct Selection {
    /// Folders of cases, or single cases: NAME.sy, an optional NAME.in, and NAME.out
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take only the cases whose name holds one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    filter: Vec<String>,
    /// Leave out the cases whose name holds one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    skip: Vec<String>,
    /// The .out files hold only the output, and the exit code is not compared
    #[arg(long)]
    no_exit_code: bool,
    /// In the .out files, the exit code may follow the output without a newline
    #[arg(long, conflicts_with = "no_exit_code")]
    no_newline: bool,
}

impl Selection {
    pub fn cases(&self) -> Result<Vec<Case>> {
        let mut cases = discover(&self.paths)?;
        if cases.is_empty() {
            return Err(Error::new("found no .sy, .sysy or .c files"));
        }
        let holds_any = |case: &Case, texts: &[String]| texts.iter().any(|text| case.name.contains(text));
        cases.retain(|case| (self.filter.is_empty() || holds_any(case, &self.filter)) && !holds_any(case, &self.skip));
        if cases.is_empty() {
            return Err(Error::new("the filters leave no case"));
        }
        Ok(cases)
    }

    pub fn exit_code_line(&self) -> ExitCodeLine {
        match (self.no_exit_code, self.no_newline) {
            (true, _) => ExitCodeLine::Absent,
            (_, true) => ExitCodeLine::Joined,
            _ => ExitCodeLine::Own,
        }
    }
}

#[derive(Args)]
pub struct Machines {
    /// aarch64, riscv64 or both; with --link and --run, any name
    #[arg(long, default_value = "aarch64")]
    target: String,
}

impl Machines {
    pub fn all(&self, tools: &Tools) -> Result<Vec<Machine>> {
        let name = &self.target;
        match Target::from_str(name, false) {
            Ok(target) => Ok(vec![target.into()]),
            Err(_) if name == "both" => Ok(Target::ALL.map(Machine::from).into()),
            Err(_) if tools.link.is_some() && tools.run.is_some() => {
                Ok(vec![Machine { name: name.clone(), target: None }])
            }
            Err(_) => Err(Error::Usage(format!(
                "the target `{name}` is not aarch64, riscv64 or both; any other needs --link and --run"
            ))),
        }
    }
}

#[derive(Args)]
pub struct Allowance {
    /// Time allowed for compiling a program, and again for running it
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = parse_seconds)]
    timeout: Duration,
    /// Size of a program's stack
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_STACK_MIB, value_parser = clap::value_parser!(u32).range(1..))]
    stack: u32,
}

impl Allowance {
    pub fn limits(&self) -> Limits {
        Limits { timeout: self.timeout, stack_mib: self.stack }
    }
}

pub fn parse_seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

pub fn jobs_or_cores(jobs: Option<NonZeroUsize>) -> usize {
    jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

/// The flags that give another run of sysyc these tools, limits and machine.
pub fn repeated_flags(machine: &Machine, tools: &Tools, limits: Limits) -> Vec<String> {
    let text = |value: &std::ffi::OsStr| value.to_string_lossy().into_owned();
    let flags = [
        ("target", Some(machine.name.clone())),
        ("timeout", Some(limits.timeout.as_secs_f64().to_string())),
        ("stack", Some(limits.stack_mib.to_string())),
        ("cc", tools.cc.as_deref().map(text)),
        ("qemu", tools.qemu.as_deref().map(text)),
        ("clang", tools.clang.as_deref().map(text)),
        ("link", tools.link.clone()),
        ("run", tools.run.clone()),
        ("runtime", tools.runtime.as_ref().map(|path| text(path.as_os_str()))),
    ];
    flags.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?))).collect()
}
