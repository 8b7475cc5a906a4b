//! What a loop carries from one iteration to the next in registers, and whether the iterations could still run in
//! another order. Counters can be worked out afresh, and int reductions can be regrouped, since ints wrap.

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Function, Op, Type, Value};

use super::Refusal;
use super::reshape::Span;
use crate::analysis::Counter;
use crate::analysis::dependence::{Axis, Level, Nest};
use crate::transform::Loop;

pub struct Reduction {
    pub phi: Value,
    /// Associative and commutative.
    pub op: Op,
    /// The instructions that add to it.
    pub steps: Vec<Value>,
}

impl Reduction {
    /// The value may flow through phis and selects, and through one kind of operation, but nothing may look at it.
    fn of(f: &Function, lp: &Loop, phi: Value) -> Option<Reduction> {
        let mut web = vec![phi];
        let mut members = FxHashSet::from_iter([phi]);
        let mut at = 0;
        while let Some(&value) = web.get(at) {
            web.extend(f.users(value).filter(|&user| !lp.is_invariant(f, user) && members.insert(user)));
            at += 1;
        }
        let (mut kind, mut steps) = (None, Vec::new());
        for &inst in &web[1..] {
            let is_member: Vec<bool> = f.args(inst).iter().map(|arg| members.contains(arg)).collect();
            let op = match (f.op(inst), is_member.as_slice()) {
                (Op::Phi, all) if f.home(inst) != lp.header && !all.contains(&false) => continue,
                (Op::Select, [false, true, true]) => continue,
                (Op::Sub, [true, false]) => Op::Add,
                (op, [true, false] | [false, true]) if op.is_associative() => op,
                _ => return None,
            };
            steps.push(inst);
            kind.replace(op).is_none_or(|other| other == op).then_some(())?;
        }
        let is_closed = f.ty(phi) == Type::I32 && members.contains(&lp.next(f, phi));
        is_closed.then_some(Reduction { phi, op: kind?, steps })
    }

    pub fn identity(&self) -> i32 {
        match self.op {
            Op::Mul => 1,
            Op::And => -1,
            Op::Min => i32::MAX,
            Op::Max => i32::MIN,
            _ => 0,
        }
    }
}

/// The counters beside the level's own that can be computed from it.
fn followers(f: &Function, level: &Level) -> Vec<Counter> {
    let others = f.phis(level.lp.header).filter(|&phi| phi != level.counter && level.step.abs() == 1);
    others.filter_map(|phi| Counter::of(f, &level.lp, phi)).collect()
}

/// The phis after the loop that take a value from inside it, each with that value.
pub fn results(f: &Function, lp: &Loop) -> Vec<(Value, Value)> {
    let passed = lp.exits.iter().flat_map(|&(from, to)| f.phis(to).map(move |phi| (phi, f.incoming(phi, from))));
    passed.filter(|&(_, value)| !lp.is_invariant(f, value)).collect()
}

/// Succeeds if the level carries, and leaves behind, nothing but counters and reductions.
pub fn reductions(f: &Function, level: &Level) -> Result<Vec<Reduction>, Refusal> {
    let counters = counters(f, level);
    let others = f.phis(level.lp.header).filter(|phi| !counters.contains(phi));
    let found: Option<Vec<Reduction>> = others.map(|phi| Reduction::of(f, &level.lp, phi)).collect();
    let is_phi = |&(_, value): &(Value, Value)| f.op(value) == Op::Phi;
    found.filter(|_| results(f, &level.lp).iter().all(is_phi)).ok_or("each iteration needs a value from the last")
}

fn counters(f: &Function, level: &Level) -> Vec<Value> {
    followers(f, level).iter().map(|follower| follower.phi).chain([level.counter]).collect()
}

/// Succeeds if, as far as registers go, `scope` can be run once for each part of the axis.
pub fn can_cut(f: &Function, nest: &Nest, scope: &Loop, axis: &Axis) -> Result<(), Refusal> {
    for level in &axis.levels {
        if !reductions(f, level)?.is_empty() {
            return Err("it has a reduction");
        }
    }
    let computable = closed_form(nest, scope, axis).map_or(Vec::new(), |level| counters(f, level));
    let leaves_nothing = axis.is(scope) || results(f, scope).iter().all(|(_, value)| computable.contains(value));
    if leaves_nothing && scope.exits.len() == 1 { Ok(()) } else { Err("a value is used after it") }
}

/// The scope, if it lies around the axis and its counters' last values can be computed ahead of it.
fn closed_form<'a>(nest: &'a Nest, scope: &Loop, axis: &Axis) -> Option<&'a Level> {
    nest.level(scope.header).filter(|level| !axis.is(scope) && level.counted.is_exact && level.has_one_exit())
}

/// Leaves each loop of the axis, and the scope, with one counter that nothing uses afterwards.
pub fn simplify_counters(f: &mut Function, nest: &Nest, scope: &Loop, axis: &Axis) {
    for level in axis.levels.iter().chain(closed_form(nest, scope, axis)) {
        let (followers, start) = (followers(f, level), level.start(f));
        let value_at = |b: &mut Builder, follower: &Counter, counter| {
            let (distance, step) = (b.sub(counter, start), follower.step.times(level.step).emit(b));
            let gain = b.mul(distance, step);
            b.add(gain, follower.start)
        };
        for (phi, value) in results(f, &level.lp) {
            let follower = followers.iter().find(|follower| follower.phi == value);
            if value == level.counter || follower.is_some() {
                let preheader = level.lp.preheader(f);
                let mut b = Builder::at_end(f, preheader);
                let span = Span::of_level(&mut b, level);
                let trips = span.emit_trips(&mut b);
                let last = span.emit_after(&mut b, trips);
                let last = follower.map_or(last, |follower| value_at(&mut b, follower, last));
                f.set_incoming(phi, level.lp.header, last);
            }
        }
        for follower in &followers {
            let first = f.first_non_phi(level.lp.header);
            let value = value_at(&mut Builder::before(f, first), follower, level.counter);
            f.replace(follower.phi, value);
        }
    }
}
