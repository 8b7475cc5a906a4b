//! Runs an inner loop only once if it computes the same in every iteration of the loops around it.
//!
//! The loop stays where it is, and its results are kept for the next time. So it never runs when it would not have.
//!
//! ```text
//! for i { s = loop(x); use s }      =>      for i { if (first time) s = loop(x); use s }
//! ```

use rustc_hash::FxHashMap;
use sysyc_ir::{Block, Function, Op, Type, Value};

use crate::Context;
use crate::analysis::Memory;
use crate::edit::Variable;
use crate::loops::{AllLoops, Loop, inputs, is_undisturbed, only_reads, readers, spans_recursion};

/// Each one costs a new analysis of the function.
const MAX_LOOPS: usize = 12;
const MAX_READERS: usize = 32;
/// How many instructions are followed to show that the inputs do not change.
const MAX_FOLLOWED: usize = 32;

/// The results that are kept so far, each with the header of the loop throughout which it stays the same.
type Kept = FxHashMap<Value, Block>;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let mut done: Vec<Block> = Vec::new();
    let mut kept = Kept::default();
    while done.len() < MAX_LOOPS {
        let loops = Loop::all(f);
        let mut open = loops.iter().rev().filter(|lp| !done.contains(&lp.header));
        let Some((lp, scope)) = open.find_map(|lp| Some((lp, widest_scope(f, memory, lp, &loops, &kept)?))) else {
            break;
        };
        cx.applied(lp.line(f), "loop computes the same every time, so it runs once");
        kept.extend(keep_results(f, lp, scope).into_iter().map(|result| (result, scope.header)));
        done.extend(lp.blocks());
    }
    !done.is_empty()
}

/// The outermost loop throughout which `lp` would give the same results.
fn widest_scope<'a>(f: &Function, memory: &Memory, lp: &Loop, loops: &'a AllLoops, kept: &Kept) -> Option<&'a Loop> {
    let (_, exit) = *lp.exits.first()?;
    let parent = loops.parent(lp).filter(|parent| parent.contains(exit))?;
    let readers = readers(f, lp);
    let has_results = f.phis(exit).next().is_some() && f.phis(exit).all(|phi| f.ty(phi) != Type::Ptr);
    let is_plain = has_results && lp.exits.iter().all(|other| other.1 == exit) && readers.len() <= MAX_READERS;
    if !is_plain || f.hints(lp.header).remainder || !only_reads(f, memory, lp) {
        return None;
    }
    let starts = f.phis(lp.header).map(|phi| lp.initial(f, phi));
    let passed_out = f.phis(exit).flat_map(|phi| f.args(phi)).copied().filter(|&value| lp.is_invariant(f, value));
    let inputs: Vec<Value> = inputs(f, lp).chain(starts).chain(passed_out).collect();
    let repeats = |outer: &&Loop| {
        let is_kept =
            |value| kept.get(&value).is_some_and(|&scope| loops.around(outer.header).any(|it| it.header == scope));
        !spans_recursion(f, memory, outer)
            && loads_behind(f, outer, &inputs, is_kept)
                .is_some_and(|loads| is_undisturbed(f, memory, outer, &[&readers[..], &loads].concat()))
    };
    std::iter::successors(Some(parent), |outer| loops.parent(outer)).take_while(repeats).last()
}

/// The loads from which a loop computes some values, if nothing else that they depend on changes in it. `licm` leaves
/// such a load, and all that follows from it, in a loop that might not make it.
fn loads_behind(f: &Function, lp: &Loop, values: &[Value], is_kept: impl Fn(Value) -> bool) -> Option<Vec<Value>> {
    let (mut work, mut followed) = (values.to_vec(), Vec::new());
    while let Some(value) = work.pop() {
        if lp.is_invariant(f, value) || is_kept(value) || followed.contains(&value) {
            continue;
        }
        if followed.len() == MAX_FOLLOWED || !(f.op(value).is_pure() || f.op(value) == Op::Load) {
            return None;
        }
        followed.push(value);
        work.extend(f.args(value));
    }
    followed.retain(|&value| f.op(value) == Op::Load);
    Some(followed)
}

/// Returns the values that now stand for the loop's results.
fn keep_results(f: &mut Function, lp: &Loop, scope: &Loop) -> Vec<Value> {
    let (exit, fork, reset) = (lp.exits[0].1, lp.preheader(f), scope.preheader(f));
    let results = f.phi_list(exit);
    let (first_time, join) = (f.split_edge(fork, lp.header), f.split_block(f.first_non_phi(exit)));
    let (no, yes) = (f.bool(false), f.bool(true));
    f.set_branch(fork, no, join, first_time);
    let remember = |f: &mut Function, ty: Type, value: Value, (user, position): (Value, usize)| {
        let mut variable = Variable::new(ty);
        variable.define(reset, f.constant(ty, 0));
        variable.define(exit, value);
        let kept = variable.value_at_end(f, fork);
        f.set_arg(user, position, kept);
        variable.finish(f);
    };
    remember(f, Type::I1, yes, (f.terminator(fork), 0));
    let mut stand_ins = Vec::new();
    for result in results {
        let merged = f.add_phi(join, f.ty(result));
        f.replace_uses(result, merged);
        f.set_incoming(merged, exit, result);
        remember(f, f.ty(result), result, (merged, f.pred_index(join, fork)));
        stand_ins.push(merged);
    }
    stand_ins
}
