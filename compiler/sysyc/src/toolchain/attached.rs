//! Runs a program on sysyc's own terminal, as `sysyc run` does.

use std::fs::{self, File};

use sysyc_probe::crash::{self, Crash};

use super::{Extra, Launcher, Linkage, Linker, Tools, explain_crash};
use crate::error::{Error, Result};
use crate::process::{self, Caps, Ending};
use crate::{Target, files};

/// Links and runs `assembly`. After a crash, it also gives lines that say where that was.
pub(crate) fn run_attached(
    assembly: &str,
    target: Target,
    tools: &Tools,
    launcher: &Launcher,
    stack_mib: u32,
) -> Result<(Ending, Vec<String>)> {
    let folder = files::scratch_folder()?;
    let [source, executable, report] = ["program.s", "program", "crash"].map(|name| folder.path().join(name));
    files::write(&source, assembly)?;
    let linker = Linker::new(target, tools)?;
    linker.link(&source, Linkage::Static, Extra::CrashReporter, &executable).map_err(|error| {
        let text = error.text().replace(&format!("{}/", folder.path().display()), "");
        let lines: Vec<_> = text.lines().take(12).collect();
        Error::new(format!("{}\nthe code was linked for {target}; --target chooses another machine", lines.join("\n")))
    })?;
    let mut command = launcher.command(&executable, stack_mib, Caps { any_file_size: true, ..Caps::default() });
    if let Some(input) = files::redirected_input()? {
        let path = folder.path().join("input");
        files::write(&path, input)?;
        command.stdin(File::open(&path).map_err(|error| Error::file("read", &path, &error))?);
    }
    let ending = process::run_attached(command.env(crash::FILE_VARIABLE, &report))?;
    let crash = Crash::find(&fs::read_to_string(&report).unwrap_or_default());
    Ok((ending, crash.map(|crash| explain_crash(&crash, &linker, &source, Linkage::Static)).unwrap_or_default()))
}
