//! Runs the inner loops of several outer iterations in step. It is meant for inner loops that wait for their own
//! results, each for as long as its data needs: a series, a root or a modular power for each element.
//!
//! ```text
//! for i {                               for i {
//!     x = a[i]                              if (i % 8 == 0) for lanes i..i + 8, in step {
//!     while (far(x)) x = g(x)      =>           x = a[i];  while (far(x)) x = g(x);  xs[lane] = x
//!     sum = sum + x                         }
//!     print(x)                              sum = sum + xs[i % 8];  print(xs[i % 8])
//! }                                     }
//! ```
//!
//! 1. `slice` finds what the inner loops need, and that all of it may run ahead of the earlier iterations.
//! 2. `estimate` weighs each choice of inner loops, for each number of lanes.
//! 3. `masks` writes the slice for all `lanes` at once, which are those of vectors, or scalars side by side.
//! 4. `replay` puts that into the loop. All else stays where it was, so effects and float sums keep their order.

mod estimate;
mod lanes;
mod masks;
mod replay;
mod slice;

use std::cell::OnceCell;

use sysyc_ir::{Frequencies, Function};

use self::estimate::{Estimate, Estimator};
use self::lanes::Width;
use self::slice::{Body, Slice};
use super::skeleton::is_candidate;
use crate::analysis::Memory;
use crate::loops::{Counted, Loop};
use crate::{Context, Refusal};

/// Larger loops are left alone, since some steps are quadratic.
const MAX_BLOCKS: usize = 200;
const MAX_SIZE: usize = 1000;

pub fn in_vectors(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    cx.machine().vectors && run(f, memory, cx, [2, 4].map(|parts| Width { is_vector: true, parts }))
}

pub fn in_scalars(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    run(f, memory, cx, [2, 4].map(|parts| Width { is_vector: false, parts }))
}

fn run(f: &mut Function, memory: &Memory, cx: &mut Context, widths: [Width; 2]) -> bool {
    if f.loops().count() < 2 {
        return false;
    }
    let (loops, frequencies) = (Loop::all(f), OnceCell::new());
    let done = if widths[0].is_vector { "vectorized around its inner loops" } else { "run in step" };
    let mut changed = false;
    for lp in loops.iter().filter(|lp| !lp.is_innermost() && lp.blocks().len() <= MAX_BLOCKS) {
        // This also passes over the loops around one that has just been changed.
        let is_tuned = lp.headers().any(|header| f.hints(header).unrolled);
        if is_tuned || !is_candidate(f, lp) || lp.size(f) > MAX_SIZE {
            continue;
        }
        let Some(body) = Body::new(f, &loops, lp, memory) else { continue };
        let plan = counted(f, lp, memory).and_then(|counted| {
            let frequencies = frequencies.get_or_init(|| Frequencies::new(f));
            let estimator = Estimator { f, body: &body, counted: &counted, frequencies, machine: cx.machine() };
            let choice = choose(&estimator, widths, cx.options.minimum_thresholds)?;
            Ok((counted, choice))
        });
        match plan {
            Ok((counted, (slice, width))) => {
                cx.applied(lp.line(f), format!("{done}, {} at a time", width.lanes()));
                replay::rewrite(f, &body, &slice, &counted, width);
                changed = true;
            }
            Err(refusal) => cx.missed(lp.line(f), format!("not {done}: {refusal}")),
        }
    }
    changed
}

/// How often the loop runs, if iterations may start early at all.
fn counted(f: &Function, lp: &Loop, memory: &Memory) -> Result<Counted, Refusal> {
    if lp.exits.len() > 1 {
        return Err("it can end early");
    }
    if lp.insts(f).any(|inst| memory.is_timer(f, inst)) {
        return Err("it calls a timer");
    }
    // The lanes that wait for their turn would take room on every level.
    if memory.effects.calls.is_recursive(memory.id) {
        return Err("its function is recursive");
    }
    Counted::at(f, lp, lp.latch).ok_or("the number of iterations is not known on entry")
}

/// Takes each inner loop that may run ahead, if that adds to the gain.
fn choose(estimator: &Estimator, widths: [Width; 2], takes_all: bool) -> Result<(Slice, Width), Refusal> {
    let &Estimator { f, body, .. } = estimator;
    let mut best: Option<(Slice, Estimate)> = None;
    let mut refusal = None;
    for inner in body.children(body.lp) {
        let so_far = best.as_ref().map(|(slice, _)| slice.clone()).unwrap_or_default();
        let slice = match so_far.with_loop(f, body, inner) {
            Ok(slice) => slice,
            Err(reason) => {
                refusal.get_or_insert(reason);
                continue;
            }
        };
        refusal = Some("it would not be faster");
        let estimates = widths.into_iter().filter_map(|width| estimator.estimate(&slice, width));
        let Some(estimate) = estimates.max_by(|a, b| a.gain().total_cmp(&b.gain())) else { continue };
        if takes_all || estimate.pays() && best.as_ref().is_none_or(|(_, other)| estimate.gain() > other.gain()) {
            best = Some((slice, estimate));
        }
    }
    best.map(|(slice, estimate)| (slice, estimate.width)).ok_or(refusal.unwrap_or("it has no inner loop"))
}
