//! Assigns arguments to registers and to the stack, as AAPCS64 and RISC-V's LP64D both do for scalars.

use crate::description::{Convention, Storage};
use crate::mir::{Reg, align};
use std::slice::Iter;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In a register of its own bank.
    Register(Reg),
    /// A float, in an integer register.
    IntRegister(Reg),
    /// At this offset from the stack pointer.
    Stack(i64),
}

pub struct Assigner {
    convention: &'static Convention,
    ints: Iter<'static, Reg>,
    floats: Iter<'static, Reg>,
    pub stack_bytes: i64,
}

impl Assigner {
    pub fn new(convention: &'static Convention) -> Assigner {
        let (ints, floats) = (convention.int_arguments.iter(), convention.float_arguments.iter());
        Assigner { convention, ints, floats, stack_bytes: 0 }
    }

    pub fn assign(&mut self, storage: Storage, variadic: bool) -> Location {
        let register = match storage {
            Storage::Int => self.ints.next().copied().map(Location::Register),
            _ if variadic && self.convention.variadic_floats_in_ints => self.int_register(),
            _ => self
                .floats
                .next()
                .copied()
                .map(Location::Register)
                .or_else(|| self.convention.floats_overflow_to_ints.then(|| self.int_register()).flatten()),
        };
        register.unwrap_or_else(|| {
            let bytes = if storage == Storage::Vector { 16 } else { 8 };
            self.stack_bytes = align(self.stack_bytes, bytes) + bytes;
            Location::Stack(self.stack_bytes - bytes)
        })
    }

    fn int_register(&mut self) -> Option<Location> {
        self.ints.next().copied().map(Location::IntRegister)
    }
}

pub fn result_register(convention: &Convention, storage: Storage) -> Reg {
    if storage == Storage::Int { convention.int_arguments[0] } else { convention.float_arguments[0] }
}
