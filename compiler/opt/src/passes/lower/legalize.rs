//! Expands what the back end does not select: subscripts, scalar `min`, `max` and `abs`, and whatever the machine
//! lacks. Promises of ownership go. The bit counts are those of Warren's "Hacker's Delight".

use sysyc_ir::{Builder, Callee, Cond, Function, Lib, Op, Type, Value};

use crate::Context;
use crate::edit::select_to_branch;

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let machine = cx.machine();
    let mut changed = false;
    // Backwards, so that splitting a long block many times moves each instruction once.
    for inst in f.all_insts().collect::<Vec<_>>().into_iter().rev() {
        let (op, ty) = (f.op(inst), f.ty(inst));
        if op == Op::Select && ty == Type::F32 && !machine.select {
            select_to_branch(f, &[inst]);
            changed = true;
        }
        if f.callee(inst) == Some(Callee::Lib(Lib::Own)) {
            f.remove(inst);
            changed = true;
        }
        let Some(&x) = f.args(inst).first().filter(|_| !ty.is_vector()) else { continue };
        let b = &mut Builder::before(f, inst);
        let expanded = match op {
            Op::Index(stride) => scaled_offset(b, x, b.f.arg(inst, 1), stride),
            Op::Min | Op::Max => {
                let y = b.f.arg(inst, 1);
                let picks_first = b.cmp(if op == Op::Min { Cond::Lt } else { Cond::Gt }, x, y);
                b.select(picks_first, x, y)
            }
            Op::Abs if machine.select => {
                let (is_negative, negated) = (b.cmp_const(Cond::Lt, x, 0), b.neg(x));
                b.select(is_negative, negated, x)
            }
            Op::Abs => {
                let sign = b.ashr_const(x, 31);
                let flipped = b.xor(x, sign);
                b.sub(flipped, sign)
            }
            Op::PopCount if !machine.bit_counting => population_count(b, x),
            Op::Clz if !machine.bit_counting => leading_zeros(b, x),
            _ => continue,
        };
        f.replace(inst, expanded);
        changed = true;
    }
    changed
}

fn scaled_offset(b: &mut Builder, pointer: Value, subscript: Value, stride: u32) -> Value {
    let wide = b.sext(subscript);
    let bytes = match stride.is_power_of_two() {
        true => b.shl_const(wide, stride.ilog2().into()),
        false => b.mul_const(wide, stride.into()),
    };
    b.binary(Op::PtrAdd, pointer, bytes)
}

fn population_count(b: &mut Builder, mut x: Value) -> Value {
    for (shift, mask) in [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)] {
        let shifted = b.lshr_const(x, shift);
        let (low, high) = (b.and_const(x, mask), b.and_const(shifted, mask));
        x = b.add(low, high);
    }
    let summed = b.mul_const(x, 0x0101_0101);
    b.lshr_const(summed, 24)
}

fn leading_zeros(b: &mut Builder, mut x: Value) -> Value {
    for shift in [1, 2, 4, 8, 16] {
        let shifted = b.lshr_const(x, shift);
        x = b.or(x, shifted);
    }
    let above = b.not(x);
    population_count(b, above)
}
