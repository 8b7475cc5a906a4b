//! Peels the first round of a loop, if an inner loop is spent after it: that goes on from where it stopped, so its test
//! fails at once. What it wrote no longer changes in the other rounds, which frees the code beside it to move out.
//!
//! ```text
//! loop { while (k < n) { A; k += 1 }  B }      =>      while (k < n) { A; k += 1 }  B;  loop { B }
//! ```

use sysyc_ir::{Function, Op, Value};

use crate::Context;
use crate::edit::remove_dead_paths;
use crate::loops::Loop;

const MAX_SIZE: usize = 400;

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let loops = Loop::all(f);
    let mut chosen: Vec<(&Loop, &Loop)> = Vec::new();
    for inner in loops.iter() {
        let Some(outer) = loops.parent(inner).filter(|outer| is_spent(f, outer, inner)) else { continue };
        if outer.size(f) <= MAX_SIZE && chosen.iter().all(|(other, _)| are_disjoint(outer, other)) {
            chosen.push((outer, inner));
        }
    }
    for (outer, inner) in &chosen {
        cx.applied(inner.line(f), "only runs in the first round of the loop around it, which is peeled");
        outer.peel(f, 1);
        f.set_jump(inner.header, inner.exits[0].1);
    }
    if !chosen.is_empty() {
        remove_dead_paths(f);
    }
    !chosen.is_empty()
}

fn are_disjoint(a: &Loop, b: &Loop) -> bool {
    !a.contains(b.header) && !b.contains(a.header)
}

/// Whether each round of `outer` but the first starts `inner` on the values for which its test has just failed.
fn is_spent(f: &Function, outer: &Loop, inner: &Loop) -> bool {
    let (&[(from, exit)], Some((test, ..))) = (inner.exits.as_slice(), f.branch(inner.header)) else { return false };
    let resumes = |phi: Value| {
        let start = inner.initial(f, phi);
        outer.carries(f, start) && f.phis(exit).any(|left| left == outer.next(f, start) && f.arg(left, 0) == phi)
    };
    let is_same = |&value: &Value| outer.is_invariant(f, value) || inner.carries(f, value) && resumes(value);
    from == inner.header
        && outer.always_runs(inner.header)
        && matches!(f.op(test), Op::Cmp(_) | Op::FCmp(_))
        && f.args(test).iter().all(is_same)
}
