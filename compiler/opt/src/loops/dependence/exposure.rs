//! Whether a load can see what an earlier iteration of the root stored. If none can, the array is *scratch*, and each
//! core may have a copy of its own (Tu and Padua, "Automatic Array Privatization").
//!
//! A load is safe for either of two reasons:
//!
//! - It is *covered*: the iteration has stored to its word before.
//! - All iterations store to the same words, and none does so after the load. Its word was then stored to earlier in
//!   this iteration, or in none at all. So the parts of a table need not be pieced together, and a load that follows
//!   all stores may have any subscript.
//!
//! The nest must describe all stores to one array and nothing else, from one base, and no calls.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Function, Value};

use crate::algebra::{Polynomial, Symbol};
use crate::loops::{Access, Condition, Level, Loop, Nest, Outlook};

/// The stores to one address in one loop, as on the two arms of an `if`.
struct Group<'a> {
    stores: Vec<&'a Access>,
    /// The loops around them, from the inside out.
    around: Vec<&'a Loop>,
}

/// The words that a loop has stored to, from `low` to `high`.
struct Filled<'a> {
    lp: &'a Loop,
    low: Polynomial,
    high: Polynomial,
    holds: Condition,
}

/// The blocks from which an iteration of `lp` can get to `block` without passing one of `barriers`.
pub fn blocks_before(f: &Function, lp: &Loop, block: Block, barriers: &[Block]) -> FxHashSet<Block> {
    let (mut found, mut work) = (FxHashSet::default(), vec![block]);
    while let Some(next) = work.pop() {
        if next != lp.header {
            work.extend(f.preds(next).iter().filter(|&&pred| !barriers.contains(&pred) && found.insert(pred)));
        }
    }
    found
}

/// Whether two instructions are in one block, and in this order.
fn is_earlier_in_block(f: &Function, first: Value, second: Value) -> bool {
    std::iter::successors(f.next(first), |&inst| f.next(inst)).any(|inst| inst == second)
}

impl Group<'_> {
    fn words(&self) -> &Polynomial {
        &self.stores[0].words
    }

    /// Whether an iteration of its own loop makes one of the stores before it gets to an instruction of that loop.
    fn precedes(&self, f: &Function, inst: Value) -> bool {
        let (lp, blocks) = (self.around[0], self.stores.iter().map(|store| store.block).collect::<Vec<_>>());
        self.stores.iter().any(|store| is_earlier_in_block(f, store.inst, inst))
            || (f.home(inst) != lp.header && !blocks_before(f, lp, f.home(inst), &blocks).contains(&lp.header))
    }

    fn always_runs(&self, f: &Function) -> bool {
        self.precedes(f, f.terminator(self.around[0].latch))
    }

    /// Whether one of the stores can come after the instruction, in one iteration of a loop around both.
    fn may_follow(&self, f: &Function, inst: Value, lp: &Loop) -> bool {
        self.stores.iter().any(|store| {
            is_earlier_in_block(f, inst, store.inst) || blocks_before(f, lp, store.block, &[]).contains(&f.home(inst))
        })
    }
}

impl Nest {
    /// That the iteration has stored to the load's word before.
    pub fn is_covered(&self, f: &Function, load: &Access) -> Condition {
        let stores_same = |group: &Group| {
            *group.words() == load.words && group.around[0].contains(load.block) && group.precedes(f, load.inst)
        };
        if self.groups().iter().any(stores_same) {
            return Condition::ALWAYS;
        }
        let mut inside = self.filled_before(f, load.block).into_iter().map(|filled| {
            let margins = [load.words.clone() - &filled.low, filled.high.clone() - &load.words];
            filled.holds.and(Condition::all(margins.map(|margin| self.non_negative_after(margin, load, filled.lp))))
        });
        inside.find(|condition| self.outlook(condition) == Outlook::Likely).unwrap_or(Condition::NEVER)
    }

    /// Whether a loop has stored to all of the array's `words`, whenever the iteration gets to the block.
    pub fn is_filled_before(&self, f: &Function, block: Block, words: u32) -> bool {
        self.filled_before(f, block).iter().any(|filled| {
            let ends = (filled.low.as_constant(), filled.high.as_constant());
            filled.holds.is_always() && ends == (Some(0), Some(i128::from(words) - 1))
        })
    }

    /// Whether all iterations store to the same words.
    pub fn stores_alike(&self, f: &Function) -> bool {
        self.groups().iter().all(|group| self.repeats_in(f, group, self.root()))
    }

    /// That the iteration does not store to the load's word afterwards, unless it has done so before too.
    /// The nest must store alike.
    pub fn is_not_overwritten(&self, f: &Function, load: &Access) -> Condition {
        Condition::all(self.groups().iter().map(|group| {
            let common: Vec<&Loop> = group.around.iter().rev().copied().filter(|lp| lp.contains(load.block)).collect();
            // Where a loop repeats the stores, a later iteration has nothing that the load's own has not.
            let varying = common.iter().skip_while(|lp| self.repeats_in(f, group, lp));
            let later = varying.map(|lp| match self.level(lp.header) {
                Some(level) => self.misses_later_iterations(load, group.stores[0], level),
                None => Condition::NEVER,
            });
            let (later, innermost) = (Condition::all(later), common[common.len() - 1]);
            if !group.may_follow(f, load.inst, innermost) {
                return later;
            }
            let difference = group.words().clone() - &load.words;
            let is_true = self.is_true_difference(group.stores[0], load, &difference, innermost);
            later.and(self.is_never_zero(&difference, innermost, None)).and(is_true)
        }))
    }

    /// That all iterations store to the same words, and that each load is safe for one of the two reasons.
    pub fn is_scratch(&self, f: &Function) -> Condition {
        if !self.stores_alike(f) {
            return Condition::NEVER;
        }
        let loads = self.accesses.iter().filter(|access| !access.is_store);
        self.if_hopeful(Condition::all(loads.map(|load| match self.is_covered(f, load) {
            covered if covered.is_never() => self.is_not_overwritten(f, load),
            covered => covered,
        })))
    }

    /// Whether no store can come after an instruction in the same iteration.
    pub fn follows_all_stores(&self, f: &Function, inst: Value) -> bool {
        !self.groups().iter().any(|group| group.may_follow(f, inst, self.root()))
    }

    /// Whether no store can come before an instruction in the same iteration of a loop.
    pub fn precedes_all_stores(&self, f: &Function, inst: Value, lp: &Loop) -> bool {
        let before = blocks_before(f, lp, f.home(inst), &[]);
        !self.stores().any(|store| before.contains(&store.block) || is_earlier_in_block(f, store.inst, inst))
    }

    /// That no later iteration of a level makes the store to the word of the load.
    fn misses_later_iterations(&self, load: &Access, store: &Access, level: &Level) -> Condition {
        let lp = &level.lp;
        let difference = store.words.primed(|value| self.is_defined_in(value, lp)) - &load.words;
        // The store moves away from the load, and has passed it in the very next iteration.
        let moves_away = difference.split(Symbol { value: level.counter, primed: true }).map(|(stride, rest)| {
            let sign = stride.leading_sign() * i128::from(level.step.signum());
            let nearest = &stride * &Polynomial::symbol(level.counter).plus(level.step) + &rest;
            let keeps_direction = self.non_negative_in(stride.times(stride.leading_sign()), lp);
            keeps_direction.and(self.non_negative_in(nearest.times(sign).plus(-1), lp))
        });
        let misses = match moves_away {
            Some(moves_away) if self.outlook(&moves_away) != Outlook::Hopeless => moves_away,
            _ => self.is_never_zero(&difference, lp, Some(level)),
        };
        misses.and(self.is_counted(level)).and(self.is_true_difference(store, load, &difference, lp))
    }

    fn groups(&self) -> Vec<Group<'_>> {
        let mut groups: Vec<Group> = Vec::new();
        for store in self.stores() {
            let around: Vec<&Loop> = self.loops.iter().rev().filter(|lp| lp.contains(store.block)).collect();
            match groups.iter_mut().find(|group| *group.words() == store.words && group.around[0].id == around[0].id) {
                Some(group) => group.stores.push(store),
                None => groups.push(Group { stores: vec![store], around }),
            }
        }
        groups
    }

    /// Whether each iteration of a loop around the group stores to the same words.
    fn repeats_in(&self, f: &Function, group: &Group, lp: &Loop) -> bool {
        let inner = &group.around[..group.around.iter().take_while(|inner| inner.id != lp.id).count()];
        let plain = |inner: &&Loop| self.level(inner.header).filter(|level| level.has_one_exit());
        let Some(levels) = inner.iter().map(plain).collect::<Option<Vec<&Level>>>() else { return false };
        let is_fixed = |polynomial: &Polynomial| {
            let is_counter = |value| levels.iter().any(|level| level.counter == value);
            polynomial.symbols().all(|symbol| is_counter(symbol.value) || !self.is_defined_in(symbol.value, lp))
        };
        group.always_runs(f)
            && inner.iter().zip(&group.around[1..]).all(|(inner, outer)| outer.always_runs(inner.header))
            && levels.iter().map(|level| self.counter_range(level)).all(|(low, high)| is_fixed(low) && is_fixed(high))
            && is_fixed(group.words())
    }

    /// What the loops that lie on every way to a block have stored to, without a gap.
    fn filled_before(&self, f: &Function, block: Block) -> Vec<Filled<'_>> {
        let groups = self.groups();
        let filled = |group: &Group| {
            let (level, outer) = (self.level(group.around[0].header)?, group.around.get(1)?);
            let (lp, (stride, offset)) = (&level.lp, group.words().split(level.counter)?);
            let is_dense = level.step.abs() == 1 && matches!(stride.as_constant(), Some(1 | -1));
            let is_complete = level.has_one_exit() && level.counted.is_exact && group.always_runs(f);
            let has_run = lp.dominators.dominates(lp.header, block) && !lp.contains(block) && outer.contains(block);
            (is_dense && is_complete && has_run && !self.varies_in(&offset, lp)).then_some(())?;
            // The counter takes all values of its range only if neither end has wrapped.
            let ends = [level.start(f), level.counted.bound].map(|end| self.fits_i32(&self.polynomial(f, end)));
            let (low, high) = self.counter_range(level);
            let [first, last] = [low, high].map(|end| &stride * end + &offset);
            let (low, high) = if stride.leading_sign() > 0 { (first, last) } else { (last, first) };
            // A single store may add the word at either end, as `d[0] = 0` does for a loop from 1.
            let is_made = |store: &&Access| store.block != block && lp.dominators.dominates(store.block, block);
            let is_stored = |words: Polynomial| {
                let mut beside = groups.iter().filter(|it| it.around[0].id == outer.id && *it.words() == words);
                i128::from(beside.any(|it| it.stores.iter().any(is_made)))
            };
            let (below, above) = (is_stored(low.clone().plus(-1)), is_stored(high.clone().plus(1)));
            Some(Filled { lp, low: low.plus(-below), high: high.plus(above), holds: Condition::all(ends) })
        };
        groups.iter().filter_map(filled).collect()
    }

    /// That a polynomial is not negative at a load that follows the loop `done`. The counters of the loops in between are
    /// bounded first, so that a length that differs from one iteration to the next can cancel.
    fn non_negative_after(&self, mut polynomial: Polynomial, load: &Access, done: &Loop) -> Condition {
        let mut holds = Condition::ALWAYS;
        for level in self.levels.iter().rev().filter(|it| it.lp.contains(load.block) && !it.lp.contains(done.header)) {
            let Some((factor, rest)) = polynomial.split(level.counter) else { return Condition::NEVER };
            let (low, high) = self.counter_range(level);
            if let Some(factor) = factor.as_constant().filter(|&factor| factor != 0 && polynomial.is_small()) {
                polynomial = if factor > 0 { low } else { high }.times(factor) + &rest;
                holds.require(self.is_counted(level));
            }
        }
        holds.and(self.non_negative(polynomial))
    }
}
