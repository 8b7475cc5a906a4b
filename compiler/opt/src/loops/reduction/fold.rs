//! Int sums, products, minima, maxima and bitwise folds, also conditional ones. Their operations wrap and are
//! associative, so parts of the range can be folded apart. Float sums are not among them: those keep their order.
//!
//! Neither is `s = (s + x) % m` associative in general. It is while `s` and `x` are not negative and the addition does
//! not wrap, which whoever regroups it has to check.

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use crate::algebra::{Linear, add_residues};
use crate::edit::splat;
use crate::loops::Iteration;

#[derive(Clone)]
pub struct Fold {
    pub phi: Value,
    /// Associative and commutative.
    pub op: Op,
    pub modulus: Option<Value>,
    /// The phi, and all that depends on it.
    pub web: FxHashSet<Value>,
    /// The instructions that fold something in.
    pub steps: Vec<Value>,
    /// With a modulus: each remainder, and what has been added since the one before.
    pub terms: Vec<(Value, Linear)>,
}

impl Fold {
    /// The value may flow through merges and selects, and through one kind of operation, but nothing may look at it.
    pub fn of(f: &Function, iteration: Iteration, phi: Value) -> Option<Fold> {
        let web = iteration.dependents(f, phi);
        let (mut kind, mut steps, mut remainders) = (None, Vec::new(), Vec::new());
        for &link in web.iter().filter(|&&link| link != phi) {
            let is_linked: Vec<bool> = f.args(link).iter().map(|arg| web.contains(arg)).collect();
            let op = match (f.op(link), is_linked.as_slice()) {
                (Op::Phi, all) if iteration.is_merge(f, link) && !all.contains(&false) => continue,
                (Op::Select, [false, true, true]) => continue,
                (Op::Sub | Op::Rem, [true, false]) => Op::Add,
                (op, [true, false] | [false, true]) if op.is_associative() => op,
                _ => return None,
            };
            if f.op(link) == Op::Rem {
                remainders.push(link)
            } else {
                steps.push(link)
            }
            kind.replace(op).is_none_or(|other| other == op).then_some(())?;
        }
        let next = iteration.next(f, phi);
        let modulus = remainders.first().map(|&remainder| f.arg(remainder, 1));
        let mut fold = Fold { phi, op: kind?, modulus, web, steps, terms: Vec::new() };
        if let Some(modulus) = modulus {
            // Every sum must be reduced before it goes on.
            let goes_on =
                |&step: &Value| f.users(step).any(|user| !fold.steps.contains(&user) && !remainders.contains(&user));
            let is_same = remainders.iter().all(|&remainder| f.arg(remainder, 1) == modulus);
            (is_same && iteration.is_invariant(f, modulus) && !fold.steps.iter().any(goes_on)).then_some(())?;
            fold.terms = remainders.iter().map(|&it| Some((it, fold.term(f, it)?))).collect::<Option<_>>()?;
        }
        (matches!(f.ty(phi), Type::I1 | Type::I32) && fold.web.contains(&next)).then_some(fold)
    }

    fn term(&self, f: &Function, remainder: Value) -> Option<Linear> {
        let mut sum = Linear::expanding(f, f.arg(remainder, 0), |value| self.steps.contains(&value));
        let residue = sum.values().find(|value| self.web.contains(value) && !self.steps.contains(value))?;
        sum.add_term(residue, -1);
        let is_alone = !sum.values().any(|value| self.web.contains(&value));
        is_alone.then_some(sum)
    }

    /// Folds two partial results, scalars or vectors.
    pub fn emit_combined(&self, b: &mut Builder, x: Value, y: Value) -> Value {
        let Some(modulus) = self.modulus else { return b.binary(self.op, x, y) };
        let modulus = if b.f.ty(x).is_vector() { splat(b, modulus) } else { modulus };
        add_residues(b, x, y, modulus)
    }
}

/// Computes whether a term is negative, or so large that adding it to a residue may wrap.
pub fn emit_is_unfit(b: &mut Builder, term: Value, modulus: Value) -> Value {
    let greatest = b.f.int(i32::MAX);
    let room = b.sub(greatest, modulus);
    b.cmp(Cond::UGt, term, room)
}
