//! The ways in which a loop's body can be cut into an early and a late stage.
//!
//! The early stage holds the operands of all that it holds. It writes nothing, and takes no load past a store that
//! may feed it. Instructions join it by their height: the longest chain that still has to follow them.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use sysyc_ir::{Function, Machine, Op, Type, Value};

use crate::Refusal;
use crate::analysis::{Alias, Memory};
use crate::loops::{Loop, cost};

/// Each list is in the body's order. A folded instruction is in every stage that uses it.
pub struct Stages {
    pub early: Vec<Value>,
    pub late: Vec<Value>,
    /// What the late stage, the next iteration and the code after the loop take from the phis and the early stage.
    pub handed: Vec<Value>,
}

pub struct Body<'a> {
    pub lp: &'a Loop,
    pub insts: Vec<Value>,
    /// For each load, the last instruction before it that may write its words.
    pub fed_by: FxHashMap<Value, Value>,
    test: Value,
    /// What may go early and is not folded, the highest first.
    ranked: Vec<Value>,
}

/// Whether the instruction is likely to become part of its users, so that no cut should come between them.
pub fn is_folded(f: &Function, inst: Value) -> bool {
    let only_user = f.users(inst).next().filter(|_| f.has_one_use(inst)).map(|user| f.op(user));
    let has_constant = || !f.ty(inst).is_vector() && f.as_const(f.arg(inst, 1)).is_some();
    match f.op(inst) {
        Op::Index(_) | Op::SExt => true,
        Op::PtrAdd | Op::Shl => has_constant(),
        Op::Add => has_constant() && f.op(f.arg(inst, 0)) == Op::Phi,
        Op::Mul => matches!(only_user, Some(Op::Add | Op::Sub)),
        Op::Splat => f.ty(inst).is_float(),
        Op::Load => only_user == Some(Op::Splat) && f.ty(inst) == Type::I32,
        op => op.is_pure() && f.ty(inst) == Type::I1,
    }
}

impl<'a> Body<'a> {
    pub fn new(f: &Function, memory: &Memory, lp: &'a Loop, machine: Machine) -> Result<Body<'a>, Refusal> {
        let insts: Vec<Value> = f.body(lp.header).collect();
        let (test, ..) = f.branch(lp.latch).expect("a rotated loop");
        let (mut fed_by, mut must_be_late, mut writers) = (FxHashMap::default(), FxHashSet::default(), Vec::new());
        for &inst in &insts {
            let place = memory.location(f, inst);
            if f.op(inst) == Op::Load {
                let load = place.expect("a load has a place");
                let may_feed = |(_, written): &&(Value, Option<_>)| {
                    written.as_ref().is_none_or(|written| memory.alias(f, written, &load) != Alias::No)
                };
                if let Some(&(writer, _)) = writers.iter().rev().find(may_feed) {
                    fed_by.insert(inst, writer);
                    must_be_late.insert(inst);
                }
            } else if !f.op(inst).is_pure() {
                writers.extend(memory.has_effect(f, inst).then_some((inst, place)));
                must_be_late.insert(inst);
            }
            if f.args(inst).iter().any(|arg| must_be_late.contains(arg)) {
                must_be_late.insert(inst);
            }
        }
        if must_be_late.contains(&test) {
            return Err("its test waits for a store");
        }
        let heights = heights(f, &insts, machine);
        let mut ranked = insts.clone();
        ranked.retain(|&inst| !must_be_late.contains(&inst) && !is_folded(f, inst));
        ranked.sort_by_key(|inst| Reverse(heights[inst]));
        Ok(Body { lp, insts, fed_by, test, ranked })
    }

    pub fn movable(&self) -> usize {
        self.ranked.len()
    }

    pub fn uncut(&self) -> Stages {
        Stages { early: Vec::new(), late: self.insts.clone(), handed: Vec::new() }
    }

    /// The cut that takes the test and the `count` highest instructions early.
    pub fn cut(&self, f: &Function, count: usize) -> Stages {
        let mut is_early: FxHashSet<Value> = self.ranked[..count].iter().copied().chain([self.test]).collect();
        let mut is_needed: FxHashSet<Value> = f.phis(self.lp.header).map(|phi| self.lp.next(f, phi)).collect();
        is_needed.extend(self.lp.results(f).into_iter().map(|(_, value)| value));
        let (mut early, mut late, mut handed) = (Vec::new(), Vec::new(), Vec::new());
        for &inst in self.insts.iter().rev() {
            let goes_early = is_early.contains(&inst);
            if goes_early {
                is_early.extend(f.args(inst));
                early.push(inst);
            }
            let is_repeated = is_folded(f, inst) && f.op(inst).is_pure();
            let goes_late = if is_repeated { is_needed.contains(&inst) } else { !goes_early };
            if goes_late {
                is_needed.extend(f.args(inst));
                late.push(inst);
            } else if is_needed.contains(&inst) {
                handed.push(inst);
            }
        }
        handed.extend(f.phis(self.lp.header).filter(|phi| is_needed.contains(phi)));
        [&mut early, &mut late, &mut handed].into_iter().for_each(|list| list.reverse());
        Stages { early, late, handed }
    }
}

/// Loads of all widths, and splats, count alike, so that they keep their order, which is that of their users.
fn heights(f: &Function, insts: &[Value], machine: Machine) -> FxHashMap<Value, u32> {
    let mut heights = FxHashMap::<Value, u32>::default();
    for &inst in insts.iter().rev() {
        let after = f.users(inst).filter_map(|user| heights.get(&user).copied()).max().unwrap_or(0);
        let own = match f.op(inst) {
            Op::Splat if is_folded(f, inst) => 0,
            Op::Load | Op::Splat => machine.cost(Op::Load, Type::I32).latency,
            _ => cost(f, inst, machine).latency,
        };
        heights.insert(inst, after + own);
    }
    heights
}
