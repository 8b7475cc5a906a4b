//! Rebuilds sums of ints, which wrapping leaves associative. Terms cancel or share a factor, those that change
//! least come first so that their part can be hoisted, and a loop's accumulator comes last so that its chain is one
//! addition long. The ranks follow Briggs and Cooper, "Effective Partial Redundancy Elimination".

use std::collections::BTreeSet;

use sysyc_ir::{Builder, Function, Loops, Op, Type, Value};

use crate::Context;
use crate::algebra::Linear;
use crate::edit::remove_if_unused;

/// Longer sums would keep too many terms in registers at once.
const MAX_TERMS: usize = 8;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let loops = f.loops();
    let mut changed = false;
    for root in f.all_insts().filter(|&inst| is_sum(f, inst) && !is_inner(f, inst)).collect::<Vec<_>>() {
        if let Some(sum) = f.block_of(root).and_then(|_| better_form(f, &loops, root)) {
            let rebuilt = emit(&mut Builder::before(f, root), &loops, &sum, root);
            f.replace_uses(root, rebuilt);
            remove_if_unused(f, root);
            changed = true;
        }
    }
    changed
}

fn is_sum(f: &Function, value: Value) -> bool {
    let is_multiple = matches!(f.op(value), Op::Mul | Op::Shl) && f.as_const(f.arg(value, 1)).is_some();
    f.ty(value) == Type::I32 && (matches!(f.op(value), Op::Add | Op::Sub) || is_multiple)
}

/// Part of a larger sum in its block, and of nothing else.
fn is_inner(f: &Function, value: Value) -> bool {
    matches!(f.uses(value), [only] if is_sum(f, only.user) && f.block_of(only.user) == f.block_of(value))
}

fn cost(sum: &Linear) -> usize {
    // Terms with one factor share a product.
    let multiples =
        sum.terms.iter().map(|term| term.1).filter(|it| it.unsigned_abs() != 1).collect::<BTreeSet<_>>().len();
    let needs_start = sum.constant != 0 || sum.terms.iter().all(|term| term.1 < 0);
    (sum.terms.len() + multiples + usize::from(needs_start)).saturating_sub(1)
}

/// How often a term changes: its loop depth, and above all others, whether `root` feeds it round a loop.
fn rank(f: &Function, loops: &Loops, term: Value, root: Value) -> (u32, bool) {
    let is_accumulator =
        f.op(term) == Op::Phi && f.args(term).iter().any(|&arg| arg == root || f.args(arg).contains(&root));
    (f.block_of(term).map_or(0, |block| loops.block_depth(block)), is_accumulator)
}

fn better_form(f: &Function, loops: &Loops, root: Value) -> Option<Linear> {
    let opened = std::cell::Cell::new(0);
    let own = Linear::expanding(f, root, |inst| {
        let opens = is_sum(f, inst) && (inst == root || is_inner(f, inst));
        opened.set(opened.get() + usize::from(opens));
        opens
    });
    // Shared parts are opened too if that makes more cancel, but never those of an outer loop.
    let depth = loops.block_depth(f.home(root));
    let deep =
        Linear::expanding(f, root, |inst| f.block_of(inst).is_some_and(|block| loops.block_depth(block) == depth));
    let ranks = || own.values().map(|term| rank(f, loops, term, root));
    let hoists = depth > 0 && ranks().filter(|rank| rank.0 < depth).count() >= 2 && ranks().any(|rank| rank.0 >= depth);
    let buries_accumulator = own.values().any(|term| rank(f, loops, term, root).1 && !f.args(root).contains(&term));
    let sum = if cost(&deep) < cost(&own) { deep } else { own };
    let pays = cost(&sum) < opened.get() || (cost(&sum) == opened.get() && (hoists || buries_accumulator));
    (pays && sum.terms.len() <= MAX_TERMS).then_some(sum)
}

fn emit(b: &mut Builder, loops: &Loops, sum: &Linear, root: Value) -> Value {
    let mut terms: Vec<((u32, bool), bool, Value, i32)> = Vec::new();
    for &(term, factor) in &sum.terms {
        let own_rank = rank(b.f, loops, term, root);
        match terms.iter_mut().find(|it| (it.0, it.3) == (own_rank, factor) && factor.unsigned_abs() != 1) {
            Some(alike) => alike.2 = b.add(alike.2, term),
            None => terms.push((own_rank, factor < 0, term, factor)),
        }
    }
    terms.sort_unstable();
    // The constant goes last, where an address can absorb it, but ahead of an accumulator.
    let mut constant = Some(sum.constant.into());
    let mut total = None;
    for ((_, is_accumulator), is_negative, term, factor) in terms {
        if is_accumulator || (is_negative && total.is_none()) {
            let start = total.unwrap_or(b.f.int(0));
            total = Some(b.add_const(start, constant.take().unwrap_or(0)));
        }
        let multiple = b.mul_const(term, i64::from(factor).abs());
        total = Some(
            total.map_or(multiple, |total| b.binary(if is_negative { Op::Sub } else { Op::Add }, total, multiple)),
        );
    }
    let total = total.unwrap_or(b.f.int(0));
    b.add_const(total, constant.unwrap_or(0))
}
