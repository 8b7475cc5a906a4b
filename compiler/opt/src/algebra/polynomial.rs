//! Polynomials over the program's values, so that a flattened subscript such as `i * n + j` can be reasoned about.
//!
//! A polynomial stands for a true integer. The `i32` that it was read from equals it only modulo 2^32, and whoever
//! needs more than that has to show that the polynomial fits.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use smallvec::SmallVec;
use sysyc_ir::{Builder, Function, Op, Type, Value};

/// How many instructions one expression may be taken apart into.
const EXPANSION_BUDGET: u32 = 64;
const MAX_DEGREE: usize = 4;
const MAX_TERMS: usize = 32;
/// Keeps the product of two polynomials far from overflowing.
const MAX_COEFFICIENT: i128 = 1 << 48;

/// An `i32`, or the address in words of a pointer. Of two iterations that are compared, the second has the primed ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol {
    pub value: Value,
    pub primed: bool,
}

impl From<Value> for Symbol {
    fn from(value: Value) -> Symbol {
        Symbol { value, primed: false }
    }
}

/// Sorted.
type Monomial = SmallVec<[Symbol; 2]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Polynomial {
    /// No coefficient is zero.
    terms: BTreeMap<Monomial, i128>,
}

impl Polynomial {
    pub fn constant(constant: impl Into<i128>) -> Polynomial {
        Polynomial::from_terms([(Monomial::new(), constant.into())])
    }

    pub fn symbol(symbol: impl Into<Symbol>) -> Polynomial {
        Polynomial::from_terms([(smallvec::smallvec![symbol.into()], 1)])
    }

    /// An `i32` as it is, which no wrapping can set apart from its polynomial.
    pub fn of_value(f: &Function, value: Value) -> Polynomial {
        f.as_const(value).map_or(Polynomial::symbol(value), Polynomial::constant)
    }

    /// Takes an `i32` apart through sums and products. `known` stands in for some of the values that remain.
    pub fn of(f: &Function, value: Value, known: &dyn Fn(Value) -> Option<Polynomial>) -> Polynomial {
        Polynomial::expand(f, value, known, &mut { EXPANSION_BUDGET })
    }

    fn expand(f: &Function, value: Value, known: &dyn Fn(Value) -> Option<Polynomial>, budget: &mut u32) -> Polynomial {
        *budget = budget.saturating_sub(1);
        let may_open = *budget > 0;
        let mut operand = |index| Polynomial::expand(f, f.arg(value, index), known, budget);
        let opened = match f.op(value) {
            Op::Const(bits) => Some(Polynomial::constant(bits)),
            Op::Add if may_open => Some(operand(0) + &operand(1)),
            Op::Sub if may_open => Some(operand(0) - &operand(1)),
            Op::Mul if may_open => Some(&operand(0) * &operand(1)),
            Op::Shl if may_open => f.as_const(f.arg(value, 1)).map(|by| operand(0).times(1 << (by & 31))),
            _ => known(value),
        };
        opened.filter(Polynomial::is_small).unwrap_or_else(|| Polynomial::symbol(value))
    }

    fn from_terms(terms: impl IntoIterator<Item = (Monomial, i128)>) -> Polynomial {
        let mut sum = BTreeMap::new();
        for (mut monomial, coefficient) in terms {
            monomial.sort_unstable();
            *sum.entry(monomial).or_default() += coefficient;
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Polynomial { terms: sum }
    }

    /// Only small polynomials may be multiplied.
    pub fn is_small(&self) -> bool {
        self.terms.len() <= MAX_TERMS
            && self.terms.iter().all(|(monomial, by)| monomial.len() <= MAX_DEGREE && by.abs() <= MAX_COEFFICIENT)
    }

    pub fn is_zero(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.symbols().next().is_none().then(|| self.constant_term())
    }

    pub fn constant_term(&self) -> i128 {
        self.terms.get(&Monomial::new()).copied().unwrap_or(0)
    }

    /// A symbol appears once for each time that it is a factor.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.terms.keys().flatten().copied()
    }

    /// Each symbol with its coefficient, in order, unless symbols are multiplied.
    pub fn linear_terms(&self) -> Option<SmallVec<[(Symbol, i128); 4]>> {
        let terms = self.terms.iter().filter(|(monomial, _)| !monomial.is_empty());
        terms.map(|(monomial, &by)| (monomial.len() == 1).then(|| (monomial[0], by))).collect()
    }

    pub fn mentions(&self, value: Value) -> bool {
        self.symbols().any(|symbol| symbol.value == value)
    }

    pub fn plus(self, constant: impl Into<i128>) -> Polynomial {
        self + &Polynomial::constant(constant)
    }

    pub fn times(&self, factor: i128) -> Polynomial {
        self * &Polynomial::constant(factor)
    }

    /// The sign that it would have if all symbols were large.
    pub fn leading_sign(&self) -> i128 {
        self.leading_term().map_or(0, |(_, coefficient)| coefficient.signum())
    }

    fn leading_term(&self) -> Option<(&Monomial, i128)> {
        self.terms.iter().map(|(monomial, &by)| (monomial, by)).max_by_key(|(monomial, _)| monomial.len())
    }

    /// As `coefficient * symbol + rest`, unless the symbol is squared.
    pub fn split(&self, symbol: impl Into<Symbol>) -> Option<(Polynomial, Polynomial)> {
        let symbol = symbol.into();
        let quotient = |(monomial, &by): (&Monomial, &i128)| Some((without(monomial, &[symbol])?, by));
        let coefficient = Polynomial::from_terms(self.terms.iter().filter_map(quotient));
        let rest = self.clone() - &(&coefficient * &Polynomial::symbol(symbol));
        let is_linear = coefficient.symbols().all(|other| other != symbol);
        is_linear.then_some((coefficient, rest))
    }

    /// The same with a polynomial in the place of one symbol, unless that is squared or the result is large.
    pub fn replaced(&self, symbol: impl Into<Symbol>, by: &Polynomial) -> Option<Polynomial> {
        let (coefficient, rest) = self.split(symbol).filter(|_| self.is_small() && by.is_small())?;
        Some(&coefficient * by + &rest).filter(Polynomial::is_small)
    }

    pub fn primed(&self, wanted: impl Fn(Value) -> bool) -> Polynomial {
        let prime = |&Symbol { value, primed }: &Symbol| Symbol { value, primed: primed || wanted(value) };
        Polynomial::from_terms(self.terms.iter().map(|(monomial, &by)| (monomial.iter().map(prime).collect(), by)))
    }

    /// The same with each symbol replaced by a polynomial, if there is one for each and the result is small.
    pub fn substituted(&self, replacement: impl Fn(Value) -> Option<Polynomial>) -> Option<Polynomial> {
        let mut sum = Polynomial::default();
        for (monomial, &coefficient) in &self.terms {
            let mut term = Polynomial::constant(coefficient);
            for symbol in monomial {
                term = Some(&term * &replacement(symbol.value)?).filter(Polynomial::is_small)?;
            }
            sum = sum + &term;
        }
        sum.is_small().then_some(sum)
    }

    /// What is left after taking away the multiples of `modulus` that can be seen.
    pub fn modulo(&self, modulus: &Polynomial) -> Polynomial {
        let Some((leading, divisor)) = modulus.leading_term() else { return self.clone() };
        let quotient = |(monomial, &by): (&Monomial, &i128)| match without(monomial, leading)? {
            _ if monomial.is_empty() => Some((Monomial::new(), (2 * by + divisor).div_euclid(2 * divisor))),
            others => (by % divisor == 0).then_some((others, by / divisor)),
        };
        self.clone() - &(&Polynomial::from_terms(self.terms.iter().filter_map(quotient)) * modulus)
    }

    /// The least and the greatest value, given those of the symbols.
    pub fn bounds(&self, of_symbol: &dyn Fn(Value) -> (i128, i128)) -> (i128, i128) {
        const LIMIT: i128 = 1 << 100;
        let mut sum = (0, 0);
        for (monomial, &coefficient) in &self.terms {
            let (low, high) = monomial.iter().fold((coefficient, coefficient), |(low, high), symbol| {
                let (least, most) = of_symbol(symbol.value);
                let mut corners = [(low, least), (low, most), (high, least), (high, most)]
                    .map(|(x, y)| x.saturating_mul(y).clamp(-LIMIT, LIMIT));
                corners.sort_unstable();
                (corners[0], corners[3])
            });
            sum = (sum.0 + low, sum.1 + high);
        }
        sum
    }

    /// Computes it modulo 2^32 or 2^64, as `ty` says. Pointers need the second.
    pub fn emit(&self, b: &mut Builder, ty: Type) -> Value {
        let mut sum = b.f.constant(ty, 0);
        for (monomial, &coefficient) in self.terms.iter().rev() {
            let mut term = b.f.constant(ty, coefficient as i64);
            for symbol in monomial {
                let factor = match b.f.ty(symbol.value) {
                    Type::Ptr => {
                        let bytes = b.emit(Op::Bitcast, Type::I64, &[symbol.value]);
                        b.lshr_const(bytes, 2)
                    }
                    own if own == ty => symbol.value,
                    _ => b.sext(symbol.value),
                };
                term = if b.f.as_const(term) == Some(1) { factor } else { b.mul(factor, term) };
            }
            sum = if b.f.as_const(sum) == Some(0) { term } else { b.add(sum, term) };
        }
        sum
    }
}

/// The monomial divided by `factors`, if it has them all.
fn without(monomial: &Monomial, factors: &[Symbol]) -> Option<Monomial> {
    let mut rest = monomial.clone();
    for factor in factors {
        rest.remove(rest.iter().position(|own| own == factor)?);
    }
    Some(rest)
}

impl Add<&Polynomial> for Polynomial {
    type Output = Polynomial;

    fn add(self, other: &Polynomial) -> Polynomial {
        Polynomial::from_terms(self.terms.into_iter().chain(other.terms.clone()))
    }
}

impl Sub<&Polynomial> for Polynomial {
    type Output = Polynomial;

    fn sub(self, other: &Polynomial) -> Polynomial {
        let negated = other.terms.iter().map(|(monomial, &by)| (monomial.clone(), -by));
        Polynomial::from_terms(self.terms.into_iter().chain(negated))
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: &Polynomial) -> Polynomial {
        let pairs = self.terms.iter().flat_map(|left| other.terms.iter().map(move |right| (left, right)));
        Polynomial::from_terms(pairs.map(|((x, by), (y, times))| (x.iter().chain(y).copied().collect(), by * times)))
    }
}
