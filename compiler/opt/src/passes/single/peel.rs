//! Peels off a first iteration that is special: one in which a tested variable differs from all the later ones.
//!
//! ```text
//! first = 1; loop { if (first) A; first = 0; B }      =>      A; B; loop { B }
//! ```

use sysyc_ir::{Function, Op, Value};

use crate::Context;
use crate::loops::Loop;

const MAX_SIZE: usize = 60;

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    let mut changed = false;
    for lp in Loop::innermost(f) {
        let is_tested =
            |phi: Value| f.users(phi).any(|user| matches!(f.op(user), Op::Cmp(_) | Op::Branch | Op::Select));
        let settles = |phi: Value| lp.is_invariant(f, lp.next(f, phi)) && lp.next(f, phi) != lp.initial(f, phi);
        if f.phis(lp.header).any(|phi| settles(phi) && is_tested(phi)) && lp.size(f) <= MAX_SIZE {
            cx.applied(lp.line(f), "first iteration peeled");
            lp.peel(f, 1);
            changed = true;
        }
    }
    changed
}
