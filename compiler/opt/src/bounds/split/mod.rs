//! Index-set splitting: cuts a loop's range into pieces in which tests of the counter have a known outcome.
//!
//! `test` works out where each test changes, `plan` chooses the cuts, and `pieces` makes one copy of the loop for
//! each piece. A piece in which nothing is left to do is then dead code, so the test has become a bound. Iterations
//! keep their order, so dependences do not matter. See Wolfe, "High Performance Compilers for Parallel Computing".

mod pieces;
mod plan;
mod point;
mod test;

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Frequencies, Function, LoopId, Op, Table, Value};

use self::plan::Plan;
use self::test::{Finder, Test};
use crate::analysis::dependence::Level;
use crate::analysis::{Interval, Memory, Ranges};
use crate::transform::Loop;
use crate::{Context, scalar};

/// Each round makes one set of cuts in a nest, from the outside in.
const MAX_ROUNDS: u32 = 6;
/// In instructions: what one split may add, and what all may add to a function beyond doubling it.
const MAX_GROWTH: usize = 400;
const FUNCTION_GROWTH: usize = 1200;
/// A loop of this few iterations is better unrolled.
const FEW_TRIPS: u32 = 8;
/// A split must remove one test for this many instructions that the loop runs.
const WORK_PER_TEST: f32 = 100.0;
const CALL_WORK: f32 = 40.0;
/// Larger constant tables are not scanned for the range of their entries.
const MAX_TABLE_WORDS: u32 = 64;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let mut splitter = Splitter { room: FUNCTION_GROWTH + f.all_insts().count(), borders: FxHashSet::default() };
    let mut changed = false;
    for _ in 0..MAX_ROUNDS {
        let plans = splitter.choose(f, memory, cx);
        if plans.is_empty() {
            break;
        }
        for plan in plans {
            cx.applied(plan.level.lp.line(f), plan.remark);
            splitter.borders.extend(pieces::make(f, &plan));
        }
        // The next round must not see tests that only dead code makes.
        scalar::simplify::run(f, cx);
        scalar::cfg::run(f, cx);
        scalar::simplify::run(f, cx);
        scalar::dce::run(f, memory, cx);
        changed = true;
    }
    changed
}

struct Splitter {
    /// How many instructions may still be added.
    room: usize,
    /// The headers of the pieces that keep their tests, and are not split again.
    borders: FxHashSet<Block>,
}

impl Splitter {
    /// Plans for loops of which none is inside another.
    fn choose(&mut self, f: &mut Function, memory: &Memory, cx: &mut Context) -> Vec<Plan> {
        let loops = Loop::all(f);
        let mut levels: Vec<Level> = loops.iter().rev().filter_map(|lp| self.candidate(f, lp, cx)).collect();
        if levels.is_empty() {
            return Vec::new();
        }
        // What room there is goes to the interior of a nest before its borders.
        let is_in_border =
            |lp: &Loop| lp.forest.enclosing(lp.header).any(|id| self.borders.contains(&lp.forest.header(id)));
        levels.sort_by_key(|level| is_in_border(&level.lp));
        let ranges = Ranges::with_inputs(f, |value| table_entry_range(f, memory, value));
        let frequencies = Frequencies::new(f);
        let mut is_taken = Table::<LoopId, bool>::default();
        let mut plans = Vec::new();
        for level in levels {
            let lp = &level.lp;
            if lp.forest.enclosing(lp.header).any(|id| is_taken[id]) {
                continue;
            }
            let least_weight =
                if cx.options.minimum_thresholds { 0.0 } else { work(f, lp, &frequencies) / WORK_PER_TEST };
            let finder = Finder { f, level: &level, loops: &loops, ranges: &ranges, frequencies: &frequencies };
            let Some(mut plan) = Plan::new(&finder, least_weight) else { continue };
            // The border of a border is a corner.
            plan.pieces.iter_mut().for_each(|piece| piece.is_rare |= piece.is_border && is_in_border(lp));
            let growth = lp.size(f) * plan.copies();
            if growth > self.room.min(MAX_GROWTH) {
                cx.missed(lp.line(f), "not split at the tests of its counter: the code would grow too much");
                continue;
            }
            self.room -= growth;
            is_taken[lp.id] = true;
            plans.push(plan);
        }
        plans
    }

    fn candidate(&self, f: &Function, lp: &Loop, cx: &Context) -> Option<Level> {
        let level = Level::of(f, lp).filter(|_| !f.hints(lp.header).remainder && !self.borders.contains(&lp.header))?;
        let is_short = level.counted.constant_back_edges(f).is_some_and(|trips| trips <= FEW_TRIPS);
        let is_small = lp.insts(f).nth(4 * MAX_GROWTH).is_none();
        let has_test = || lp.insts(f).any(|inst| Test::may_be(f, lp, inst));
        ((!is_short || cx.options.minimum_thresholds) && is_small && has_test()).then_some(level)
    }
}

/// How many instructions the loop runs, in the unit of the block frequencies.
fn work(f: &Function, lp: &Loop, frequencies: &Frequencies) -> f32 {
    let cost = |inst| if f.callee(inst).is_some() { CALL_WORK } else { 1.0 };
    lp.blocks().iter().map(|&block| frequencies.block(block) * f.body(block).map(cost).sum::<f32>()).sum()
}

/// What a load from a small constant table can give, such as the offset of a neighbour.
fn table_entry_range(f: &Function, memory: &Memory, load: Value) -> Option<Interval> {
    let Op::Global(id) = f.op(memory.root(f, f.access(load)?.0)?) else { return None };
    let table = memory.globals.get(id.index()).filter(|global| global.constant && global.words <= MAX_TABLE_WORDS)?;
    let entries = (0..table.words).map(|at| i64::from(table.initial_word(at) as i32));
    entries.map(|entry| Interval::new(entry, entry)).reduce(Interval::union)
}
