//! The edits of counted loops from which the passes are put together. None of them checks legality.

use sysyc_ir::{Block, Builder, Cond, Function, Op, Type, Value};

use super::carried;
use super::sweep::find_loop;
use crate::analysis::dependence::{Axis, Level, Nest};
use crate::transform::{Loop, Region};

/// The values of a counter: from `start`, up or down to `limit`, which is left out.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: Value,
    pub limit: Value,
    pub step: i32,
}

impl Span {
    /// Computes it in the level's preheader.
    pub fn of_level(b: &mut Builder, level: &Level) -> Span {
        Span { start: level.start(b.f), limit: level.emit_limit(b), step: level.step }
    }

    /// Computes it ahead of any loop in which the level's range does not vary.
    pub fn of_range(b: &mut Builder, nest: &Nest, level: &Level) -> Span {
        let (low, high) = nest.counter_range(level);
        let (first, last) = if level.step > 0 { (low, high) } else { (high, low) };
        let limit = last.clone().plus(level.step.signum());
        Span { start: first.emit(b, Type::I32), limit: limit.emit(b, Type::I32), step: level.step }
    }

    /// As an `i64`.
    pub fn emit_trips(self, b: &mut Builder) -> Value {
        let (start, limit, pace) = (b.sext(self.start), b.sext(self.limit), i64::from(self.step.abs()));
        let distance = if self.step > 0 { b.sub(limit, start) } else { b.sub(start, limit) };
        let distance = b.binary_const(Op::Max, distance, 0);
        let rounded_up = b.add_const(distance, pace - 1);
        divide(b, rounded_up, pace)
    }

    /// The counter after an `i64` number of iterations.
    pub fn emit_after(self, b: &mut Builder, iterations: Value) -> Value {
        let iterations = b.trunc(iterations);
        let distance = b.mul_const(iterations, self.step.into());
        b.add(distance, self.start)
    }

    fn emit_test(self, b: &mut Builder, counter: Value) -> Value {
        b.cmp(if self.step > 0 { Cond::Lt } else { Cond::Gt }, counter, self.limit)
    }
}

/// Divides an `i64` that is not negative.
fn divide(b: &mut Builder, dividend: Value, divisor: i64) -> Value {
    match divisor.count_ones() {
        1 => b.lshr_const(dividend, divisor.ilog2().into()),
        _ => b.binary_const(Op::Div, dividend, divisor),
    }
}

/// Rounds an `i64` that is not negative down to a multiple.
pub fn round_down(b: &mut Builder, value: Value, multiple: i64) -> Value {
    if multiple.count_ones() == 1 {
        return b.and_const(value, -multiple);
    }
    let quotient = divide(b, value, multiple);
    b.mul_const(quotient, multiple)
}

/// Makes `header`, which has the edges of a loop, count through a span with a new counter.
pub fn add_counter(f: &mut Function, [preheader, header, latch]: [Block; 3], body: Block, span: Span) -> Value {
    let counter = f.add_phi(header, Type::I32);
    let next = Builder::at_end(f, latch).add_const(counter, span.step.into());
    f.set_incoming(counter, preheader, span.start);
    f.set_incoming(counter, latch, next);
    set_test(f, header, body, counter, span);
    counter
}

pub fn set_test(f: &mut Function, header: Block, body: Block, counter: Value, span: Span) {
    let exit = *f.succs(header).iter().find(|&&succ| succ != body).expect("a header that leaves its loop");
    let test = span.emit_test(&mut Builder::at_end(f, header), counter);
    f.set_branch(header, test, body, exit);
}

/// Puts a new loop around the code from the edge that leaves `preheader` to the edge `leaving`.
/// Returns its header, latch and counter.
pub fn wrap(f: &mut Function, preheader: Block, leaving: (Block, Block), span: Span) -> (Block, Block, Value) {
    let header = f.split_edge(preheader, f.succs(preheader)[0]);
    let body = f.split_edge(header, f.succs(header)[0]);
    let latch = f.split_edge(leaving.0, leaving.1);
    let exit = f.split_edge(latch, leaving.1);
    let undecided = f.bool(true);
    f.set_branch(header, undecided, body, exit);
    f.set_jump(latch, header);
    (header, latch, add_counter(f, [preheader, header, latch], body, span))
}

/// Makes the axis the outermost loop of `scope`. The reductions of the scope may run through the axis.
pub fn move_outward(f: &mut Function, nest: &Nest, scope: &Loop, axis: &Axis) {
    carried::simplify_counters(f, nest, scope, axis);
    if axis.is(scope) {
        return;
    }
    let preheader = scope.preheader(f);
    let span = Span::of_range(&mut Builder::at_end(f, preheader), nest, axis.first());
    let (results, phis) = (carried::results(f, scope), f.phi_list(scope.header));
    let is_sum = |inst| axis.levels.iter().any(|level| is_phi_of(f, level, inst) && inst != level.counter);
    let is_handed_on = |phi: &&Value| f.users(**phi).any(is_sum);
    let sums: Vec<Value> = phis.iter().filter(is_handed_on).copied().collect();
    let (header, latch, counter) = wrap(f, preheader, scope.exits[0], span);
    for sum in sums {
        let total = f.add_phi(header, Type::I32);
        f.set_incoming(total, preheader, scope.initial(f, sum));
        f.set_incoming(total, latch, sum);
        f.set_incoming(sum, scope.preheader(f), total);
        results.iter().filter(|result| result.1 == sum).for_each(|result| f.set_arg(result.0, 0, total));
    }
    axis.levels.iter().for_each(|level| dissolve(f, level, counter));
}

fn is_phi_of(f: &Function, level: &Level, inst: Value) -> bool {
    f.op(inst) == Op::Phi && f.home(inst) == level.lp.header
}

/// Turns the loop into its body, run once for the given value of the counter.
fn dissolve(f: &mut Function, level: &Level, counter: Value) {
    let (lp, exit) = (&level.lp, level.counted.exit);
    for phi in f.phi_list(exit) {
        let value = f.arg(phi, 0);
        f.replace(phi, if is_phi_of(f, level, value) { lp.next(f, value) } else { value });
    }
    for phi in f.phi_list(lp.header) {
        f.replace(phi, if phi == level.counter { counter } else { lp.initial(f, phi) });
    }
    f.set_jump(lp.header, level.body);
    f.set_jump(lp.latch, exit);
}

/// Lets the level stop after a multiple of `chunk` iterations, and adds a copy that does the rest. It must leave no
/// results. Returns the header of the copy, unless there is sure to be no rest.
pub fn split_off_rest(f: &mut Function, level: &Level, chunk: usize) -> Option<Block> {
    let (lp, preheader) = (&level.lp, level.lp.preheader(f));
    let mut b = Builder::at_end(f, preheader);
    let span = Span::of_level(&mut b, level);
    let trips = span.emit_trips(&mut b);
    let whole = round_down(&mut b, trips, chunk as i64);
    if whole == trips {
        return None;
    }
    let cut = span.emit_after(&mut b, whole);
    let (copy, between) = (Region::capture(f, lp.blocks()).paste(f, Default::default()), f.add_block());
    f.redirect(lp.header, level.counted.exit, between);
    f.set_jump(between, copy.block(lp.header));
    f.set_incoming(copy.value(level.counter), between, cut);
    set_test(f, lp.header, level.body, level.counter, Span { limit: cut, ..span });
    Some(copy.block(lp.header))
}

/// Moves pure instructions out of the loops of a nest in which they do not vary.
pub fn hoist_invariants(f: &mut Function, loops: &[Loop], root: &Loop) {
    for lp in root.blocks().iter().rev().filter_map(|&block| find_loop(loops, block)) {
        for inst in lp.insts(f).collect::<Vec<_>>() {
            if f.op(inst).is_pure() && f.args(inst).iter().all(|&arg| lp.is_invariant(f, arg)) {
                f.move_to_end(inst, lp.preheader(f));
            }
        }
    }
}
