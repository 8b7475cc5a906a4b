//! The part of an iteration that runs ahead: some inner loops, and all that they need, through data and through
//! branches. It is a backward slice in Weiser's sense. It may have no effects, and may not depend on what earlier
//! iterations do, save for short recurrences such as a counter or a random generator.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Function, LoopId, Op, Type, Value};

use crate::Refusal;
use crate::analysis::{Address, Memory};
use crate::edit::vector_type;
use crate::loops::{AllLoops, Evolution, Fold, Iteration, Loop, touches_memory};

/// A recurrence is worked out lane by lane, and so is copied for each.
const MAX_RECURRENCE: usize = 40;

/// The outer loop.
pub struct Body<'a> {
    pub lp: &'a Loop,
    pub evolution: Evolution<'a>,
    loops: &'a AllLoops,
    memory: &'a Memory<'a>,
    positions: FxHashMap<Block, usize>,
}

impl<'a> Body<'a> {
    /// `None` unless all inner loops can end, and one of them is free of effects.
    pub fn new(f: &Function, loops: &'a AllLoops, lp: &'a Loop, memory: &'a Memory<'a>) -> Option<Self> {
        let ends = |header| loops.headed_by(header).is_some_and(|inner| !inner.exits.is_empty());
        let only_reads = |&id: &LoopId| loops.get(id).is_some_and(|inner| !has_effects(f, inner));
        (lp.headers().all(ends) && lp.forest.children(lp.id).iter().any(only_reads)).then(|| {
            let positions = lp.blocks().iter().copied().zip(0..).collect();
            Body { lp, evolution: Evolution::new(f, lp), loops, memory, positions }
        })
    }

    /// The innermost loop around a block.
    pub fn loop_of(&self, block: Block) -> &'a Loop {
        self.loops.around(block).next().expect("a block of the body")
    }

    /// In program order.
    pub fn children(&self, lp: &'a Loop) -> impl Iterator<Item = &'a Loop> {
        let inner = lp.headers().map(|header| self.loop_of(header));
        inner.filter(|inner| lp.forest.parent(inner.id) == Some(lp.id))
    }

    /// The blocks of a loop that are in none of its children.
    pub fn own_blocks(&self, lp: &'a Loop) -> impl Iterator<Item = Block> + use<'a> {
        lp.blocks().iter().copied().filter(|&block| lp.forest.innermost(block) == Some(lp.id))
    }

    /// A block above this one, in the same loop, such that an iteration runs both or neither.
    pub fn twin(&self, f: &Function, block: Block) -> Option<Block> {
        let lp = self.loop_of(block);
        let is_beside = |&above: &Block| above != block && lp.forest.innermost(above) == Some(lp.id);
        let above = lp.dominators.ancestors(block).find(is_beside)?;
        let (mut work, mut seen) = (f.succs(above).to_vec(), FxHashSet::from_iter([block]));
        while let Some(next) = work.pop() {
            if next == lp.header || !lp.contains(next) || self.positions[&next] > self.positions[&block] {
                return None;
            }
            work.extend(f.succs(next).iter().filter(|_| !seen.contains(&next)));
            seen.insert(next);
        }
        Some(above)
    }

    /// For an `if` without an `else`: the blocks that it guards, and the one after them.
    pub fn guarded_by(&self, f: &Function, fork: Block) -> Option<(&'a [Block], Block)> {
        let (_, x, y) = f.branch(fork)?;
        let (&at_x, &at_y, lp) = (self.positions.get(&x)?, self.positions.get(&y)?, self.loop_of(fork));
        let (first, after) = (at_x.min(at_y), at_x.max(at_y));
        let (guarded, join) = (&self.lp.blocks()[first..after], self.lp.blocks()[after]);
        let is_region = first == self.positions[&fork] + 1
            && lp.contains(join)
            && guarded.iter().all(|&block| lp.dominators.dominates(guarded[0], block));
        (is_region && self.twin(f, join) == Some(fork)).then_some((guarded, join))
    }

    /// No iteration may store to the word, except the load's own, and that afterwards.
    fn can_load_early(&self, f: &Function, load: Value) -> bool {
        let step = self.evolution.pointer_step(f, f.arg(load, 0)).and_then(|step| step.as_constant());
        let moves_on = step.is_some_and(|step| step.trailing_zeros() < 20);
        let is_own = |inst| f.op(inst) == Op::Store && Address::of(f, f.arg(inst, 1)) == Address::of(f, f.arg(load, 0));
        let mut is_later = false;
        self.lp.insts(f).all(|inst| {
            is_later |= inst == load;
            !self.memory.has_effect(f, inst)
                || !self.memory.may_feed(f, inst, load)
                || is_later && moves_on && is_own(inst)
        })
    }

    /// The phi with which an inner loop adds to an int sum of the outer one, and the results that it gives.
    fn sums(&self, f: &Function, inner: &Loop) -> Vec<(Value, Vec<Value>)> {
        let sum = |lp, phi| {
            Fold::of(f, Iteration { lp, copy: None }, phi).filter(|it| it.op == Op::Add && it.modulus.is_none())
        };
        let totals: Vec<Fold> = f.phis(self.lp.header).filter_map(|phi| sum(self.lp, phi)).collect();
        let with_results = |phi: Value| {
            let web = sum(inner, phi)?.web;
            let results: Vec<Value> = inner
                .landings()
                .into_iter()
                .flat_map(|landing| f.phis(landing))
                .filter(|&result| f.args(result).iter().any(|arg| web.contains(arg)))
                .collect();
            results.iter().all(|&result| f.args(result).iter().all(|arg| web.contains(arg))).then_some((phi, results))
        };
        f.phis(inner.header)
            .filter(|phi| totals.iter().any(|total| total.web.contains(phi)))
            .filter_map(with_results)
            .collect()
    }
}

fn has_effects(f: &Function, lp: &Loop) -> bool {
    touches_memory(f, lp) && lp.insts(f).any(|inst| matches!(f.op(inst), Op::Store | Op::Call(_)))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Need {
    Value(Value),
    /// Which lanes run a block, or take an edge.
    Mask(Block),
    Edge(Block, Block),
    /// An inner loop, by its header.
    Loop(Block),
}

#[derive(Clone, Default)]
pub struct Slice {
    needs: FxHashSet<Need>,
    /// The outer loop's phis that are needed, and what computes their next values.
    pub recurrence: FxHashSet<Value>,
    /// The phis of int sums, which start from zero in every lane; and for each of their results, what it must gain.
    pub restarted: FxHashSet<Value>,
    pub offsets: FxHashMap<Value, Value>,
    /// The values that may differ between the lanes.
    varying: FxHashSet<Value>,
}

impl Slice {
    pub fn has(&self, need: Need) -> bool {
        self.needs.contains(&need)
    }

    pub fn values<'a>(&'a self, insts: impl Iterator<Item = Value> + 'a) -> impl Iterator<Item = Value> + 'a {
        insts.filter(|&inst| self.has(Need::Value(inst)))
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }

    /// Whether all lanes that enter an inner loop leave it together.
    pub fn is_uniform(&self, f: &Function, lp: &Loop) -> bool {
        matches!(*lp.exits, [(from, _)] if from == lp.latch && f.branch(from).is_some_and(|it| !self.is_varying(it.0)))
    }

    /// Adds a child of the outer loop.
    pub fn with_loop(mut self, f: &Function, body: &Body, inner: &Loop) -> Result<Slice, Refusal> {
        let mut work = vec![Need::Loop(inner.header)];
        while let Some(need) = work.pop() {
            match need {
                Need::Value(value) if body.lp.is_invariant(f, value) => {}
                Need::Value(value) if self.offsets.contains_key(&value) => {
                    return Err("an inner loop needs a running total");
                }
                _ if !self.needs.insert(need) => {}
                Need::Value(value) => self.follow_value(f, body, value, &mut work)?,
                Need::Mask(block) if block == body.loop_of(block).header => work.push(Need::Loop(block)),
                Need::Mask(block) => match body.twin(f, block) {
                    Some(twin) => work.push(Need::Mask(twin)),
                    None => work.extend(f.preds(block).iter().map(|&pred| Need::Edge(pred, block))),
                },
                Need::Edge(from, _) if matches!(f.op(f.terminator(from)), Op::Switch(_)) => {
                    return Err("it has a jump table");
                }
                Need::Edge(from, _) => {
                    work.extend(f.branch(from).map(|it| Need::Value(it.0)).into_iter().chain([Need::Mask(from)]))
                }
                Need::Loop(header) if header == body.lp.header => {}
                Need::Loop(header) => self.follow_loop(f, body, body.loop_of(header), &mut work)?,
            }
        }
        self.find_varying(f, body);
        Ok(self)
    }

    fn follow_value(&mut self, f: &Function, body: &Body, inst: Value, work: &mut Vec<Need>) -> Result<(), Refusal> {
        let (block, lp) = (f.home(inst), body.loop_of(f.home(inst)));
        match f.op(inst) {
            _ if body.lp.carries(f, inst) => return self.follow_recurrence(f, body.lp, inst),
            Op::Call(_) => return Err("an inner loop needs the result of a call"),
            Op::Load if !body.can_load_early(f, inst) => {
                return Err("a load cannot run ahead of the earlier iterations");
            }
            Op::Load => work.push(Need::Mask(block)),
            Op::Phi if block != lp.header => {
                work.extend(f.preds(block)[1..].iter().map(|&pred| Need::Edge(pred, block)));
                work.extend(f.preds(block).iter().map(|&pred| Need::Loop(body.loop_of(pred).header)));
            }
            _ => {}
        }
        match self.restarted.contains(&inst) {
            true => work.push(Need::Value(lp.next(f, inst))),
            false => work.extend(f.args(inst).iter().map(|&arg| Need::Value(arg))),
        }
        // The loop is looked at first, as it tells which phis are restarted.
        work.push(Need::Loop(lp.header));
        Ok(())
    }

    fn follow_loop(&mut self, f: &Function, body: &Body, lp: &Loop, work: &mut Vec<Need>) -> Result<(), Refusal> {
        if f.hints(lp.header).remainder {
            return Err("an inner loop hardly ever runs");
        }
        work.extend([Need::Mask(lp.preheader(f)), Need::Edge(lp.latch, lp.header)]);
        if lp.forest.parent(lp.id) != Some(body.lp.id) {
            work.push(Need::Loop(body.loop_of(lp.preheader(f)).header));
            return Ok(());
        }
        if has_effects(f, lp) {
            return Err("an inner loop has effects");
        }
        // The loop will be gone from the iteration, which must learn all that it gave, and where it went.
        let landings = lp.landings();
        work.extend(landings[1..].iter().map(|&landing| Need::Mask(landing)));
        for (phi, results) in body.sums(f, lp) {
            if results.iter().any(|&result| self.has(Need::Value(result))) {
                return Err("an inner loop needs a running total");
            }
            self.restarted.insert(phi);
            self.offsets.extend(results.into_iter().map(|result| (result, lp.initial(f, phi))));
        }
        for result in landings.into_iter().flat_map(|landing| f.phis(landing)) {
            if vector_type(f.ty(result)).is_none() {
                return Err("a result of an inner loop is no word");
            }
            self.needs.insert(Need::Value(result));
            self.follow_value(f, body, result, work)?;
        }
        Ok(())
    }

    fn follow_recurrence(&mut self, f: &Function, lp: &Loop, phi: Value) -> Result<(), Refusal> {
        let mut work = vec![phi];
        while let Some(value) = work.pop() {
            match f.op(value) {
                _ if lp.is_invariant(f, value) || !self.recurrence.insert(value) => {}
                _ if lp.carries(f, value) && f.ty(value) != Type::Ptr => work.push(lp.next(f, value)),
                op if op.is_pure() && self.recurrence.len() <= MAX_RECURRENCE => work.extend(f.args(value)),
                _ => return Err("its iterations depend on each other"),
            }
        }
        Ok(())
    }

    fn find_varying(&mut self, f: &Function, body: &Body) {
        let values: Vec<Value> = self.values(body.lp.insts(f)).collect();
        loop {
            let known = self.varying.len();
            for &inst in &values {
                let block = f.home(inst);
                // Lanes may come by different edges, or out of different iterations.
                let merges_lanes = || match *f.preds(block) {
                    [pred] => {
                        body.loops.around(pred).take_while(|lp| !lp.contains(block)).any(|lp| !self.is_uniform(f, lp))
                    }
                    _ => block == body.lp.header || block != body.loop_of(block).header,
                };
                if f.args(inst).iter().any(|&arg| self.is_varying(arg)) || f.op(inst) == Op::Phi && merges_lanes() {
                    self.varying.insert(inst);
                }
            }
            if self.varying.len() == known {
                return;
            }
        }
    }
}
