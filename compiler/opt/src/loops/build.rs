//! Builds counted loops, and takes loops apart. Nothing here checks legality.

use sysyc_ir::{Block, BlockHints, Builder, Cond, Function, Op, Type, Value};

use crate::algebra::Linear;
use crate::edit::Region;
use crate::loops::{AllLoops, Level, Loop, Nest, emit_is_short, emit_trip_count};

/// The values of a counter: from `start`, up or down to `limit`, which is left out.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: Value,
    pub limit: Value,
    pub step: i32,
}

impl Span {
    /// Computes it ahead of any loop in which the level's range does not vary.
    pub fn of_range(b: &mut Builder, nest: &Nest, level: &Level) -> Span {
        let (low, high) = nest.counter_range(level);
        let (first, last) = if level.step > 0 { (low, high) } else { (high, low) };
        let limit = last.clone().plus(level.step.signum());
        Span { start: first.emit(b, Type::I32), limit: limit.emit(b, Type::I32), step: level.step }
    }

    /// As an `i64`.
    pub fn emit_trips(self, b: &mut Builder) -> Value {
        let cond = if self.step > 0 { Cond::Lt } else { Cond::Gt };
        emit_trip_count(b, Type::I64, (self.start, cond, self.limit), &Linear::constant(self.step), false)
    }
}

/// A top-tested loop that is being written. `body` and `exit` start out empty, and without terminators.
pub struct NewLoop {
    pub header: Block,
    pub body: Block,
    pub exit: Block,
    pub counter: Value,
    step: i32,
}

impl NewLoop {
    /// Makes `preheader` jump to a loop through the span.
    pub fn open(f: &mut Function, preheader: Block, span: Span) -> NewLoop {
        let [header, body, exit] = [(); 3].map(|()| f.add_block());
        f.set_jump(preheader, header);
        let counter = f.add_phi_with(header, Type::I32, &[span.start]);
        let goes_on = emit_is_short(&mut Builder::at_end(f, header), counter, span.step, span.limit);
        f.set_branch(header, goes_on, body, exit);
        NewLoop { header, body, exit, counter, step: span.step }
    }

    /// Makes the block in which the body ends go round again.
    pub fn close(&self, f: &mut Function, latch: Block) {
        let next = Builder::at_end(f, latch).add_const(self.counter, self.step.into());
        f.set_jump(latch, self.header);
        f.set_incoming(self.counter, latch, next);
    }
}

impl Loop {
    /// Puts copies of the first iterations ahead of the loop. Each keeps its exits.
    pub fn peel(&self, f: &mut Function, iterations: u32) {
        let (phis, region) = (f.phi_list(self.header), Region::capture(f, self.blocks()));
        let nexts: Vec<Value> = phis.iter().map(|&phi| self.next(f, phi)).collect();
        let mut values: Vec<Value> = phis.iter().map(|&phi| self.initial(f, phi)).collect();
        let mut edge = (self.preheader(f), self.header);
        for _ in 0..iterations {
            let copy = region.paste(f, phis.iter().copied().zip(values).collect());
            f.redirect(edge.0, edge.1, copy.block(self.header));
            *f.hints_mut(copy.block(self.header)) =
                BlockHints { odds: f.hints(self.header).odds, ..Default::default() };
            values = nexts.iter().map(|&next| copy.value(next)).collect();
            edge = (copy.block(self.latch), copy.block(self.header));
        }
        f.redirect(edge.0, edge.1, self.header);
        phis.iter().zip(values).for_each(|(&phi, value)| f.set_incoming(phi, edge.0, value));
    }
}

/// A loop over strips of another loop's iterations.
pub struct Strips {
    pub outer: NewLoop,
    /// The counter's first value in a strip, and the strip's iterations. Both are computed in the outer loop's body.
    pub first: Value,
    pub count: Value,
}

impl Level {
    /// Puts a loop of so many turns around this one, whose exit becomes its latch. Phis are left to the caller.
    pub fn repeat(&self, f: &mut Function, turns: Value) -> NewLoop {
        let (preheader, exit) = (self.lp.preheader(f), self.counted.exit);
        let (entry, rest) = (f.split_edge(preheader, self.lp.header), f.split_block(f.first_non_phi(exit)));
        let span = Span { start: f.int(0), limit: turns, step: 1 };
        let outer = NewLoop::open(f, preheader, span);
        f.set_jump(outer.body, entry);
        outer.close(f, exit);
        f.set_jump(outer.exit, rest);
        outer
    }

    /// Whether it steps by one through an exact count, and leaves nothing behind but the values that it carries.
    pub fn can_strip_mine(&self, f: &Function) -> bool {
        self.step.abs() == 1
            && self.counted.is_exact
            && self.has_one_exit()
            && f.phis(self.counted.exit).all(|result| self.lp.carries(f, f.arg(result, 0)))
    }

    /// Cuts the loop into strips of `length` iterations, of which the last may be shorter.
    ///
    /// ```text
    /// for i in 0..n { ... }      =>      for first in (0..n).step_by(length) {
    ///                                        for i in first..min(n, first + length) { ... } }
    /// ```
    pub fn strip_mine(&self, f: &mut Function, length: i64) -> Strips {
        assert!(self.can_strip_mine(f) && length > 2, "the number of strips must fit an int");
        let (lp, exit, preheader, start) = (&self.lp, self.counted.exit, self.lp.preheader(f), self.start(f));
        let b = &mut Builder::at_end(f, preheader);
        let trips = self.emit_trips(b);
        let rounded_up = b.add_const(trips, length - 1);
        let strips = b.binary_const(Op::Div, rounded_up, length);
        let strips = b.trunc(strips);
        let outer = self.repeat(f, strips);

        let b = &mut Builder::at_end(f, outer.body);
        let strip = b.sext(outer.counter);
        let done = b.mul_const(strip, length);
        let left = b.sub(trips, done);
        let count = b.binary_const(Op::Min, left, length);
        let count = b.trunc(count);
        let [skipped, steps] =
            [(outer.counter, length), (count, 1)].map(|(x, by)| b.mul_const(x, by * i64::from(self.step)));
        let first = b.add(start, skipped);
        let limit = b.add(first, steps);

        for phi in f.phi_list(lp.header) {
            let (carried, is_counter) = (f.add_phi(outer.header, f.ty(phi)), phi == self.counter);
            f.set_incoming(carried, preheader, lp.initial(f, phi));
            f.set_incoming(carried, exit, if is_counter { limit } else { phi });
            f.set_incoming(phi, lp.preheader(f), if is_counter { first } else { carried });
            let results: Vec<Value> = f.phis(exit).filter(|&result| f.arg(result, 0) == phi).collect();
            results.into_iter().for_each(|result| f.replace(result, carried));
        }
        self.set_limit(f, limit);
        Strips { outer, first, count }
    }

    /// Turns the loop into its body, run once for the given value of the counter.
    pub fn dissolve(&self, f: &mut Function, counter: Value) {
        let (lp, exit) = (&self.lp, self.counted.exit);
        for phi in f.phi_list(exit) {
            let value = f.arg(phi, 0);
            f.replace(phi, if lp.carries(f, value) { lp.next(f, value) } else { value });
        }
        for phi in f.phi_list(lp.header) {
            f.replace(phi, if phi == self.counter { counter } else { lp.initial(f, phi) });
        }
        f.set_jump(lp.header, self.body);
        f.set_jump(lp.latch, exit);
    }
}

/// Moves pure instructions out of the loops of a nest in which they do not vary.
pub fn hoist_invariants(f: &mut Function, loops: &AllLoops, root: &Loop) {
    for lp in root.headers().rev().filter_map(|header| loops.headed_by(header)) {
        for inst in lp.insts(f).collect::<Vec<_>>() {
            if f.op(inst).is_pure() && f.args(inst).iter().all(|&arg| lp.is_invariant(f, arg)) {
                f.move_to_end(inst, lp.preheader(f));
            }
        }
    }
}
