//! Systems of linear inequalities over true integers, and what follows from them by Fourier-Motzkin elimination.
//!
//! An inequality follows if the system has no solution once its opposite is added. Elimination derives only what the
//! system implies, so leaving a row out or giving up can lose a proof but never make one.

use std::cell::Cell;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::algebra::{Polynomial, Symbol};

/// Rows with larger numbers are left out, so that combining two cannot overflow.
const MAX_COEFFICIENT: i128 = 1 << 20;
const MAX_CONSTANT: i128 = 1 << 60;
const MAX_ROWS: usize = 400;

/// Sorted by symbol, with no zero coefficient.
type Terms = SmallVec<[(Symbol, i128); 4]>;

/// Each row says that its terms plus its constant are not negative. Of rows with the same terms, the strongest is kept.
#[derive(Clone, Default)]
pub struct Inequalities {
    rows: BTreeMap<Terms, i128>,
    is_contradictory: bool,
}

/// How many more rows may be looked at. Nothing is proved once it is spent.
pub struct Effort(Cell<usize>);

impl Effort {
    pub fn new(rows: usize) -> Effort {
        Effort(Cell::new(rows))
    }

    /// Returns whether some is left.
    pub fn spend(&self, rows: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(rows));
        self.0.get() > 0
    }
}

impl Inequalities {
    /// Adds that a polynomial is not negative. One that is not linear is ignored.
    pub fn assume(&mut self, polynomial: &Polynomial) {
        if let Some(terms) = polynomial.linear_terms() {
            self.add(terms, polynomial.constant_term());
        }
    }

    /// Whether the polynomial is sure not to be negative.
    pub fn proves(&self, polynomial: &Polynomial, effort: &Effort) -> bool {
        let Some(terms) = polynomial.linear_terms() else { return false };
        let constant = polynomial.constant_term();
        if (terms.is_empty() && constant >= 0) || self.rows.get(&terms).is_some_and(|&known| known <= constant) {
            return true;
        }
        let mut system = self.clone();
        system.assume(&polynomial.times(-1).plus(-1));
        system.has_no_solution(effort)
    }

    pub fn has_no_solution(mut self, effort: &Effort) -> bool {
        while !self.is_contradictory && self.rows.len() <= MAX_ROWS && effort.spend(self.rows.len()) {
            if let Some((terms, constant)) = self.take_equation() {
                self.substitute(&terms, constant);
                continue;
            }
            let Some(symbol) = self.cheapest_symbol() else { break };
            self.eliminate(symbol, effort);
        }
        self.is_contradictory
    }

    fn add(&mut self, mut terms: Terms, mut constant: i128) {
        let divisor = terms.iter().fold(0, |divisor, term| common_divisor(divisor, term.1.abs()));
        if divisor == 0 {
            self.is_contradictory |= constant < 0;
            return;
        }
        if divisor > 1 {
            // Among integers, `2x - 1 >= 0` is `x - 1 >= 0`.
            terms.iter_mut().for_each(|term| term.1 /= divisor);
            constant = constant.div_euclid(divisor);
        }
        if constant.abs() <= MAX_CONSTANT && terms.iter().all(|term| term.1.abs() <= MAX_COEFFICIENT) {
            self.rows.entry(terms).and_modify(|known| *known = constant.min(*known)).or_insert(constant);
        }
    }

    /// Removes two rows which together say that one of them is zero, and gives that one.
    fn take_equation(&mut self) -> Option<(Terms, i128)> {
        let opposite = |terms: &Terms| -> Terms { terms.iter().map(|&(symbol, by)| (symbol, -by)).collect() };
        let mut rising = self.rows.iter().filter(|(terms, _)| terms[0].1 > 0);
        let (terms, &constant) =
            rising.find(|&(terms, constant)| self.rows.get(&opposite(terms)) == Some(&-constant))?;
        let terms = terms.clone();
        self.rows.remove(&opposite(&terms));
        self.rows.remove(&terms);
        Some((terms, constant))
    }

    /// Gets rid of one symbol of an equation by adding multiples of it to the rows, which makes no new ones.
    fn substitute(&mut self, equation: &Terms, constant: i128) {
        let Some(&(symbol, by)) = equation.iter().rev().min_by_key(|term| term.1.abs()) else { return };
        for (terms, own_constant, own_by) in self.take_rows_with(symbol) {
            let times = -own_by * by.signum();
            self.add(combined(&terms, by.abs(), equation, times), own_constant * by.abs() + constant * times);
        }
    }

    /// Each comes with its constant, and the symbol's coefficient.
    fn take_rows_with(&mut self, symbol: Symbol) -> Vec<(Terms, i128, i128)> {
        let mut taken = Vec::new();
        self.rows.retain(|terms, constant| {
            let found = terms.iter().find(|term| term.0 == symbol);
            taken.extend(found.map(|term| (terms.clone(), *constant, term.1)));
            found.is_none()
        });
        taken
    }

    /// The one whose elimination leaves the fewest rows.
    fn cheapest_symbol(&self) -> Option<Symbol> {
        let mut bounds = BTreeMap::<Symbol, [isize; 2]>::new();
        for &(symbol, by) in self.rows.keys().flatten() {
            bounds.entry(symbol).or_default()[usize::from(by > 0)] += 1;
        }
        bounds.into_iter().min_by_key(|&(_, [upper, lower])| upper * lower - upper - lower).map(|(symbol, _)| symbol)
    }

    /// Each lower bound of the symbol is at most each of its upper bounds.
    fn eliminate(&mut self, symbol: Symbol, effort: &Effort) {
        let (lower, upper): (Vec<_>, Vec<_>) = self.take_rows_with(symbol).into_iter().partition(|row| row.2 > 0);
        effort.spend(lower.len() * upper.len());
        for (low, low_constant, low_by) in &lower {
            for (high, high_constant, high_by) in &upper {
                self.add(combined(low, -high_by, high, *low_by), high_constant * low_by - low_constant * high_by);
            }
        }
    }
}

fn combined(first: &Terms, first_times: i128, second: &Terms, second_times: i128) -> Terms {
    let mut sum: Terms = first.iter().map(|&(symbol, by)| (symbol, by * first_times)).collect();
    for &(symbol, by) in second {
        match sum.binary_search_by_key(&symbol, |term| term.0) {
            Ok(at) => sum[at].1 += by * second_times,
            Err(at) => sum.insert(at, (symbol, by * second_times)),
        }
    }
    sum.retain(|term| term.1 != 0);
    sum
}

fn common_divisor(x: i128, y: i128) -> i128 {
    if y == 0 { x } else { common_divisor(y, x % y) }
}
