//! Tests of the description language and its back ends.

mod generators;
mod language;
mod mutation;
mod overview;

use std::path::{Path, PathBuf};
use sysyc_tablegen::{Error, Records};

/// A file name beside the RISC-V description, so that a test can include it.
fn beside_riscv64() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../codegen/src/riscv64/test.td")
}

fn resolve(text: &str) -> Result<Records, Error> {
    sysyc_tablegen::resolve(&beside_riscv64(), text)
}

#[track_caller]
fn assert_error<T>(result: Result<T, Error>, line: usize, message: &str) {
    let Err(error) = result else { panic!("no error; expected {message:?}") };
    assert!(error.location.line == line && error.message.contains(message), "expected {message:?} at {line}: {error}");
}
