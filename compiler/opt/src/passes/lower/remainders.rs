//! Shortens `x % m` where `x` is at most a little past `m`: a running sum, a step round a ring, a distance in one.
//!
//! ```text
//! (i + 1) % m           =>      if (0 <= i + 1 < m) i + 1  else  (i + 1) % m
//! (a - b + m) % m       =>      if (0 <= x < 2m)  x < m ? x : x - m  else  x % m
//! ```
//!
//! Where ranges show that the short way is right, the test goes. Otherwise the form of `x` is only a reason to expect
//! that the test holds; a wrong guess costs time, and nothing else.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Cond, Function, Machine, Op, Type, Value};

use crate::Context;
use crate::algebra::{Interval, Linear, reduce_once};
use crate::analysis::{Ranges, base_of};
use crate::loops::{constant_step, value_ranges};

/// A sum that grows by less than this part of the modulus passes it seldom enough for a branch.
const RARELY: i64 = 24;
/// Against a smaller modulus, an unknown addend is likely to be large.
const LARGE_MODULUS: i64 = 1 << 19;
/// A constant up to this is taken to be small beside a variable modulus.
const SMALL_STEP: i32 = 2;
/// Each test splits a block.
const MAX_TESTS: usize = 200;
/// How many phis and selects are searched for a remainder.
const MAX_MERGES: usize = 8;

enum Form {
    /// In `0..2m`.
    Subtract,
    /// In `-2m..2m`.
    EitherWay,
    /// Nearly always in `-m..m` already.
    RarelyNeeded,
    /// Nearly always in `0..m`, and else probably in `0..2m`.
    Step,
    /// Probably in `0..2m`.
    TrySubtract,
}

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let is_candidate = |&inst: &Value| {
        let is_dear = |modulus: i64| (3..=1 << 30).contains(&modulus) && modulus.count_ones() > 1;
        f.op(inst) == Op::Rem && f.ty(inst) == Type::I32 && f.as_const(f.arg(inst, 1)).is_none_or(is_dear)
    };
    let candidates: Vec<Value> = f.all_insts().filter(is_candidate).collect();
    let (machine, ranges, residues) = (cx.machine(), LazyCell::new(|| value_ranges(f)), Residues::new(f, &candidates));
    let choose = |rem| by_ranges(f, &ranges, machine, rem).or_else(|| residues.by_form(f, &ranges, machine, rem));
    let plans: Vec<_> = candidates.iter().filter_map(|&rem| Some((rem, choose(rem)?))).collect();
    for (count, (rem, form)) in plans.iter().rev().enumerate() {
        if count < MAX_TESTS || matches!(form, Form::Subtract | Form::EitherWay) {
            rewrite(f, machine, *rem, form);
        }
    }
    !plans.is_empty()
}

fn by_ranges(f: &Function, ranges: &Ranges, machine: Machine, rem: Value) -> Option<Form> {
    let ((x, modulus), block) = (f.as_binary_const(rem, Op::Rem)?, f.home(rem));
    let range = ranges.at(f, x, block);
    let growth = growth_per_round(f, ranges, rem, x, 3);
    Some(match growth {
        Some(growth) if growth.is_within(-modulus / RARELY, modulus / RARELY) => Form::RarelyNeeded,
        _ if is_reduced_again(f, x, modulus) => Form::RarelyNeeded,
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

/// Whether `value` is a remainder by the same modulus on all paths, except in the first iteration of a loop.
fn is_reduced_again(f: &Function, value: Value, modulus: i64) -> bool {
    let mut work = vec![value];
    for at in 0..MAX_MERGES {
        let Some(&value) = work.get(at) else { return true };
        let sources: Vec<Value> = match f.op(value) {
            Op::Rem if f.as_const(f.arg(value, 1)) == Some(modulus) => continue,
            Op::Trunc => vec![f.arg(value, 0)],
            Op::Phi => {
                let (loops, block) = (f.loops(), f.home(value));
                let is_header = f.preds(block).iter().any(|&pred| loops.is_back_edge(pred, block));
                let usual = f.preds(block).iter().filter(|&&pred| !is_header || loops.is_back_edge(pred, block));
                usual.take(MAX_MERGES).map(|&pred| f.incoming(value, pred)).collect()
            }
            _ => return false,
        };
        for source in sources {
            if !work.contains(&source) {
                work.push(source);
            }
        }
    }
    false
}

/// Guesses which values are already reduced.
struct Residues {
    /// Each array in which the function stores remainders, with their modulus.
    arrays: FxHashSet<(Value, Value)>,
}

impl Residues {
    fn new(f: &Function, remainders: &[Value]) -> Residues {
        let stores = remainders.iter().flat_map(|&rem| f.users(rem).map(move |user| (user, f.arg(rem, 1))));
        let stores = stores.filter(|&(user, _)| f.op(user) == Op::Store);
        Residues { arrays: stores.map(|(store, modulus)| (base_of(f, f.arg(store, 1)), modulus)).collect() }
    }

    fn is_likely(&self, f: &Function, value: Value, modulus: Value) -> bool {
        let mut work = vec![value];
        (0..MAX_MERGES).any(|at| {
            let Some(&value) = work.get(at) else { return false };
            match f.op(value) {
                Op::Rem => return f.arg(value, 1) == modulus,
                Op::Load => return self.arrays.contains(&(base_of(f, f.arg(value, 0)), modulus)),
                Op::Phi | Op::Select => work.extend(f.args(value).iter().filter(|&&arg| f.ty(arg) == Type::I32)),
                _ => {}
            }
            false
        })
    }

    fn by_form(&self, f: &Function, ranges: &Ranges, machine: Machine, rem: Value) -> Option<Form> {
        let (x, modulus) = f.as_binary(rem, Op::Rem)?;
        let mut sum = Linear::expanding(f, x, |inst| inst != modulus && matches!(f.op(inst), Op::Add | Op::Sub));
        let constant = f.as_const(modulus);
        // A program adds the modulus to make up for a difference that is a little below zero.
        let adds_modulus = constant.map_or(sum.factor(modulus) == 1, |it| {
            sum.constant > SMALL_STEP && (i64::from(sum.constant) - it).abs() <= SMALL_STEP.into()
        });
        sum.add_term(modulus, -i32::from(adds_modulus && constant.is_none()));
        let is_large = |value| {
            let is_counter = f.op(value) == Op::Phi && constant_step(f, &f.loops(), value).is_some();
            let is_bounded = || {
                f.users(value)
                    .chain(f.args(value).iter().flat_map(|&it| f.users(it)))
                    .take(32)
                    .any(|user| matches!(f.op(user), Op::Cmp(_)) && f.args(user).contains(&modulus))
            };
            let is_other_residue = f.op(value) == Op::Rem && f.arg(value, 1) != modulus;
            let is_below = constant.is_some_and(|it| ranges.at(f, value, f.home(rem)).hi <= it);
            !is_below && (matches!(f.op(value), Op::Mul | Op::Shl) || is_other_residue || is_counter && !is_bounded())
        };
        if sum.terms.len() > 2 || sum.terms.iter().any(|&(value, factor)| factor.abs() != 1 || is_large(value)) {
            return None;
        }
        let is_reduced = |value| self.is_likely(f, value, modulus);
        let is_step = (1..=SMALL_STEP).contains(&sum.constant);
        match *sum.terms {
            // Much that is no residue is taken modulo a small constant.
            _ if constant.is_some_and(|it| it < RARELY) && !sum.values().all(is_reduced) => None,
            _ if adds_modulus => Some(Form::TrySubtract),
            // A branch that fails every few rounds is dearer than a select.
            [(_, 1)] if is_step && constant.map_or(!machine.select, |it| it >= RARELY) => Some(Form::Step),
            [(_, 1)] if is_step => Some(Form::TrySubtract),
            [(a, 1), (b, 1)] if sum.constant == 0 && is_reduced(a) && is_reduced(b) => Some(Form::TrySubtract),
            _ => None,
        }
    }
}

fn rewrite(f: &mut Function, machine: Machine, rem: Value, form: &Form) {
    let (x, modulus) = (f.arg(rem, 0), f.arg(rem, 1));
    let b = &mut Builder::before(f, rem);
    // Against a modulus that is not positive, every test fails. Twice this is at most 2^31, read without a sign.
    let bound = b.binary_const(Op::Max, modulus, 0);
    let bound = b.binary_const(Op::Min, bound, 1 << 30);
    let twice = b.add(bound, bound);
    let (short, is_right) = match form {
        Form::Subtract => (subtract_once(b, x, modulus), None),
        Form::EitherWay => {
            let (lowered, raised, least) = (subtract_once(b, x, modulus), b.add(x, modulus), b.neg(modulus));
            let is_low = b.cmp(Cond::Le, x, least);
            (b.select(is_low, raised, lowered), None)
        }
        Form::RarelyNeeded => {
            let (greatest, width) = (b.add_const(bound, -1), b.add_const(twice, -1));
            let shifted = b.add(x, greatest);
            (x, Some(b.cmp(Cond::ULt, shifted, width)))
        }
        Form::Step => (x, Some(b.cmp(Cond::ULt, x, bound))),
        Form::TrySubtract => {
            let short = if machine.select { subtract_once(b, x, modulus) } else { reduce_once(b, x, modulus) };
            (short, Some(b.cmp(Cond::ULt, x, twice)))
        }
    };
    take_shortcut(f, rem, short, is_right);
    if matches!(form, Form::Step) && f.as_const(modulus).is_none() {
        rewrite(f, machine, rem, &Form::TrySubtract);
    }
}

/// Puts `short` in the place of `rem`, which still runs if there is a test and it fails.
pub(super) fn take_shortcut(f: &mut Function, rem: Value, short: Value, is_right: Option<Value>) {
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

fn subtract_once(b: &mut Builder, x: Value, modulus: Value) -> Value {
    let lowered = match b.f.as_const(modulus) {
        Some(constant) => b.add_const(x, -constant),
        None => b.sub(x, modulus),
    };
    let is_below = b.cmp(Cond::Lt, x, modulus);
    b.select(is_below, x, lowered)
}
