//! What is known on one path through a function, on which no block comes twice. So each value is one number, and a
//! symbol of the inequalities stands for that `i32`.

use rustc_hash::FxHashMap;
use sysyc_ir::{Cond, Function, Op, Type, Value};

use crate::algebra::{Effort, Inequalities, Polynomial};

#[derive(Clone)]
pub struct Path<'a> {
    f: &'a Function,
    effort: &'a Effort,
    facts: Inequalities,
    /// What phis and selects are on this path, modulo 2^32.
    ints: FxHashMap<Value, Polynomial>,
    /// The same for those that are tests.
    tests: FxHashMap<Value, Value>,
    truths: FxHashMap<Value, bool>,
    pub has_recursed: bool,
}

impl<'a> Path<'a> {
    pub fn new(f: &'a Function, effort: &'a Effort) -> Path<'a> {
        let (ints, tests, truths) = Default::default();
        Path { f, effort, facts: Inequalities::default(), ints, tests, truths, has_recursed: false }
    }

    pub fn assume(&mut self, non_negative: &Polynomial) {
        self.facts.assume(non_negative);
    }

    pub fn proves(&self, non_negative: &Polynomial) -> bool {
        self.facts.proves(non_negative, self.effort)
    }

    /// An `i32` as a true integer: its polynomial if that cannot have wrapped, and else a symbol of its own.
    pub fn exact(&self, value: Value) -> Polynomial {
        let polynomial = self.modular(value);
        let fits = polynomial.symbols().next().is_some_and(|symbol| polynomial == Polynomial::symbol(symbol))
            || (self.proves(&polynomial.clone().plus(1i64 << 31)) && self.proves(&polynomial.times(-1).plus(i32::MAX)));
        if fits { polynomial } else { Polynomial::symbol(value) }
    }

    fn modular(&self, value: Value) -> Polynomial {
        Polynomial::of(self.f, value, &|it| self.ints.get(&it).cloned())
    }

    /// Notes which of its operands a phi or a select has on this path.
    pub fn choose(&mut self, value: Value, operand: Value) {
        match self.f.ty(value) {
            Type::I32 => _ = self.ints.insert(value, self.modular(operand)),
            Type::I1 => _ = self.tests.insert(value, operand),
            _ => {}
        }
    }

    /// The paths that go on behind an instruction that gives an `i32`: two if it makes a choice.
    pub fn after(mut self, inst: Value) -> Vec<Path<'a>> {
        let f = self.f;
        let both = |go_on: &dyn Fn(Path<'a>, bool) -> Option<Path<'a>>| {
            [true, false].into_iter().filter_map(|truth| go_on(self.clone(), truth)).collect()
        };
        match (f.op(inst), f.args(inst)) {
            (Op::Select, &[test, x, y]) => both(&|path, truth| {
                let mut path = path.given(test, truth)?;
                path.choose(inst, if truth { x } else { y });
                Some(path)
            }),
            (Op::ZExt, &[test]) if f.ty(test) == Type::I1 => both(&|path, truth| {
                let mut path = path.given(test, truth)?;
                path.ints.insert(inst, Polynomial::constant(truth));
                Some(path)
            }),
            (op @ (Op::Min | Op::Max), &[x, y]) => both(&|mut path, is_less| {
                path.compare(if is_less { Cond::Lt } else { Cond::Ge }, x, y);
                path.choose(inst, if is_less == (op == Op::Min) { x } else { y });
                Some(path)
            }),
            (op @ (Op::Div | Op::AShr | Op::LShr), &[dividend, by]) => {
                let divisor = match (op, f.as_const(by)) {
                    (Op::Div, Some(divisor @ 1..)) => divisor.into(),
                    (Op::AShr | Op::LShr, Some(shift @ 0..31)) => 1 << shift,
                    _ => return vec![self],
                };
                // All three round down then.
                let dividend = self.exact(dividend);
                if op == Op::AShr || self.proves(&dividend) {
                    let remainder = dividend - &Polynomial::symbol(inst).times(divisor);
                    self.assume(&remainder);
                    self.assume(&remainder.times(-1).plus(divisor - 1));
                }
                vec![self]
            }
            _ => vec![self],
        }
    }

    /// The path on which a test has this outcome, unless there is none.
    pub fn given(mut self, test: Value, truth: bool) -> Option<Path<'a>> {
        let f = self.f;
        if let Some(known) = f.as_const(test).map(|bits| bits != 0).or(self.truths.insert(test, truth)) {
            return (known == truth).then_some(self);
        }
        if let Some(&operand) = self.tests.get(&test) {
            return self.given(operand, truth);
        }
        match (f.op(test), f.args(test)) {
            (Op::And, &[x, y]) if truth => self.given(x, truth)?.given(y, truth),
            (Op::Or, &[x, y]) if !truth => self.given(x, truth)?.given(y, truth),
            // What arrays hold says nothing about subscripts that a proof could use.
            (Op::Cmp(cond), &[x, y]) if f.ty(x) == Type::I32 && f.op(x) != Op::Load && f.op(y) != Op::Load => {
                self.compare(if truth { cond } else { cond.negated() }, x, y);
                (!self.facts.clone().has_no_solution(self.effort)).then_some(self)
            }
            _ => Some(self),
        }
    }

    fn compare(&mut self, cond: Cond, x: Value, y: Value) {
        let above = self.exact(x) - &self.exact(y);
        let below = above.times(-1);
        match cond {
            Cond::Lt => self.assume(&below.plus(-1)),
            Cond::Le => self.assume(&below),
            Cond::Gt => self.assume(&above.plus(-1)),
            Cond::Ge => self.assume(&above),
            Cond::Eq => [above, below].iter().for_each(|side| self.assume(side)),
            Cond::Ne if self.proves(&above) => self.assume(&above.plus(-1)),
            Cond::Ne if self.proves(&below) => self.assume(&below.plus(-1)),
            _ => {}
        }
    }
}
