//! On Windows sysyc compiles and interprets, but runs no other program: its toolchains and its ways of limiting a
//! process are those of Unix. No program is ever found, so `sysyc run` takes the interpreter.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::{Ending, Finished};

fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "sysyc runs other programs only on Unix; use WSL"))
}

pub fn find_program(_name: impl AsRef<OsStr>) -> Option<PathBuf> {
    None
}

pub fn run(_command: &mut Command, _timeout: Duration) -> io::Result<Finished> {
    unsupported()
}

pub fn run_attached(_command: &mut Command) -> io::Result<Ending> {
    unsupported()
}

pub fn through_pipe<W, R>(
    _path: &Path,
    _write: impl FnOnce() -> W,
    _read: impl FnOnce(File) -> R,
) -> io::Result<(W, R)> {
    unsupported()
}

pub fn scratch_folder() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("sysyc-").tempdir()
}

/// No signal is caught, as there is no child to end.
pub fn interrupted() -> bool {
    false
}

pub fn finish() {}

pub fn stay_on_one_core() {}
