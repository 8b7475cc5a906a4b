//! Vectorization, for any machine that has vectors of `LANES` words.
//!
//! An innermost loop goes through these steps:
//!
//! 1. `flatten` makes a `body` of one iteration: straight-line code, in a block that is not part of the program.
//! 2. `reduction`, `modular` and `extremum` find the values that each lane can accumulate by itself.
//! 3. `dependence` orders the memory accesses, and lists what only `checks` at run time can show.
//! 4. `order` sorts the instructions, and `plan` gives each a form: one scalar, a vector, or a scalar for each lane.
//! 5. `group` writes a trial loop, which `cost` weighs against the scalar one.
//! 6. `skeleton` puts the vector loops ahead of the scalar loop, which stays for whatever they leave.
//!
//! `outer` vectorizes a loop around its inner loops instead, and `straight` code without a loop. `incumbent` and
//! `promotion` turn some recurrences through memory into ones that step 2 knows.

mod body;
mod checks;
mod cost;
mod dependence;
mod division;
mod extremum;
mod flatten;
mod group;
pub(crate) mod incumbent;
mod masks;
mod modular;
mod operands;
mod order;
pub(crate) mod outer;
mod plan;
mod predicates;
pub(crate) mod promotion;
mod reduction;
mod segments;
mod skeleton;
mod speculation;
pub(crate) mod straight;
pub mod widen;

use sysyc_ir::{Builder, Function, LANES, Op, Value};

use crate::Context;
use crate::analysis::{Counted, Memory};
use crate::transform::Loop;

use cost::Estimate;
use operands::Setup;
use plan::Plan;
use skeleton::{Count, Skeleton};

/// Larger loops are left alone, since some steps are quadratic.
const MAX_INSTRUCTIONS: usize = 400;
const MAX_BLOCKS: usize = 32;
/// The most vectors of each value that one turn of a loop works on.
const MAX_PARTS: usize = 4;

/// A loop with an early exit runs this many iterations as it is, since a short search does not repay a vector loop.
const SHORT_SEARCH: i32 = 24;

/// Whether the vector loop may stop long before the scalar loop would.
enum Coverage {
    Whole,
    Speculative,
}

/// Why a loop stays scalar.
type Refusal = &'static str;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    if !cx.machine().vectors {
        return false;
    }
    let mut changed = false;
    for lp in Loop::innermost(f) {
        if !is_candidate(f, &lp) {
            continue;
        }
        f.current_line = lp.line(f);

        let outcome = vectorize(f, &lp, memory, cx, true);
        changed |= outcome.is_ok();
        match outcome {
            // Where a modular sum gives up, the rest of the work may still be worth doing in vectors.
            Ok(Coverage::Speculative) => _ = vectorize(f, &lp, memory, cx, false),
            Ok(Coverage::Whole) => {}
            Err(refusal) => cx.missed(lp.line(f), format!("not vectorized: {refusal}")),
        }
    }
    changed
}

fn vectorize(
    f: &mut Function,
    lp: &Loop,
    memory: &Memory,
    cx: &mut Context,
    speculates: bool,
) -> Result<Coverage, Refusal> {
    let (counted, line) = (check_shape(f, lp)?, lp.line(f));
    if lp.exits.len() > 1 && !segments::can_cut(&counted) {
        return Err("it has an early exit, and does not count in steps of one");
    }
    let scratch = f.add_block();
    let outcome = flatten::flatten(f, lp, memory, scratch).and_then(|body| {
        let mut plan = Plan::new(f, body, &counted, memory, speculates)?;
        let estimate = choose_forms(f, &mut plan, &counted, cx)?;
        if lp.exits.len() > 1 {
            segments::add_prelude(f, lp, &counted, if cx.options.minimum_thresholds { 1 } else { SHORT_SEARCH });
        }
        build(f, &plan, &estimate);
        cx.applied(line, format!("vectorized, {} iterations at a time{}", estimate.parts * LANES, plan.describe()));
        Ok(if plan.has_modular_sum() { Coverage::Speculative } else { Coverage::Whole })
    });
    f.remove_blocks(&[scratch]);
    outcome
}

fn build(f: &mut Function, plan: &Plan, estimate: &Estimate) {
    let lp = plan.body.lp;
    let counted = &Counted::at(f, lp, lp.latch).expect("a counted loop");
    let (total, exit) = match plan.dependences.crossings.as_slice() {
        [] => (Count::emit(f, lp, counted), counted.exit),
        crossings => segments::cut(f, lp, crossings),
    };
    let may_finish = (counted.is_exact || exit != counted.exit) && !plan.reads_ahead(f);
    let mut skeleton = Skeleton::open(f, lp, total, may_finish.then_some(exit), estimate.min_iterations);
    let mut setup = Setup::new(f, plan, skeleton.ready);
    let b = &mut Builder::at_end(f, skeleton.checking);
    let last = b.sub_const(total.iterations, 1);
    let last = b.sext(last);
    let verdicts: Vec<Value> = plan.checks().map(|check| check.emit(b, lp, last)).collect();
    skeleton.add_loops(f, estimate.parts, |f, request| group::emit(f, &mut setup, request));
    skeleton.close(f, &verdicts);
}

fn is_candidate(f: &Function, lp: &Loop) -> bool {
    !f.hints(lp.header).remainder && !lp.insts(f).any(|inst| f.ty(inst).is_vector())
}

fn check_shape(f: &Function, lp: &Loop) -> Result<Counted, Refusal> {
    if lp.blocks().len() > MAX_BLOCKS || lp.size(f) > MAX_INSTRUCTIONS {
        return Err("the body is too large");
    }
    for inst in lp.insts(f) {
        match f.op(inst) {
            Op::Call(_) => return Err("it makes a call"),
            Op::Switch(_) => return Err("it jumps through a table"),
            _ if f.access(inst).is_some_and(|(_, ty)| ty.vector().is_none()) => return Err("it moves several words"),
            _ => {}
        }
    }
    Counted::at(f, lp, lp.latch).ok_or("the number of iterations is not known on entry")
}

fn choose_forms(f: &mut Function, plan: &mut Plan, counted: &Counted, cx: &Context) -> Result<Estimate, Refusal> {
    let mut estimate = Estimate::of(f, plan, counted, cx.machine());
    // What follows a lane-by-lane step may be cheaper left in scalars than packed into vectors again.
    if plan.has_lanewise_steps() {
        plan.assign_forms(f, false);
        let unpacked = Estimate::of(f, plan, counted, cx.machine());
        match unpacked.gain() >= estimate.gain() && !cx.options.minimum_thresholds {
            true => estimate = unpacked,
            false => plan.assign_forms(f, true),
        }
    }
    if !plan.has_wide_steps() {
        return Err("each step depends on the last iteration, or has no vector form");
    }
    if cx.options.minimum_thresholds {
        estimate.min_iterations = LANES;
    } else if !estimate.pays() {
        return Err("the vector loop would not be faster");
    } else if counted.constant_back_edges(f).is_some_and(|edges| (edges as usize) + 1 < estimate.min_iterations) {
        return Err("it runs too few iterations");
    }
    Ok(estimate)
}
