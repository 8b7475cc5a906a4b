//! Counts executed instructions with the QEMU plugin in `counter.c`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;
use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::process::find_program;
use crate::toolchain::{Launcher, Tools, missing, run_tool};
use crate::{Target, files};

/// QEMU accepts only a window of plugin versions, which moves with its releases, so each is tried in turn.
const API_VERSIONS: std::ops::RangeInclusive<u32> = 1..=6;

#[derive(Clone, Copy, Serialize)]
pub struct Instructions {
    /// With the time it spends waiting for another thread, so it stands for the program's critical path.
    pub main_thread: u64,
    pub all_threads: u64,
}

pub struct Counter {
    target: Target,
    qemu: PathBuf,
    folder: TempDir,
}

impl Counter {
    pub fn new(target: Target, tools: &Tools) -> Result<Self> {
        let counter = Self { target, qemu: tools.qemu(target)?, folder: files::scratch_folder()? };
        let cc = find_program("cc").ok_or_else(|| missing("cc", "gcc"))?;
        let source = counter.file("counter.c");
        files::write(&source, include_str!("counter.c"))?;
        let probe = counter.file("probe");
        files::write(&probe.with_extension("c"), "int main(void) { return 0; }\n")?;
        run_tool(Command::new(tools.gcc(target)?).arg("-static").arg(probe.with_extension("c")).arg("-o").arg(&probe))?;
        for version in API_VERSIONS {
            let flags = ["-O2", "-shared", "-fPIC", &format!("-DAPI_VERSION={version}"), "-o"];
            run_tool(Command::new(&cc).args(flags).arg(counter.file("counter.so")).arg(&source))?;
            if run_tool(&mut counter.command(&probe, 1)).is_ok() && counter.take_counts().is_ok() {
                return Ok(counter);
            }
        }
        Err(Error::new(format!("{} does not load plugins", counter.qemu.display())))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, executable: &Path, stack_mib: u32) -> Command {
        // A comma in an option's value is doubled.
        let option = |name: &str| self.file(name).to_string_lossy().replace(',', ",,");
        let plugin = format!("{},out={}", option("counter.so"), option("counts"));
        let qemu_flags = vec!["-plugin".into(), plugin.into()];
        Launcher { target: self.target, qemu: Some(self.qemu.clone()), qemu_flags }.command(executable, stack_mib)
    }

    /// The counts of the last run.
    pub fn take_counts(&self) -> Result<Instructions> {
        let path = self.file("counts");
        let text = files::read(&path)?;
        std::fs::remove_file(&path).map_err(|error| Error::file("remove", &path, &error))?;
        let numbers: Vec<_> = String::from_utf8_lossy(&text).split_whitespace().flat_map(str::parse).collect();
        match numbers[..] {
            [main_thread, all_threads] => Ok(Instructions { main_thread, all_threads }),
            _ => Err(Error::new("the instruction counter gave no figures")),
        }
    }
}
