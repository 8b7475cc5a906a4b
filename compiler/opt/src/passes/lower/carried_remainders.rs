//! Shortens the recurrence of a hash, a congruential generator or a long division from three products to two.
//!
//! With `F = 2^64 / m`, the remainder of `x` is the upper half of `(x * F mod 2^64) * m`; see `LongReciprocal`. The
//! product with `F` distributes, so the factor can be folded into it ahead of the loop:
//!
//! ```text
//! loop { h = (h * k + c) % m }      =>      K = k * F;  loop { h = high((h * K + c * F) * m) }
//! ```
//!
//! That holds if `h * k + c` is not negative and does not wrap. Unless ranges show it, a test beside the chain does.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Builder, Cond, Function, Op, Type, Value};

use super::remainders::take_shortcut;
use crate::Context;
use crate::algebra::{Interval, LongReciprocal};
use crate::analysis::Memory;
use crate::analysis::Ranges;
use crate::loops::{Loop, MAX_RECIPROCALS_IN_RECURSION, may_recurse_deeply, recurrence_time, value_ranges, work};

/// The remainder of `residue * factor + addend`.
struct Recurrence {
    preheader: Block,
    rem: Value,
    residue: Value,
    factor: Value,
    addend: Option<Value>,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let machine = cx.machine();
    // Where short products are cheap, three of them are as fast as two long ones.
    if machine.widening_multiply || !f.all_insts().any(|inst| f.op(inst) == Op::Rem) {
        return false;
    }
    let mut found = Vec::new();
    for lp in Loop::innermost(f).into_iter().filter(|lp| !f.hints(lp.header).remainder) {
        let mut recurrences: Vec<_> = f.phis(lp.header).filter_map(|phi| Recurrence::of(f, &lp, phi)).collect();
        // Two variables may both take one remainder, which can be replaced only once.
        let mut seen = FxHashSet::default();
        recurrences.retain(|recurrence| seen.insert(recurrence.rem));
        let usual = || lp.insts(f).filter(|&inst| lp.always_runs(f.home(inst)));
        let waits = || work(f, usual(), machine) < machine.issue_width * recurrence_time(f, &lp, machine);
        if !recurrences.is_empty() && (cx.options.minimum_thresholds || waits()) {
            found.extend(recurrences);
        }
    }
    let is_crowded = found.len() > MAX_RECIPROCALS_IN_RECURSION;
    if found.is_empty() || (is_crowded && may_recurse_deeply(f, memory.id, &memory.effects.calls)) {
        return false;
    }
    let ranges = value_ranges(f);
    // One recurrence may feed another, so nothing is replaced until all have been read.
    let shortcuts: Vec<_> = found.iter().map(|recurrence| recurrence.emit_shortcut(f, &ranges)).collect();
    for (recurrence, (short, is_right)) in found.iter().zip(shortcuts) {
        cx.applied(f.line(recurrence.rem), "the factor is folded into the reciprocal of the modulus");
        take_shortcut(f, recurrence.rem, short, is_right);
    }
    true
}

impl Recurrence {
    fn of(f: &Function, lp: &Loop, residue: Value) -> Option<Recurrence> {
        let rem = lp.next(f, residue);
        let (x, modulus) = f.as_binary(rem, Op::Rem).filter(|_| f.ty(rem) == Type::I32)?;
        let is_shift = f.as_const(modulus).is_some_and(|it| it.unsigned_abs().count_ones() <= 1);
        if lp.is_invariant(f, rem) || !lp.is_invariant(f, modulus) || is_shift {
            return None;
        }
        let splits = f.as_binary(x, Op::Add).map_or([(x, None); 2], |(a, b)| [(a, Some(b)), (b, Some(a))]);
        splits.into_iter().find_map(|(product, addend)| {
            let (a, b) = f.as_binary(product, Op::Mul)?;
            let factor = [(a, b), (b, a)].into_iter().find(|pair| pair.0 == residue)?.1;
            // A dividend that often wraps would often fail the test.
            let greatest = f.as_const(factor).zip(f.as_const(modulus)).map_or(0, |(k, m)| k * (m.abs() - 1));
            let is_tame = (0..=i32::MAX.into()).contains(&greatest);
            (lp.is_invariant(f, factor) && is_tame).then_some(Recurrence {
                preheader: lp.preheader(f),
                rem,
                residue,
                factor,
                addend,
            })
        })
    }

    fn always_fits(&self, f: &Function, ranges: &Ranges) -> bool {
        let range = |value| Some(ranges.at(f, value, f.home(self.rem))).filter(|range| !range.is_empty());
        let dividend = || {
            let product = Interval::without_wrapping(Op::Mul, Type::I32, range(self.residue)?, range(self.factor)?)?;
            self.addend.map_or(Some(product), |it| Interval::without_wrapping(Op::Add, Type::I32, product, range(it)?))
        };
        dividend().is_some_and(Interval::is_non_negative)
    }

    /// The remainder, and the test that it rests on, if it needs one.
    fn emit_shortcut(&self, f: &mut Function, ranges: &Ranges) -> (Value, Option<Value>) {
        let (always_fits, modulus) = (self.always_fits(f, ranges), f.arg(self.rem, 1));
        let addend = self.addend.unwrap_or_else(|| f.int(0));
        let b = &mut Builder::at_end(f, self.preheader);
        let (reciprocal, factor) = (LongReciprocal::emit(b, modulus), b.sext(self.factor));
        let folded_factor = b.mul(factor, reciprocal.fraction);

        let b = &mut Builder::before(f, self.rem);
        let (residue, addend) = (b.sext(self.residue), b.sext(addend));
        let (scaled, shifted) = (b.mul(residue, folded_factor), b.mul(addend, reciprocal.fraction));
        let after_point = b.add(scaled, shifted);
        let short = reciprocal.remainder_of(b, after_point);
        if always_fits {
            return (short, None);
        }
        let product = b.mul(residue, factor);
        let exact = b.add(product, addend);
        (short, Some(b.cmp_const(Cond::ULt, exact, 1 << 31)))
    }
}
