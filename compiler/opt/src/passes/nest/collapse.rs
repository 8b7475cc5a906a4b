//! Collapses a nest that walks whole rows, one after another, into one loop.
//!
//! An access may run past its row into the next. So if each outer step moves every address as far as a whole run of
//! the inner loop does, the first run can simply go on to the end. The accesses keep their order. Their number fits
//! an `i32`, since one of them moves through a single object. A subscript may still wrap on the way to a word that
//! the program does access, so such an address is made afresh from its offset, which cannot.
//!
//! ```text
//! for i in 0..n { for j in 0..64 { a[i][j] } }      =>      for j in 0..n * 64 { a[0][j] }
//! ```

use std::cell::LazyCell;

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Function, Op, Value};

use crate::Context;
use crate::algebra::Polynomial;
use crate::analysis::{Memory, subscripts};
use crate::loops::{Access, Facts, Level, Loop, Nest, only_inner, plain_level, value_ranges};

/// A start near zero and a short stride keep the flat counter from wrapping.
const SMALL: i128 = 1 << 16;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let pairs = collapsible(f, memory);
    // Collapsing one nest replaces values that the offsets of another may mention.
    for access in pairs.iter().flat_map(|(_, _, doubtful)| doubtful) {
        access.redirect(&mut Builder::before(f, access.inst), access.base, &access.words);
    }
    for (outer, inner, _) in &pairs {
        cx.applied(outer.lp.line(f), "collapsed with its inner loop, as the rows are contiguous");
        collapse(f, outer, inner);
    }
    !pairs.is_empty()
}

/// Each nest, with the accesses whose subscripts might wrap.
fn collapsible(f: &mut Function, memory: &Memory) -> Vec<(Level, Level, Vec<Access>)> {
    let loops = Loop::all(f);
    let ranges = LazyCell::new(|| value_ranges(f));
    let mut pairs = Vec::new();
    for lp in loops.iter().filter(|lp| lp.height() == 2) {
        let Some(outer) = plain_level(f, lp) else { continue };
        let Some(inner) = only_inner(f, &loops, &outer).filter(|inner| is_rectangular(f, &outer, inner)) else {
            continue;
        };
        let Some(walking) = accesses_that_follow(f, &outer, &inner) else { continue };

        let Ok(nest) = Nest::new(f, &loops, lp, Facts::new(memory, &ranges, lp.preheader(f))) else { continue };
        let walking: Vec<&Access> = nest.accesses.iter().filter(|access| walking.contains(&access.inst)).collect();
        if are_contiguous(f, &nest, &outer, &inner, &walking) {
            let doubtful = may_wrap(f, &inner, &walking);
            pairs.push((outer, inner, doubtful));
        }
    }
    pairs
}

/// Also, every other variable must go through both loops untouched by the outer one.
fn is_rectangular(f: &Function, outer: &Level, inner: &Level) -> bool {
    let after_inner =
        |value| (f.block_of(value) == Some(inner.counted.exit) && f.op(value) == Op::Phi).then(|| f.arg(value, 0));
    let passes_through = |phi| {
        let is_only_passed = f.users(phi).filter(|&user| !outer.lp.is_invariant(f, user)).count() == 1;
        let carrier = after_inner(outer.lp.next(f, phi)).filter(|&it| f.block_of(it) == Some(inner.lp.header));
        is_only_passed && carrier.is_some_and(|it| f.op(it) == Op::Phi && inner.lp.initial(f, it) == phi)
    };
    let is_small = |start: i64| i128::from(start).abs() < SMALL;
    (outer.step, inner.step) == (1, 1)
        && f.as_const(inner.start(f)).is_some_and(is_small)
        && outer.lp.is_invariant(f, inner.counted.bound)
        && f.phis(outer.lp.header).count() == f.phis(inner.lp.header).count()
        && f.phis(outer.lp.header).all(|phi| phi == outer.counter || passes_through(phi))
}

/// The accesses whose addresses the counters go into, unless they go anywhere else too.
fn accesses_that_follow(f: &Function, outer: &Level, inner: &Level) -> Option<FxHashSet<Value>> {
    let tests = [outer, inner].map(|level| f.arg(f.terminator(level.lp.header), 0));
    let mut derived: FxHashSet<Value> = [outer.counter, inner.counter].into_iter().collect();
    let mut work = vec![outer.counter, inner.counter];
    let mut accesses = FxHashSet::default();
    while let Some(value) = work.pop() {
        for user in f.users(value) {
            match f.op(user) {
                Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Index(_) => {
                    work.extend(derived.insert(user).then_some(user))
                }
                Op::Load | Op::Store if f.access(user)?.0 == value => _ = accesses.insert(user),
                Op::Phi if user == outer.counter || user == inner.counter => {}
                Op::Phi if value == outer.counter && outer.lp.is_invariant(f, user) => {}
                _ if tests.contains(&user) && f.has_one_use(user) => {}
                _ => return None,
            }
        }
    }
    Some(accesses)
}

fn are_contiguous(f: &Function, nest: &Nest, outer: &Level, inner: &Level, accesses: &[&Access]) -> bool {
    let [start, bound] = [inner.start(f), inner.counted.bound].map(|end| Polynomial::of(f, end, &|_| None));
    let row = bound.plus(inner.limit_offset()) - &start;
    let along_row = |access: &Access| access.stride(inner)?.as_constant().filter(|stride| stride.abs() < SMALL);
    let continues_row = |access: &&Access| {
        let is_known = |value| value == outer.counter || value == inner.counter || nest.root().is_invariant(f, value);
        access.words.symbols().all(|symbol| is_known(symbol.value))
            && along_row(access).is_some_and(|stride| access.stride(outer) == Some(row.times(stride)))
    };
    let always_moves = |access: &&Access| along_row(access) != Some(0) && inner.lp.always_runs(access.block);
    accesses.iter().all(continues_row) && accesses.iter().any(always_moves)
}

/// A subscript is safe if it alone moves its access, and no faster than an access that is always made.
fn may_wrap(f: &Function, inner: &Level, accesses: &[&Access]) -> Vec<Access> {
    let speed = |access: &Access| access.stride(inner).and_then(|stride| stride.as_constant()).map(i128::abs);
    let fastest = accesses.iter().filter(|access| inner.lp.always_runs(access.block)).filter_map(|it| speed(it)).max();
    let is_doubtful = |access: &&Access| {
        let steps = subscripts(f, f.access(access.inst).expect("a load or store").0);
        steps.filter(|step| !inner.lp.is_invariant(f, step.value)).count() > 1 || speed(access) > fastest
    };
    accesses.iter().copied().filter(is_doubtful).cloned().collect()
}

fn collapse(f: &mut Function, outer: &Level, inner: &Level) {
    outer.detach_last_values(f);
    let (start, preheader) = (inner.start(f), outer.lp.preheader(f));
    let b = &mut Builder::at_end(f, preheader);
    let [rows, columns] = [outer, inner].map(|level| {
        let trips = level.emit_trips(b);
        b.trunc(trips)
    });
    let elements = b.mul(rows, columns);
    let limit = b.add(elements, start);
    inner.set_limit(f, limit);
    outer.dissolve(f, outer.start(f));
}
