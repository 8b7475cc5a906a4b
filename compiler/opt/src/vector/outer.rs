//! Outer-loop vectorization, after Nuzman and Zaks: neighbouring iterations of a loop run their inner loops in step,
//! one in each lane. A float sum in an inner loop keeps its order, since it stays within its lane.
//!
//! All lanes must take the same branches, and inside the inner loops they must access one word or adjacent words.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Args, Builder, Cond, Function, LANES, Op, Type, Value};

use super::reduction::Fold;
use super::skeleton::{Progress, Request, Skeleton, VectorLoop, counters_after, emit_iterations};
use super::widen::{can_widen, pack, splat, unpack, vector_type, widen};
use super::{MAX_PARTS, Refusal, check_shape, is_candidate};
use crate::Context;
use crate::analysis::{Address, Counted, Counter, Evolution, Linear, Location, Memory};
use crate::transform::{Loop, Mapping, Region};

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let loops = if cx.machine().vectors { Loop::all(f) } else { Vec::new() };
    let mut changed = FxHashSet::default();
    for lp in loops.iter().filter(|lp| !lp.is_innermost()) {
        if changed.contains(&lp.id) || !is_candidate(f, lp) {
            continue;
        }
        f.current_line = lp.line(f);
        match check_shape(f, lp).and_then(|counted| Nest::new(f, lp, counted, memory)) {
            Ok(nest) => {
                let parts = nest.parts(f, cx);
                cx.applied(f.current_line, format!("vectorized around its inner loops, {} at a time", parts * LANES));
                let (total, counted) = (emit_iterations(f, lp, &nest.counted), &nest.counted);
                let mut skeleton = Skeleton::open(f, lp, total, counted.is_exact.then_some(counted.exit), LANES);
                skeleton.add_loops(f, parts, |f, request| nest.emit(f, request));
                skeleton.close(f, &[]);
                changed.extend(lp.forest.enclosing(lp.header));
            }
            Err(refusal) => cx.missed(f.current_line, format!("not vectorized around its inner loops: {refusal}")),
        }
    }
    !changed.is_empty()
}

struct Nest<'a> {
    lp: &'a Loop,
    counted: Counted,
    /// The values that may differ between lanes.
    varying: FxHashSet<Value>,
    folds: BTreeMap<Value, Fold>,
    /// The words between the lanes of each access that has a varying pointer.
    strides: FxHashMap<Value, Linear>,
    /// What must be computed in vectors, in program order.
    wide: Vec<Value>,
}

/// The values, and all in the loop that is computed from them.
fn dependents(f: &Function, lp: &Loop, mut work: Vec<Value>) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    while let Some(value) = work.pop() {
        if !lp.is_invariant(f, value) && found.insert(value) {
            work.extend(f.users(value));
        }
    }
    found
}

impl<'a> Nest<'a> {
    fn new(f: &Function, lp: &'a Loop, counted: Counted, memory: &Memory) -> Result<Self, Refusal> {
        let varying = dependents(f, lp, f.phis(lp.header).collect());
        let diverges = |&block: &_| block != lp.latch && varying.contains(&f.terminator(block));
        if lp.exits.len() > 1 || lp.blocks().iter().any(diverges) {
            return Err("its iterations take different branches");
        }
        if counted.constant_back_edges(f).is_some_and(|edges| (edges as usize) + 1 < LANES) {
            return Err("it runs too few iterations");
        }
        let fold = |phi| Some((phi, Fold::along(f, phi, lp.next(f, phi), &dependents(f, lp, vec![phi]), lp.header)?));
        let folds = f.phis(lp.header).filter(|&phi| Counter::of(f, lp, phi).is_none()).map(fold).collect::<Option<_>>();
        let folds = folds.ok_or("it carries a value between its iterations")?;
        let mut nest = Nest { lp, counted, varying, folds, strides: FxHashMap::default(), wide: Vec::new() };
        nest.find_strides(f)?;
        nest.check_dependences(f, memory)?;
        nest.find_wide(f)?;
        Ok(nest)
    }

    fn is_in_inner_loop(&self, f: &Function, value: Value) -> bool {
        !self.lp.is_invariant(f, value) && self.lp.forest.innermost(f.home(value)) != Some(self.lp.id)
    }

    fn find_strides(&mut self, f: &Function) -> Result<(), Refusal> {
        let evolution = Evolution::new(f, self.lp);
        for inst in self.lp.insts(f) {
            let Some((pointer, _)) = f.access(inst).filter(|access| self.varying.contains(&access.0)) else { continue };
            let Address { base, words } = Address::of(f, pointer);
            let mut terms = words.terms.iter().filter(|term| self.varying.contains(&term.0));
            let stride =
                terms.try_fold(Linear::default(), |sum, term| Some(sum.plus(&evolution.step(f, term.0)?, term.1)));
            let is_fit = |stride: &Linear| stride.as_constant() == Some(1) || !self.is_in_inner_loop(f, inst);
            let stride = stride.filter(|stride| is_fit(stride) && !self.varying.contains(&base));
            self.strides.insert(inst, stride.ok_or("its iterations do not access adjacent words")?);
        }
        Ok(())
    }

    /// Each word that is stored must belong to one lane alone.
    fn check_dependences(&self, f: &Function, memory: &Memory) -> Result<(), Refusal> {
        let accesses: Vec<_> = self.lp.insts(f).filter_map(|inst| Some((inst, memory.location(f, inst)?))).collect();
        for (store, stored) in accesses.iter().filter(|access| f.op(access.0) == Op::Store) {
            let stride = self.strides.get(store).and_then(Linear::as_constant).filter(|by| by.trailing_zeros() < 20);
            let stride = stride.ok_or("its iterations may store to the same word")?;
            let is_independent = |(inst, other): &(Value, Location)| {
                !memory.may_be_same_object(f, stored.root, other.root)
                    || (self.strides.get(inst) == self.strides.get(store)
                        && self.meet_within_lanes(f, &stored.address, &other.address, stride))
            };
            if !accesses.iter().all(is_independent) {
                return Err("its iterations may depend on each other");
            }
        }
        Ok(())
    }

    /// Two addresses of one stride can only be equal in the same lane, if all else moves them by whole groups.
    fn meet_within_lanes(&self, f: &Function, one: &Address, other: &Address, stride: i32) -> bool {
        let difference = other.words.clone().plus(&one.words, -1);
        let is_moving = |term: &&(Value, i32)| !self.varying.contains(&term.0) && !self.lp.is_invariant(f, term.0);
        let moving = one.words.terms.iter().chain(&other.words.terms).filter(is_moving);
        let mut moves = moving.chain(&difference.terms).map(|term| term.1).chain([difference.constant]);
        let is_whole = |words: i32| words == 0 || (stride == 1 && words % (MAX_PARTS * LANES) as i32 == 0);
        one.base == other.base && self.lp.is_invariant(f, one.base) && moves.all(is_whole)
    }

    fn find_wide(&mut self, f: &Function) -> Result<(), Refusal> {
        let stores = self.lp.insts(f).filter(|&inst| f.op(inst) == Op::Store);
        let (mut work, mut needed): (Vec<Value>, _) =
            (stores.chain(self.folds.keys().copied()).collect(), FxHashSet::default());
        while let Some(inst) = work.pop() {
            if !self.varying.contains(&inst) || !needed.insert(inst) {
                continue;
            }
            match f.op(inst) {
                Op::Load => {}
                Op::Store => work.push(f.arg(inst, 0)),
                Op::Phi if f.home(inst) == self.lp.header && !self.folds.contains_key(&inst) => {}
                Op::Phi if vector_type(f.ty(inst)).is_some() => work.extend(f.args(inst)),
                _ if can_widen(f, inst, |divisor| self.lp.is_invariant(f, divisor)) => work.extend(f.args(inst)),
                _ => return Err("an operation has no vector form"),
            }
        }
        self.wide = self.lp.insts(f).filter(|inst| needed.contains(inst)).collect();
        match self.wide.iter().any(|&inst| self.is_in_inner_loop(f, inst)) {
            true => Ok(()),
            false => Err("its inner loops do the same in every iteration"),
        }
    }

    /// Each part needs a register for every value that an inner loop carries, and about two more.
    fn parts(&self, f: &Function, cx: &Context) -> usize {
        let is_carried = |inst: &&Value| f.op(**inst) == Op::Phi && self.lp.forest.headed_by(f.home(**inst)).is_some();
        let registers = self.wide.iter().filter(is_carried).count() + 2;
        let iterations = self.counted.constant_back_edges(f).map_or(usize::MAX, |edges| edges as usize + 1);
        let most = (cx.machine().float_registers as usize * 3 / 4 / registers).min(iterations / LANES);
        1 << most.clamp(1, MAX_PARTS).ilog2()
    }

    /// Copies the nest, so that it runs the first iteration of each group, and adds the vector code to the copy.
    fn emit(&self, f: &mut Function, request: Request) -> VectorLoop {
        let Request { entry, from, end, parts } = request;
        let (lp, header, done) = (self.lp, f.add_block(), f.add_block());
        f.set_jump(entry, header);
        let iteration = f.add_phi_with(header, Type::I32, &[from.iterations]);
        let mut stand_ins = FxHashMap::from_iter(counters_after(&mut Builder::at_end(f, header), lp, iteration));
        stand_ins.extend(&from.state);
        let copy = Region::capture(f, lp.blocks()).paste(f, stand_ins);
        let latch = copy.block(lp.latch);
        f.set_jump(header, copy.block(lp.header));
        let b = &mut Builder::at_end(f, latch);
        let next = b.add_const(iteration, (parts * LANES) as i64);
        let goes_on = b.cmp(Cond::Lt, next, end);
        f.set_branch(latch, goes_on, header, done);
        f.set_incoming(iteration, latch, next);

        let mut lanes = Lanes { nest: self, copy, vectors: FxHashMap::default() };
        for (&phi, fold) in &self.folds {
            let identity = fold.identity(&mut Builder::at_end(f, entry), from.state[&phi]);
            for part in 0..parts {
                lanes.vectors.insert((phi, part), f.add_phi_with(header, Type::V4I32, &[identity, identity]));
            }
        }
        lanes.widen_all(f, parts);
        let finish = |(&phi, fold): (&Value, &Fold)| {
            let totals: Vec<Value> = (0..parts).map(|part| lanes.vectors[&(lp.next(f, phi), part)]).collect();
            (0..parts).for_each(|part| f.set_incoming(lanes.vectors[&(phi, part)], latch, totals[part]));
            (phi, fold.finish(&mut Builder::at_end(f, done), from.state[&phi], &totals))
        };
        let state = self.folds.iter().map(finish).collect();
        VectorLoop { header, latch, done, progress: Progress { iterations: end, state } }
    }
}

/// The vector code in one copy of a nest.
struct Lanes<'a> {
    nest: &'a Nest<'a>,
    copy: Mapping,
    vectors: FxHashMap<(Value, usize), Value>,
}

impl Lanes<'_> {
    fn widen_all(&mut self, f: &mut Function, parts: usize) {
        let (lp, mut phis) = (self.nest.lp, Vec::new());
        for &inst in self.nest.wide.iter().filter(|inst| !self.nest.folds.contains_key(inst)) {
            let (scalar, block) = (self.copy.value(inst), self.copy.block(f.home(inst)));
            for part in 0..parts {
                let vector = match (Counter::of(f, lp, inst), f.op(inst)) {
                    (Some(counter), _) => {
                        count(&mut Builder::before(f, f.first_non_phi(block)), scalar, &counter.step, part)
                    }
                    (None, Op::Phi) => {
                        phis.push((inst, part));
                        f.add_phi(block, vector_type(f.ty(inst)).expect("a phi that can be widened"))
                    }
                    (None, Op::Load | Op::Store) => self.access(&mut Builder::before(f, scalar), inst, part),
                    (None, _) => {
                        let (args, b) = (Args::from(f.args(inst)), &mut Builder::before(f, scalar));
                        let operands: Args = args.iter().map(|&arg| self.vector(b, arg, part)).collect();
                        widen(b, inst, &operands)
                    }
                };
                self.vectors.insert((inst, part), vector);
            }
            if f.op(inst) == Op::Store {
                f.remove(scalar);
            }
        }
        for (phi, part) in phis {
            for pred in f.preds(f.home(phi)).to_vec() {
                let (incoming, pred) = (f.incoming(phi, pred), self.copy.block(pred));
                let vector = self.vector(&mut Builder::at_end(f, pred), incoming, part);
                f.set_incoming(self.vectors[&(phi, part)], pred, vector);
            }
        }
    }

    fn vector(&self, b: &mut Builder, value: Value, part: usize) -> Value {
        if self.nest.varying.contains(&value) { self.vectors[&(value, part)] } else { splat(b, self.copy.value(value)) }
    }

    fn access(&self, b: &mut Builder, inst: Value, part: usize) -> Value {
        let (stride, (first, ty)) = (&self.nest.strides[&inst], b.f.access(self.copy.value(inst)).expect("an access"));
        let stored = (b.f.op(inst) == Op::Store).then(|| self.vector(b, b.f.arg(inst, 0), part));
        if stride.as_constant() == Some(1) {
            let pointer = b.offset(first, (4 * part * LANES) as i64);
            return match stored {
                Some(vector) => b.store(vector, pointer),
                None => b.load(ty.vector().expect("a load of one word"), pointer),
            };
        }
        let lanes = std::array::from_fn(|lane| {
            let words = stride.times((part * LANES + lane) as i32).emit(b);
            let pointer = b.index(first, words, 4);
            match stored.map(|vector| unpack(b, vector, lane, ty)) {
                Some(value) => b.store(value, pointer),
                None => b.load(ty, pointer),
            }
        });
        if stored.is_some() { lanes[0] } else { pack(b, lanes) }
    }
}

/// One part of a counter that is `first` in the group's first iteration.
fn count(b: &mut Builder, first: Value, step: &Linear, part: usize) -> Value {
    let (step, lanes) = (step.emit(b), b.emit(Op::Iota, Type::V4I32, &[]));
    let (first, step, lanes) = (splat(b, first), splat(b, step), b.add_const(lanes, (part * LANES) as i64));
    let gained = b.mul(lanes, step);
    b.add(first, gained)
}
