//! What each instruction of a run cost, summed by function, loop, assembly line and source line.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::AddAssign;

use crate::counts::Counts;
use crate::cycles::Estimate;
use crate::{Place, Program, loops};

/// The instructions are exact. The rest are estimates, and zero unless [`Profile::has_cycles`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub instructions: u64,
    pub cycles: f64,
    /// In the first-level data cache.
    pub misses: u64,
    pub mispredictions: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.cycles += other.cycles;
        self.misses += other.misses;
        self.mispredictions += other.mispredictions;
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        let mut total = Self::default();
        costs.for_each(|cost| total += cost);
        total
    }
}

pub struct LoopCost {
    /// Indices into the listing: the line at which the loop is entered, and all its lines.
    pub header: usize,
    pub lines: Vec<usize>,
    pub iterations: u64,
    /// With inner loops, but without the functions that it calls.
    pub cost: Cost,
    pub is_innermost: bool,
}

pub struct Profile {
    pub program: Program,
    pub counts: Counts,
    pub has_cycles: bool,
    /// Whether the estimates leave out the work of other threads.
    pub is_of_main_thread: bool,
    /// For each instruction.
    costs: Vec<Cost>,
}

impl Profile {
    pub fn new(program: Program, counts: Counts) -> Self {
        let costs = counts.runs.iter().map(|&instructions| Cost { instructions, ..Cost::default() }).collect();
        Self { program, counts, has_cycles: false, is_of_main_thread: false, costs }
    }

    pub fn add(&mut self, estimate: Estimate) {
        self.costs.iter_mut().zip(estimate.costs).for_each(|(cost, estimated)| *cost += estimated);
        (self.has_cycles, self.is_of_main_thread) = (true, estimate.threads > 1);
    }

    pub fn total(&self) -> Cost {
        self.costs.iter().copied().sum()
    }

    /// The best measure that there is of the time that `cost` stands for.
    pub fn weight(&self, cost: Cost) -> f64 {
        if self.has_cycles { cost.cycles } else { cost.instructions as f64 }
    }

    fn places(&self) -> impl Iterator<Item = (Place<'_>, Cost)> {
        let ran = self.costs.iter().enumerate().filter(|(_, cost)| **cost != Cost::default());
        ran.map(|(index, &cost)| (self.program.place(index), cost))
    }

    /// One for each line of the assembly, in order.
    pub fn by_assembly_line(&self) -> Vec<Cost> {
        let mut costs = vec![Cost::default(); self.program.listing.lines.len()];
        for (place, cost) in self.places() {
            if let Place::Line(line) = place {
                costs[line] += cost;
            }
        }
        costs
    }

    /// By the line numbers of the assembly's `.loc` directives. Lines that never ran are left out.
    pub fn by_source_line(&self) -> BTreeMap<u32, Cost> {
        let mut costs = BTreeMap::new();
        for (place, cost) in self.places() {
            let Place::Line(line) = place else { continue };
            if let Some(source_line) = self.program.listing.lines[line].source_line {
                *costs.entry(source_line).or_default() += cost;
            }
        }
        costs
    }

    /// By name, and whether the function is the library's. A function's callees are not part of its cost.
    pub fn by_function(&self) -> BTreeMap<(&str, bool), Cost> {
        let mut costs = BTreeMap::new();
        for (place, cost) in self.places() {
            let function = match place {
                Place::Line(line) => (self.program.listing.function_of(line), false),
                Place::Library(name) => (name, true),
            };
            *costs.entry(function).or_default() += cost;
        }
        costs
    }

    pub fn by_loop(&self) -> Vec<LoopCost> {
        let loops = loops::find(&self.program, &self.counts.runs);
        let line_of = |index: usize| match self.program.place(index) {
            Place::Line(line) => Some(line),
            Place::Library(_) => None,
        };
        let cost_of = |this: &loops::Loop| {
            let mut lines: Vec<_> = this.body.iter().filter_map(|&index| line_of(index)).collect();
            lines.dedup();
            Some(LoopCost {
                header: line_of(this.header)?,
                lines,
                iterations: self.counts.runs[this.header],
                cost: this.body.iter().map(|&index| self.costs[index]).sum(),
                is_innermost: !loops
                    .iter()
                    .any(|other| other.header != this.header && this.body.contains(&other.header)),
            })
        };
        loops.iter().filter_map(cost_of).collect()
    }
}
