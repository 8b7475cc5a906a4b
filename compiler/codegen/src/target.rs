//! The targets, by name.

use crate::backend::Backend;
use crate::processor::Core;
use crate::{aarch64, riscv64};
use sysyc_ir::Machine;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    AArch64,
    RiscV64,
}

impl Target {
    pub const ALL: [Target; 2] = [Target::AArch64, Target::RiscV64];

    pub(crate) fn backend(self) -> &'static Backend {
        match self {
            Target::AArch64 => &aarch64::BACKEND,
            Target::RiscV64 => &riscv64::BACKEND,
        }
    }

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        self.backend().name
    }

    /// The costs and capabilities that the optimizer works with.
    pub fn machine(self) -> Machine {
        self.backend().machine
    }

    /// The processor that its code is tuned for.
    pub fn core(self) -> &'static Core {
        &self.backend().description.core
    }
}
