//! Fuses adjacent loops over one range that walk the same arrays, so that each element is fetched once.
//!
//! Loops are fused only if the iterations of the result are independent. That is more than legality asks, and it means
//! that fusion never stands in the way of vectors or threads. To find out, the loops are first fused in a scratch copy
//! of the function and shown to the dependence analysis. See Kennedy and Allen, "Optimizing Compilers for Modern
//! Architectures".
//!
//! ```text
//! for i { b[i] = a[i] + 1 }  for i { c[i] = 2 * b[i] }      =>      for i { b[i] = a[i] + 1; c[i] = 2 * b[i] }
//! ```

mod group;
mod join;

use sysyc_ir::{Builder, Function, LoopId, Table};

use self::group::Group;
use crate::Context;
use crate::analysis::Memory;
use crate::loops::{Condition, Facts, Level, Loop, Nest, Outlook, value_ranges};

/// Each trial copies the function.
const MAX_TRIALS: u32 = 8;
/// A longer check is made only if it is likely to pass.
const MAX_DOUBTFUL_CHECKS: usize = 6;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let groups = independent_groups(f, memory, cx);
    // All checks come first, as a fallback renames the values that a later check may mention.
    let mut checks = Vec::new();
    for (group, condition) in &groups {
        let preheader = join::clear_gaps(f, group);
        checks.push(condition.emit(&mut Builder::at_end(f, preheader)));
    }
    for ((group, condition), check) in groups.iter().zip(checks) {
        for level in &group[1..] {
            cx.applied(level.lp.line(f), "fused with the loop before it");
        }
        if !condition.is_always() {
            join::add_fallback(f, group, check);
        }
        join::fuse(f, group);
    }
    !groups.is_empty()
}

/// The groups to fuse, none inside another, each with what must hold at run time.
fn independent_groups(f: &mut Function, memory: &Memory, cx: &mut Context) -> Vec<(Group, Condition)> {
    let loops = Loop::all(f);
    let mut is_taken = Table::<LoopId, bool>::default();
    let mut pending = Vec::new();
    for group in group::worth_fusing(f, memory, &loops, cx.machine()) {
        let first = &group[0].lp;
        if !first.forest.enclosing(first.header).any(|id| is_taken[id]) {
            group.iter().for_each(|level| is_taken[level.lp.id] = true);
            pending.push((group.len(), group));
        }
    }
    // The first `length` loops of each group are tried, and fewer if that fails.
    let mut accepted = Vec::new();
    for _ in 0..MAX_TRIALS {
        if pending.is_empty() {
            break;
        }
        let conditions = try_fusing(f, memory, pending.iter().map(|(length, group)| &group[..*length]));
        for ((length, mut group), condition) in std::mem::take(&mut pending).into_iter().zip(conditions) {
            let rest = match condition {
                Some(condition) => {
                    let rest = group.split_off(length);
                    accepted.push((group, condition));
                    rest
                }
                None if length > 2 => {
                    pending.push((length - 1, group));
                    continue;
                }
                None => {
                    cx.missed(
                        group[1].lp.line(f),
                        "not fused with the loop before it: iterations would depend on others",
                    );
                    group.split_off(1)
                }
            };
            pending.extend((rest.len() > 1).then_some((rest.len(), rest)));
        }
    }
    accepted
}

/// For each group, the condition under which its fused iterations are independent, if that is likely to hold.
fn try_fusing<'a>(
    f: &Function,
    memory: &Memory,
    groups: impl Iterator<Item = &'a [Level]> + Clone,
) -> Vec<Option<Condition>> {
    let mut scratch = f.clone();
    for group in groups.clone() {
        join::clear_gaps(&mut scratch, group);
        join::fuse(&mut scratch, group);
    }
    let loops = Loop::all(&mut scratch);
    let (f, ranges) = (&scratch, value_ranges(&scratch));
    let independence = |group: &[Level]| {
        let lp = loops.headed_by(group[0].lp.header)?;
        let nest = Nest::new(f, &loops, lp, Facts::new(memory, &ranges, lp.preheader(f))).ok()?;
        let is_worth_making =
            |it: &Condition| it.clauses().len() <= MAX_DOUBTFUL_CHECKS || nest.outlook(it) == Outlook::Likely;
        nest.level_independence(nest.level(lp.header)?).filter(is_worth_making)
    };
    groups.map(independence).collect()
}
