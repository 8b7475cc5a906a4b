//! The effects of ARMv8.0's instructions, by the encoding groups of the Arm Architecture Reference Manual.

use super::{Access, Effects, FLAGS, FLOAT, NONE, Purpose};
use crate::decode::{bits, signed};

const NOTHING: u32 = NONE as u32;

#[derive(Clone, Copy)]
struct Word(u32);

pub fn effects(word: u32) -> Effects {
    let word = Word(word);
    match word.at(28, 25) {
        0b1000 | 0b1001 => word.with_immediate(),
        0b1010 | 0b1011 => word.branch_or_system(),
        0b0101 | 0b1101 => word.with_registers(),
        0b1111 if !word.bit(30) => word.float(),
        0b0111 | 0b1111 => word.vector(),
        0b0100 | 0b0110 | 0b1100 | 0b1110 => word.load_or_store(),
        _ => Effects::new("Alu", &[], &[]),
    }
}

/// A register, if the instruction uses it.
fn only_if(used: bool, register: u32) -> u32 {
    if used { register } else { NOTHING }
}

impl Word {
    fn at(self, high: u32, low: u32) -> u32 {
        bits(self.0, high, low)
    }

    fn bit(self, place: u32) -> bool {
        self.at(place, place) == 1
    }

    /// The general register in the five bits from `low` up, where 31 is the zero register.
    fn x(self, low: u32) -> u32 {
        only_if(self.x_or_sp(low) != 31, self.x_or_sp(low))
    }

    fn x_or_sp(self, low: u32) -> u32 {
        self.at(low + 4, low)
    }

    fn v(self, low: u32) -> u32 {
        FLOAT + self.at(low + 4, low)
    }

    fn with_immediate(self) -> Effects {
        let (rd, rn, opc) = (self.x(0), self.x(5), self.at(30, 29));
        match self.at(25, 23) {
            0b010 if self.bit(29) => Effects::new("Alu", &[rd, FLAGS], &[self.x_or_sp(5)]), // adds, subs
            0b010 => Effects::new("Alu", &[self.x_or_sp(0)], &[self.x_or_sp(5)]),
            0b100 => Effects::new("Alu", &[rd, only_if(opc == 3, FLAGS)], &[rn]), // logic
            0b101 => Effects::new("Alu", &[rd], &[only_if(opc == 3, rd)]),        // movz, movn, movk
            0b110 => Effects::new("Alu", &[rd], &[rn, only_if(opc == 1, rd)]),    // bit fields and shifts
            0b111 => Effects::new("Alu", &[rd], &[rn, self.x(16)]),               // extr
            _ => Effects::new("Alu", &[rd], &[]),                                 // adr, adrp
        }
    }

    fn branch_or_system(self) -> Effects {
        match (self.at(31, 29), self.bit(25)) {
            (0b010, _) => Effects::new("Branch", &[], &[]).with_late(FLAGS),
            (0b001 | 0b101, _) => Effects::new("Branch", &[], &[self.x(0)]), // cbz, tbz
            (0b110, true) => Effects::new("Branch", &[], &[self.x(5)]),      // br, blr, ret
            (0b110, false) => Effects::new("Alu", &[], &[]),
            _ => Effects::new("Branch", &[], &[]),
        }
    }

    fn with_registers(self) -> Effects {
        let (rd, rn, rm, is_wide) = (self.x(0), self.x(5), self.x(16), self.bit(31));
        if !self.bit(28) {
            let sets_flags = self.bit(29) && (self.bit(24) || self.bit(30));
            let is_extended = self.bit(24) && self.bit(21);
            let shifted = only_if(is_extended || self.at(15, 10) != 0, rm) as u8;
            return Effects { shifted, ..Effects::new("Alu", &[rd, only_if(sets_flags, FLAGS)], &[rn, rm]) };
        }
        let product = |class| Effects::new(class, &[rd], &[rn, rm]).with_late(self.x(10));
        match self.at(24, 21) {
            0b0010 => Effects::new("Alu", &[FLAGS], &[rn, only_if(!self.bit(11), rm), FLAGS]), // ccmp
            0b0110 if self.bit(30) => Effects::new("Alu", &[rd], &[rn]),                       // clz, rbit
            0b0110 if self.at(15, 11) == 1 => Effects::new(if is_wide { "Div64" } else { "Div32" }, &[rd], &[rn, rm]),
            0b0110 => Effects::new("Alu", &[rd], &[rn, rm]), // shifts
            0b1000 if is_wide => product("Mul64"),
            0b1010 | 0b1110 => product("MulHigh"),
            0b1000.. => product("Mul32"),
            _ => Effects::new("Alu", &[rd], &[rn, rm, FLAGS]), // csel, adc
        }
    }

    fn float(self) -> Effects {
        let (vd, vn, vm) = (self.v(0), self.v(5), self.v(16));
        if self.bit(24) {
            return Effects::new("FloatArith", &[vd], &[vn, vm, self.v(10)]); // fmadd
        }
        if !self.bit(21) || self.at(15, 10) == 0 {
            // Between the two kinds of register.
            return match self.at(18, 16) {
                2 | 3 => Effects::new("FloatArith", &[vd], &[self.x(5)]),
                6 => Effects::new("FloatMove", &[self.x(0)], &[vn]),
                7 => Effects::new("FloatMove", &[vd], &[self.x(5)]),
                _ => Effects::new("FloatArith", &[self.x(0)], &[vn]),
            };
        }
        match self.at(11, 10) {
            1 => Effects::new("FloatArith", &[FLAGS], &[vn, vm, FLAGS]), // fccmp
            2 => Effects::new(if self.at(15, 12) == 1 { "FloatDiv" } else { "FloatArith" }, &[vd], &[vn, vm]),
            3 => Effects::new("FloatMove", &[vd], &[vn, vm, FLAGS]), // fcsel
            _ if self.bit(12) => Effects::new("FloatMove", &[vd], &[]), // fmov of a constant
            _ if self.bit(13) => Effects::new("FloatMove", &[FLAGS], &[vn, only_if(!self.bit(3), vm)]), // fcmp
            _ => match self.at(20, 15) {
                0..=2 => Effects::new("FloatMove", &[vd], &[vn]), // fmov, fabs, fneg
                3 => Effects::new("FloatDiv", &[vd], &[vn]),      // fsqrt
                _ => Effects::new("FloatArith", &[vd], &[vn]),
            },
        }
    }

    fn vector(self) -> Effects {
        let effects = self.vector_of_128_bits();
        if (self.bit(30) || self.widens_or_narrows()) && !self.bit(28) {
            return effects;
        }
        // One of 64 bits takes one pipe, as a scalar does.
        let class = match effects.class {
            "VectorDiv" => "FloatDiv",
            "VectorFloat" => "FloatArith",
            "VectorMul" => "VectorMul",
            _ => "FloatMove",
        };
        Effects { class, ..effects }
    }

    /// One side of these has 128 bits, whatever the other has.
    fn widens_or_narrows(self) -> bool {
        match (self.bit(24), self.bit(21), self.at(11, 10)) {
            (true, _, 1 | 3) => self.at(22, 19) != 0 && matches!(self.at(15, 11), 0b10000..=0b10100), // shrn, sxtl
            (false, true, 0) => true,                                                                 // saddl, smull
            (false, true, 2) => matches!(self.at(20, 12), 0b10010..=0b10100),                         // xtn
            _ => false,
        }
    }

    fn vector_of_128_bits(self) -> Effects {
        let (vd, vn, vm, u) = (self.v(0), self.v(5), self.v(16), self.bit(29));
        let binary = |class| Effects::new(class, &[vd], &[vn, vm]);
        match (self.bit(24), self.bit(21), self.at(11, 10)) {
            // With an immediate, or a shift that may accumulate.
            (true, _, 1 | 3) if self.at(22, 19) == 0 => Effects::new("VectorLogic", &[vd], &[]),
            (true, _, 1 | 3) => {
                Effects::new("VectorAlu", &[vd], &[vn, only_if(matches!(self.at(15, 11), 2 | 6 | 8), vd)])
            }
            // By one element.
            (true, ..) => match self.at(15, 12) {
                0 | 2 | 4 | 6 => binary("VectorMul").with_late(vd),
                1 | 5 => binary("VectorFloat").with_late(vd),
                9 => binary("VectorFloat"),
                _ => binary("VectorMul"),
            },
            // Three registers of one shape.
            (false, true, 1 | 3) => match self.at(15, 11) {
                0b00011 => Effects::new("VectorLogic", &[vd], &[vn, vm, only_if(u && self.at(23, 22) != 0, vd)]),
                0b10010 => binary("VectorMul").with_late(vd),
                0b10011 | 0b10110 => binary("VectorMul"),
                0b11001 => binary("VectorFloat").with_late(vd),
                0b11111 if u => binary("VectorDiv"),
                0b11000.. => binary("VectorFloat"),
                _ => binary("VectorAlu"),
            },
            // Widening and narrowing.
            (false, true, 0) => match self.at(15, 12) {
                8..=11 => binary("VectorMul").with_late(vd),
                12.. => binary("VectorMul"),
                _ => binary("VectorAlu"),
            },
            // One source, lane by lane or across lanes.
            (false, true, _) => {
                Effects::new(if self.at(16, 12) >= 0b10110 { "VectorFloat" } else { "VectorAlu" }, &[vd], &[vn])
            }
            // Copies of one lane.
            (false, false, 1 | 3) => match (u, self.at(14, 11)) {
                (true, _) => Effects::new("VectorLogic", &[vd], &[vn, vd]),
                (_, 0) => Effects::new("VectorAlu", &[vd], &[vn]),
                (_, 1) => Effects::new("VectorAlu", &[vd], &[self.x(5)]),
                (_, 3) => Effects::new("VectorLogic", &[vd], &[self.x(5), vd]),
                _ => Effects::new("VectorLogic", &[self.x(0)], &[vn]),
            },
            // Permutations.
            (false, false, _) => binary("VectorAlu"),
        }
    }

    fn load_or_store(self) -> Effects {
        let is_vector = self.bit(26);
        let data = |low| if is_vector { self.v(low) } else { self.x(low) };
        let plain = if self.bit(22) { Purpose::Load } else { Purpose::Store };
        match self.at(29, 28) {
            0 if is_vector => self.structures(plain),
            0 => {
                let ordered = if self.bit(22) { Purpose::Acquire } else { Purpose::Release };
                self.transfer(if self.bit(23) { ordered } else { plain }, &[data(0)], 8, 0, false)
            }
            1 => Effects::new("Load8", &[data(0)], &[]),
            2 => {
                let size = if is_vector { 4 << self.at(31, 30) } else { 4 << self.at(31, 31) };
                let offset = if self.at(24, 23) == 1 { 0 } else { signed(self.at(21, 15), 7) * size as i32 };
                self.transfer(plain, &[data(0), data(10)], 2 * size, offset, self.bit(23))
            }
            _ => self.single(plain, data(0)),
        }
    }

    fn single(self, plain: Purpose, data: u32) -> Effects {
        let (purpose, data, scale) = match (self.bit(26), self.bit(23), self.at(31, 30)) {
            (true, true, _) => (plain, data, 4),
            (false, true, 3) => (Purpose::Prefetch, NOTHING, 3),
            (false, true, scale) => (Purpose::Load, data, scale), // sign-extending
            (.., scale) => (plain, data, scale),
        };
        let transfer = |offset, advances| self.transfer(purpose, &[data], 1 << scale, offset, advances);
        if self.bit(24) {
            return transfer((self.at(21, 10) << scale) as i32, false);
        } else if !self.bit(21) {
            return transfer(if self.at(11, 10) == 1 { 0 } else { signed(self.at(20, 12), 9) }, self.bit(10));
        }
        let mut effects = transfer(0, false);
        let index = Some((self.at(20, 13) << 3 | if self.bit(12) { scale } else { 0 }) as u16);
        effects.reads[1] = self.x(16) as u8;
        Effects { access: effects.access.map(|access| Access { index, ..access }), ..effects }
    }

    /// `ld1` to `ld4`, and their stores.
    fn structures(self, purpose: Purpose) -> Effects {
        if self.bit(24) {
            // A load of one lane keeps the others.
            let is_replicated = self.at(15, 14) == 3;
            return self
                .transfer(purpose, &[self.v(0)], 4, 0, self.bit(23))
                .with_late(only_if(!is_replicated, self.v(0)));
        }
        let count = match self.at(15, 12) {
            0 | 2 => 4,
            4 | 6 => 3,
            8 | 10 => 2,
            _ => 1,
        };
        let registers: Vec<_> = (0..count).map(|k| FLOAT + (self.at(4, 0) + k) % 32).collect();
        self.transfer(purpose, &registers, count * (8 << self.at(30, 30)), 0, self.bit(23))
    }

    fn transfer(self, purpose: Purpose, data: &[u32], bytes: u32, offset: i32, advances: bool) -> Effects {
        let base = self.x_or_sp(5);
        let effects = match (purpose, bytes) {
            (Purpose::Store | Purpose::Release, ..=16) => Effects::new("Store", &[], &[base]).with_late(data[0]),
            (Purpose::Store, _) => Effects::new("Store32", &[], &[base]).with_late(data[data.len() - 1]),
            (_, ..=8) => Effects::new("Load8", data, &[base]),
            (_, ..=16) => Effects::new("Load16", data, &[base]),
            _ => Effects::new("Load32", data, &[base]),
        };
        let access = Some(Access { purpose, base: base as u8, index: None, offset });
        Effects { access, advanced: only_if(advances, base) as u8, ..effects }
    }
}
