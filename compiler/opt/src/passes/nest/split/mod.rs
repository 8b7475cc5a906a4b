//! Index-set splitting: cuts a loop's range into pieces in which tests of the counter have a known outcome.
//!
//! `test` works out where each test changes, `plan` chooses the cuts, and `pieces` makes one copy of the loop for
//! each piece. A piece in which nothing is left to do is then dead code, so the test has become a bound. Iterations
//! keep their order, so dependences do not matter. See Wolfe, "High Performance Compilers for Parallel Computing".
//!
//! ```text
//! for i in 0..n { if (i < k) A else B }      =>      for i in 0..min(k, n) { A }  for i in max(k, 0)..n { B }
//! ```

mod pieces;
mod plan;
mod point;
mod test;

use sysyc_ir::{Frequencies, Function, LoopId, Machine, Table};

use self::plan::Plan;
use self::test::{Finder, Test};
use crate::Context;
use crate::loops::{Level, Loop, value_ranges, work};

/// In instructions: what one split may add.
const MAX_GROWTH: usize = 400;
/// A loop of this few iterations is better unrolled.
const FEW_TRIPS: u32 = 8;
/// A split must remove one test for this many issue slots that the loop runs.
const WORK_PER_TEST: f32 = 130.0;

/// Makes one set of cuts in each nest, from the outside in.
pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let plans = choose(f, cx);
    for plan in &plans {
        cx.applied(plan.level.lp.line(f), plan.remark);
        pieces::make(f, plan);
    }
    !plans.is_empty()
}

/// Plans for loops of which none is inside another.
fn choose(f: &mut Function, cx: &mut Context) -> Vec<Plan> {
    let loops = Loop::all(f);
    let mut levels: Vec<Level> = loops.iter().rev().filter_map(|lp| candidate(f, lp, cx)).collect();
    if levels.is_empty() {
        return Vec::new();
    }
    // What room there is goes to the interior of a nest before its borders.
    let is_in_border = |lp: &Loop| lp.forest.enclosing(lp.header).any(|id| f.hints(lp.forest.header(id)).border);
    levels.sort_by_key(|level| is_in_border(&level.lp));
    let ranges = value_ranges(f);
    let frequencies = Frequencies::new(f);
    let mut is_taken = Table::<LoopId, bool>::default();
    let mut plans = Vec::new();
    for level in levels {
        let lp = &level.lp;
        if lp.forest.enclosing(lp.header).any(|id| is_taken[id]) {
            continue;
        }
        let least_weight = if cx.options.minimum_thresholds {
            0.0
        } else {
            loop_work(f, lp, &frequencies, cx.machine()) / WORK_PER_TEST
        };
        let finder = Finder { f, level: &level, loops: &loops, ranges: &ranges, frequencies: &frequencies };
        let Some(mut plan) = Plan::new(&finder, least_weight) else { continue };
        // The border of a border is a corner.
        plan.pieces.iter_mut().for_each(|piece| piece.is_rare |= piece.is_border && is_in_border(lp));
        let growth = lp.size(f) * plan.copies();
        if growth > MAX_GROWTH {
            cx.missed(lp.line(f), "not split at the tests of its counter: the code would grow too much");
            continue;
        }

        is_taken[lp.id] = true;
        plans.push(plan);
    }
    plans
}

fn candidate(f: &Function, lp: &Loop, cx: &Context) -> Option<Level> {
    let level = Level::of(f, lp).filter(|_| !f.hints(lp.header).remainder && !f.hints(lp.header).border)?;
    let is_short = level.counted.constant_back_edges(f).is_some_and(|trips| trips <= FEW_TRIPS);
    let is_small = lp.insts(f).nth(4 * MAX_GROWTH).is_none();
    let has_test = || lp.insts(f).any(|inst| Test::may_be(f, lp, inst));
    ((!is_short || cx.options.minimum_thresholds) && is_small && has_test()).then_some(level)
}
/// The issue slots that the loop takes, in the unit of the block frequencies.
fn loop_work(f: &Function, lp: &Loop, frequencies: &Frequencies, machine: Machine) -> f32 {
    lp.blocks().iter().map(|&block| frequencies.block(block) * work(f, f.body(block), machine) as f32).sum()
}
