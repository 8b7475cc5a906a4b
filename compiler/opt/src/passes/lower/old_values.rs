//! Ends the life of a loop counter at its step. Where the old value is read afterwards, it is worked out from the new
//! one, so that the two can share a register; otherwise every turn of the loop would pay for a move.
//!
//! It must run after the last simplification, which would fold the two additions back together.

use sysyc_ir::{Block, Dominators, Function, LoopId, Loops, Use, Value};

use crate::Context;
use crate::loops::constant_step;

/// How far above a use the loop's exit may be.
const MAX_DISTANCE: usize = 64;
/// An offset that every target can put into an access.
const MAX_OFFSET: u64 = 255;

/// A phi whose value on every back edge is `next`, which adds `step` to it.
struct Stepped {
    of: LoopId,
    phi: Value,
    next: Value,
    step: i64,
}

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let mut changed = split_exits(f);
    let (loops, dominators) = (f.loops(), f.dominators());
    for counter in counters(f, &loops) {
        let mut restored: Vec<(Block, Value)> = Vec::new();
        for used in late_uses(f, &dominators, &counter) {
            if let Some((_, addend)) = f.as_binary_const(used.user, f.op(counter.next)) {
                let rest = f.constant(f.ty(f.arg(used.user, 1)), addend.wrapping_sub(counter.step));
                f.set_args(used.user, &[counter.next, rest]);
                changed = true;
            } else if is_scalar_address(f, used) && counter.step.unsigned_abs() <= MAX_OFFSET {
                // The way back folds into the access.
                let old = step_back(f, &counter, used.user);
                f.set_arg(used.user, used.index as usize, old);
                changed = true;
            } else if let Some(exit) = exit_above(f.use_block(used), counter.of, &loops, &dominators) {
                let known = restored.iter().find(|&&(block, _)| block == exit).map(|&(_, value)| value);
                let old = known.unwrap_or_else(|| step_back(f, &counter, f.first_non_phi(exit)));
                restored.extend(known.is_none().then_some((exit, old)));
                f.set_arg(used.user, used.index as usize, old);
                changed = true;
            }
        }
    }
    changed
}

fn counters(f: &Function, loops: &Loops) -> Vec<Stepped> {
    let counter = |of, phi| constant_step(f, loops, phi).map(|(next, step)| Stepped { of, phi, next, step });
    let phis = loops.inner_first().flat_map(|of| f.phis(loops.header(of)).map(move |phi| (of, phi)));
    phis.filter_map(|(of, phi)| counter(of, phi)).collect()
}

/// The uses of the old value in blocks that come after the step.
fn late_uses(f: &Function, dominators: &Dominators, counter: &Stepped) -> Vec<Use> {
    let stepped = f.home(counter.next);
    let is_late = |used: &Use| f.use_block(*used) != stepped && dominators.dominates(stepped, f.use_block(*used));
    f.uses(counter.phi).iter().copied().filter(is_late).collect()
}

/// Gives a block to each exit that passes an old value straight to a phi.
fn split_exits(f: &mut Function) -> bool {
    let (loops, dominators) = (f.loops(), f.dominators());
    let mut exits = Vec::new();
    for counter in counters(f, &loops) {
        let edges = f.uses(counter.phi).iter().map(|&used| (f.use_block(used), f.home(used.user)));
        exits.extend(edges.filter(|&(from, to)| {
            loops.contains(counter.of, from)
                && !loops.contains(counter.of, to)
                && dominators.dominates(f.home(counter.next), from)
        }));
    }
    exits.sort_unstable();
    exits.dedup();
    for &(from, to) in &exits {
        f.split_edge(from, to);
    }
    !exits.is_empty()
}

/// The first block after the loop on the way to `block`, unless it is in as deep a loop itself.
fn exit_above(block: Block, of: LoopId, loops: &Loops, dominators: &Dominators) -> Option<Block> {
    let outside = dominators.ancestors(block).take_while(|&above| !loops.contains(of, above));
    let (distance, exit) = outside.take(MAX_DISTANCE + 1).enumerate().last()?;
    (distance < MAX_DISTANCE && loops.block_depth(exit) < loops.depth(of)).then_some(exit)
}

fn is_scalar_address(f: &Function, used: Use) -> bool {
    f.access(used.user).is_some_and(|(pointer, ty)| pointer == f.arg(used.user, used.index as usize) && !ty.is_vector())
}

fn step_back(f: &mut Function, counter: &Stepped, before: Value) -> Value {
    let op = f.op(counter.next);
    let back = f.constant(f.ty(f.arg(counter.next, 1)), counter.step.wrapping_neg());
    let ty = f.ty(counter.phi);
    f.insert_before(before, op, ty, &[counter.next, back])
}
