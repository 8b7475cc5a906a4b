//! Whether the accesses of a nest can meet.
//!
//! Every question comes down to whether the difference of two addresses can be zero. That is a polynomial in two
//! sets of counters, and it is bounded by putting each counter's own bounds in its place, from the inside out, as in
//! Blume and Eigenmann's range test. Subscripts are never compared one dimension at a time, since they may run past a
//! row into the next; instead the difference is taken modulo a row, after Maslov's delinearization. What cannot be
//! settled at compile time, such as `n <= 1024`, is the answer's `Condition`.
//!
//! An access counts as made in every iteration that the loop bounds allow, whatever `if` stands around it.

use crate::algebra::{Polynomial, Symbol};
use crate::loops::{Access, Axis, Condition, Level, Loop, Nest, Outlook};

/// How many dimensions an address may be taken apart into.
const MAX_DIMENSIONS: u32 = 4;

/// The counters of two iterations that are known to be at least `step` apart.
#[derive(Clone, Copy)]
pub(super) struct Distinct {
    first: Symbol,
    second: Symbol,
    step: i128,
}

impl Nest {
    /// That within one run of `scope`, no word that is written for one value of the axis is touched for another.
    pub fn independence(&self, scope: &Loop, axis: &Axis) -> Condition {
        let mut accesses: Vec<&Access> = self.accesses.iter().filter(|access| scope.contains(access.block)).collect();
        let counter = |access: &Access| axis.level_around(access).map(|level| level.counter);
        accesses.sort_by_key(|access| (access.base, &access.words, counter(access), !access.is_store));
        accesses.dedup_by_key(|access| (access.base, &access.words, counter(access)));
        let pairs = accesses.iter().enumerate().flat_map(|(at, a)| accesses[at..].iter().map(move |b| (*a, *b)));
        let apart = pairs.filter(|(a, b)| a.is_store || b.is_store).map(|(a, b)| {
            let distinct = counter(a).zip(counter(b)).map(|(first, second)| Distinct {
                first: first.into(),
                second: Symbol { value: second, primed: true },
                step: axis.first().step.abs().into(),
            });
            self.separation(a, b, scope, distinct)
        });
        let is_counted = axis.levels.iter().filter(|level| !level.counted.is_exact).map(|level| self.is_counted(level));
        self.if_hopeful(Condition::all(is_counted.chain(apart)))
    }

    /// That two accesses never touch the same word within one run of `scope`.
    pub fn never_meet(&self, a: &Access, b: &Access, scope: &Loop) -> Condition {
        self.separation(a, b, scope, None)
    }

    /// That an access stays within the first `words` words from its base, even in iterations that do not make it.
    ///
    /// Its rows must stay there too. Then no subscript is large enough to wrap, and the polynomial is the true offset.
    pub fn stays_within(&self, access: &Access, words: u32) -> Condition {
        let (zero, end) = (Polynomial::default(), Polynomial::constant(words));
        let offsets = [&access.words].into_iter().chain(&access.rows);
        self.if_hopeful(Condition::all(offsets.map(|offset| self.always_lies_in(offset, &zero, &end))))
    }

    /// That `low <= offset < end` for all values of the counters, whatever tests stand around the access.
    pub(super) fn always_lies_in(&self, offset: &Polynomial, low: &Polynomial, end: &Polynomial) -> Condition {
        // The range of anything but a counter may rest on a test that the access is about to escape.
        if offset.symbols().any(|symbol| self.rank(symbol) == Some(usize::MAX)) {
            return Condition::NEVER;
        }
        self.non_negative(end.clone().plus(-1) - offset).and(self.non_negative(offset.clone() - low))
    }

    /// That a polynomial in the nest's symbols is not negative in any iteration.
    pub fn non_negative(&self, polynomial: Polynomial) -> Condition {
        self.non_negative_in(polynomial, self.root())
    }

    /// The most that a level's counter can move, in values from outside the nest. It may be wrong if ints wrap.
    pub fn longest_span(&self, level: &Level) -> Option<Polynomial> {
        let (low, high) = self.counter_range(level);
        self.minimum(low.clone() - high, self.root()).map(|(least, _)| least.times(-1))
    }

    /// Like `longest_span`, as a measure of work. It says little if data choose the level's bounds, or can end it.
    pub fn regular_span(&self, level: &Level) -> Option<Polynomial> {
        self.longest_span(level)
            .filter(|_| self.has_regular_range(level) && level.has_one_exit() && level.step.abs() == 1)
    }

    fn has_regular_range(&self, level: &Level) -> bool {
        let (low, high) = self.counter_range(level);
        let is_regular_counter = |value| self.levels.iter().any(|it| it.counter == value && self.has_regular_range(it));
        low.symbols().chain(high.symbols()).all(|it| self.rank(it).is_none() || is_regular_counter(it.value))
    }

    /// Like `regular_span`, but only if each iteration of the root runs the level.
    pub fn sure_span(&self, level: &Level) -> Option<Polynomial> {
        let mut inner = level.lp.header;
        let mut around = self.loops.iter().rev().filter(|lp| lp.contains(level.lp.header) && lp.id != level.lp.id);
        let is_reached = around.all(|lp| lp.always_runs(std::mem::replace(&mut inner, lp.header)));
        self.regular_span(level).filter(|_| is_reached)
    }

    /// Like `longest_span`, with the condition under which it is right and at most `limit`.
    pub fn bounded_span(&self, level: &Level, limit: i64) -> Option<(Polynomial, Condition)> {
        let (low, high) = self.counter_range(level);
        let (least, holds) = self.minimum(low.clone() - high, self.root())?;
        let holds = holds.and(self.is_counted(level)).and(self.non_negative(least.clone().plus(limit)));
        Some((least.times(-1), self.if_hopeful(holds))).filter(|(_, holds)| !holds.is_never())
    }

    /// That the level's body runs at least once, each time that the level is reached.
    pub fn has_iterations(&self, level: &Level) -> Condition {
        let (low, high) = self.counter_range(level);
        let fits = |end: &Polynomial| self.is_smaller(end, &Polynomial::constant(i32::MAX), self.root());
        self.if_hopeful(self.non_negative(high.clone() - low).and(fits(low)).and(fits(high)))
    }

    /// That no two iterations of a level meet at one word, if its counter moves an address by `stride`.
    pub fn has_distinct_rows(&self, stride: &Polynomial, level: &Level) -> Condition {
        let (low, high) = self.counter_range(level);
        let (size, limit) = (stride.times(stride.leading_sign()), Polynomial::constant(1i64 << 32));
        self.non_negative(size.clone().plus(-1))
            .and(self.non_negative(limit.plus(-1) - &(&size * &(high.clone() - low))))
    }

    pub fn constant_trips(&self, level: &Level) -> Option<i128> {
        let (low, high) = self.counter_range(level);
        (high.clone() - low).as_constant().map(|span| span.max(-1).div_euclid(level.step.abs().into()) + 1)
    }

    /// The least and the greatest value of a polynomial in values from outside the nest.
    pub fn bounds(&self, polynomial: &Polynomial) -> (i128, i128) {
        polynomial.bounds(&|symbol| self.invariants[&symbol])
    }

    /// Only what `scope` defines has a primed symbol.
    pub(super) fn non_negative_in(&self, polynomial: Polynomial, scope: &Loop) -> Condition {
        let Some((least, holds)) = self.minimum(polynomial, scope) else { return Condition::NEVER };
        holds.and(Condition::non_negative(least, &|symbol| self.invariants[&symbol]))
    }

    /// The least and the greatest that a polynomial can be, in values from outside the nest, and what they rest on.
    pub fn extremes(&self, polynomial: &Polynomial) -> Option<(Polynomial, Polynomial, Condition)> {
        let (low, low_holds) = self.minimum(polynomial.clone(), self.root())?;
        let (negated, high_holds) = self.minimum(polynomial.times(-1), self.root())?;
        Some((low, negated.times(-1), low_holds.and(high_holds)))
    }

    /// That the access's polynomial is its true offset, wherever the access is made.
    pub fn is_true_offset(&self, access: &Access) -> Condition {
        let limit = Polynomial::constant(1i64 << 31);
        if access.is_exact { Condition::ALWAYS } else { self.is_smaller(&access.words, &limit, self.root()) }
    }

    /// A lower bound in values from outside the nest, and what it rests on.
    pub(super) fn minimum(&self, polynomial: Polynomial, scope: &Loop) -> Option<(Polynomial, Condition)> {
        self.minimum_from_rank(polynomial, scope, 0)
    }

    /// Like `minimum`, but symbols of a lower rank stay.
    fn minimum_from_rank(
        &self,
        mut polynomial: Polynomial,
        scope: &Loop,
        lowest: usize,
    ) -> Option<(Polynomial, Condition)> {
        let mut holds = Condition::ALWAYS;
        let ranked = |symbol| Some((self.rank(symbol).filter(|&rank| rank >= lowest)?, symbol));
        while let Some((_, symbol)) = polynomial.symbols().filter_map(ranked).max() {
            let (coefficient, rest) = polynomial.split(symbol).filter(|_| polynomial.is_small())?;
            let (variant, sign) = (&self.variants[&symbol.value], coefficient.leading_sign());
            let bound = if sign > 0 { &variant.low } else { &variant.high };
            let end = bound.value.primed(|value| symbol.primed && self.is_defined_in(value, scope));
            holds = holds.and(self.non_negative_in(coefficient.times(sign), scope)).and(bound.holds.clone());
            polynomial = &coefficient * &end + &rest;
        }
        Some((polynomial, holds))
    }

    pub fn outlook(&self, condition: &Condition) -> Outlook {
        self.samples.outlook(self, condition)
    }

    pub(super) fn if_hopeful(&self, condition: Condition) -> Condition {
        if self.outlook(&condition) == Outlook::Hopeless { Condition::NEVER } else { condition }
    }

    fn separation(&self, a: &Access, b: &Access, scope: &Loop, distinct: Option<Distinct>) -> Condition {
        if !self.may_be_same_object(a, b) {
            return Condition::ALWAYS;
        }
        let difference = a.words.clone() - &b.words.primed(|value| self.is_defined_in(value, scope));
        self.are_apart(a, b, &difference, scope, distinct)
    }

    /// That two accesses touch different words, if their offsets differ by this much.
    pub(super) fn are_apart(
        &self,
        a: &Access,
        b: &Access,
        difference: &Polynomial,
        scope: &Loop,
        distinct: Option<Distinct>,
    ) -> Condition {
        let mut non_zero = self.non_zero(difference, scope, distinct, MAX_DIMENSIONS);
        if a.base != b.base {
            // Either they are one array after all, as in `add(x, x, y)`, or one access lies wholly below the other.
            let gap = Polynomial::symbol(a.base) - &Polynomial::symbol(b.base);
            let is_above = |sign| self.non_negative_in((gap.clone() + difference).times(sign).plus(-1), scope);
            let is_same = self.is_smaller(&gap, &Polynomial::constant(1), scope);
            non_zero = is_above(1).or(is_above(-1)).or(is_same.and(non_zero));
        }
        if non_zero.is_never() { non_zero } else { non_zero.and(self.is_true_difference(a, b, difference, scope)) }
    }

    /// The true difference equals the polynomial only modulo 2^32. Either bound rules out another multiple.
    pub(super) fn is_true_difference(
        &self,
        a: &Access,
        b: &Access,
        difference: &Polynomial,
        scope: &Loop,
    ) -> Condition {
        let is_within = |polynomial, limit: i64| self.is_smaller(polynomial, &Polynomial::constant(limit), scope);
        match a.base == b.base {
            _ if a.is_exact && b.is_exact => Condition::ALWAYS,
            true => is_within(difference, 1 << 32),
            false => is_within(&a.words, 1 << 31).and(is_within(&b.words, 1 << 31)),
        }
    }

    /// That a difference of addresses is never zero within one run of `scope`. With a `level`, its counter is not the
    /// same as its primed one.
    pub(super) fn is_never_zero(&self, difference: &Polynomial, scope: &Loop, level: Option<&Level>) -> Condition {
        let distinct = level.map(|level| Distinct {
            first: level.counter.into(),
            second: Symbol { value: level.counter, primed: true },
            step: level.step.abs().into(),
        });
        self.non_zero(difference, scope, distinct, MAX_DIMENSIONS)
    }

    /// Tries the tests in turn, and stops at the first that is likely to pass.
    fn non_zero(&self, difference: &Polynomial, scope: &Loop, distinct: Option<Distinct>, depth: u32) -> Condition {
        let by_axis = distinct.into_iter().map(|distinct| self.outweighs_rest(difference, distinct, scope));
        let by_sign = [1, -1].into_iter().map(|sign| self.non_negative_in(difference.times(sign).plus(-1), scope));
        // A difference that is zero is so modulo any row, and less than a row is then zero too.
        let by_row = self.rows(difference).into_iter().filter(|_| depth > 1).filter_map(|row| {
            let within_row = Some(difference.modulo(&row)).filter(|rest| rest != difference && rest.is_small())?;
            let is_short = Some(self.is_smaller(&within_row, &row, scope)).filter(|it| !it.is_never())?;
            Some(is_short.and(self.non_zero(&within_row, scope, distinct, depth - 1)))
        });
        let mut any = Condition::NEVER;
        for condition in by_axis.chain(by_sign).chain(by_row) {
            any = any.or(self.if_hopeful(condition));
            if self.outlook(&any) == Outlook::Likely {
                break;
            }
        }
        any
    }

    /// That one step along the axis moves the address further than all else can move it back.
    fn outweighs_rest(&self, difference: &Polynomial, distinct: Distinct, scope: &Loop) -> Condition {
        match difference.split(distinct.first) {
            Some((stride, _)) if stride.is_zero() => self.moves_inner_bounds(difference, distinct, scope),
            Some((stride, _)) => self.follows_stride(difference, &stride, distinct, scope),
            None => Condition::NEVER,
        }
    }

    /// The same where the axis only moves the bounds of inner loops, as in `for i in k * size..(k + 1) * size`. The
    /// difference lies between its least and its greatest value, so it is enough that both follow one stride.
    fn moves_inner_bounds(&self, difference: &Polynomial, distinct: Distinct, scope: &Loop) -> Condition {
        let inner = self.rank(distinct.first).max(self.rank(distinct.second)).map_or(0, |rank| rank + 1);
        let [low, high] = [1, -1].map(|sign| self.minimum_from_rank(difference.times(sign), scope, inner));
        let Some(((low, low_holds), (negated, high_holds))) = low.zip(high) else { return Condition::NEVER };
        let Some((stride, _)) = low.split(distinct.first) else { return Condition::NEVER };
        let follow = [low, negated.times(-1)].map(|end| self.follows_stride(&end, &stride, distinct, scope));
        Condition::all(follow).and(low_holds).and(high_holds)
    }

    /// That the difference is the stride times that of the counters, give or take less than one step.
    fn follows_stride(
        &self,
        difference: &Polynomial,
        stride: &Polynomial,
        distinct: Distinct,
        scope: &Loop,
    ) -> Condition {
        if stride.is_zero() || self.varies_in(stride, scope) {
            return Condition::NEVER;
        }
        let along = stride * &(Polynomial::symbol(distinct.first) - &Polynomial::symbol(distinct.second));
        self.is_smaller(&(difference.clone() - &along), &stride.times(stride.leading_sign() * distinct.step), scope)
    }

    /// The strides that might be the length of a row, shortest first.
    pub(super) fn rows(&self, difference: &Polynomial) -> Vec<Polynomial> {
        let variants = difference.symbols().filter(|&symbol| self.rank(symbol).is_some());
        let strides = variants.filter_map(|symbol| difference.split(symbol)).map(|(stride, _)| stride);
        let mut rows: Vec<Polynomial> = strides.map(|stride| stride.times(stride.leading_sign())).collect();
        rows.retain(|row| row.as_constant() != Some(1) && row.is_small() && !self.varies_in(row, self.root()));
        rows.sort_by_key(|row| (row.symbols().count(), row.clone()));
        rows.dedup();
        rows.truncate(MAX_DIMENSIONS as usize);
        rows
    }

    /// That the iterations of one level are independent, if that may hold.
    pub fn level_independence(&self, level: &Level) -> Option<Condition> {
        Some(self.independence(&level.lp, &Axis { levels: vec![level.clone()] })).filter(|it| !it.is_never())
    }

    /// That `-limit < polynomial < limit`.
    pub(super) fn is_smaller(&self, polynomial: &Polynomial, limit: &Polynomial, scope: &Loop) -> Condition {
        Condition::all(
            [1, -1].into_iter().map(|sign| self.non_negative_in(polynomial.times(sign).plus(-1) + limit, scope)),
        )
    }

    fn rank(&self, symbol: Symbol) -> Option<usize> {
        self.variants.get(&symbol.value).map(|variant| variant.rank)
    }
}
