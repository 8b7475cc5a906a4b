//! Writes each address as a linear form, from which [`Memory`] gets its pointer, offset and stride.
//!
//! A phi that steps by a constant is an induction variable: `start + step * n`, where `n` counts the iterations of its
//! loop. So with `p = phi(a, p + 4)` and `i = phi(0, i + 1)`, the addresses `p + 8` and `a + 4 * i` both become
//! `a + 4 * n` plus a constant. They are eight bytes apart, and have a stride of four.
//!
//! All of it is modulo 2^32. There, widening and truncating change nothing, and nothing can overflow. It is enough,
//! since two addresses whose low halves are apart are apart.

use crate::mir::{Memory, Object};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use sysyc_ir::{Block, Function, Op, Type, Value};

/// How many operations to look through, and how many terms a form may have. Beyond either, a value stands for itself.
const MAX_DEPTH: u32 = 16;
const MAX_TERMS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Variable {
    Value(Value),
    /// How often the loop with this header has gone round since it was entered.
    Iterations(Block),
}

/// Variables in ascending order, each with a factor other than zero.
type Terms = SmallVec<[(Variable, i32); 3]>;

#[derive(Clone, Default)]
struct Linear {
    terms: Terms,
    constant: i32,
}

impl Linear {
    fn of(variable: Variable) -> Linear {
        Linear { terms: smallvec![(variable, 1)], constant: 0 }
    }

    /// `self + factor * other`.
    fn plus(mut self, factor: i32, other: &Linear) -> Linear {
        self.constant = self.constant.wrapping_add(factor.wrapping_mul(other.constant));
        for &(variable, times) in &other.terms {
            let times = factor.wrapping_mul(times);
            match self.terms.binary_search_by_key(&variable, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(times),
                Err(at) => self.terms.insert(at, (variable, times)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

pub struct Addresses<'a> {
    f: &'a Function,
    forms: FxHashMap<Value, Linear>,
    /// A number for each sum of terms that an address has had.
    pointers: FxHashMap<Terms, u32>,
}

impl<'a> Addresses<'a> {
    pub fn new(f: &'a Function) -> Addresses<'a> {
        Addresses { f, forms: FxHashMap::default(), pointers: FxHashMap::default() }
    }

    /// What is known of an access in `block` to `address`, which lies in `object`.
    pub fn memory(&mut self, object: Object, address: Value, block: Block) -> Memory {
        let Linear { terms, constant } = self.form(address, MAX_DEPTH);
        let stride = self.stride(&terms, block);
        let unused = self.pointers.len() as u32;
        Memory { object, pointer: *self.pointers.entry(terms).or_insert(unused), offset: constant.into(), stride }
    }

    /// The factor of the innermost loop's iterations, if no other term changes in that loop.
    fn stride(&self, terms: &Terms, block: Block) -> Option<i32> {
        let loops = self.f.loops();
        let id = loops.innermost(block)?;
        let mut stride = 0;
        for &(variable, factor) in terms {
            match variable {
                Variable::Iterations(header) if header == loops.header(id) => stride = factor,
                Variable::Iterations(header) if loops.contains(id, header) => return None,
                Variable::Value(value) if loops.defines(self.f, id, value) => return None,
                _ => {}
            }
        }
        Some(stride)
    }

    fn form(&mut self, value: Value, depth: u32) -> Linear {
        if let Some(known) = self.forms.get(&value) {
            return known.clone();
        }
        let itself = Linear::of(Variable::Value(value));
        if depth == 0 || !matches!(self.f.ty(value), Type::I32 | Type::I64 | Type::Ptr) {
            return itself;
        }
        let form = self.look_through(value, depth - 1).filter(|form| form.terms.len() <= MAX_TERMS).unwrap_or(itself);
        self.forms.insert(value, form.clone());
        form
    }

    /// The form of a value in terms of its operands, if its operation is linear.
    fn look_through(&mut self, value: Value, depth: u32) -> Option<Linear> {
        let f = self.f;
        let mut operand = |index: usize| self.form(f.arg(value, index), depth);
        Some(match f.op(value) {
            Op::Const(bits) => Linear { terms: Terms::new(), constant: bits as i32 },
            Op::Add | Op::PtrAdd => operand(0).plus(1, &operand(1)),
            Op::Sub => operand(0).plus(-1, &operand(1)),
            Op::Mul => Linear::default().plus(f.as_const(f.arg(value, 1))? as i32, &operand(0)),
            Op::Shl => {
                let amount = f.as_const(f.arg(value, 1))? & i64::from(f.ty(value).bits() - 1);
                Linear::default().plus((1_u64 << amount) as i32, &operand(0))
            }
            Op::SExt | Op::ZExt | Op::Trunc => operand(0),
            Op::Phi => {
                let (start, step) = induction(f, value)?;
                self.form(start, depth).plus(step, &Linear::of(Variable::Iterations(f.home(value))))
            }
            _ => return None,
        })
    }
}

/// The start and the step of a phi of a loop's header, if each iteration adds the same constant to it.
fn induction(f: &Function, phi: Value) -> Option<(Value, i32)> {
    let (loops, header) = (f.loops(), f.home(phi));
    let id = loops.headed_by(header)?;
    let &[first, second] = f.preds(header) else { return None };
    let (entry, latch) = if loops.contains(id, first) { (second, first) } else { (first, second) };
    let (mut next, mut step) = (f.incoming(phi, latch), 0_i32);
    for _ in 0..MAX_DEPTH {
        if next == phi {
            return Some((f.incoming(phi, entry), step));
        }
        let sign = match f.op(next) {
            Op::Add | Op::PtrAdd => 1,
            Op::Sub => -1,
            _ => return None,
        };
        step = step.wrapping_add((f.as_const(f.arg(next, 1))? as i32).wrapping_mul(sign));
        next = f.arg(next, 0);
    }
    None
}
