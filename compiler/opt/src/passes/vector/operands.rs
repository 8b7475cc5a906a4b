//! Gives each value of a body in the shape that a user in the vector loop needs: as a vector, as the scalar of one
//! iteration, or as an address. Affine values and conversions between the shapes are made on demand.

use rustc_hash::FxHashMap;
use sysyc_ir::{Args, Block, Builder, Function, LANES, Op, Type, Value};

use super::plan::{Form, Plan};
use crate::algebra::{Linear, symbol};
use crate::analysis::Address;
use crate::edit::{pack, splat, unpack};
use crate::loops::{Evolution, Progression, Stream, emit_after};

/// Accesses of one stride that lie closer than this many words share a pointer.
const NEARBY_WORDS: u32 = 64;

/// What is computed once, ahead of all vector loops.
pub struct Setup<'a> {
    pub plan: &'a Plan<'a>,
    pub block: Block,
    pub evolution: Evolution<'a>,
    scalars: FxHashMap<Value, Value>,
    splats: FxHashMap<Value, Value>,
}

impl<'a> Setup<'a> {
    pub fn new(f: &mut Function, plan: &'a Plan<'a>, block: Block) -> Self {
        let evolution = Evolution::new(f, plan.body.lp);
        let mut setup = Setup { plan, block, evolution, scalars: FxHashMap::default(), splats: FxHashMap::default() };
        for inst in f.inst_list(plan.body.block).into_iter().filter(|inst| plan.forms[inst] == Form::Uniform) {
            let mut args: Args = f.args(inst).iter().map(|&arg| setup.scalar(arg)).collect();
            let (op, ty) = (f.op(inst), f.ty(inst));
            // The load may be one that the program skips, and the checks speak of its stream, not of its pointer.
            if let Some(stream) = plan.body.accessed(f, inst) {
                args[0] = stream.address.emit(&mut Builder::at_end(f, block));
            }
            let copy = Builder::at_end(f, block).emit(op, ty, &args);
            f.set_line(copy, f.line(inst));
            f.copy_variables(inst, copy);
            setup.scalars.insert(inst, copy);
        }
        setup
    }

    fn scalar(&self, uniform: Value) -> Value {
        *self.scalars.get(&uniform).unwrap_or(&uniform)
    }

    fn splat(&mut self, f: &mut Function, uniform: Value) -> Value {
        let scalar = self.scalar(uniform);
        *self.splats.entry(scalar).or_insert_with(|| splat(&mut Builder::at_end(f, self.block), scalar))
    }

    fn sum(&self, f: &mut Function, sum: &Linear) -> Value {
        sum.emit(&mut Builder::at_end(f, self.block))
    }
}

pub struct Operands<'a, 's> {
    pub f: &'s mut Function,
    pub setup: &'s mut Setup<'a>,
    /// The vector loop's preheader and header, and the block that is being written.
    pub entry: Block,
    pub header: Block,
    pub current: Block,
    /// The number of the first iteration that the loop runs, and of the first in this group.
    start: Value,
    pub iteration: Value,
    pub parts: usize,
    /// Each phi of the header, with what the next group gets.
    pub carried: Vec<(Value, Value)>,
    pub vectors: FxHashMap<(Value, usize), Value>,
    pub scalars: FxHashMap<(Value, usize), Value>,
    progressions: FxHashMap<Progression, Vec<Value>>,
    /// For a stream, its pointers in the group's iterations; only the first if the rest are at a constant offset.
    pointers: Vec<(Stream, Vec<Value>)>,
}

impl<'a, 's> Operands<'a, 's> {
    /// Starts a loop after `entry`.
    pub fn new(f: &'s mut Function, setup: &'s mut Setup<'a>, entry: Block, start: Value, parts: usize) -> Self {
        let header = f.add_block();
        f.set_jump(entry, header);
        let iteration = f.add_phi_with(header, Type::I32, &[start]);
        let (carried, vectors, scalars, progressions, pointers) = Default::default();
        let current = header;
        Operands {
            f,
            setup,
            entry,
            header,
            current,
            start,
            iteration,
            parts,
            carried,
            vectors,
            scalars,
            progressions,
            pointers,
        }
    }

    pub fn builder(&mut self) -> Builder<'_> {
        Builder::at_end(self.f, self.current)
    }

    pub fn add_phi(&mut self, initial: Value) -> Value {
        self.f.add_phi_with(self.header, self.f.ty(initial), &[initial])
    }

    pub fn width(&self) -> usize {
        self.parts * LANES
    }

    /// Maps a lane to its iteration within a part, and back.
    pub fn mirror(&self, lane: usize) -> usize {
        if self.setup.plan.is_mirrored { LANES - 1 - lane } else { lane }
    }

    pub fn vector(&mut self, value: Value, part: usize) -> Value {
        if let Some(&vector) = self.vectors.get(&(value, part)) {
            return vector;
        }
        if self.setup.plan.is_uniform(self.f, value) {
            return self.setup.splat(self.f, value);
        }
        if let Some(step) = self.setup.plan.body.steps.get(&value) {
            return self.progression(Progression { value: Linear::of(self.f, value), step: step.clone() }, part);
        }
        let scalars = std::array::from_fn(|lane| self.scalars[&(value, part * LANES + self.mirror(lane))]);
        let packed = pack(&mut self.builder(), scalars);
        self.vectors.insert((value, part), packed);
        packed
    }

    /// The value in iteration `at` of the group.
    pub fn scalar(&mut self, value: Value, at: usize) -> Value {
        if let Some(&scalar) = self.scalars.get(&(value, at)) {
            return scalar;
        }
        if self.setup.plan.is_uniform(self.f, value) {
            return self.setup.scalar(value);
        }
        let ty = self.f.ty(value);
        let scalar = match self.setup.plan.body.steps.get(&value).cloned() {
            None => {
                let (vector, lane) = (self.vectors[&(value, at / LANES)], self.mirror(at % LANES));
                unpack(&mut self.builder(), vector, lane, ty)
            }
            Some(step) if ty == Type::Ptr => {
                let Address { base, words } = Address::of(self.f, value);
                let words = self.term(&Progression { value: words, step }, self.iteration, at, self.current);
                self.builder().index(base, words, 4)
            }
            Some(_) if at == 0 => self.affine_at(value, self.iteration, self.current),
            Some(step) => {
                let (first, ahead) = (self.scalar(value, 0), self.setup.sum(self.f, &step.times(at as i32)));
                self.builder().add(first, ahead)
            }
        };
        self.scalars.insert((value, at), scalar);
        scalar
    }

    /// Computes in `block` what an affine int or an invariant is in the iteration numbered `iteration`.
    pub fn affine_at(&mut self, value: Value, iteration: Value, block: Block) -> Value {
        let Some(step) = self.setup.plan.body.steps.get(&value).cloned() else { return value };
        self.term(&Progression { value: Linear::of(self.f, value), step }, iteration, 0, block)
    }

    pub fn progression(&mut self, progression: Progression, part: usize) -> Value {
        if let Some(parts) = self.progressions.get(&progression) {
            return parts[part];
        }
        let [step, part_step] = [1, LANES as i32].map(|times| {
            let scalar = self.setup.sum(self.f, &progression.step.times(times));
            self.setup.splat(self.f, scalar)
        });
        let first = self.term(&progression, self.start, self.mirror(0), self.entry);
        let b = &mut Builder::at_end(self.f, self.entry);
        let (first, lanes) = (splat(b, first), b.emit(Op::Iota, Type::V4I32, &[]));
        let offsets = b.mul(lanes, step);
        let initial = if self.setup.plan.is_mirrored { b.sub(first, offsets) } else { b.add(first, offsets) };
        let mut parts = vec![self.add_phi(initial)];
        for at in 0..self.parts {
            parts.push(self.builder().add(parts[at], part_step));
        }
        self.carried.push((parts[0], parts[self.parts]));
        self.progressions.entry(progression).or_insert(parts)[part]
    }

    /// Where a stream is in iteration `at` of the group, moved by `words`.
    pub fn pointer(&mut self, stream: &Stream, at: usize, words: i32) -> Value {
        let nearby = |(index, (other, _)): (usize, &(Stream, _))| {
            let distance = stream.address.distance_from(&other.address).filter(|_| stream.step == other.step)?;
            (distance.unsigned_abs() < NEARBY_WORDS).then_some((index, distance))
        };
        let found = self.pointers.iter().enumerate().find_map(nearby);
        let (index, distance) = found.unwrap_or_else(|| (self.start_stream(stream), 0));
        let (pointer, words) = match self.pointers[index].1[..] {
            [only] => (only, words + distance + at as i32 * stream.step.constant),
            ref each => (each[at], words + distance),
        };
        self.builder().offset(pointer, 4 * i64::from(words))
    }

    fn start_stream(&mut self, stream: &Stream) -> usize {
        let progression = Progression { value: stream.address.words.clone(), step: stream.step.clone() };
        let words = self.term(&progression, self.start, 0, self.entry);
        let initial = Builder::at_end(self.f, self.entry).index(stream.address.base, words, 4);
        let mut pointers = vec![self.add_phi(initial)];
        let is_dense = stream.stride().is_some_and(|stride| stride.unsigned_abs() < NEARBY_WORDS);
        let (hops, iterations) = if is_dense { (1, self.width()) } else { (self.width(), 1) };
        let hop = self.setup.sum(self.f, &stream.step.times(iterations as i32));
        let b = &mut Builder::at_end(self.f, self.setup.block);
        let hop = b.sext(hop);
        let hop = b.shl_const(hop, 2);
        for at in 0..hops {
            pointers.push(self.builder().binary(Op::PtrAdd, pointers[at], hop));
        }
        self.carried.push((pointers[0], pointers[hops]));
        pointers.truncate(hops);
        self.pointers.push((stream.clone(), pointers));
        self.pointers.len() - 1
    }

    /// Computes in `block` what a progression is `ahead` iterations after the one numbered `iteration`.
    fn term(&mut self, progression: &Progression, iteration: Value, ahead: usize, block: Block) -> Value {
        let b = &mut Builder::at_end(self.f, self.setup.block);
        let first = self.setup.evolution.initial_sum(b, &progression.value).plus(&progression.step, ahead as i32);
        let (first, step) = (first.emit(b), progression.step.emit(b));
        emit_after(&mut Builder::at_end(self.f, block), first, &symbol(step), iteration)
    }
}
