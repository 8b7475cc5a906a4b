//! The terms on which a program is run, and how it ended. These are the same on every host.

use std::ffi::OsStr;
use std::process::Command;
use std::time::Duration;

/// The most that a [`capped`] program may write to one file or stream.
pub const MAX_FILE_MIB: u64 = 256;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(u8),
    Signal(i32),
    TimedOut,
    TooMuchOutput,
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
