//! Passes that reshape iteration spaces: they cut a loop's range into pieces, or join the ranges of several loops.
//! All work on top-tested loops.

pub mod collapse;
pub mod fill;
pub mod fuse;
pub mod interleave;
mod perfect;
pub mod split;
pub mod steps;

use sysyc_ir::{Builder, Cond, Function, Op, Value};

use crate::analysis::dependence::Level;

/// Makes a loop run until its counter reaches `limit`, which is available ahead of it.
fn set_limit(f: &mut Function, level: &Level, limit: Value) {
    let test = Builder::at_end(f, level.lp.header).cmp(short_of(level), level.counter, limit);
    f.set_branch(level.lp.header, test, level.body, level.counted.exit);
}

/// How the counter compares to a limit that it has not reached.
fn short_of(level: &Level) -> Cond {
    if level.step > 0 { Cond::Lt } else { Cond::Gt }
}

/// Computes whichever of two values the counter reaches last.
fn emit_later(b: &mut Builder, level: &Level, x: Value, y: Value) -> Value {
    b.binary(if level.step > 0 { Op::Max } else { Op::Min }, x, y)
}

/// Computes whichever of two values the counter reaches first.
fn emit_earlier(b: &mut Builder, level: &Level, x: Value, y: Value) -> Value {
    b.binary(if level.step > 0 { Op::Min } else { Op::Max }, x, y)
}

/// Computes the counter's last value ahead of the loop, so that code after the loop no longer needs the loop for it.
fn detach_final_counter(f: &mut Function, level: &Level) {
    if !level.counted.is_exact || level.step.abs() != 1 {
        return;
    }
    let (header, preheader, start) = (level.lp.header, level.lp.preheader(f), level.start(f));
    for phi in f.phi_list(level.counted.exit) {
        if f.incoming(phi, header) == level.counter {
            let b = &mut Builder::at_end(f, preheader);
            let limit = level.emit_limit(b);
            let last = emit_later(b, level, start, limit);
            f.set_incoming(phi, header, last);
        }
    }
}
