//! Prefetches the walks that the hardware does not follow: those past its few streams, and those with a long stride.
//! The loop around a tile's kernel gets prefetches too, for the words that it brings into registers.
//!
//! ```text
//! loop { *a; *b; *c; a += 64; b += 64; c += 64 }      =>      loop { prefetch c + 256; *a; *b; *c; .. }
//! ```

use std::cell::LazyCell;

use sysyc_ir::{Builder, Callee, Cond, Function, Lib, Machine, Op, Value};

use crate::Context;
use crate::analysis::{Memory, Ranges, base_of, subscripts};
use crate::loops::{Counted, Evolution, Loop, scattered_cost, value_ranges, work};

/// How many lines, or long strides, a prefetch is ahead.
const LEAD: i64 = 3;
const SHORT: i64 = 64;
const MAX_PREFETCHES: usize = 8;
/// A prefetch must promise to save this many times what it costs.
const MIN_RETURN: f32 = 4.0;
/// The prefetches may add one part in so many to the work of a loop.
const MAX_SHARE: u32 = 12;

/// The loads of a loop that go through the same lines.
struct Walk {
    /// The first of them, and its pointer.
    load: Value,
    pointer: Value,
    stride: i64,
    object_bytes: u64,
}

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let (machine, is_eager) = (cx.machine(), cx.options.minimum_thresholds);
    if !machine.prefetch {
        return false;
    }
    let ranges = LazyCell::new(|| value_ranges(f));
    let mut plans = Vec::new();
    let (line, mut changed) = (i64::from(machine.line_bytes), false);
    for lp in Loop::already_canonical(f).iter().filter(|lp| lp.height() <= 2) {
        let mut walks = if f.hints(lp.header).remainder { Vec::new() } else { walks(f, memory, lp, machine) };
        // A short walk down a column takes few lines, and the next column finds them in the cache.
        walks.retain(|walk| walk.stride.abs() < line || !lp.is_innermost() || is_eager || !is_short(f, lp, &ranges));
        let miss = scattered_cost(machine, walks.iter().map(|walk| walk.object_bytes).sum());
        let mut followed = 0;
        walks.retain(|walk| {
            let is_followed = walk.stride.abs() <= line * i64::from(machine.prefetch_stride_lines)
                && followed < machine.prefetched_streams;
            followed += u32::from(is_followed);
            let misses = walk.stride.abs().min(line) as f32 / line as f32;
            !is_followed && (misses * miss >= MIN_RETURN || is_eager)
        });
        let room = work(f, lp.insts(f), machine) / MAX_SHARE;
        walks.truncate((room as usize).clamp(1, MAX_PREFETCHES));
        plans.push((lp.line(f), walks));
    }
    for (source_line, walks) in plans {
        for walk in &walks {
            let b = &mut Builder::before(f, walk.load);
            let ahead = b.offset(walk.pointer, LEAD * walk.stride.signum() * walk.stride.abs().max(line));
            b.call_lib(Lib::Prefetch, &[ahead]);
        }
        if !walks.is_empty() {
            cx.applied(source_line, "prefetches what the hardware does not follow");
            changed = true;
        }
    }
    changed
}

fn is_short(f: &Function, lp: &Loop, ranges: &Ranges) -> bool {
    let by_counter = || Counted::of(f, lp)?.most_iterations(f, lp, ranges);
    // What `lftr` leaves: a pointer steps until it has gone some distance.
    let by_pointer = || {
        let (next, end) = f.as_binary(f.branch(lp.latch)?.0, Op::Cmp(Cond::Ne))?;
        let ((_, step), (_, distance)) = (f.as_binary_const(next, Op::PtrAdd)?, f.as_binary(end, Op::PtrAdd)?);
        ranges.of(f, distance).hi.checked_div(step).filter(|_| step > 0)
    };
    by_counter().or_else(by_pointer).is_some_and(|iterations| iterations < SHORT)
}

fn walks(f: &Function, memory: &Memory, lp: &Loop, machine: Machine) -> Vec<Walk> {
    let (evolution, mut walks) = (Evolution::new(f, lp), Vec::<Walk>::new());
    let is_load = |&inst: &Value| match f.callee(inst) {
        Some(Callee::Lib(lib)) => lib.narrow_access().is_some_and(|access| !access.is_store),
        _ => f.op(inst) == Op::Load,
    };
    let is_own = |block| lp.forest.innermost(block) == Some(lp.id) && (lp.always_runs(block) || !lp.is_innermost());
    for load in lp.insts(f).filter(is_load).filter(|&load| is_own(f.home(load))) {
        let pointer = f.arg(load, 0);
        let Some(stride) = evolution.usual_stride(f, pointer).filter(|&it| it != 0 && it.unsigned_abs() < 1 << 24)
        else {
            continue;
        };
        // The frame holds panels and other scratch, which are in the cache already.
        let root = memory.root(f, pointer).filter(|&root| !matches!(f.op(root), Op::Slot(_)));
        let object_bytes = 4 * u64::from(root.and_then(|root| memory.extent(f, root)).unwrap_or(0));
        let (start, offset) = split(f, pointer);
        let shares_lines = |walk: &Walk| {
            let (other_start, other_offset) = split(f, walk.pointer);
            start == other_start
                && offset.abs_diff(other_offset)
                    < u64::from(machine.line_bytes) * if stride.abs() > 256 { 1 } else { 4 }
        };
        if object_bytes > machine.l1_bytes.into() && walks.len() < 2 * MAX_PREFETCHES && !walks.iter().any(shares_lines)
        {
            walks.push(Walk { load, pointer, stride, object_bytes });
        }
    }
    walks
}

/// A pointer as its base with its variable steps, and a constant.
fn split(f: &Function, pointer: Value) -> ((Value, Vec<Value>), i64) {
    let (mut steps, mut offset) = (Vec::new(), 0i64);
    for step in subscripts(f, pointer) {
        let (variable, constant) = match f.as_const(step.value) {
            Some(constant) => (None, constant),
            None => f
                .as_binary_const(step.value, Op::Add)
                .map_or((Some(step.value), 0), |(x, constant)| (Some(x), constant)),
        };
        steps.extend(variable);
        offset = offset.wrapping_add(constant.wrapping_mul(step.stride.into()));
    }
    ((base_of(f, pointer), steps), offset)
}
