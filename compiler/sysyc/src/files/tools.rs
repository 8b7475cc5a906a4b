//! What the tools need besides: files as people save them, folders, and reports.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use same_file::Handle;
use tempfile::TempDir;

use super::{is_standard_output, is_standard_stream, print, replaceable_file, write_with_mode};
use crate::error::{Error, Result, say};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::file("read", path, &error))
}

/// Reads a file that an editor may have saved with a byte-order mark, or in UTF-16. Other bytes stay as they are.
pub fn read_decoded(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let decoder = |file| DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let file: io::Result<Box<dyn Read>> = if is_standard_stream(path) {
        Ok(Box::new(io::stdin()))
    } else {
        File::open(path).map(|file| Box::new(file) as _)
    };
    file.and_then(|file| decoder(file).read_to_end(&mut bytes)).map_err(|error| Error::file("read", path, &error))?;
    Ok(bytes)
}

/// A program's input as it should see it, however the file was saved.
pub fn read_input(path: &Path) -> Result<Vec<u8>> {
    Ok(with_line_feeds(&read_decoded(path)?))
}

/// Likewise for standard input, if that is a file. A terminal or a pipe may be waiting for the program's output, and so
/// cannot be read ahead.
pub fn redirected_input() -> Result<Option<Vec<u8>>> {
    let metadata = Handle::stdin().and_then(|stdin| stdin.as_file().metadata());
    metadata.is_ok_and(|it| it.is_file()).then(|| read_input(Path::new("-"))).transpose()
}

pub fn is_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "s")
}

/// Reads a text however it was saved, with LF at its line ends.
pub fn read_saved_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&with_line_feeds(&read_decoded(path)?)).into_owned())
}

/// The text with each line end, be it CR, LF or both, as one line feed.
pub fn with_line_feeds(text: &[u8]) -> Vec<u8> {
    if !text.contains(&b'\r') {
        return text.to_vec();
    }
    let mut clean = Vec::with_capacity(text.len());
    for (at, &byte) in text.iter().enumerate() {
        if byte != b'\r' {
            clean.push(byte);
        } else if text.get(at + 1) != Some(&b'\n') {
            clean.push(b'\n');
        }
    }
    clean
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|error| Error::file("create", path, &error))
}

/// Fails now, and not after a long run, if the folder of one of these outputs is missing.
pub fn check_writable(outputs: &[&Option<PathBuf>]) -> Result<()> {
    for path in outputs.iter().copied().flatten().filter(|path| !is_standard_output(path)) {
        replaceable_file(path).map_err(|error| Error::file("write", path, &error))?;
    }
    Ok(())
}

/// A folder that is removed when dropped.
pub fn scratch_folder() -> Result<TempDir> {
    sysyc_host::scratch_folder().map_err(|error| Error::file("make a folder in", &std::env::temp_dir(), &error))
}

/// Prints text for a person on standard output, or on standard error if one of `reports` has taken that.
pub fn print_beside(reports: &[&Option<PathBuf>], text: String) -> Result<()> {
    if reports.iter().copied().flatten().any(|path| is_standard_output(path)) {
        say(text);
        return Ok(());
    }
    print(text)
}

pub fn write_executable(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with_mode(path, bytes, 0o777)
}
