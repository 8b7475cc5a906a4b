//! Machine instructions, decoded as far as moving them to another address needs.

mod aarch64;
mod compressed;
mod riscv64;

pub(crate) use riscv64::format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    Aarch64,
    Riscv64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub address: u64,
    pub size: u8,
    /// A compressed instruction is given as the one that it stands for.
    pub word: u32,
    pub kind: Kind,
}

/// Registers are numbered as in the encoding. `link` is the one that gets the return address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It means the same at any address.
    Plain,
    /// So does this access, but real hardware traps unless `base + offset` is a multiple of `alignment`.
    Aligned {
        base: u8,
        offset: i32,
        alignment: u8,
    },
    SystemCall,
    /// Computes an address from its own.
    Address {
        register: u8,
        value: u64,
    },
    /// Loads from a fixed distance.
    Literal {
        address: u64,
    },
    Branch {
        target: u64,
    },
    Jump {
        target: u64,
        link: Option<u8>,
    },
    Indirect {
        base: u8,
        offset: i32,
        link: Option<u8>,
    },
}

impl Isa {
    pub(crate) fn decode(self, address: u64, bytes: &[u8]) -> Instruction {
        let word = bytes.first_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
        let (size, word) = match self {
            Self::Riscv64 if word & 3 != 3 => (2, compressed::expand(word & 0xffff)),
            _ => (4, word),
        };
        let kind = match self {
            Self::Aarch64 => aarch64::kind(address, word),
            Self::Riscv64 => riscv64::kind(address, word),
        };
        Instruction { address, size, word, kind }
    }

    pub(crate) fn link_register(self) -> u8 {
        if self == Self::Aarch64 { 30 } else { 1 }
    }

    /// Floating-point registers are numbered from 32. On AArch64, 31 stands for the flags.
    pub(crate) fn register_name(self, number: usize) -> String {
        match (self, number) {
            (Self::Aarch64, 31) => "the condition flags".to_owned(),
            (Self::Aarch64, ..31) => format!("x{number}"),
            (Self::Aarch64, _) => format!("v{}", number - 32),
            (Self::Riscv64, _) => riscv64::REGISTERS.split(' ').nth(number).unwrap_or("?").to_owned(),
        }
    }
}

impl Instruction {
    pub fn end(&self) -> u64 {
        self.address + u64::from(self.size)
    }

    pub fn ends_block(&self) -> bool {
        matches!(self.kind, Kind::Branch { .. } | Kind::Jump { .. } | Kind::Indirect { .. } | Kind::SystemCall)
    }

    pub fn target(&self) -> Option<u64> {
        match self.kind {
            Kind::Branch { target } | Kind::Jump { target, .. } => Some(target),
            _ => None,
        }
    }

    pub fn link(&self) -> Option<u8> {
        match self.kind {
            Kind::Jump { link, .. } | Kind::Indirect { link, .. } => link,
            _ => None,
        }
    }
}

/// Bits `high` down to `low` of `word`, as the manuals write them.
pub(crate) fn bits(word: u32, high: u32, low: u32) -> u32 {
    word >> low & u32::MAX >> (31 - high + low)
}

/// The number that the low `width` bits of `value` stand for in two's complement.
pub(crate) fn signed(value: u32, width: u32) -> i32 {
    (value << (32 - width)) as i32 >> (32 - width)
}
