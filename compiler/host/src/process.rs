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
use crate::{Ending, Finished, MAX_FILE_MIB, family};

const CHECK_INTERVAL: Duration = Duration::from_millis(50);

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
