//! Runs a tool with a time limit. Its output goes to files, so that nothing it leaves running can block us.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use wait_timeout::ChildExt;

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
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!(r#"ulimit -t {seconds}; exec "$0" "$@""#)).arg(program);
    shell
}

/// Runs `command`, which is given `turns` times the usual time.
pub fn run(command: &mut Command, turns: usize) -> io::Result<Finished> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn().map_err(|error| {
        io::Error::new(error.kind(), format!("cannot run {}: {error}", command.get_program().to_string_lossy()))
    })?;
    let Some(status) = child.wait_timeout(TIME_LIMIT * turns as u32)? else {
        child.kill()?;
        child.wait()?;
        return Ok(Finished { exit_code: None, stdout: Vec::new(), stderr: "error: out of time".to_owned() });
    };
    let stderr = String::from_utf8_lossy(&contents(stderr)?).into_owned();
    Ok(Finished { exit_code: status.code(), stdout: contents(stdout)?, stderr })
}

/// Runs a step that no fault of the compiler can break.
pub fn run_to_success(command: &mut Command, turns: usize) -> io::Result<Finished> {
    let finished = run(command, turns)?;
    if finished.succeeded() {
        return Ok(finished);
    }
    Err(io::Error::other(format!("{} failed: {}", command.get_program().to_string_lossy(), finished.complaint())))
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
