//! Dependence distances: how many iterations of each loop lie between two accesses to one word.
//!
//! In `a[i][j] = a[i - 1][j + 1]`, what one iteration stores is loaded one row later and one column earlier, so the
//! distance vector is (1, -1). A reordering of the loops is legal if it leaves the first distance of each vector that
//! is not zero positive.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::algebra::Polynomial;
use crate::loops::{Access, Condition, Level, Nest};

const MAX_DISTANCE: i128 = 16;

impl Nest {
    /// The distance vectors of all dependences, each over `levels` and pointing forwards in time, and what they rest on.
    /// The levels must hold all accesses, be outer before inner, and step by one either way.
    pub fn distances(&self, levels: &[&Level]) -> (BTreeSet<Vec<i128>>, Condition) {
        let (mut vectors, mut holds) =
            (BTreeSet::new(), Condition::all(levels.iter().map(|level| self.is_counted(level))));
        for (a, b) in self.stores().flat_map(|a| self.accesses.iter().map(move |b| (a, b))) {
            match self.uniform_distance(a, b, levels).filter(|_| !holds.is_never()) {
                Some((vector, condition)) => {
                    let backwards = vector.iter().map(|distance| -distance).collect();
                    vectors.insert(vector.max(backwards));
                    holds.require(condition);
                }
                None => holds.require(self.never_meet(a, b, self.root())),
            }
        }
        (vectors, self.if_hopeful(holds))
    }

    /// The only distance at which `b` can meet `a`, if all loops move them alike. The offset between them is read like a
    /// number whose digits are the strides, from the greatest: one step of each must outweigh all that is left.
    fn uniform_distance(&self, a: &Access, b: &Access, levels: &[&Level]) -> Option<(Vec<i128>, Condition)> {
        let (root, mut offset) = (self.root(), a.words.clone() - &b.words);
        if a.base != b.base || self.varies_in(&offset, root) {
            return None;
        }
        let stride = |(at, level)| Some((a.stride(level).filter(|it| !it.is_zero() && !self.varies_in(it, root))?, at));
        let mut strides: Vec<(Polynomial, usize)> =
            levels.iter().copied().enumerate().map(stride).collect::<Option<_>>()?;
        strides.sort_by_key(|(stride, _)| Reverse((stride.symbols().count(), stride.constant_term().abs())));
        let mut left = a.words.clone() - &b.words.primed(|value| self.is_defined_in(value, root));
        let (mut vector, mut holds) = (vec![0; levels.len()], self.is_true_difference(a, b, &left, root));
        for (stride, at) in strides {
            let size = stride.times(stride.leading_sign());
            let whole = offset.clone() - &offset.modulo(&size);
            vector[at] = (-MAX_DISTANCE..=MAX_DISTANCE).find(|&distance| stride.times(distance) == whole)?;
            let counter = Polynomial::symbol(levels[at].counter);
            let iterations = (counter.clone() - &counter.primed(|_| true)).times(levels[at].step.into());
            (offset, left) = (offset - &whole, left - &whole - &(&stride * &iterations));
            holds.require(self.is_smaller(&left, &size, root));
        }
        Some((vector, holds))
    }
}
