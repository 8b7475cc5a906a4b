//! Jump threading: where an edge into a small block decides that block's branch, the edge gets a copy of the block
//! that goes straight on. Loop headers are never copied, so loops keep their one entry.
//!
//! ```text
//! if (a) x = 0; else x = f();  if (x) A else B      =>      if (a) B else if (f()) A else B
//! ```

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Function, Op, Type, Use, Value};

use crate::Context;
use crate::algebra::Interval;
use crate::analysis::Ranges;
use crate::edit::{Region, Variable};
use crate::loops::value_ranges;

const MAX_COPIED: usize = 8;
const MAX_PHIS: usize = 24;
/// Each thread repairs SSA, which may try a phi at every merge of the function.
const MAX_THREADS: usize = 100;
const MAX_NEW_VALUES: usize = 20_000;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let loops = f.loops();
    let is_candidate = |&block: &Block| {
        let is_small = || f.body(block).nth(MAX_COPIED).is_none() && f.phis(block).nth(MAX_PHIS).is_none();
        let is_merge = f.preds(block).len() > 1 && f.branch(block).is_some() && loops.headed_by(block).is_none();
        is_merge && is_small() && f.body(block).all(|inst| f.callee(inst).is_none())
    };
    let candidates: Vec<Block> = loops.order().iter().copied().filter(is_candidate).collect();
    if candidates.is_empty() {
        return false;
    }
    let ranges = value_ranges(f);
    let (mut threads, value_budget) = (0, f.value_limit() + MAX_NEW_VALUES);
    for block in candidates {
        for pred in f.preds(block).to_vec() {
            let target = outcome_from(f, &ranges, pred, block).map(|truth| f.succs(block)[usize::from(!truth)]);
            // A second way round the loop would leave it without a test in its latch.
            let goes_round = |to: Block| loops.is_back_edge(block, to);
            let pays = match target {
                Some(target) => !goes_round(target),
                None => brings_comparison(f, pred, block) && !f.succs(block).iter().any(|&to| goes_round(to)),
            };
            if pays && f.preds(block).len() > 1 && threads < MAX_THREADS && f.value_limit() < value_budget {
                thread(f, pred, block, target);
                threads += 1;
            }
        }
    }
    threads > 0
}

/// Which way the block's branch goes when it is entered from `pred`.
fn outcome_from(f: &Function, ranges: &Ranges, pred: Block, block: Block) -> Option<bool> {
    let (condition, ..) = f.branch(block)?;
    if let Some((_, if_true, _)) = f.branch(pred).filter(|branch| branch.0 == condition) {
        return Some(if_true == block);
    }
    let mut local: FxHashMap<Value, Interval> = FxHashMap::default();
    let range = |local: &FxHashMap<_, _>, value| {
        local.get(&value).copied().unwrap_or_else(|| ranges.on_edge(f, value, pred, block))
    };
    let is_int = |value: Value| matches!(f.ty(value), Type::I1 | Type::I32 | Type::I64);
    let tested = (f.block_of(condition) != Some(block) && f.op(condition).is_pure()).then_some(condition);
    for inst in f.insts(block).chain(tested).filter(|&inst| is_int(inst)) {
        let found = match *f.args(inst) {
            _ if f.op(inst) == Op::Phi => ranges.on_edge(f, f.incoming(inst, pred), pred, block),
            [x, ref rest @ ..] if f.op(inst).is_pure() && is_int(x) && rest.len() < 2 => Interval::of_operation(
                f.op(inst),
                f.ty(inst),
                range(&local, x),
                range(&local, *rest.first().unwrap_or(&x)),
            ),
            _ => Interval::full(f.ty(inst)),
        };
        local.insert(inst, found);
    }
    range(&local, condition).as_constant().map(|truth| truth != 0)
}

/// Whether the block only branches on a comparison that `pred` makes, which could then branch by itself.
fn brings_comparison(f: &Function, pred: Block, block: Block) -> bool {
    let is_merged = |test: Value| f.op(test) == Op::Phi && f.home(test) == block && f.body(block).next().is_none();
    f.succs(pred).len() == 1
        && f.branch(block).is_some_and(|(test, ..)| is_merged(test) && f.block_of(f.incoming(test, pred)) == Some(pred))
}

fn thread(f: &mut Function, pred: Block, block: Block, target: Option<Block>) {
    let stand_ins = f.phis(block).map(|phi| (phi, f.incoming(phi, pred))).collect();
    let copy = Region::capture(f, &[block]).paste(f, stand_ins);
    if let Some(target) = target {
        f.set_jump(copy.block(block), target);
    }
    f.redirect(pred, block, copy.block(block));
    for inst in f.inst_list(block) {
        let outside: Vec<Use> = f.uses(inst).iter().copied().filter(|&used| f.use_block(used) != block).collect();
        let mut variable = Variable::new(f.ty(inst));
        variable.define(block, inst);
        variable.define(copy.block(block), copy.value(inst));
        outside.into_iter().for_each(|used| variable.rewrite_use(f, used));
        variable.finish(f);
    }
}
