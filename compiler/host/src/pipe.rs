//! A named pipe, through which a child sends more than a file could hold.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;
use std::thread;

use rustix::fs::{CWD, Mode, mkfifoat};

/// Makes a pipe at `path`, and runs `read` on it while `write` runs. The pipe ends only after `write` has.
pub fn through_pipe<W, R: Send>(
    path: &Path,
    write: impl FnOnce() -> W,
    read: impl FnOnce(File) -> R + Send,
) -> io::Result<(W, R)> {
    mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    // Opening one end blocks unless the other is open, and the child may never open its own.
    let both_ends = OpenOptions::new().read(true).write(true).open(path)?;
    let (pipe, held) = (File::open(path)?, OpenOptions::new().write(true).open(path)?);
    drop(both_ends);
    thread::scope(|scope| {
        let reader = thread::Builder::new().spawn_scoped(scope, || read(pipe))?;
        let written = write();
        drop(held);
        Ok((written, reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
    })
}
