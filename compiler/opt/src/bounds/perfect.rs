//! Finds loops that do all of their work in one innermost loop.

use sysyc_ir::{Function, Op};

use crate::analysis::dependence::Level;
use crate::transform::Loop;

/// A counted loop that runs to its end and makes no call.
pub fn plain_level(f: &Function, lp: &Loop) -> Option<Level> {
    let is_plain = |level: &Level| level.has_one_exit() && level.counted.is_exact && !f.hints(lp.header).remainder;
    Level::of(f, lp).filter(is_plain).filter(|_| lp.insts(f).all(|inst| f.callee(inst).is_none()))
}

/// The only loop inside `outer`, if each iteration runs it and otherwise just computes.
pub fn only_inner(f: &Function, loops: &[Loop], outer: &Level) -> Option<Level> {
    let &[child] = outer.lp.forest.children(outer.lp.id) else { return None };
    let inner = &loops[loops.binary_search_by_key(&child, |lp| lp.id).ok()?];
    let mut around = outer.lp.blocks()[1..].iter().filter(|&&block| !inner.contains(block));
    let only_computes = |&block| f.op(f.terminator(block)) == Op::Jump && f.body(block).all(|it| f.op(it).is_pure());
    around.all(only_computes).then(|| plain_level(f, inner)).flatten()
}
