//! Runs a `Fold` in vectors: each lane folds its own share, and the lanes are folded at the end.

use sysyc_ir::{Builder, Function, LANES, Op, Type, Value};

use super::body::Body;
use crate::edit::{shuffle, splat, unpack};
use crate::loops::{Fold, StreamTest, emit_is_unfit};

/// What an accumulator starts from.
pub fn first_accumulator(fold: &Fold, b: &mut Builder, initial: Value) -> Value {
    match fold.op {
        Op::Add | Op::Xor => b.f.constant(Type::V4I32, 0),
        Op::Mul => b.f.constant(Type::V4I32, 1),
        _ => splat(b, initial),
    }
}

/// The scalar result.
pub fn finish_fold(fold: &Fold, b: &mut Builder, initial: Value, accumulators: &[Value]) -> Value {
    let mut all = accumulators.to_vec();
    while all.len() > 1 {
        all = all.chunks(2).map(|pair| fold.emit_combined(b, pair[0], pair[1])).collect();
    }
    let folded = match sysyc_ir::Reduction::ALL.iter().find(|how| how.op() == fold.op && fold.modulus.is_none()) {
        Some(&how) => b.emit(Op::Reduce(how), Type::I32, &all),
        None => {
            let lanes = halvings().fold(all[0], |vector, by| {
                let turned = rotate(b, vector, by);
                fold.emit_combined(b, vector, turned)
            });
            unpack(b, lanes, 0, b.f.ty(initial))
        }
    };
    if matches!(fold.op, Op::Add | Op::Xor | Op::Mul) { fold.emit_combined(b, initial, folded) } else { folded }
}

/// Readies the body for a sum modulo an invariant: the first unfit term ends the vector loop.
pub fn guard_modular_sum(f: &mut Function, body: &mut Body, fold: &Fold) -> Option<()> {
    let (phi, modulus, [(remainder, term)]) = (fold.phi, fold.modulus?, &fold.terms[..]) else { return None };
    let condition = match (f.op(f.arg(phi, 0)), f.args(f.arg(phi, 0))) {
        _ if fold.web.len() == fold.steps.len() + 2 => None,
        (Op::Select, &[condition, taken, kept])
            if (taken, kept) == (*remainder, phi) && fold.web.len() == fold.steps.len() + 3 =>
        {
            Some(condition)
        }
        _ => return None,
    };
    let b = &mut Builder::at_end(f, body.block);
    let (term, zero) = (term.emit(b), b.f.int(0));
    let term = condition.map_or(term, |condition| b.select(condition, term, zero));
    let (sum, is_unfit) = (b.add(phi, term), emit_is_unfit(b, term, modulus));
    let next = b.binary(Op::Rem, sum, modulus);
    body.exit = Some(body.exit.map_or(is_unfit, |exit| b.or(exit, is_unfit)));
    body.guard.require(StreamTest::Residue { phi: body.origins[&phi], modulus }.into());
    f.set_arg(phi, 0, next);
    body.remove_dead_code(f);
    Some(())
}

/// Rewrites `c ? s + x : s` as `s + (c ? x : 0)`, which takes the select out of the chain.
pub fn mask_addends(f: &mut Function, body: &Body) {
    for select in f.inst_list(body.block) {
        let (Op::Select, &[condition, if_true, if_false]) = (f.op(select), f.args(select)) else { continue };
        for (sum, kept) in [(if_true, if_false), (if_false, if_true)] {
            let op = f.op(sum);
            let addend = match (op, f.args(sum)) {
                (Op::Add | Op::Sub, &[x, y]) if x == kept => y,
                (Op::Add, &[x, y]) if y == kept => x,
                _ => continue,
            };
            if !body.contains(f, sum) || !f.has_one_use(sum) {
                continue;
            }
            let b = &mut Builder::before(f, select);
            let zero = b.f.constant(b.f.ty(sum), 0);
            let masked = match sum == if_true {
                true if addend == b.f.int(1) => b.zext(condition),
                true => b.select(condition, addend, zero),
                false => b.select(condition, zero, addend),
            };
            f.rewrite(select, op, &[kept, masked]);
            f.remove(sum);
            break;
        }
    }
}

/// Rotating by each of these in turn, and combining, brings all lanes together.
pub fn halvings() -> impl Iterator<Item = usize> {
    (0..LANES.ilog2()).rev().map(|level| 1 << level)
}

pub fn rotate(b: &mut Builder, vector: Value, by: usize) -> Value {
    shuffle(b, vector, vector, |lane| lane + by)
}
