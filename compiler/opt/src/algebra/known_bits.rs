//! Which bits of an `i32` are the same on every run, from a short look at how it is computed.

use sysyc_ir::{Function, Op, Type, Value};

const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: u32,
    pub ones: u32,
}

impl KnownBits {
    pub fn of(f: &Function, value: Value) -> KnownBits {
        KnownBits::within(f, value, MAX_DEPTH)
    }

    /// The value is a multiple of two to this power.
    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    pub fn is_non_negative(self) -> bool {
        self.zeros >> 31 == 1
    }

    fn low_zeros(count: u32) -> KnownBits {
        KnownBits { zeros: !u32::MAX.checked_shl(count).unwrap_or(0), ones: 0 }
    }

    fn common(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    fn within(f: &Function, value: Value, depth: u32) -> KnownBits {
        let operand = |at: usize| KnownBits::within(f, f.arg(value, at), depth - 1);
        let amount = f.args(value).get(1).and_then(|&right| f.as_const(right)).map(|amount| amount as u32 & 31);
        match (f.op(value), amount) {
            _ if f.ty(value) != Type::I32 => KnownBits::default(),
            (Op::Const(bits), _) => KnownBits { zeros: !bits as u32, ones: bits as u32 },
            (Op::ZExt, _) => KnownBits { zeros: !1, ones: 0 },
            _ if depth == 0 => KnownBits::default(),
            (op @ (Op::And | Op::Or | Op::Xor), _) => {
                let (a, b) = (operand(0), operand(1));
                match op {
                    Op::And => KnownBits { zeros: a.zeros | b.zeros, ones: a.ones & b.ones },
                    Op::Or => KnownBits { zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
                    _ => KnownBits {
                        zeros: a.zeros & b.zeros | a.ones & b.ones,
                        ones: a.zeros & b.ones | a.ones & b.zeros,
                    },
                }
            }
            (Op::Shl, Some(by)) => {
                let a = operand(0);
                KnownBits { zeros: !(!a.zeros << by), ones: a.ones << by }
            }
            (Op::LShr, Some(by)) => {
                let a = operand(0);
                KnownBits { zeros: !(!a.zeros >> by), ones: a.ones >> by }
            }
            (Op::Add | Op::Sub, _) => {
                KnownBits::low_zeros(operand(0).trailing_zeros().min(operand(1).trailing_zeros()))
            }
            (Op::Mul, _) => KnownBits::low_zeros(operand(0).trailing_zeros() + operand(1).trailing_zeros()),
            (Op::Select, _) => operand(1).common(operand(2)),
            (Op::Min | Op::Max, _) => operand(0).common(operand(1)),
            (Op::Phi, _) => KnownBits::of_stepped_phi(f, value, depth),
            _ => KnownBits::default(),
        }
    }

    /// A phi that starts at a multiple and steps by multiples stays one.
    fn of_stepped_phi(f: &Function, phi: Value, depth: u32) -> KnownBits {
        let &[x, y] = f.args(phi) else { return KnownBits::default() };
        let multiple = |arg: Value| {
            let step = f.as_binary(arg, Op::Add).filter(|&(base, _)| base == phi).map_or(arg, |(_, step)| step);
            KnownBits::within(f, step, depth - 1).trailing_zeros()
        };
        KnownBits::low_zeros(multiple(x).min(multiple(y)))
    }
}
