//! The target description language, a dialect of LLVM's TableGen, and its back ends.
//!
//! [`read`] resolves a `.td` file into records. [`print_records`], [`print_enums`] and [`dump_json`] show them, and
//! [`generate_nodes`] and [`generate_target`] turn them into Rust for the code generator's build script.

/// Appends a formatted line to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = writeln!($out, $($format)*);
    }};
}

mod dump;
mod error;
mod generate;
mod lang;
mod target;

pub use dump::{dump_json, print_enums, print_records};
pub use error::{Error, Location};
pub use generate::{generate_nodes, generate_target};
pub use lang::Records;

use std::io::{self, Read};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 4 << 20;

/// Reads and resolves the description in the file `path`.
pub fn read(path: &Path) -> Result<Records, Error> {
    let start = Location { file: path.to_string_lossy().into(), line: 1, column: 1 };
    resolve(path, &load(path).map_err(|error| start.error(format!("cannot read the file: {error}")))?)
}

/// Resolves the description `text`. `path` names it in errors, and includes are read from beside it.
pub fn resolve(path: &Path, text: &str) -> Result<Records, Error> {
    lang::resolve(path, text, &load)
}

fn load(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than the limit of 4 MiB"));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
