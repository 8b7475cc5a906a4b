//! Random control flow, irreducible too, with every kind of operand, under the checker.

use crate::builder::{Builder, machine, standard_clobbers};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use sysyc_regalloc::{Class, Clobbers, Kind, Options, RegSet, Registers, Role, Step, VReg};

const CLASSES: [Class; 4] = [Class::Int, Class::Int, Class::Float, Class::Vector];

const STEPS: &[Step] = &[
    Step::FarLiveness,
    Step::Split,
    Step::Repair,
    Step::Briggs,
    Step::Freeze,
    Step::Repeat,
    Step::Evict,
    Step::Requeue,
    Step::MakeRoom,
    Step::LoopSplit,
    Step::RegionSplit,
    Step::Leases,
    Step::Merge,
];

struct Generator {
    builder: Builder,
    rng: TestRng,
    /// Defined in the entry block, and written again by copies, as the registers of phis are.
    shared: Vec<VReg>,
    /// What the current block may use.
    available: Vec<VReg>,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.rng.next_u32() as usize % bound
    }

    fn any_class(&mut self) -> Class {
        CLASSES[self.below(CLASSES.len())]
    }

    fn pick(&mut self) -> VReg {
        let span = if self.below(2) == 0 { self.available.len() } else { self.available.len().min(4) };
        let back = self.below(span);
        self.available[self.available.len() - 1 - back]
    }

    fn pick_up_to(&mut self, most: usize) -> Vec<VReg> {
        (0..self.below(most + 1)).map(|_| self.pick()).collect()
    }

    fn instruction(&mut self) {
        let (class, uses) = (self.any_class(), self.pick_up_to(3));
        let result = match self.below(12) {
            0 => self.call(class),
            1 => return self.parallel_copy(),
            2 => return self.builder.consume(&uses),
            3 => self.builder.constant(class, 1 + uses.len() as u8 % 2),
            4..=6 if !uses.is_empty() => self.constrained(class, &uses),
            _ => self.builder.compute(class, &uses),
        };
        self.available.push(result);
    }

    fn call(&mut self, class: Class) -> VReg {
        let standard = standard_clobbers();
        let lighter = Clobbers { whole: standard.whole & RegSet(self.rng.next_u64()), partly: RegSet::EMPTY };
        let (clobbers, arguments) = ([standard, lighter][self.below(2)], self.pick_up_to(7));
        self.builder.call(clobbers, class, &arguments)
    }

    /// A tied result, an early one, or two results.
    fn constrained(&mut self, class: Class, uses: &[VReg]) -> VReg {
        let (tied, other) = (self.builder.vreg(self.builder.class(uses[0])), self.builder.vreg(class));
        let results = match self.below(4) {
            0 => vec![(tied, Role::TiedDef(0))],
            1 => vec![(tied, Role::EarlyDef)],
            2 => vec![(other, Role::Def), (tied, Role::TiedDef(0))],
            _ => vec![(other, Role::Def), (tied, Role::Def)],
        };
        self.available.extend((results.len() == 2).then_some(other));
        self.builder.push(Kind::Plain, uses.iter().map(|&vreg| (vreg, Role::Use)).chain(results));
        tied
    }

    fn parallel_copy(&mut self) {
        let mut pairs = Vec::new();
        for to in self.shared.clone() {
            let from = self.pick();
            pairs.extend((self.builder.class(from) == self.builder.class(to)).then_some((to, from)));
        }
        self.builder.copy(pairs);
    }

    fn entry(&mut self) {
        self.builder.block(1.0, &[1]);
        let classes: Vec<Class> = (0..=self.below(6)).map(|_| self.any_class()).collect();
        self.available = self.builder.parameters(&classes);
        for _ in 0..self.below(20) {
            let class = self.any_class();
            self.shared.push(self.builder.compute(class, &[]));
        }
        self.available.extend(&self.shared);
        (0..self.below(12)).for_each(|_| self.instruction());
        self.builder.consume(&[]);
    }

    /// Three blocks for each node: its body, and one for each edge out of it.
    fn node(&mut self, index: usize, count: usize) {
        let body = |node: usize| 1 + 3 * node;
        let frequency = [0.01, 0.5, 1.0, 10.0, 300.0][self.below(5)];
        let outer = self.available.len();
        self.builder.block(frequency, &[body(index) + 1, body(index) + 2]);
        (0..self.below(14)).for_each(|_| self.instruction());
        let condition = self.pick_up_to(2);
        self.builder.consume(&condition);
        for target in [index + 1, self.below(count + 2)] {
            let successor = (target < count).then_some(body(target));
            self.builder.block(frequency / 2.0, successor.as_slice());
            if self.below(3) > 0 {
                self.parallel_copy();
            }
            let result = self.pick();
            if successor.is_some() { self.builder.consume(&[]) } else { self.builder.ret(result) }
        }
        self.available.truncate(outer);
    }
}

pub fn generate(seed: [u8; 32]) -> Builder {
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
    let mut generator = Generator { builder: Builder::default(), rng, shared: Vec::new(), available: Vec::new() };
    generator.entry();
    let count = 1 + generator.below(8);
    (0..count).for_each(|index| generator.node(index, count));
    generator.builder
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn every_strategy_passes_the_checker(
        seed: [u8; 32],
        count in prop::sample::select(vec![4, 4, 5, 6, 9, 16]),
        reuse_distance in 0..8u32,
        without in prop::option::weighted(0.5, prop::sample::select(STEPS)),
    ) {
        let builder = generate(seed);
        let registers = Registers { reuse_distance, ..machine() }.cut_to(count);
        for strategy in sysyc_regalloc::Strategy::ALL {
            builder.allocate(&registers, &Options { strategy, without: Vec::from_iter(without), ..Options::default() });
        }
    }
}
