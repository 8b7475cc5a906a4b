//! Describes a loop nest: its counters with their bounds, and its accesses with their addresses as polynomials.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Function, LoopId, Op, Type, Value};

use super::{Condition, Level, Polynomial, Samples};
use crate::analysis::{Counter, Memory, Ranges, Section};
use crate::transform::Loop;

const MAX_INSTRUCTIONS: usize = 1200;
/// Counting the accesses to one address once. They are compared in pairs.
const MAX_ADDRESSES: usize = 64;
const MAX_WORD_ADDRESS: i128 = 1 << 58;

#[derive(Clone, Debug)]
pub struct Access {
    pub inst: Value,
    pub is_store: bool,
    pub block: Block,
    /// Where the subscripts start.
    pub base: Value,
    /// From the base, modulo 2^32.
    pub words: Polynomial,
    /// The same for the rows on the way there: `a[i]` for `a[i][j]`.
    pub(super) rows: Vec<Polynomial>,
    /// The object, if it is known.
    pub(super) root: Option<Value>,
    /// No subscript can have wrapped, so `words` is the true offset.
    pub(super) is_exact: bool,
}

/// One end of a symbol's range, in symbols of lower rank.
#[derive(Clone)]
pub(super) struct Bound {
    pub value: Polynomial,
    pub holds: Condition,
}

/// A symbol that changes while the nest runs.
#[derive(Clone)]
pub(super) struct Variant {
    pub home: Block,
    /// Inner counters rank above outer ones, and whatever is not a counter ranks highest.
    pub rank: usize,
    pub low: Bound,
    pub high: Bound,
}

/// A snapshot of a loop in canonical form, and of all that is inside it.
pub struct Nest {
    /// Outer before inner; the first is the root.
    pub loops: Vec<Loop>,
    /// Those of `loops` that are counted.
    pub levels: Vec<Level>,
    pub accesses: Vec<Access>,
    /// They write nothing, and read nothing that the nest writes.
    pub calls: Vec<Value>,
    pub(super) variants: FxHashMap<Value, Variant>,
    /// The least and the greatest value of every other symbol.
    pub(super) invariants: BTreeMap<Value, (i128, i128)>,
    /// The pairs of different roots that may be one object.
    pub(super) overlapping: Vec<[Option<Value>; 2]>,
    /// The sections that this core owns, each with its `from`, `to`, `stride` and `offset`.
    pub(super) owned: Vec<(Section, [Polynomial; 4])>,
    /// What the counters beside each level's own hold.
    followers: FxHashMap<Value, Polynomial>,
    pub(super) samples: Samples,
}

impl Nest {
    /// `loops` are all those of the function, as `Loop::all` gives them. `ranges` may be older than the nest, if it
    /// knows the block `anchor` that dominates the nest. The error says why the nest cannot be described.
    pub fn new(
        f: &Function,
        loops: &[Loop],
        root: &Loop,
        (memory, ranges, anchor): (&Memory, &Ranges, Block),
    ) -> Result<Nest, &'static str> {
        if root.insts(f).nth(MAX_INSTRUCTIONS).is_some() {
            return Err("it is too large");
        }
        let find = |id: LoopId| loops.binary_search_by_key(&id, |lp| lp.id).ok().map(|at| &loops[at]);
        let inside = root.blocks().iter().filter_map(|&block| find(root.forest.headed_by(block)?));
        let mut nest = Nest {
            loops: inside.cloned().collect(),
            levels: Vec::new(),
            accesses: Vec::new(),
            calls: Vec::new(),
            variants: FxHashMap::default(),
            invariants: BTreeMap::new(),
            overlapping: Vec::new(),
            owned: Vec::new(),
            followers: FxHashMap::default(),
            samples: Samples::default(),
        };
        let describer = Describer { f, ranges, anchor };
        for level in nest.loops.iter().filter_map(|lp| Level::of(f, lp)).collect::<Vec<_>>() {
            describer.add_level(&mut nest, level);
        }
        describer.add_accesses(&mut nest, memory)?;
        if memory.effects.calls.is_forked(memory.id) {
            describer.add_sections(&mut nest);
        }
        let around = root.forest.enclosing(root.header).skip(1).map_while(find).filter_map(|lp| Level::of(f, lp));
        nest.samples = Samples::new(f, &nest, around.collect());
        Ok(nest)
    }

    pub fn root(&self) -> &Loop {
        &self.loops[0]
    }

    pub fn level(&self, header: Block) -> Option<&Level> {
        self.levels.iter().find(|level| level.lp.header == header)
    }

    pub fn stores(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.is_store)
    }

    pub fn may_be_same_object(&self, a: &Access, b: &Access) -> bool {
        a.root == b.root || self.overlapping.contains(&[a.root, b.root])
    }

    /// The least and the greatest value of a level's counter, in the counters around it.
    pub fn counter_range(&self, level: &Level) -> (&Polynomial, &Polynomial) {
        let variant = &self.variants[&level.counter];
        (&variant.low.value, &variant.high.value)
    }

    /// That no counter of the level wraps, and that `counter_range` is right.
    pub fn is_counted(&self, level: &Level) -> Condition {
        let variant = &self.variants[&level.counter];
        variant.low.holds.clone().and(variant.high.holds.clone())
    }

    /// Whether the polynomial may change while a loop of the nest runs.
    pub fn varies_in(&self, polynomial: &Polynomial, lp: &Loop) -> bool {
        polynomial.symbols().any(|symbol| self.is_defined_in(symbol.value, lp))
    }

    pub(super) fn is_defined_in(&self, symbol: Value, lp: &Loop) -> bool {
        self.variants.get(&symbol).is_some_and(|variant| lp.contains(variant.home))
    }

    fn polynomial(&self, f: &Function, value: Value) -> Polynomial {
        Polynomial::of(f, value, &|value| self.followers.get(&value).cloned())
    }
}

struct Describer<'a> {
    f: &'a Function,
    ranges: &'a Ranges,
    anchor: Block,
}

impl Describer<'_> {
    fn add_level(&self, nest: &mut Nest, level: Level) {
        let (f, direction) = (self.f, i128::from(level.step.signum()));
        let [start, bound] = [level.start(f), level.counted.bound].map(|value| nest.polynomial(f, value));
        self.add_symbols(nest, &start);
        self.add_symbols(nest, &bound);
        // If an `i32` differs from its polynomial, it lies nearer to zero.
        let below_max = |nest: &Nest, value: &Polynomial| nest.non_negative(Polynomial::constant(i32::MAX) - value);
        let above_min = |nest: &Nest, value: &Polynomial| nest.non_negative(value.clone().plus(1i64 << 31));
        let last = bound.clone().plus(i128::from(level.limit_offset()) - direction);
        let beyond = last.clone().plus(level.step);
        let (mut first_holds, mut last_holds, stays) = match direction {
            1 => (below_max(nest, &start), above_min(nest, &bound), below_max(nest, &beyond)),
            _ => (above_min(nest, &start), below_max(nest, &bound), above_min(nest, &beyond)),
        };
        if !level.counted.is_exact {
            last_holds = last_holds.and(stays);
            first_holds = first_holds.and(last_holds.clone());
        }
        let ends = (Bound { value: start.clone(), holds: first_holds }, Bound { value: last, holds: last_holds });
        let (low, high) = if direction == 1 { ends } else { (ends.1, ends.0) };
        nest.variants.insert(level.counter, Variant { home: level.lp.header, rank: nest.levels.len(), low, high });

        let iterations = (Polynomial::symbol(level.counter) - &start).times(direction);
        let others = f.phis(level.lp.header).filter(|&phi| phi != level.counter && level.step.abs() == 1);
        for follower in others.filter_map(|phi| Counter::of(f, &level.lp, phi)) {
            let terms = follower.step.terms.iter().map(|&(value, by)| nest.polynomial(f, value).times(by.into()));
            let step = terms.fold(Polynomial::constant(follower.step.constant), |sum, term| sum + &term);
            if step.is_small() {
                nest.followers.insert(follower.phi, &iterations * &step + &nest.polynomial(f, follower.start));
            }
        }
        nest.levels.push(level);
    }

    fn add_accesses(&self, nest: &mut Nest, memory: &Memory) -> Result<(), &'static str> {
        let (f, root) = (self.f, nest.root().clone());
        for inst in root.insts(f) {
            match (f.access(inst), memory.summary(f, inst)) {
                (Some((pointer, Type::I32 | Type::F32)), _) => self.add_access(nest, inst, pointer, memory)?,
                (Some(_), _) => return Err("it is vectorized already"),
                (_, Some(summary)) if summary.is_read_only() => nest.calls.push(inst),
                (_, Some(_)) => return Err("it makes a call that has effects"),
                _ => {}
            }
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
        if nest.calls.iter().any(feeds) { Err("a call reads what it writes") } else { Ok(()) }
    }

    fn add_access(&self, nest: &mut Nest, inst: Value, pointer: Value, memory: &Memory) -> Result<(), &'static str> {
        let f = self.f;
        let (mut base, mut words, mut is_exact) = (pointer, Polynomial::default(), true);
        let mut within_rows = Vec::new();
        while let Op::Index(stride) = f.op(base) {
            within_rows.extend((base != pointer).then(|| words.clone()));
            let subscript = nest.polynomial(f, f.arg(base, 1));
            // A subscript of a valid access is within 2^29 of zero, which a wrapped `i + 1` is not.
            let shift = subscript.constant_term();
            let is_shifted = |symbol| subscript == Polynomial::symbol(symbol).plus(shift);
            is_exact &= shift.abs() < 1 << 29 && subscript.symbols().next().is_none_or(is_shifted);
            words = words + &subscript.times((stride / 4).into());
            if stride % 4 != 0 || !words.is_small() {
                return Err("a subscript is too intricate");
            }
            base = f.arg(base, 0);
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

    fn add_sections(&self, nest: &mut Nest) {
        for section in Section::all(self.f) {
            let operands =
                [section.from, section.to, section.stride, section.offset].map(|value| nest.polynomial(self.f, value));
            operands.iter().for_each(|operand| self.add_symbols(nest, operand));
            nest.owned.push((section, operands));
        }
    }

    fn add_symbols(&self, nest: &mut Nest, polynomial: &Polynomial) {
        for value in polynomial.symbols().map(|symbol| symbol.value) {
            let is_invariant = nest.root().is_invariant(self.f, value);
            let range =
                if is_invariant { self.ranges.at(self.f, value, self.anchor) } else { self.ranges.of(self.f, value) };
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
