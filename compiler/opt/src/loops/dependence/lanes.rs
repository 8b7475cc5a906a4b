//! Which accesses of one iteration must stay in order within a group of iterations that run together, in vectors.
//!
//! Unlike the range test, this only cares about distances shorter than one group, and it settles the rest by checks at run
//! time.

use sysyc_ir::{Function, LANES, Op, Value};

use crate::Refusal;
use crate::analysis::{Address, Memory};
use crate::loops::{Condition, Gap, Stream, StreamTest};

/// The most vectors of each value that one turn of a loop works on.
pub const MAX_PARTS: usize = 4;
const MAX_CHECKS: usize = 24;
const MAX_CROSSINGS: usize = 3;
/// The most iterations in a group.
const MAX_WIDTH: i32 = (MAX_PARTS * LANES) as i32;

pub struct Dependences {
    /// All iterations of the first must come before the same and the later iterations of the second.
    pub edges: Vec<(Value, Value)>,
    pub max_parts: usize,
    checks: Vec<StreamTest>,
    /// Where a store may pass over a word that every iteration loads: the gap to that word, and the store's stride.
    /// The loop must be cut after such an iteration.
    pub crossings: Vec<(Gap, i32)>,
}

/// A load or store, with the object that it accesses and its stream, where those are known.
pub type LaneAccess = (Value, Option<Value>, Option<Stream>);

impl Dependences {
    /// The accesses are in the order in which an iteration makes them.
    pub fn new(f: &Function, memory: &Memory, accesses: &[LaneAccess], may_cut: bool) -> Result<Dependences, Refusal> {
        let is_store = |access: &LaneAccess| f.op(access.0) == Op::Store;
        let mut found = Dependences { edges: vec![], max_parts: MAX_PARTS, checks: vec![], crossings: vec![] };
        for (at, early) in accesses.iter().enumerate() {
            let is_only_read = !accesses.iter().any(|other| is_store(other) && other.2 == early.2);
            for late in accesses[at + 1..].iter().filter(|late| is_store(early) || is_store(late)) {
                if memory.may_be_same_object(f, early.1, late.1) {
                    found.add_pair(early, late, may_cut && is_only_read);
                }
                if found.checks.len() > MAX_CHECKS {
                    return Err("too many of its arrays may overlap");
                }
            }
        }
        Ok(found)
    }

    pub fn guard(&self) -> Condition {
        Condition::all(self.checks.iter().cloned().map(Condition::from))
    }

    fn add_pair(&mut self, (early, _, first): &LaneAccess, (late, _, second): &LaneAccess, may_cut: bool) {
        let (forward, backward) = ((*early, *late), (*late, *early));
        let (Some(first), Some(second)) = (first, second) else {
            return self.edges.extend([forward, backward]);
        };
        let distance = second.address.distance_from(&first.address);
        match (first.stride(), second.stride(), distance) {
            (Some(0), Some(0), Some(0)) => self.edges.extend([forward, backward]),
            (Some(0), Some(0), Some(_)) => {}
            (Some(stride), _, Some(distance)) if first.step == second.step => {
                // `early` comes to a word this many iterations after `late` does.
                let lag = i64::from(distance) / i64::from(stride);
                match usize::try_from(lag) {
                    _ if lag * i64::from(stride) != distance.into() || lag <= (-MAX_WIDTH).into() => {}
                    Err(_) | Ok(0) => self.edges.push(forward),
                    Ok(1..LANES) => self.edges.push(backward),
                    Ok(lag) => self.max_parts = self.max_parts.min(1 << (lag / LANES).ilog2()),
                }
            }
            (Some(stride @ (..0 | 1..)), ..) if first.step == second.step => {
                self.edges.push(forward);
                self.keep_distance(Gap::between(&first.address, &second.address), stride);
            }
            (None, None, Some(0)) if first.step == second.step => {
                self.edges.push(forward);
                // The step must not be zero.
                let next = first.address.words.clone().plus(&first.step, 1);
                let gap = Gap::between(&first.address, &Address { words: next, ..first.address });
                self.add_check(StreamTest::Distance { gap, forbidden: 0..=0 });
            }
            (Some(0), Some(stride @ (1 | -1)), _) if may_cut && self.crossings.len() < MAX_CROSSINGS => {
                self.edges.push(forward);
                let crossing = (Gap::between(&second.address, &first.address), stride);
                if !self.crossings.contains(&crossing) {
                    self.crossings.push(crossing);
                }
            }
            _ if self.checks.contains(&StreamTest::Disjoint(second.clone(), first.clone())) => {}
            _ => self.add_check(StreamTest::Disjoint(first.clone(), second.clone())),
        }
    }

    /// Rules out that the later access is ahead by less than a group.
    fn keep_distance(&mut self, mut gap: Gap, stride: i32) {
        if stride.abs() == 1 && gap.modulo(MAX_WIDTH) == Some(0) {
            return;
        }
        let reach = stride * (MAX_WIDTH - 1);
        // Neighbours, as in a stencil, differ in the constant alone and can share a check.
        let shift =
            if gap.words.constant.unsigned_abs() < 1 << 24 { std::mem::take(&mut gap.words.constant) } else { 0 };
        let (low, high) = (stride.min(reach) - shift, stride.max(reach) - shift);
        let shared = self.checks.iter_mut().find_map(|check| match check {
            StreamTest::Distance { gap: same, forbidden } if *same == gap => {
                Some(forbidden).filter(|it| low <= *it.end() && *it.start() <= high)
            }
            _ => None,
        });
        match shared {
            Some(forbidden) => *forbidden = low.min(*forbidden.start())..=high.max(*forbidden.end()),
            None => self.checks.push(StreamTest::Distance { gap, forbidden: low..=high }),
        }
    }

    fn add_check(&mut self, check: StreamTest) {
        if !self.checks.contains(&check) {
            self.checks.push(check);
        }
    }
}
