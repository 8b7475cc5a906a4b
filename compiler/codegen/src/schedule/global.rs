//! Moves instructions up across a branch, for an in-order core that would otherwise wait at it (after Bernstein and
//! Rodeh, 1991).
//!
//! Two motions are safe. A load or other slow work may come up from the block where the branch's arms meet again, as it
//! runs either way; its latency, and any cache miss, then overlap the arms. Arithmetic may come up from an arm, as it
//! cannot trap; that is done only to fill slots in which the branch waits for its condition.

use super::graph::Graph;
use super::registers::{HOT, carried_values};
use crate::description::Description;
use crate::mir::{BlockId, Function, Inst, Reg};
use crate::pressure::{PerBank, Pressure, bank_of, capacity};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// How far to look: into a block, and for the place where arms meet.
const MAX_INSTS: usize = 24;
const MAX_ARM_INSTS: usize = 96;

/// An arm must be at least this likely for its work to be done early.
const MIN_ODDS: f64 = 0.3;
/// The most issue slots for which such work may keep its unit.
const MAX_BUSY: u32 = 4;

struct Mover<'a> {
    function: &'a mut Function,
    target: &'a Description,
    /// The block that ends in the branch, and the registers to spare from there on.
    home: BlockId,
    spare: PerBank,
}

pub fn advance(function: &mut Function, target: &Description) {
    if !target.core.in_order {
        return;
    }
    let (pressure, carried) = (Pressure::new(function), carried_values(function));
    for home in (0..function.blocks.len()).rev() {
        let block = &function.blocks[home];
        if block.successors.len() != 2 || block.loop_depth == 0 {
            continue;
        }
        let room = capacity(target, if block.frequency >= HOT { |_| true } else { |is_saved| !is_saved });
        let live = pressure.before[home][pressure.before[home].len() - 1];
        let mut mover = Mover { function, target, home, spare: [0, 1].map(|bank| room[bank] - live[bank] - 4) };
        mover.advance_slow_work(&carried);
        mover.fill_idle_slots(&carried);
    }
}

impl Mover<'_> {
    fn is_arithmetic(&self, inst: &Inst) -> bool {
        let info = self.target.info(inst.opcode);
        info.outputs == 1 && !info.may_load && info.uses.is_empty() && info.defs.is_empty() && info.tied.is_none()
    }

    fn is_slow(&self, inst: &Inst) -> bool {
        self.target.info(inst.opcode).sched.latency >= 3 && inst.remat_cost(self.target).is_none()
    }

    /// The blocks of the branch's arms and the block where they meet, if no arm loops, leaves the loop or calls.
    fn arms_and_join(&self) -> Option<(Vec<BlockId>, BlockId)> {
        let blocks = &self.function.blocks;
        let mut pending: BTreeSet<BlockId> = blocks[self.home].successors.iter().copied().collect();
        let (mut arms, mut size) = (Vec::new(), 0);
        loop {
            let id = pending.pop_first()?;
            let block = &blocks[id];
            if id <= arms.last().copied().unwrap_or(self.home) || block.loop_depth != blocks[self.home].loop_depth {
                return None;
            }
            if pending.is_empty() {
                return (block.dominator == self.home).then_some((arms, id));
            }
            size += block.insts.len();
            if size > MAX_ARM_INSTS || block.insts.iter().any(|inst| self.target.info(inst.opcode).is_call) {
                return None;
            }
            pending.extend(&block.successors);
            arms.push(id);
        }
    }

    fn advance_slow_work(&mut self, carried: &FxHashMap<Reg, Reg>) {
        let Some((arms, join)) = self.arms_and_join() else { return };
        let blocks = &self.function.blocks;
        let mut passed: Vec<&Inst> = arms.iter().flat_map(|&arm| &blocks[arm].insts).collect();
        let mut unavailable: FxHashSet<Reg> = passed.iter().flat_map(|inst| inst.defs()).collect();
        let candidates = self.leading(join);
        let mut movable = Vec::new();
        for inst in candidates {
            let is_free_load = self.target.info(inst.opcode).may_load
                && !passed.iter().any(|other| inst.conflicts_in_memory(other, self.target));
            let is_free_arithmetic = self.is_arithmetic(inst) && !inst.defs().any(|reg| carried.contains_key(&reg));
            let may_move = (is_free_load || is_free_arithmetic) && !inst.uses().any(|reg| unavailable.contains(&reg));
            // What waits for slow work would hold up the branch.
            if !may_move || self.is_slow(inst) {
                unavailable.extend(inst.defs());
            }
            passed.extend((!may_move).then_some(inst));
            movable.push(may_move);
        }
        // Of the quick arithmetic, take only what the slow work needs.
        let mut wanted = FxHashSet::default();
        for (inst, moves) in candidates.iter().zip(&mut movable).rev() {
            *moves &= self.is_slow(inst) || inst.defs().any(|reg| wanted.contains(&reg));
            wanted.extend(inst.uses().filter(|_| *moves));
        }
        self.move_up(join, &movable);
    }

    /// `carried` values stay: computed early, they would overlap the phi that they should share a register with.
    fn fill_idle_slots(&mut self, carried: &FxHashMap<Reg, Reg>) {
        let home = &self.function.blocks[self.home];
        let tail = &home.insts[home.insts.len().saturating_sub(MAX_INSTS)..];
        let tail = tail.rsplit(|inst| self.target.info(inst.opcode).is_call).next().unwrap_or_default();
        let mut idle = Graph::new(tail, self.target).longest_path_to_last().saturating_sub(tail.len() as u32 - 1);
        let (threshold, depth, mut arms) = (MIN_ODDS * home.frequency, home.loop_depth, home.successors.clone());
        let mut late: FxHashSet<Reg> =
            tail.iter().filter(|inst| !self.is_arithmetic(inst)).flat_map(Inst::defs).collect();
        arms.retain(|&arm| {
            self.function.blocks[arm].frequency >= threshold && self.function.blocks[arm].loop_depth == depth
        });
        arms.sort_by(|&a, &b| self.function.blocks[b].frequency.total_cmp(&self.function.blocks[a].frequency));
        for arm in arms {
            let choose = |inst: &Inst| {
                let sched = self.target.info(inst.opcode).sched;
                let is_ready = !inst.uses().any(|reg| late.contains(&reg)) && inst.remat_cost(self.target).is_none();
                let cost = sched.busy.max(self.target.core.issue_width * sched.latency.min(2) - 1);
                // A division would hold its unit after the branch has gone the other way.
                let frees_unit = sched.busy <= MAX_BUSY;
                let moves = self.is_arithmetic(inst)
                    && is_ready
                    && frees_unit
                    && cost <= idle
                    && !inst.defs().any(|reg| carried.contains_key(&reg));
                if moves {
                    idle -= cost;
                } else {
                    late.extend(inst.defs());
                }
                moves
            };
            let chosen: Vec<bool> = self.leading(arm).iter().map(choose).collect();
            self.move_up(arm, &chosen);
        }
    }

    /// The first instructions of a block, up to any call.
    fn leading(&self, id: BlockId) -> &[Inst] {
        let block = &self.function.blocks[id];
        let body = &block.insts[..block.body_length().min(MAX_INSTS)];
        body.split(|inst| self.target.info(inst.opcode).is_call).next().unwrap_or_default()
    }

    /// Moves the `chosen` first instructions of a block to just before the branch, until registers run short.
    fn move_up(&mut self, from: BlockId, chosen: &[bool]) {
        let (mut moved, mut at) = (Vec::new(), 0);
        for &is_chosen in chosen {
            if is_chosen {
                let function = &*self.function;
                function.blocks[from].insts[at].defs().for_each(|reg| self.spare[bank_of(function, reg)] -= 1);
                if self.spare.iter().any(|&spare| spare < 0) {
                    break;
                }
                moved.push(self.function.blocks[from].insts.remove(at));
            } else {
                at += 1;
            }
        }
        let home = &mut self.function.blocks[self.home];
        let end = home.body_length();
        home.insts.splice(end..end, moved);
    }
}
