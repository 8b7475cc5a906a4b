//! Shortens `x % m` where `x` is at most a little past `m`, as in a running sum modulo a constant.
//!
//! If ranges show that, a conditional subtraction does it. If the sum goes round a loop and the ranges leave it
//! open, a test picks between the short way and the division, so that the division leaves the loop's critical path.

use sysyc_ir::{Builder, Cond, Function, Machine, Op, Type, Value};

use crate::Context;
use crate::algebra::Interval;
use crate::analysis::Ranges;
use crate::loops::value_ranges;

/// A sum that grows by less than this part of the modulus passes it seldom enough for a branch.
const RARELY: i64 = 24;
/// Against a smaller modulus, an unknown addend is likely to be large.
const LARGE_MODULUS: i64 = 1 << 19;
/// Each test splits a block.
const MAX_TESTS: usize = 200;

enum Form {
    /// In `0..2m`.
    Subtract,
    /// In `-2m..2m`.
    EitherWay,
    /// Nearly always in `-m..m` already.
    RarelyNeeded,
    /// Probably in `0..2m`.
    TrySubtract,
}

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let is_candidate = |&inst: &Value| {
        let modulus = f.as_binary_const(inst, Op::Rem).map_or(0, |(_, modulus)| modulus);
        f.ty(inst) == Type::I32 && (3..=1 << 30).contains(&modulus) && modulus.count_ones() > 1
    };
    let candidates: Vec<Value> = f.all_insts().filter(is_candidate).collect();
    if candidates.is_empty() {
        return false;
    }
    let ranges = value_ranges(f);
    let plans: Vec<_> =
        candidates.into_iter().filter_map(|rem| Some((rem, choose(f, &ranges, cx.machine(), rem)?))).collect();
    for (count, (rem, form)) in plans.iter().rev().enumerate() {
        if count < MAX_TESTS || matches!(form, Form::Subtract | Form::EitherWay) {
            rewrite(f, *rem, form);
        }
    }
    !plans.is_empty()
}

fn choose(f: &Function, ranges: &Ranges, machine: Machine, rem: Value) -> Option<Form> {
    let ((x, modulus), block) = (f.as_binary_const(rem, Op::Rem)?, f.home(rem));
    let range = ranges.at(f, x, block);
    let growth = growth_per_round(f, ranges, rem, x, 3);
    Some(match growth {
        Some(growth) if growth.is_within(-modulus / RARELY, modulus / RARELY) => Form::RarelyNeeded,
        _ if range.is_within(0, 2 * modulus - 1) => Form::Subtract,
        _ if range.is_within(1 - 2 * modulus, 2 * modulus - 1) && machine.select => Form::EitherWay,
        Some(growth) if modulus >= LARGE_MODULUS && growth == Interval::full(Type::I32) => Form::TrySubtract,
        _ => return None,
    })
}

/// What is added to the last round's remainder, if `sum` is such a running sum.
fn growth_per_round(f: &Function, ranges: &Ranges, rem: Value, sum: Value, depth: u32) -> Option<Interval> {
    let comes_round =
        |phi: Value| f.args(phi).iter().any(|&arg| arg == rem || (f.op(arg) == Op::Phi && f.args(arg).contains(&rem)));
    if f.op(sum) == Op::Phi && comes_round(sum) {
        return Some(Interval::new(0, 0));
    }
    let (x, y) = f.as_binary(sum, Op::Add).filter(|_| depth > 0)?;
    [(x, y), (y, x)].into_iter().filter(|&(_, addend)| f.op(addend) != Op::Mul).find_map(|(rest, addend)| {
        let before = growth_per_round(f, ranges, rem, rest, depth - 1)?;
        Some(Interval::of_operation(Op::Add, Type::I32, before, ranges.at(f, addend, f.home(rem))))
    })
}

fn rewrite(f: &mut Function, rem: Value, form: &Form) {
    let (x, modulus) = (f.arg(rem, 0), f.as_const(f.arg(rem, 1)).unwrap_or(1));
    let b = &mut Builder::before(f, rem);
    let (short, is_right) = match form {
        Form::Subtract => (subtract_once(b, x, modulus), None),
        Form::EitherWay => {
            let (lowered, raised) = (subtract_once(b, x, modulus), b.add_const(x, modulus));
            let is_low = b.cmp_const(Cond::Le, x, -modulus);
            (b.select(is_low, raised, lowered), None)
        }
        Form::RarelyNeeded => {
            let shifted = b.add_const(x, modulus - 1);
            (x, Some(b.cmp_const(Cond::ULt, shifted, 2 * modulus - 1)))
        }
        Form::TrySubtract => (subtract_once(b, x, modulus), Some(b.cmp_const(Cond::ULt, x, 2 * modulus))),
    };
    let Some(is_right) = is_right else { return f.replace(rem, short) };
    let (head, tail) = (f.home(rem), f.split_block(rem));
    let long_way = f.split_edge(head, tail);
    f.move_to_end(rem, long_way);
    f.set_branch(head, is_right, tail, long_way);
    f.hints_mut(head).odds = Some(95);
    let merged = f.add_phi(tail, Type::I32);
    f.replace_uses(rem, merged);
    f.set_args(merged, &[rem, short]);
}

fn subtract_once(b: &mut Builder, x: Value, modulus: i64) -> Value {
    let (is_below, lowered) = (b.cmp_const(Cond::Lt, x, modulus), b.add_const(x, -modulus));
    b.select(is_below, x, lowered)
}
