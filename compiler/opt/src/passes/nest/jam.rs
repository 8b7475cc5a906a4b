//! Unroll-and-jam (Callahan, Cocke and Kennedy): several iterations of an independent loop run in step, as *lanes*,
//! through one copy of its inner loops. What is the same in all lanes is computed once. Every other value is expanded
//! into one register for each lane, or one vector for each four.
//!
//! ```text
//! for j { s = 0; for k { s += a[k] * b[k][j] }; c[j] = s }
//!     =>  for j by 2 { s0 = s1 = 0; for k { x = a[k]; s0 += x * b[k][j]; s1 += x * b[k][j+1] }; c[j] = s0; c[j+1] = s1 }
//! ```

use rustc_hash::FxHashMap;
use sysyc_ir::{Args, Builder, Entity, Function, LANES, Op, Type, Value};

use crate::analysis::Address;
use crate::edit::{can_widen, pack, splat, unpack, vector_type, widen};
use crate::loops::{Level, Varying};

#[derive(Clone, Copy)]
pub struct Lanes {
    pub count: usize,
    /// Then `count` is a multiple of `LANES`.
    pub in_vectors: bool,
    /// An array that belongs to one iteration. Each of its words is expanded into a row with one word for each lane.
    pub private: Option<Value>,
}

/// The forms in which a varying value is needed.
#[derive(Clone, Copy, Default, PartialEq)]
struct Demand {
    first_lane: bool,
    all_lanes: bool,
    vectors: bool,
}

const FIRST_LANE: Demand = Demand { first_lane: true, all_lanes: false, vectors: false };
const ALL_LANES: Demand = Demand { first_lane: true, all_lanes: true, vectors: false };
const VECTORS: Demand = Demand { first_lane: false, all_lanes: false, vectors: true };

/// Whether all that has to be computed in vectors can be.
pub fn fits_vectors(varying: &Varying, f: &Function, level: &Level) -> bool {
    demands(varying, f, level, true).iter().filter(|(_, demand)| demand.vectors).all(|(&inst, _)| match f.op(inst) {
        Op::Store => true,
        Op::Load | Op::Phi => vector_type(f.ty(inst)).is_some(),
        _ => can_widen(f, inst, |value| !varying.contains(value)),
    })
}

/// Works back from the stores.
fn demands(varying: &Varying, f: &Function, level: &Level, in_vectors: bool) -> FxHashMap<Value, Demand> {
    let stores = level.lp.insts(f).filter(|&inst| f.op(inst) == Op::Store);
    let mut work: Vec<_> = stores.map(|store| (store, if in_vectors { VECTORS } else { ALL_LANES })).collect();
    let mut demands = FxHashMap::<Value, Demand>::default();
    while let Some((inst, more)) = work.pop() {
        if !varying.contains(inst) {
            continue;
        }
        let demand = demands.entry(inst).or_default();
        let old = *demand;
        demand.first_lane |= more.first_lane;
        demand.all_lanes |= more.all_lanes;
        demand.vectors |= more.vectors;
        if *demand == old || inst == level.counter {
            continue;
        }
        let pointer = f.access(inst).map(|(pointer, _)| pointer);
        work.extend(f.args(inst).iter().map(|&arg| match Some(arg) == pointer {
            true => (arg, if varying.stride(f, level, arg).is_some() { FIRST_LANE } else { ALL_LANES }),
            false => (arg, more),
        }));
    }
    demands
}
/// The level must run a multiple of `lanes.count` times, carry nothing but its counter, and have no varying branch.
pub fn jam(f: &mut Function, level: &Level, lanes: Lanes) {
    let (lp, varying) = (&level.lp, Varying::new(f, level, lanes.private));
    assert!(varying.first_branch(f, level).is_none(), "all lanes take the same path");
    let demands = demands(&varying, f, level, lanes.in_vectors);
    let old: Vec<Value> = lp.insts(f).filter(|&inst| varying.contains(inst)).collect();
    let pointers = old.iter().filter_map(|&inst| f.access(inst));
    let strides = pointers.filter_map(|(pointer, _)| Some((pointer, varying.stride(f, level, pointer)?))).collect();
    let lists: Vec<Vec<Value>> = lp.blocks().iter().map(|&block| f.inst_list(block)).collect();

    // The old counter stays until its lanes are expanded.
    let (start, preheader) = (level.start(f), lp.preheader(f));
    let (limit, first) = (level.emit_limit(&mut Builder::at_end(f, preheader)), f.add_phi(lp.header, Type::I32));
    let next = Builder::at_end(f, lp.latch).add_const(first, i64::from(level.step) * lanes.count as i64);
    f.set_incoming(first, preheader, start);
    f.set_incoming(first, lp.latch, next);
    Level { counter: first, ..level.clone() }.set_limit(f, limit);
    let mut expander = Expander { level, lanes, first, demands, strides, copies: FxHashMap::default() };
    for list in lists {
        expander.expand_block(f, &list);
    }
    for &phi in old.iter().filter(|&&inst| inst != level.counter) {
        expander.fill_phis(f, phi);
    }
    old.into_iter().for_each(|inst| f.remove(inst));
    f.hints_mut(lp.header).unrolled = true;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Lane(usize),
    /// The vector that starts at this lane.
    Vector(usize),
}

struct Expander<'a> {
    level: &'a Level,
    lanes: Lanes,
    /// The counter of the new loop.
    first: Value,
    demands: FxHashMap<Value, Demand>,
    strides: FxHashMap<Value, i32>,
    copies: FxHashMap<(Value, Part), Value>,
}

impl Expander<'_> {
    /// The parts of an instruction that belong to one group of lanes.
    fn parts(&self, inst: Value, group: usize) -> Vec<Part> {
        let demand = self.demands.get(&inst).copied().unwrap_or_default();
        let lanes =
            (group..group + self.group_size()).filter(|&lane| demand.all_lanes || lane == 0 && demand.first_lane);
        lanes.map(Part::Lane).chain(demand.vectors.then_some(Part::Vector(group))).collect()
    }

    fn group_size(&self) -> usize {
        if self.lanes.in_vectors { LANES } else { 1 }
    }

    fn groups(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.lanes.count).step_by(self.group_size())
    }

    /// Between stores, each group of lanes is finished before the next starts, which keeps few values alive.
    fn expand_block(&mut self, f: &mut Function, insts: &[Value]) {
        let is_end = |inst: Value| f.op(inst) == Op::Store || f.op(inst).is_terminator();
        let runs: Vec<&[Value]> = insts.split_inclusive(|&inst| is_end(inst)).collect();
        for (&end, run) in runs.into_iter().filter_map(<[Value]>::split_last) {
            let computing = self.groups().flat_map(|group| run.iter().map(move |&inst| (inst, group)));
            for (inst, group) in computing.chain(self.groups().map(|group| (end, group))) {
                for part in self.parts(inst, group) {
                    let first_new = f.value_limit();
                    let copy = self.expand(&mut Builder::before(f, end), inst, part);
                    (first_new..f.value_limit()).for_each(|index| f.set_line(Value::new(index), f.line(inst)));
                    f.copy_variables(inst, copy);
                    self.copies.insert((inst, part), copy);
                }
            }
        }
    }

    fn expand(&self, b: &mut Builder, inst: Value, part: Part) -> Value {
        let (op, ty) = (b.f.op(inst), b.f.ty(inst));
        let ty = if let Part::Vector(_) = part { vector_type(ty).unwrap_or(ty) } else { ty };
        let args: Args = b.f.args(inst).into();
        match (op, part) {
            _ if inst == self.level.counter => self.counter(b, part),
            (Op::Phi, _) => b.f.add_phi(b.f.home(inst), ty),
            (Op::Load, _) => self.load(b, ty, args[0], part),
            (Op::Store, _) => {
                let value = self.operand(b, args[0], part);
                self.store(b, value, args[1], part)
            }
            // Every step of the chain is scaled, since jamming the rows has added steps of its own.
            (Op::Index(stride), _) if Some(Address::of(b.f, inst).base) == self.lanes.private => {
                let pointer = self.operand(b, args[0], part);
                b.index(pointer, args[1], stride * self.lanes.count as u32)
            }
            _ => {
                let args: Args = args.iter().map(|&arg| self.operand(b, arg, part)).collect();
                if let Part::Vector(_) = part { widen(b, &[inst], &args) } else { b.emit(op, ty, &args) }
            }
        }
    }

    /// Lanes rise whichever way the loop counts, so that their addresses do.
    fn counter(&self, b: &mut Builder, part: Part) -> Value {
        let (Part::Lane(lane) | Part::Vector(lane), step) = (part, i64::from(self.level.step));
        let lowest = step.min(0) * (self.lanes.count as i64 - 1);
        let scalar = b.add_const(self.first, lowest + step.abs() * lane as i64);
        if let Part::Lane(_) = part {
            return scalar;
        }
        let (all, iota) = (splat(b, scalar), b.emit(Op::Iota, Type::V4I32, &[]));
        let offsets = b.mul_const(iota, step.abs());
        b.add(all, offsets)
    }

    fn operand(&self, b: &mut Builder, value: Value, part: Part) -> Value {
        match (self.copies.get(&(value, part)), part) {
            (Some(&copy), _) => copy,
            (None, Part::Lane(_)) => value,
            (None, Part::Vector(_)) => splat(b, value),
        }
    }

    fn address(&self, b: &mut Builder, pointer: Value, lane: usize) -> Value {
        let Some(&stride) = self.strides.get(&pointer) else { return self.operand(b, pointer, Part::Lane(lane)) };
        let (first, words) = (self.operand(b, pointer, Part::Lane(0)), b.f.int(stride * lane as i32));
        if lane == 0 { first } else { b.index(first, words, 4) }
    }

    fn load(&self, b: &mut Builder, ty: Type, pointer: Value, part: Part) -> Value {
        let (Part::Lane(lane) | Part::Vector(lane)) = part;
        if part == Part::Lane(lane) || self.strides.get(&pointer) == Some(&1) {
            let address = self.address(b, pointer, lane);
            return b.load(ty, address);
        }
        let elements = std::array::from_fn(|at| self.load(b, ty.element(), pointer, Part::Lane(lane + at)));
        pack(b, elements)
    }

    fn store(&self, b: &mut Builder, value: Value, pointer: Value, part: Part) -> Value {
        let (Part::Lane(lane) | Part::Vector(lane)) = part;
        if part == Part::Lane(lane) || self.strides.get(&pointer) == Some(&1) {
            let address = self.address(b, pointer, lane);
            return b.store(value, address);
        }
        for at in 0..LANES {
            let element = unpack(b, value, at, b.f.ty(value).element());
            self.store(b, element, pointer, Part::Lane(lane + at));
        }
        value
    }

    fn fill_phis(&self, f: &mut Function, phi: Value) {
        if f.op(phi) != Op::Phi {
            return;
        }
        for part in self.groups().flat_map(|group| self.parts(phi, group)) {
            for (index, pred) in f.preds(f.home(phi)).to_vec().into_iter().enumerate() {
                let incoming = f.arg(phi, index);
                let value = self.operand(&mut Builder::at_end(f, pred), incoming, part);
                f.set_arg(self.copies[&(phi, part)], index, value);
            }
        }
    }
}
