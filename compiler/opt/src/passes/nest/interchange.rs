//! Exchanges two loops when the inner one walks down columns and the outer one along rows, after Allen and Kennedy,
//! "Automatic Loop Interchange".
//!
//! ```text
//! for j { for i { a[i][j] = ... } }      =>      for i { for j { a[i][j] = ... } }
//! ```
//!
//! Every word must see its accesses in the old order. It does if either loop is independent, or if no dependence leads
//! forwards in the outer loop and backwards in the inner one.

use std::ops::RangeInclusive;

use sysyc_ir::{Function, Module};

use crate::loops::{
    Axis, Condition, Done, Draft, Fold, Level, Nest, NestPass, Site, can_cut, move_outward, plain_folds, sweep, traffic,
};
use crate::{Context, Refusal};

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    sweep(module, cx, &mut Interchange)
}

struct Interchange;

impl NestPass for Interchange {
    const NOT_DONE: &'static str = "not interchanged";
    const HEIGHTS: RangeInclusive<u32> = 2..=2;

    fn visit(&mut self, f: &mut Function, site: &Site, nest: &Nest) -> Result<Option<Done>, Refusal> {
        let (root, [outer, inner], 2) = (nest.root(), &nest.levels[..], nest.loops.len()) else { return Ok(None) };
        let is_short = nest.constant_trips(outer).is_some_and(|trips| trips < 8);
        if is_short || 2 * traffic(nest, outer, site.machine) > traffic(nest, inner, site.machine) {
            return Ok(None);
        }
        let axes = nest.axes(root);
        let axis = axes.iter().find(|axis| axis.is(&inner.lp));
        let axis = axis.ok_or_else(|| why_no_axis(nest, inner))?;
        if !root.always_runs(inner.lp.header) {
            return Err("its inner loop stands under a test");
        }
        nest.check_repeatable(f, root, axis)?;
        check_registers(f, nest, outer, axis)?;
        let mut condition = nest.independence(root, axis);
        let has_all_accesses = nest.accesses.iter().all(|access| axis.level_around(access).is_some());
        if !condition.is_always() && has_all_accesses && outer.has_one_exit() && plain_folds(f, outer).is_ok() {
            condition = condition
                .or(nest.level_independence(outer).map_or(Condition::NEVER, |it| it.and(nest.is_counted(inner))));
            if condition.is_never() && outer.step.abs() == 1 && inner.step.abs() == 1 {
                let (vectors, holds) = nest.distances(&[outer, inner]);
                condition = if vectors.iter().all(|vector| vector[1] >= 0) { holds } else { Condition::NEVER };
            }
        }
        if condition.is_never() {
            return Err("that would reverse a dependence");
        }
        Draft::attempt(f, site, nest, |draft| {
            draft.require(condition);
            draft.require(nest.is_reached(axis)?);
            let copy = draft.nest()?;
            let axis = draft.copy_of(&copy, axis)?;
            move_outward(draft.f, &copy, copy.root(), &axis);
            Ok(())
        })?;
        Ok(Some(Done { remark: "interchanged with its inner loop, to walk along rows".into(), look_inside: false }))
    }
}

fn why_no_axis(nest: &Nest, inner: &Level) -> Refusal {
    if !inner.has_one_exit() {
        "its inner loop can end early"
    } else if nest.stores().any(|store| !inner.lp.contains(store.block)) {
        "there are stores between the loops"
    } else {
        "the bounds of its inner loop vary"
    }
}

/// Reductions are allowed if they run straight through both loops.
fn check_registers(f: &Function, nest: &Nest, outer: &Level, axis: &Axis) -> Result<(), Refusal> {
    let (inner, sums) = (axis.first(), plain_folds(f, axis.first())?);
    if sums.is_empty() {
        return can_cut(f, nest, &outer.lp, axis);
    }
    let totals = plain_folds(f, outer)?;
    let runs_through = |total: &Fold| {
        let starts = |sum: &Fold| inner.lp.initial(f, sum.phi) == total.phi;
        // A counter's last value is worked out for the whole loop at once, so it cannot carry the total.
        let has_counter = inner.followers(f).iter().any(|follower| total.web.contains(&follower.phi));
        !has_counter && total.steps.iter().all(|&step| !inner.lp.is_invariant(f, step)) && sums.iter().any(starts)
    };
    let is_plain = outer.counted.is_exact && outer.has_one_exit() && totals.len() == sums.len();
    if is_plain && totals.iter().all(runs_through) { Ok(()) } else { Err("a sum starts afresh in the outer loop") }
}
