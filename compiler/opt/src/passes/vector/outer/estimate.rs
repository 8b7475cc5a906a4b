//! Weighs a slice that runs in step against the same code in one iteration after another.
//!
//! One turn of a loop takes as long as its longest chain, its issue slots or its divider, whichever is most. Lanes
//! share the wait for the chain. They pay with masks, and by turning for as long as the slowest of them needs.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Cost, Frequencies, Function, Machine, Op, Reduction, Type, Value};

use super::lanes::Width;
use super::slice::{Body, Need, Slice};
use crate::edit::can_widen;
use crate::loops::{Counted, Loop, cost, cost_as, critical_path, recurrence_time};

/// What is assumed of an inner loop, and of an outer loop that itself lies in a loop.
const INNER_TRIPS: f32 = 10.0;
const NESTED_TRIPS: f32 = 32.0;
/// How much longer than the average the slowest of eight lanes takes. Loops that end by a test of floats converge, and
/// mostly at a like pace.
const LAG_OF_FLOATS: f32 = 0.3;
const LAG_OF_INTS: f32 = 0.7;
/// How often a branch on data is mispredicted, and what `Frequencies` takes for the odds that a loop is entered.
const MISPREDICTED: f32 = 0.15;
const ENTERED: f32 = 0.8;
/// What `vectorize` is taken to gain on a counted innermost loop.
const INNER_VECTOR_GAIN: f32 = 2.5;
/// The cycles in which an iteration counts its lane and fetches its results.
const REPLAY_COST: f32 = 12.0;
const WORTHWHILE_GAIN: f32 = 1.2;
/// An instruction that blocks its unit for more slots is a division, beside which others issue.
const MAX_PIPELINED_SLOTS: u32 = 12;
/// The most instructions that the lanes may come to.
const MAX_COPIES: usize = 1400;

/// In cycles for one outer iteration.
pub struct Estimate {
    pub width: Width,
    alone: f32,
    in_step: f32,
}

impl Estimate {
    pub fn gain(&self) -> f32 {
        self.alone - self.in_step
    }

    pub fn pays(&self) -> bool {
        self.alone >= WORTHWHILE_GAIN * self.in_step
    }
}

pub struct Estimator<'a> {
    pub f: &'a Function,
    pub body: &'a Body<'a>,
    pub counted: &'a Counted,
    pub frequencies: &'a Frequencies,
    pub machine: Machine,
}

/// Issue slots.
#[derive(Default)]
struct Load {
    pipelined: f32,
    divider: f32,
}

impl Load {
    fn add(&mut self, cost: Cost, times: f32) {
        *(if cost.slots > MAX_PIPELINED_SLOTS { &mut self.divider } else { &mut self.pipelined }) +=
            cost.slots as f32 * times;
    }

    fn cycles(&self, machine: Machine) -> f32 {
        self.pipelined.max(self.divider) / machine.issue_width as f32
    }
}

impl<'a> Estimator<'a> {
    /// `None` if the code would be too large, or the lanes mostly empty.
    pub fn estimate(&self, slice: &Slice, width: Width) -> Option<Estimate> {
        let (f, lp, lanes) = (self.f, self.body.lp, width.lanes() as f32);
        let filled = match self.counted.constant_back_edges(f).map(|edges| edges as f32 + 1.0) {
            Some(trips) if trips <= lanes / 2.0 => return None,
            Some(trips) => trips / ((trips / lanes).ceil() * lanes),
            None if lp.forest.depth(lp.id) > 1 => NESTED_TRIPS / (NESTED_TRIPS + lanes / 2.0),
            None => 1.0,
        };
        let copies = slice.values(lp.insts(f)).count() * width.parts + slice.recurrence.len() * width.lanes();
        let in_step =
            self.turn_in_step(slice, lp, width) / lanes / filled + REPLAY_COST + slice.recurrence.len() as f32;
        (copies <= MAX_COPIES).then(|| Estimate { width, alone: self.turn_alone(slice, lp), in_step })
    }

    /// The slice's instructions in a loop's own blocks, the header's phis aside.
    fn own_insts(&self, slice: &Slice, lp: &'a Loop) -> Vec<Value> {
        let insts = self.body.own_blocks(lp).flat_map(|block| self.f.insts(block));
        slice.values(insts).filter(|&inst| !lp.carries(self.f, inst)).collect()
    }

    fn inner_loops(&self, slice: &Slice, lp: &'a Loop) -> Vec<&'a Loop> {
        self.body.children(lp).filter(|inner| slice.has(Need::Loop(inner.header))).collect()
    }

    /// The part of the loop's turns that run the block.
    fn share(&self, lp: &Loop, block: Block) -> f32 {
        (self.frequencies.block(block) / self.frequencies.block(lp.header) / ENTERED).min(1.0)
    }

    /// The branches on data among a loop's own blocks.
    fn forks(&self, slice: &Slice, lp: &'a Loop) -> Vec<Block> {
        let is_fork = |&block: &Block| self.f.branch(block).is_some_and(|it| slice.is_varying(it.0));
        self.body.own_blocks(lp).filter(is_fork).collect()
    }

    /// The cycles for which a turn waits. A core that issues in order does not get past a branch to the next turn.
    fn chain(&self, lp: &Loop, insts: &[Value], overlaps: bool) -> f32 {
        let (f, machine) = (self.f, self.machine);
        (if overlaps && lp.is_innermost() { recurrence_time(f, lp, machine) } else { critical_path(f, insts, machine) })
            as f32
    }

    fn turn_alone(&self, slice: &Slice, lp: &'a Loop) -> f32 {
        let (f, machine, insts) = (self.f, self.machine, self.own_insts(slice, lp));
        let mut load = Load::default();
        insts.iter().for_each(|&inst| load.add(cost(f, inst, machine), self.share(lp, f.home(inst))));
        let is_counted = lp.is_innermost() && lp.exits.len() == 1 && Counted::of(f, lp).is_some();
        let busy = load.cycles(machine) / if is_counted && machine.vectors { INNER_VECTOR_GAIN } else { 1.0 };
        let stays_inside = |&&block: &&Block| f.succs(block).iter().all(|&succ| lp.contains(succ));
        let missed: f32 = self.forks(slice, lp).iter().filter(stays_inside).map(|&fork| self.share(lp, fork)).sum();
        let inner_time = |inner: &'a Loop| {
            let last_test = if slice.is_uniform(f, inner) { 0 } else { machine.mispredict_cost };
            self.share(lp, inner.preheader(f)) * (INNER_TRIPS * self.turn_alone(slice, inner) + last_test as f32)
        };
        busy.max(self.chain(lp, &insts, is_counted || !machine.in_order))
            + missed * MISPREDICTED * machine.mispredict_cost as f32
            + self.inner_loops(slice, lp).into_iter().map(inner_time).sum::<f32>()
    }

    /// For all lanes.
    fn turn_in_step(&self, slice: &Slice, lp: &'a Loop, width: Width) -> f32 {
        let (f, machine, insts) = (self.f, self.machine, self.own_insts(slice, lp));
        let (lanes, parts) = (width.lanes() as f32, width.parts as f32);
        let price = |op| machine.cost(op, if width.is_vector { Type::V4I32 } else { Type::I32 });
        let mut load = Load::default();
        let (mut scalar_latency, mut latency) = (1, 1);
        for &inst in &insts {
            let is_wide = width.is_vector && slice.is_varying(inst) && can_widen(f, inst, |it| !slice.is_varying(it));
            let own = cost_as(f, inst, is_wide, machine);
            (scalar_latency, latency) = (scalar_latency + cost(f, inst, machine).latency, latency + own.latency);
            match f.op(inst) {
                _ if !slice.is_varying(inst) => load.add(own, 1.0),
                Op::Phi => load.add(price(Op::Select), parts * (f.args(inst).len() - 1) as f32),
                _ if is_wide => load.add(own, parts),
                op => {
                    load.add(own, lanes);
                    load.add(price(Op::Extract(0)), if width.is_vector { lanes * 2.0 } else { 0.0 });
                    // A load also needs its address, and a choice between that and the spare word.
                    let is_load = f32::from(op == Op::Load);
                    [Op::Index(4), Op::Select]
                        .into_iter()
                        .for_each(|op| load.add(machine.cost(op, Type::I64), lanes * is_load));
                }
            }
        }
        load.add(price(Op::And), 2.0 * parts * self.forks(slice, lp).len() as f32);
        let mut chain = self.chain(lp, &insts, !machine.in_order) * latency as f32 / scalar_latency as f32;
        if lp.id != self.body.lp.id {
            let kept = if slice.is_uniform(f, lp) { 0 } else { lp.results(f).len() + lp.exits.len() - 1 };
            load.add(price(Op::Select), parts * kept as f32);
            load.add(price(Op::Load), 2.0 * self.spills(slice, lp, kept, width) as f32);
            if machine.in_order && !slice.is_uniform(f, lp) {
                let any = if width.is_vector { machine.cost(Op::Reduce(Reduction::Min), Type::I32).latency } else { 0 };
                chain += (any + 2 * price(Op::And).latency) as f32;
            }
        }
        let inner_time = |inner: &'a Loop| {
            let turns = INNER_TRIPS * self.lag(slice, inner, width);
            turns * self.turn_in_step(slice, inner, width) + machine.mispredict_cost as f32
        };
        // A core that issues in order never hides the one in full behind the other.
        let busy = load.cycles(machine);
        let exposed = if machine.in_order { busy.min(chain) / 4.0 } else { 0.0 };
        busy.max(chain) + exposed + self.inner_loops(slice, lp).into_iter().map(inner_time).sum::<f32>()
    }

    /// How many times as many turns as one lane needs on average.
    fn lag(&self, slice: &Slice, lp: &'a Loop, width: Width) -> f32 {
        let tests_floats = self.own_insts(slice, lp).into_iter().any(|inst| matches!(self.f.op(inst), Op::FCmp(_)));
        let of_eight = if tests_floats { LAG_OF_FLOATS } else { LAG_OF_INTS };
        1.0 + if slice.is_uniform(self.f, lp) { 0.0 } else { of_eight * width.lanes().ilog2() as f32 / 3.0 }
    }

    /// How many of the values that an innermost loop holds on to find no register.
    fn spills(&self, slice: &Slice, lp: &'a Loop, kept: usize, width: Width) -> usize {
        let f = self.f;
        let operands = self.own_insts(slice, lp).into_iter().flat_map(|inst| f.args(inst).iter().copied());
        let held: FxHashSet<Value> = operands.filter(|&it| lp.carries(f, it) || lp.is_invariant(f, it)).collect();
        let is_float = |value| width.is_vector || f.ty(value).is_float();
        let need = |floats: bool| {
            let copies = |&value: &Value| if slice.is_varying(value) { width.parts } else { 1 };
            let masks = if floats == width.is_vector { (kept + 1) * width.parts } else { 0 };
            held.iter().filter(|&&value| is_float(value) == floats).map(copies).sum::<usize>() + masks + width.parts
        };
        need(true).saturating_sub(self.machine.float_registers as usize)
            + need(false).saturating_sub(self.machine.int_registers as usize)
    }
}
