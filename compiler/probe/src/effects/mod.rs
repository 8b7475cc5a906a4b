//! What an instruction reads, writes and occupies: all that its timing depends on.

mod aarch64;
mod riscv64;

use crate::Isa;

/// Floating-point registers are numbered from 32, and the flags follow them.
const FLOAT: u32 = 32;
const FLAGS: u32 = 64;
/// The zero register, or no register at all. It is always ready.
pub const NONE: u8 = 65;
pub const REGISTERS: usize = 66;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Load,
    Store,
    Prefetch,
    Acquire,
    Release,
}

/// The address is `base + index + offset`. Registers are numbered as in the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub purpose: Purpose,
    pub base: u8,
    /// As bits 20 to 10 of AArch64's `add` with an extended register.
    pub index: Option<u16>,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    /// The name of a `Sched` in the core's description.
    pub class: &'static str,
    pub reads: [u8; 3],
    pub writes: [u8; 4],
    /// An accumulator or a stored value, which is needed later than the other operands.
    pub late: u8,
    /// The operand that passes the shifter, which is needed earlier.
    pub shifted: u8,
    /// A base register that the access advances.
    pub advanced: u8,
    pub access: Option<Access>,
}

impl Effects {
    pub fn of(isa: Isa, word: u32) -> Self {
        match isa {
            Isa::Aarch64 => aarch64::effects(word),
            Isa::Riscv64 => riscv64::effects(word),
        }
    }

    fn new(class: &'static str, writes: &[u32], reads: &[u32]) -> Self {
        let (late, shifted, advanced) = (NONE, NONE, NONE);
        Self { class, reads: padded(reads), writes: padded(writes), late, shifted, advanced, access: None }
    }

    fn with_late(self, register: u32) -> Self {
        Self { late: register as u8, ..self }
    }

    pub fn writes_float(&self) -> bool {
        (FLOAT..FLAGS).contains(&self.writes[0].into())
    }
}

fn padded<const N: usize>(registers: &[u32]) -> [u8; N] {
    std::array::from_fn(|index| registers.get(index).map_or(NONE, |&register| register as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_from_the_assembler_have_the_effects_that_the_manuals_give() {
        let (a64, rv) = (|word| Effects::of(Isa::Aarch64, word), |word| Effects::of(Isa::Riscv64, word));
        assert_eq!(a64(0x1b02_0c20), Effects::new("Mul32", &[0], &[1, 2]).with_late(3)); // madd w0, w1, w2, w3
        assert_eq!(a64(0x6b02_003f), Effects::new("Alu", &[NONE.into(), FLAGS], &[1, 2])); // cmp w1, w2
        assert_eq!(a64(0x1e22_1820), Effects::new("FloatDiv", &[32], &[33, 34])); // fdiv s0, s1, s2
        assert_eq!(a64(0x4ea2_9420), Effects::new("VectorMul", &[32], &[33, 34]).with_late(32)); // mla v0.4s, v1.4s, v2.4s
        assert_eq!(rv(0x02c5_c53b), Effects::new("Div32", &[10], &[11, 12])); // divw a0, a1, a2

        let pair = a64(0xadff_0440); // ldp q0, q1, [x2, -32]!
        assert_eq!((pair.class, pair.writes, pair.advanced), ("Load32", [32, 33, NONE, NONE], 2));
        assert_eq!(pair.access, Some(Access { purpose: Purpose::Load, base: 2, index: None, offset: -32 }));
        let store = rv(0xfea1_2e23); // sw a0, -4(sp)
        assert_eq!(store.access, Some(Access { purpose: Purpose::Store, base: 2, index: None, offset: -4 }));
    }

    #[test]
    fn narrow_accesses_and_prefetches_have_their_addresses() {
        let access = |isa, word| Effects::of(isa, word).access.map(|it| (it.purpose, it.base, it.offset));
        for (word, purpose, offset) in [
            (0x3940_0c20, Purpose::Load, 3),       // ldrb w0, [x1, 3]
            (0x39c0_0c20, Purpose::Load, 3),       // ldrsb w0, [x1, 3]
            (0x7940_0c20, Purpose::Load, 6),       // ldrh w0, [x1, 6]
            (0x7980_0c20, Purpose::Load, 6),       // ldrsh x0, [x1, 6]
            (0x3900_0c20, Purpose::Store, 3),      // strb w0, [x1, 3]
            (0x7900_0c20, Purpose::Store, 6),      // strh w0, [x1, 6]
            (0xbd40_0c20, Purpose::Load, 12),      // ldr s0, [x1, 12]
            (0xfd40_0c20, Purpose::Load, 24),      // ldr d0, [x1, 24]
            (0xf980_8020, Purpose::Prefetch, 256), // prfm pldl1keep, [x1, 256]
            (0xf89c_0030, Purpose::Prefetch, -64), // prfum pstl1keep, [x1, -64]
            (0xf8a2_d820, Purpose::Prefetch, 0),   // prfm pldl1keep, [x1, w2, sxtw 3]
        ] {
            assert_eq!(access(Isa::Aarch64, word), Some((purpose, 1, offset)), "{word:x}");
        }
        assert_eq!(Effects::of(Isa::Aarch64, 0xf980_8020).writes, [NONE; 4]);
        assert_eq!(access(Isa::Riscv64, 0x0035_c503), Some((Purpose::Load, 11, 3))); // lbu a0, 3(a1)
        assert_eq!(access(Isa::Riscv64, 0x00a5_9323), Some((Purpose::Store, 11, 6))); // sh a0, 6(a1)
    }

    #[test]
    fn widening_and_narrowing_take_both_halves_of_the_vector_pipe() {
        // uxtl v0.8h, v1.8b; sxtl v0.4s, v1.4h; xtn v0.4h, v1.4s
        for word in [0x2f08_a420, 0x0f10_a420, 0x0e61_2820] {
            assert_eq!(Effects::of(Isa::Aarch64, word), Effects::new("VectorAlu", &[32], &[33]), "{word:x}");
        }
    }
}
