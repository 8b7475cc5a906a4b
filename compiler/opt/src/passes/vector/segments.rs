//! Index-set splitting: ends a loop after a chosen number of its iterations, and goes on from there in another.

use sysyc_ir::{Block, Builder, Cond, Function, Op, Value};

use crate::edit::{Mapping, Region};
use crate::loops::{Count, Counted, Detour, Evolution, Gap, Loop};

pub fn can_cut(counted: &Counted) -> bool {
    matches!(counted.step(), Some(1 | -1))
}

/// Runs a loop once for each of its segments. One ends with the iteration that stores to a word that all iterations
/// load, as `d[i][j]` passes over `d[i][k]` in Floyd's algorithm; within a segment, that load is invariant.
/// Returns the length of a segment, and the block that the loop now leaves to.
pub fn cut(f: &mut Function, lp: &Loop, crossings: &[(Gap, i32)]) -> (Count, Block) {
    let outer = f.split_edge(lp.preheader(f), lp.header);
    let mut resumed = Vec::new();
    for phi in f.phi_list(lp.header) {
        let start = f.add_phi_with(outer, f.ty(phi), &[f.incoming(phi, outer)]);
        f.set_incoming(phi, outer, start);
        resumed.push((start, lp.next(f, phi)));
    }
    let (counted, evolution) = (Counted::at(f, lp, lp.latch).expect("a counted loop"), Evolution::new(f, lp));
    let (length, b) = (length_at_least(f, lp, &counted), &mut Builder::at_end(f, outer));
    let length = crossings.iter().fold(length, |length, (gap, stride)| {
        let gap = gap.emit(b, &evolution);
        let before = b.mul_const(gap, (*stride).into());
        at_most_through(b, length, before)
    });
    let between = stop_after(f, lp, &counted, &Mapping::default(), (length, outer), outer);
    for (start, next) in resumed {
        let closed = f.add_phi_with(between, f.ty(start), &[next]);
        f.set_incoming(start, between, closed);
    }
    (Count { iterations: length, is_valid: f.bool(true) }, between)
}

/// Lets a copy of the loop run its first iterations.
pub fn add_prelude(f: &mut Function, lp: &Loop, counted: &Counted, iterations: i32) {
    let (length, last, mut detour) = (length_at_least(f, lp, counted), f.int(iterations - 1), Detour::open(f, lp));
    let length = at_most_through(&mut Builder::at_end(f, detour.block), length, last);
    let (copy, rest) = (lp.paste_after(f, &Region::capture(f, lp.blocks()), detour.block), f.add_block());
    stop_after(f, lp, counted, &copy, (length, detour.block), rest);
    detour.end_at(f, rest);
    let state: Vec<(Value, Value)> = f.phis(lp.header).map(|phi| (phi, copy.value(lp.next(f, phi)))).collect();
    detour.resume(f, state);
    f.hints_mut(copy.block(lp.header)).unrolled = true;
}

fn length_at_least(f: &mut Function, lp: &Loop, counted: &Counted) -> Value {
    let (count, once) = (counted.emit_count(&mut Builder::at_end(f, lp.preheader(f))), f.int(1));
    Builder::at_end(f, lp.preheader(f)).select(count.is_valid, count.iterations, once)
}

/// Shortens a run of iterations, so that it does not go beyond the one numbered `last`. Both are read without a sign.
fn at_most_through(b: &mut Builder, length: Value, last: Value) -> Value {
    let (is_reached, through) = (b.cmp(Cond::ULt, last, length), b.add_const(last, 1));
    b.select(is_reached, through, length)
}

/// Ends a copy of the loop after `length` iterations from `entry`, and goes to `rest` if its own test then holds.
/// Returns the block that makes this test.
fn stop_after(
    f: &mut Function,
    lp: &Loop,
    counted: &Counted,
    copy: &Mapping,
    (length, entry): (Value, Block),
    rest: Block,
) -> Block {
    let b = &mut Builder::at_end(f, entry);
    let stop = b.binary(if counted.is_rising() { Op::Add } else { Op::Sub }, counted.counter.start, length);
    let latch = copy.block(lp.latch);
    let goes_on = Builder::at_end(f, latch).cmp(Cond::Ne, copy.value(counted.counter.next), stop);
    let between = f.split_edge(latch, counted.exit);
    f.set_branch(latch, goes_on, copy.block(lp.header), between);
    f.hints_mut(latch).odds = None;
    for phi in f.phi_list(counted.exit) {
        let closed = f.add_phi_with(between, f.ty(phi), &[f.incoming(phi, between)]);
        f.set_incoming(phi, between, closed);
    }
    let mut tested = counted.offset.clone().plus(&counted.counter.step, -1);
    tested.add_term(stop, 1);
    let b = &mut Builder::at_end(f, between);
    let tested = tested.emit(b);
    let is_cut = b.cmp(counted.cond, tested, counted.bound);
    f.set_branch(between, is_cut, rest, counted.exit);
    f.hints_mut(between).odds = Some(40);
    between
}
