//! The description of a loop nest: its counters with their bounds, and its accesses with their addresses as polynomials.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Function, Value};

use crate::algebra::Polynomial;
use crate::analysis::Section;
use crate::loops::{Condition, Level, Loop, Samples};

#[derive(Clone, Debug)]
pub struct Access {
    /// A load or store; or a call, which has one access for each section in its footprint.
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
    pub root: Option<Value>,
    /// No subscript can have wrapped, so `words` is the true offset.
    pub(super) is_exact: bool,
}

/// One end of a symbol's range, in symbols of lower rank.
#[derive(Clone)]
pub struct Bound {
    pub value: Polynomial,
    pub holds: Condition,
}

/// A symbol that changes while the nest runs.
#[derive(Clone)]
pub struct Variant {
    pub home: Block,
    /// Inner counters rank above outer ones, and whatever is not a counter ranks highest.
    pub rank: usize,
    pub low: Bound,
    pub high: Bound,
}

/// A snapshot of a loop in canonical form, and of all that is inside it.
#[derive(Clone, Default)]
pub struct Nest {
    /// Outer before inner; the first is the root.
    pub loops: Vec<Loop>,
    /// Those of `loops` that are counted.
    pub levels: Vec<Level>,
    pub accesses: Vec<Access>,
    /// Those that are not among the accesses write nothing, and read nothing that the nest writes.
    pub calls: Vec<Value>,
    pub(super) variants: FxHashMap<Value, Variant>,
    /// The least and the greatest value of every other symbol.
    pub(super) invariants: BTreeMap<Value, (i128, i128)>,
    /// The pairs of different roots that may be one object.
    pub(super) overlapping: Vec<[Option<Value>; 2]>,
    /// The sections that this core owns, each with its `from`, `to`, `stride` and `offset`.
    pub(super) owned: Vec<(Section, [Polynomial; 4])>,
    /// What the counters beside each level's own hold.
    pub(super) followers: FxHashMap<Value, Polynomial>,
    pub(super) samples: Samples,
}

impl Nest {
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

    pub(super) fn polynomial(&self, f: &Function, value: Value) -> Polynomial {
        Polynomial::of(f, value, &|value| self.followers.get(&value).cloned())
    }
}
