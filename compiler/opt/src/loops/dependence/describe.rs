//! Works out the description of a nest.

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Entity, Function, Op, Type, Value};

use crate::Refusal;
use crate::algebra::Polynomial;
use crate::analysis::{Memory, Ranges, Section, Subscript, subscripts};
use crate::loops::{
    Access, AllLoops, Bound, Condition, Footprint, Footprints, Globals, Level, Loop, Nest, Samples, Variant,
};

const MAX_INSTRUCTIONS: usize = 1200;

/// Counting the accesses to one address once. They are compared in pairs.
const MAX_ADDRESSES: usize = 64;

const MAX_WORD_ADDRESS: i128 = 1 << 58;

/// What is known about the function around a nest.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub memory: &'a Memory<'a>,
    /// They may be older than the nest, if they know the block `anchor` that dominates it.
    pub ranges: &'a Ranges,
    pub anchor: Block,
    /// With these, a nest may make calls that write.
    pub calls: Option<(&'a Footprints, &'a Globals)>,
}

impl<'a> Facts<'a> {
    pub fn new(memory: &'a Memory<'a>, ranges: &'a Ranges, anchor: Block) -> Self {
        Facts { memory, ranges, anchor, calls: None }
    }
}

impl Nest {
    pub fn new(f: &Function, loops: &AllLoops, root: &Loop, facts: Facts) -> Result<Nest, Refusal> {
        if root.insts(f).nth(MAX_INSTRUCTIONS).is_some() {
            return Err("it is too large");
        }
        Nest::with_only(f, loops, root, facts, root.insts(f))
    }

    /// Like `new`, but only these instructions count as accesses. Its answers say nothing of the others.
    pub fn with_only(
        f: &Function,
        loops: &AllLoops,
        root: &Loop,
        facts: Facts,
        insts: impl Iterator<Item = Value>,
    ) -> Result<Nest, Refusal> {
        let (mut nest, describer) = (Nest::of_counters(f, loops, root, facts), Describer { f, facts });
        describer.add_accesses(&mut nest, insts)?;
        if facts.memory.effects.calls.is_forked(facts.memory.id) {
            describer.add_sections(&mut nest);
        }
        Ok(nest)
    }

    /// A description without accesses, which answers questions about the values that are then given to `describe`.
    pub fn of_counters(f: &Function, loops: &AllLoops, root: &Loop, facts: Facts) -> Nest {
        let inside = root.headers().filter_map(|header| loops.headed_by(header));
        let mut nest = Nest { loops: inside.cloned().collect(), ..Nest::default() };
        for level in nest.loops.iter().filter_map(|lp| Level::of(f, lp)).collect::<Vec<_>>() {
            Describer { f, facts }.add_level(&mut nest, level);
        }
        let around = loops.around(root.header).skip(1).filter_map(|lp| Level::of(f, lp));
        nest.samples = Samples::new(f, &nest, around.collect());
        nest
    }

    /// An `i32` as a polynomial, whose symbols the nest knows from now on.
    pub fn describe(&mut self, f: &Function, facts: Facts, value: Value) -> Polynomial {
        let polynomial = self.polynomial(f, value);
        Describer { f, facts }.add_symbols(self, &polynomial);
        polynomial
    }

    /// A callee's condition, for every call that passes these polynomials for its symbols.
    fn translate(&self, condition: &Condition, passed: &FxHashMap<Value, Polynomial>) -> Condition {
        Condition::all(condition.clauses().iter().map(|clause| {
            let Condition::NonNegative(polynomial) = clause else { return Condition::NEVER };
            let Some(own) = polynomial.substituted(|symbol| passed.get(&symbol).cloned()) else {
                return Condition::NEVER;
            };
            Condition::all(polynomial.symbols().map(|it| self.fits_i32(&passed[&it.value]))).and(self.non_negative(own))
        }))
    }
}

struct Describer<'a> {
    f: &'a Function,
    facts: Facts<'a>,
}

impl Describer<'_> {
    fn add_level(&self, nest: &mut Nest, level: Level) {
        let (f, direction) = (self.f, i128::from(level.step.signum()));
        let [start, bound] = [level.start(f), level.counted.bound].map(|value| nest.describe(f, self.facts, value));
        // If an `i32` differs from its polynomial, it lies nearer to zero.
        let below_max = |nest: &Nest, value: &Polynomial| nest.non_negative(Polynomial::constant(i32::MAX) - value);
        let above_min = |nest: &Nest, value: &Polynomial| nest.non_negative(value.clone().plus(1i64 << 31));
        let last = bound.clone().plus(i128::from(level.limit_offset()) - direction);
        let (mut first_holds, mut last_holds) = match direction {
            1 => (below_max(nest, &start), above_min(nest, &bound)),
            _ => (above_min(nest, &start), below_max(nest, &bound)),
        };
        if !level.counted.is_exact {
            last_holds.require(nest.non_negative(level.counted.headroom(bound, &Polynomial::constant(level.step))));
            first_holds = first_holds.and(last_holds.clone());
        }
        let ends = (Bound { value: start.clone(), holds: first_holds }, Bound { value: last, holds: last_holds });
        let (low, high) = if direction == 1 { ends } else { (ends.1, ends.0) };
        nest.variants.insert(level.counter, Variant { home: level.lp.header, rank: nest.levels.len(), low, high });

        let iterations = (Polynomial::symbol(level.counter) - &start).times(direction);
        for follower in &level.followers(f)[1..] {
            let terms = follower.step.terms.iter().map(|&(value, by)| nest.polynomial(f, value).times(by.into()));
            let step = terms.fold(Polynomial::constant(follower.step.constant), |sum, term| sum + &term);
            if step.is_small() {
                nest.followers.insert(follower.phi, &iterations * &step + &nest.polynomial(f, follower.start));
            }
        }
        nest.levels.push(level);
    }

    fn add_accesses(&self, nest: &mut Nest, insts: impl Iterator<Item = Value>) -> Result<(), Refusal> {
        let (f, memory, root) = (self.f, self.facts.memory, nest.root().clone());
        let mut readers = Vec::new();
        for inst in insts {
            let footprint = self
                .facts
                .calls
                .and_then(|(footprints, globals)| Some((footprints.get(&f.callee(inst)?.function()?)?, globals)));
            let is_fed = || root.insts(f).any(|writer| memory.may_feed(f, writer, inst));
            match (f.access(inst), memory.summary(f, inst), footprint) {
                (Some((pointer, Type::I32 | Type::F32)), ..) => self.add_access(nest, inst, pointer)?,
                (Some(_), ..) => return Err("it is vectorized already"),
                (_, Some(summary), Some(known)) if !summary.is_read_only() || is_fed() => {
                    self.add_call(nest, inst, known)?
                }
                (_, Some(summary), _) if summary.is_read_only() => readers.push(inst),
                (_, Some(_), _) => return Err("it makes a call that has effects"),
                _ => {}
            }
            nest.calls.extend(f.callee(inst).map(|_| inst));
        }
        let mut addresses: Vec<_> = nest.accesses.iter().map(|access| (access.root, &access.words)).collect();
        addresses.sort_unstable();
        addresses.dedup();
        if addresses.len() > MAX_ADDRESSES {
            return Err("it has too many accesses");
        }
        let mut roots: Vec<_> = addresses.into_iter().map(|(root, _)| root).collect();
        roots.dedup();
        let pairs = roots.iter().flat_map(|&a| roots.iter().map(move |&b| [a, b]));
        nest.overlapping = pairs.filter(|&[a, b]| a != b && memory.may_be_same_object(f, a, b)).collect();
        let feeds = |&call: &Value| nest.stores().any(|store| memory.may_read(f, call, store.root));
        if readers.iter().any(feeds) { Err("a call reads what it writes") } else { Ok(()) }
    }

    fn add_access(&self, nest: &mut Nest, inst: Value, pointer: Value) -> Result<(), Refusal> {
        let (f, memory) = (self.f, self.facts.memory);
        let (mut base, mut words, mut is_exact) = (pointer, Polynomial::default(), true);
        let mut within_rows = Vec::new();
        for Subscript { array, value, stride } in
            subscripts(f, pointer).take_while(|step| f.ty(step.value) == Type::I32)
        {
            within_rows.extend((base != pointer).then(|| words.clone()));
            let subscript = nest.polynomial(f, value);
            // A subscript of a valid access is within 2^29 of zero, which a wrapped `i + 1` is not.
            let shift = subscript.constant_term();
            let is_shifted = |symbol| subscript == Polynomial::symbol(symbol).plus(shift);
            is_exact &= shift.abs() < 1 << 29 && subscript.symbols().next().is_none_or(is_shifted);
            words = words + &subscript.times((stride / 4).into());
            if stride % 4 != 0 || !words.is_small() {
                return Err("a subscript is too intricate");
            }
            base = array;
        }
        if !nest.root().is_invariant(f, base) {
            return Err("it chooses between arrays");
        }
        self.add_symbols(nest, &words);
        let rows: Vec<Polynomial> = within_rows.iter().map(|within| words.clone() - within).collect();
        rows.iter().for_each(|row| self.add_symbols(nest, row));
        nest.invariants.insert(base, (0, MAX_WORD_ADDRESS));
        let (is_store, root) = (f.op(inst) == Op::Store, memory.root(f, pointer));
        nest.accesses.push(Access { inst, is_store, block: f.home(inst), base, words, rows, root, is_exact });
        Ok(())
    }

    /// Each section becomes an access whose offset has a symbol of its own, which runs through the section.
    fn add_call(
        &self,
        nest: &mut Nest,
        call: Value,
        (footprint, globals): (&Footprint, &Globals),
    ) -> Result<(), Refusal> {
        let (f, mut passed) = (self.f, FxHashMap::default());
        for (&symbol, &source) in &footprint.symbols {
            let value = match source {
                Op::Param(index) => Some(f.arg(call, index as usize)).filter(|&arg| f.ty(arg) == Type::I32),
                Op::Global(id)
                    if nest.root().insts(f).any(|inst| self.facts.memory.may_write(f, inst, Some(globals[&id].0))) =>
                {
                    None
                }
                Op::Global(id) => globals[&id].1,
                _ => None,
            };
            passed.extend(value.map(|value| (symbol, nest.describe(f, self.facts, value))));
        }
        for touch in &footprint.touches {
            let pointer = match touch.array {
                Op::Param(index) => f.arg(call, index as usize),
                Op::Global(id) => globals[&id].0,
                _ => unreachable!("a section lies in a parameter or a global"),
            };
            self.add_access(nest, call, pointer)?;
            let [low, high] =
                [&touch.low, &touch.high].map(|end| end.substituted(|symbol| passed.get(&symbol).cloned()));
            let (low, high, holds) = match low.zip(high) {
                Some((low, high)) => {
                    let are_exact =
                        touch.low.symbols().chain(touch.high.symbols()).map(|it| nest.fits_i32(&passed[&it.value]));
                    (low, high, Condition::all(are_exact).and(nest.translate(&touch.holds, &passed)))
                }
                None => (Polynomial::default(), Polynomial::default(), Condition::NEVER),
            };
            let (within, rank) = (Value::new(u32::MAX as usize - nest.accesses.len()), usize::MAX - 1);
            let [first, last] = [Polynomial::default(), high - &low].map(|value| Bound { value, holds: holds.clone() });
            nest.variants.insert(within, Variant { home: f.home(call), rank, low: first, high: last });
            let access = nest.accesses.last_mut().expect("the access just added");
            (access.words, access.is_store, access.is_exact) =
                (low + &access.words + &Polynomial::symbol(within), touch.is_store, false);
        }
        Ok(())
    }

    fn add_sections(&self, nest: &mut Nest) {
        for section in Section::all(self.f) {
            let values = [section.from, section.to, section.stride, section.offset];
            let operands = values.map(|value| nest.describe(self.f, self.facts, value));
            nest.owned.push((section, operands));
        }
    }

    fn add_symbols(&self, nest: &mut Nest, polynomial: &Polynomial) {
        let Facts { ranges, anchor, .. } = self.facts;
        for value in polynomial.symbols().map(|symbol| symbol.value) {
            let is_invariant = nest.root().is_invariant(self.f, value);
            let range = if is_invariant { ranges.at(self.f, value, anchor) } else { ranges.of(self.f, value) };
            let (low, high) = if range.is_empty() { (i32::MIN.into(), i32::MAX.into()) } else { (range.lo, range.hi) };
            if is_invariant {
                nest.invariants.insert(value, (low.into(), high.into()));
            } else {
                let [low, high] =
                    [low, high].map(|end| Bound { value: Polynomial::constant(end), holds: Condition::ALWAYS });
                nest.variants.entry(value).or_insert(Variant { home: self.f.home(value), rank: usize::MAX, low, high });
            }
        }
    }
}
