//! Reading inputs and writing outputs. `-` is standard input or output.
//!
//! An output file is written beside its destination and renamed over it, so it is either complete or untouched.

#[cfg(feature = "tools")]
mod tools;

#[cfg(feature = "tools")]
pub use tools::*;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::error::{Error, Result, quoted, reason};

/// As many links as Linux follows.
const MAX_SYMBOLIC_LINKS: usize = 40;
const MAX_TEXT_MIB: u64 = 256;

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

fn is_standard_output(path: &Path) -> bool {
    is_standard_stream(path) || path == Path::new("/dev/stdout")
}

/// Reads at most `limit + 1` bytes: enough to see that the limit is passed, even if the input never ends.
pub fn read_up_to(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = if is_standard_stream(path) {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
    };
    read.map_err(|error| Error::file("read", path, &error))?;
    Ok(bytes)
}

/// Reads a text other than SysY, which has its own limit and encodings.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_up_to(path, MAX_TEXT_MIB << 20)?;
    if bytes.len() as u64 > MAX_TEXT_MIB << 20 {
        return Err(Error::new(format!("{} is larger than the limit of {MAX_TEXT_MIB} MiB", quoted(path))));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Refuses an output that is the input under any name.
pub fn refuse_overwriting(input: &Path, output: &Path) -> Result<()> {
    // Only ordinary files are opened, since opening a pipe can wait forever.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = if is_standard_stream(input) { Handle::stdin().ok() } else { open(input) };
    if !is_standard_stream(output) && input.is_some() && input == open(output) {
        return Err(Error::new(format!("the output {} is the input file; name another with -o", quoted(output))));
    }
    Ok(())
}

pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush());
    written.map_err(|error| Error::new(format!("cannot write to standard output: {}", reason(&error))))
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, bytes.as_ref(), 0o666)
}

fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    if is_standard_output(path) {
        return print(bytes);
    }
    let written = replaceable_file(path).and_then(|file| match file {
        Some(file) => replace(&file, bytes, mode),
        None => OpenOptions::new().append(true).open(path)?.write_all(bytes),
    });
    written.map_err(|error| Error::file("write", path, &error))
}

/// Follows links to the ordinary file that `path` names or will name. Devices, pipes and open descriptors
/// (`/dev/fd/3`) give `None`: they can only be written in place.
fn replaceable_file(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..MAX_SYMBOLIC_LINKS {
        let folder = folder_of(&path).canonicalize()?;
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return Ok(None);
        }
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => path = folder.join(fs::read_link(&path)?),
            Ok(found) => return Ok(found.is_file().then_some(path)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Some(path)),
            Err(error) => return Err(error),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has modes"))]
fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    // A rename would go through even where the file itself is protected.
    match OpenOptions::new().write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
        _ => {}
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    let mut file = builder.prefix(".sysyc-").tempfile_in(folder_of(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
