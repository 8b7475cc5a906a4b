//! Int sums, products, minima, maxima and bitwise folds, also conditional ones. Their operations wrap and are
//! associative, so each lane can fold its own share. Float sums are not among them: those keep their order.

use sysyc_ir::{Builder, Function, LANES, Op, Reduction, Type, Value};

use super::body::{Body, dependents};
use super::modular;
use super::widen::{shuffle, splat, unpack};

#[derive(Clone, Copy)]
pub struct Fold {
    op: Op,
    /// For a sum of residues.
    pub modulus: Option<Value>,
}

impl Fold {
    /// Recognizes a phi that only goes, through one kind of operation and through selects, into its next value.
    pub fn of(f: &Function, body: &Body, phi: Value) -> Option<Fold> {
        let chain = dependents(f, phi);
        if !chain.contains(&f.arg(phi, 0)) || body.exit.is_some_and(|exit| chain.contains(&exit)) {
            return None;
        }
        let mut kind = None;
        for &link in chain.iter().filter(|&&link| link != phi) {
            let linked: Vec<bool> = f.args(link).iter().map(|arg| chain.contains(arg)).collect();
            let op = match (f.op(link), linked.as_slice()) {
                (Op::Select, [false, true, true]) => continue,

                (Op::Sub, [true, false]) => Op::Add,
                (op, [true, false] | [false, true]) if op.is_associative() => op,
                _ => return None,
            };
            if *kind.get_or_insert(op) != op {
                return None;
            }
        }
        kind.filter(|_| matches!(f.ty(phi), Type::I1 | Type::I32)).map(|op| Fold { op, modulus: None })
    }

    pub fn modulo(modulus: Value) -> Fold {
        Fold { op: Op::Add, modulus: Some(modulus) }
    }

    fn combine(self, b: &mut Builder, x: Value, y: Value) -> Value {
        let Some(modulus) = self.modulus else { return b.binary(self.op, x, y) };
        let modulus = if b.f.ty(x).is_vector() { splat(b, modulus) } else { modulus };
        modular::add(b, x, y, modulus)
    }

    /// What an accumulator starts from.
    pub fn identity(self, b: &mut Builder, initial: Value) -> Value {
        match self.op {
            Op::Add | Op::Xor => b.f.constant(Type::V4I32, 0),
            Op::Mul => b.f.constant(Type::V4I32, 1),
            _ => splat(b, initial),
        }
    }

    /// The scalar result.
    pub fn finish(self, b: &mut Builder, initial: Value, accumulators: &[Value]) -> Value {
        let mut all = accumulators.to_vec();
        while all.len() > 1 {
            all = all.chunks(2).map(|pair| self.combine(b, pair[0], pair[1])).collect();
        }
        let folded = match Reduction::ALL.iter().find(|how| how.op() == self.op && self.modulus.is_none()) {
            Some(&how) => b.emit(Op::Reduce(how), Type::I32, &all),
            None => {
                let lanes = halvings().fold(all[0], |vector, by| {
                    let turned = rotate(b, vector, by);
                    self.combine(b, vector, turned)
                });
                unpack(b, lanes, 0, b.f.ty(initial))
            }
        };
        if matches!(self.op, Op::Add | Op::Xor | Op::Mul) { self.combine(b, initial, folded) } else { folded }
    }
}

/// Rewrites `c ? s + x : s` as `s + (c ? x : 0)`, which takes the select out of the chain.
pub fn mask_addends(f: &mut Function, body: &Body) {
    for select in f.inst_list(body.block) {
        let (Op::Select, &[condition, if_true, if_false]) = (f.op(select), f.args(select)) else { continue };
        for (sum, kept) in [(if_true, if_false), (if_false, if_true)] {
            let op = f.op(sum);
            let addend = match (op, f.args(sum)) {
                (Op::Add | Op::Sub, &[x, y]) if x == kept => y,
                (Op::Add, &[x, y]) if y == kept => x,
                _ => continue,
            };
            if !body.contains(f, sum) || !f.has_one_use(sum) {
                continue;
            }
            let b = &mut Builder::before(f, select);
            let zero = b.f.constant(b.f.ty(sum), 0);
            let masked = match sum == if_true {
                true if addend == b.f.int(1) => b.zext(condition),
                true => b.select(condition, addend, zero),
                false => b.select(condition, zero, addend),
            };
            f.rewrite(select, op, &[kept, masked]);
            f.remove(sum);
            break;
        }
    }
}

/// Rotating by each of these in turn, and combining, brings all lanes together.
pub fn halvings() -> impl Iterator<Item = usize> {
    (0..LANES.ilog2()).rev().map(|level| 1 << level)
}

pub fn rotate(b: &mut Builder, vector: Value, by: usize) -> Value {
    shuffle(b, vector, vector, |lane| lane + by)
}
