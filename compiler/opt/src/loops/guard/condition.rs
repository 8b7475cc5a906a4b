//! What must hold, before a loop or a nest starts, for a transformation to be right. It is settled at compile time where
//! the ranges of the values allow, and is otherwise left as a guard for run time. All passes state their guards so.

use sysyc_ir::{Builder, Cond, Function, Op, Type, Value};

use crate::algebra::Polynomial;
use crate::loops::{Evolution, Loop, StreamTest};

/// A check with more inequalities is given up.
const MAX_CLAUSES: usize = 32;
/// Where a check could overflow, its symbols are first checked against this.
const MODEST: i128 = 1 << 14;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    NonNegative(Polynomial),
    /// An `i1` that has been computed already.
    Holds(Value),
    Streams(Box<StreamTest>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl From<StreamTest> for Condition {
    fn from(test: StreamTest) -> Condition {
        Condition::Streams(Box::new(test))
    }
}

impl Condition {
    pub const ALWAYS: Condition = Condition::All(Vec::new());
    pub const NEVER: Condition = Condition::Any(Vec::new());

    /// That a polynomial is not negative, given the bounds of its symbols.
    pub fn non_negative(polynomial: Polynomial, of_symbol: &dyn Fn(Value) -> (i128, i128)) -> Condition {
        let fits = |(low, high): (i128, i128)| i64::try_from(low).is_ok() && i64::try_from(high).is_ok();
        let is_address = |value| of_symbol(value).1 > i32::MAX.into();
        let modest = |value| match of_symbol(value) {
            (low, high) if !is_address(value) => (low.max(-MODEST), high.min(MODEST)),
            bounds => bounds,
        };
        match polynomial.bounds(of_symbol) {
            (0.., _) => Condition::ALWAYS,
            (_, ..0) => Condition::NEVER,
            bounds if fits(bounds) => Condition::NonNegative(polynomial),
            _ if fits(polynomial.bounds(&modest)) => {
                let ints = polynomial.symbols().filter(|symbol| !is_address(symbol.value));
                let limits =
                    ints.flat_map(|symbol| [1, -1].map(|sign| Polynomial::symbol(symbol).times(sign).plus(MODEST)));
                let limits = Condition::all(limits.map(|limit| Condition::non_negative(limit, of_symbol)));
                limits.and(Condition::NonNegative(polynomial))
            }
            _ => Condition::NEVER,
        }
    }

    /// That all of these `i1` values are true.
    pub fn tests(f: &Function, tests: &[Value]) -> Condition {
        Condition::all(tests.iter().map(|&test| match f.as_const(test) {
            Some(0) => Condition::NEVER,
            Some(_) => Condition::ALWAYS,
            None => Condition::Holds(test),
        }))
    }

    pub fn all(conditions: impl IntoIterator<Item = Condition>) -> Condition {
        let so_far = |all: Condition, next| Some(all.and(next)).filter(|all| !all.is_never());
        conditions.into_iter().try_fold(Condition::ALWAYS, so_far).unwrap_or(Condition::NEVER)
    }

    pub fn is_always(&self) -> bool {
        *self == Condition::ALWAYS
    }

    pub fn is_never(&self) -> bool {
        *self == Condition::NEVER
    }

    /// The parts that must all hold.
    pub fn clauses(&self) -> &[Condition] {
        if let Condition::All(parts) = self { parts } else { std::slice::from_ref(self) }
    }

    /// Like `and`, in place.
    pub fn require(&mut self, other: Condition) {
        *self = std::mem::replace(self, Condition::NEVER).and(other);
    }

    pub fn and(self, other: Condition) -> Condition {
        if self.is_never() || other.is_never() {
            return Condition::NEVER;
        }
        let parts = |condition| if let Condition::All(parts) = condition { parts } else { vec![condition] };
        let mut clauses = parts(self);
        for clause in parts(other) {
            if !clauses.iter().any(|old| old.implies(&clause)) {
                clauses.retain(|old| !clause.implies(old));
                clauses.push(clause);
            }
        }
        let inequalities = clauses.iter().filter(|it| matches!(it, Condition::NonNegative(_) | Condition::Any(_)));
        if inequalities.count() > MAX_CLAUSES { Condition::NEVER } else { Condition::All(clauses) }
    }

    pub fn or(self, other: Condition) -> Condition {
        match (self, other) {
            (kept, dropped) | (dropped, kept) if dropped.implies(&kept) => kept,
            (first, second) => Condition::Any(vec![first, second]),
        }
    }

    /// May miss an implication, but never claims a false one.
    pub fn implies(&self, other: &Condition) -> bool {
        match (self, other) {
            (_, Condition::All(parts)) => parts.iter().all(|part| self.implies(part)),
            (Condition::Any(parts), _) => parts.iter().all(|part| part.implies(other)),
            (_, Condition::Any(parts)) if parts.iter().any(|part| self.implies(part)) => true,
            (Condition::All(parts), _) => parts.iter().any(|part| part.implies(other)),
            (Condition::NonNegative(strong), Condition::NonNegative(weak)) => {
                (weak.clone() - strong).as_constant().is_some_and(|slack| slack >= 0)
            }
            _ => self == other,
        }
    }

    /// Whether it holds for all symbols within these bounds, as far as it speaks of polynomials.
    pub fn holds_for(&self, of_symbol: &dyn Fn(Value) -> (i128, i128)) -> bool {
        match self {
            Condition::NonNegative(polynomial) => polynomial.bounds(of_symbol).0 >= 0,
            Condition::Holds(_) | Condition::Streams(_) => true,
            Condition::All(parts) => parts.iter().all(|part| part.holds_for(of_symbol)),
            Condition::Any(parts) => parts.iter().any(|part| part.holds_for(of_symbol)),
        }
    }

    /// Computes it as an `i1`, ahead of the loop. It must not speak of streams.
    pub fn emit(&self, b: &mut Builder) -> Value {
        self.emit_with(b, None)
    }

    /// Like `emit`, for the streams of a loop up to the iteration that has the `i64` number `last`, counting from zero.
    pub fn emit_for(&self, b: &mut Builder, lp: &Loop, last: Value) -> Value {
        self.emit_with(b, Some((&Evolution::new(b.f, lp), last)))
    }

    fn emit_with(&self, b: &mut Builder, run: Option<(&Evolution, Value)>) -> Value {
        let (parts, op) = match self {
            Condition::Holds(test) => return *test,
            Condition::Streams(test) => {
                let (evolution, last) = run.expect("a condition on streams is emitted for their loop");
                return test.emit(b, evolution, last);
            }
            Condition::NonNegative(polynomial) => {
                let value = polynomial.emit(b, Type::I64);
                return b.cmp_const(Cond::Gt, value, -1);
            }
            Condition::All(parts) => (parts, Op::And),
            Condition::Any(parts) => (parts, Op::Or),
        };
        let values: Vec<Value> = parts.iter().map(|part| part.emit_with(b, run)).collect();
        values.into_iter().reduce(|x, y| b.binary(op, x, y)).unwrap_or_else(|| b.f.bool(op == Op::And))
    }
}
