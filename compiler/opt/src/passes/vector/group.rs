//! Writes one vector loop, each turn of which runs a group of iterations: `parts` vectors of every value.
//! An instruction is written for all parts before the next, so that an in-order core finds independent work.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sysyc_ir::{Args, Block, Builder, Cond, Function, LANES, Op, Type, Value};

use super::operands::{Operands, Setup};
use super::plan::{Form, Plan, Step};
use super::reduction::{finish_fold, first_accumulator};
use super::search::LaneSearch;
use super::skeleton::{Progress, Request, VectorLoop};
use crate::algebra::Linear;
use crate::edit::{any_lane, shuffle, splat, unpack, widen};
use crate::loops::Progression;

struct Group<'a, 's> {
    plan: &'a Plan<'a>,
    code: Operands<'a, 's>,
    initial: &'s BTreeMap<Value, Value>,
    /// The phis of the vector loop that stand for each phi of the body.
    phis: FxHashMap<Value, Vec<Value>>,
    /// The block that ends in the exit test, and its condition.
    exit_test: Option<(Block, Value)>,
}

pub fn emit(f: &mut Function, setup: &mut Setup, request: Request) -> VectorLoop {
    let Request { entry, from, end, parts } = request;
    let plan = setup.plan;
    let code = Operands::new(f, setup, entry, from.iterations, parts);
    let mut group = Group { plan, code, initial: &from.state, phis: FxHashMap::default(), exit_test: None };
    group.start_phis();
    for step in &plan.steps {
        match step {
            Step::Wide(inst) => (0..parts).for_each(|part| group.wide(*inst, part)),
            Step::Lanewise(run) => (0..parts * LANES).for_each(|at| run.iter().for_each(|&inst| group.lane(inst, at))),
            Step::ExitTest => group.test_exit(),
        }
    }
    group.code.f.current_line = plan.body.lp.line(group.code.f);
    let records = plan.searches.iter().map(|search| group.search(search)).collect();
    group.carry_phis();
    group.close(end, records)
}

impl Group<'_, '_> {
    fn initial(&self, phi: Value) -> Value {
        self.initial[&self.plan.body.origins[&phi]]
    }

    /// A fold has an accumulator for each part. Any other phi carries the last vector or scalar of its next value.
    fn start_phis(&mut self) {
        for phi in self.code.f.phi_list(self.plan.body.block) {
            let initial = self.initial(phi);
            let b = &mut Builder::at_end(self.code.f, self.code.entry);
            let (start, count) = match (self.plan.folds.get(&phi), self.plan.forms[&phi]) {
                (Some(fold), _) => (first_accumulator(fold, b, initial), self.code.parts),
                (None, Form::Wide) => (splat(b, initial), 1),
                (None, _) => (initial, 1),
            };
            self.phis.insert(phi, (0..count).map(|_| self.code.add_phi(start)).collect());
        }
    }

    fn carry_phis(&mut self) {
        for phi in self.code.f.phi_list(self.plan.body.block) {
            let (next, phis) = (self.code.f.arg(phi, 0), &self.phis[&phi]);
            for (&carrier, part) in phis.iter().zip(self.code.parts - phis.len()..) {
                let passed = match self.plan.forms[&phi] {
                    Form::Wide => self.code.vector(next, part),
                    _ => self.code.scalar(next, self.code.width() - 1),
                };
                self.code.carried.push((carrier, passed));
            }
        }
    }

    fn wide(&mut self, inst: Value, part: usize) {
        self.code.f.current_line = self.code.f.line(inst);
        let args: Args = self.code.f.args(inst).into();
        let vector = match self.code.f.op(inst) {
            Op::Phi if self.plan.folds.contains_key(&inst) => self.phis[&inst][part],
            Op::Phi => {
                let earlier = if part == 0 { self.phis[&inst][0] } else { self.code.vector(args[0], part - 1) };
                let current = self.code.vector(args[0], part);
                match self.plan.is_mirrored {
                    true => shuffle(&mut self.code.builder(), current, earlier, |lane| lane + 1),
                    false => shuffle(&mut self.code.builder(), earlier, current, |lane| lane + LANES - 1),
                }
            }
            Op::Load | Op::Store => self.wide_access(inst, part),
            _ => {
                let operands: Args = args.iter().map(|&arg| self.code.vector(arg, part)).collect();
                widen(&mut self.code.builder(), &[inst], &operands)
            }
        };
        self.code.f.copy_variables(inst, vector);
        self.code.vectors.insert((inst, part), vector);
    }

    fn wide_access(&mut self, inst: Value, part: usize) -> Value {
        let stream = self.plan.body.accessed(self.code.f, inst).expect("a wide access is affine");
        let stride = stream.step.constant;
        // The words from the part's first iteration up to, but not including, the next part's.
        let lowest = if stride < 0 { stride * LANES as i32 + 1 } else { 0 };
        let words: [usize; LANES] =
            std::array::from_fn(|lane| (stride * self.code.mirror(lane) as i32 - lowest) as usize);
        let is_in_order = words.into_iter().eq(0..LANES);
        let pointer = self.code.pointer(&stream, part * LANES, lowest);
        if self.code.f.op(inst) == Op::Store {
            let value = self.code.vector(self.code.f.arg(inst, 0), part);
            let b = &mut self.code.builder();
            let value = if is_in_order { value } else { shuffle(b, value, value, |lane| words[lane]) };
            return b.store(value, pointer);
        }
        let ty = self.code.f.ty(inst).vector().expect("a load of one word");
        let low = self.code.builder().load(ty, pointer);
        let mut high = low;
        if stride.abs() == 2 {
            let pointer = self.code.pointer(&stream, part * LANES, lowest + LANES as i32);
            high = self.code.builder().load(ty, pointer);
        }
        if is_in_order { low } else { shuffle(&mut self.code.builder(), low, high, |lane| words[lane]) }
    }

    fn lane(&mut self, inst: Value, at: usize) {
        let (op, ty, args) = (self.code.f.op(inst), self.code.f.ty(inst), Args::from(self.code.f.args(inst)));
        self.code.f.current_line = self.code.f.line(inst);
        let scalar = match op {
            Op::Phi if at == 0 => self.phis[&inst][0],
            Op::Phi => self.code.scalar(args[0], at - 1),
            _ => {
                let stream = self.plan.body.accessed(self.code.f, inst);
                let operand = |arg| match &stream {
                    Some(stream) if self.code.f.ty(arg) == Type::Ptr => self.code.pointer(stream, at, 0),
                    _ => self.code.scalar(arg, at),
                };
                let operands: Args = args.into_iter().map(operand).collect();
                self.code.builder().emit(op, ty, &operands)
            }
        };
        self.code.f.copy_variables(inst, scalar);
        self.code.scalars.insert((inst, at), scalar);
    }

    fn test_exit(&mut self) {
        let exit = self.plan.body.exit.expect("an exit to test");
        let masks: Vec<Value> = (0..self.code.parts).map(|part| self.code.vector(exit, part)).collect();
        let leaves = any_lane(&mut self.code.builder(), &masks);
        self.exit_test = Some((self.code.current, leaves));
        self.code.current = self.code.f.add_block();
    }

    /// Returns the phis of each part's record.
    fn search(&mut self, search: &LaneSearch) -> Vec<Vec<Value>> {
        let initial: Vec<Value> = search.fields.iter().map(|field| self.initial[&field.0]).collect();
        let initial = search.initial_record(&mut Builder::at_end(self.code.f, self.code.entry), &initial);
        let iterations = Progression { value: Linear::constant(0), step: Linear::constant(1) };
        let parts = 0..self.code.parts;
        let update_part = |part| {
            let record: Vec<Value> = initial.iter().map(|&vector| self.code.add_phi(vector)).collect();
            let mut offered: Vec<Value> = search.inputs().map(|input| self.code.vector(input, part)).collect();
            let guards = offered.split_off(search.fields.len());
            offered.push(self.code.progression(iterations.clone(), part));
            let updated = search.update(&mut self.code.builder(), &record, &offered, &guards);
            self.code.carried.extend(record.iter().copied().zip(updated));
            record
        };
        parts.map(update_part).collect()
    }

    /// Adds the loop's branches, and turns what it carries back into scalars.
    fn close(mut self, end: Value, records: Vec<Vec<Vec<Value>>>) -> VectorLoop {
        let (iteration, width) = (self.code.iteration, self.code.width());
        let next = self.code.builder().add_const(iteration, width as i64);
        let goes_on = self.code.builder().cmp(Cond::Lt, next, end);
        self.code.carried.push((iteration, next));
        let (f, header, latch) = (&mut *self.code.f, self.code.header, self.code.current);
        let done = f.add_block();
        f.set_branch(latch, goes_on, header, done);

        if let Some((block, leaves)) = self.exit_test {
            f.set_branch(block, leaves, done, latch);
        }
        let mut last = FxHashMap::default();
        for &(phi, next) in &self.code.carried {
            f.set_incoming(phi, latch, next);
            let next = if phi == iteration { end } else { next };
            last.insert(phi, if latch == header { next } else { f.add_phi_with(done, f.ty(phi), &[next, phi]) });
        }
        let progress = Progress { iterations: last[&iteration], state: self.final_state(done, &last, records) };
        VectorLoop { header, latch, done, progress }
    }

    fn final_state(
        &mut self,
        done: Block,
        last: &FxHashMap<Value, Value>,
        records: Vec<Vec<Vec<Value>>>,
    ) -> BTreeMap<Value, Value> {
        let finished = |phis: &Vec<Value>| phis.iter().map(|phi| last[phi]).collect::<Vec<_>>();
        let mut state = BTreeMap::new();
        for phi in self.code.f.phi_list(self.plan.body.block) {
            let (initial, values, lane) = (self.initial(phi), finished(&self.phis[&phi]), self.code.mirror(LANES - 1));
            let b = &mut Builder::at_end(self.code.f, done);
            let scalar = match (self.plan.folds.get(&phi), self.plan.forms[&phi]) {
                (Some(fold), _) => finish_fold(fold, b, initial, &values),
                (None, Form::Wide) => unpack(b, values[0], lane, b.f.ty(phi)),
                (None, _) => values[0],
            };
            state.insert(self.plan.body.origins[&phi], scalar);
        }
        for (search, records) in self.plan.searches.iter().zip(records) {
            let results =
                search.finish(&mut Builder::at_end(self.code.f, done), records.iter().map(finished).collect());
            let when = results[search.fields.len()];
            state.extend(search.fields.iter().map(|field| field.0).zip(results));
            for &(phi, value) in &search.derived {
                let value = self.code.affine_at(value, when, done);
                let b = &mut Builder::at_end(self.code.f, done);
                let is_updated = b.cmp_const(Cond::Ge, when, 0);
                state.insert(phi, b.select(is_updated, value, self.initial[&phi]));
            }
        }
        state
    }
}
