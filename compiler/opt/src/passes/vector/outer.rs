//! Outer-loop vectorization of loops whose inner loops only compute, each for as long as its own data needs: an
//! escape-time fractal, a series or a root for each element. Nests over arrays are left to `tile` and `unroll-and-jam`.
//!
//! The body is cut in two. The head, up to the end of the last inner loop, runs in vectors under `masks`. The tail may
//! do anything, such as print or add to a float sum, and runs lane by lane in order.

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Block, Builder, Callee, Cond, Function, LANES, Machine, Op, Type, Value};

use super::masks::Masked;
use super::skeleton::{Progress, Request, Skeleton, VectorLoop, counters_after, is_candidate, is_too_large};
use crate::algebra::symbol;
use crate::analysis::{Address, Memory};
use crate::edit::{Region, can_widen, pack, unpack, vector_type};
use crate::loops::{
    Condition, Counted, Evolution, InductionVariable, Loop, cost_as, emit_after, recurrence_time, touches_memory, work,
};
use crate::{Context, Refusal};

/// More would not fit in the registers, and would wait longer for the slowest lane.
const PARTS: usize = 2;
/// The tail is copied for every lane.
const MAX_TAIL: usize = 48;
/// What the masks of an inner loop cost, and what waiting for its slowest lane makes of its time, in percent.
const MASK_COST: u32 = 12;
const DIVERGENCE_PERCENT: u32 = 170;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    if !cx.machine().vectors {
        return false;
    }
    let loops = Loop::all(f);
    let mut changed = false;
    for lp in loops.iter().filter(|lp| !lp.is_innermost()) {
        let inner: Option<Vec<&Loop>> =
            lp.forest.children(lp.id).iter().map(|&id| loops.get(id).filter(|inner| inner.is_innermost())).collect();
        let only_computes = |inner: &&Loop| !touches_memory(f, inner);
        let Some(inner) = inner.filter(|inner| inner.iter().all(only_computes) && is_candidate(f, lp)) else {
            continue;
        };
        f.current_line = lp.line(f);
        let pays = cx.options.minimum_thresholds || inner.iter().all(|inner| pays(f, inner, cx.machine()));
        match OuterLoop::new(f, lp, inner, memory).and_then(|nest| pays.then_some(nest).ok_or("it would not be faster"))
        {
            Ok(nest) => {
                cx.applied(lp.line(f), format!("vectorized around its inner loops, {} at a time", PARTS * LANES));
                let (count, exit) =
                    (nest.counted.emit_count(&mut Builder::at_end(f, lp.preheader(f))), nest.counted.exit);
                let extent = (count, nest.counted.is_exact.then_some(exit));
                let mut skeleton = Skeleton::open(f, lp, extent, LANES, &Condition::ALWAYS);
                skeleton.add_loops(f, PARTS, |f, request| nest.emit(f, request));
                skeleton.close(f);
                changed = true;
            }
            Err(refusal) => cx.missed(lp.line(f), format!("not vectorized around its inner loops: {refusal}")),
        }
    }
    changed
}

fn pays(f: &Function, inner: &Loop, machine: Machine) -> bool {
    let scalar = work(f, inner.insts(f), machine).max(machine.issue_width * recurrence_time(f, inner, machine));
    let vector: u32 = inner.insts(f).map(|inst| cost_as(f, inst, true, machine).slots).sum();
    (vector + MASK_COST) * DIVERGENCE_PERCENT <= 100 * LANES as u32 * scalar
}

struct OuterLoop<'a> {
    lp: &'a Loop,
    inner: Vec<&'a Loop>,
    counted: Counted,
    /// The phis of the tail's first block belong to the head.
    head: &'a [Block],
    tail: &'a [Block],
    /// What the head computes in vectors, and what the tail takes from it, counters aside.
    wide: FxHashSet<Value>,
    handed: Vec<Value>,
}

impl<'a> OuterLoop<'a> {
    fn new(f: &Function, lp: &'a Loop, inner: Vec<&'a Loop>, memory: &Memory) -> Result<Self, Refusal> {
        let counted = Counted::at(f, lp, lp.latch).filter(|_| lp.exits.len() == 1);
        let counted = counted.ok_or("the number of iterations is not known on entry")?;
        let (blocks, is_inner) = (lp.blocks(), |block: &Block| lp.forest.innermost(*block) != Some(lp.id));
        let after_loops = blocks.iter().rposition(is_inner).map_or(0, |last| last + 1);
        let cut =
            (after_loops..blocks.len()).find(|&at| lp.always_runs(blocks[at])).ok_or("it has no latch of its own")?;
        let (head, tail) = blocks.split_at(cut);
        let tail_size = tail.iter().flat_map(|&block| f.insts(block)).count();
        if is_too_large(f, lp) || tail_size > MAX_TAIL {
            return Err("the body is too large");
        }
        let mut nest = OuterLoop { lp, inner, counted, head, tail, wide: FxHashSet::default(), handed: Vec::new() };
        nest.find_wide(f, memory)?;
        Ok(nest)
    }

    fn find_wide(&mut self, f: &Function, memory: &Memory) -> Result<(), Refusal> {
        let (lp, evolution) = (self.lp, Evolution::new(f, self.lp));
        let head: Vec<Value> = self.head.iter().flat_map(|&block| f.insts(block)).chain(f.phis(self.tail[0])).collect();
        if head.iter().any(|&inst| matches!(f.op(inst), Op::Store | Op::Call(_) | Op::Switch(_))) {
            return Err("it has effects ahead of an inner loop");
        }
        if lp.insts(f).any(|inst| memory.is_timer(f, inst)) {
            return Err("it calls a timer");
        }
        // The lanes that wait for their turn in the tail would take room on every level of the recursion.
        if memory.effects.calls.is_recursive(memory.id)
            && lp.insts(f).any(|inst| f.callee(inst).and_then(Callee::function).is_some())
        {
            return Err("it makes a call in a recursive function");
        }
        let is_carried = |inst: Value| lp.carries(f, inst);
        let is_handed =
            |&inst: &Value| !is_carried(inst) && f.users(inst).any(|user| is_carried(user) || !head.contains(&user));
        self.handed = head.iter().copied().filter(is_handed).collect();
        let branches = head.iter().filter(|&&inst| f.op(inst) == Op::Branch).map(|&branch| f.arg(branch, 0));
        let is_affine_pointer = |value| f.ty(value) == Type::Ptr && evolution.pointer_step(f, value).is_some();
        let mut work: Vec<Value> =
            self.handed.iter().copied().filter(|&value| !is_affine_pointer(value)).chain(branches).collect();
        while let Some(inst) = work.pop() {
            if lp.is_invariant(f, inst) || !self.wide.insert(inst) {
                continue;
            }
            match f.op(inst) {
                _ if is_carried(inst) => _ = evolution.counter(inst).ok_or("its iterations depend on each other")?,
                Op::Load if self.can_load_early(f, inst, &evolution, memory) => {}
                Op::Load => return Err("a load cannot run ahead of the earlier iterations"),
                Op::Phi if vector_type(f.ty(inst)).is_some() => work.extend(f.args(inst)),
                _ if can_widen(f, inst, |divisor| lp.is_invariant(f, divisor)) => work.extend(f.args(inst)),
                _ => return Err("an operation has no vector form"),
            }
        }
        Ok(())
    }

    /// The load must be sure to happen, and only its own iteration may store to its word.
    fn can_load_early(&self, f: &Function, load: Value, evolution: &Evolution, memory: &Memory) -> bool {
        let Some(step) = evolution.pointer_step(f, f.arg(load, 0)) else { return false };
        let moves_on = step.as_constant().is_some_and(|step| step.trailing_zeros() < 20);
        let is_own = |inst| f.op(inst) == Op::Store && Address::of(f, f.arg(inst, 1)) == Address::of(f, f.arg(load, 0));
        let is_harmless = |inst| !memory.may_feed(f, inst, load) || (moves_on && is_own(inst));
        self.lp.always_runs(f.home(load)) && f.ty(load).vector().is_some() && self.lp.insts(f).all(is_harmless)
    }

    fn emit(&self, f: &mut Function, request: Request) -> VectorLoop {
        let Request { entry, from, end, parts } = request;
        let (lp, header, done) = (self.lp, f.add_block(), f.add_block());
        f.set_jump(entry, header);
        let iteration = f.add_phi_with(header, Type::I32, &[from.iterations]);
        let mut state = from.state.clone();
        state.values_mut().for_each(|value| *value = f.add_phi_with(header, f.ty(*value), &[*value]));
        let carriers = state.clone();
        let b = &mut Builder::at_end(f, header);
        let numbers: Vec<Value> = (0..parts * LANES).map(|lane| b.add_const(iteration, lane as i64)).collect();

        let mut head = Masked::new(entry, header, parts, &self.wide);
        for source in lp.insts(f).filter(|inst| self.wide.contains(inst)).collect::<Vec<_>>() {
            if f.op(source) == Op::Load || InductionVariable::of(f, lp, source).is_some() {
                let b = &mut Builder::at_end(f, header);
                let scalars: Vec<Value> = numbers.iter().map(|&number| self.scalar_at(b, source, number)).collect();
                head.define(
                    source,
                    scalars.chunks(LANES).map(|lanes| pack(b, std::array::from_fn(|at| lanes[at]))).collect(),
                );
            }
        }
        let mut latch = head.run(f, lp, &self.inner, self.head, self.tail[0]);
        let tail = Region::capture(f, self.tail);
        for (lane, &number) in numbers.iter().enumerate() {
            let b = &mut Builder::at_end(f, latch);
            let mut stand_ins = FxHashMap::from_iter(counters_after(b, lp, number));
            stand_ins.extend(&state);
            stand_ins.extend(b.f.phi_list(self.tail[0]).into_iter().map(|unused| (unused, unused)));
            stand_ins.extend(self.handed.iter().map(|&value| match b.f.ty(value) {
                Type::Ptr => (value, self.scalar_at(b, value, number)),
                ty => (value, unpack(b, head.vectors(value)[lane / LANES], lane % LANES, ty)),
            }));
            let (copy, after) = (tail.paste(f, stand_ins), f.add_block());
            f.set_jump(latch, copy.block(self.tail[0]));
            f.set_jump(copy.block(lp.latch), after);
            state.iter_mut().for_each(|(&phi, value)| *value = copy.value(lp.next(f, phi)));
            latch = after;
        }

        let b = &mut Builder::at_end(f, latch);
        let next = b.add_const(iteration, numbers.len() as i64);
        let goes_on = b.cmp(Cond::Lt, next, end);
        f.set_branch(latch, goes_on, header, done);
        f.set_incoming(iteration, latch, next);
        carriers.iter().for_each(|(phi, &carrier)| f.set_incoming(carrier, latch, state[phi]));
        VectorLoop { header, latch, done, progress: Progress { iterations: end, state } }
    }

    /// A counter, an affine pointer or a load from one, in the iteration of this number.
    fn scalar_at(&self, b: &mut Builder, value: Value, number: Value) -> Value {
        let (evolution, ty, is_load) = (Evolution::new(b.f, self.lp), b.f.ty(value), b.f.op(value) == Op::Load);
        let affine = if is_load { b.f.arg(value, 0) } else { value };
        let is_pointer = b.f.ty(affine) == Type::Ptr;
        let step = if is_pointer { evolution.pointer_step(b.f, affine) } else { evolution.step(b.f, affine) };
        let (step, first) = (step.expect("an affine value").emit(b), evolution.emit_initial(b, affine));
        if !is_pointer {
            return emit_after(b, first, &symbol(step), number);
        }
        let mut address = Address::of(b.f, first);
        address.words.add_term(b.mul(number, step), 1);
        let pointer = address.emit(b);
        if is_load { b.load(ty, pointer) } else { pointer }
    }
}
