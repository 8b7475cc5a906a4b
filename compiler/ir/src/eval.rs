//! What each pure operation computes. The interpreter and the constant folder both use this one definition.

use crate::{Cond, FCond, LANES, LaneBits, Op, Packed, Type};

/// The lanes of a value as normalized bits. A scalar lives in the first.
pub type Lanes = [i64; LANES];

pub fn float_of(bits: i64) -> f32 {
    f32::from_bits(bits as u32)
}

pub fn bits_of(value: f32) -> i64 {
    i64::from(value.to_bits())
}

/// Sign extension keeps the unsigned order too, so this serves every width.
pub fn compare(cond: Cond, a: i64, b: i64) -> bool {
    match cond {
        Cond::Eq => a == b,
        Cond::Ne => a != b,
        Cond::Lt => a < b,
        Cond::Le => a <= b,
        Cond::Gt => a > b,
        Cond::Ge => a >= b,
        Cond::ULt => (a as u64) < b as u64,
        Cond::ULe => a as u64 <= b as u64,
        Cond::UGt => a as u64 > b as u64,
        Cond::UGe => a as u64 >= b as u64,
    }
}

fn compare_floats(cond: FCond, a: f32, b: f32) -> bool {
    match cond {
        FCond::Eq => a == b,
        FCond::Ne => a != b,
        FCond::Lt => a < b,
        FCond::Le => a <= b,
        FCond::Gt => a > b,
        FCond::Ge => a >= b,
    }
}

/// One element of a result of type `ty`, from one element of each operand (unused ones are ignored).
/// `None` if the operation is not pure or mixes lanes.
#[inline]
pub fn element(op: Op, ty: Type, [a, b, c]: [i64; 3]) -> Option<i64> {
    let width = ty.bits();
    let unsigned = |x: i64| x as u64 & (u64::MAX >> (64 - width));
    let amount = || b as u32 & (width - 1);
    let (x, y) = (float_of(a), float_of(b));
    let bits = match op {
        Op::Add | Op::PtrAdd => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::Div if b == 0 => 0,
        Op::Div => a.wrapping_div(b),
        Op::Rem if b == 0 => a,
        Op::Rem => a.wrapping_rem(b),
        Op::MulHi => ((i128::from(a) * i128::from(b)) >> width) as i64,
        Op::UMulHi => ((u128::from(unsigned(a)) * u128::from(unsigned(b))) >> width) as i64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << amount(),
        Op::LShr => (unsigned(a) >> amount()) as i64,
        Op::AShr => a >> amount(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Abs => a.wrapping_abs(),
        Op::PopCount => unsigned(a).count_ones().into(),
        Op::Clz => (unsigned(a).leading_zeros() - (64 - width)).into(),
        Op::FAdd => bits_of(x + y),
        Op::FSub => bits_of(x - y),
        Op::FMul => bits_of(x * y),
        Op::FDiv => bits_of(x / y),
        Op::FNeg => bits_of(-x),
        Op::FAbs => bits_of(x.abs()),
        // All ones: a mask lane, which normalizes to 1 as an `i1`.
        Op::Cmp(cond) => -i64::from(compare(cond, a, b)),
        Op::FCmp(cond) => -i64::from(compare_floats(cond, x, y)),
        Op::Select if ty.is_vector() => (a & b) | (!a & c),
        Op::Select if a != 0 => b,
        Op::Select => c,
        Op::SExt | Op::Trunc | Op::Bitcast | Op::Splat => a,
        Op::ZExt => i64::from(a as u32),
        Op::IntToFloat => bits_of(a as f32),
        Op::FloatToInt => i64::from(x as i32),
        Op::Index(stride) => a.wrapping_add(b.wrapping_mul(stride.into())),
        _ => return None,
    };
    Some(ty.normalize(bits))
}

/// The whole result of a pure operation, scalar or vector.
pub fn lanes(op: Op, ty: Type, [a, b, c]: [Lanes; 3]) -> Option<Lanes> {
    Some(match op {
        Op::Splat => [a[0]; LANES],
        Op::Iota => std::array::from_fn(|lane| lane as i64),
        Op::Extract(lane) => [a[usize::from(lane)]; LANES],
        Op::Insert(at) => std::array::from_fn(|lane| if lane == usize::from(at) { b[0] } else { a[lane] }),
        Op::Shuffle(picks) => picks.map(usize::from).map(|pick| if pick < LANES { a[pick] } else { b[pick - LANES] }),
        Op::Reduce(how) => [a[1..].iter().try_fold(a[0], |sum, &lane| element(how.op(), ty, [sum, lane, 0]))?; LANES],
        Op::Packed(how, lane) => packed(how, lane, a, b),
        _ => {
            let mut result = [0; LANES];
            for lane in 0..if ty.is_vector() { LANES } else { 1 } {
                result[lane] = element(op, ty, [a[lane], b[lane], c[lane]])?;
            }
            result
        }
    })
}

/// Lane `at` of a vector whose lanes have so many bits, with its sign extended.
pub fn narrow_lane(vector: Lanes, bits: u32, at: usize) -> i64 {
    let first = at * bits as usize;
    vector[first / 32] << (64 - bits - first as u32 % 32) >> (64 - bits)
}

/// The vector whose lanes of so many bits are the low bits of these numbers.
pub fn from_narrow_lanes(bits: u32, lane: impl Fn(usize) -> i64) -> Lanes {
    let per_word = 32 / bits as usize;
    std::array::from_fn(|word| {
        let parts = (0..per_word).map(|at| (lane(word * per_word + at) & ((1 << bits) - 1)) << (at * bits as usize));
        Type::I32.normalize(parts.sum())
    })
}

fn packed(how: Packed, lane: LaneBits, a: Lanes, b: Lanes) -> Lanes {
    let (bits, half) = (lane.bits(), lane.lanes() / 2);
    from_narrow_lanes(bits, |at| {
        let (x, y) = (narrow_lane(a, bits, at), narrow_lane(b, bits, at));
        match how {
            Packed::Add => x + y,
            Packed::Sub => x - y,
            Packed::Mul => x * y,
            Packed::Min => x.min(y),
            Packed::Max => x.max(y),
            Packed::Eq => -i64::from(x == y),
            Packed::Gt => -i64::from(x > y),
            Packed::Shift if y < 0 => x >> (-y).min(16),
            Packed::Shift => x << y.min(16),
            Packed::Narrow => narrow_lane(if at < half { a } else { b }, bits, 2 * (at % half)),
        }
    })
}
