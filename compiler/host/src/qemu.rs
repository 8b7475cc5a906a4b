//! How to ask a QEMU for a processor that traps on the instructions which the contest's cores lack.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fs, io};

use crate::{Ending, run, scratch_folder};

pub const AARCH64_CPU: &str = "cortex-a53";

/// As QEMU spells it from version 7.0 on, in 6.2, and before it knew of these extensions.
const RISCV64_CPUS: [&str; 3] =
    ["rv64,zba=false,zbb=false,zbc=false,zbs=false", "rv64,x-zba=false,x-zbb=false,x-zbc=false,x-zbs=false", "rv64"];

/// The `-cpu` option for plain RV64GC. The first call tries each spelling on `qemu`.
pub fn riscv64_cpu(qemu: &Path) -> &'static str {
    static KNOWN: Mutex<BTreeMap<PathBuf, &str>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(qemu.to_owned()).or_insert_with(|| {
        // If none works, the first real run shows QEMU's complaint.
        RISCV64_CPUS.into_iter().find(|cpu| accepts(qemu, cpu).unwrap_or(false)).unwrap_or(RISCV64_CPUS[0])
    })
}

/// QEMU reads the option only once it has a program to run.
fn accepts(qemu: &Path, cpu: &str) -> io::Result<bool> {
    let folder = scratch_folder()?;
    let program = folder.path().join("empty");
    fs::write(&program, empty_riscv64_program())?;
    #[cfg(unix)]
    fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    let mut command = Command::new(qemu);
    let finished = run(command.args(["-cpu", cpu]).arg(program).stdin(Stdio::null()), Duration::from_secs(60))?;
    Ok(finished.ending == Ending::Exit(0))
}

/// An ELF executable that exits with 0: a file header, the header of its one segment, and three instructions.
fn empty_riscv64_program() -> Vec<u8> {
    const BASE: u64 = 0x10000;
    const CODE_AT: u64 = 64 + 56;
    const SIZE: u64 = CODE_AT + 12;
    let mut bytes = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    let mut add = |fields: &[(u64, usize)]| {
        for &(value, size) in fields {
            bytes.extend(&value.to_le_bytes()[..size]);
        }
    };
    add(&[(2, 2), (243, 2), (1, 4)]); // an executable for RISC-V
    add(&[(BASE + CODE_AT, 8), (64, 8), (0, 8), (0, 4)]); // its entry, and where the segment's header is
    add(&[(64, 2), (56, 2), (1, 2), (0, 6)]); // the sizes of the headers; one segment, no sections
    add(&[(1, 4), (5, 4), (0, 8), (BASE, 8), (BASE, 8), (SIZE, 8), (SIZE, 8), (4096, 8)]); // load the file as code
    add(&[(0x0000_0513, 4), (0x05d0_0893, 4), (0x0000_0073, 4)]); // li a0, 0; li a7, 93; ecall
    bytes
}
