//! Makes one loop of a group. The first loop's header and counter serve for all, and the bodies follow each other.

use sysyc_ir::{Block, Function, Op, Value};

use crate::loops::Level;

/// Moves the code between the loops to the first one's preheader, which it returns.
pub fn clear_gaps(f: &mut Function, group: &[Level]) -> Block {
    let preheader = group[0].lp.preheader(f);
    let between: Vec<Value> = gaps(group).flat_map(|gap| f.body(gap)).collect();
    between.into_iter().for_each(|inst| f.move_to_end(inst, preheader));
    preheader
}

fn gaps(group: &[Level]) -> impl Iterator<Item = Block> {
    group[..group.len() - 1].iter().map(|level| level.counted.exit)
}

/// Makes a copy of the separate loops, which runs if `check` is false.
pub fn add_fallback(f: &mut Function, group: &[Level], check: Value) {
    let (first, end) = (&group[0].lp, group[group.len() - 1].counted.exit);
    for result in gaps(group).flat_map(|gap| f.phis(gap)).collect::<Vec<_>>() {
        let merged = f.add_phi(end, f.ty(result));
        f.replace_uses_where(result, merged, |f, used| f.op(used.user) != Op::Phi || f.home(used.user) != end);
        f.set_arg(merged, 0, result);
    }
    let with_gap = |level: &'_ Level| [level.lp.blocks(), &[level.counted.exit]].concat();
    let blocks: Vec<Block> = group.iter().flat_map(with_gap).filter(|&block| block != end).collect();
    first.guard(f, &blocks, check);
}

pub fn fuse(f: &mut Function, group: &[Level]) {
    let (header, preheader) = (group[0].lp.header, group[0].lp.preheader(f));
    for (before, level) in group.iter().zip(&group[1..]) {
        let (lp, gap, exit) = (&level.lp, before.counted.exit, level.counted.exit);
        // The variables of the second loop move to the common header.
        f.replace(level.counter, group[0].counter);
        for phi in f.phi_list(lp.header) {
            let moved = f.add_phi(header, f.ty(phi));
            f.set_incoming(moved, preheader, lp.initial(f, phi));
            f.set_incoming(moved, before.lp.latch, lp.next(f, phi));
            f.replace(phi, moved);
        }
        f.redirect(lp.latch, lp.header, header);
        f.copy_incoming(header, before.lp.latch, lp.latch);
        f.redirect(before.lp.latch, header, lp.header);
        f.set_jump(gap, exit);
        f.copy_incoming(exit, lp.header, gap);
        f.set_jump(lp.header, level.body);
    }
}
