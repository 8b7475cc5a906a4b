//! Ints as sums of multiples of values.
//!
//! All arithmetic is modulo 2^32, like the program's own, so no form needs a proof against overflow. That makes `Linear` the
//! form for questions of equality. Questions of order need true integers, and `Polynomial`.

use smallvec::SmallVec;
use sysyc_ir::{Builder, Function, Op, Value};

/// How many instructions one expression may be taken apart into.
const EXPANSION_BUDGET: u32 = 48;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Linear {
    /// Sorted by value, with no zero factor.
    pub terms: SmallVec<[(Value, i32); 3]>,
    pub constant: i32,
}

/// The form that is just this value.
pub fn symbol(value: Value) -> Linear {
    let mut form = Linear::default();
    form.add_term(value, 1);
    form
}

impl Linear {
    pub fn constant(constant: i32) -> Linear {
        Linear { terms: SmallVec::new(), constant }
    }

    /// Takes an `i32` apart through sums, differences and constant multiples.
    pub fn of(f: &Function, value: Value) -> Linear {
        Linear::expanding(f, value, |_| true)
    }

    /// Like `of`, but keeps as one term any instruction that `may_open` refuses.
    pub fn expanding(f: &Function, value: Value, may_open: impl Fn(Value) -> bool) -> Linear {
        let mut sum = Linear::default();
        let mut work: SmallVec<[(Value, i32); 8]> = smallvec::smallvec![(value, 1)];
        let mut budget = EXPANSION_BUDGET;
        while let Some((value, factor)) = work.pop() {
            let constant_operand = f.args(value).get(1).and_then(|&right| f.as_const(right));
            budget = budget.saturating_sub(1);
            match (f.op(value), constant_operand) {
                (Op::Const(bits), _) => sum.constant = sum.constant.wrapping_add(factor.wrapping_mul(bits as i32)),
                _ if budget == 0 || !may_open(value) => sum.add_term(value, factor),
                (Op::Add, _) => work.extend([(f.arg(value, 0), factor), (f.arg(value, 1), factor)]),
                (Op::Sub, _) => work.extend([(f.arg(value, 0), factor), (f.arg(value, 1), factor.wrapping_neg())]),
                (Op::Mul, Some(by)) => work.push((f.arg(value, 0), factor.wrapping_mul(by as i32))),
                (Op::Shl, Some(by)) => work.push((f.arg(value, 0), factor.wrapping_shl(by as u32))),
                _ => sum.add_term(value, factor),
            }
        }
        sum
    }

    pub fn as_constant(&self) -> Option<i32> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Zero if the value is not a term.
    pub fn factor(&self, value: Value) -> i32 {
        self.terms.iter().find(|term| term.0 == value).map_or(0, |term| term.1)
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.terms.iter().map(|term| term.0)
    }

    pub fn add_term(&mut self, value: Value, factor: i32) {
        match self.terms.binary_search_by_key(&value, |term| term.0) {
            Ok(at) if self.terms[at].1.wrapping_add(factor) == 0 => _ = self.terms.remove(at),
            Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(factor),
            Err(at) if factor != 0 => self.terms.insert(at, (value, factor)),
            Err(_) => {}
        }
    }

    /// This plus `factor` times `other`.
    pub fn plus(mut self, other: &Linear, factor: i32) -> Linear {
        for &(value, own) in &other.terms {
            self.add_term(value, own.wrapping_mul(factor));
        }
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        self
    }

    pub fn times(&self, factor: i32) -> Linear {
        Linear::default().plus(self, factor)
    }

    /// The same sum with each value replaced by another sum.
    pub fn substituted(&self, mut replacement: impl FnMut(Value) -> Linear) -> Linear {
        self.terms.iter().fold(Linear::constant(self.constant), |sum, &(value, by)| sum.plus(&replacement(value), by))
    }

    /// How far this lies above `other`, if that is a constant.
    pub fn distance_from(&self, other: &Linear) -> Option<i32> {
        (self.terms == other.terms).then(|| self.constant.wrapping_sub(other.constant))
    }

    /// Computes the sum.
    pub fn emit(&self, b: &mut Builder) -> Value {
        let (added, subtracted): (Vec<_>, Vec<_>) = self.terms.iter().partition(|term| term.1 > 0);
        let mut sum = None;
        for (value, factor) in added {
            let term = b.mul_const(value, factor.into());
            sum = Some(sum.map_or(term, |sum| b.add(sum, term)));
        }
        let mut sum = match sum {
            Some(sum) => b.add_const(sum, self.constant.into()),
            None => b.f.int(self.constant),
        };
        for (value, factor) in subtracted {
            let term = b.mul_const(value, -i64::from(factor));
            sum = b.sub(sum, term);
        }
        sum
    }
}
