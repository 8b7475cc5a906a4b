//! What differs from one round of a loop to the next because of its counters.

use rustc_hash::FxHashSet;
use sysyc_ir::{Function, Op, Value};

use super::cover;
use crate::analysis::{Memory, dependents};
use crate::loops::{InductionVariable, Loop};

pub struct Variation {
    values: FxHashSet<Value>,
    /// The rounds may take different paths. Then any value may differ.
    paths: bool,
}

/// `seeds`, and the instructions of the loop that depend on them within one round.
fn within_round(f: &Function, lp: &Loop, seeds: impl Iterator<Item = Value>) -> FxHashSet<Value> {
    dependents(f, seeds, |user| !lp.is_invariant(f, user) && !lp.carries(f, user))
}

impl Variation {
    /// `None` if the rounds may write different places.
    pub fn of(f: &Function, memory: &Memory, lp: &Loop, counters: &[InductionVariable]) -> Option<Variation> {
        let phis = || counters.iter().map(|counter| counter.phi);
        let mut values = within_round(f, lp, phis());
        let stores: Vec<Value> = values.iter().copied().filter(|&inst| f.op(inst) == Op::Store).collect();
        if stores.iter().any(|&store| values.contains(&f.arg(store, 1))) {
            return None;
        }
        if !stores.is_empty() {
            // Whatever is written may be a copy of something that differs.
            let fed = cover::fed_readers(f, memory, lp)?;
            values = within_round(f, lp, phis().chain(fed));
        }
        let test = f.terminator(lp.exits[0].0);
        let paths = values.iter().any(|&inst| f.op(inst).is_terminator() && inst != test);
        let writes_elsewhere = |inst: Value| match f.op(inst) {
            Op::Store => paths || values.contains(&f.arg(inst, 1)),
            _ => memory.has_effect(f, inst) && (paths || values.contains(&inst)),
        };
        (!lp.insts(f).any(writes_elsewhere)).then_some(Variation { values, paths })
    }

    /// Whether the value is the same in all rounds, as far as the counters go.
    pub fn is_alike(&self, value: Value) -> bool {
        !self.paths && !self.values.contains(&value)
    }

    /// Whether nothing else depends on the phi, and one round leaves in it what any number of rounds would.
    pub fn last_round_decides(&self, f: &Function, lp: &Loop, phi: Value) -> bool {
        let flow = within_round(f, lp, [phi].into_iter());
        let feeds_other_phi = |value: Value| f.users(value).any(|user| user != phi && lp.carries(f, user));
        let only_chooses = |extreme: Option<Op>| {
            flow.iter().all(|&inst| match f.op(inst) {
                Op::Phi => true,
                Op::Select => !flow.contains(&f.arg(inst, 0)) && self.is_alike(f.arg(inst, 0)),
                op => Some(op) == extreme && self.is_alike(inst),
            })
        };
        let is_overwritten = flow.len() == 1;
        !flow.iter().copied().any(feeds_other_phi)
            && (is_overwritten || (!self.paths && [None, Some(Op::Min), Some(Op::Max)].into_iter().any(only_chooses)))
    }
}
