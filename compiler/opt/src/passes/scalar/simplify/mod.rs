//! Constant folding and algebraic rules, applied until none fits.
//!
//! The result is canonical: constants stand on the right, `x - c` is `x + -c`, and a comparison with a constant is
//! strict. Every rule holds for all operands under wrapping, and float rules change no bit of a number.

mod arithmetic;
mod compare;
mod select;

use sysyc_ir::{Args, Builder, Entity, Function, Op, Table, Type, Value, eval};

use crate::Context;
use crate::algebra::magnitude_of;
use crate::edit::remove_if_unused;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let mut work = Worklist::default();
    for &block in f.dominators().reverse_postorder().iter().rev() {
        f.inst_list(block).into_iter().rev().for_each(|inst| work.push(inst));
    }
    let mut changed = false;
    while let Some(inst) = work.pop() {
        if f.block_of(inst).is_none() {
            continue;
        }
        if f.op(inst).is_pure() && !f.is_used(inst) {
            remove_if_unused(f, inst);
            continue;
        }
        let first_new = f.value_limit();
        let Some(simpler) = rewrite(f, inst) else { continue };
        changed = true;
        f.users(inst).for_each(|user| work.push(user));
        (first_new..f.value_limit()).rev().for_each(|index| work.push(Value::new(index)));
        if simpler != inst {
            let operands: Args = f.args(inst).into();
            f.replace(inst, simpler);
            operands.into_iter().for_each(|operand| remove_if_unused(f, operand));
        }
    }
    changed
}

#[derive(Default)]
struct Worklist {
    stack: Vec<Value>,
    queued: Table<Value, bool>,
}

impl Worklist {
    fn push(&mut self, inst: Value) {
        if !std::mem::replace(&mut self.queued[inst], true) {
            self.stack.push(inst);
        }
    }

    fn pop(&mut self) -> Option<Value> {
        self.stack.pop().inspect(|&inst| self.queued[inst] = false)
    }
}

/// The value that replaces the instruction; the instruction itself if it was changed in place.
fn rewrite(f: &mut Function, inst: Value) -> Option<Value> {
    let (op, ty) = (f.op(inst), f.ty(inst));
    if op == Op::Phi {
        return phi(f, inst);
    }
    if op == Op::Branch {
        let (opposite, _) = f.as_binary_const(f.arg(inst, 0), Op::Xor).filter(|&(_, flip)| flip == 1)?;
        f.invert_branch(f.home(inst), opposite);
        return Some(inst);
    }
    let args: Args = f.args(inst).iter().copied().filter(|_| op.is_pure()).collect();
    let b = &mut Builder::before(f, inst);
    if let Some(constant) = b.fold(op, ty, &args) {
        return Some(constant);
    }
    match (op, &*args) {
        (_, &[x, y]) if op.is_commutative() && b.f.as_const(x).is_some() => Some(b.binary(op, y, x)),
        (Op::Cmp(cond), &[x, y]) => compare::ints(b, cond, x, y),
        (Op::Select, &[condition, x, y]) => select::rewrite(b, condition, x, y),
        (Op::Index(_) | Op::PtrAdd, &[pointer, step]) => address(b, op, pointer, step),
        (Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FCmp(_), &[x, y]) => float(b, op, x, y),
        (_, &[x, y]) => arithmetic::rewrite(b, op, x, y),
        (_, &[x]) => unary(b, op, ty, x),
        _ => None,
    }
}

fn phi(f: &mut Function, phi: Value) -> Option<Value> {
    let others = f.args(phi).iter().copied().filter(|&arg| arg != phi);
    let first = others.clone().next()?;
    if others.clone().all(|arg| arg == first) {
        return Some(first);
    }
    if let Some(narrowed) = phi_of_truths(f, phi) {
        return Some(narrowed);
    }
    // Each path computes the same thing, as with `i = i + 1` before every `continue`.
    let is_twin = |arg: Value| f.op(arg) == f.op(first) && f.args(arg) == f.args(first);
    if !f.op(first).is_pure() || !f.args(phi).iter().all(|&arg| is_twin(arg)) {
        return None;
    }
    let (op, ty, args) = (f.op(first), f.ty(first), f.args(first).to_vec());
    Some(f.insert_before(f.first_non_phi(f.home(phi)), op, ty, &args))
}

/// A merge of comparisons that is only tested, as after inlining a predicate, merges truth values instead.
fn phi_of_truths(f: &mut Function, phi: Value) -> Option<Value> {
    let is_widened = |arg: Value| f.op(arg) == Op::ZExt;
    let is_truth = |&arg: &Value| is_widened(arg) || matches!(f.as_const(arg), Some(0 | 1));
    let is_only_tested = || f.users(phi).all(|user| matches!(f.op(user), Op::Cmp(_)));
    let args = f.args(phi);
    if f.ty(phi) != Type::I32
        || !args.iter().all(is_truth)
        || !args.iter().any(|&arg| is_widened(arg))
        || !is_only_tested()
    {
        return None;
    }
    let (block, args) = (f.home(phi), args.to_vec());
    let narrow = |arg| f.as_const(arg).map(|bit| f.bool(bit != 0)).unwrap_or_else(|| f.arg(arg, 0));
    let truths: Vec<Value> = args.into_iter().map(narrow).collect();
    let merged = f.add_phi_with(block, Type::I1, &truths);
    Some(f.insert_before(f.first_non_phi(block), Op::ZExt, Type::I32, &[merged]))
}

fn address(b: &mut Builder, op: Op, pointer: Value, step: Value) -> Option<Value> {
    match (b.f.as_const(step)?, b.f.as_binary_const(pointer, Op::PtrAdd)) {
        // p + 0 = p
        (0, _) => Some(pointer),
        // (p + d) + c = p + (d + c)
        (bytes, Some((base, more))) if op == Op::PtrAdd => Some(b.offset(base, bytes.wrapping_add(more))),
        _ => None,
    }
}

fn float(b: &mut Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    let negated = |value| (b.f.op(value) == Op::FNeg).then(|| b.f.arg(value, 0));
    let is_power_of_two = |number: f32| number.is_normal() && number.to_bits() << 9 == 0;
    Some(match (op, b.f.as_const(y).map(eval::float_of), negated(x), negated(y)) {
        // x * 1 = x
        (Op::FMul | Op::FDiv, Some(1.0), ..) => x,
        // x * -1 = -x
        (Op::FMul | Op::FDiv, Some(-1.0), ..) => b.unary(Op::FNeg, x),
        // Only one of the zeros keeps the sign of `-0.0`.
        // x + -0 = x,  x - 0 = x
        (Op::FAdd | Op::FSub, Some(zero @ 0.0), ..) if zero.is_sign_negative() == (op == Op::FAdd) => x,
        // x / 2^k = x * 2^-k
        (Op::FDiv, Some(divisor), ..) if is_power_of_two(divisor) && is_power_of_two(divisor.recip()) => {
            let reciprocal = b.f.constant(b.f.ty(x), eval::bits_of(divisor.recip()));
            b.binary(Op::FMul, x, reciprocal)
        }
        // x + -y = x - y
        (Op::FAdd, _, _, Some(y)) => b.binary(Op::FSub, x, y),
        // -x + y = y - x
        (Op::FAdd, _, Some(x), _) => b.binary(Op::FSub, y, x),
        // x - -y = x + y
        (Op::FSub, _, _, Some(y)) => b.binary(Op::FAdd, x, y),
        // -x * -y = x * y
        (Op::FMul | Op::FDiv, _, Some(x), Some(y)) => b.binary(op, x, y),
        // -x * y = x * -y, which takes the negation out of a series whose terms alternate.
        (Op::FMul, _, Some(x), _) if is_carried_past(b.f, x, y) => {
            let y = b.unary(Op::FNeg, y);
            b.binary(Op::FMul, x, y)
        }
        (Op::FCmp(_), ..) => {
            let [left, right] = [x, y].map(|side| magnitude_of(b.f, side).map_or(side, |it| b.unary(Op::FAbs, it)));
            ((left, right) != (x, y)).then(|| b.emit(op, b.f.ty(x).condition(), &[left, right]))?
        }
        _ => return None,
    })
}

/// Whether `x` is a phi of a loop of one block, and `y` comes from outside of that.
fn is_carried_past(f: &Function, x: Value, y: Value) -> bool {
    f.op(x) == Op::Phi && f.preds(f.home(x)).contains(&f.home(x)) && f.block_of(y) != f.block_of(x)
}

fn unary(b: &mut Builder, op: Op, ty: Type, x: Value) -> Option<Value> {
    Some(match (op, b.f.op(x)) {
        // - -p = p,  trunc sext p = p,  any lane of splat p = p
        (Op::FNeg, Op::FNeg) | (Op::Trunc, Op::SExt | Op::ZExt) | (Op::Extract(_), Op::Splat) => b.f.arg(x, 0),
        (Op::Bitcast, Op::Bitcast) => b.f.arg(x, 0),
        // abs abs p = abs p
        (Op::Abs, Op::Abs) => x,
        // A constant vector has its bits in every lane.
        (Op::Extract(_), Op::Const(bits)) => b.f.constant(ty, bits),
        // The lane into which p was inserted is p.
        (Op::Extract(lane), Op::Insert(at)) if lane == at => b.f.arg(x, 1),
        _ => return None,
    })
}
