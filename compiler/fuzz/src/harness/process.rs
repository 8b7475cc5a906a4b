//! Runs the harness's tools through `sysyc-host`, and picks out their complaints.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use sysyc_host::{Caps, Ending};

/// Generous, since a busy host must not look like a hang.
const TIME_LIMIT: Duration = Duration::from_secs(90);

pub struct Finished {
    /// `None` after a signal or at the time limit.
    pub exit_code: Option<i32>,
    pub stdout: Vec<u8>,
    stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }

    /// The line of standard error that best says what went wrong.
    pub fn error_line(&self) -> Option<&str> {
        let telling = ["error", "undefined", "panicked", "overflow"];
        self.stderr.lines().find(|line| telling.iter().any(|word| line.to_lowercase().contains(word)))
    }

    pub fn complaint(&self) -> String {
        self.error_line().or(self.stderr.lines().next()).unwrap_or("killed, or out of time").to_owned()
    }
}

/// A command that is killed after `seconds` of processor time, which a busy host does not use up.
pub fn limited(program: &Path, seconds: u32) -> Command {
    sysyc_host::capped(program, Caps { processor_seconds: Some(seconds.into()), ..Caps::default() })
}

/// Runs `command`, which is given `turns` times the usual time.
pub fn run(command: &mut Command, turns: usize) -> io::Result<Finished> {
    let finished = sysyc_host::run(command, TIME_LIMIT * turns as u32).map_err(|error| match error.kind() {
        io::ErrorKind::Interrupted => error,
        kind => io::Error::new(kind, format!("cannot run {}: {error}", command.get_program().to_string_lossy())),
    })?;
    let (exit_code, stderr) = match finished.ending {
        Ending::Exit(code) => (Some(code.into()), finished.stderr),
        Ending::Signal(_) => (None, finished.stderr),
        Ending::TimedOut => (None, "error: out of time".to_owned()),
        Ending::TooMuchOutput => (None, "error: too much output".to_owned()),
    };
    Ok(Finished { exit_code, stdout: finished.stdout, stderr })
}

/// Runs a step that no fault of the compiler can break.
pub fn run_to_success(command: &mut Command, turns: usize) -> io::Result<Finished> {
    let finished = run(command, turns)?;
    if finished.succeeded() {
        return Ok(finished);
    }
    Err(io::Error::other(format!("{} failed: {}", command.get_program().to_string_lossy(), finished.complaint())))
}
