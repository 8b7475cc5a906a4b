//! How a command fails, and how it talks on standard error.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::path::Path;

/// The exit code for a fault of sysyc itself (`EX_SOFTWARE`), so that scripts can tell it from bad input.
pub const INTERNAL_ERROR_CODE: u8 = 70;

#[derive(Clone, Debug)]
pub enum Error {
    /// The user can mend this; the text says what is wrong.
    Message(String),
    /// The command line is wrong; the text says what to do instead.
    Usage(String),
    /// Located diagnostics have been printed, and there is nothing to add.
    Reported,
    /// A fault of sysyc itself.
    Internal(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Message(message.into())
    }

    /// "cannot `action` 'path': reason".
    pub fn file(action: &str, path: &Path, error: &io::Error) -> Self {
        Self::new(format!("cannot {action} {}: {}", quoted(path), reason(error)))
    }

    /// What is wrong, without the word "error".
    pub fn text(&self) -> &str {
        match self {
            Self::Message(text) | Self::Usage(text) | Self::Internal(text) => text,
            Self::Reported => "the program is invalid",
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Message(_) | Self::Reported => 1,
            Self::Usage(_) => 2,
            Self::Internal(_) => INTERNAL_ERROR_CODE,
        }
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Message(_) | Self::Usage(_) | Self::Reported => write!(out, "error: {}", self.text()),
            Self::Internal(text) => write!(out, "internal error: {text}"),
        }
    }
}

/// A path in quotes, on one line whatever it holds.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let visible = text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() });
    format!("'{}'", visible.collect::<String>())
}

/// The system's words for an error, without its number.
pub fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_lowercase()
}

/// Prints a line on standard error. Unlike `eprintln!`, it survives a closed pipe.
pub fn say(text: impl Display) {
    let text = text.to_string();
    let _ = writeln!(io::stderr().lock(), "{}", text.trim_end_matches('\n'));
}
