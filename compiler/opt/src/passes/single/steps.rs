//! Gives a counter one step, where each path through the loop has its own copy of it.
//!
//! SysY has no `for`, so `continue` is written `i = i + 1; continue;`. The latch then merges equal sums, and no loop
//! pass would see a counter.
//!
//! ```text
//! loop { if (c) { A; i += 1 } else { B; i += 1 } }      =>      loop { if (c) A else B; i += 1 }
//! ```

use sysyc_ir::{Builder, Function, Op, Type, Value};

use crate::Context;
use crate::algebra::Linear;
use crate::loops::Loop;

/// How many values may be looked at on the way back from the latch.
const MAX_VISITS: usize = 64;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let mut changed = false;
    for lp in Loop::all(f).iter() {
        for phi in f.phi_list(lp.header) {
            if let Some(sum) = common_step(f, lp, phi) {
                let next = sum.emit(&mut Builder::at_end(f, lp.latch));
                f.set_incoming(phi, lp.latch, next);
                changed = true;
            }
        }
    }
    changed
}

/// The phi plus an invariant, if that is what all of several paths pass to the next iteration.
fn common_step(f: &Function, lp: &Loop, phi: Value) -> Option<Linear> {
    let is_merge = |value| {
        let merges_paths = |block| lp.contains(block) && lp.forest.headed_by(block).is_none();
        f.op(value) == Op::Phi && merges_paths(f.home(value))
    };
    let mut work = vec![Some(lp.next(f, phi)).filter(|&next| f.ty(phi) == Type::I32 && is_merge(next))?];
    let mut common: Option<Linear> = None;
    for _ in 0..MAX_VISITS {
        let Some(value) = work.pop() else { break };
        if is_merge(value) {
            work.extend(f.args(value));
            continue;
        }
        let sum = lp.linear(f, value);
        if *common.get_or_insert_with(|| sum.clone()) != sum {
            return None;
        }
    }
    let is_step = |sum: &Linear| sum.factor(phi) == 1 && sum.values().all(|it| it == phi || lp.is_invariant(f, it));
    common.filter(|sum| work.is_empty() && is_step(sum))
}
