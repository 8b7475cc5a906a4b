//! Hands optimized IR to the back end.

use sysyc_ir::{Machine, Module};

use super::Compilation;
use crate::Target;
use crate::error::{Error, Result};

pub struct Listing {
    pub selected: String,
    pub allocated: String,
    pub assembly: String,
}

pub fn machine(target: Target) -> Machine {
    match target {
        Target::Aarch64 => Machine::VECTOR_DUAL_CORE,
        Target::Riscv64 => Machine::SCALAR_SINGLE_CORE,
    }
}

impl Compilation<'_> {
    pub fn listing(&mut self, mut module: Module) -> Result<Listing> {
        self.prepare_for_back_end(&mut module)?;
        Err(Error::new("this build has no back end; use --emit=ir or `run --interpret`"))
    }

    pub fn assembly(&mut self) -> Result<String> {
        let module = self.optimized()?;
        Ok(self.listing(module)?.assembly)
    }

    pub fn machine_code(&mut self) -> Result<String> {
        self.assembly()
    }

    pub fn interference(&mut self) -> Result<String> {
        self.assembly()
    }
}
