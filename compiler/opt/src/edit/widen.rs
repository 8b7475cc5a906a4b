//! The vector form of a pure scalar instruction. Each lane gets exactly what the scalar would; an `i1` becomes a mask.

use sysyc_ir::{Builder, Cond, Function, LANES, Op, Type, Value};

use crate::algebra::{Interval, KnownBits};
use crate::edit::divide_lanes;

const RANGE_DEPTH: u32 = 8;

pub fn vector_type(scalar: Type) -> Option<Type> {
    if scalar == Type::I1 { Some(Type::V4I32) } else { scalar.vector() }
}

/// Whether `widen` takes the instruction. `is_uniform` tells which values are the same in all lanes.
pub fn can_widen(f: &Function, inst: Value, is_uniform: impl Fn(Value) -> bool) -> bool {
    let has_vector_types = f.args(inst).iter().chain([&inst]).all(|&value| vector_type(f.ty(value)).is_some());
    match f.op(inst) {
        Op::Div | Op::Rem => has_vector_types && is_uniform(f.arg(inst, 1)),
        Op::UMulHi => false,
        op => has_vector_types && op.is_pure(),
    }
}

/// Emits one vector instruction for `scalars`, given the vectors of their operands. They are the like instructions of
/// the lanes, or one that runs in every lane; a fact may be used only if it holds for all of them.
/// A divisor's vector must come from `splat`, and what depends on the divisor alone is computed just ahead of that.
pub fn widen(b: &mut Builder, scalars: &[Value], operands: &[Value]) -> Value {
    let inst = scalars[0];
    match (b.f.op(inst), operands) {
        (op @ (Op::Div | Op::Rem), &[dividend, divisor]) => {
            let ranges = scalars.iter().map(|&lane| dividend_range(b.f, b.f.arg(lane, 0)));
            divide_lanes(b, op, dividend, divisor, ranges.fold(Interval::EMPTY, Interval::union))
        }
        (op @ (Op::Shl | Op::LShr | Op::AShr), &[value, amount]) => {
            let amount = b.and_const(amount, 31);
            b.binary(op, value, amount)
        }
        (Op::ZExt, &[mask]) => b.neg(mask),
        (op, _) => {
            let ty = vector_type(b.f.ty(inst)).expect("an instruction that can be widened");
            b.emit(op, ty, operands)
        }
    }
}

fn dividend_range(f: &Function, dividend: Value) -> Interval {
    let Interval { lo, hi } = Interval::nearby(f, dividend, RANGE_DEPTH);
    Interval { lo: if KnownBits::of(f, dividend).is_non_negative() { lo.max(0).min(hi) } else { lo }, hi }
}

/// The scalar in every lane.
pub fn splat(b: &mut Builder, scalar: Value) -> Value {
    let element = element_of(b, scalar);
    let ty = b.f.ty(element).vector().expect("a scalar that has a vector type");
    b.emit(Op::Splat, ty, &[element])
}

/// A vector of these scalars.
pub fn pack(b: &mut Builder, scalars: [Value; LANES]) -> Value {
    let first = splat(b, scalars[0]);
    (1..LANES).fold(first, |vector, lane| {
        let element = element_of(b, scalars[lane]);
        b.binary(Op::Insert(lane as u8), vector, element)
    })
}

/// One lane, as the scalar type that the vector stands for.
pub fn unpack(b: &mut Builder, vector: Value, lane: usize, scalar: Type) -> Value {
    let ty = b.f.ty(vector).element();
    let element = b.emit(Op::Extract(lane as u8), ty, &[vector]);
    if scalar == Type::I1 { b.cmp_const(Cond::Ne, element, 0) } else { element }
}

/// Lane `k` of the result is lane `pick(k)` of `low` followed by `high`.
pub fn shuffle(b: &mut Builder, low: Value, high: Value, pick: impl Fn(usize) -> usize) -> Value {
    b.binary(Op::Shuffle(std::array::from_fn(|lane| pick(lane) as u8)), low, high)
}

/// Whether some lane of the masks is set, as an `i1`.
pub fn any_lane(b: &mut Builder, masks: &[Value]) -> Value {
    let any = masks[1..].iter().fold(masks[0], |any, &mask| b.or(any, mask));
    let least = b.emit(Op::Reduce(sysyc_ir::Reduction::Min), Type::I32, &[any]);
    b.cmp_const(Cond::Ne, least, 0)
}

fn element_of(b: &mut Builder, scalar: Value) -> Value {
    if b.f.ty(scalar) != Type::I1 {
        return scalar;
    }
    let bit = b.zext(scalar);
    b.neg(bit)
}
