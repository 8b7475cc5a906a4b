//! Estimates of the work in a nest. They steer only whether and where it is cut.

use sysyc_ir::{Builder, Cond, Function, Machine, Op, Type, Value};

use crate::algebra::Polynomial;
use crate::analysis::Memory;
use crate::loops::{Access, Axis, Level, Loop, Nest, Varying, work};

/// Issue slots of work, below which handing work over, and moving its data between the caches, costs more than it saves.
pub const MIN_WORK: i128 = 16_000;
/// Amounts are cut off here, so that no product of two overflows.
pub const PLENTY: i64 = 1 << 30;
/// Taken for a loop that is not counted.
const UNKNOWN_TRIPS: i128 = 16;

/// The most iterations that the level may have, in values from outside the nest.
pub fn trips(nest: &Nest, level: &Level) -> Polynomial {
    nest.longest_span(level).map_or(Polynomial::constant(UNKNOWN_TRIPS), |span| span.plus(1))
}

/// An amount of work as a sum of products. Each factor and each product is cut off where its size no longer matters, so
/// that nothing overflows however heavy the nest is.
#[derive(Default)]
pub struct Amount {
    pub terms: Vec<Vec<Polynomial>>,
}

impl Amount {
    pub fn of(polynomial: Polynomial) -> Amount {
        Amount { terms: vec![vec![polynomial]] }
    }

    /// The issue slots that the nest takes, in values from outside of it.
    pub fn of_nest(f: &Function, nest: &Nest, machine: Machine) -> Amount {
        let mut terms = Vec::new();
        for lp in &nest.loops {
            let own = lp.insts(f).filter(|&inst| lp.forest.innermost(f.home(inst)) == Some(lp.id));
            let mut factors = vec![Polynomial::constant(work(f, own, machine))];
            for outer in nest.loops.iter().filter(|outer| outer.contains(lp.header)) {
                let level = nest.level(outer.header);
                factors.push(level.map_or(Polynomial::constant(UNKNOWN_TRIPS), |level| trips(nest, level)));
            }
            terms.push(factors);
        }
        Amount { terms }
    }

    /// Whether it is at least `threshold`, if that is known at compile time.
    pub fn reaches(&self, nest: &Nest, threshold: i128) -> Option<bool> {
        let total = |end: fn((i128, i128)) -> i128| -> i128 {
            let multiply =
                |product: i128, factor| (product * end(nest.bounds(factor)).clamp(0, threshold)).min(threshold);
            self.terms.iter().map(|factors| factors.iter().fold(1, multiply)).sum()
        };
        if total(|(least, _)| least) >= threshold {
            Some(true)
        } else if total(|(_, most)| most) < threshold {
            Some(false)
        } else {
            None
        }
    }

    /// Computes it as an `i64`, from one up to `PLENTY`. No factor counts as less than `least_factor`.
    pub fn emit(&self, b: &mut Builder, least_factor: i64) -> Value {
        let mut sum = b.f.constant(Type::I64, 0);
        for factors in &self.terms {
            let mut product = b.f.constant(Type::I64, 1);
            for factor in factors {
                let factor = factor.emit(b, Type::I64);
                let factor = b.binary_const(Op::Max, factor, least_factor);
                let factor = b.binary_const(Op::Min, factor, PLENTY);
                product = b.mul(product, factor);
                product = b.binary_const(Op::Min, product, PLENTY);
            }
            sum = b.add(sum, product);
        }
        let sum = b.binary_const(Op::Max, sum, 1);
        b.binary_const(Op::Min, sum, PLENTY)
    }

    /// Computes whether it is at least `threshold`.
    pub fn emit_reaches(&self, b: &mut Builder, threshold: i128) -> Value {
        let threshold = threshold as i64;
        let mut total = b.f.constant(Type::I64, 0);
        for factors in &self.terms {
            let mut product = b.f.constant(Type::I64, 1);
            for (at, factor) in factors.iter().enumerate() {
                let factor = factor.emit(b, Type::I64);
                let factor = b.binary_const(Op::Min, factor, threshold);
                // A threshold is below 2^15, so four factors fit.
                if at % 3 == 0 {
                    product = b.binary_const(Op::Min, product, threshold);
                }
                product = b.mul(product, factor);
            }
            total = b.add(total, product);
        }
        b.cmp_const(Cond::Gt, total, threshold - 1)
    }
}

/// The most issue slots that the nest can take. A loop that steps through an array of 32 words is short, whatever its
/// limit may hold.
pub fn most_work(f: &Function, nest: &Nest, memory: &Memory, machine: Machine) -> i128 {
    let most_trips = |lp: &Loop| {
        let Some(level) = nest.level(lp.header) else { return UNKNOWN_TRIPS };
        let room = |access: &Access| {
            let (stride, rest) = access.words.split(level.counter)?;
            let stride = stride.as_constant().filter(|&stride| stride != 0 && !nest.varies_in(&rest, lp))?;
            Some(i128::from(memory.object_words(f, access.root?)?) / (stride * i128::from(level.step)).abs() + 1)
        };
        let regular = nest.accesses.iter().filter(|access| lp.contains(access.block) && lp.always_runs(access.block));
        regular.filter_map(room).fold(nest.bounds(&trips(nest, level)).1.clamp(0, PLENTY.into()), i128::min)
    };
    let of_loop = |lp: &Loop| {
        let own = lp.insts(f).filter(|&inst| lp.forest.innermost(f.home(inst)) == Some(lp.id));
        let around = nest.loops.iter().filter(|outer| outer.contains(lp.header));
        around.fold(work(f, own, machine).into(), |all: i128, outer| (all * most_trips(outer)).min(PLENTY.into()))
    };
    nest.loops.iter().map(of_loop).sum()
}

/// Whether an iteration's place along the axis, rather than its data, may decide how long it takes.
pub fn is_uneven(f: &Function, nest: &Nest, axis: &Axis) -> bool {
    axis.levels.iter().any(|level| {
        let varying = Varying::by_position(f, level);
        let steers = |block| !level.lp.is_innermost() && varying.contains(f.terminator(block));
        level.lp.blocks().iter().copied().any(steers) || nest.calls.iter().any(|&call| varying.contains(call))
    })
}
