//! The RV64G encodings that depend on their own address, leave the straight path, or need an aligned address.

use super::{Kind, bits, signed};

pub const REGISTERS: &str = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 \
    t3 t4 t5 t6 ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 \
    fs10 fs11 ft8 ft9 ft10 ft11";

/// The major opcodes, and an encoder for each format.
pub mod format {
    use super::bits;

    pub const LOAD: u32 = 0x03;
    pub const LOAD_FLOAT: u32 = 0x07;
    pub const OP_IMMEDIATE: u32 = 0x13;
    pub const AUIPC: u32 = 0x17;
    pub const OP_IMMEDIATE_32: u32 = 0x1b;
    pub const STORE: u32 = 0x23;
    pub const STORE_FLOAT: u32 = 0x27;
    pub const OP: u32 = 0x33;
    pub const LUI: u32 = 0x37;
    pub const OP_32: u32 = 0x3b;
    pub const BRANCH: u32 = 0x63;
    pub const JALR: u32 = 0x67;
    pub const JAL: u32 = 0x6f;
    pub const SYSTEM: u32 = 0x73;

    pub fn r(opcode: u32, funct3: u32, funct7: u32, rd: u32, rs1: u32, rs2: u32) -> u32 {
        funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode
    }

    pub fn i(opcode: u32, funct3: u32, rd: u32, rs1: u32, immediate: i32) -> u32 {
        (immediate as u32) << 20 | r(opcode, funct3, 0, rd, rs1, 0)
    }

    pub fn s(opcode: u32, funct3: u32, base: u32, value: u32, offset: i32) -> u32 {
        r(opcode, funct3, bits(offset as u32, 11, 5), bits(offset as u32, 4, 0), base, value)
    }

    pub fn b(funct3: u32, rs1: u32, rs2: u32, offset: i32) -> u32 {
        let at = |high, low| bits(offset as u32, high, low);
        r(BRANCH, funct3, at(12, 12) << 6 | at(10, 5), at(4, 1) << 1 | at(11, 11), rs1, rs2)
    }

    pub fn u(opcode: u32, rd: u32, upper: i32) -> u32 {
        (upper as u32) << 12 | rd << 7 | opcode
    }

    pub fn j(rd: u32, offset: i32) -> u32 {
        let at = |high, low| bits(offset as u32, high, low);
        at(20, 20) << 31 | at(10, 1) << 21 | at(11, 11) << 20 | at(19, 12) << 12 | rd << 7 | JAL
    }
}

pub fn kind(address: u64, word: u32) -> Kind {
    let at = |high, low| bits(word, high, low);
    let relative = |offset: i32| address.wrapping_add_signed(offset.into());
    let (rd, base, alignment) = (at(11, 7) as u8, at(19, 15) as u8, 1 << at(13, 12));
    let link = (rd != 0).then_some(rd);
    match at(6, 0) {
        format::JAL => {
            let offset = at(31, 31) << 20 | at(19, 12) << 12 | at(20, 20) << 11 | at(30, 21) << 1;
            Kind::Jump { target: relative(signed(offset, 21)), link }
        }
        format::BRANCH => {
            let offset = at(31, 31) << 12 | at(7, 7) << 11 | at(30, 25) << 5 | at(11, 8) << 1;
            Kind::Branch { target: relative(signed(offset, 13)) }
        }
        format::JALR => Kind::Indirect { base, offset: signed(at(31, 20), 12), link },
        format::AUIPC => Kind::Address { register: rd, value: relative((word & !0xfff) as i32) },
        format::SYSTEM if word == format::SYSTEM => Kind::SystemCall,
        format::LOAD | format::LOAD_FLOAT if alignment > 1 => {
            Kind::Aligned { base, offset: signed(at(31, 20), 12), alignment }
        }
        format::STORE | format::STORE_FLOAT if alignment > 1 => {
            Kind::Aligned { base, offset: signed(at(31, 25) << 5 | at(11, 7), 12), alignment }
        }
        _ => Kind::Plain,
    }
}
