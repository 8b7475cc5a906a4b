//! Tests both ends of a range with one unsigned comparison: `0 <= x && x < n` is `x <u max(n, 0)`.

use sysyc_ir::{Block, Builder, Cond, Function, Loops, Op, Type, Value};

use crate::Context;

/// `subject` compares to `limit` as `cond` says.
#[derive(Clone, Copy)]
struct Test {
    subject: Value,
    cond: Cond,
    limit: Value,
}

impl Test {
    /// Both readings of a comparison that is known to be `truth`.
    fn readings(f: &Function, condition: Value, truth: bool) -> Option<[Test; 2]> {
        let (Op::Cmp(cond), &[x, y]) = (f.op(condition), f.args(condition)) else { return None };
        let cond = if truth { cond } else { cond.negated() };
        let readings = [Test { subject: x, cond, limit: y }, Test { subject: y, cond: cond.swapped(), limit: x }];
        (f.ty(x) == Type::I32).then_some(readings)
    }

    fn least(self, f: &Function) -> Option<i64> {
        matches!(self.cond, Cond::Gt | Cond::Ge).then_some(f.as_const(self.limit)? + i64::from(self.cond == Cond::Gt))
    }
}

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let loops = f.loops();
    let mut changed = false;
    for &block in loops.order() {
        if !f.has_block(block) {
            continue;
        }
        changed |= merge_branches(f, &loops, block).is_some();
        for inst in f.body(block).filter(|&inst| matches!(f.op(inst), Op::And | Op::Or)).collect::<Vec<_>>() {
            let truth = f.op(inst) == Op::And;
            if let Some(inside) = combine(f, &loops, inst, [0, 1].map(|at| (f.arg(inst, at), truth))) {
                let result = if truth { inside } else { Builder::before(f, inst).not(inside) };
                f.replace(inst, result);
                changed = true;
            }
        }
    }
    changed
}

/// Two branches in a row, both of which go to one place when the value is outside.
fn merge_branches(f: &mut Function, loops: &Loops, first: Block) -> Option<()> {
    let (first_test, x, y) = f.branch(first)?;
    let is_bare =
        |block: Block| f.preds(block).len() == 1 && f.insts(block).nth(2).is_none() && f.branch(block).is_some();
    let (second, outside) =
        [(x, y), (y, x)].into_iter().find(|&(next, out)| is_bare(next) && f.succs(next).contains(&out))?;
    let (second_test, p, q) = f.branch(second)?;
    let inside = if p == outside { q } else { p };
    let agree = f.phis(outside).all(|phi| f.incoming(phi, first) == f.incoming(phi, second));
    if !agree
        || f.insts(second).any(|inst| inst != second_test && inst != f.terminator(second))
        || !f.has_one_use(second_test)
    {
        return None;
    }
    let both = combine(f, loops, f.terminator(first), [(first_test, second == x), (second_test, inside == p)])?;
    f.set_jump(second, inside);
    f.set_branch(first, both, second, outside);
    Some(())
}

/// Computes, ahead of `place`, whether both conditions have the given truth.
fn combine(f: &mut Function, loops: &Loops, place: Value, conditions: [(Value, bool); 2]) -> Option<Value> {
    let [a, b] = conditions.map(|(condition, truth)| Test::readings(f, condition, truth));
    let pairs = a?.into_iter().flat_map(|a| b.into_iter().flatten().flat_map(move |b| [(a, b), (b, a)]));
    let is_upper = |test: Test| matches!(test.cond, Cond::Lt | Cond::Le);
    let mut windows = pairs.filter(|&(low, high)| low.subject == high.subject && is_upper(high));
    let (least, high) = windows.find_map(|(low, high)| Some((low.least(f)?, high)))?;
    let is_hoistable = loops.innermost(f.home(place)).is_some_and(|id| !loops.defines(f, id, high.limit));
    let b = &mut Builder::before(f, place);
    match b.f.as_const(high.limit).map(|limit| limit + i64::from(high.cond == Cond::Le) - least) {
        Some(width @ 1..=0xffff_ffff) => {
            let offset = b.add_const(high.subject, -least);
            Some(b.cmp_const(Cond::ULt, offset, width))
        }
        None if least == 0 && high.cond == Cond::Lt && is_hoistable => {
            let width = b.binary_const(Op::Max, high.limit, 0);
            Some(b.cmp(Cond::ULt, high.subject, width))
        }
        _ => None,
    }
}
