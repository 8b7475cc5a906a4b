//! Sorts the values that a loop carries from one iteration to the next.
//!
//! | kind | for example | the worker |
//! |---|---|---|
//! | counter | `i`, `k = k + 3` | computes where it stands |
//! | reduction | an int sum, a maximum | starts afresh; the parts are combined |
//! | best record | a least distance, with its pair | starts from the round's first record; the better part wins |
//! | feeder | a random seed | first runs its slice alone over the main thread's iterations |
//! | ordered | a float sum, a hash | leaves it, and all that depends on it, to the replay |

use sysyc_ir::{Function, Op, Value};

use super::Scene;
use super::plan::{Split, Work};
use super::slice::{Flow, Slice};
use crate::loops::{InductionVariable, Iteration, Reduction, Search};

/// A value on which more than this share of the work depends is better computed by the worker too.
const FEEDS_MUCH: f64 = 0.4;

pub struct Carried {
    pub counters: Vec<InductionVariable>,
    pub reductions: Vec<Reduction>,
    pub feeders: Vec<Value>,
    /// The slice that computes the feeders.
    pub skipped: Slice,
    pub ordered: Vec<Value>,
}

impl Carried {
    /// `groups` are the accessors of each object that the loop writes.
    pub fn of(scene: Scene, flow: &Flow, work: &Work, groups: &[&[Value]]) -> Carried {
        let (f, lp) = (scene.f, scene.lp());
        let (counters, iteration) = (InductionVariable::all(f, lp), Iteration { lp, copy: None });
        let mut left: Vec<Value> = f.phis(lp.header).filter(|&phi| counters.iter().all(|it| it.phi != phi)).collect();
        Search::sort_keys_first(f, iteration, &mut left);
        let mut reductions = Vec::new();
        for phi in left.clone() {
            // A sum modulo m could meet a negative term, so it keeps its order.
            let is_usable = |it: &Reduction| it.modulus().is_none() && it.phis().iter().all(|phi| left.contains(phi));
            let nested = || Search::nested(f, lp, phi).map(Reduction::Search);
            if let Some(reduction) = Reduction::of(f, iteration, phi).or_else(nested).filter(is_usable) {
                left.retain(|phi| !reduction.phis().contains(phi));
                reductions.push(reduction);
            }
        }

        let whole = work.of(scene, |_| true);
        let feeds_much = |&phi: &Value| {
            let dependent = flow.forward(f, [phi], groups);
            work.of(scene, |inst| dependent.contains(&inst)) > FEEDS_MUCH * whole
        };
        let is_repeatable = |inst: &Value| {
            !scene.memory().has_effect(f, *inst)
                && !groups.iter().any(|group| group.contains(inst))
                && !reductions.iter().any(|reduction| reduction.phis().contains(inst))
        };
        let mut skipped = Slice::default();
        for phi in left.iter().copied().filter(feeds_much) {
            let slice = flow.backward(f, [phi, scene.level.counter], |_| false);
            // A walk through memory waits for each of its misses, and that would be most of the time on both cores.
            let is_walk = flow.forward(f, [phi], &[]).intersection(&slice).any(|&inst| f.op(inst) == Op::Load);
            if slice.iter().all(is_repeatable) && !is_walk {
                skipped.extend(slice);
            }
        }
        let (feeders, ordered) = left.into_iter().partition(|phi| skipped.contains(phi));
        Carried { counters, reductions, feeders, skipped, ordered }
    }

    /// Makes ordered whatever the split does not let the worker carry. Returns whether there was any.
    pub fn give_way(&mut self, f: &Function, flow: &Flow, split: &Split) -> bool {
        let before = self.ordered.len();
        // The worker has only a part of a reduction, so nothing in the replay may rest on it.
        self.reductions.retain(|reduction| {
            let is_apart = flow.forward(f, reduction.phis(), &[]).is_disjoint(&split.replayed);
            self.ordered.extend(reduction.phis().into_iter().filter(|_| !is_apart));
            is_apart
        });
        if !self.skipped.is_disjoint(&split.ordered) {
            self.skipped.clear();
            self.ordered.append(&mut self.feeders);
        }
        self.ordered.len() > before
    }
}
