//! Weighs a vector loop against the scalar one, by writing it out and adding up the issue slots of its instructions.

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Function, LANES, Machine, Type, Value};

use super::group;
use super::operands::Setup;
use super::plan::Plan;
use super::skeleton::{Progress, Request};
use crate::analysis::Memory;
use crate::loops::{Counted, Loop, cost, critical_path, recurrence_time, register_need, touches_vectors, work};

/// The count, the guards and the branches around a vector loop, and one run-time check.
const ENTRY_COST: u32 = 16;
const CHECK_COST: u32 = 6;
/// A loop's own step, comparison and branch. Unrolling all but removes them, so they are not counted.
const LOOP_COST: u32 = 3;
/// A vector loop must cost no more than this percentage of the scalar one.
const WORTHWHILE_PERCENT: u32 = 85;
/// How often, in percent, a branch on data is taken to be mispredicted.
const MISPREDICTED_PERCENT: u32 = 12;
/// How often a test is taken to lead on to the next, deep in a chain of them.
const ODDS_IN_CHAIN: f32 = 0.8;
/// An interleaved loop should get this many turns out of its arrays, or the single vectors after it do most of the work.
const MIN_TURNS: usize = 4;
/// Interleaving stops at this many instructions.
const MAX_INTERLEAVED: usize = 320;

pub struct Estimate {
    /// For `LANES` iterations.
    scalar: u32,
    vector: u32,
    pub parts: usize,
    /// Shorter loops do not earn what it costs to start and finish the vector loop.
    pub min_iterations: usize,
}

impl Estimate {
    pub fn of(f: &mut Function, plan: &Plan, counted: &Counted, memory: &Memory, machine: Machine) -> Estimate {
        let (ready, entry) = (f.add_block(), f.add_block());
        let (mut setup, start) = (Setup::new(f, plan, ready), Progress::start(f, plan.body.lp));
        let trial = group::emit(f, &mut setup, Request { entry, from: &start, end: start.iterations, parts: 1 });
        let mut blocks = vec![trial.header, trial.latch];
        blocks.dedup();
        let insts: Vec<Value> = blocks.iter().flat_map(|&block| f.insts(block)).collect();
        let cost_of = |inst| cost(f, inst, machine).slots;
        let wide_cost = |blocks: &[Block]| -> u32 {
            blocks.iter().flat_map(|&block| f.insts(block)).filter(|&inst| touches_vectors(f, inst)).map(cost_of).sum()
        };
        let cycles = plan.components.iter().filter(|component| component.is_cycle);
        let serial =
            cycles.map(|cycle| machine.issue_width * critical_path(f, &cycle.insts, machine)).max().unwrap_or(0);
        let scalar = scalar_cost(f, plan, machine)
            .max(LANES as u32 * serial.max(machine.issue_width * recurrence_time(f, plan.body.lp, machine)));
        let slots = insts.iter().copied().map(cost_of).sum::<u32>().saturating_sub(LOOP_COST);
        let vector = slots.max(LANES as u32 * serial + wide_cost(&blocks) / 4);
        let checks = (plan.guard().clauses().len() + plan.dependences.crossings.len()) as u32;
        let overhead = ENTRY_COST + CHECK_COST * checks + wide_cost(&[ready, entry, trial.done]);
        let groups = overhead.div_ceil(scalar.saturating_sub(vector).max(1)) as usize;
        let parts = interleaving(f, plan, &insts, counted, memory, machine);
        f.remove_blocks(&[&[ready, entry, trial.done], &blocks[..]].concat());
        Estimate { scalar, vector, parts, min_iterations: groups * LANES }
    }

    pub fn gain(&self) -> i64 {
        i64::from(self.scalar) - i64::from(self.vector)
    }

    pub fn pays(&self) -> bool {
        self.vector * 100 <= self.scalar * WORTHWHILE_PERCENT
    }
}

/// Addresses are left out, as they become pointers that step.
fn scalar_cost(f: &Function, plan: &Plan, machine: Machine) -> u32 {
    let lp = plan.body.lp;
    let shares = shares(f, lp);
    let is_free = |inst| {
        let is_computed_from = |user| !plan.body.steps.contains_key(&user) && plan.body.contains(f, user);
        plan.body.steps.contains_key(&inst) && (f.ty(inst) == Type::Ptr || !f.users(inst).any(is_computed_from))
    };
    let block_cost = |&block: &Block| {
        let counted = f.insts(block).filter(|&inst| !is_free(inst));
        let slots = work(f, counted, machine);
        let forks = f.succs(block).iter().filter(|&&succ| lp.contains(succ)).count() > 1;
        let missed =
            if forks { machine.issue_width * machine.mispredict_cost * MISPREDICTED_PERCENT / 100 + 1 } else { 0 };
        ((LANES as u32 * (slots + missed)) as f32 * shares[&block]) as u32
    };

    lp.blocks().iter().map(block_cost).sum::<u32>().saturating_sub(LANES as u32 * (LOOP_COST - 1))
}

/// The part of the iterations that run each block: half if it is conditional, and less behind many tests.
fn shares(f: &Function, lp: &Loop) -> FxHashMap<Block, f32> {
    let mut odds: FxHashMap<Block, f32> = FxHashMap::default();
    for &block in lp.blocks() {
        let above = lp.dominators.ancestors(block).find_map(|above| odds.get(&above).copied());
        let is_tested = matches!(*f.preds(block), [pred] if f.succs(pred).len() > 1);
        let own = above.filter(|_| !lp.always_runs(block)).map(|it| if is_tested { it * ODDS_IN_CHAIN } else { it });
        odds.insert(block, own.unwrap_or(1.0));
    }
    odds.into_iter().map(|(block, odds)| (block, if lp.always_runs(block) { 1.0 } else { odds.min(0.5) })).collect()
}

/// How many iterations the smallest array that the loop walks has room for.
fn most_iterations(f: &Function, plan: &Plan, memory: &Memory) -> Option<usize> {
    let room = |inst| {
        let stride = plan.body.accessed(f, inst)?.stride()?;
        memory.object_words(f, plan.body.roots.get(&inst).copied()??)?.checked_div(stride.unsigned_abs())
    };
    f.insts(plan.body.block).filter_map(room).min().map(|it| it as usize)
}

/// As many parts as the dependences, the registers and the number of iterations allow.
fn interleaving(
    f: &Function,
    plan: &Plan,
    insts: &[Value],
    counted: &Counted,
    memory: &Memory,
    machine: Machine,
) -> usize {
    let (shared, own) = register_need(f, insts, |value| f.ty(value).is_vector());
    let widest = || most_iterations(f, plan, memory).map_or(usize::MAX, |most| (most / MIN_TURNS).max(2 * LANES));
    let iterations = counted.constant_back_edges(f).map_or_else(widest, |edges| edges as usize + 1);
    let most = plan.dependences.max_parts.min(if plan.has_lanewise_steps() { 2 } else { usize::MAX });
    let fits = |&parts: &usize| {
        shared + parts * own <= machine.float_registers as usize
            && parts * insts.len() <= MAX_INTERLEAVED
            && parts * LANES <= iterations
    };
    (1..=most.ilog2()).map(|level| 1 << level).rfind(fits).unwrap_or(1)
}
