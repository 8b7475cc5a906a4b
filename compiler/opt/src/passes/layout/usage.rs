//! Finds which arrays the program uses together, how often, and in what order. These are guesses, and only steer costs.
//!
//! A *visit* is all the accesses of a function that have the same subscripts, give or take a constant and a phi. It brings
//! one line into the cache for each array, or one for each array of records.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;
use sysyc_ir::{Entity, FuncId, Function, LoopId, Machine, Module, Op, Type, Value};

use super::array::Array;
use crate::algebra::Linear;
use crate::analysis::{Address, CallGraph, Heat, base_of};
use crate::loops::{AllLoops, Evolution, Loop};

#[derive(Default)]
pub struct Visit {
    /// Its place jumps about, where it might walk along the arrays.
    pub is_scattered: bool,
    /// It is not in an unrolled loop, where addresses cost next to nothing.
    pub pays_for_addresses: bool,
    /// By the array's position.
    pub parts: BTreeMap<usize, Part>,
}

/// One array's share in a visit.
#[derive(Clone, Copy, Default)]
pub struct Part {
    /// How often the visit takes an element of it.
    pub heat: f32,
    /// How many vectors it loads and stores in all.
    pub vectors: f32,
}

/// The function, the loop of a walk, and the subscripts.
type Key = (FuncId, Option<LoopId>, Vec<(Value, i32)>);

pub fn visits(module: &Module, arrays: &[Array], machine: Machine) -> Vec<Visit> {
    let heat = Heat::new(module, &CallGraph::new(module));
    let mut accesses: BTreeMap<FuncId, Vec<(usize, Value)>> = BTreeMap::new();
    for (at, array) in arrays.iter().enumerate() {
        let made = array.sites.iter().filter(|&&(id, inst)| module[id].access(inst).is_some());
        made.for_each(|&(id, inst)| accesses.entry(id).or_default().push((at, inst)));
    }
    let mut visits: BTreeMap<Key, Visit> = BTreeMap::new();
    for (id, accesses) in accesses {
        let f = &module[id];
        let (loops, kin) = (Loop::already_canonical(f), kinship(f));
        let mut evolutions = BTreeMap::new();
        for (at, inst) in accesses {
            let ((pointer, ty), block) = (f.access(inst).expect("a load or store"), f.home(inst));
            let lp = loops.around(block).next();
            let stride = lp.and_then(|lp| {
                evolutions.entry(lp.id).or_insert_with(|| Evolution::new(f, lp)).usual_stride(f, pointer)
            });
            let mut terms: Vec<(Value, i32)> = subscript(f, &loops, pointer).terms.into_vec();
            let is_unrolled = lp.is_some_and(|lp| f.hints(lp.header).unrolled || f.hints(lp.header).remainder);
            let is_scattered = match stride {
                Some(bytes) => bytes.unsigned_abs() >= machine.line_bytes.into() && !is_unrolled && ty.bytes() == 4,
                // A pointer that an inner loop has left behind goes on with that loop's walk.
                None => !terms.is_empty() || lp.is_some_and(|lp| lp.carries(f, base_of(f, pointer))),
            };
            if stride == Some(0) || stride.is_none() && !is_scattered {
                continue;
            }
            terms.iter_mut().for_each(|term| term.0 = Value::new(kin.find(term.0.index())));
            terms.sort_unstable();
            let walked = lp.map(|lp| lp.id).filter(|_| is_unrolled || terms.is_empty());
            let visit = visits.entry((id, walked, terms)).or_default();
            visit.is_scattered |= is_scattered;
            visit.pays_for_addresses |= !is_unrolled;
            let part = visit.parts.entry(at).or_default();
            part.heat = part.heat.max(heat.of(id, block));
            // A loop's heat takes no account of its being unrolled, so it stands for elements.
            let elements = stride.map_or(1, |bytes| bytes.unsigned_abs() / 4).clamp(1, 16);
            part.vectors += if ty.bytes() > 4 { heat.of(id, block) / elements as f32 } else { 0.0 };
        }
    }
    visits.into_values().collect()
}

/// For a pointer that steps by itself, the subscript with which it starts.
fn subscript(f: &Function, loops: &AllLoops, pointer: Value) -> Linear {
    let Address { base, words } = Address::of(f, pointer);
    match f.block_of(base).and_then(|block| loops.headed_by(block)).filter(|lp| lp.carries(f, base)) {
        Some(lp) => words.plus(&Address::of(f, lp.initial(f, base)).words, 1),
        None => words,
    }
}

/// Joins the ints that are one variable of the source: each phi or select with its operands, and `i + 1` with `i`.
fn kinship(f: &Function) -> UnionFind<usize> {
    let mut kin = UnionFind::new(f.value_limit());
    for inst in f.all_insts().filter(|&inst| f.ty(inst) == Type::I32) {
        let operands = match (f.op(inst), f.args(inst)) {
            (Op::Phi, all) | (Op::Select, [_, all @ ..]) => all,
            (Op::Add, args @ &[_, step]) if matches!(f.as_const(step), Some(1 | -1)) => args,
            _ => &[],
        };
        for operand in operands.iter().filter(|&&operand| f.as_const(operand).is_none()) {
            kin.union(inst.index(), operand.index());
        }
    }
    kin
}
