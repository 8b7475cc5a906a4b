//! Puts a sum modulo m together from its parts.
//!
//! If no addition wraps, the parts give the right residue. But a remainder has the sign of its dividend, so after a
//! negative term the sum may be that residue or m less, and which it is depends on the order of the terms. Two runs
//! that start m apart meet as soon as either crosses zero, and then stay together. So the last iterations are run again
//! from both values that the sum may have had there. If the two runs meet, they end where the whole loop would.

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use crate::algebra::add_residues;
use crate::edit::Mapping;
use crate::loops::{Fold, Loop, emit_is_unfit};

pub struct ModularSum {
    pub phi: Value,
    modulus: Value,
    /// What the whole loop starts it at, which must be a residue.
    initial: Value,
    /// Stands for what one part starts it at.
    pub start: Value,
    /// Phis for the least and the greatest term.
    pub extremes: [Value; 2],
}

/// What the parts give together.
pub struct Total {
    pub residue: Value,
    /// The residue is not known to be the sum.
    pub has_negative_term: Value,
    pub may_have_wrapped: Value,
}

impl ModularSum {
    /// Readies the loop to run a part.
    pub fn new(f: &mut Function, lp: &Loop, fold: &Fold) -> Option<ModularSum> {
        let (phi, modulus) = (fold.phi, fold.modulus?);
        let (initial, start) = (lp.initial(f, phi), f.create(Op::Unset, Type::I32, &[]));
        f.set_incoming(phi, lp.preheader(f), start);
        Some(ModularSum { phi, modulus, initial, start, extremes: fold.add_extremes(f, lp) })
    }

    /// From the outputs of parts that started at zero.
    pub fn emit_total(&self, b: &mut Builder, parts: &[Mapping]) -> Total {
        let (mut residue, mut least, mut greatest) = (self.initial, b.f.int(0), b.f.int(0));
        for part in parts {
            residue = self.emit_plus(b, residue, part.value(self.phi));
            least = b.binary(Op::Min, least, part.value(self.extremes[0]));
            greatest = b.binary(Op::Max, greatest, part.value(self.extremes[1]));
        }
        let [falls_far, rises_far] = [b.neg(least), greatest].map(|size| emit_is_unfit(b, size, self.modulus));
        Total {
            residue,
            has_negative_term: b.cmp_const(Cond::Lt, least, 0),
            may_have_wrapped: b.or(falls_far, rises_far),
        }
    }

    /// The two values that the sum may have had ahead of the last iterations, from what those give by themselves.
    pub fn emit_candidates(&self, b: &mut Builder, total: &Total, tail: &Mapping) -> [Value; 2] {
        let undone = b.neg(tail.value(self.phi));
        let residue = self.emit_plus(b, total.residue, undone);
        [residue, b.sub(residue, self.modulus)]
    }

    /// The sum, and whether it is still not known, after the last iterations have run from both candidates.
    pub fn emit_settled(&self, b: &mut Builder, total: &Total, runs: &[Mapping]) -> (Value, Value) {
        let (one, other) = (runs[0].value(self.phi), runs[1].value(self.phi));
        let differ = b.cmp(Cond::Ne, one, other);
        (b.select(total.has_negative_term, one, total.residue), b.and(total.has_negative_term, differ))
    }

    /// Adds a remainder of either sign to a residue.
    fn emit_plus(&self, b: &mut Builder, residue: Value, remainder: Value) -> Value {
        let (is_negative, raised) = (b.cmp_const(Cond::Lt, remainder, 0), b.add(remainder, self.modulus));
        let other = b.select(is_negative, raised, remainder);
        add_residues(b, residue, other, self.modulus)
    }
}
