//! Evaluates branching recursion over two ints from the bottom up, row by row: Bird's tabulation.
//!
//! One argument, the level, moves towards a base case by at most one in each call. The other, the column, only falls
//! towards zero, or only rises towards a limit. A row holds the results for all columns from that end on, and is
//! computed from the row before it. This also visits arguments that the recursion never would, so every load and every
//! look-up is checked, and if one fails the original function is called after all. It has no effects, so nothing is
//! lost but a bounded amount of time.
//!
//! ```text
//! f(i, w) = max(f(i-1, w), f(i-1, w-a[i]) + v[i])
//!     =>  for i { for w { row[w] = max(old[w], old[w-a[i]] + v[i]) } }
//! ```

mod rows;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use sysyc_ir::{Cond, Function, Module, Op, Type, Value};

use self::rows::Rows;
use super::shape::{branches, is_passed_on, outermost_calls};
use crate::Context;
use crate::algebra::Linear;
use crate::analysis::{Effects, Memory, base_of};
use crate::edit::{retarget, self_calls};

const MAX_SIZE: usize = 100;
/// With fewer levels the recursion is cheap.
const MIN_LEVELS: i64 = 10;
/// Each call may fill all rows where the recursion would have stopped at once, so this bounds the time that can be
/// lost. More calls share more work through `memoize` anyway.
const MAX_CALLS: u32 = 4;

struct Plan {
    level: Value,
    column: Value,
    /// From the base case towards the outermost call: 1 or -1.
    direction: i64,
    /// The level that is guessed to make no calls. Like `top`, it is a sum of values that `is_given`.
    base: Linear,
    /// If the column rises, a guess at how far. A row then starts there, and runs downwards.
    top: Option<Linear>,
    /// The instructions that do not depend on the column or on a call, in order.
    per_row: Vec<Value>,
    /// For each call: whether it stays on its level, and how far towards the start of the row it looks.
    calls: BTreeMap<Value, (bool, Linear)>,
}

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    let effects = Effects::new(module);
    let outermost_calls = outermost_calls(module, &effects.calls);
    let mut changed = false;
    for id in module.function_ids().filter(|&id| effects.calls.is_recursive(id) && outermost_calls[id] <= MAX_CALLS) {
        let sites = || effects.calls.call_sites(id).iter().filter(|site| site.0 != id);
        let memory = Memory::new(&module[id], id, &effects, &module.globals);
        let Some(plan) = Plan::of(&module[id], &memory) else { continue };
        let mut f = Function::clone(&module[id]);
        cx.applied(f.line(self_calls(&f, id)[0]), "recursion evaluated from the bottom up");
        let fewest_levels = if cx.options.minimum_thresholds { 1 } else { MIN_LEVELS };
        Rows::new(&mut f, &plan, &memory).write(fewest_levels);
        let by_rows = module.add_function(f);
        sites().for_each(|&(caller, call)| retarget(&mut module[caller], call, by_rows));
        changed = true;
    }
    changed
}

/// How many words are sure to lie in the global or behind the parameter from which a load reads one.
fn words_behind(f: &Function, memory: &Memory, load: Value) -> Option<u32> {
    let base = base_of(f, f.arg(load, 0));
    let is_shared = matches!(f.op(base), Op::Global(_) | Op::Param(_)) && !memory.is_contested(f, Some(base));
    memory.extent(f, base).filter(|&words| is_shared && words > 0 && f.ty(load).bytes() == 4)
}

impl Plan {
    fn of(f: &Function, memory: &Memory) -> Option<Plan> {
        let calls = self_calls(f, memory.id);
        let is_checkable = |inst| match f.op(inst) {
            Op::Load => words_behind(f, memory, inst).is_some(),
            Op::Call(_) => calls.contains(&inst),
            op => !matches!(op, Op::Store | Op::Switch(_)),
        };
        let is_plain = f.all_insts().count() <= MAX_SIZE && f.loops().count() == 0 && f.all_insts().all(is_checkable);
        if !is_plain || !matches!(f.ret, Type::I32 | Type::F32) || !branches(f, &calls) {
            return None;
        }
        let varying: Vec<usize> = (0..f.params().len()).filter(|&at| !is_passed_on(f, &calls, at)).collect();
        let &[x, y] = varying.as_slice() else { return None };
        let are_ints = [x, y].iter().all(|&at| f.ty(f.params()[at]) == Type::I32);
        [(x, y), (y, x)].into_iter().filter(|_| are_ints).find_map(|roles| Plan::with_roles(f, &calls, roles))
    }

    fn with_roles(f: &Function, calls: &[Value], (level_at, column_at): (usize, usize)) -> Option<Plan> {
        let (level, column) = (f.params()[level_at], f.params()[column_at]);
        let (mut per_row, mut fixed) = (Vec::new(), FxHashSet::default());
        let is_fixed =
            |fixed: &FxHashSet<Value>, value| fixed.contains(&value) || (f.op(value).is_leaf() && value != column);
        for inst in f.loops().order().iter().flat_map(|&block| f.body(block)) {
            if f.callee(inst).is_none() && f.args(inst).iter().all(|&arg| is_fixed(&fixed, arg)) {
                per_row.push(inst);
                fixed.insert(inst);
            }
        }
        let fall = |call, at: usize| Linear::of(f, f.params()[at]).plus(&Linear::of(f, f.arg(call, at)), -1);
        let steps: Vec<i32> = calls.iter().map(|&call| fall(call, level_at).as_constant()).collect::<Option<_>>()?;
        let direction =
            [1, -1].into_iter().find(|&one| steps.contains(&one) && steps.iter().all(|&s| s == one || s == 0))?;
        let falls: Vec<Linear> = calls.iter().map(|&call| fall(call, column_at)).collect();
        let rises = |fall: &Linear| fall.terms.first().map_or(fall.constant, |term| term.1) < 0;
        let is_given = |value| is_given(f, value) && value != level && value != column;
        let top = match falls.iter().any(rises) {
            true => f.all_insts().find_map(|test| top_column(f, test, column, &is_given)),
            false => None,
        };
        let describe = |((&call, &step), fall): ((&Value, &i32), &Linear)| {
            let distance = fall.times(if top.is_some() { -1 } else { 1 });
            let looks_back = distance.as_constant().is_none_or(|by| by >= i32::from(step == 0));
            let is_regular = looks_back && distance.values().all(|value| is_fixed(&fixed, value));
            is_regular.then_some((call, (step == 0, distance)))
        };
        let calls = calls.iter().zip(&steps).zip(&falls).map(describe).collect::<Option<_>>()?;
        let base = per_row.iter().find_map(|&test| base_level(f, test, level, direction, &is_given))?;
        Some(Plan { level, column, direction: direction.into(), base, top, per_row, calls })
    }
}

/// Whether the value is at hand when the function starts: a constant, a parameter, or what a scalar global holds.
fn is_given(f: &Function, value: Value) -> bool {
    f.op(value).is_leaf() || (f.op(value) == Op::Load && matches!(f.op(f.arg(value, 0)), Op::Global(_)))
}

/// The first level, seen from the outermost call, for which a comparison turns out differently.
fn base_level(
    f: &Function,
    test: Value,
    level: Value,
    direction: i32,
    is_given: &dyn Fn(Value) -> bool,
) -> Option<Linear> {
    let Op::Cmp(cond) = f.op(test) else { return None };
    let (x, y) = (f.arg(test, 0), f.arg(test, 1));
    let (cond, bound) = if x == level { (cond, y) } else { Some((cond.swapped(), x)).filter(|_| y == level)? };
    let is_beyond = matches!((cond, direction), (Cond::Lt | Cond::Ge, 1) | (Cond::Gt | Cond::Le, -1));
    let base = Linear::of(f, bound).plus(&Linear::constant(direction), -i32::from(is_beyond));
    base.values().all(is_given).then(|| base.clone())
}

/// The limit against which a comparison holds the column, leaving out what differs from row to row.
fn top_column(f: &Function, test: Value, column: Value, is_given: &dyn Fn(Value) -> bool) -> Option<Linear> {
    let (Op::Cmp(_), &[x, y]) = (f.op(test), f.args(test)) else { return None };
    let difference = (f.ty(x) == Type::I32).then(|| Linear::of(f, x).plus(&Linear::of(f, y), -1))?;
    let sign = Some(difference.factor(column)).filter(|sign| matches!(sign, 1 | -1))?;
    let mut top = difference.times(-sign);
    top.terms.retain(|term| is_given(term.0));
    (!top.terms.is_empty() || top.constant > 0).then_some(top)
}
