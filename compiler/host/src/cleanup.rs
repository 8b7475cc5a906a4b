//! Leaves no process and no folder behind, however this process ends.
//!
//! A signal only raises a flag. [`crate::run`] sees it and fails, so a command unwinds as after any error, and can say
//! how far it got. Its `main` then calls [`finish`].

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

use crate::family;

/// How long a command may take to wind up after a signal. A second signal cuts this short.
const GRACE: Duration = Duration::from_secs(10);

static SIGNAL: AtomicI32 = AtomicI32::new(0);
static ROOT: OnceLock<io::Result<PathBuf>> = OnceLock::new();

pub fn interrupted() -> bool {
    SIGNAL.load(Ordering::Relaxed) != 0
}

/// A folder that is removed when it is dropped.
pub fn scratch_folder() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("").tempdir_in(root()?)
}

/// The folder that holds all scratch files, the children's too. Signals are caught from the first call on: until
/// then there is nothing to clean up.
pub(crate) fn root() -> io::Result<&'static Path> {
    let root = ROOT.get_or_init(|| {
        catch_signals()?;
        family::adopt_orphans();
        std::path::absolute(tempfile::Builder::new().prefix("sysyc-").tempdir()?.keep())
    });
    root.as_deref().map_err(|error| io::Error::new(error.kind(), error.to_string()))
}

fn catch_signals() -> io::Result<()> {
    let hang_up = Some(SIGHUP).filter(|&signal| !is_ignored(signal));
    let mut signals = Signals::new([SIGINT, SIGQUIT, SIGTERM].into_iter().chain(hang_up))?;
    thread::Builder::new().spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        SIGNAL.store(signal, Ordering::Relaxed);
        let started = Instant::now();
        // `timeout` sends its signal twice in a row, which is not yet impatience.
        thread::sleep(GRACE / 10);
        signals.pending().for_each(drop);
        while started.elapsed() < GRACE && signals.pending().next().is_none() {
            thread::sleep(GRACE / 200);
        }
        finish();
    })?;
    Ok(())
}

/// Under `nohup`, a hang-up must stay ignored.
fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// Ends all children and removes all scratch files. After a signal it does not return: the process dies of that
/// signal, which is how a shell knows to stop a script too.
pub fn finish() {
    if let Some(Ok(root)) = ROOT.get() {
        family::kill_all();
        let _ = fs::remove_dir_all(root);
    }
    if interrupted() {
        let _ = signal_hook::low_level::emulate_default_handler(SIGNAL.load(Ordering::Relaxed));
    }
}
