//! Builds constants and far offsets on RISC-V.

use super::generated::{op, reg};
use super::immediates::low_part;
use crate::expand::Expansion;
use crate::mir::Operand::{self, Imm, Reg as Use};
use crate::mir::{Opcode, Reg};
use crate::validate::Value;

pub fn expand(opcode: Opcode, result: Reg, inputs: &[Operand], out: &mut Expansion) {
    match (opcode, inputs) {
        (op::CONSTANT, &[Imm(value)]) => constant(result, value, out),
        (op::FLOAT_CONSTANT, &[Imm(0)]) => out.push(op::FMV_W_X, result, [Use(reg::ZERO)]),
        (op::FLOAT_CONSTANT, &[Imm(bits)]) => {
            constant(reg::T1, bits, out);
            out.push(op::FMV_W_X, result, [Use(reg::T1)]);
        }
        (op::ADD_OFFSET, &[Use(base), Imm(offset)]) if offset == low_part(offset) => {
            out.push(op::ADDI, result, [Use(base), Imm(offset)]);
        }
        (op::ADD_OFFSET, &[Use(base), Imm(offset)]) => {
            constant(reg::T1, offset, out);
            out.push(op::ADD, result, [Use(base), Use(reg::T1)]);
        }
        _ => panic!("no expansion for {opcode:?} {inputs:?}"),
    }
}

/// Up to 32 bits take `lui` and `addiw`. A wider value is its upper part, shifted, plus its low part.
fn constant(result: Reg, value: i64, out: &mut Expansion) {
    let low = low_part(value);
    let upper = value.wrapping_sub(low);
    if value == low {
        return out.push(op::LI, result, [Imm(value)]);
    }
    let add = if i32::try_from(value).is_ok() {
        out.push(op::LUI, result, [Imm(upper >> 12 & 0xfffff)]);
        op::ADDIW
    } else {
        let shift = upper.trailing_zeros();
        constant(result, upper >> shift, out);
        out.push(op::SLLI, result, [Use(result), Imm(shift.into())]);
        op::ADDI
    };
    if low != 0 {
        out.push(add, result, [Use(result), Imm(low)]);
    }
}

/// What the pseudo-instructions, and those that they become, put in their result. It follows the manual rather than the
/// code above, which `--verify` checks against it.
pub fn evaluate(opcode: Opcode, inputs: &[Value]) -> Option<Value> {
    let number = |index: usize| inputs[index].as_number();
    let word = |bits: i64| i64::from(bits as i32);
    let bits = match opcode {
        op::ADD_OFFSET | op::ADDI | op::ADD => return Some(inputs[0].plus(number(1)?)),
        op::CONSTANT | op::LI => number(0)?,
        op::FLOAT_CONSTANT | op::FMV_W_X => word(number(0)?),
        op::LUI => word(number(0)? << 12),
        op::ADDIW => word(number(0)?.wrapping_add(number(1)?)),
        op::SLLI => number(0)? << number(1)?,
        _ => return None,
    };
    Some(Value::number(bits))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::riscv64::generated::DESCRIPTION;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_constant_is_built_from_immediates_that_fit(bits: i64, shift in 0..64u32, step in -2049..2049i64) {
            let (value, mut insts) = ((bits >> shift).wrapping_add(step), Vec::new());
            constant(reg::A0, value, &mut Expansion::new(&mut insts, 0));
            let mut held = Value::number(0);
            for inst in insts {
                let last = inst.operands.len() - 1;
                let imm = inst.operands[last].imm();
                prop_assert!(DESCRIPTION.info(inst.opcode).operands[last].accepts_immediate(imm));
                let inputs: Vec<Value> = inst.uses().map(|_| held).chain([Value::number(imm)]).collect();
                held = evaluate(inst.opcode, &inputs).unwrap();
            }
            prop_assert_eq!(held.as_number(), Some(value));
        }
    }
}
