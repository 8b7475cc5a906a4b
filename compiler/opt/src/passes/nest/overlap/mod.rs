//! Runs neighbouring loops in step where each is a recurrence, so that the core works on one chain while it waits for
//! another. This is loop fusion with shifting (Manjikian and Abdelrahman), and the ranges need not be the same.
//!
//! ```text
//! for i { X }  G  for j { Y }      =>      a few Xs;  for both { X; Y }  the other Xs;  G;  the other Ys
//! ```
//!
//! `X` gets a lead if `Y` touches its words. What stands between the loops either moves ahead of them, or has nothing to
//! do with `Y`. The original loops do what is left, and everything if one of them is short.

mod group;
mod pace;

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Builder, Cond, Function, Op, Type, Value};

use self::group::{Group, Member};
use crate::Context;
use crate::analysis::Memory;
use crate::edit::{Mapping, Region};
use crate::loops::{Loop, NewLoop, Span};

const MIN_STEPS: i64 = 8;
/// Below this many iterations, a distance modulo 2^32 is the true one.
const MAX_TRIPS: i64 = 1 << 30;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let loops = Loop::all(f);
    if loops.len() < 2 || memory.effects.calls.is_recursive(memory.id) {
        return false;
    }
    let (mut groups, mut taken) = (Vec::new(), FxHashSet::default());
    for first in f.loops().order().iter().filter_map(|&block| loops.headed_by(block)) {
        if let Some(group) =
            (!taken.contains(&first.header)).then(|| Group::from(f, memory, &loops, first, cx.options)).flatten()
        {
            taken.extend(group.passed_loops.iter().copied());
            groups.push(group);
        }
    }
    for group in &groups {
        for member in &group.members[1..] {
            cx.applied(member.level.lp.line(f), "runs in step with an earlier loop, so that their chains overlap");
        }
        overlap(f, group, if cx.options.minimum_thresholds { 1 } else { MIN_STEPS });
    }
    !groups.is_empty()
}

fn overlap(f: &mut Function, group: &Group, min_steps: i64) {
    let (members, first) = (&group.members, &group.members[0].level.lp);
    let fork = first.preheader(f);
    f.current_line = first.line(f);
    group.moved.iter().for_each(|&inst| f.move_to_end(inst, fork));

    let b = &mut Builder::at_end(f, fork);
    let (mut steps, mut is_worthwhile) = (b.f.constant(Type::I64, MAX_TRIPS), b.f.bool(true));
    for member in members {
        let trips = member.level.emit_trips(b);
        let (left, is_modest) = (b.add_const(trips, -i64::from(member.lead)), b.cmp_const(Cond::Lt, trips, MAX_TRIPS));
        (steps, is_worthwhile) = (b.binary(Op::Min, steps, left), b.and(is_worthwhile, is_modest));
    }
    let is_long = b.cmp_const(Cond::Ge, steps, min_steps);
    let (steps, is_worthwhile) = (b.trunc(steps), b.and(is_worthwhile, is_long));
    let (join, mut block) = (f.split_edge(fork, first.header), f.add_block());
    f.set_branch(fork, is_worthwhile, block, join);
    f.hints_mut(fork).odds = Some(90);

    let variables = members.iter().flat_map(|it| f.phis(it.level.lp.header).map(move |phi| (&it.level.lp, phi)));
    let variables: Vec<(&Loop, Value)> = variables.collect();
    let mut state = Mapping::of(variables.iter().map(|&(lp, phi)| (phi, lp.initial(f, phi))));
    for member in members.iter().filter(|member| member.lead > 0) {
        let lead = f.int(member.lead);
        let ahead = run_together(f, block, std::slice::from_ref(member), lead, &mut state);
        f.hints_mut(ahead.header).remainder = true;
        block = ahead.exit;
    }
    block = run_together(f, block, members, steps, &mut state).exit;
    f.set_jump(block, join);
    for (lp, phi) in variables {
        let merged = f.add_phi(join, f.ty(phi));
        f.set_incoming(merged, fork, lp.initial(f, phi));
        f.set_incoming(merged, block, state.value(phi));
        f.set_incoming(phi, lp.preheader(f), merged);
    }
}

/// Adds a loop that runs `count` iterations of each member, and brings the `state` of their phis up to date.
fn run_together(f: &mut Function, from: Block, members: &[Member], count: Value, state: &mut Mapping) -> NewLoop {
    let start = f.int(0);
    let main = NewLoop::open(f, from, Span { start, limit: count, step: 1 });
    let (mut last, mut nexts) = (main.body, Vec::new());
    for level in members.iter().map(|member| &member.level) {
        let (lp, phis) = (&level.lp, f.phi_list(level.lp.header));
        for &phi in &phis {
            state.values.insert(phi, f.add_phi_with(main.header, f.ty(phi), &[state.value(phi)]));
        }
        let copy = Region::capture(f, lp.blocks()).paste(f, phis.iter().map(|&phi| (phi, state.value(phi))).collect());
        f.set_jump(last, copy.block(lp.header));
        f.set_jump(copy.block(lp.header), copy.block(level.body));
        nexts.extend(phis.iter().map(|&phi| (state.value(phi), copy.value(lp.next(f, phi)))));
        last = copy.block(lp.latch);
    }
    main.close(f, last);
    nexts.into_iter().for_each(|(phi, next)| f.set_incoming(phi, last, next));
    main
}
