//! Joins the virtual registers of a copy or a tie into one variable where their intervals do not
//! overlap, hottest first (Chaitin's aggressive coalescing).
//!
//! This undoes phi elimination. Where a joined variable is too long to colour, splitting cuts it
//! again, at better places. For iterated coalescing the copies are the very job, so there a variable
//! is only a shared spill slot, and each virtual register still gets a range of its own.

use super::liveness::{self, Occurrence, Occurrences};
use super::{Interval, IntervalUnion, Pos, Segment};
use crate::flow::UnionFind;
use crate::program::{Cost, Program, price};
use crate::{Class, Kind, Options, Step, Strategy, VReg};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// An index into [`Variables::all`].
pub type Var = usize;

/// Where a variable comes from when it is in no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    Slot,
    /// A slot of its own that every definition writes. Such a variable has no interval.
    Resident,
    /// The client's instruction `inst`, repeated.
    Remat {
        inst: usize,
        cost: u8,
    },
}

pub struct Variable {
    /// One of its virtual registers, to name it by.
    pub name: VReg,
    pub class: Class,
    pub backing: Backing,
    pub interval: Interval,
    /// The next-occurrence table: its uses and definitions in order, without copies to itself.
    pub occurrences: Occurrences,
    pub defs: smallvec::SmallVec<[Pos; 2]>,
}

impl Variable {
    pub fn occurrences_in(&self, segment: Segment) -> &[Occurrence] {
        segment.select(&self.occurrences, Occurrence::pos)
    }

    pub fn is_defined_in(&self, segment: Segment) -> bool {
        !segment.select(&self.defs, |&pos| pos).is_empty()
    }

    /// Whether the value that it has before `inst` is still needed afterwards.
    pub fn lives_through(&self, inst: usize) -> bool {
        self.interval.covers(Pos::after(inst)) && self.defs.binary_search(&Pos::writing(inst)).is_err()
    }

    pub fn is_remat(&self) -> bool {
        matches!(self.backing, Backing::Remat { .. })
    }

    pub fn reload_price(&self) -> Cost {
        match self.backing {
            Backing::Remat { cost, .. } => Cost::from(cost) * price::MOVE,
            Backing::Slot | Backing::Resident => price::LOAD,
        }
    }

    pub fn store_price(&self) -> Cost {
        if self.is_remat() { 0 } else { price::STORE }
    }
}

pub struct Variables {
    pub all: Vec<Variable>,
    /// The interval of each virtual register, if the strategy wants the copies as they came.
    unjoined: Vec<Interval>,
    var_of: Vec<u32>,
}

impl Variables {
    pub fn new(program: &Program, options: &Options) -> Variables {
        let occurrences = liveness::occurrences(program);
        let intervals = liveness::intervals(program, &occurrences, options.runs(Step::FarLiveness));
        let backings: Vec<Backing> =
            occurrences.iter().zip(&intervals).map(|(list, interval)| backing(program, list, interval)).collect();
        let mut webs = Webs {
            sets: UnionFind::new(intervals.len()),
            intervals: intervals.into_iter().map(Option::unwrap_or_default).collect(),
            joined: FxHashMap::default(),
        };
        let unjoined = if options.strategy == Strategy::Irc { webs.intervals.clone() } else { Vec::new() };
        for (_, def, source) in joinable_pairs(program, &backings, &webs.intervals) {
            webs.try_join(def.index(), source.index());
        }

        let mut variables = Variables { all: Vec::new(), unjoined, var_of: vec![u32::MAX; backings.len()] };
        for (vreg, list) in occurrences.into_iter().enumerate().filter(|(_, list)| !list.is_empty()) {
            let root = webs.sets.find(vreg);
            if variables.var_of[root] == u32::MAX {
                variables.var_of[root] = variables.all.len() as u32;
                variables.all.push(Variable {
                    name: VReg(vreg as u32),
                    class: program.code.classes[vreg],
                    backing: backings[vreg],
                    interval: webs.take_interval(root),
                    occurrences: Occurrences::new(),
                    defs: Default::default(),
                });
            }
            variables.var_of[vreg] = variables.var_of[root];
            variables.all[variables.var_of[root] as usize].occurrences.extend(list);
        }
        variables.tidy_occurrences(program);
        variables
    }

    pub fn of(&self, vreg: VReg) -> Var {
        self.var_of[vreg.index()] as Var
    }

    /// The intervals that each variable was joined from; none unless the strategy wants them.
    pub fn members(&self) -> Vec<Vec<Interval>> {
        let mut members = vec![Vec::new(); if self.unjoined.is_empty() { 0 } else { self.all.len() }];
        for (interval, &var) in self.unjoined.iter().zip(&self.var_of) {
            if !interval.segments().is_empty() {
                members[var as usize].push(interval.clone());
            }
        }
        members
    }

    fn tidy_occurrences(&mut self, program: &Program) {
        let is_self_copy = |occurrence: Occurrence| {
            let (operands, index) = (program.operands(occurrence.inst()), occurrence.operand());
            program.kind(occurrence.inst()) == Kind::Copy
                && self.var_of[operands[index].vreg.index()] == self.var_of[operands[index ^ 1].vreg.index()]
        };
        for variable in &mut self.all {
            variable.occurrences.retain(|occurrence| !is_self_copy(*occurrence));
            variable.occurrences.sort_by_key(Occurrence::pos);
            variable.defs = variable.occurrences.iter().filter(|it| it.is_def).map(Occurrence::pos).collect();
        }
    }
}

fn backing(program: &Program, occurrences: &[Occurrence], interval: &Option<Interval>) -> Backing {
    let def = occurrences.iter().find(|occurrence| occurrence.is_def);
    match def.map(|def| (def.inst(), program.kind(def.inst()))) {
        Some((inst, Kind::Remat { cost })) => Backing::Remat { inst: program.original[inst], cost },
        _ if interval.is_none() => Backing::Resident,
        _ => Backing::Slot,
    }
}

fn joinable_pairs(program: &Program, backings: &[Backing], intervals: &[Interval]) -> Vec<(Cost, VReg, VReg)> {
    let mut pairs = Vec::new();
    for inst in 0..program.inst_count() {
        let operands = program.operands(inst);
        for (def, source) in program.related_operands(inst) {
            let (def, source) = (operands[def].vreg, operands[source].vreg);
            let are_plain = [def, source].iter().all(|vreg| backings[vreg.index()] == Backing::Slot);
            if are_plain && program.code.class(def) == program.code.class(source) {
                pairs.push((program.weight(inst), def, source));
            }
        }
    }
    // At even odds, a phi more often keeps the older of its values, as a running maximum does.
    pairs.sort_by_key(|&(weight, _, source)| (Reverse(weight), intervals[source.index()].start()));
    pairs
}

/// Sets of virtual registers. The smaller set always moves, which keeps long chains near-linear.
struct Webs {
    sets: UnionFind,
    intervals: Vec<Interval>,
    /// The segments of each set that has been tried in a join, by its root.
    joined: FxHashMap<usize, IntervalUnion>,
}

impl Webs {
    fn try_join(&mut self, first: usize, second: usize) {
        let mut roots = [self.sets.find(first), self.sets.find(second)];
        if roots[0] == roots[1] {
            return;
        }
        let mut unions = roots.map(|root| self.take_union(root));
        if unions[0].segment_count() > unions[1].segment_count() {
            roots.reverse();
            unions.reverse();
        }
        let [small, mut large] = unions;
        let segments = || small.entries().map(|(segment, _)| segment);
        if large.has_room_for(segments()) {
            large.insert(segments(), roots[1]);
            self.sets.attach(roots[0], roots[1]);
        } else {
            self.joined.insert(roots[0], small);
        }
        self.joined.insert(roots[1], large);
    }

    fn take_union(&mut self, root: usize) -> IntervalUnion {
        self.joined.remove(&root).unwrap_or_else(|| {
            let mut union = IntervalUnion::default();
            union.insert(&self.intervals[root], root);
            union
        })
    }

    fn take_interval(&mut self, root: usize) -> Interval {
        match self.joined.remove(&root) {
            Some(union) => union.entries().map(|(segment, _)| segment).collect(),
            None => std::mem::take(&mut self.intervals[root]),
        }
    }
}
