//! Runs the two calls of a divide and conquer side by side, near the root of the recursion (Rugina and Rinard,
//! "Automatic Parallelization of Divide and Conquer Algorithms").
//!
//! ```text
//! sort(lo, hi):                       sort.top(lo, hi, depth):
//!     mid = ...                           mid = ...
//!     sort(lo, mid)           =>          if small, or depth == 0:  sort(lo, mid);  sort(mid, hi)
//!     sort(mid, hi)                       else if about even:       fork sort(mid, hi);  sort(lo, mid);  join
//!     merge(lo, mid, hi)                  else:                     sort.top(lo, mid, depth - 1);  sort.top(mid, ...)
//!                                         merge(lo, mid, hi)
//! ```
//!
//! `proof` shows that a call stays inside a section that its arguments describe. That two sections are apart is then a
//! test on the arguments, at run time. Where the proof falls a little short, the worker uses `copies`.

mod copies;
mod counters;
mod guesses;
mod path;
mod proof;
mod shape;
mod top;

use sysyc_ir::{Callee, Concurrency, FuncId, Function, GlobalId, Lib, MAX_FORK_ARGS, Module, Type, Value, activity};

use self::copies::{CopyPlan, Reach};
use self::counters::counters;
use self::proof::{Bounds, MAY_OVERLAP, with_callees, without_exit_phis};
use self::shape::Shape;
use self::top::{add_top, call_top};
use super::loops::start_worker;
use crate::algebra::Effort;
use crate::analysis::{Effects, Memory};
use crate::loops::{frame_words, needs_frame};
use crate::{Context, Refusal};

/// The fewest elements that repay a hand-off, at some 16 issue slots each.
const MIN_ELEMENTS: i64 = 1024;
/// For all the proofs of a program together: rows of inequalities, and functions that are tried.
const MAX_EFFORT: usize = 1_000_000;
const MAX_FUNCTIONS: usize = 8;

struct Plan {
    bounds: Bounds,
    counters: Vec<GlobalId>,
    copies: Option<CopyPlan>,
    /// The function with its callees in it, so that it alone names the counters and the arrays.
    flat: Function,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    if cx.machine().cores < 2 {
        return false;
    }
    let (mut effects, effort, mut changed) = (Effects::new(module), Effort::new(MAX_EFFORT), false);
    let mut candidates: Vec<FuncId> = effects.calls.bottom_up().rev().collect();
    candidates.retain(|&id| effects.calls.is_recursive(id) && !effects.calls.is_mutually_recursive(id));
    let mut tries = 0;
    for id in candidates {
        activity::set_function(&module[id].name);
        // There is one worker, so only callers that have both cores to themselves may get the new function.
        let mut callers = effects.calls.call_sites(id).to_vec();
        callers.retain(|&(caller, _)| caller != id && effects.concurrency[caller] == Concurrency::Serial);
        callers.retain(|&(caller, call)| !is_beside_worker(&module[caller], call));
        let shape = (!callers.is_empty() && tries < MAX_FUNCTIONS).then(|| Shape::of(&module[id], id));
        let Some(shape) = shape.flatten() else { continue };
        tries += 1;
        let line = shape.f.line(shape.calls[0]);
        match check(module, &effects, id, &shape, &effort) {
            Ok(plan) => {
                let least = if cx.options.minimum_thresholds { 2 } else { MIN_ELEMENTS };
                let how = if plan.copies.is_some() { ", one of them on checked copies" } else { "" };
                let top = add_top(module, id, shape, plan, least);
                callers.iter().for_each(|&(caller, call)| call_top(&mut module[caller], call, top));
                start_worker(module);
                cx.applied(line, format!("the two halves of the recursion run on two cores{how}"));
                (effects, changed) = (Effects::new(module), true);
            }
            Err(why) => cx.missed(line, format!("recursion not split between cores: {why}")),
        }
    }
    changed
}

/// Whether the call is a fork, or lies between one and its join. Its function must be serial.
fn is_beside_worker(f: &Function, call: Value) -> bool {
    let earlier = std::iter::successors(Some(call), |&inst| f.prev(inst)).filter_map(|inst| f.callee(inst));
    let mut hand_offs = earlier.filter(|callee| matches!(callee, Callee::Fork(_) | Callee::Lib(Lib::Join)));
    matches!(hand_offs.next(), Some(Callee::Fork(_)))
}

fn check(module: &Module, effects: &Effects, id: FuncId, shape: &Shape, effort: &Effort) -> Result<Plan, Refusal> {
    let (f, summary) = (&shape.f, effects.summary(id));
    if summary.io || summary.diverges {
        return Err("it makes a call that has effects");
    }
    if summary.reads.unknown || summary.writes.unknown {
        return Err("it chooses between arrays");
    }
    // The record is a pointer too.
    if f.params().iter().filter(|&&param| f.ty(param) == Type::Ptr).count() >= MAX_FORK_ARGS {
        return Err("it works on too many arrays");
    }
    let mut flat = with_callees(module, effects, id, module[id].clone())?;
    // With counters or copies the worker runs `flat`, and every level of it would hold what only the callees did.
    let has_callees = flat.all_insts().count() > module[id].all_insts().count();
    let has_grown = frame_words(&flat) > frame_words(&module[id]) || (has_callees && needs_frame(&flat));
    let counters = if has_grown { Vec::new() } else { counters(module, &flat) };
    let (bounds, arrays) = proof::bounds(module, effects, id, shape, &counters, effort)?;
    let copies = match arrays.iter().all(|array| array.reach == Reach::Inside) {
        true => None,
        false if has_grown => return Err(MAY_OVERLAP),
        false => {
            let flat = without_exit_phis(&mut flat);
            Some(CopyPlan::of(module, flat, &Memory::new(flat, id, effects, &module.globals), arrays)?)
        }
    };
    Ok(Plan { bounds, counters, copies, flat })
}
