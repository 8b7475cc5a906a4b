//! What came of one case.

use serde::{Deserialize, Serialize};
use sysyc_probe::Profile;

use crate::error::Error;
use crate::process::{Ending, Finished, MAX_FILE_MIB, signal_name};
use crate::toolchain::Limits;

const MESSAGE_LINES_SHOWN: usize = 12;
const MESSAGE_COLUMNS_SHOWN: usize = 300;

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
    AbiViolation,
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
            Self::AbiViolation => "ABI violation",
            Self::Broken => "broken case",
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Instructions {
    /// The same, since programs are counted on one core. They differ only in files from sysyc 0.1.0.
    pub main_thread: u64,
    pub all_threads: u64,
    /// Whether another run would give the same count.
    #[serde(default)]
    pub exact: bool,
}

impl Instructions {
    pub(crate) fn of(profile: &Profile) -> Self {
        let count = profile.total().instructions;
        Self { main_thread: count, all_threads: count, exact: !profile.counts.had_threads }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// Processor time.
    #[serde(default)]
    pub compile_seconds: f64,
    #[serde(default)]
    pub compile_peak_bytes: u64,
    /// The total of the program's own timers, if it has any.
    pub timer_microseconds: Option<u64>,
    pub instructions: Option<Instructions>,
    /// An estimate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cycles: Option<u64>,
}

impl Outcome {
    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Passed
    }

    pub(crate) fn record(&mut self, steps: Step<()>) {
        if let Err(Failure { verdict, detail }) = steps {
            (self.verdict, self.detail) = (verdict, detail);
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub verdict: Verdict,
    pub detail: String,
}

pub(crate) type Step<T> = Result<T, Failure>;

impl Failure {
    /// Much of `detail` is another program's words, so it is cut short, and cannot steer a terminal.
    pub fn new(verdict: Verdict, detail: &str) -> Self {
        let tidy = |line: &str| {
            line.chars().filter(|&c| c == '\t' || !c.is_control()).take(MESSAGE_COLUMNS_SHOWN).collect::<String>()
        };
        let lines: Vec<_> = detail.trim_end().lines().take(MESSAGE_LINES_SHOWN).map(tidy).collect();
        Self { verdict, detail: lines.join("\n") }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(Verdict::Broken, error.text())
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(format!("{}: {}", failure.verdict.description(), failure.detail))
    }
}

/// The exit code of `who`, if it got as far as having one.
pub(crate) fn exit_code(who: &str, finished: &Finished, on_signal: Verdict, limits: Limits) -> Step<u8> {
    let (verdict, what) = match finished.ending {
        Ending::Exit(code) => return Ok(code),
        Ending::Signal(signal) => (on_signal, format!("died of {}", signal_name(signal))),
        Ending::TimedOut => (Verdict::Timeout, format!("did not end in {} s", limits.timeout.as_secs_f64())),
        Ending::TooMuchOutput => {
            let verdict = if on_signal == Verdict::Crash { Verdict::WrongOutput } else { on_signal };
            (verdict, format!("wrote more than {MAX_FILE_MIB} MiB"))
        }
    };
    let last_words = if on_signal == Verdict::Crash { "" } else { &finished.stderr };
    Err(Failure::new(verdict, &format!("{who} {what}\n{last_words}")))
}
