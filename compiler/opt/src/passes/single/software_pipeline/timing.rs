//! Estimates the issue slots that one turn of a kernel takes, and the registers that it needs.
//!
//! What cannot start before slot `t` must still issue after it. So a turn takes at least `t` plus the slots of all
//! that, for every `t` (Rim and Jain, 1994). No cut gets below the work of the body, or below its longest recurrence.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use sysyc_ir::{Cost, Function, Machine, Op, Type, Value};

use super::stages::{Body, Stages, is_folded};
use crate::analysis::{Alias, Memory};
use crate::loops::{constant_step, cost, recurrence_time, register_need};

pub struct Timing<'a> {
    body: &'a Body<'a>,
    machine: Machine,
    /// Here latencies are in slots too.
    costs: FxHashMap<Value, Cost>,
    /// A load into a vector holds up the arithmetic, and so fills none of its stalls.
    blocked: u32,
    recurrence: u32,
    /// For each load, the last store of the previous iteration that the scheduler cannot move it past.
    follows: FxHashMap<Value, Value>,
}

impl<'a> Timing<'a> {
    pub fn new(f: &Function, memory: &Memory, body: &'a Body<'a>, machine: Machine) -> Timing<'a> {
        let (mut costs, mut blocked) = (FxHashMap::default(), 0);
        for &inst in &body.insts {
            let Cost { mut latency, mut slots } = cost(f, inst, machine);
            match f.op(inst) {
                Op::Load if f.ty(inst).is_vector() => blocked += std::mem::take(&mut slots),
                Op::Splat if is_folded(f, inst) || f.op(f.arg(inst, 0)) == Op::Load => (latency, slots) = (0, 0),
                Op::Load if f.users(inst).all(|user| f.op(user) == Op::Splat) => slots = 0,
                Op::Mul if is_folded(f, inst) => slots = 0,
                _ => {}
            }
            costs.insert(inst, Cost { latency: latency * machine.issue_width, slots });
        }
        let of_kind = |op| body.insts.iter().copied().filter(move |&inst| f.op(inst) == op);
        let last_rival = |load| of_kind(Op::Store).rev().find(|&store| may_reach_next(f, memory, body, store, load));
        let follows = of_kind(Op::Load).filter_map(|load| Some((load, last_rival(load)?))).collect();
        let recurrence = recurrence_time(f, body.lp, machine) * machine.issue_width;
        Timing { body, machine, costs, blocked, recurrence, follows }
    }

    pub fn least_slots(&self) -> u32 {
        self.recurrence.max(self.blocked + self.costs.values().map(|cost| cost.slots).sum::<u32>())
    }

    pub fn slots(&self, f: &Function, stages: &Stages) -> u32 {
        let lp = self.body.lp;
        let late = self.ready_times(f, &stages.late, FxHashMap::default(), &self.body.fed_by);
        let mut before: FxHashMap<Value, u32> = late.clone();
        before.retain(|&inst, _| f.op(inst) == Op::Store);
        before.extend(f.phis(lp.header).filter_map(|phi| Some((phi, *late.get(&lp.next(f, phi))?))));
        let early = self.ready_times(f, &stages.early, before, &self.follows);

        let mut starts = Vec::new();
        for (stage, ready) in [(&stages.late, &late), (&stages.early, &early)] {
            starts.extend(stage.iter().map(|inst| (ready[inst] - self.costs[inst].latency, self.costs[inst].slots)));
        }
        starts.sort_unstable_by_key(|&(start, _)| Reverse(start));
        // The next turn begins with what the early stage hands it.
        let mut longest = stages.early.iter().map(|inst| early[inst]).max().unwrap_or(0);
        let mut remaining = 0;
        for (start, slots) in starts {
            remaining += slots;
            longest = longest.max(start + remaining + self.blocked);
        }
        longest.max(self.recurrence)
    }

    /// Adds the slot in which each result of a stage is ready, if there are units enough. A load waits for its store.
    fn ready_times(
        &self,
        f: &Function,
        stage: &[Value],
        mut ready: FxHashMap<Value, u32>,
        stores: &FxHashMap<Value, Value>,
    ) -> FxHashMap<Value, u32> {
        for &inst in stage {
            let start = f.args(inst).iter().chain(stores.get(&inst)).filter_map(|arg| ready.get(arg).copied()).max();
            ready.insert(inst, start.unwrap_or(0) + self.costs[&inst].latency);
        }
        ready
    }

    /// Whether there are registers for what is handed over, on top of those that the loop needs as it is.
    pub fn fits(&self, f: &Function, stages: &Stages) -> bool {
        let insts = f.inst_list(self.body.lp.header);
        [(false, self.machine.int_registers), (true, self.machine.float_registers)].into_iter().all(|(bank, size)| {
            let counts =
                |value| f.ty(value) != Type::Void && (f.ty(value).is_vector() || f.ty(value).is_float()) == bank;
            let (shared, own) =
                register_need(f, &insts, |value| counts(value) && (bank || f.as_const(value).is_none()));
            let added = stages.handed.iter().filter(|&&value| counts(value) && f.op(value) != Op::Phi).count();
            added == 0 || shared + own + added <= size as usize
        })
    }
}

/// Whether a store may seem to feed a load of the next iteration. Only the estimate rests on this.
fn may_reach_next(f: &Function, memory: &Memory, body: &Body, store: Value, load: Value) -> bool {
    let (Some(written), Some(mut read)) = (memory.location(f, store), memory.location(f, load)) else { return true };
    let walks = body.lp.carries(f, read.address.base) && read.address.words.as_constant().is_some();
    match walks.then(|| constant_step(f, &body.lp.forest, read.address.base)).flatten() {
        Some((_, bytes)) => {
            read.address.words.constant = read.address.words.constant.wrapping_add((bytes / 4) as i32);
            memory.alias(f, &written, &read) != Alias::No
        }
        None => memory.may_be_same_object(f, written.root, read.root),
    }
}
