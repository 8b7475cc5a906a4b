//! Guesses at the invariants of a loop. `proof` keeps those that are true, so a bad guess costs only time.

use std::collections::BTreeSet;

use sysyc_ir::{Function, Op, Type, Value};

use super::proof::Bounds;
use crate::algebra::Polynomial;
use crate::loops::Loop;

/// Further from zero than any subscript, but so near that the difference of two such numbers cannot wrap.
pub const FAR: i64 = (1 << 30) - 4;
const MAX_COUNTERS: usize = 4;
const MAX_LIMITS: usize = 4;

/// That a polynomial is not negative whenever the loop's header starts. It speaks of the header's phis, and of values
/// from before the loop.
pub struct Guess {
    pub polynomial: Polynomial,
    /// How many more times it may be made weaker by one.
    pub slack: u32,
}

/// The ints that are tied to the seeds by arithmetic or by comparisons. The contents of arrays are not.
pub fn tied_to(f: &Function, seeds: Vec<Value>) -> BTreeSet<Value> {
    let (mut found, mut work) = (BTreeSet::new(), seeds);
    while let Some(value) = work.pop() {
        let is_computed = !matches!(f.op(value), Op::Load | Op::Call(_) | Op::Const(_));
        if !matches!(f.ty(value), Type::I32 | Type::I1) || !is_computed || !found.insert(value) {
            continue;
        }
        work.extend(f.args(value).iter().filter(|&&arg| f.ty(arg) == f.ty(value) || f.ty(value) == Type::I1));
        work.extend(f.users(value).filter(|&user| f.ty(value) == Type::I32 && !is_data_test(f, user)));
    }
    found
}

fn is_data_test(f: &Function, inst: Value) -> bool {
    matches!(f.op(inst), Op::Cmp(_)) && f.args(inst).iter().any(|&arg| f.op(arg) == Op::Load)
}

pub fn guesses(f: &Function, lp: &Loop, tied: &BTreeSet<Value>, bounds: &Bounds, may_stray: bool) -> Vec<Guess> {
    let phis = f.phis(lp.header).filter(|phi| tied.contains(phi) && f.ty(*phi) == Type::I32);
    let phis: Vec<Value> = phis.take(MAX_COUNTERS).collect();
    let tests = lp.insts(f).filter(|inst| tied.contains(inst) && matches!(f.op(*inst), Op::Cmp(_)));
    let compared = tests.flat_map(|test| f.args(test)).copied();
    let compared: BTreeSet<Value> = compared.filter(|&it| f.ty(it) == Type::I32 && lp.is_invariant(f, it)).collect();
    let mut limits: BTreeSet<_> = compared.into_iter().take(MAX_LIMITS).map(|it| Polynomial::of_value(f, it)).collect();
    limits.extend([bounds.low.clone(), bounds.high.clone()]);

    let mut found = Vec::new();
    let mut either_way = |difference: Polynomial, slack: u32| {
        let sides = [difference.times(-1), difference].map(|side| side.plus(-i128::from(slack / 2)));
        found.extend(sides.map(|polynomial| Guess { polynomial, slack }));
    };
    let moved = |phi: Value| Polynomial::symbol(phi) - &Polynomial::of_value(f, lp.initial(f, phi));
    for (at, &phi) in phis.iter().enumerate() {
        // A counter moves as far as another, or as two others together, like the place in the output of a merge.
        for &other in &phis[..at] {
            either_way(moved(phi) - &moved(other), 0);
            either_way(moved(phi) + &moved(other), 0);
        }
        let others: Vec<Value> = phis.iter().copied().filter(|&other| other != phi).collect();
        for (rank, &one) in others.iter().enumerate() {
            others[..rank].iter().for_each(|&other| either_way(moved(phi) - &moved(one) - &moved(other), 0));
        }
    }
    for (at, &phi) in phis.iter().enumerate() {
        // A counter stays on one side of its start, of a limit or of another counter, give or take one.
        either_way(moved(phi), 0);
        let others = phis[..at].iter().map(|&other| Polynomial::symbol(other));
        others.chain(limits.iter().cloned()).for_each(|limit| either_way(Polynomial::symbol(phi) - &limit, 2));
    }
    // A counter that strays from the section still does not go far.
    let sides =
        phis.iter().filter(|_| may_stray).flat_map(|&phi| [1, -1].map(|sign| Polynomial::symbol(phi).times(sign)));
    found.extend(sides.map(|side| Guess { polynomial: side.plus(FAR), slack: 0 }));
    found
}
