//! Run-time unrolling. A main loop with several copies of the body and one test goes ahead of the original, which
//! does the last iterations. Leaving it at least one keeps its exits the only way out, and makes the result right
//! even when the counter would wrap.
//!
//! ```text
//! do { A } while (more)      =>      if (trips > 4) do { A A A A } while (more than 4);  do { A } while (more)
//! ```

use std::cell::LazyCell;

use sysyc_ir::{Block, Builder, Cond, Function, Op, Type, Value};

use super::lftr::stand_in;
use super::lockstep::{COPIES, Lockstep};
use crate::algebra::round_down;
use crate::analysis::{Memory, Ranges};
use crate::edit::Region;
use crate::loops::{Counted, Detour, Loop, value_ranges};
use crate::{Context, Refusal};

/// Instructions that one run may add to a function.
const BUDGET: usize = 4000;

struct Plan {
    counted: Counted,
    factor: i64,
    is_guarded: bool,
    lockstep: Option<Lockstep>,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let loops = Loop::innermost(f);
    let ranges = LazyCell::new(|| value_ranges(f));
    let mut spent = 0;
    let mut plans = Vec::new();
    for lp in loops.iter().filter(|lp| !f.hints(lp.header).remainder && !f.hints(lp.header).unrolled) {
        match plan(f, memory, lp, &ranges, cx)
            .and_then(|plan| (spent < BUDGET).then_some(plan).ok_or("the function is too large"))
        {
            Ok(plan) => {
                spent += lp.size(f) * plan.factor as usize;
                let manner = if plan.lockstep.is_some() { ", in lockstep" } else { "" };
                cx.applied(lp.line(f), format!("unrolled {} times{manner}", plan.factor));
                plans.push((lp, plan));
            }
            Err(reason) => cx.missed(lp.line(f), format!("not unrolled: {reason}")),
        }
    }
    plans.iter().for_each(|(lp, plan)| unroll(f, lp, plan));
    spent > 0
}

fn plan(f: &Function, memory: &Memory, lp: &Loop, ranges: &Ranges, cx: &Context) -> Result<Plan, Refusal> {
    let counted = Counted::at(f, lp, lp.latch).ok_or("its trip count is unknown")?;
    counted.step().filter(|step| step.unsigned_abs().is_power_of_two()).ok_or("its trip count needs a division")?;
    if lp.exits.len() > 1 {
        return Err("it can end early");
    }
    if lp.has_calls(f) {
        return Err("a call takes its time");
    }
    let divides = lp.insts(f).any(|inst| matches!(f.op(inst), Op::Div | Op::Rem | Op::FDiv));
    let pays = |it: &Lockstep| it.pays(f, lp, cx.machine()) || cx.options.minimum_thresholds && divides;
    let lockstep = if cx.machine().in_order { None } else { Lockstep::of(f, memory, lp).filter(pays) };
    if divides && lockstep.is_none() {
        return Err("a division takes its time");
    }
    let factor = match lp.size(f) {
        _ if lockstep.is_some() => COPIES as i64,
        0..=7 if lp.blocks().len() == 1 => 8,
        0..=20 => 4,
        21..=28 if lp.blocks().len() == 1 && !cx.machine().in_order => 4,
        21..=48 => 2,
        _ => return Err("its body is large"),
    };
    // Branches inside leave little to gain, and the exit of the remainder is one more to mispredict.
    let may_branch = |inst| f.op(inst) == Op::Select && !cx.machine().select;
    let is_erratic = (lp.blocks().len() > 1 || lp.insts(f).any(may_branch)) && counted.constant_back_edges(f).is_none();
    if counted.most_iterations(f, lp, ranges) < Some(if is_erratic { 16 * factor } else { 3 * factor })
        && !cx.options.minimum_thresholds
    {
        return Err("it is short");
    }
    // A loop of unknown length may well be short, and then most of it would be left to the remainder.
    let factor = if counted.constant_back_edges(f).is_none() { factor.min(4) } else { factor };
    Ok(Plan { is_guarded: counted.is_guarded(f, lp, ranges), counted, factor, lockstep })
}

fn unroll(f: &mut Function, lp: &Loop, plan: &Plan) {
    let (mut detour, counter) = (Detour::open(f, lp), &plan.counted.counter);
    let pointer = stand_in(f, lp, &plan.counted);
    let phis = f.phi_list(lp.header);
    let starts: Vec<Value> = phis.iter().map(|&phi| lp.initial(f, phi)).collect();
    let position = |phi: Value| phis.iter().position(|&other| other == phi).expect("a phi of the header");

    let b = &mut Builder::at_end(f, detour.block);
    let trips = plan.counted.emit_iterations(b, Type::I64, plan.is_guarded);
    let is_long = b.cmp_const(Cond::Gt, trips, plan.factor);
    detour.require(f, is_long, None);

    let b = &mut Builder::at_end(f, detour.block);
    let all_but_one = b.add_const(trips, -1);
    let taken = round_down(b, all_but_one, plan.factor);
    let counter_end = counter.emit_after(b, taken);
    let (tested, end) = pointer.map_or((counter.phi, counter_end), |(phi, bytes)| {
        let distance = b.mul_const(taken, bytes);
        (phi, b.binary(Op::PtrAdd, starts[position(phi)], distance))
    });

    let (main, rest) = (f.add_block(), f.add_block());
    f.set_jump(detour.block, main);
    let main_phis: Vec<Value> = starts.iter().map(|&start| f.add_phi_with(main, f.ty(start), &[start])).collect();
    let (latch, mut finals) = match &plan.lockstep {
        Some(lockstep) => (main, lockstep.emit(f, lp, main, &main_phis)),
        None => paste_bodies(f, lp, main, &main_phis, plan.factor),
    };
    let goes_on = Builder::at_end(f, latch).cmp(Cond::Ne, finals[position(tested)], end);
    f.set_branch(latch, goes_on, main, rest);
    main_phis.iter().zip(&finals).for_each(|(&phi, &value)| f.set_incoming(phi, latch, value));
    finals[position(counter.phi)] = counter_end;
    detour.end_at(f, rest);
    detour.resume(f, phis.iter().copied().zip(finals));
    f.hints_mut(main).unrolled = true;
    f.hints_mut(lp.header).remainder = true;
}

/// Chains copies of the body after `first`. Returns the last block, and what the header's phis would take from it.
fn paste_bodies(f: &mut Function, lp: &Loop, first: Block, values: &[Value], count: i64) -> (Block, Vec<Value>) {
    let (phis, region) = (f.phi_list(lp.header), Region::capture(f, lp.blocks()));
    let (mut last, mut values) = (first, values.to_vec());
    for _ in 0..count {
        let copy = region.paste(f, phis.iter().copied().zip(values).collect());
        f.set_jump(last, copy.block(lp.header));
        values = phis.iter().map(|&phi| copy.value(lp.next(f, phi))).collect();
        last = copy.block(lp.latch);
    }
    (last, values)
}
