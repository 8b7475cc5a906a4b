//! Starts linked programs.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::{Linker, Machine, Template, Tools};
use crate::Target;
use crate::error::Result;
use crate::process::{self, Caps};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For compiling, and again for running.
    pub timeout: Duration,
    pub stack_mib: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: super::TOOL_TIMEOUT, stack_mib: super::DEFAULT_STACK_MIB }
    }
}

impl Limits {
    /// The time-out always comes first, unless we are no longer there to keep it.
    pub(crate) fn caps(self) -> Caps {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get) as u64;
        Caps { processor_seconds: (self.timeout.as_secs() + 2).checked_mul(cores), ..Caps::default() }
    }
}

#[derive(Clone)]
pub(crate) enum Launcher {
    Native,
    Qemu { program: PathBuf, target: Target, flags: Vec<OsString> },
    Custom { template: Template, machine: String },
}

impl Launcher {
    pub fn new(machine: impl Into<Machine>, tools: &Tools) -> Result<Self> {
        let machine = machine.into();
        if let Some(command) = &tools.run {
            let template = Template::parse(command, "runner", &["{program}"], &["{program}"])?;
            return Ok(Self::Custom { template, machine: machine.name });
        }
        let target = machine.known_target("--run")?;
        Ok(tools.emulator(target)?.map_or(Self::Native, |program| Self::Qemu { program, target, flags: Vec::new() }))
    }

    /// Lets it run what `linker` links dynamically.
    pub fn with_libraries_of(mut self, linker: &Linker) -> Result<Self> {
        if let Self::Qemu { flags, .. } = &mut self {
            flags.extend(linker.sysroot()?.into_iter().flat_map(|sysroot| ["-L".into(), sysroot.into()]));
        }
        Ok(self)
    }

    /// Whether a program's timers tell the time on a real core.
    pub fn is_real(&self) -> bool {
        match self {
            Self::Native => true,
            Self::Qemu { .. } => false,
            Self::Custom { template, .. } => {
                !template.program.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"qemu-"))
            }
        }
    }

    pub fn command(&self, executable: &Path, stack_mib: u32, caps: Caps) -> Command {
        match self {
            Self::Native => process::capped(executable, Caps { stack_mib: Some(stack_mib), ..caps }),
            Self::Qemu { program, target, flags } => {
                let cpu = match target {
                    Target::Aarch64 => sysyc_host::qemu::AARCH64_CPU,
                    Target::Riscv64 => sysyc_host::qemu::riscv64_cpu(program),
                };
                let mut command = process::capped(program, caps);
                command.args(flags).args(["-cpu", cpu, "-s", &format!("{stack_mib}M")]).arg(executable);
                command
            }
            Self::Custom { template, machine } => {
                let mut command = process::capped(&template.program, caps);
                command.args(template.arguments(&[("{program}", executable), ("{target}", machine.as_ref())]));
                command.env("QEMU_STACK_SIZE", format!("{stack_mib}M")).env("SYSYC_STACK_MIB", stack_mib.to_string());
                command
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_native_program_gets_the_stack_that_was_asked_for() {
        let mut command = Launcher::Native.command(Path::new("/bin/sh"), 3, Caps::default());
        assert_eq!(command.args(["-c", "ulimit -s"]).output().unwrap().stdout, b"3072\n");
    }
}
