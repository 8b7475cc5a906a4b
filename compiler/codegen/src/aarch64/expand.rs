//! Builds constants and far offsets on AArch64. None of this touches the flags.

use super::generated::{op, reg};
use super::immediates::{is_float_immediate, is_logical_immediate};
use crate::expand::Expansion;
use crate::mir::Operand::{self, Imm, Reg as Use};
use crate::mir::{Opcode, Reg};
use crate::validate::Value;

pub fn expand(opcode: Opcode, result: Reg, inputs: &[Operand], out: &mut Expansion) {
    match (opcode, inputs) {
        (op::CONSTANTW, &[Imm(value)]) => constant(result, value, 32, out),
        (op::CONSTANTX, &[Imm(value)]) => constant(result, value, 64, out),
        (op::CONSTANTS, &[Imm(bits)]) => float_constant(result, bits, out),
        (op::CONSTANTV, &[Imm(bits)]) => vector_constant(result, bits, out),
        (op::ADD_OFFSET, &[Use(base), Imm(offset)]) => add_offset(result, base, offset, out),
        _ => panic!("no expansion for {opcode:?} {inputs:?}"),
    }
}

/// Starts from all zeros or all ones, whichever leaves fewer halfwords to set.
fn constant(result: Reg, value: i64, bits: u32, out: &mut Expansion) {
    let (start, keep) = if bits == 32 { (op::MOVWi, op::MOVKW) } else { (op::MOVXi, op::MOVKX) };
    let sign_extended = |value: i64| value << (64 - bits) >> (64 - bits);
    if is_logical_immediate(value, bits) {
        return out.push(start, result, [Imm(sign_extended(value))]);
    }
    let halves = || (0..i64::from(bits)).step_by(16).map(|shift| (value >> shift & 0xffff, shift));
    let differing = |background: i64| halves().filter(move |half| half.0 != background & 0xffff);
    let background = if differing(-1).count() < differing(0).count() { -1 } else { 0 };
    let mut rest = differing(background);
    let first = rest.next().map_or(background, |(half, shift)| background & !(0xffff << shift) | half << shift);
    out.push(start, result, [Imm(sign_extended(first))]);
    rest.for_each(|(half, shift)| out.push(keep, result, [Use(result), Imm(half), Imm(shift)]));
}

fn float_constant(result: Reg, bits: i64, out: &mut Expansion) {
    if bits == 0 {
        out.push(op::FZERO, result, []);
    } else if is_float_immediate(bits) {
        out.push(op::FMOVSi, result, [Imm(bits)]);
    } else {
        constant(reg::X16, bits, 32, out);
        out.push(op::FMOVSW, result, [Use(reg::X16)]);
    }
}

fn vector_constant(result: Reg, bits: i64, out: &mut Expansion) {
    let one_byte = |lane: u32| {
        let shift = [0, 8, 16, 24].into_iter().find(|shift| lane & !(0xff << shift) == 0)?;
        Some([Imm((lane >> shift).into()), Imm(shift.into())])
    };
    if let Some(inputs) = one_byte(bits as u32) {
        out.push(op::MOVI, result, inputs);
    } else if let Some(inputs) = one_byte(!bits as u32) {
        out.push(op::MVNI, result, inputs);
    } else if is_float_immediate(bits) {
        out.push(op::FMOVVi, result, [Imm(bits)]);
    } else {
        constant(reg::X16, bits, 32, out);
        out.push(op::DUPW, result, [Use(reg::X16)]);
    }
}

fn add_offset(result: Reg, mut base: Reg, offset: i64, out: &mut Expansion) {
    let size = offset.unsigned_abs();
    if size >= 1 << 24 {
        constant(reg::X16, offset, 64, out);
        return out.push(op::ADDXsp, result, [Use(base), Use(reg::X16)]);
    }
    let opcode = if offset < 0 { op::SUBXri } else { op::ADDXri };
    let (high, low) = (size as i64 & !0xfff, size as i64 & 0xfff);
    if high != 0 {
        out.push(opcode, result, [Use(base), Imm(high)]);
        base = result;
    }
    if low != 0 || high == 0 {
        out.push(opcode, result, [Use(base), Imm(low)]);
    }
}

/// What the pseudo-instructions, and those that they become, put in the low 64 bits of their result. It follows the
/// manual rather than the code above, which `--verify` checks against it.
pub fn evaluate(opcode: Opcode, inputs: &[Value]) -> Option<Value> {
    let number = |index: usize| inputs[index].as_number();
    let word = |bits: i64| bits & 0xffff_ffff;
    let every_lane = |bits: i64| word(bits) << 32 | word(bits);
    let bits = match opcode {
        op::ADD_OFFSET | op::ADDXri | op::ADDXsp => return Some(inputs[0].plus(number(1)?)),
        op::SUBXri => return Some(inputs[0].plus(-number(1)?)),
        op::CONSTANTX | op::MOVXi => number(0)?,
        op::CONSTANTW | op::MOVWi | op::CONSTANTS | op::FMOVSi | op::FMOVSW => word(number(0)?),
        op::MOVKW | op::MOVKX => number(0)? & !(0xffff << number(2)?) | number(1)? << number(2)?,
        op::FZERO => 0,
        op::CONSTANTV | op::FMOVVi | op::DUPW => every_lane(number(0)?),
        op::MOVI => every_lane(number(0)? << number(1)?),
        op::MVNI => every_lane(!(number(0)? << number(1)?)),
        _ => return None,
    };
    Some(Value::number(bits))
}
