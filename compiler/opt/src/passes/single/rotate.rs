//! Turns `while (c) body` into `if (c) do body while (c)`: one branch per iteration, and a body that is sure to run
//! once the preheader is reached.
//!
//! ```text
//! header: if (!c) exit; body; goto header      =>      if (!c) exit; top: body; if (c) goto top
//! ```

use rustc_hash::FxHashSet;
use sysyc_ir::{BlockHints, Function, Op, Use};

use crate::Context;
use crate::edit::Region;
use crate::loops::Loop;

/// The header is copied.
const MAX_HEADER: usize = 40;
/// One level of each nest is rotated per round.
const MAX_ROUNDS: u32 = 8;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let mut changed = false;
    for _ in 0..MAX_ROUNDS {
        let mut rotated = FxHashSet::default();
        // Rotating a loop adds blocks to those around it, whose snapshots then no longer hold.
        for lp in Loop::all(f).iter() {
            let holds = !lp.forest.children(lp.id).iter().any(|child| rotated.contains(child));
            if !holds || rotate(f, lp) {
                rotated.insert(lp.id);
            }
        }
        if rotated.is_empty() {
            break;
        }
        changed = true;
    }
    changed
}

fn rotate(f: &mut Function, lp: &Loop) -> bool {
    let header = lp.header;
    let Some((_, x, y)) = f.branch(header).filter(|&(_, x, y)| lp.contains(x) != lp.contains(y)) else { return false };
    if f.op(f.terminator(lp.latch)) != Op::Jump || f.body(header).nth(MAX_HEADER).is_some() {
        return false;
    }
    let preheader = lp.preheader(f);
    let top = f.split_edge(header, if lp.contains(x) { x } else { y });
    let initial = f.phis(header).map(|phi| (phi, lp.initial(f, phi))).collect();
    let copy = Region::capture(f, &[header]).paste(f, initial);
    f.set_jump(preheader, copy.block(header));
    for inst in f.inst_list(header) {
        let in_body = |f: &Function, used: Use| ![header, copy.block(header)].contains(&f.use_block(used));
        if f.uses(inst).iter().any(|&used| in_body(f, used)) {
            let phi = f.add_phi_with(top, f.ty(inst), &[inst, copy.value(inst)]);
            f.replace_uses_where(inst, phi, in_body);
        }
    }
    let hints = std::mem::take(f.hints_mut(header));
    *f.hints_mut(top) = BlockHints { odds: None, ..hints };
    *f.hints_mut(copy.block(header)) = Default::default();
    f.merge_into_pred(header);
    true
}
