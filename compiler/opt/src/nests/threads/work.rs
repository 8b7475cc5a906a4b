//! Estimates of the work in a nest. They steer only whether and where it is cut.

use sysyc_ir::{Function, Op};

use crate::analysis::dependence::{Axis, Level, Nest, Polynomial};
use crate::nests::jam::Varying;

/// Taken for a loop that is not counted.
const UNKNOWN_TRIPS: i128 = 16;
const CALL_WORK: i128 = 100;
const DIVISION_WORK: i128 = 8;

/// The most iterations that the level may have, in values from outside the nest.
pub fn trips(nest: &Nest, level: &Level) -> Polynomial {
    nest.longest_span(level).map_or(Polynomial::constant(UNKNOWN_TRIPS), |span| span.plus(1))
}

/// The instructions that the nest runs, in values from outside of it.
pub fn estimate(f: &Function, nest: &Nest) -> Polynomial {
    let mut total = Polynomial::default();
    for lp in &nest.loops {
        let own = lp.insts(f).filter(|&inst| lp.forest.innermost(f.home(inst)) == Some(lp.id));
        let size = own.map(|inst| match f.op(inst) {
            Op::Call(_) => CALL_WORK,
            Op::Div | Op::Rem | Op::FDiv => DIVISION_WORK,
            Op::Phi | Op::Jump | Op::Index(_) => 0,
            _ => 1,
        });
        let mut work = Polynomial::constant(size.sum::<i128>());
        for outer in nest.loops.iter().filter(|outer| outer.contains(lp.header)) {
            let unknown = Polynomial::constant(UNKNOWN_TRIPS);
            let more = &work * &nest.level(outer.header).map_or(unknown, |level| trips(nest, level));
            work = if more.is_small() { more } else { work };
        }
        total = total + &work;
    }
    total
}

/// Whether an iteration's place along the axis, rather than its data, may decide how long it takes.
pub fn is_uneven(f: &Function, nest: &Nest, axis: &Axis) -> bool {
    axis.levels.iter().any(|level| {
        let varying = Varying::by_position(f, level);
        let steers = |block| !level.lp.is_innermost() && varying.contains(f.terminator(block));
        level.lp.blocks().iter().copied().any(steers) || nest.calls.iter().any(|&call| varying.contains(call))
    })
}
