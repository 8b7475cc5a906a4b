//! Copies a nest for the size that it most likely has, where a parameter that is known to be small gives its bounds.
//! That is the leaf of a divide and conquer: halving tends to arrive at the largest power of two that passes the test.
//!
//! ```text
//! if (n <= 8) for i in 0..n { A }      =>      if (n == 8) { A; A; A; A; A; A; A; A } else if (n < 8) for i in 0..n { A }
//! ```
//!
//! The copy is unrolled completely if it stays small, and otherwise has constant bounds for the later passes. The
//! original is too short to be worth vectors.

use std::cell::LazyCell;

use sysyc_ir::{Block, Builder, Cond, FuncId, Function, Module, Op, Type, Value};

use crate::Context;
use crate::algebra::{Linear, symbol};
use crate::analysis::{CallGraph, Heat};
use crate::edit::remove_dead_paths;
use crate::loops::{AllLoops, Loop, may_recurse_deeply, plain_level, value_ranges};

const SIZES: std::ops::RangeInclusive<i64> = 4..=32;
const MAX_HEIGHT: u32 = 3;
const MAX_SIZE: usize = 120;
const MAX_UNROLLED_SIZE: usize = 1100;
/// Each loop that is unrolled costs a new analysis of the function.
const MAX_NESTS: usize = 6;
/// In instructions, for the whole program. The hottest functions get it first.
const BUDGET: usize = 8000;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let has_nests = |f: &Function| !f.params().is_empty() && f.loops().count() > 0;
    let mut ids: Vec<FuncId> = module.function_ids().filter(|&id| has_nests(&module[id])).collect();
    let calls = CallGraph::new(module);
    if ids.len() > 1 {
        let heat = Heat::new(module, &calls);
        let calls_of = |id: FuncId| heat.of(id, module[id].entry());
        ids.sort_by(|&a, &b| calls_of(b).total_cmp(&calls_of(a)));
    }
    let mut spent = 0;
    for id in ids {
        if spent < BUDGET {
            spent += copy_nests(&mut module[id], id, &calls, cx);
        }
    }
    spent > 0
}

/// Returns by about how many instructions the function has grown.
fn copy_nests(f: &mut Function, id: FuncId, calls: &CallGraph, cx: &mut Context) -> usize {
    let loops = Loop::all(f);
    let ranges = LazyCell::new(|| value_ranges(f));
    let mut plans: Vec<(&Loop, Value, i32)> = Vec::new();
    for lp in loops.iter().rev().filter(|lp| lp.height() <= MAX_HEIGHT && lp.size(f) <= MAX_SIZE) {
        let is_inside = plans.iter().any(|plan| plan.0.contains(lp.header));
        let Some(size) = only_parameter(f, &loops, lp).filter(|_| !is_inside && plans.len() < MAX_NESTS) else {
            continue;
        };
        let range = ranges.at(f, size, lp.preheader(f));
        if SIZES.contains(&range.hi) && range.lo < 1 << range.hi.ilog2() {
            plans.push((lp, size, 1 << range.hi.ilog2()));
        }
    }
    // Unrolled code keeps many values, and each level of a deep recursion would have room for them.
    let is_shallow = !plans.is_empty() && !may_recurse_deeply(f, id, calls);
    let (mut unrollings, mut growth) = (Vec::new(), 0);
    for &(lp, size, likely) in &plans {
        cx.applied(lp.line(f), format!("copied for a size of {likely}"));
        let (trips, unrolled) = unrolling(f, &loops, lp, (size, likely)).filter(|_| is_shallow).unwrap_or_default();
        growth += unrolled.max(lp.size(f));
        let is_likely = Builder::at_end(f, lp.preheader(f)).cmp_const(Cond::Eq, size, likely.into());
        lp.guard(f, lp.blocks(), is_likely);
        for inst in lp.insts(f).collect::<Vec<_>>() {
            for at in 0..f.args(inst).len() {
                let Some(constant) = value_for(f, f.arg(inst, at), (size, likely)) else { continue };
                let constant = f.int(constant);
                f.set_arg(inst, at, constant);
            }
        }
        unrollings.extend(trips);
    }
    for (header, trips) in unrollings {
        let Some(lp) = Loop::all(f).headed_by(header).cloned() else { continue };
        lp.peel(f, trips);
        f.set_jump(header, lp.exits[0].1);
        remove_dead_paths(f);
    }
    growth
}

/// The one value from outside that the ends of the nest's loops depend on, if it is a parameter.
fn only_parameter(f: &Function, loops: &AllLoops, root: &Loop) -> Option<Value> {
    let mut found = Vec::new();
    for header in root.headers() {
        let level = plain_level(f, loops.headed_by(header)?)?;
        let span = Linear::of(f, level.counted.bound).plus(&Linear::of(f, level.start(f)), -1);
        found.extend(span.values().filter(|&value| root.is_invariant(f, value)));
    }
    found.dedup();
    (found.len() == 1 && matches!(f.op(found[0]), Op::Param(_))).then(|| found[0])
}

/// The constant that a value is for this size.
fn value_for(f: &Function, value: Value, (size, likely): (Value, i32)) -> Option<i32> {
    let sum = (f.ty(value) == Type::I32).then(|| Linear::of(f, value))?;
    sum.substituted(|term| if term == size { Linear::constant(likely) } else { symbol(term) }).as_constant()
}

/// The header and the trip count of each loop, inner before outer, and how many instructions they come to.
type Unrolling = (Vec<(Block, u32)>, usize);

/// `None` unless all loops can be unrolled for this size.
fn unrolling(f: &Function, loops: &AllLoops, root: &Loop, (size, likely): (Value, i32)) -> Option<Unrolling> {
    let known = |value| value_for(f, value, (size, likely)).map(i64::from);
    let mut counts = Vec::new();
    for header in root.headers().rev() {
        let level = plain_level(f, loops.headed_by(header)?).filter(|level| level.step.abs() == 1)?;
        let span = known(level.counted.bound)? + i64::from(level.limit_offset()) - known(level.start(f))?;
        counts.push((header, u16::try_from(span * i64::from(level.step)).ok().filter(|&trips| trips > 0)?.into()));
    }
    let copies = |block| -> usize {
        let around = counts.iter().filter(|(header, _)| loops.headed_by(*header).is_some_and(|it| it.contains(block)));
        around.map(|&(_, trips)| trips as usize).product()
    };
    let unrolled: usize = root.blocks().iter().map(|&block| copies(block) * f.body(block).count()).sum();
    (unrolled <= MAX_UNROLLED_SIZE).then_some((counts, unrolled))
}
