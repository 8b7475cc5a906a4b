//! RV64C: each 16-bit instruction is short for a 32-bit one.

use super::format::*;
use super::{bits, signed};

const ILLEGAL: u32 = 0;
const RA: u32 = 1;
const SP: u32 = 2;

pub fn expand(half: u32) -> u32 {
    let at = |high, low| bits(half, high, low);
    // An immediate's bits are scattered. `places` gives, from bit `first` of the instruction down, where each belongs.
    let gather = |first: u32, places: &[u32]| -> u32 {
        (0..=first).rev().zip(places).map(|(bit, place)| at(bit, bit) << place).sum()
    };
    // Most forms can name only x8 to x15.
    let (rd, rs2, short_rs1, short_rs2) = (at(11, 7), at(6, 2), 8 + at(9, 7), 8 + at(4, 2));
    let shift = (at(12, 12) << 5 | at(6, 2)) as i32;
    let small = signed(shift as u32, 6);
    let word_offset = (at(12, 10) << 3 | gather(6, &[2, 6])) as i32;
    let double_offset = (at(12, 10) << 3 | at(6, 5) << 6) as i32;
    let stack_double_offset = (at(12, 12) << 5 | gather(6, &[4, 3, 8, 7, 6])) as i32;
    match (at(1, 0), at(15, 13)) {
        (0, 0) if half != 0 => i(OP_IMMEDIATE, 0, short_rs2, SP, gather(12, &[5, 4, 9, 8, 7, 6, 2, 3]) as i32),
        (0, 1) => i(LOAD_FLOAT, 3, short_rs2, short_rs1, double_offset),
        (0, 2) => i(LOAD, 2, short_rs2, short_rs1, word_offset),
        (0, 3) => i(LOAD, 3, short_rs2, short_rs1, double_offset),
        (0, 5) => s(STORE_FLOAT, 3, short_rs1, short_rs2, double_offset),
        (0, 6) => s(STORE, 2, short_rs1, short_rs2, word_offset),
        (0, 7) => s(STORE, 3, short_rs1, short_rs2, double_offset),
        (1, 0) => i(OP_IMMEDIATE, 0, rd, rd, small),
        (1, 1) => i(OP_IMMEDIATE_32, 0, rd, rd, small),
        (1, 2) => i(OP_IMMEDIATE, 0, rd, 0, small),
        (1, 3) if rd == SP => i(OP_IMMEDIATE, 0, SP, SP, signed(at(12, 12) << 9 | gather(6, &[4, 6, 8, 7, 5]), 10)),
        (1, 3) => u(LUI, rd, small),
        (1, 4) => match (at(11, 10), at(12, 12), at(6, 5)) {
            (0, ..) => i(OP_IMMEDIATE, 5, short_rs1, short_rs1, shift),
            (1, ..) => i(OP_IMMEDIATE, 5, short_rs1, short_rs1, 0x400 | shift),
            (2, ..) => i(OP_IMMEDIATE, 7, short_rs1, short_rs1, small),
            (_, 0, 0) => r(OP, 0, 0x20, short_rs1, short_rs1, short_rs2),
            (_, 0, 1) => r(OP, 4, 0, short_rs1, short_rs1, short_rs2),
            (_, 0, 2) => r(OP, 6, 0, short_rs1, short_rs1, short_rs2),
            (_, 0, 3) => r(OP, 7, 0, short_rs1, short_rs1, short_rs2),
            (_, 1, 0) => r(OP_32, 0, 0x20, short_rs1, short_rs1, short_rs2),
            (_, 1, 1) => r(OP_32, 0, 0, short_rs1, short_rs1, short_rs2),
            _ => ILLEGAL,
        },
        (1, 5) => j(0, signed(gather(12, &[11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5]), 12)),
        (1, 6 | 7) => b(at(13, 13), short_rs1, 0, signed(gather(12, &[8, 4, 3]) | gather(6, &[7, 6, 2, 1, 5]), 9)),
        (2, 0) => i(OP_IMMEDIATE, 1, rd, rd, shift),
        (2, 1) => i(LOAD_FLOAT, 3, rd, SP, stack_double_offset),
        (2, 2) => i(LOAD, 2, rd, SP, (at(12, 12) << 5 | gather(6, &[4, 3, 2, 7, 6])) as i32),
        (2, 3) => i(LOAD, 3, rd, SP, stack_double_offset),
        (2, 4) => match (at(12, 12), rd, rs2) {
            (0, _, 0) => i(JALR, 0, 0, rd, 0),
            (0, ..) => r(OP, 0, 0, rd, 0, rs2),
            (_, 0, 0) => i(SYSTEM, 0, 0, 0, 1),
            (_, _, 0) => i(JALR, 0, RA, rd, 0),
            _ => r(OP, 0, 0, rd, rd, rs2),
        },
        (2, 5) => s(STORE_FLOAT, 3, SP, rs2, gather(12, &[5, 4, 3, 8, 7, 6]) as i32),
        (2, 6) => s(STORE, 2, SP, rs2, gather(12, &[5, 4, 3, 2, 7, 6]) as i32),
        (2, 7) => s(STORE, 3, SP, rs2, gather(12, &[5, 4, 3, 8, 7, 6]) as i32),
        _ => ILLEGAL,
    }
}
