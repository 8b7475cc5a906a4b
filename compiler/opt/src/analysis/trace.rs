//! Symbolic execution of one iteration or one call, for one class of the ints that it halves.
//!
//! Such an int is `2 * half + digit`, as `/ 2` and `% 2` define them. A class fixes the digit and the sign of the
//! half. Every other int becomes a linear form, modulo 2^32, in the halves and in values that are not looked into.

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Cond, Function, Op, Type, Value, eval};

use crate::algebra::{Interval, Linear, symbol};

const MAX_TRACES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class {
    pub digit: i32,
    pub half_sign: i32,
    /// The int is known to be below 2^30, so that two can be added.
    pub is_small: bool,
}

impl Class {
    /// The first `NON_NEGATIVE` are those of ints that are not negative.
    pub const ALL: [Class; 7] = {
        const fn class(digit: i32, half_sign: i32) -> Class {
            Class { digit, half_sign, is_small: false }
        }
        [class(0, 0), class(1, 0), class(0, 1), class(1, 1), class(-1, 0), class(0, -1), class(-1, -1)]
    };
    pub const NON_NEGATIVE: usize = 4;

    pub fn sign(self) -> i32 {
        (self.digit + self.half_sign).signum()
    }

    /// The form of `value / 2`. In forms, the value itself stands for its half.
    pub fn half(self, value: Value) -> Linear {
        symbol(value).times(self.half_sign.abs())
    }

    pub fn whole(self, value: Value) -> Linear {
        Linear::constant(self.digit).plus(&self.half(value), 2)
    }

    fn half_range(self) -> Interval {
        let limit = if self.is_small { 1 << 29 } else { 1 << 30 };
        match self.half_sign {
            0 => Interval::new(0, 0),
            1 => Interval::new(1, limit - 1),
            _ => Interval::new(-(1 << 30) - i64::from(self.digit), -1),
        }
    }
}

fn lowest_bit(form: &Linear) -> Option<i32> {
    form.terms.iter().all(|term| term.1 % 2 == 0).then_some(form.constant & 1)
}

/// One path through the code.
#[derive(Clone)]
pub struct Trace {
    halved: Vec<(Value, Class)>,
    forms: FxHashMap<Value, Linear>,
    /// The instructions that stand for themselves in forms, in the order in which they ran.
    pub opaque: Vec<Value>,
    /// The conditions that had to be guessed, with the guess.
    pub assumed: Vec<(Value, bool)>,
    /// The last block, and the one that would come next unless that returned.
    pub end: (Block, Option<Block>),
}

impl Trace {
    /// All paths from the start of `first` that `stays` lets go on; it must not allow a cycle. `known` gives the
    /// outcome of some conditions.
    pub fn all(
        f: &Function,
        first: Block,
        halved: &[(Value, Class)],
        known: &[(Value, bool)],
        stays: impl Fn(Block) -> bool,
    ) -> Option<Vec<Trace>> {
        let wholes = halved.iter().map(|&(value, class)| (value, class.whole(value)));
        let forms = wholes.chain(known.iter().map(|&(test, truth)| (test, Linear::constant(truth.into())))).collect();
        let start = Trace { halved: halved.to_vec(), forms, opaque: vec![], assumed: vec![], end: (first, None) };
        let (mut work, mut finished) = (vec![(start, f.first_non_phi(first))], Vec::new());
        while let Some((mut trace, inst)) = work.pop() {
            if let Some(condition) = trace.open_condition(f, inst) {
                work.extend([true, false].map(|guess| (trace.assuming(f, condition, guess), inst)));
            } else if let Some(next) = f.next(inst) {
                trace.execute(f, inst);
                work.push((trace, next));
            } else {
                trace.end = (f.home(inst), trace.successor(f, inst)?);
                match trace.end {
                    (from, Some(to)) if stays(to) => {
                        trace.enter(f, from, to);
                        work.push((trace, f.first_non_phi(to)));
                    }
                    _ => finished.push(trace),
                }
            }
            if work.len() + finished.len() > MAX_TRACES {
                return None;
            }
        }
        Some(finished)
    }

    pub fn form(&self, f: &Function, value: Value) -> Linear {
        match f.as_const(value).filter(|_| matches!(f.ty(value), Type::I1 | Type::I32)) {
            Some(bits) => Linear::constant(bits as i32),
            None => self.forms.get(&value).cloned().unwrap_or_else(|| symbol(value)),
        }
    }

    fn constant(&self, f: &Function, value: Value) -> Option<i32> {
        self.form(f, value).as_constant()
    }

    fn open_condition(&self, f: &Function, inst: Value) -> Option<Value> {
        let chooses = matches!(f.op(inst), Op::Branch | Op::Select);
        chooses.then(|| f.arg(inst, 0)).filter(|&condition| self.constant(f, condition).is_none())
    }

    fn assuming(&self, f: &Function, condition: Value, guess: bool) -> Trace {
        let mut trace = self.clone();
        trace.assumed.extend(self.form(f, condition).values().map(|test| (test, guess)));
        trace.forms.insert(condition, Linear::constant(guess.into()));
        trace
    }

    fn successor(&self, f: &Function, terminator: Value) -> Option<Option<Block>> {
        let succs = f.succs(f.home(terminator));
        match f.op(terminator) {
            Op::Branch => Some(Some(succs[usize::from(self.constant(f, f.arg(terminator, 0))? == 0)])),
            Op::Switch(_) => None,
            _ => Some(succs.first().copied()),
        }
    }

    fn enter(&mut self, f: &Function, from: Block, to: Block) {
        for phi in f.phis(to) {
            self.forms.insert(phi, self.form(f, f.incoming(phi, from)));
        }
    }

    fn execute(&mut self, f: &Function, inst: Value) {
        if !self.forms.contains_key(&inst) {
            match self.evaluate(f, inst) {
                Some(form) => _ = self.forms.insert(inst, form),
                None => self.opaque.push(inst),
            }
        }
    }

    fn evaluate(&self, f: &Function, inst: Value) -> Option<Linear> {
        let (op, ty) = (f.op(inst), f.ty(inst));
        let is_narrow = |value: &Value| matches!(f.ty(*value), Type::I1 | Type::I32);
        if !op.is_pure() || !is_narrow(&inst) || !f.args(inst).iter().all(is_narrow) {
            return None;
        }
        let [x, y, z] = [0, 1, 2].map(|at| f.args(inst).get(at).map_or(Linear::default(), |&arg| self.form(f, arg)));
        let constant = |value: i32| Some(Linear::constant(value));
        match (op, x.as_constant(), y.as_constant()) {
            (Op::Select, Some(condition), _) => Some(if condition != 0 { y } else { z }),
            (_, Some(a), Some(b)) => constant(eval::element(op, ty, [a.into(), b.into(), 0])? as i32),
            (Op::And | Op::Or, Some(known), None) | (Op::And | Op::Or, None, Some(known)) if ty == Type::I1 => {
                let other = if x.as_constant().is_some() { y } else { x };
                if (known != 0) == (op == Op::And) { Some(other) } else { constant(known) }
            }
            (Op::Add, ..) => Some(x.plus(&y, 1)),
            (Op::Sub, ..) => Some(x.plus(&y, -1)),
            (Op::Mul, Some(factor), _) => Some(y.times(factor)),
            (Op::Mul, _, Some(factor)) => Some(x.times(factor)),
            (Op::Shl, _, Some(places)) => Some(x.times(1i32.wrapping_shl(places as u32))),
            (Op::And, _, Some(0)) | (Op::And, Some(0), _) => constant(0),
            (Op::And, _, Some(-1)) => Some(x),
            (Op::And, Some(-1), _) => Some(y),
            (Op::And, _, Some(mask)) => self.masked(&x, mask),
            (Op::Div, _, Some(2)) => self.as_halved(&x).map(|(value, class)| class.half(value)),
            (Op::Rem, _, Some(2)) => self.digit(&x).and_then(constant),
            (Op::AShr | Op::LShr, _, Some(1)) => {
                self.as_halved(&x).filter(|(_, class)| class.sign() >= 0).map(|(value, class)| class.half(value))
            }
            (Op::Cmp(cond), ..) => constant(self.compare(cond, &x, &y)?.into()),
            _ => None,
        }
    }

    /// Recognizes a halved int, with or without its digit.
    fn as_halved(&self, form: &Linear) -> Option<(Value, Class)> {
        let matches = |&(value, class): &(Value, Class)| {
            form.terms[..] == [(value, 2)] && (form.constant == class.digit || form.constant == 0)
        };
        self.halved.iter().copied().find(matches)
    }

    /// `form % 2`.
    fn digit(&self, form: &Linear) -> Option<i32> {
        let lowest = lowest_bit(form)?;
        Some(if lowest == 1 && self.is_negative(form)? { -1 } else { lowest })
    }

    /// A mask may keep the lowest bit, alone or with the sign, or all other bits.
    fn masked(&self, form: &Linear, mask: i32) -> Option<Linear> {
        let lowest = lowest_bit(form)?;
        match mask {
            1 => Some(Linear::constant(lowest)),
            -2 => Some(form.clone().plus(&Linear::constant(lowest), -1)),
            _ if mask == i32::MIN | 1 => Some(Linear::constant(i32::from(self.is_negative(form)?) << 31 | lowest)),
            _ => None,
        }
    }

    fn is_negative(&self, form: &Linear) -> Option<bool> {
        self.range(form)?.compare(Cond::Lt, Interval::new(0, 0))
    }

    /// The range of a form in halves, if it cannot wrap.
    fn range(&self, form: &Linear) -> Option<Interval> {
        let (mut least, mut greatest) = (i64::from(form.constant), i64::from(form.constant));
        for &(value, factor) in &form.terms {
            let half = self.halved.iter().find(|halved| halved.0 == value)?.1.half_range();
            let [a, b] = [half.lo, half.hi].map(|end| end * i64::from(factor));
            (least, greatest) = (least + a.min(b), greatest + a.max(b));
        }
        Some(Interval::new(least, greatest)).filter(|range| range.is_within(i32::MIN.into(), i32::MAX.into()))
    }

    fn compare(&self, cond: Cond, x: &Linear, y: &Linear) -> Option<bool> {
        match (cond, x.distance_from(y)) {
            (Cond::Eq | Cond::Ne, Some(distance)) => Some((distance == 0) == (cond == Cond::Eq)),
            _ => self.range(x)?.compare(cond, self.range(y)?),
        }
    }
}
