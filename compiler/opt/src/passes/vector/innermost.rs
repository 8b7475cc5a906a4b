//! Vectorizes innermost loops, by the steps that the folder lists.

use sysyc_ir::{Builder, Function, LANES, Op};

use super::estimate::Estimate;
use super::operands::Setup;
use super::plan::Plan;
use super::skeleton::{Skeleton, is_candidate, is_too_large};
use super::{flatten, group, segments};
use crate::analysis::Memory;
use crate::loops::{Counted, Loop};
use crate::{Context, Refusal};

/// A loop with an early exit runs this many iterations as it is, since a short search does not repay a vector loop.
const SHORT_SEARCH: i32 = 24;

/// Whether the vector loop may stop long before the scalar loop would.
enum Coverage {
    Whole,
    Speculative,
}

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
        let estimate = choose_forms(f, &mut plan, &counted, memory, cx)?;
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
        [] => (counted.emit_count(&mut Builder::at_end(f, lp.preheader(f))), counted.exit),
        crossings => segments::cut(f, lp, crossings),
    };
    let may_finish = (counted.is_exact || exit != counted.exit) && !plan.reads_ahead(f);
    let mut skeleton =
        Skeleton::open(f, lp, (total, may_finish.then_some(exit)), estimate.min_iterations, &plan.guard());
    let mut setup = Setup::new(f, plan, skeleton.ready);
    skeleton.add_loops(f, estimate.parts, |f, request| group::emit(f, &mut setup, request));
    skeleton.close(f);
}

fn check_shape(f: &Function, lp: &Loop) -> Result<Counted, Refusal> {
    if is_too_large(f, lp) {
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

fn choose_forms(
    f: &mut Function,
    plan: &mut Plan,
    counted: &Counted,
    memory: &Memory,
    cx: &Context,
) -> Result<Estimate, Refusal> {
    let mut estimate = Estimate::of(f, plan, counted, memory, cx.machine());
    // What follows a lane-by-lane step may be cheaper left in scalars than packed into vectors again.
    if plan.has_lanewise_steps() {
        plan.assign_forms(f, false);
        let unpacked = Estimate::of(f, plan, counted, memory, cx.machine());
        match unpacked.gain() >= estimate.gain() && !cx.options.minimum_thresholds {
            true => estimate = unpacked,
            false => plan.assign_forms(f, true),
        }
    }
    if !plan.has_wide_steps() {
        let has_cycle = plan.components.iter().any(|component| component.is_cycle);
        return Err(if has_cycle { "each iteration depends on the last" } else { "no step of it has a vector form" });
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
