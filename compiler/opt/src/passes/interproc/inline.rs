//! Inlining, callees first. A call is inlined if it is the callee's last, or if the callee is small for how often
//! the call runs. `recursion` inlines a small function into itself, which saves the calls nearest the leaves.

use rustc_hash::FxHashMap;
use sysyc_ir::{Callee, FuncId, Function, Module, Table, Value};

use super::size;
use crate::Context;
use crate::analysis::CallGraph;
use crate::edit::Body;
use crate::loops::{frame_words, needs_frame};

/// No larger than the call itself.
const TINY: usize = 12;
const SMALL: usize = 40;
/// For calls in loops and in recursive functions.
const HOT: usize = 160;
/// Past this, a caller takes only tiny callees.
const MAX_CALLER: usize = 3000;
/// A frame may grow to this, or by a few words.
const MAX_FRAME_WORDS: u64 = 1 << 16;
const FEW_WORDS: u64 = 32;
const MAX_COPIED_WORDS: u64 = 1 << 10;
/// Once a run has pasted this many instructions, and four for each of the program's, it takes only tiny callees.
const BUDGET: usize = 30_000;
/// What a recursive function may grow to.
const MAX_RECURSIVE: usize = 130;

fn direct_calls(f: &Function) -> Vec<(Value, FuncId)> {
    let insts = f.loops().order().iter().flat_map(|&block| f.insts(block)).collect::<Vec<_>>();
    insts
        .into_iter()
        .filter_map(|inst| if let Some(Callee::Func(id)) = f.callee(inst) { Some((inst, id)) } else { None })
        .collect()
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let calls = CallGraph::new(module);
    let mut measures = Table::<FuncId, (usize, u64)>::default();
    let (mut changed, mut room) = (false, BUDGET + 4 * module.functions.iter().map(size).sum::<usize>());
    for caller in calls.bottom_up() {
        if cx.restrains(&module[caller]) && calls.is_recursive(caller) {
            continue;
        }
        let (loops, is_recursive) = (module[caller].loops(), calls.is_recursive(caller));
        let (mut total, mut frame) = (size(&module[caller]), frame_words(&module[caller]));
        let mut sites = direct_calls(&module[caller]);
        sites.retain(|&(_, callee)| !calls.is_recursive(callee) && !calls.is_forked(callee));
        let mut chosen = Vec::new();
        // The hottest calls get the room first.
        let depth = |call: Value| loops.block_depth(module[caller].home(call));
        let mut by_heat: Vec<usize> = (0..sites.len()).collect();
        by_heat.sort_by_key(|&at| std::cmp::Reverse(depth(sites[at].0)));
        for at in by_heat {
            let (call, callee) = sites[at];
            let (callee_size, callee_frame) = measures[callee];
            let limit =
                match calls.call_sites(callee).len() {
                    // A loop is never tiny, as later passes make copies of it.
                    _ if total + callee_size > MAX_CALLER || callee_size > room => {
                        if module[callee].loops().count() == 0 { TINY } else { 0 }
                    }
                    1 => MAX_CALLER,
                    _ if depth(call) > 0
                        || is_recursive
                        || !module[caller].is_main() && module[callee].loops().count() == 0 =>
                    {
                        HOT
                    }
                    _ => SMALL,
                };
            let frame_fits = || match is_recursive {
                // Every level of the recursion would hold the callee's arrays, where only the deepest did.
                true => callee_frame == 0 && !needs_frame(&module[callee]),
                // Each function along a chain of calls would hold its own copy.
                false
                    if callee_frame > MAX_COPIED_WORDS
                        && calls.call_sites(callee).len() > 1
                        && !module[caller].is_main() =>
                {
                    false
                }
                false => callee_frame <= FEW_WORDS || frame + callee_frame <= MAX_FRAME_WORDS,
            };
            if callee_size <= limit && frame_fits() {
                (total, frame) = (total + callee_size, frame + callee_frame);
                room = room.saturating_sub(callee_size);
                chosen.push(at);
            }
        }
        // Backwards, so that splitting a block at many calls moves each instruction once.
        chosen.sort_unstable();
        let mut bodies: FxHashMap<FuncId, Body> = FxHashMap::default();
        for (call, callee) in chosen.into_iter().rev().map(|at| sites[at]) {
            bodies.entry(callee).or_insert_with(|| Body::of(&module[callee])).inline(&mut module[caller], call);
            changed = true;
        }
        measures[caller] = (total, frame);
    }
    changed
}

pub fn recursion(module: &mut Module, cx: &mut Context) -> bool {
    let mut changed = false;
    for (id, f) in module.function_ids().zip(&mut module.functions) {
        let own_calls = |f: &Function| {
            direct_calls(f).into_iter().filter(|site| site.1 == id).map(|site| site.0).collect::<Vec<_>>()
        };
        if own_calls(f).is_empty() || frame_words(f) > 0 || f.loops().count() > 1 || cx.restrains(f) {
            continue;
        }
        let (body, body_size) = (Body::of(f), size(f));
        for _ in 0..3 {
            let sites = own_calls(f);
            if size(f) + sites.len() * body_size <= MAX_RECURSIVE {
                sites.into_iter().rev().for_each(|call| body.inline(f, call));
                changed = true;
            }
        }
    }
    changed
}
