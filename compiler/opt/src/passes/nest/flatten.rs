//! If-conversion (Allen, Kennedy, Porterfield and Warren) of the branches on which the iterations of an axis may
//! disagree, so that they can run in step. A conditional store writes the old value back when its condition fails.
//!
//! ```text
//! if (c) a[j] = x      =>      a[j] = c ? x : a[j]
//! ```

use std::collections::BTreeMap;

use sysyc_ir::{Block, Builder, Function, Op};

use crate::Refusal;
use crate::analysis::is_covered_by;
use crate::loops::{Access, Condition, Draft, Level, Loop, Nest, Predicates, Varying, work};

/// At most `limit` issue slots of work may come to run that did not have to.
pub fn flatten(draft: &mut Draft, nest: &Nest, level: &Level, limit: u32) -> Result<(), Refusal> {
    flatten_each(draft, nest, level, limit, |f| Varying::new(f, level, None).first_branch(f, level))
}

/// Like `flatten`, for every branch inside an innermost loop.
pub fn flatten_all(draft: &mut Draft, nest: &Nest, level: &Level, limit: u32) -> Result<(), Refusal> {
    let forks = |f: &Function, block: Block| f.has_block(block) && f.succs(block).len() > 1;
    flatten_each(draft, nest, level, limit, |f| level.lp.blocks()[1..].iter().copied().find(|&block| forks(f, block)))
}

fn flatten_each(
    draft: &mut Draft,
    nest: &Nest,
    level: &Level,
    limit: u32,
    next_branch: impl Fn(&Function) -> Option<Block>,
) -> Result<(), Refusal> {
    let mut speculated = 0;
    while let Some(top) = next_branch(draft.f) {
        let (region, join) = region_after(draft.f, level, top).ok_or("its iterations take different paths")?;
        let insts = region.iter().flat_map(|&block| draft.f.body(block));
        speculated += work(draft.f, insts, draft.site.machine);
        let is_made_anyway = |access: &Access| {
            let is_same = |other: &&Access| is_covered_by(draft.f, access.inst, other.inst);
            nest.accesses.iter().filter(is_same).any(|other| level.lp.dominators.dominates(other.block, top))
        };
        let guarded = || nest.accesses.iter().filter(|access| region.contains(&access.block));
        let risky = guarded().filter(|access| !is_made_anyway(access));
        let is_safe = Condition::all(risky.map(|access| nest.is_always_safe(draft.f, &draft.site.memory, access)));
        if speculated > limit {
            return Err("running both sides of its branches would cost too much");
        }
        if guarded().any(|access| access.is_store && draft.site.memory.may_be_read_only(draft.f, access.root)) {
            return Err("a conditional store may go to a constant");
        }
        draft.require(is_safe).then_some(()).ok_or("a conditional access is not safe to make in every iteration")?;
        let around = nest.loops.iter().rfind(|lp| lp.contains(top)).expect("a block of the nest");
        convert(draft.f, around, top, &region, join);
    }
    Ok(())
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

/// `lp` is the innermost loop around the region.
fn convert(f: &mut Function, lp: &Loop, top: Block, region: &[Block], join: Block) {
    let mut code = Predicates::new(f, lp, top);
    for &block in region {
        let runs = code.reached_from(f, top, block)[&block];
        for phi in f.phi_list(block) {
            let value = code.merge(f, phi, None);
            f.replace(phi, value);
        }
        for inst in f.body(block).collect::<Vec<_>>() {
            if let Some((pointer, ty)) = f.access(inst).filter(|_| f.op(inst) == Op::Store) {
                let old = Builder::at_end(f, top).load(ty, pointer);
                let value = code.select(f, runs, f.arg(inst, 0), old);
                f.set_arg(inst, 0, value);
            }
            f.move_to_end(inst, top);
        }
    }
    let merged: Vec<_> = f.phi_list(join).iter().map(|&phi| (phi, code.merge(f, phi, Some(top)))).collect();
    f.set_jump(top, join);
    f.remove_blocks(region);
    merged.into_iter().for_each(|(phi, value)| f.set_incoming(phi, top, value));
}
