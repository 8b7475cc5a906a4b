//! Takes one case through compiling, linking, running and comparing.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Case, Compiler, expected};
use crate::error::{Error, Result};
use crate::process::{self, Ending, Finished, MAX_FILE_MIB, signal_name};
use crate::toolchain::{Launcher, Linkage, Linker, Tools};
use crate::{Target, files};

/// Marks the line at which a program without a `.out` file must be refused.
const ERROR_MARKER: &str = "// error:";
/// Starts the name of an invalid program whose error belongs to no one line.
const UNLOCATED_PREFIX: &str = "nolocation";
const MESSAGE_LINES_SHOWN: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    #[default]
    Passed,
    WrongOutput,
    Crash,
    Timeout,
    CompileError,
    LinkError,
    /// An invalid program was accepted, or refused in the wrong way.
    NotRejected,
    /// The case could not be tried, as when its `.out` file is missing.
    Broken,
}

impl Verdict {
    pub fn description(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::WrongOutput => "wrong output",
            Self::Crash => "crash",
            Self::Timeout => "time-out",
            Self::CompileError => "compile error",
            Self::LinkError => "link error",
            Self::NotRejected => "not rejected",
            Self::Broken => "broken case",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// Processor time.
    pub compile_seconds: f64,
    pub compile_peak_bytes: u64,
    /// The total of the program's own timers, if it has any.
    pub timer_microseconds: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For compiling, and again for running.
    pub timeout: Duration,
    pub stack_mib: u32,
}

pub(crate) struct Failure(Verdict, String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(Verdict::Broken, error.to_string())
    }
}

pub(crate) type Step<T> = std::result::Result<T, Failure>;

impl Outcome {
    /// Runs `steps` in a scratch folder, and records the first failure.
    pub(crate) fn of(steps: impl FnOnce(&Path, &mut Self) -> Step<()>) -> Self {
        let mut outcome = Self::default();
        let folder = files::scratch_folder().map_err(Failure::from);
        if let Err(Failure(verdict, detail)) = folder.and_then(|folder| steps(folder.path(), &mut outcome)) {
            (outcome.verdict, outcome.detail) = (verdict, detail);
        }
        outcome
    }
}

/// The tools of one target, ready for any number of cases and threads.
pub struct Runner {
    linker: Linker,
    linkage: Linkage,
    pub(crate) launcher: Launcher,
}

impl Runner {
    pub fn new(target: Target, tools: &Tools, linkage: Linkage) -> Result<Self> {
        let linker = Linker::new(target, tools)?;
        let mut launcher = Launcher::new(target, tools)?;
        if let Some(sysroot) = linker.sysroot()? {
            launcher.qemu_flags.extend(["-L".into(), sysroot.into()]);
        }
        Ok(Self { linker, linkage, launcher })
    }

    pub fn target(&self) -> Target {
        self.launcher.target
    }

    pub fn run(&self, case: &Case, compiler: &Compiler, limits: Limits) -> Outcome {
        Outcome::of(|folder, outcome| {
            if case.companion("out").is_none() {
                return self.expect_rejection(case, compiler, folder, limits);
            }
            let executable = self.link(&self.translate(&case.source, compiler, folder, limits, outcome)?)?;
            outcome.timer_microseconds = check_run(case, self.launcher.command(&executable, limits.stack_mib), limits)?;
            Ok(())
        })
    }

    fn compile(&self, source: &Path, compiler: &Compiler, assembly: &Path, limits: Limits) -> Step<Finished> {
        let compiled = process::run(&mut compiler.command(self.target(), source, assembly), None, limits.timeout)?;
        exit_code("the compiler", &compiled, Verdict::CompileError, limits)?;
        Ok(compiled)
    }

    /// Compiles a valid program to assembly in `folder`, and returns that file.
    pub(crate) fn translate(
        &self,
        source: &Path,
        compiler: &Compiler,
        folder: &Path,
        limits: Limits,
        outcome: &mut Outcome,
    ) -> Step<PathBuf> {
        let assembly = folder.join("case.s");
        let compiled = self.compile(source, compiler, &assembly, limits)?;
        outcome.compile_seconds = compiled.processor_time.as_secs_f64();
        outcome.compile_peak_bytes = compiled.peak_bytes;
        if let Ending::Exit(code @ 1..) = compiled.ending {
            return Err(failure(
                Verdict::CompileError,
                format!("the compiler exited with {code}\n{}", compiled.stderr),
            ));
        }
        if !assembly.exists() {
            return Err(failure(Verdict::CompileError, "the compiler wrote no output"));
        }
        Ok(assembly)
    }

    pub(crate) fn link(&self, assembly: &Path) -> Step<PathBuf> {
        let executable = assembly.with_extension("");
        self.linker.link(assembly, self.linkage, &executable).map_err(|error| failure(Verdict::LinkError, error))?;
        Ok(executable)
    }

    fn expect_rejection(&self, case: &Case, compiler: &Compiler, folder: &Path, limits: Limits) -> Step<()> {
        let source = files::read(&case.source)?;
        let Some(index) = String::from_utf8_lossy(&source).lines().position(|line| line.contains(ERROR_MARKER)) else {
            return Err(failure(
                Verdict::Broken,
                format!("it has neither a .out file nor a line marked `{ERROR_MARKER}`"),
            ));
        };
        let assembly = folder.join("case.s");
        let compiled = self.compile(&case.source, compiler, &assembly, limits)?;
        let file_name = case.source.file_name().unwrap_or_default().to_string_lossy();
        let location = format!("{file_name}:{}:", index + 1);
        let complaint = match compiled.ending {
            Ending::Exit(0) => "the compiler accepted it".to_owned(),
            Ending::Exit(code @ 2..) => format!("the compiler exited with {code}, not 1"),
            _ if assembly.exists() => "the compiler left an output file".to_owned(),
            _ if file_name.starts_with(UNLOCATED_PREFIX) || compiled.stderr.contains(&location) => return Ok(()),
            _ => format!("no message at {location}"),
        };
        Err(failure(Verdict::NotRejected, format!("{complaint}\n{}", compiled.stderr)))
    }
}

/// Runs a case's program and compares its output. Returns the total of its timers.
pub(crate) fn check_run(case: &Case, mut program: Command, limits: Limits) -> Step<Option<u64>> {
    let expected = files::read(&case.source.with_extension("out"))?;
    let ran = process::run(&mut program, case.companion("in").as_deref(), limits.timeout)?;
    let code = exit_code("the program", &ran, Verdict::Crash, limits)?;
    match expected::difference(&expected, &ran.stdout, code) {
        Some(difference) => Err(Failure(Verdict::WrongOutput, difference)),
        None => Ok(expected::timer_total(&ran.stderr).filter(|_| ran.stderr.contains("Timer@"))),
    }
}

fn exit_code(who: &str, finished: &Finished, on_signal: Verdict, limits: Limits) -> Step<u8> {
    Err(match finished.ending {
        Ending::Exit(code) => return Ok(code),
        Ending::Signal(signal) => failure(on_signal, format!("{who} died of {}", signal_name(signal))),
        Ending::TimedOut => {
            failure(Verdict::Timeout, format!("{who} did not end in {} s", limits.timeout.as_secs_f64()))
        }
        Ending::TooMuchOutput => failure(Verdict::WrongOutput, format!("{who} printed more than {MAX_FILE_MIB} MiB")),
    })
}

fn failure(verdict: Verdict, detail: impl ToString) -> Failure {
    Failure(verdict, detail.to_string().trim_end().lines().take(MESSAGE_LINES_SHOWN).collect::<Vec<_>>().join("\n"))
}
