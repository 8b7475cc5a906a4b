//! Shares out one budget of code growth among the loops of the whole program, hottest first. Those that get none are
//! marked like remainder loops, which no pass splits, tiles, vectorizes or unrolls.

use sysyc_ir::{Frequencies, FuncId, Module, Table};

use crate::Context;
use crate::analysis::CallGraph;

/// In instructions. Ordinary programs stay well below it.
const BUDGET: usize = 20_000;
/// About how many copies are made of the body of a loop by itself, and of one in a nest that may be tiled.
const COPIES: [usize; 2] = [8, 40];
/// No pass copies a large body that often.
const MAX_GROWTH: usize = 750;
/// How many levels a recursion is taken to have.
const RECURSION: f32 = 64.0;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let (calls, frequencies) =
        (CallGraph::new(module), module.functions.iter().map(Frequencies::new).collect::<Vec<_>>());
    let (mut runs, mut candidates) = (Table::<FuncId, f32>::default(), Vec::new());
    for id in calls.bottom_up().rev() {
        let sites = calls
            .call_sites(id)
            .iter()
            .map(|&(caller, call)| runs[caller] * frequencies[caller.index()].block(module[caller].home(call)));
        runs[id] = sites.sum::<f32>().clamp(1.0, 1e9) * if calls.is_recursive(id) { RECURSION } else { 1.0 };
        let (f, loops) = (&module[id], module[id].loops());
        for lp in
            loops.outer_first().filter(|&lp| loops.children(lp).is_empty() && !f.hints(loops.header(lp)).remainder)
        {
            let is_in_nest = loops.parent(lp).is_some_and(|parent| loops.children(parent).len() <= 2);
            let size: usize = loops.blocks(lp).iter().map(|&block| f.body(block).count()).sum();

            let growth = (size * COPIES[usize::from(is_in_nest)]).min(MAX_GROWTH);
            candidates.push((runs[id] * frequencies[id.index()].block(loops.header(lp)), id, loops.header(lp), growth));
        }
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut spent = 0;
    for (_, id, header, growth) in candidates {
        spent += growth;
        if spent > BUDGET {
            cx.missed(
                module[id].line(module[id].terminator(header)),
                "not grown: hotter loops take up the program's budget",
            );
            module[id].hints_mut(header).remainder = true;
        }
    }
    spent > BUDGET
}
