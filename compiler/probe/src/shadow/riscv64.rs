//! The shadow's sequences for RV64. The scratch registers are t5 and t6.

use super::{Code, Encoder};
use crate::decode::bits;
use crate::decode::format::{AUIPC, JALR, LOAD, OP, OP_IMMEDIATE, STORE, b, i, j, r, s, u};
use crate::effects::Access;

const RA: u32 = 1;
const SP: u32 = 2;
const T5: u32 = 30;
const T6: u32 = 31;

pub struct Riscv64;

/// Emits the `auipc` that comes within twelve bits of `address`, and gives those.
fn near(code: &mut Code, register: u32, address: u64) -> i32 {
    let distance = code.distance_to(address) as i32;
    let upper = distance.wrapping_add(0x800) >> 12;
    code.push(u(AUIPC, register, upper));
    distance.wrapping_sub(upper << 12)
}

fn addi(to: u32, from: u32, immediate: i32) -> u32 {
    i(OP_IMMEDIATE, 0, to, from, immediate)
}

fn add(to: u32, left: u32, right: u32) -> u32 {
    r(OP, 0, 0, to, left, right)
}

fn ld(to: u32, base: u32, offset: i32) -> u32 {
    i(LOAD, 3, to, base, offset)
}

fn sd(value: u32, base: u32, offset: i32) -> u32 {
    s(STORE, 3, base, value, offset)
}

impl Encoder for Riscv64 {
    const FIRST_SCRATCH: u8 = T5 as u8;

    fn save(code: &mut Code) {
        code.words.extend([sd(T5, SP, -2048), sd(T6, SP, -2040)]);
    }

    fn restore(code: &mut Code) {
        code.words.extend([ld(T5, SP, -2048), ld(T6, SP, -2040)]);
    }

    fn set(code: &mut Code, register: u8, value: u64) {
        let rest = near(code, register.into(), value);
        code.push(addi(register.into(), register.into(), rest));
    }

    fn jump(code: &mut Code, target: u64) {
        code.push(j(0, code.distance_to(target) as i32));
    }

    fn inverted(word: u32, distance: i32) -> u32 {
        b(bits(word, 14, 12) ^ 1, bits(word, 19, 15), bits(word, 24, 20), distance)
    }

    fn load_literal(_: &mut Code, _: u32, _: u64) {
        unreachable!("RISC-V has no load from a fixed distance");
    }

    fn call(code: &mut Code, handler: u64, data: [u32; 2]) {
        code.words.extend([addi(SP, SP, -2032), sd(RA, SP, 0)]);
        let rest = near(code, RA, handler);
        code.push(i(JALR, 0, RA, RA, rest));
        code.words.extend(data);
        code.words.extend([ld(RA, SP, 0), addi(SP, SP, 2032)]);
    }

    fn increment(code: &mut Code, counter: u64) {
        let rest = near(code, T5, counter);
        code.words.extend([ld(T6, T5, rest), addi(T6, T6, 1), sd(T6, T5, rest)]);
    }

    fn far_jump(code: &mut Code, target: u64) {
        let rest = near(code, T5, target);
        code.push(i(JALR, 0, 0, T5, rest));
    }

    fn add_to_scratch(code: &mut Code, base: u8, offset: i32) {
        code.push(addi(T5, base.into(), offset));
    }

    fn dispatch(code: &mut Code, table: u64) {
        let rest = near(code, T6, table);
        code.words.extend([add(T6, T6, T5), add(T6, T6, T5), i(LOAD, 2, T5, T6, rest)]);
        let rest = near(code, T6, code.base);
        code.words.extend([add(T5, T5, T6), i(JALR, 0, 0, T5, rest)]);
    }

    fn if_scratch_is_misaligned(code: &mut Code, alignment: u8, then: impl FnOnce(&mut Code)) {
        code.push(i(OP_IMMEDIATE, 7, T5, T5, i32::from(alignment) - 1));
        code.skipping(|distance| b(0, T5, 0, distance), then);
    }

    fn address_to_scratch(code: &mut Code, access: Access) {
        Self::add_to_scratch(code, access.base, 0);
    }

    fn trace_scratch(code: &mut Code, cursor: u64) {
        let rest = near(code, T6, cursor);
        code.words.extend([ld(T6, T6, rest), sd(T5, T6, 0), addi(T6, T6, 8)]);
        let rest = near(code, T5, cursor);
        code.push(sd(T6, T5, rest));
    }

    fn if_trace_is_full(code: &mut Code, cursor: u64, then: impl FnOnce(&mut Code)) {
        let rest = near(code, T6, cursor);
        code.words.extend([ld(T6, T6, rest), i(OP_IMMEDIATE, 5, T6, T6, 9), i(OP_IMMEDIATE, 7, T6, T6, 7)]); // srli, andi
        code.skipping(|distance| b(1, T6, 0, distance), then);
    }
}
