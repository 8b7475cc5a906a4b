//! Runs other programs through `sysyc-host`, with sysyc's own errors.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

pub use sysyc_host::{Caps, Ending, Finished, MAX_FILE_MIB, capped, find_program, signal_name};

use crate::error::{Error, Result};

/// Runs `command` to its end or its limits, with `input` or nothing on standard input.
pub fn run(command: &mut Command, input: Option<&Path>, timeout: Duration) -> Result<Finished> {
    command.stdin(match input {
        Some(path) => File::open(path).map_err(|error| Error::file("read", path, &error))?.into(),
        None => Stdio::null(),
    });
    sysyc_host::run(command, timeout).map_err(|error| cannot_run(command, &error))
}

/// Runs `command` on sysyc's own streams.
pub fn run_attached(command: &mut Command) -> Result<Ending> {
    sysyc_host::run_attached(command).map_err(|error| cannot_run(command, &error))
}

fn cannot_run(command: &Command, error: &io::Error) -> Error {
    if sysyc_host::interrupted() {
        Error::Reported
    } else {
        Error::file("run", Path::new(command.get_program()), error)
    }
}
