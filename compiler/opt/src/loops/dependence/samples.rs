//! Guesses whether a run-time check would pass, by trying it on a few made-up runs in which every loop of the nest
//! goes round several times. A check that passes only when loops are nearly empty is not worth making.
//! Nothing here bears on correctness.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use sysyc_ir::{Function, Value};

use crate::algebra::Polynomial;
use crate::loops::{Condition, Level, Nest};

const ATTEMPTS: usize = 40;
const WANTED: usize = 12;
const MIN_SPAN: i128 = 3;
/// For values that start loops, and for those that end them.
const SMALL: [i128; 3] = [0, 1, 2];
const LARGE: [i128; 4] = [7, 11, 14, 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    Hopeless,
    Possible,
    Likely,
}

type Run = BTreeMap<Value, i128>;

#[derive(Clone, Default)]
pub struct Samples {
    spans: Vec<Span>,
    /// How many of the spans are not the nest's own.
    outside: usize,
    runs: OnceCell<Vec<Run>>,
}

/// A counter with its least and greatest value.
type Span = (Value, Polynomial, Polynomial);

impl Samples {
    /// `around` are the counted loops around the nest, from the inside out.
    pub fn new(f: &Function, nest: &Nest, around: Vec<Level>) -> Samples {
        let outside = around.iter().rev().map(|level| {
            let [start, bound] = [level.start(f), level.counted.bound].map(|end| Polynomial::of(f, end, &|_| None));
            if level.step > 0 { (level.counter, start, bound) } else { (level.counter, bound, start) }
        });
        let inside = nest.levels.iter().map(|level| {
            let (low, high) = nest.counter_range(level);
            (level.counter, low.clone(), high.clone())
        });
        Samples { spans: outside.chain(inside).collect(), outside: around.len(), runs: OnceCell::new() }
    }

    pub fn outlook(&self, nest: &Nest, condition: &Condition) -> Outlook {
        if condition.is_always() || condition.is_never() {
            return if condition.is_always() { Outlook::Likely } else { Outlook::Hopeless };
        }
        let runs = self.runs.get_or_init(|| {
            let runs = |min_span| -> Vec<Run> {
                let mut seed = 1;
                (0..ATTEMPTS).filter_map(|_| self.attempt(nest, min_span, &mut seed)).take(WANTED).collect()
            };
            // In a triangular nest, not all loops can be long at once.
            Some(runs(MIN_SPAN)).filter(|runs| !runs.is_empty()).unwrap_or_else(|| runs(0))
        });
        let passes = runs.iter().filter(|run| condition.holds_for(&|symbol| value_in(run, symbol))).count();
        match passes {
            _ if runs.is_empty() => Outlook::Possible,
            0 => Outlook::Hopeless,
            _ if passes < runs.len() => Outlook::Possible,
            _ => Outlook::Likely,
        }
    }

    /// Each counter stands halfway through its loop.
    fn attempt(&self, nest: &Nest, min_span: i128, seed: &mut u32) -> Option<Run> {
        let (spans, mut run) = (&self.spans, Run::new());
        let ends =
            spans.iter().flat_map(|(_, low, high)| low.symbols().chain(high.symbols())).map(|symbol| symbol.value);
        for symbol in ends.chain(nest.invariants.keys().copied()) {
            *seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let draw = (*seed >> 16) as usize;
            let is_large = spans.iter().any(|span| span.2.mentions(symbol)) || draw & 0x100 == 0;
            let guess = if is_large { LARGE[draw % LARGE.len()] } else { SMALL[draw % SMALL.len()] };
            let value = match nest.invariants.get(&symbol) {
                Some(&(_, high)) if high > i32::MAX.into() => (symbol.index() as i128) << 32,
                Some(&(low, high)) => guess.clamp(low, high),
                None => guess,
            };
            run.entry(symbol).or_insert(value);
        }
        for (at, (counter, low, high)) in spans.iter().enumerate() {
            let is_fixed = (high.clone() - low).as_constant().is_some();
            let [low, high] = [low, high].map(|end| end.bounds(&|symbol| value_in(&run, symbol)).0);
            if high - low < min_span && at >= self.outside && !is_fixed {
                return None;
            }
            run.insert(*counter, (low + high) / 2);
        }
        Some(run)
    }
}

fn value_in(run: &Run, symbol: Value) -> (i128, i128) {
    let value = run.get(&symbol).copied().unwrap_or(0);
    (value, value)
}
