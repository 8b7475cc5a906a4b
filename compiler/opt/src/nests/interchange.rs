//! Exchanges two loops when the inner one walks down columns and the outer one along rows, after Allen and Kennedy,
//! "Automatic Loop Interchange". If either loop is independent, every word sees its accesses in the old order.

use std::ops::RangeInclusive;

use sysyc_ir::{Function, Module};

use super::Refusal;
use super::carried;
use super::draft::Draft;
use super::reshape::move_outward;
use super::sweep::{Done, NestPass, Site, sweep};
use crate::Context;
use crate::analysis::dependence::{Axis, Level, Nest};

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    sweep(module, cx, &mut Interchange { line_words: cx.machine().line_bytes / 4 })
}

struct Interchange {
    line_words: u32,
}

impl NestPass for Interchange {
    const NOT_DONE: &'static str = "not interchanged";
    const HEIGHTS: RangeInclusive<u32> = 2..=2;

    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal> {
        let (root, [outer, inner], 2) = (nest.root(), &nest.levels[..], nest.loops.len()) else { return Ok(None) };
        let is_short = nest.constant_trips(outer).is_some_and(|trips| trips < 8);
        if is_short || 2 * self.traffic(nest, outer) > self.traffic(nest, inner) {
            return Ok(None);
        }
        let axes = nest.axes(root);
        let axis = axes.iter().find(|axis| axis.is(&inner.lp));
        let axis = axis.ok_or("the inner bounds vary, or there are stores between the loops")?;
        check_registers(f, nest, outer, axis)?;
        let mut condition = nest.independence(root, axis);
        let has_all_accesses = nest.accesses.iter().all(|access| axis.level_around(access).is_some());
        if !condition.is_always() && has_all_accesses && outer.has_one_exit() && carried::reductions(f, outer).is_ok() {
            let by_outer = nest.independence(root, &Axis { levels: vec![outer.clone()] });
            condition = condition.or(by_outer.and(nest.is_counted(axis.first())));
        }
        if condition.is_never() {
            return Err("both loops carry a dependence");
        }
        Draft::attempt(f, site, nest, |draft| {
            draft.require(condition);
            let copy = draft.nest()?;
            let axis = draft.copy_of(&copy, axis)?;
            move_outward(draft.f, &copy, copy.root(), &axis);
            Ok(())
        })?;
        Ok(Some(Done { remark: "interchanged with its inner loop, to walk along rows".into(), look_inside: false }))
    }
}

impl Interchange {
    /// The words of cache that one iteration would bring in, if this loop were the innermost.
    fn traffic(&self, nest: &Nest, level: &Level) -> u32 {
        let is_innermost = |block| nest.loops.iter().any(|lp| lp.is_innermost() && lp.contains(block));
        let strides = nest.accesses.iter().filter(|access| is_innermost(access.block)).map(|it| it.stride(level));
        let words = strides.map(|stride| stride.and_then(|it| it.as_constant()).map_or(u128::MAX, i128::unsigned_abs));
        1 + words.map(|words| words.min(self.line_words.into()) as u32).sum::<u32>()
    }
}

/// Reductions are allowed if they run straight through both loops.
fn check_registers(f: &Function, nest: &Nest, outer: &Level, axis: &Axis) -> Result<(), Refusal> {
    let (inner, sums) = (axis.first(), carried::reductions(f, axis.first())?);
    if sums.is_empty() {
        return carried::can_cut(f, nest, &outer.lp, axis);
    }
    let totals = carried::reductions(f, outer)?;
    let runs_through = |total: &carried::Reduction| {
        let starts = |sum: &carried::Reduction| inner.lp.initial(f, sum.phi) == total.phi;
        total.steps.iter().all(|&step| !inner.lp.is_invariant(f, step)) && sums.iter().any(starts)
    };
    let is_plain = outer.counted.is_exact && outer.has_one_exit() && totals.len() == sums.len();
    if is_plain && totals.iter().all(runs_through) { Ok(()) } else { Err("a sum starts afresh in the outer loop") }
}
