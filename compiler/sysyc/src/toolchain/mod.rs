//! The outside tools that turn assembly into a running program: a gcc to assemble and link, and QEMU where the
//! host is another machine; or the user's own commands for both.

mod attached;
mod clang;
mod inspect;
mod launcher;
mod linker;
mod template;

pub(crate) use attached::run_attached;
pub(crate) use clang::{compile_llvm_ir, drop_attributes, is_llvm_ir};
pub(crate) use inspect::{Inspector, explain_crash};
pub(crate) use launcher::Launcher;
pub use launcher::Limits;
pub use linker::Linkage;
pub(crate) use linker::{Extra, Linker, assemble};
pub(crate) use template::{Template, split_words};

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clap::Args;

use crate::Target;
use crate::error::{Error, Result, quoted};
use crate::process::{self, Ending, find_program};

const TOOL_TIMEOUT: Duration = Duration::from_secs(600);

/// The contest's programs recurse deeply and keep large arrays on the stack.
pub const DEFAULT_STACK_MIB: u32 = 512;

/// What programs are built for: one of sysyc's targets, or any other for which `--link` and `--run` are given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    pub name: String,
    pub target: Option<Target>,
}

impl From<Target> for Machine {
    fn from(target: Target) -> Self {
        Self { name: target.name().to_owned(), target: Some(target) }
    }
}

impl Machine {
    pub(crate) fn known_target(&self, lacking: &str) -> Result<Target> {
        let name = &self.name;
        self.target
            .ok_or_else(|| Error::new(format!("the target `{name}` is not aarch64 or riscv64, so it needs {lacking}")))
    }
}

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
    /// The clang for LLVM IR and for benchmarks [default: the newest]
    #[arg(long, value_name = "PROGRAM", env = "SYSYC_CLANG")]
    pub clang: Option<OsString>,
    /// Link with this command instead of gcc. It gets `{input} {runtime} -o {output}`, unless it places them itself
    #[arg(long, value_name = "COMMAND", conflicts_with = "cc")]
    pub link: Option<String>,
    /// Run programs with this command instead of QEMU. It gets `{program}` last, unless it places that itself
    #[arg(long, value_name = "COMMAND")]
    pub run: Option<String>,
    /// The SysY library to link, as C, assembly, an object or an archive [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    pub runtime: Option<PathBuf>,
}

impl Tools {
    /// Whether the user asked for a particular tool, in which case its absence must not be worked around.
    pub(crate) fn any_chosen(&self, target: Target) -> bool {
        let has_commands = self.link.is_some() || self.run.is_some() || self.runtime.is_some();
        has_commands || chosen(&self.cc, "CC", target).or(chosen(&self.qemu, "QEMU", target)).is_some()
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
