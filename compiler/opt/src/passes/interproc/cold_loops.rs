//! Shares out one budget of code growth among the loops of the whole program, hottest first. Those that get none are
//! marked like remainder loops, which no pass splits, tiles, vectorizes or unrolls.

use sysyc_ir::Module;

use crate::Context;
use crate::analysis::{CallGraph, Heat};

/// In instructions. Ordinary programs stay well below it.
const BUDGET: usize = 14_000;
/// About how many copies are made of the body of a loop by itself, and of one in a nest that may be tiled.
const COPIES: [usize; 2] = [8, 40];
/// No pass copies a large body that often.
const MAX_GROWTH: usize = 750;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let calls = CallGraph::new(module);
    let (heat, mut candidates) = (Heat::new(module, &calls), Vec::new());
    for id in calls.bottom_up().rev() {
        let (f, loops) = (&module[id], module[id].loops());
        for lp in
            loops.outer_first().filter(|&lp| loops.children(lp).is_empty() && !f.hints(loops.header(lp)).remainder)
        {
            let is_in_nest = loops.parent(lp).is_some_and(|parent| loops.children(parent).len() <= 2);
            let size: usize = loops.blocks(lp).iter().map(|&block| f.body(block).count()).sum();

            let growth = (size * COPIES[usize::from(is_in_nest)]).min(MAX_GROWTH);
            candidates.push((heat.of(id, loops.header(lp)), id, loops.header(lp), growth));
        }
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut spent, mut changed) = (0, false);
    for (_, id, header, growth) in candidates {
        spent += growth;
        let why = match spent {
            _ if cx.restrains(&module[id]) => "not grown: its function's frame must stay small",
            0..=BUDGET => continue,
            _ => "not grown: hotter loops take up the program's budget",
        };
        cx.missed(module[id].line(module[id].terminator(header)), why);
        module[id].hints_mut(header).remainder = true;
        changed = true;
    }
    changed
}
