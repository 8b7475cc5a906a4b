//! Shows that a round reads nothing that an earlier round wrote: every element that it reads, of an object that the
//! loop writes, it has written itself before.
//!
//! A store in a rectangular nest fills a box of subscripts. The subscripts of a later read are bounded by interval
//! arithmetic, which the program does ahead of the loop, as the bounds are seldom constants.

use sysyc_ir::{Block, Builder, Callee, Cond, Function, Lib, Op, Type, Value};

use crate::analysis::{Memory, base_of, subscripts};
use crate::loops::{AllLoops, Counted, Loop, readers};

const MAX_WRITERS: usize = 64;
const MAX_FED_READERS: usize = 64;
/// How many instructions deep a subscript is followed.
const MAX_DEPTH: u32 = 6;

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

/// Computes, ahead of the loop, conditions under which no round reads what another wrote.
pub fn emit_conditions(f: &mut Function, memory: &Memory, lp: &Loop, loops: &AllLoops) -> Option<Vec<Value>> {
    let (readers, writers) = (fed_readers(f, memory, lp)?, writers(f, memory, lp));
    let mut cover = Cover { b: Builder::at_end(f, lp.preheader(f)), memory, lp, loops, conditions: Vec::new() };
    for reader in readers {
        let so_far = cover.conditions.len();
        writers.iter().find_map(|&writer| {
            cover.conditions.truncate(so_far);
            cover.covers(writer, reader)
        })?;
    }
    Some(cover.conditions)
}

/// The least and the greatest value, as `i64`.
type Ends = (Value, Value);

struct Cover<'a> {
    b: Builder<'a>,
    memory: &'a Memory<'a>,
    lp: &'a Loop,
    loops: &'a AllLoops,
    conditions: Vec<Value>,
}

impl<'a> Cover<'a> {
    fn covers(&mut self, writer: Value, reader: Value) -> Option<()> {
        let f = &*self.b.f;
        let (pointer, ty) = f.access(reader)?;
        if f.callee(writer) == Some(Callee::Lib(Lib::Memset)) {
            let object = self.memory.root(f, pointer).filter(|&object| object == f.arg(writer, 0))?;
            let is_whole = f.as_const(f.arg(writer, 2))? == 4 * i64::from(self.memory.object_words(f, object)?);
            return (is_whole && self.precedes(writer, reader)).then_some(());
        }
        let [written, read] = [f.access(writer)?.0, pointer]
            .map(|it| subscripts(f, it).map(|step| (step.stride, step.value)).collect::<Vec<_>>());
        let (base, strides) =
            (base_of(f, pointer), |steps: &[(u32, Value)]| steps.iter().map(|step| step.0).collect::<Vec<_>>());
        let same_shape = base == base_of(f, f.access(writer)?.0)
            && strides(&written) == strides(&read)
            && !strides(&read).contains(&1);
        if !same_shape || ty.bytes() != 4 || !self.lp.is_invariant(f, base) {
            return None;
        }
        let (from, to) = (f.home(writer), f.home(reader));
        // An access stays inside its object, which bounds the only subscript of one, whatever it is.
        let length = self.memory.object_words(f, base).filter(|_| matches!(read[..], [(4, _)]));
        let nest = self.filling_nest(writer, reader)?;
        let mut unused = nest.iter().map(|inner| self.rectangular_counter(inner, from)).collect::<Option<Vec<_>>>()?;
        for (&(_, filled), &(_, wanted)) in written.iter().zip(&read) {
            if filled != wanted || nest.iter().any(|inner| !inner.is_invariant(self.b.f, filled)) {
                let filled = self.dense_span(filled, &mut unused)?;
                let wanted =
                    self.span(wanted, to, 0).or_else(|| Some(self.constant_span(0, i64::from(length?) - 1)))?;
                self.require(filled.0, wanted.0);
                self.require(wanted.1, filled.1);
            }
        }
        Some(())
    }

    /// Whether `first` runs before `second` in any round that runs `second`.
    fn precedes(&self, first: Value, second: Value) -> bool {
        let f = &*self.b.f;
        match f.home(first) == f.home(second) {
            true => f.insts(f.home(first)).find(|&inst| inst == first || inst == second) == Some(first),
            false => self.lp.dominators.dominates(f.home(first), f.home(second)),
        }
    }

    /// The loops around the store but not around the read, if the store runs in all of their iterations first.
    fn filling_nest(&self, store: Value, reader: Value) -> Option<Vec<&'a Loop>> {
        let f = &*self.b.f;
        let nest: Vec<&Loop> = self.loops.around(f.home(store)).take_while(|lp| !lp.contains(f.home(reader))).collect();
        let mut start = store;
        for inner in &nest {
            let is_plain = matches!(inner.exits[..], [(from, _)] if from == inner.header);
            (is_plain && inner.always_runs(f.home(start)) && f.home(start) != inner.header).then_some(())?;
            start = f.terminator(inner.header);
        }
        self.precedes(start, reader).then_some(nest)
    }

    /// The counter of a loop that always takes every value of the same span, which must not be empty.
    fn rectangular_counter(&mut self, inner: &Loop, inside: Block) -> Option<(Value, Ends)> {
        let counted =
            Counted::at(self.b.f, inner, inner.header).filter(|counted| matches!(counted.step(), Some(1 | -1)))?;
        let is_fixed = [counted.counter.start, counted.bound].iter().all(|&end| self.lp.is_invariant(self.b.f, end));
        let span = self.span(counted.counter.phi, inside, 0).filter(|_| is_fixed)?;
        self.require(span.0, span.1);
        Some((counted.counter.phi, span))
    }

    /// The span of a subscript that leaves no gaps: a constant, a counter, or `row * width + column`, each perhaps
    /// with an invariant added. It takes its counters out of `unused`.
    fn dense_span(&mut self, subscript: Value, unused: &mut Vec<(Value, Ends)>) -> Option<Ends> {
        let mut take = |counter| Some(unused.swap_remove(unused.iter().position(|other| other.0 == counter)?).1);
        let mut fixed = self.lp.linear(self.b.f, subscript);
        let mut terms: Vec<(Value, i32)> = fixed.terms.to_vec();
        terms.retain(|term| !self.lp.is_invariant(self.b.f, term.0));
        fixed.terms.retain(|term| !terms.contains(term));
        terms.sort_by_key(|&(value, factor)| factor != 1 || self.b.f.op(value) != Op::Phi);
        let fixed = fixed.emit(&mut self.b);
        let fixed = self.span_of_invariant(fixed);
        match terms[..] {
            [] => Some(fixed),
            [(counter, 1)] => Some(self.combine(Op::Add, fixed, take(counter)?)),
            [(counter, -1)] => Some(self.combine(Op::Sub, fixed, take(counter)?)),
            [(column, 1), (scaled, factor)] => {
                let (row, width) = match self.b.f.as_binary(scaled, Op::Mul).filter(|_| factor == 1) {
                    Some((x, y)) => [(x, y), (y, x)].into_iter().find(|pair| self.lp.is_invariant(self.b.f, pair.1))?,
                    None => (scaled, self.b.f.int(factor)),
                };
                let (columns, rows, width) = (take(column)?, take(row)?, self.span_of_invariant(width));
                let distance = self.b.sub(columns.1, columns.0);
                let filled = self.b.add_const(distance, 1);
                self.require(width.0, filled);
                let starts = self.combine(Op::Mul, rows, width);
                let varying = self.combine(Op::Add, starts, columns);
                Some(self.combine(Op::Add, fixed, varying))
            }
            _ => None,
        }
    }

    /// Bounds a value in all rounds, whenever the block `at` runs.
    fn span(&mut self, value: Value, at: Block, depth: u32) -> Option<Ends> {
        if self.lp.is_invariant(self.b.f, value) {
            return Some(self.span_of_invariant(value));
        }
        let op = Some(self.b.f.op(value)).filter(|_| depth < MAX_DEPTH)?;
        if op == Op::Phi {
            return self.counter_span(value, at, depth);
        }
        let (x, y) = match op {
            Op::Add | Op::Sub | Op::Mul => (self.b.f.arg(value, 0), self.b.f.arg(value, 1)),
            _ => self.b.f.as_binary_const(value, Op::Shl).map(|(x, by)| (x, self.b.f.int(1 << (by & 31))))?,
        };
        let (x, y) = (self.span(x, at, depth + 1)?, self.span(y, at, depth + 1)?);
        Some(self.combine(op, x, y))
    }

    fn span_of_invariant(&mut self, value: Value) -> Ends {
        let wide = self.b.sext(value);
        (wide, wide)
    }

    /// The span of a sum, a difference or else a product, which is required not to wrap.
    fn combine(&mut self, op: Op, x: Ends, y: Ends) -> Ends {
        let span = match op {
            Op::Add => (self.b.add(x.0, y.0), self.b.add(x.1, y.1)),
            Op::Sub => (self.b.sub(x.0, y.1), self.b.sub(x.1, y.0)),
            _ => {
                let zero = self.b.f.constant(Type::I64, 0);
                self.require(zero, x.0);
                self.require(zero, y.0);
                (self.b.mul(x.0, y.0), self.b.mul(x.1, y.1))
            }
        };
        let ints = self.constant_span(i32::MIN.into(), i32::MAX.into());
        self.require(ints.0, span.0);
        self.require(span.1, ints.1);
        span
    }

    fn counter_span(&mut self, phi: Value, at: Block, depth: u32) -> Option<Ends> {
        let f = &*self.b.f;
        let inner = self.loops.around(at).find(|inner| inner.header == f.home(phi))?;
        let counted = Counted::at(f, inner, inner.header).filter(|_| at != inner.header && inner.id != self.lp.id)?;
        if counted.counter.phi != phi || counted.offset.as_constant() != Some(0) || !counted.is_exact {
            return None;
        }
        let start = self.span(counted.counter.start, at, depth + 1)?;
        let bound = self.span(counted.bound, at, depth + 1)?;
        match counted.cond {
            Cond::Lt => Some((start.0, self.b.add_const(bound.1, -1))),
            Cond::Le => Some((start.0, bound.1)),
            Cond::Gt => Some((self.b.add_const(bound.0, 1), start.1)),
            Cond::Ge => Some((bound.0, start.1)),
            _ => None,
        }
    }

    fn constant_span(&mut self, least: i64, greatest: i64) -> Ends {
        (self.b.f.constant(Type::I64, least), self.b.f.constant(Type::I64, greatest))
    }

    fn require(&mut self, low: Value, high: Value) {
        let holds = self.b.cmp(Cond::Le, low, high);
        self.conditions.push(holds);
    }
}
