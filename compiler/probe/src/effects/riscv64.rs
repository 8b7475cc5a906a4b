//! The effects of RV64G's instructions.

use super::{Access, Effects, FLOAT, NONE, Purpose};
use crate::decode::format::*;
use crate::decode::{bits, signed};

const OP_FLOAT: u32 = 0x53;
const FUSED: [u32; 4] = [0x43, 0x47, 0x4b, 0x4f];

pub fn effects(word: u32) -> Effects {
    let at = |high, low| bits(word, high, low);
    let int = |number| if number == 0 { NONE.into() } else { number };
    let (rd, rs1, rs2) = (int(at(11, 7)), int(at(19, 15)), int(at(24, 20)));
    let (fd, fs1, fs2) = (FLOAT + at(11, 7), FLOAT + at(19, 15), FLOAT + at(24, 20));
    let access =
        |purpose, offset| Some(Access { purpose, base: at(19, 15) as u8, index: None, offset: signed(offset, 12) });
    let (load, store) = (access(Purpose::Load, at(31, 20)), access(Purpose::Store, at(31, 25) << 5 | at(11, 7)));
    match at(6, 0) {
        LOAD => Effects { access: load, ..Effects::new("Load", &[rd], &[rs1]) },
        LOAD_FLOAT => Effects { access: load, ..Effects::new("FloatLoad", &[fd], &[rs1]) },
        STORE => Effects { access: store, ..Effects::new("Store", &[], &[rs1, rs2]) },
        STORE_FLOAT => Effects { access: store, ..Effects::new("Store", &[], &[rs1, fs2]) },
        opcode @ (OP | OP_32) if at(31, 25) == 1 => {
            let division = if opcode == OP { "Div64" } else { "Div32" };
            Effects::new(if at(14, 14) == 0 { "Mul" } else { division }, &[rd], &[rs1, rs2])
        }
        OP | OP_32 => Effects::new("Alu", &[rd], &[rs1, rs2]),
        OP_IMMEDIATE | OP_IMMEDIATE_32 => Effects::new("Alu", &[rd], &[rs1]),
        BRANCH => Effects::new("Branch", &[], &[rs1, rs2]),
        JAL => Effects::new("Branch", &[rd], &[]),
        JALR => Effects::new("Branch", &[rd], &[rs1]),
        OP_FLOAT => match at(31, 27) {
            0b00011 => Effects::new("FloatDiv", &[fd], &[fs1, fs2]),
            0b01011 => Effects::new("FloatDiv", &[fd], &[fs1]), // fsqrt
            0b01000 => Effects::new("FloatArith", &[fd], &[fs1]), // to the other precision
            0b10100 => Effects::new("FloatArith", &[rd], &[fs1, fs2]), // comparisons
            0b11000 | 0b11100 => Effects::new("FloatArith", &[rd], &[fs1]), // to an int register
            0b11010 | 0b11110 => Effects::new("FloatArith", &[fd], &[rs1]), // from one
            _ => Effects::new("FloatArith", &[fd], &[fs1, fs2]),
        },
        opcode if FUSED.contains(&opcode) => Effects::new("FloatArith", &[fd], &[fs1, fs2, FLOAT + at(31, 27)]),
        _ => Effects::new("Alu", &[rd], &[]),
    }
}
