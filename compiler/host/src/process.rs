//! Runs other programs under limits of time and output, and measures what they use.
//!
//! Each runs in a process group of its own, which ends with it. Its output goes to files, not pipes, so that a
//! process which it leaves behind cannot keep us waiting, and so that one limit caps all that it writes.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::Pid;
use signal_hook::consts::{SIGXCPU, SIGXFSZ};
use wait4::{ResUse, Wait4};

use crate::cleanup::{interrupted, root};
use crate::family;

/// The most that a [`capped`] program may write to one file or stream.
pub const MAX_FILE_MIB: u64 = 256;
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
        match (status.code(), status.signal()) {
            (Some(code), _) => Self::Exit(code as u8),
            (_, Some(SIGXCPU)) => Self::TimedOut,
            (_, Some(SIGXFSZ)) => Self::TooMuchOutput,
            (_, signal) => Self::Signal(signal.unwrap_or_default()),
        }
    }
}

pub struct Finished {
    pub ending: Ending,
    /// Both streams are empty if a limit was passed.
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub processor_time: Duration,
    pub peak_bytes: u64,
}

/// For a signal as Linux numbers it, since that is where tested programs run.
pub fn signal_name(signal: i32) -> String {
    let meaning = match signal {
        4 => "SIGILL, illegal instruction",
        5 => "SIGTRAP, trap",
        6 => "SIGABRT, abort",
        7 => "SIGBUS, bus error",
        8 => "SIGFPE, arithmetic fault",
        9 => "SIGKILL, killed",
        11 => "SIGSEGV, segmentation fault",
        13 => "SIGPIPE, broken pipe",
        15 => "SIGTERM, terminated",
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

/// What the kernel holds a program to. These hold even if we are killed before we can stop it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Caps {
    /// Unlike a time-out, this is not used up by a busy host.
    pub processor_seconds: Option<u64>,
    /// The stack is set to this, or to as much as is allowed.
    pub stack_mib: Option<u32>,
    /// Lifts the limit of [`MAX_FILE_MIB`], where the output is the user's own affair.
    pub any_file_size: bool,
}

/// A command for a program that is under test: it dumps no core, and writes no file past [`MAX_FILE_MIB`].
pub fn capped(program: impl AsRef<OsStr>, caps: Caps) -> Command {
    // A shell sets the limits, since Rust's own way to act between fork and exec is unsafe. It counts files in blocks
    // of 512 bytes, and fails to set a limit only if that is lower already.
    let mut limits = "ulimit -c 0;".to_owned();
    if !caps.any_file_size {
        limits += &format!(" ulimit -f {};", MAX_FILE_MIB << 11);
    }
    if let Some(seconds) = caps.processor_seconds {
        limits += &format!(" ulimit -St {seconds};");
    }
    if let Some(mib) = caps.stack_mib {
        limits += &format!(" ulimit -s {} || ulimit -s $(ulimit -Hs);", u64::from(mib) << 10);
    }
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(format!(r#"{{ {limits} }} 2>/dev/null; exec "$0" "$@""#)).arg(program);
    shell
}

/// Runs `command` to its end or its limits. Fails with [`io::ErrorKind::Interrupted`] once we are told to stop.
pub fn run(command: &mut Command, timeout: Duration) -> io::Result<Finished> {
    let root = root()?;
    let mut outputs = [tempfile::tempfile_in(root)?, tempfile::tempfile_in(root)?];
    command.stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?);
    // A child that is killed cannot remove its own temporary files.
    let child = command.env("TMPDIR", root).process_group(0).spawn()?;
    let (usage, timed_out) = wait(child, timeout)?;
    let is_full = |file: &File| file.metadata().is_ok_and(|metadata| metadata.len() >= MAX_FILE_MIB << 20);
    let ending = if outputs.iter().any(is_full) {
        Ending::TooMuchOutput
    } else if timed_out {
        Ending::TimedOut
    } else {
        usage.status.into()
    };
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    if matches!(ending, Ending::Exit(_) | Ending::Signal(_)) {
        for (file, bytes) in outputs.iter_mut().zip([&mut stdout, &mut stderr]) {
            file.rewind()?;
            file.read_to_end(bytes)?;
        }
    }
    Ok(Finished {
        ending,
        stdout,
        stderr: String::from_utf8_lossy(&stderr).into_owned(),
        processor_time: usage.rusage.utime + usage.rusage.stime,
        peak_bytes: usage.rusage.maxrss,
    })
}

/// Runs `command` without limits, on our own terminal and streams.
pub fn run_attached(command: &mut Command) -> io::Result<Ending> {
    let child = command.env("TMPDIR", root()?).spawn()?;
    Ok(wait(child, Duration::MAX)?.0.status.into())
}

/// Waits for the child, and says whether it was killed for taking too long.
fn wait(mut child: Child, timeout: Duration) -> io::Result<(ResUse, bool)> {
    let id = Pid::from_child(&child);
    let started = Instant::now();
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(child.wait4()))?;
    let mut timed_out = false;
    let usage = loop {
        if timed_out || interrupted() {
            family::kill_tree(id);
            break receiver.recv().map_err(io::Error::other)?;
        }
        if let Ok(usage) = receiver.recv_timeout(CHECK_INTERVAL) {
            break usage;
        }
        timed_out = started.elapsed() > timeout;
    };
    family::kill_group(id);
    if interrupted() {
        return Err(io::Error::new(io::ErrorKind::Interrupted, "interrupted"));
    }
    Ok((usage?, timed_out))
}
