//! The installed LLVM, by way of clang: it verifies LLVM IR, and turns it into assembly for gcc to link.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Machine, Tools, find_chosen, missing, run_tool};
use crate::error::{Error, Result};
use crate::files;
use crate::process::find_program;

const VERSIONS: std::ops::RangeInclusive<u32> = 11..=40;
const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// Only LLVM's code generator runs, so that the optimizations which count are those of the compiler under test. The last
/// two keep the output within what an older GNU assembler reads.
const GENERATE_ONLY: &str = "-w -S -fPIE -O2 -Xclang -disable-llvm-passes -fno-addrsig -fno-integrated-as";
/// An older clang's driver turns the verifier off, so this goes past the driver.
const VERIFY_ONLY: &str = "-cc1 -w -emit-llvm-bc -disable-llvm-passes -o -";

impl Tools {
    /// The newest, unless the user chose one.
    pub(crate) fn clang(&self) -> Result<PathBuf> {
        if let Some(name) = &self.clang {
            return find_chosen(name.clone());
        }
        let versioned = VERSIONS.rev().map(|version| format!("clang-{version}"));
        versioned.chain(["clang".to_owned()]).find_map(find_program).ok_or_else(|| missing("clang", "clang"))
    }
}

/// Bitcode, or text that defines a function. No line of assembly starts with that word.
pub(crate) fn is_llvm_ir(bytes: &[u8]) -> bool {
    let defines = |line: &str| line.split_whitespace().next() == Some("define");
    bytes.starts_with(BITCODE_MAGIC) || String::from_utf8_lossy(bytes).lines().any(defines)
}

/// Fails, with LLVM's own words, unless the IR is valid.
pub(crate) fn compile_llvm_ir(clang: &Path, machine: &Machine, ir: &Path, assembly: &Path) -> Result<()> {
    run_tool(Command::new(clang).args(VERIFY_ONLY.split(' ')).arg(ir))
        .map_err(|error| Error::new(format!("the LLVM IR is invalid; {}", error.text())))?;
    let mut command = Command::new(clang);
    command.arg(format!("--target={}-linux-gnu", machine.name)).args(machine.target.map(|target| target.march()));
    run_tool(command.args(GENERATE_ONLY.split(' ')).arg(ir).arg("-o").arg(assembly))?;
    drop_attributes(assembly)
}

/// A new clang names RISC-V extensions that an older assembler refuses. `-march` already says the same.
pub(crate) fn drop_attributes(assembly: &Path) -> Result<()> {
    let text = files::read_text(assembly)?;
    let kept = text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with(".attribute"));
    files::write(assembly, kept.collect::<String>())
}
