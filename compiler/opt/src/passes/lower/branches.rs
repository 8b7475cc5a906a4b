//! On a machine without a select instruction, turns back into branches the selects that a predictor would get right:
//! those that follow counters, and running minima and maxima, which soon stop changing.

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Function, Loops, Op, Type, Value};

use crate::Context;
use crate::edit::select_to_branch;
use crate::loops::follows_data;

pub fn run(f: &mut Function, cx: &mut Context) -> bool {
    if cx.machine().select {
        return false;
    }
    let loops = f.loops();
    let groups: Vec<Vec<Value>> = loops.order().iter().flat_map(|&block| groups(f, block)).collect();
    let chosen: Vec<&Vec<Value>> = groups.iter().filter(|group| prefers_branch(f, &loops, group)).collect();
    // Backwards, so that splitting a long block many times moves each instruction once.
    for group in chosen.iter().rev() {
        let last = group[group.len() - 1];
        group[..group.len() - 1].iter().for_each(|&select| f.move_before(select, last));
        select_to_branch(f, group);
    }
    !chosen.is_empty()
}

/// Runs of selects on one condition, none of which is used before the last.
fn groups(f: &Function, block: Block) -> Vec<Vec<Value>> {
    let mut groups: Vec<Vec<Value>> = Vec::new();
    let mut is_open = false;
    for inst in f.body(block) {
        let current = groups.last_mut().filter(|group| is_open && !f.args(inst).iter().any(|arg| group.contains(arg)));
        is_open = current.is_some() || f.op(inst) == Op::Select;
        match current.filter(|group| f.op(inst) == Op::Select && f.arg(group[0], 0) == f.arg(inst, 0)) {
            Some(group) => group.push(inst),
            None if f.op(inst) == Op::Select => groups.push(vec![inst]),
            None => {}
        }
    }
    groups
}

fn prefers_branch(f: &Function, loops: &Loops, group: &[Value]) -> bool {
    let (condition, around) = (f.arg(group[0], 0), loops.innermost(f.home(group[0])));
    let is_one_mask = matches!(*group, [only] if f.args(only)[1..].iter().any(|&arm| f.as_const(arm) == Some(0)));
    let is_predictable = around.is_some() && !follows_data(f, loops, condition, around);
    let is_float = |&select: &Value| f.ty(select) == Type::F32;
    group.iter().any(is_float)
        || (is_predictable && !is_one_mask)
        || group.iter().any(|&select| is_running_extreme(f, loops, select))
}

/// Whether the select keeps its own earlier result unless something beats that.
fn is_running_extreme(f: &Function, loops: &Loops, select: Value) -> bool {
    let has_arm_among = |select: Value, values: &[Value]| f.args(select)[1..].iter().any(|arm| values.contains(arm));
    let is_extreme = |select: Value| has_arm_among(select, f.args(f.arg(select, 0)));
    if !is_extreme(select) {
        return false;
    }
    // A select that may put some other value in its place, as in a table of best scores, keeps it changing.
    let passes_on = |user: Value| match f.op(user) {
        Op::Select => is_extreme(user) || has_arm_among(user, &f.args(select)[1..]),
        op => op == Op::Phi,
    };
    // Follows the result through the copies of an unrolled body, and round the loop.
    let mut seen = FxHashSet::default();
    let mut work = vec![select];
    for _ in 0..32 {
        let Some(value) = work.pop() else { break };
        for user in f.users(value).filter(|&user| passes_on(user)) {
            if user == select && loops.innermost(f.home(select)).is_some() {
                return true;
            }
            work.extend(seen.insert(user).then_some(user));
        }
    }
    false
}
