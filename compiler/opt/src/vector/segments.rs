//! Index-set splitting: ends a loop after a chosen number of its iterations, and goes on from there in another.

use sysyc_ir::{Block, Builder, Cond, Function, Op, Value};

use super::checks::Gap;
use super::skeleton::emit_iterations;
use crate::analysis::{Counted, Evolution};
use crate::transform::{Loop, Mapping, Region};

pub fn can_cut(counted: &Counted) -> bool {
    counted.is_exact && counted.step().is_some_and(|step| step.abs() == 1)
}

/// Runs a loop once for each of its segments. One ends with the iteration that stores to a word that all iterations
/// load, as `d[i][j]` passes over `d[i][k]` in Floyd's algorithm; within a segment, that load is invariant.
/// Returns the length of a segment, as an `i64`, and the block that the loop now leaves to.
pub fn cut(f: &mut Function, lp: &Loop, crossings: &[(Gap, i32)]) -> (Value, Block) {
    let outer = f.split_edge(lp.preheader(f), lp.header);
    let mut resumed = Vec::new();
    for phi in f.phi_list(lp.header) {
        let start = f.add_phi_with(outer, f.ty(phi), &[f.incoming(phi, outer)]);
        f.set_incoming(phi, outer, start);
        resumed.push((start, lp.next(f, phi)));
    }
    let (counted, evolution) = (Counted::at(f, lp, lp.latch).expect("a counted loop"), Evolution::new(f, lp));
    let left = emit_iterations(f, lp, &counted);
    let b = &mut Builder::at_end(f, outer);
    let length = crossings.iter().fold(left, |length, (gap, stride)| {
        let gap = gap.emit(b, &evolution);
        let before = b.mul_const(gap, (*stride).into());
        let before = b.zext(before);
        let through = b.add_const(before, 1);
        b.binary(Op::Min, length, through)
    });
    let between = stop_after(f, lp, &counted, &Mapping::default(), [length, left], outer);
    for (start, next) in resumed {
        let closed = f.add_phi_with(between, f.ty(start), &[next]);
        f.set_incoming(start, between, closed);
    }
    (length, between)
}

/// Lets a copy of the loop run its first iterations.
pub fn add_prelude(f: &mut Function, lp: &Loop, counted: &Counted, iterations: i64) {
    let (preheader, left) = (lp.preheader(f), emit_iterations(f, lp, counted));
    let length = Builder::at_end(f, preheader).binary_const(Op::Min, left, iterations);
    let (copy, rest) = (Region::capture(f, lp.blocks()).paste(f, Default::default()), f.add_block());
    stop_after(f, lp, counted, &copy, [length, left], rest);
    f.set_jump(rest, lp.header);
    let starts: Vec<(Value, Value)> = f.phis(lp.header).map(|phi| (phi, f.incoming(phi, preheader))).collect();
    f.set_jump(preheader, copy.block(lp.header));
    for (phi, start) in starts {
        f.set_incoming(copy.value(phi), preheader, start);
        f.set_incoming(phi, rest, copy.value(lp.next(f, phi)));
    }
    f.hints_mut(copy.block(lp.header)).unrolled = true;
}

/// Ends a copy of the loop after `length` of the `left` iterations, and goes to `rest` if those were not all.
/// Returns the block that decides this.
fn stop_after(
    f: &mut Function,
    lp: &Loop,
    counted: &Counted,
    copy: &Mapping,
    [length, left]: [Value; 2],
    rest: Block,
) -> Block {
    let b = &mut Builder::at_end(f, lp.preheader(f));
    let (is_cut, steps) = (b.cmp(Cond::Lt, length, left), b.trunc(length));
    let stop = b.binary(if counted.is_rising() { Op::Add } else { Op::Sub }, counted.counter.start, steps);
    let latch = copy.block(lp.latch);
    let goes_on = Builder::at_end(f, latch).cmp(Cond::Ne, copy.value(counted.counter.next), stop);
    let between = f.split_edge(latch, counted.exit);
    f.set_branch(latch, goes_on, copy.block(lp.header), between);
    f.hints_mut(latch).odds = None;
    for phi in f.phi_list(counted.exit) {
        let closed = f.add_phi_with(between, f.ty(phi), &[f.incoming(phi, between)]);
        f.set_incoming(phi, between, closed);
    }
    f.set_branch(between, is_cut, rest, counted.exit);
    f.hints_mut(between).odds = Some(40);
    between
}
