//! Software pipelining for an in-order core (Lam, 1988; Rau, 1994), in two stages.
//!
//! The body is cut into an early stage, which holds the loop's test, and a late one. The new loop, the kernel, runs
//! the late stage of one iteration and then the early stage of the next. They hardly depend on each other, so the
//! scheduler fills the stalls of each with the work of the other.
//!
//! ```text
//! do { A; B } while (c)      =>      A;  while (c) { B; A }  B
//! ```
//!
//! Both sides run the very same sequence, `A B A B ... A B`. So no access is invented, and no trip count is needed.
//! All that has to be proved is that the body may be written as `A; B`, which `stages` does.

mod stages;
mod timing;

use sysyc_ir::{Block, Builder, Function, Value};

use crate::analysis::Memory;
use crate::edit::Mapping;
use crate::loops::Loop;
use crate::{Context, Refusal};
use stages::{Body, Stages};
use timing::Timing;

const MAX_SIZE: usize = 160;
/// Instructions that one run may add to a function.
const BUDGET: usize = 1500;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    if !cx.machine().in_order {
        return false;
    }
    let mut spent = 0;
    for lp in Loop::innermost(f) {
        let is_straight = lp.header == lp.latch && lp.is_rotated() && f.branch(lp.latch).is_some() && !lp.has_calls(f);
        if !is_straight || f.hints(lp.header).remainder || lp.size(f) > MAX_SIZE || spent > BUDGET {
            continue;
        }
        match plan(f, memory, &lp, cx) {
            Ok(stages) => {
                spent += lp.size(f);
                cx.applied(lp.line(f), "software-pipelined in two stages");
                overlap(f, &lp, &stages);
            }
            Err(reason) => cx.missed(lp.line(f), format!("not software-pipelined: {reason}")),
        }
    }
    spent > 0 && f.remove_unreachable_blocks()
}

/// The cut with the shortest kernel; of several, the one with the least in its early stage.
fn plan(f: &Function, memory: &Memory, lp: &Loop, cx: &Context) -> Result<Stages, Refusal> {
    let body = Body::new(f, memory, lp, cx.machine())?;
    if cx.options.minimum_thresholds {
        return Ok(body.cut(f, body.movable().div_ceil(2)));
    }
    let timing = Timing::new(f, memory, &body, cx.machine());
    let plain = timing.slots(f, &body.uncut());
    let pays = |slots: u32| slots + (plain / 24).max(2 * cx.machine().issue_width) <= plain;
    if !pays(timing.least_slots()) {
        return Err("it hardly stalls");
    }
    let counts = (1..=body.movable()).filter(|count| *count <= 12 || count % 4 == 0);
    let mut cuts: Vec<Stages> = counts.map(|count| body.cut(f, count)).collect();
    cuts.retain(|stages| pays(timing.slots(f, stages)));
    if cuts.is_empty() {
        return Err("each iteration waits for the last");
    }
    cuts.retain(|stages| timing.fits(f, stages));
    cuts.into_iter().min_by_key(|stages| timing.slots(f, stages)).ok_or("it would need too many registers")
}

/// Puts a prologue, a kernel and an epilogue in the place of the loop, which becomes unreachable.
fn overlap(f: &mut Function, lp: &Loop, stages: &Stages) {
    let (test, if_true, _) = f.branch(lp.latch).expect("a rotated loop");
    let (phis, preheader, exit) = (f.phi_list(lp.header), lp.preheader(f), lp.exits[0].1);
    let [prologue, kernel, epilogue] = [(); 3].map(|()| f.add_block());
    let onward = if if_true == lp.header { [kernel, epilogue] } else { [epilogue, kernel] };

    let start = Mapping::of(phis.iter().map(|&phi| (phi, lp.initial(f, phi))));
    let first = emit(f, prologue, &stages.early, start);
    f.set_branch(prologue, first.value(test), onward[0], onward[1]);

    let handed =
        Mapping::of(stages.handed.iter().map(|&it| (it, f.add_phi_with(kernel, f.ty(it), &[first.value(it)]))));
    let finished = emit(f, kernel, &stages.late, handed.clone());
    let start = Mapping::of(phis.iter().map(|&phi| (phi, finished.value(lp.next(f, phi)))));
    let next = emit(f, kernel, &stages.early, start);
    f.set_branch(kernel, next.value(test), onward[0], onward[1]);
    stages.handed.iter().for_each(|&it| f.set_incoming(handed.value(it), kernel, next.value(it)));
    *f.hints_mut(kernel) = f.hints(lp.header);

    let merge = |&it: &Value| (it, f.add_phi_with(epilogue, f.ty(it), &[first.value(it), next.value(it)]));
    let handed = Mapping::of(stages.handed.iter().map(merge));
    let last = emit(f, epilogue, &stages.late, handed);
    f.set_jump(epilogue, exit);
    for phi in f.phi_list(exit) {
        f.set_incoming(phi, epilogue, last.value(f.incoming(phi, lp.latch)));
    }
    f.set_jump(preheader, prologue);
}

fn emit(f: &mut Function, block: Block, stage: &[Value], mut values: Mapping) -> Mapping {
    for &inst in stage {
        f.current_line = f.line(inst);
        values.emit(&mut Builder::at_end(f, block), inst);
    }
    values
}
