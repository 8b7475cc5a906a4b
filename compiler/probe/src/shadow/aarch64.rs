//! The shadow's sequences for AArch64. The scratch registers are x16 and x17.

use super::{Code, Encoder};
use crate::decode::bits;
use crate::effects::Access;

const LINK: u8 = 30;
const SP: u32 = 31;
const NOP: u32 = 0xd503_201f;

pub struct Aarch64;

/// `adrp`
fn page_of(code: &mut Code, register: u8, address: u64) {
    let pages = (address >> 12).wrapping_sub(code.here() >> 12) as u32;
    code.push(0x9000_0000 | bits(pages, 1, 0) << 29 | bits(pages, 20, 2) << 5 | u32::from(register));
}

fn add_immediate(to: u32, from: u32, immediate: u32) -> u32 {
    0x9100_0000 | immediate << 10 | from << 5 | to
}

impl Encoder for Aarch64 {
    const FIRST_SCRATCH: u8 = 16;

    fn save(code: &mut Code) {
        code.push(0xa920_47f0); // stp x16, x17, [sp, -512]
    }

    fn restore(code: &mut Code) {
        code.push(0xa960_47f0); // ldp x16, x17, [sp, -512]
    }

    fn set(code: &mut Code, register: u8, value: u64) {
        // As a destination of adr, register 31 is the zero register, and not the stack pointer that add would write.
        if u32::from(register) != SP {
            page_of(code, register, value);
            code.push(add_immediate(register.into(), register.into(), value as u32 & 0xfff));
        }
    }

    fn jump(code: &mut Code, target: u64) {
        code.push(0x1400_0000 | bits(code.distance_to(target) as u32, 27, 2));
    }

    fn inverted(word: u32, distance: i32) -> u32 {
        let offset = (distance as u32 / 4) << 5;
        match bits(word, 30, 25) {
            0b101010 if bits(word, 3, 1) == 7 => NOP,            // b.al
            0b101010 => (word & 0xff00_001f ^ 1) | offset,       // b.cond
            0b011010 => (word & 0xff00_001f ^ 1 << 24) | offset, // cbz, cbnz
            _ => (word & 0xfff8_001f ^ 1 << 24) | offset,        // tbz, tbnz
        }
    }

    fn load_literal(code: &mut Code, word: u32, address: u64) {
        let (register, is_float) = (bits(word, 4, 0), bits(word, 26, 26) == 1);
        let load = match (is_float, bits(word, 31, 30)) {
            (false, 0) => 0xb940_0000, // ldr w
            (false, 1) => 0xf940_0000, // ldr x
            (false, 2) => 0xb980_0000, // ldrsw
            (true, 0) => 0xbd40_0000,  // ldr s
            (true, 1) => 0xfd40_0000,  // ldr d
            (true, 2) => 0x3dc0_0000,  // ldr q
            _ => return,               // prfm
        };
        if is_float {
            Self::save(code);
            Self::set(code, 16, address);
            code.push(load | 16 << 5 | register);
            Self::restore(code);
        } else {
            Self::set(code, register as u8, address);
            code.push(load | register << 5 | register);
        }
    }

    fn call(code: &mut Code, handler: u64, data: [u32; 2]) {
        code.push(0xd11f_c3ff); // sub sp, sp, 2032
        code.push(0xf900_03fe); // str x30, [sp]
        Self::set(code, LINK, handler);
        code.push(0xd63f_03c0); // blr x30
        code.words.extend(data);
        code.push(0xf940_03fe); // ldr x30, [sp]
        code.push(add_immediate(SP, SP, 2032));
    }

    fn increment(code: &mut Code, counter: u64) {
        let offset = bits(counter as u32, 11, 3) << 10;
        page_of(code, 16, counter);
        code.push(0xf940_0211 | offset); // ldr x17, [x16, offset]
        code.push(add_immediate(17, 17, 1));
        code.push(0xf900_0211 | offset); // str x17, [x16, offset]
    }

    fn far_jump(code: &mut Code, target: u64) {
        Self::set(code, 16, target);
        code.push(0xd61f_0200); // br x16
    }

    fn add_to_scratch(code: &mut Code, base: u8, offset: i32) {
        code.push(add_immediate(16, base.into(), offset as u32));
    }

    fn dispatch(code: &mut Code, table: u64) {
        Self::set(code, 17, table);
        code.push(0x8b10_0631); // add x17, x17, x16, lsl 1
        code.push(0xb940_0230); // ldr w16, [x17]
        page_of(code, 17, code.base);
        code.push(0x8b11_0210); // add x16, x16, x17
        code.push(0xd61f_0200); // br x16
    }

    fn if_scratch_is_misaligned(code: &mut Code, alignment: u8, then: impl FnOnce(&mut Code)) {
        code.push(0x9240_0210 | (alignment.ilog2() - 1) << 10); // and x16, x16, alignment - 1
        code.skipping(|distance| 0xb400_0010 | (distance as u32 / 4) << 5, then); // cbz x16
    }

    fn address_to_scratch(code: &mut Code, access: Access) {
        match access.index {
            Some(index) => code.push(0x8b20_0010 | u32::from(index) << 10 | u32::from(access.base) << 5), // add x16, ...
            None => Self::add_to_scratch(code, access.base, 0),
        }
    }

    fn trace_scratch(code: &mut Code, cursor: u64) {
        load_cursor(code, cursor);
        code.push(0xf800_8630); // str x16, [x17], 8
        code.push(0xd53b_d050); // mrs x16, tpidr_el0
        code.push(0xf900_0211 | (cursor as u32 / 8) << 10); // str x17, [x16, cursor]
    }

    fn if_trace_is_full(code: &mut Code, cursor: u64, then: impl FnOnce(&mut Code)) {
        load_cursor(code, cursor);
        code.push(0x9277_0a31); // and x17, x17, 0xe00
        code.skipping(|distance| 0xb500_0011 | (distance as u32 / 4) << 5, then); // cbnz x17
    }
}

fn load_cursor(code: &mut Code, cursor: u64) {
    code.push(0xd53b_d051); // mrs x17, tpidr_el0
    code.push(0xf940_0231 | (cursor as u32 / 8) << 10); // ldr x17, [x17, cursor]
}
