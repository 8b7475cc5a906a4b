//! The outside tools that turn assembly into a running program: a gcc to assemble and link, and QEMU where the
//! host is another machine. The SysY library is bundled as source and compiled when needed.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clap::Args;
use tempfile::TempDir;

use crate::error::{Error, Result, quoted};
use crate::process::{self, Caps, Ending, find_program};
use crate::{Target, files};

const LIBRARY: [(&str, &str); 2] =
    [("sylib.c", include_str!("../../../runtime/sylib.c")), ("sylib.h", include_str!("../../../runtime/sylib.h"))];
const TOOL_TIMEOUT: Duration = Duration::from_secs(600);

/// The contest's programs recurse deeply and keep large arrays on the stack.
pub const DEFAULT_STACK_MIB: u32 = 512;

/// The user's choice of tools. A flag comes first, then a variable, then the usual names on `PATH`.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Tools")]
pub struct Tools {
    /// The gcc that assembles and links [env: SYSYC_CC_AARCH64, SYSYC_CC_RISCV64]
    #[arg(long, value_name = "PROGRAM")]
    pub cc: Option<OsString>,
    /// The QEMU that runs programs [env: SYSYC_QEMU_AARCH64, SYSYC_QEMU_RISCV64]
    #[arg(long, value_name = "PROGRAM")]
    pub qemu: Option<OsString>,
}

impl Tools {
    /// Whether the user asked for a particular tool, in which case its absence must not be worked around.
    pub(crate) fn any_chosen(&self, target: Target) -> bool {
        chosen(&self.cc, "CC", target).or(chosen(&self.qemu, "QEMU", target)).is_some()
    }

    pub(crate) fn gcc(&self, target: Target) -> Result<PathBuf> {
        if let Some(name) = chosen(&self.cc, "CC", target) {
            return find_chosen(name);
        }
        let cross = format!("{target}-linux-gnu-gcc");
        if target.is_host() {
            return find_program(cross).or_else(|| find_program("gcc")).ok_or_else(|| missing("gcc", "gcc libc6-dev"));
        }
        find_program(&cross)
            .or_else(|| find_program(format!("{target}-unknown-linux-gnu-gcc")))
            .ok_or_else(|| missing(&cross, &format!("gcc-{target}-linux-gnu {}", cross_libc_package(target))))
    }

    pub(crate) fn qemu(&self, target: Target) -> Result<PathBuf> {
        if let Some(name) = chosen(&self.qemu, "QEMU", target) {
            return find_chosen(name);
        }
        let name = format!("qemu-{target}");
        find_program(&name)
            .or_else(|| find_program(format!("{name}-static")))
            .ok_or_else(|| missing(&name, "qemu-user"))
    }

    /// The emulator that programs for `target` need here, if they need one.
    pub(crate) fn emulator(&self, target: Target) -> Result<Option<PathBuf>> {
        let native = target.is_host() && chosen(&self.qemu, "QEMU", target).is_none();
        if native { Ok(None) } else { self.qemu(target).map(Some) }
    }
}

fn chosen(flag: &Option<OsString>, tool: &str, target: Target) -> Option<OsString> {
    let variable = format!("SYSYC_{tool}_{}", target.name().to_uppercase());
    flag.clone().or_else(|| env::var_os(variable)).filter(|name| !name.is_empty())
}

fn find_chosen(name: OsString) -> Result<PathBuf> {
    find_program(&name).ok_or_else(|| Error::new(format!("cannot find the program {}", quoted(Path::new(&name)))))
}

fn cross_libc_package(target: Target) -> String {
    format!("libc6-dev-{}-cross", target.debian_architecture())
}

pub(crate) fn missing(tool: &str, packages: &str) -> Error {
    Error::new(format!("cannot find {tool}; on Debian or Ubuntu: apt install {packages}"))
}

/// Runs a tool that is expected to succeed, and returns what it printed.
pub(crate) fn run_tool(command: &mut Command) -> Result<String> {
    let finished = process::run(command, None, TOOL_TIMEOUT)?;
    if finished.ending != Ending::Exit(0) {
        let tool = Path::new(command.get_program()).display();
        return Err(Error::new(format!("{tool} failed:\n{}", finished.stderr.trim_end())));
    }
    Ok(String::from_utf8_lossy(&finished.stdout).trim().to_owned())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Runs on any board and under a bare QEMU, whatever libraries they have.
    Static,
    /// As the contest links; it also refuses code that is not position-independent.
    PositionIndependent,
}

/// A gcc for one target, with the SysY library compiled.
pub(crate) struct Linker {
    target: Target,
    gcc: PathBuf,
    library_folder: TempDir,
}

impl Linker {
    pub fn new(target: Target, tools: &Tools) -> Result<Self> {
        let linker = Self { target, gcc: tools.gcc(target)?, library_folder: files::scratch_folder()? };
        for (name, text) in LIBRARY {
            files::write(&linker.library_folder.path().join(name), text)?;
        }
        let source = linker.library().with_extension("c");
        run_tool(linker.gcc().args(["-O2", "-c"]).arg(source).arg("-o").arg(linker.library())).map_err(|error| {
            // Debian's cross gcc only recommends its C library.
            let lacks_libc = matches!(&error, Error::Message(text) if text.contains(".h: No such file"));
            if lacks_libc {
                missing(&format!("the C library for {target}"), &cross_libc_package(target))
            } else {
                error
            }
        })?;
        Ok(linker)
    }

    fn gcc(&self) -> Command {
        let mut command = Command::new(&self.gcc);
        command.arg(self.target.march());
        command
    }

    fn library(&self) -> PathBuf {
        self.library_folder.path().join("sylib.o")
    }

    pub fn link(&self, assembly: &Path, linkage: Linkage, executable: &Path) -> Result<()> {
        let linkage = if linkage == Linkage::Static { "-static" } else { "-pie" };
        run_tool(self.gcc().args([linkage, "-pthread"]).arg(assembly).arg(self.library()).arg("-o").arg(executable))?;
        Ok(())
    }

    /// The folder above the target's shared libraries, which QEMU needs for a dynamically linked program.
    pub fn sysroot(&self) -> Result<Option<PathBuf>> {
        if self.target.is_host() || env::var_os("QEMU_LD_PREFIX").is_some() {
            return Ok(None);
        }
        let declared = run_tool(self.gcc().arg("-print-sysroot"))?;
        if !matches!(declared.as_str(), "" | "/") {
            return Ok(Some(declared.into()));
        }
        let libc = PathBuf::from(run_tool(self.gcc().arg("-print-file-name=libc.so.6"))?);
        Ok(libc.parent().and_then(|lib| Some(lib.canonicalize().ok()?.parent()?.to_owned())))
    }
}

pub(crate) fn assemble(target: Target, tools: &Tools, assembly: &Path, object: &Path) -> Result<()> {
    run_tool(Command::new(tools.gcc(target)?).args([target.march(), "-c"]).arg(assembly).arg("-o").arg(object))?;
    Ok(())
}

/// Starts programs of one target: under `qemu` if there is one, else directly.
#[derive(Clone)]
pub(crate) struct Launcher {
    pub target: Target,
    pub qemu: Option<PathBuf>,
    pub qemu_flags: Vec<OsString>,
}

impl Launcher {
    pub fn new(target: Target, tools: &Tools) -> Result<Self> {
        Ok(Self { target, qemu: tools.emulator(target)?, qemu_flags: Vec::new() })
    }

    pub fn command(&self, executable: &Path, stack_mib: u32) -> Command {
        self.command_with(executable, stack_mib, Caps::default())
    }

    pub fn command_with(&self, executable: &Path, stack_mib: u32, caps: Caps) -> Command {
        let Some(qemu) = &self.qemu else {
            return process::capped(executable, Caps { stack_mib: Some(stack_mib), ..caps });
        };
        let cpu = match self.target {
            Target::Aarch64 => sysyc_host::qemu::AARCH64_CPU,
            Target::Riscv64 => sysyc_host::qemu::riscv64_cpu(qemu),
        };
        let mut command = process::capped(qemu, caps);
        command.args(&self.qemu_flags).args(["-cpu", cpu, "-s", &format!("{stack_mib}M")]);
        command.arg(executable);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_native_program_gets_the_stack_that_was_asked_for() {
        let launcher = Launcher { target: Target::Aarch64, qemu: None, qemu_flags: Vec::new() };
        let mut command = launcher.command(Path::new("/bin/sh"), 3);
        assert_eq!(run_tool(command.args(["-c", "ulimit -s"])).unwrap(), "3072");
    }
}
