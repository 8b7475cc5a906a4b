//! Loop-invariant code motion: moves invariant code to the preheader, from the innermost loop outwards.
//!
//! Arithmetic never traps, so it can always move. A load or a call that only reads moves if the loop writes nothing
//! that it reads, and if it is sure to run or, for a load, sure to be in bounds.
//!
//! ```text
//! loop { x = a * b; use x }      =>      x = a * b;  loop { use x }
//! ```

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Function, Op, Type, Value};

use crate::Context;
use crate::analysis::{Alias, Location, Memory};
use crate::loops::{Evolution, Loop, MAX_LIVE_IN_RECURSION, Speculation, inputs, may_recurse_deeply, spans_recursion};

/// Each load is compared with every write.
const MAX_WRITES: usize = 200;
/// How many instructions may leave a loop although it might never have run them.
const MAX_SPECULATED: usize = 32;

pub fn run(f: &mut Function, memory: &Memory, _: &mut Context) -> bool {
    let speculation = Speculation::new(memory);
    let is_deep = may_recurse_deeply(f, memory.id, &memory.effects.calls);
    let mut changed = false;
    for lp in Loop::all(f).iter() {
        let writes: Vec<_> =
            lp.insts(f).filter(|&i| memory.has_effect(f, i)).map(|i| (i, memory.location(f, i))).collect();
        if writes.iter().any(|&(inst, _)| memory.is_timer(f, inst)) {
            continue;
        }
        let (preheader, evolution, mut speculated) = (lp.preheader(f), Evolution::new(f, lp), 0);
        let is_costly = spans_recursion(f, memory, lp);
        // What moves out lives throughout the loop, beside all that it already takes from outside.
        let taken = || inputs(f, lp).filter(|&it| !f.op(it).is_leaf()).collect::<FxHashSet<_>>().len();
        let most = if is_costly { MAX_LIVE_IN_RECURSION } else { 2 * MAX_LIVE_IN_RECURSION };
        let mut room = if is_deep { most.saturating_sub(taken()) } else { usize::MAX };
        // The loads that have moved and were sure to run. They may show that others are in bounds.
        let mut certain = Vec::new();
        let blocks = lp
            .blocks()
            .iter()
            .filter(|&&it| lp.always_runs(it) && !is_costly || invariants(f, lp, it) <= MAX_SPECULATED);
        for inst in blocks.flat_map(|&block| f.insts(block)).collect::<Vec<_>>() {
            if !f.args(inst).iter().all(|&arg| lp.is_invariant(f, arg)) {
                continue;
            }
            let block = f.home(inst);
            let may_move = match f.op(inst) {
                Op::Div | Op::Rem | Op::FDiv => lp.always_runs(block),
                Op::Load => {
                    is_undisturbed(f, memory, &evolution, &writes, inst)
                        && (lp.runs_before_any_exit(block)
                            || speculation.is_safe(f, inst, preheader, certain.iter().copied()))
                }
                Op::Call(_) => {
                    let only_reads = !memory.has_effect(f, inst) && f.ty(inst) != Type::Ptr;
                    only_reads && lp.runs_before_any_exit(block) && is_undisturbed(f, memory, &evolution, &writes, inst)
                }
                op => op.is_pure(),
            };
            speculated += usize::from(may_move && !lp.always_runs(block));
            if may_move && room > 0 && (lp.always_runs(block) || speculated <= MAX_SPECULATED) {
                room -= 1;
                f.move_to_end(inst, preheader);
                if f.op(inst) == Op::Load && lp.runs_before_any_exit(block) && certain.len() < MAX_SPECULATED {
                    certain.push(inst);
                }
                changed = true;
            }
        }
    }
    changed
}

/// How many instructions of a block compute from invariants alone.
fn invariants(f: &Function, lp: &Loop, block: Block) -> usize {
    let mut found = FxHashSet::default();
    for inst in f.body(block).filter(|&inst| f.op(inst).is_pure()) {
        if f.args(inst).iter().all(|arg| lp.is_invariant(f, *arg) || found.contains(arg)) {
            found.insert(inst);
        }
    }
    found.len()
}

fn is_undisturbed(
    f: &Function,
    memory: &Memory,
    evolution: &Evolution,
    writes: &[(Value, Option<Location>)],
    reader: Value,
) -> bool {
    let read = memory.location(f, reader);
    let disturbs = |(writer, written): &(Value, Option<Location>)| match (&read, written) {
        (Some(read), Some(written)) => {
            memory.alias(f, read, written) != Alias::No && !evolution.avoids(f, *writer, read)
        }
        _ => memory.may_feed(f, *writer, reader),
    };
    writes.len() <= MAX_WRITES && !writes.iter().any(disturbs)
}
