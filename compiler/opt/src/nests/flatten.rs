//! If-conversion (Allen, Kennedy, Porterfield and Warren) of the branches on which the iterations of an axis may
//! disagree, so that they can run in step. A conditional store writes the old value back when its condition fails.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Builder, Function, Op, Value};

use super::Refusal;
use super::draft::Draft;
use super::jam::Varying;
use crate::analysis::dependence::{Access, Condition, Level, Nest};
use crate::analysis::is_covered_by;

const DIVERGES: Refusal = "its iterations take different paths";

/// At most `limit` instructions may come to run that did not have to.
pub fn flatten(draft: &mut Draft, nest: &Nest, level: &Level, limit: usize) -> Result<(), Refusal> {
    let mut speculated = 0;
    while let Some(top) = Varying::new(draft.f, level, None).first_branch(draft.f, level) {
        let (region, join) = region_after(draft.f, level, top).ok_or(DIVERGES)?;
        let insts = region.iter().flat_map(|&block| draft.f.body(block));
        speculated += insts.map(|inst| weight(draft.f, inst)).sum::<usize>();
        let is_made_anyway = |access: &Access| {
            let is_same = |other: &&Access| is_covered_by(draft.f, access.inst, other.inst);
            nest.accesses.iter().filter(is_same).any(|other| level.lp.dominators.dominates(other.block, top))
        };
        let guarded = || nest.accesses.iter().filter(|access| region.contains(&access.block));
        let risky = guarded().filter(|access| !is_made_anyway(access));
        let is_safe = Condition::all(risky.map(|access| draft.is_always_safe(nest, access)));
        if speculated > limit || guarded().any(|access| draft.may_write_constant(access)) || !draft.require(is_safe) {
            return Err(DIVERGES);
        }
        convert(draft.f, top, &region, join);
    }
    Ok(())
}

fn weight(f: &Function, inst: Value) -> usize {
    match f.op(inst) {
        Op::Div | Op::Rem | Op::FDiv => 8,
        Op::Index(_) => 0,
        _ => 1,
    }
}

/// The blocks between a branch and the block where its paths meet again, if there is no loop and no way in or out.
fn region_after(f: &Function, level: &Level, top: Block) -> Option<(Vec<Block>, Block)> {
    let (lp, forest) = (&level.lp, &level.lp.forest);
    let mut pending = BTreeMap::new();
    let mut region = Vec::new();
    let mut last = top;
    loop {
        for &succ in f.succs(last) {
            let is_plain = forest.innermost(succ) == forest.innermost(top) && forest.headed_by(succ).is_none();
            pending.insert(lp.blocks().iter().position(|&block| block == succ).filter(|_| is_plain)?, succ);
        }
        matches!(f.op(f.terminator(last)), Op::Jump | Op::Branch).then_some(())?;
        last = pending.pop_first()?.1;
        if pending.is_empty() {
            return Some((region, last));
        }
        f.preds(last).iter().all(|pred| *pred == top || region.contains(pred)).then_some(())?;
        region.push(last);
    }
}

/// The condition under which each edge is taken, given that the top block runs.
type Taken = FxHashMap<(Block, Block), Value>;

fn convert(f: &mut Function, top: Block, region: &[Block], join: Block) {
    let mut taken = Taken::default();
    note_edges(&mut Builder::at_end(f, top), &mut taken, top, None);
    for &block in region {
        let mut b = Builder::at_end(f, top);
        let entries: Vec<Value> = b.f.preds(block).iter().map(|&pred| taken[&(pred, block)]).collect();
        let runs = entries.into_iter().reduce(|x, y| b.or(x, y)).expect("a block has a predecessor");
        for phi in b.f.phi_list(block) {
            let value = merge(&mut b, &taken, phi);
            b.f.replace(phi, value);
        }
        for inst in b.f.body(block).collect::<Vec<_>>() {
            if let Some((pointer, ty)) = b.f.access(inst).filter(|_| b.f.op(inst) == Op::Store) {
                let old = b.load(ty, pointer);
                let value = b.select(runs, b.f.arg(inst, 0), old);
                b.f.set_arg(inst, 0, value);
            }
            b.f.move_to_end(inst, top);
        }
        note_edges(&mut b, &mut taken, block, Some(runs));
    }
    let merged: Vec<_> =
        f.phi_list(join).iter().map(|&phi| (phi, merge(&mut Builder::at_end(f, top), &taken, phi))).collect();
    f.set_jump(top, join);
    f.remove_blocks(region);
    for (phi, value) in merged {
        f.set_incoming(phi, top, value);
    }
}

fn note_edges(b: &mut Builder, taken: &mut Taken, block: Block, runs: Option<Value>) {
    let Some((test, if_true, if_false)) = b.f.branch(block) else {
        return taken.extend(runs.map(|runs| ((block, b.f.succs(block)[0]), runs)));
    };
    for (succ, test) in [(if_true, test), (if_false, b.not(test))] {
        taken.insert((block, succ), runs.map_or(test, |runs| b.and(runs, test)));
    }
}

/// Chooses among the operands that reach a phi from the region.
fn merge(b: &mut Builder, taken: &Taken, phi: Value) -> Value {
    let block = b.f.home(phi);
    let edges = b.f.preds(block).iter().zip(b.f.args(phi));
    let mut choices: Vec<(Value, Value)> =
        edges.filter_map(|(&pred, &arg)| Some((*taken.get(&(pred, block))?, arg))).collect();
    // The commonest operand needs no test.
    let count = |value| choices.iter().filter(|choice| choice.1 == value).count();
    let default = choices.iter().map(|choice| choice.1).max_by_key(|&value| count(value)).expect("a phi has operands");
    choices.retain(|choice| choice.1 != default);
    choices.into_iter().fold(default, |otherwise, (test, value)| b.select(test, value, otherwise))
}
