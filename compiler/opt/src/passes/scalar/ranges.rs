//! Acts on value ranges: decides comparisons, and drops the sign handling of values that are never negative.

use sysyc_ir::{Block, Builder, Cond, Function, Op, Type, Value};

use crate::Context;
use crate::algebra::Interval;
use crate::analysis::Ranges;
use crate::loops::value_ranges;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let ranges = value_ranges(f);
    // A replacement is right where the old value was, but it has no range; so decide everything first.
    let mut replacements = Vec::new();
    for inst in f.all_insts().collect::<Vec<_>>() {
        if (f.op(inst).is_pure() || f.op(inst) == Op::Phi) && matches!(f.ty(inst), Type::I1 | Type::I32 | Type::I64) {
            replacements.extend(simpler(f, &ranges, inst).map(|value| (inst, value)));
        }
    }
    let mut changed = !replacements.is_empty();
    for block in f.blocks().collect::<Vec<_>>() {
        changed |= decide_branch(f, &ranges, block);
    }
    for (inst, value) in replacements {
        f.replace_uses(inst, value);
    }
    changed
}

/// A comparison made further up may be decided where it is branched on.
fn decide_branch(f: &mut Function, ranges: &Ranges, block: Block) -> bool {
    let Some((condition, ..)) = f.branch(block) else { return false };
    let Some(truth) = outcome(f, ranges, condition, block) else { return false };
    let truth = f.bool(truth);
    f.set_arg(f.terminator(block), 0, truth);
    true
}

fn outcome(f: &Function, ranges: &Ranges, condition: Value, block: Block) -> Option<bool> {
    let (Op::Cmp(cond), &[x, y]) = (f.op(condition), f.args(condition)) else { return None };
    ranges.compare(f, cond, x, y, block)
}

fn simpler(f: &mut Function, ranges: &Ranges, inst: Value) -> Option<Value> {
    let (op, ty, block) = (f.op(inst), f.ty(inst), f.home(inst));
    if let Some(constant) = ranges.of(f, inst).as_constant().or_else(|| outcome(f, ranges, inst, block).map(i64::from))
    {
        return Some(f.constant(ty, constant));
    }
    let (x, y) = (*f.args(inst).first().filter(|_| op != Op::Phi)?, *f.args(inst).last()?);
    let [dividend, divisor] = [x, y].map(|operand| ranges.at(f, operand, block));
    let is_ordered = |cond| ranges.compare(f, cond, x, y, block) == Some(true);
    let power = f.as_const(y).filter(|&c| c > 0 && c.count_ones() == 1 && dividend.is_non_negative());
    let is_small = |x: Interval| divisor.lo > 0 && x.is_within(1 - divisor.lo, divisor.lo - 1);
    Some(match op {
        Op::Min | Op::Max if is_ordered(Cond::Le) => [x, y][usize::from(op == Op::Max)],
        Op::Min | Op::Max if is_ordered(Cond::Ge) => [y, x][usize::from(op == Op::Max)],
        Op::Abs if dividend.is_non_negative() => x,
        Op::Rem if is_small(dividend) || (dividend.is_non_negative() && is_ordered(Cond::Lt)) => x,
        Op::Div => {
            let power =
                power.or_else(|| f.as_const(y).filter(|&divisor| is_tested_multiple(f, ranges, x, divisor, block)))?;
            Builder::before(f, inst).ashr_const(x, power.ilog2().into())
        }
        Op::Rem => Builder::before(f, inst).and_const(x, power? - 1),
        // The sign bit in a test of `x % 2^k`.
        Op::And if ty == Type::I32 && dividend.is_non_negative() => {
            let mask = f.as_const(y).filter(|&mask| mask < 0 && mask & 1 << 30 == 0)?;
            Builder::before(f, inst).and_const(x, mask & i64::from(i32::MAX))
        }
        _ => return None,
    })
}

/// Whether the block is reached only if the value's low bits are zero, as under `if (n % 2 == 0)`.
fn is_tested_multiple(f: &Function, ranges: &Ranges, value: Value, power: i64, block: Block) -> bool {
    let covers = |test: Value| f.as_binary_const(test, Op::And).is_some_and(|(_, mask)| (power - 1) & !mask == 0);
    let is_zero =
        |test: Value| ranges.is_computed_by(f, test, block) && ranges.at(f, test, block).as_constant() == Some(0);
    power > 0 && power.count_ones() == 1 && f.users(value).take(16).any(|user| covers(user) && is_zero(user))
}
