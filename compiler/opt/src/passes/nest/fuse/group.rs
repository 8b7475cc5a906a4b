//! Finds runs of adjacent loops that are worth fusing, dependences through memory aside.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Function, Machine, Op, Type, Value};

use crate::algebra::Linear;
use crate::analysis::{Address, Memory};
use crate::loops::{AllLoops, Evolution, Fold, Iteration, Level, Loop, only_inner, plain_level};

/// Loops in the order in which they run. The exit of each is the preheader of the next: the *gap* between them.
pub type Group = Vec<Level>;

const MAX_LOOPS: usize = 6;
const MAX_SIZE: usize = 96;
/// Registers that pointers and invariants must leave for the arithmetic.
const WORKING_REGISTERS: usize = 8;
/// Accesses whose offsets round to the same multiple of this many words are one stream.
const STREAM_WIDTH: i32 = 32;

/// What a loop, or a perfect nest of two, asks of the machine.
#[derive(Clone)]
struct Demands {
    /// The start, bound and step of each level.
    ranges: Vec<(Linear, Linear, i32)>,
    streams: BTreeSet<Address>,
    invariants: BTreeSet<Value>,
    size: usize,
}

/// Outer groups come before the groups inside them.
pub fn worth_fusing(f: &Function, memory: &Memory, loops: &AllLoops, machine: Machine) -> Vec<Group> {
    let levels = loops.iter().filter(|lp| lp.height() <= 2).filter_map(|lp| plain_level(f, lp));
    let mut by_preheader: FxHashMap<Block, Level> = levels.map(|level| (level.lp.preheader(f), level)).collect();
    let mut groups = Vec::new();
    for block in f.loops().order() {
        let Some(first) = by_preheader.remove(block).filter(|it| by_preheader.contains_key(&it.counted.exit)) else {
            continue;
        };
        let Some(mut demands) = Demands::of(f, loops, &first, machine) else { continue };
        let mut group = vec![first];
        while let Some(gap) = group.last().map(|last| last.counted.exit).filter(|_| group.len() < MAX_LOOPS) {
            let next = by_preheader.get(&gap).filter(|next| can_follow(f, memory, &group, next));
            let joint = next.and_then(|next| demands.joined(Demands::of(f, loops, next, machine)?, machine));
            let Some(joint) = joint else { break };
            demands = joint;
            group.extend(by_preheader.remove(&gap));
        }
        groups.extend((group.len() > 1).then_some(group));
    }
    groups
}

/// Whether the gap before `next` can move ahead of the group, and neither uses one of the group's results.
fn can_follow(f: &Function, memory: &Memory, group: &[Level], next: &Level) -> bool {
    let gap = next.lp.preheader(f);
    let results: FxHashSet<Value> = group.iter().flat_map(|level| f.phis(level.counted.exit)).collect();
    let is_written = |load| group.iter().flat_map(|level| level.lp.insts(f)).any(|it| memory.may_feed(f, it, load));
    let can_move = |inst| f.op(inst).is_pure() || f.op(inst) == Op::Load && !is_written(inst);
    let mut operands = f.body(gap).chain(next.lp.insts(f)).flat_map(|inst| f.args(inst));
    let test = f.arg(f.terminator(next.lp.header), 0);
    f.body(gap).nth(MAX_SIZE).is_none()
        && f.body(gap).all(can_move)
        && !operands.any(|operand| results.contains(operand))
        && f.body(next.lp.header).all(|inst| inst == test && f.has_one_use(test))
}

impl Demands {
    /// `None` unless the loop streams through its arrays, in a way that suits the machine.
    fn of(f: &Function, loops: &AllLoops, outer: &Level, machine: Machine) -> Option<Demands> {
        let mut levels = vec![outer.clone()];
        if !outer.lp.is_innermost() {
            levels.push(only_inner(f, loops, outer)?);
        }
        let inner = levels.last()?;
        let size = Some(inner.lp.size(f)).filter(|&size| size <= MAX_SIZE)?;
        if machine.vectors && !is_plainly_vectorizable(f, inner) {
            return None;
        }
        let evolution = Evolution::new(f, &inner.lp);
        let mut streams = BTreeSet::new();
        for inst in inner.lp.insts(f) {
            let Some((pointer, _)) = f.access(inst) else { continue };
            match evolution.pointer_step(f, pointer)?.as_constant()? {
                0 if f.op(inst) == Op::Load => {}
                1 | -1 => _ = streams.insert(stream_of(f, &outer.lp, pointer)),
                _ => return None,
            }
        }
        let operands = inner.lp.insts(f).flat_map(|inst| f.args(inst)).copied();
        let invariants = operands.filter(|&it| inner.lp.is_invariant(f, it) && f.ty(it) != Type::Ptr).collect();
        let range = |level: &Level| {
            let limit = Linear::of(f, level.counted.bound).plus(&Linear::constant(level.limit_offset()), 1);
            (Linear::of(f, level.start(f)), limit, level.step)
        };
        Some(Demands { ranges: levels.iter().map(range).collect(), streams, invariants, size })
    }

    /// The demands of the fused loop, if it saves a stream and the machine can bear it.
    fn joined(&self, next: Demands, machine: Machine) -> Option<Demands> {
        let joint = Demands {
            streams: &self.streams | &next.streams,
            invariants: &self.invariants | &next.invariants,
            size: self.size + next.size,
            ranges: next.ranges,
        };
        // Rows that are walked at once evict each other, once there are clearly more than a set has ways.
        let most_streams = (machine.l1_ways + machine.l1_ways / 2) as usize;
        let pays = joint.ranges == self.ranges
            && !self.streams.is_disjoint(&next.streams)
            && joint.streams.len() <= most_streams.max(self.streams.len()).max(next.streams.len())
            && joint.streams.len() + joint.invariants.len() + WORKING_REGISTERS <= machine.int_registers as usize
            && joint.size <= MAX_SIZE;
        pays.then_some(joint)
    }
}

/// Straight code that carries nothing from one iteration to the next but plain folds.
fn is_plainly_vectorizable(f: &Function, level: &Level) -> bool {
    let lp = &level.lp;
    let is_reduction = |phi| Fold::of(f, Iteration { lp, copy: None }, phi).is_some_and(|fold| fold.modulus.is_none());
    lp.blocks().iter().all(|&block| lp.always_runs(block))
        && f.phis(lp.header).all(|phi| phi == level.counter || is_reduction(phi))
}

/// An address without the counters, which differ from loop to loop.
fn stream_of(f: &Function, lp: &Loop, pointer: Value) -> Address {
    let mut address = Address::of(f, pointer);
    address.words.terms.retain(|term| lp.is_invariant(f, term.0));
    address.words.constant = address.words.constant.wrapping_add(STREAM_WIDTH / 2).div_euclid(STREAM_WIDTH);
    address
}
