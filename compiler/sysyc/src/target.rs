//! The targets, as the command line and the outside tools know them.

use std::fmt::{self, Display};

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
#[cfg_attr(feature = "tools", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
pub enum Target {
    /// ARMv8.0-A with NEON, tuned for the Cortex-A53
    Aarch64,
    /// RV64GC, tuned for BOOM
    Riscv64,
}

impl Target {
    pub const ALL: [Self; 2] = [Self::Aarch64, Self::Riscv64];

    pub fn name(self) -> &'static str {
        match self {
            Self::Aarch64 => "aarch64",
            Self::Riscv64 => "riscv64",
        }
    }
}

/// What only the tools that link and run need to know.
#[cfg(feature = "tools")]
impl Target {
    pub(crate) fn is_host(self) -> bool {
        std::env::consts::OS == "linux" && std::env::consts::ARCH == self.name()
    }

    /// The gcc flag for exactly the contest's instruction set.
    pub(crate) fn march(self) -> &'static str {
        match self {
            Self::Aarch64 => "-march=armv8-a",
            Self::Riscv64 => "-march=rv64gc",
        }
    }

    pub(crate) fn debian_architecture(self) -> &'static str {
        match self {
            Self::Aarch64 => "arm64",
            Self::Riscv64 => "riscv64",
        }
    }
}

impl Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

impl From<Target> for sysyc_codegen::Target {
    fn from(target: Target) -> Self {
        match target {
            Target::Aarch64 => Self::AArch64,
            Target::Riscv64 => Self::RiscV64,
        }
    }
}
