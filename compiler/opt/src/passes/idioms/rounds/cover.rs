//! Shows that a round reads nothing that an earlier round wrote: every element that it reads, of an object that the
//! loop writes, it has written itself before. This is Tu and Padua's test for array privatization.
//!
//! A store in a rectangular nest fills a box of subscripts, and a later read must lie in that box:
//!
//! ```text
//! for i in 0..n { for j in 0..m { t[i][j] = .. } }   ..   t[x][y]        if 0 <= x < n and 0 <= y < m
//! ```
//!
//! Subscripts are compared as polynomials. Two that are equal as true integers are equal as ints, however they wrap.

use std::cell::OnceCell;

use sysyc_ir::{Callee, Function, Lib, Type, Value};

use crate::algebra::Polynomial;
use crate::analysis::{Memory, Ranges, base_of, subscripts};
use crate::loops::{AllLoops, Condition, Facts, Level, Loop, Nest, readers, value_ranges};

const MAX_WRITERS: usize = 64;
const MAX_FED_READERS: usize = 64;

fn writers(f: &Function, memory: &Memory, lp: &Loop) -> Vec<Value> {
    lp.insts(f).filter(|&inst| memory.has_effect(f, inst)).collect()
}

/// The loads and calls that may read what the loop writes; `None` if there are too many to look at.
pub fn fed_readers(f: &Function, memory: &Memory, lp: &Loop) -> Option<Vec<Value>> {
    let writers = Some(writers(f, memory, lp)).filter(|writers| writers.len() <= MAX_WRITERS)?;
    let mut readers = readers(f, lp);
    readers.retain(|&reader| writers.iter().any(|&writer| memory.may_feed(f, writer, reader)));
    (readers.len() <= MAX_FED_READERS).then_some(readers)
}

/// That no round reads what another wrote.
pub fn condition(f: &Function, memory: &Memory, lp: &Loop, loops: &AllLoops, ranges: &OnceCell<Ranges>) -> Condition {
    let Some(readers) = fed_readers(f, memory, lp) else { return Condition::NEVER };
    if readers.is_empty() {
        return Condition::ALWAYS;
    }
    let facts = Facts::new(memory, ranges.get_or_init(|| value_ranges(f)), lp.header);
    let mut cover = Cover { f, facts, nest: Nest::of_counters(f, loops, lp, facts) };
    let writers = writers(f, memory, lp);
    Condition::all(readers.into_iter().map(|reader| {
        writers.iter().filter_map(|&writer| cover.covers(writer, reader)).fold(Condition::NEVER, Condition::or)
    }))
}

struct Cover<'a> {
    f: &'a Function,
    facts: Facts<'a>,
    nest: Nest,
}

impl Cover<'_> {
    fn covers(&mut self, writer: Value, reader: Value) -> Option<Condition> {
        let (f, memory) = (self.f, self.facts.memory);
        let (pointer, _) = f.access(reader).filter(|(_, ty)| ty.bytes() == 4)?;
        let base = Some(base_of(f, pointer)).filter(|&base| self.nest.root().is_invariant(f, base))?;
        let words = memory.object_words(f, base);
        if f.callee(writer) == Some(Callee::Lib(Lib::Memset)) {
            let is_whole = f.arg(writer, 0) == base && f.as_const(f.arg(writer, 2))? == 4 * i64::from(words?);
            return (is_whole && self.precedes(writer, reader)).then_some(Condition::ALWAYS);
        }
        let (written, _) = f.access(writer)?;
        let shape = |pointer| subscripts(f, pointer).map(|step| (step.stride, f.ty(step.value))).collect::<Vec<_>>();
        let read = shape(pointer);
        if base_of(f, written) != base || shape(written) != read || read.iter().any(|step| step.1 != Type::I32) {
            return None;
        }
        let filling = self.filling_levels(writer, reader)?;
        let nest = &self.nest;
        let mut holds = Condition::all(filling.iter().map(|it| nest.is_counted(it).and(nest.has_iterations(it))));
        let mut unused = filling.clone();
        for (filled, wanted) in subscripts(f, written).zip(subscripts(f, pointer)) {
            let [filled, wanted] = [filled, wanted].map(|step| self.nest.describe(f, self.facts, step.value));
            let (low, high) = self.dense_span(filled, &mut unused, &mut holds)?;
            if self.varies(&low, &filling) || self.varies(&high, &filling) {
                return None;
            }
            let spans = |least: &Polynomial, most: &Polynomial| {
                self.nest.non_negative(least.clone() - &low).and(self.nest.non_negative(high.clone() - most))
            };
            // An access stays inside its object, which bounds the only subscript of one, whatever it is.
            let spans_object = match words.filter(|_| read == [(4, Type::I32)]) {
                Some(words) => spans(&Polynomial::default(), &Polynomial::constant(words).plus(-1)),
                None => Condition::NEVER,
            };
            holds.require(spans_object.or(spans(&wanted, &wanted)));
        }
        Some(holds)
    }

    /// Whether `first` runs before `second` in any round that runs `second`.
    fn precedes(&self, first: Value, second: Value) -> bool {
        let f = self.f;
        match f.home(first) == f.home(second) {
            true => f.insts(f.home(first)).find(|&inst| inst == first || inst == second) == Some(first),
            false => self.nest.root().dominators.dominates(f.home(first), f.home(second)),
        }
    }

    /// The loops around the store but not around the read, from the inside out, if they form a rectangular nest and
    /// the store runs in all of their iterations first.
    fn filling_levels(&self, store: Value, reader: Value) -> Option<Vec<Level>> {
        let (f, mut levels, mut start) = (self.f, Vec::new(), store);
        let is_filling = |lp: &&Loop| lp.contains(f.home(store)) && !lp.contains(f.home(reader));
        for lp in self.nest.loops.iter().rev().filter(is_filling) {
            let level = self.nest.level(lp.header).filter(|level| level.has_one_exit() && level.step.abs() == 1)?;
            lp.always_runs(f.home(start)).then(|| levels.push(level.clone()))?;
            start = f.terminator(lp.header);
        }
        let mut ranges = levels.iter().map(|level| self.nest.counter_range(level));
        let is_rectangular = !ranges.any(|(low, high)| self.varies(low, &levels) || self.varies(high, &levels));
        (is_rectangular && self.precedes(start, reader)).then_some(levels)
    }

    fn varies(&self, polynomial: &Polynomial, filling: &[Level]) -> bool {
        filling.last().is_some_and(|outermost| self.nest.varies_in(polynomial, &outermost.lp))
    }

    /// The least and the greatest value of a subscript, with `holds` saying that it takes all values between: no
    /// counter's stride exceeds what the smaller strides fill. It takes its counters out of `unused`.
    fn dense_span(
        &self,
        subscript: Polynomial,
        unused: &mut Vec<Level>,
        holds: &mut Condition,
    ) -> Option<(Polynomial, Polynomial)> {
        let mut terms = Vec::new();
        for level in unused.iter().filter(|level| subscript.mentions(level.counter)) {
            let (stride, _) = subscript.split(level.counter)?;
            terms.push((stride.times(stride.leading_sign()), stride, level));
        }
        terms.sort_by_key(|(size, ..)| (size.symbols().count(), size.clone()));
        let (mut low, mut span) = (subscript.clone(), Polynomial::default());
        for (size, stride, level) in terms {
            let (first, last) = self.nest.counter_range(level);
            holds.require(self.nest.non_negative(span.clone().plus(1) - &size));
            holds.require(self.nest.non_negative(size.clone()));
            let lowest = if size == stride { first } else { last };
            low = low + &(&stride * &(lowest.clone() - &Polynomial::symbol(level.counter)));
            span = span + &(&size * &(last.clone() - first));
        }
        unused.retain(|level| !subscript.mentions(level.counter));
        (low.is_small() && span.is_small()).then(|| (low.clone(), low + &span))
    }
}
