//! What a nest carries from one iteration to the next in registers, and how an axis is moved in spite of that.
//! Induction variables can be worked out afresh, and reductions can be regrouped.

use sysyc_ir::{Builder, Function, Value};

use crate::Refusal;
use crate::loops::{Axis, Level, Loop, Nest, NewLoop, Span, emit_after, reductions};

/// Succeeds if, as far as registers go, `scope` can be run once for each part of the axis.
pub fn can_cut(f: &Function, nest: &Nest, scope: &Loop, axis: &Axis) -> Result<(), Refusal> {
    for level in &axis.levels {
        if !reductions(f, level)?.is_empty() {
            return Err("it has a reduction");
        }
    }
    let computable = counted_scope(nest, scope, axis).map_or(Vec::new(), |level| level.followers(f));
    if scope.exits.is_empty() {
        Err("it never ends")
    } else if scope.exits.len() > 1 {
        Err("it can end early")
    } else if !axis.is(scope) && scope.results(f).iter().any(|result| computable.iter().all(|it| it.phi != result.1)) {
        Err("a value is used after it")
    } else {
        Ok(())
    }
}

/// The scope, if it lies around the axis and the last values of its induction variables can be computed ahead of it.
fn counted_scope<'a>(nest: &'a Nest, scope: &Loop, axis: &Axis) -> Option<&'a Level> {
    nest.level(scope.header).filter(|level| !axis.is(scope) && level.counted.is_exact && level.has_one_exit())
}

/// Leaves each loop of the axis, and the scope, with one induction variable that nothing uses afterwards.
pub fn simplify_counters(f: &mut Function, nest: &Nest, scope: &Loop, axis: &Axis) {
    for level in axis.levels.iter().chain(counted_scope(nest, scope, axis)) {
        level.detach_last_values(f);
        for follower in &level.followers(f)[1..] {
            let (start, first) = (level.start(f), f.first_non_phi(level.lp.header));
            let b = &mut Builder::before(f, first);
            let distance = b.sub(level.counter, start);
            let value = emit_after(b, follower.start, &follower.step.times(level.step), distance);
            f.replace(follower.phi, value);
        }
    }
}

/// Makes the axis the outermost loop of `scope`. The folds of the scope may run through the axis.
///
/// ```text
/// for i { for j { A }  for j { B } }     =>     for j { for i { A  B } }
/// ```
pub fn move_outward(f: &mut Function, nest: &Nest, scope: &Loop, axis: &Axis) {
    simplify_counters(f, nest, scope, axis);
    if axis.is(scope) {
        return;
    }
    let (preheader, (last, exit), results) = (scope.preheader(f), scope.exits[0], scope.results(f));
    let span = Span::of_range(&mut Builder::at_end(f, preheader), nest, axis.first());
    let is_fold = |inst| axis.levels.iter().any(|level| level.lp.carries(f, inst) && inst != level.counter);
    let folds: Vec<Value> = f.phis(scope.header).filter(|&phi| f.users(phi).any(is_fold)).collect();
    let (entry, latch) = (f.split_edge(preheader, scope.header), f.split_edge(last, exit));
    let after = f.split_edge(latch, exit);
    let outer = NewLoop::open(f, preheader, span);
    f.set_jump(outer.body, entry);
    f.set_jump(outer.exit, after);
    outer.close(f, latch);
    for fold in folds {
        let total = f.add_phi_with(outer.header, f.ty(fold), &[scope.initial(f, fold), fold]);
        f.set_incoming(fold, entry, total);
        results.iter().filter(|result| result.1 == fold).for_each(|result| f.set_arg(result.0, 0, total));
    }
    axis.levels.iter().for_each(|level| level.dissolve(f, outer.counter));
}
