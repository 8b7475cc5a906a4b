//! Runs other programs under limits of time and output, and measures what they use.
//!
//! Their output goes to files, not pipes, so a process that they leave behind cannot keep us waiting.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use wait4::{ResUse, Wait4};

use crate::error::{Error, Result};

pub const MAX_OUTPUT_MIB: u64 = 256;
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(u8),
    Signal(i32),
    TimedOut,
    TooMuchOutput,
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Exit(code as u8),
            None => Self::Signal(status.signal().unwrap_or_default()),
        }
    }
}

pub struct Finished {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub processor_time: Duration,
    pub peak_bytes: u64,
}

pub fn signal_name(signal: i32) -> String {
    let meaning = match signal {
        4 => "illegal instruction",
        5 => "trap",
        6 => "abort",
        7 => "bus error",
        8 => "arithmetic fault",
        9 => "killed",
        11 => "segmentation fault",
        13 => "broken pipe",
        _ => return format!("signal {signal}"),
    };
    format!("signal {signal} ({meaning})")
}

/// The full path of an executable, which is looked for on `PATH` unless it has a slash.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let name = Path::new(name.as_ref());
    let executable = |path: &PathBuf| path.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
    let found = if name.components().count() > 1 {
        Some(name.to_owned()).filter(executable)
    } else {
        env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(executable)
    };
    std::path::absolute(found?).ok()
}

/// Runs `command` to its end or its limits, with `input` or nothing on standard input.
pub fn run(command: &mut Command, input: Option<&Path>, timeout: Duration) -> Result<Finished> {
    command.stdin(match input {
        Some(path) => File::open(path).map_err(|error| Error::file("read", path, &error))?.into(),
        None => Stdio::null(),
    });
    capture(command, timeout).map_err(|error| Error::file("run", Path::new(command.get_program()), &error))
}

fn capture(command: &mut Command, timeout: Duration) -> io::Result<Finished> {
    let outputs = [tempfile::tempfile()?, tempfile::tempfile()?];
    let child = command.stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?).spawn()?;
    let started = Instant::now();
    let (usage, stopped) = wait(child, || {
        if outputs.iter().any(|file| file.metadata().is_ok_and(|m| m.len() > MAX_OUTPUT_MIB << 20)) {
            return Some(Ending::TooMuchOutput);
        }
        (started.elapsed() > timeout).then_some(Ending::TimedOut)
    })?;
    let contents = |mut file: &File| -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if stopped.is_none() {
            file.rewind()?;
            file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    };
    Ok(Finished {
        ending: stopped.unwrap_or(usage.status.into()),
        stdout: contents(&outputs[0])?,
        stderr: String::from_utf8_lossy(&contents(&outputs[1])?).into_owned(),
        processor_time: usage.rusage.utime + usage.rusage.stime,
        peak_bytes: usage.rusage.maxrss,
    })
}

/// Waits for the child, and kills it as soon as `reason_to_stop` gives one.
fn wait(mut child: Child, reason_to_stop: impl Fn() -> Option<Ending>) -> io::Result<(ResUse, Option<Ending>)> {
    let id = child.id();
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(child.wait4()))?;
    loop {
        if let Ok(usage) = receiver.recv_timeout(CHECK_INTERVAL) {
            return Ok((usage?, None));
        }
        if let Some(reason) = reason_to_stop() {
            kill_with_descendants(id)?;
            return Ok((receiver.recv().map_err(io::Error::other)??, Some(reason)));
        }
    }
}

/// A process group would be simpler, but would hide the children from the terminal's Ctrl-C.
fn kill_with_descendants(root: u32) -> io::Result<()> {
    let mut family = vec![root.to_string()];
    let mut next = 0;
    while let Some(id) = family.get(next) {
        let threads = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
        let lists: Vec<_> = threads.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
        family.extend(lists.iter().flat_map(|list| list.split_whitespace()).map(str::to_owned));
        next += 1;
    }
    Command::new("/bin/sh").args(["-c", r#"kill -KILL "$@""#, "sh"]).args(family).output().map(drop)
}
