//! Register allocation for any machine with an integer bank and a float and vector bank.
//!
//! Describe a function as [`Code`] and the machine as [`Registers`], call [`allocate`], and apply
//! the [`Allocation`]. [`check`] proves an allocation right.

mod allocation;
mod code;
mod options;
mod registers;

pub use allocation::{Allocation, Edit, Slot, Statistics};
pub use code::{Code, Kind, Operand, Role, VReg};
pub use options::{Options, Step, Strategy};
pub use registers::{Class, Clobbers, Reg, RegSet, Registers};

/// An interference graph with the register of each node.
#[derive(Clone, Debug)]
pub struct Drawing;

pub fn allocate(_code: &Code, _registers: &Registers, _options: &Options) -> Allocation {
    unimplemented!("register allocation")
}

/// Proves that every use reads the value that it names, or says which one does not.
pub fn check(_code: &Code, _allocation: &Allocation) -> Result<(), String> {
    unimplemented!("the allocation checker")
}
