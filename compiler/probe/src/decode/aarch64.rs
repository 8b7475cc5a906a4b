//! The A64 encodings that depend on their own address, or leave the straight path.

use super::{Kind, bits, signed};

const SP: u32 = 31;

pub fn kind(address: u64, word: u32) -> Kind {
    let matches = |mask: u32, value: u32| word & mask == value;
    let relative =
        |high, low| address.wrapping_add_signed(4 * i64::from(signed(bits(word, high, low), high - low + 1)));
    if matches(0x7c00_0000, 0x1400_0000) {
        // b, bl
        Kind::Jump { target: relative(25, 0), link: (bits(word, 31, 31) == 1).then_some(30) }
    } else if matches(0xff00_0010, 0x5400_0000) || matches(0x7e00_0000, 0x3400_0000) {
        // b.cond, cbz, cbnz
        Kind::Branch { target: relative(23, 5) }
    } else if matches(0x7e00_0000, 0x3600_0000) {
        // tbz, tbnz
        Kind::Branch { target: relative(18, 5) }
    } else if matches(0xff9f_fc1f, 0xd61f_0000) {
        // br, blr, ret
        Kind::Indirect { base: bits(word, 9, 5) as u8, offset: 0, link: (bits(word, 22, 21) == 1).then_some(30) }
    } else if matches(0x1f00_0000, 0x1000_0000) {
        // adr, adrp
        let distance = i64::from(signed(bits(word, 23, 5) << 2 | bits(word, 30, 29), 21));
        let (from, distance) = if word >> 31 == 1 { (address & !0xfff, distance << 12) } else { (address, distance) };
        Kind::Address { register: bits(word, 4, 0) as u8, value: from.wrapping_add_signed(distance) }
    } else if matches(0x3b00_0000, 0x1800_0000) {
        Kind::Literal { address: relative(23, 5) }
    } else if matches(0xffe0_001f, 0xd400_0001) {
        Kind::SystemCall
    } else if matches(0x0a00_0000, 0x0800_0000) && bits(word, 9, 5) == SP {
        // The processor checks the stack pointer itself, at any load or store through it.
        Kind::Aligned { base: SP as u8, offset: 0, alignment: 16 }
    } else {
        Kind::Plain
    }
}
