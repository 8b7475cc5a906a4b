//! Registers as the allocator's crate names them.

use crate::mir::Reg;
use sysyc_regalloc::{self as regalloc, RegSet};

pub fn to_allocator(reg: Reg) -> regalloc::Reg {
    regalloc::Reg(reg.index() as u8)
}

pub fn from_allocator(reg: regalloc::Reg) -> Reg {
    Reg::physical(reg.0)
}

pub fn set_of<'a>(regs: impl IntoIterator<Item = &'a Reg>) -> RegSet {
    regs.into_iter().copied().map(to_allocator).collect()
}
