//! Puts the slice at the top of the outer loop, where it runs once for each group of lanes. It leaves its values in
//! buffers, from which each iteration then takes its own. A loop with few iterations runs as it was.
//!
//! In the last group, the lanes for which no iteration is left repeat the last one. So every lane does only what the
//! program does.

use rustc_hash::FxHashMap;
use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use super::lanes::{Wide, Width, load_lane};
use super::masks::Masked;
use super::slice::{Body, Need, Slice};
use crate::edit::{Mapping, vector_type};
use crate::loops::{Condition, Counted, Loop};

pub fn rewrite(f: &mut Function, body: &Body, slice: &Slice, counted: &Counted, width: Width) {
    let lp = body.lp;
    f.current_line = lp.line(f);
    let iterations = keep_original_if_short(f, lp, counted, width);
    let (zero, preheader) = (f.int(0), lp.preheader(f));
    let [lane, left] = [zero, iterations].map(|initial| {
        let phi = f.add_phi(lp.header, Type::I32);
        f.set_incoming(phi, preheader, initial);
        phi
    });
    let b = &mut Builder::at_end(f, lp.latch);
    let (next_lane, fewer) = (b.add_const(lane, 1), b.add_const(left, -1));
    let next_lane = b.and_const(next_lane, width.lanes() as i64 - 1);
    f.set_incoming(lane, lp.latch, next_lane);
    f.set_incoming(left, lp.latch, fewer);

    // Whatever the iteration turns out not to need, `dce` removes with its buffer.
    let handed = handed_values(f, body, slice);
    let inner_loops: Vec<&Loop> = body.children(lp).filter(|inner| slice.has(Need::Loop(inner.header))).collect();
    let ways_out = inner_loops.iter().flat_map(|inner| inner.landings().into_iter().skip(1)).map(Need::Mask);
    let needs = handed.iter().copied().map(Need::Value).chain(ways_out);
    let buffers: FxHashMap<Need, Value> = needs.map(|need| (need, f.add_slot(width.lanes() as u32))).collect();
    let ahead = f.add_block();
    let phis = run_recurrence(&mut Builder::at_end(f, ahead), lp, slice, left, width);
    let end = Masked::new(body, slice, width, ahead, &buffers).run(f, phis);

    let fetch = |&value: &Value| {
        let (ty, place) = (f.ty(value), if f.op(value) == Op::Phi { f.first_non_phi(f.home(value)) } else { value });
        let b = &mut Builder::before(f, place);
        let own = load_lane(b, ty, buffers[&Need::Value(value)], lane);
        slice.offsets.get(&value).map_or(own, |&offset| b.add(offset, own))
    };
    let fetched: Vec<Value> = handed.iter().map(fetch).collect();
    handed.into_iter().zip(fetched).for_each(|(value, own)| f.replace(value, own));
    inner_loops.into_iter().for_each(|inner| bypass(f, inner, &buffers, lane));

    let rest = f.split_block(f.first_non_phi(lp.header));
    let starts_group = Builder::at_end(f, lp.header).cmp_const(Cond::Eq, lane, 0);
    f.set_branch(lp.header, starts_group, ahead, rest);
    f.set_jump(end, rest);
}

/// Returns the number of iterations, which is exact in the loop that goes on to be changed.
fn keep_original_if_short(f: &mut Function, lp: &Loop, counted: &Counted, width: Width) -> Value {
    let fork = lp.preheader(f);
    let b = &mut Builder::at_end(f, fork);
    let count = counted.emit_count(b);
    let is_long = b.cmp_const(Cond::Gt, count.iterations, width.lanes() as i64 / 2);
    let is_long = b.and(count.is_valid, is_long);
    let may_run = counted.is_exact_if(b).and(Condition::Holds(is_long)).emit(b);
    f.hints_mut(lp.header).unrolled = true;
    lp.version(f, lp.blocks(), may_run);
    f.hints_mut(fork).odds = Some(95);
    count.iterations
}

/// What the outer loop's phis hold in each lane.
fn run_recurrence(b: &mut Builder, lp: &Loop, slice: &Slice, left: Value, width: Width) -> Vec<(Value, Wide)> {
    let insts = lp.insts(b.f).filter(|inst| slice.recurrence.contains(inst));
    let (phis, steps): (Vec<Value>, Vec<Value>) = insts.partition(|&inst| lp.carries(b.f, inst));
    let mut states = vec![phis.clone()];
    for lane in 1..width.lanes() {
        let before = &states[lane - 1];
        let mut copy = Mapping::of(phis.iter().copied().zip(before.iter().copied()));
        steps.iter().for_each(|&step| copy.emit(b, step));
        let exists = b.cmp_const(Cond::Gt, left, lane as i64);
        let advance = |(&phi, &old): (&Value, &Value)| b.select(exists, copy.value(lp.next(b.f, phi)), old);
        states.push(phis.iter().zip(before).map(advance).collect());
    }
    phis.iter()
        .enumerate()
        .map(|(at, &phi)| (phi, width.gather(b, states.iter().map(|state| state[at]).collect())))
        .collect()
}

/// The slice's values outside of the inner loops, less those that are as cheap to compute again.
fn handed_values(f: &Function, body: &Body, slice: &Slice) -> Vec<Value> {
    let is_cheap = |value| {
        let is_affine = || f.ty(value) == Type::I32 && body.evolution.step(f, value).is_some();
        body.lp.carries(f, value) || f.op(value).is_pure() && (!slice.is_varying(value) || is_affine())
    };
    let values = slice.values(body.own_blocks(body.lp).flat_map(|block| f.insts(block)));
    values.filter(|&value| vector_type(f.ty(value)).is_some() && !is_cheap(value)).collect()
}

/// Goes straight to where the inner loop would have left.
fn bypass(f: &mut Function, inner: &Loop, buffers: &FxHashMap<Need, Value>, lane: Value) {
    let (mut from, landings) = (inner.preheader(f), inner.landings());
    for &landing in &landings[1..] {
        let test = load_lane(&mut Builder::at_end(f, from), Type::I1, buffers[&Need::Mask(landing)], lane);
        let otherwise = f.add_block();
        f.set_branch(from, test, landing, otherwise);
        from = otherwise;
    }
    f.set_jump(from, landings[0]);
    f.remove_blocks(inner.blocks());
}
