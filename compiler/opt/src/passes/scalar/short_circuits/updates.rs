//! Gives a chain its last test back, where that has become selects which keep the best so far.
//!
//! ```text
//! if (a) { u = x < best ? i : u;  best = min(x, best) }      =>      if (a) if (x < best) { u = i;  best = x }
//! ```

use sysyc_ir::{Block, Builder, Cond, Function, Machine, Op, Value};

use super::is_erratic;
use crate::edit::remove_if_unused;
use crate::loops::{is_cheap_test, other_way};

/// An arm that gives some phis new values if `new` compares to `old` as `cond` says, and otherwise changes nothing.
struct Update {
    comparison: (Cond, Value, Value),
    /// (phi, old value, new value)
    changes: Vec<(Value, Value, Value)>,
}

pub fn expose(f: &mut Function, machine: Machine) -> bool {
    let (forest, mut changed) = (f.loops(), false);
    for &arm in forest.order().iter().filter(|&&arm| forest.innermost(arm).is_some()) {
        let (&[head], &[merge]) = (f.preds(arm), f.succs(arm)) else { continue };
        let is_candidate = other_way(f, head, arm) == Some(merge) && is_erratic(f, &forest, head, arm);
        if let Some(update) = is_candidate.then(|| Update::of(f, head, arm, merge)).flatten() {
            // The selects are about to go, and do not count.
            if is_cheap_test(f, arm, machine, |inst| !matches!(f.op(inst), Op::Select | Op::Min | Op::Max)) {
                update.make_branch(f, arm, merge);
                changed = true;
            }
        }
    }
    changed
}

impl Update {
    fn of(f: &Function, head: Block, arm: Block, merge: Block) -> Option<Update> {
        let passed = f.phis(merge).map(|phi| (phi, f.incoming(phi, head), f.incoming(phi, arm)));
        let (mut changes, mut extreme, mut tests) = (Vec::new(), None, Vec::new());
        for (phi, old, value) in passed.filter(|&(_, old, value)| old != value) {
            let new = match (f.op(value), f.args(value)) {
                (Op::Select, &[test, new, kept]) if kept == old => {
                    tests.push(test);
                    new
                }
                (op @ (Op::Min | Op::Max), &[x, y]) if (x == old || y == old) && extreme.is_none() => {
                    let new = if x == old { y } else { x };
                    extreme = Some((if op == Op::Min { Cond::Lt } else { Cond::Gt }, new, old));
                    new
                }
                _ => return None,
            };
            changes.push((phi, old, new));
        }
        let (strict, new, old) = extreme.filter(|&(_, _, old)| f.op(old) == Op::Phi && !f.ty(old).is_vector())?;
        // On a tie the extreme is the same either way, so the selects may go by `<` or by `<=`.
        let cond = match tests.first().map(|&test| (f.op(test), f.args(test))) {
            None => strict,
            Some((Op::Cmp(cond), compared)) if compared == [new, old] => cond,
            Some((Op::Cmp(cond), compared)) if compared == [old, new] => cond.swapped(),
            Some(_) => return None,
        };
        let agrees = (cond == strict || cond == strict.swapped().negated()) && tests.iter().all(|&it| it == tests[0]);
        agrees.then_some(Update { comparison: (cond, new, old), changes })
    }

    fn make_branch(&self, f: &mut Function, arm: Block, merge: Block) {
        let (cond, new, old) = self.comparison;
        let is_better = Builder::at_end(f, arm).cmp(cond, new, old);
        let taken = f.add_block();
        f.set_jump(taken, merge);
        f.copy_incoming(merge, arm, taken);
        f.set_branch(arm, is_better, taken, merge);
        for &(phi, old, new) in &self.changes {
            let selected = f.incoming(phi, arm);
            f.set_incoming(phi, taken, new);
            f.set_incoming(phi, arm, old);
            remove_if_unused(f, selected);
        }
    }
}
