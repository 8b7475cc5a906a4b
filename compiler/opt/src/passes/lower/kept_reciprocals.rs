//! Keeps reciprocals in memory, for divisors that come back although no loop holds them still. Each is computed when it
//! is first needed, as in Michie's memo functions.
//!
//! A divisor that a loop counts through again and again, as in trial division, a shuffle or a spigot, has a table:
//!
//! ```text
//! x % d      =>      if (1 <= d <= N && table[d] != 0) by table[d]  else { fill table[d];  x % d }
//! ```
//!
//! A modulus that a function gets from its callers or from a global has a single entry:
//!
//! ```text
//! x % m      =>      if (m != last.divisor) last = reciprocal(m);  by last
//! ```

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Builder, Concurrency, Cond, FuncId, Function, Global, GlobalId, Module, Op, Type, Value};

use crate::Context;
use crate::algebra::{Interval, LongReciprocal, Signs};
use crate::analysis::{CallGraph, Ranges};
use crate::edit::Tables;
use crate::loops::{
    AllLoops, Evolution, Loop, MAX_RECIPROCALS_IN_RECURSION, may_recurse_deeply, reciprocal_gain, value_ranges,
};

/// The divisors from 1 up to this are in the table. They include the root of every int.
const TABLE_ENTRIES: i64 = 1 << 16;
const ENTRY_BYTES: u32 = 8;
/// The single entry has the parts of a reciprocal, and then its divisor.
const PART_TYPES: [Type; 4] = [Type::I64, Type::I64, Type::I64, Type::I32];
const DIVISOR_OFFSET: i64 = 28;
const ENTRY_WORDS: u32 = 8;
/// Each look-up splits a block. This many are made in one function, and this many arguments are followed for one.
const MAX_LOOK_UPS: usize = 24;
const MAX_ARGUMENTS: usize = 64;

pub fn run(module: &mut Module, cx: &mut Context) -> bool {
    // The look-up takes about two loads.
    if reciprocal_gain(Op::Rem, cx.machine()) <= 2 * cx.machine().cost(Op::Load, Type::I64).latency {
        return false;
    }
    let (calls, concurrency, mut tables) = (CallGraph::new(module), module.concurrency(), Tables::new(module));
    let restless = restless_globals(module);
    let mut table: Option<GlobalId> = None;
    let mut changed = false;
    // Two cores would fill an entry at the same time.
    for id in module.function_ids().filter(|&id| concurrency[id] == Concurrency::Serial) {
        let f = &mut module[id];
        let is_division = |&inst: &Value| {
            matches!(f.op(inst), Op::Div | Op::Rem) && f.ty(inst) == Type::I32 && f.as_const(f.arg(inst, 1)).is_none()
        };
        let divisions: Vec<Value> = f.all_insts().filter(is_division).take(MAX_LOOK_UPS).collect();
        if divisions.is_empty() || !tables.has_room(4 * TABLE_ENTRIES as usize) {
            continue;
        }
        let loops = Loop::all(f);
        let (f, mut counted, mut steady) = (&module[id], BTreeMap::new(), BTreeMap::new());
        for inst in divisions {
            let (block, x, divisor) = (f.home(inst), f.arg(inst, 0), f.arg(inst, 1));
            if is_counted_through(f, &loops, inst) {
                counted.entry((block, x, divisor)).or_insert_with(Vec::new).push(inst);
            } else if f.loops().block_depth(block) == 0
                && !f.is_main()
                && is_steady(module, (&calls, &restless), id, divisor)
            {
                steady.entry(divisor).or_insert_with(Vec::new).push(inst);
            }
        }
        if steady.len() > MAX_RECIPROCALS_IN_RECURSION && may_recurse_deeply(f, id, &calls) {
            steady.clear();
        }
        if counted.is_empty() && steady.is_empty() {
            continue;
        }
        let f = &mut module[id];
        let ranges = value_ranges(f);
        let counted: Vec<_> = counted.into_values().map(|group| with_signs(f, &ranges, group, true)).collect();
        let steady: Vec<_> = steady.into_values().map(|group| with_signs(f, &ranges, group, false)).collect();
        for group in &counted {
            cx.applied(f.line(group[0].0), "divides by a table of reciprocals");
            let words = (TABLE_ENTRIES as u32 + 1) * ENTRY_BYTES / 4;
            let table = *table.get_or_insert_with(|| tables.add(Global::zeroed("divisors.reciprocals", words)));
            look_up_in_table(f, table, group);
        }
        for group in &steady {
            cx.applied(f.line(group[0].0), "divides by a reciprocal that is kept between calls");
            look_up_last(f, &mut tables, group);
        }
        changed = true;
    }
    tables.finish(module);
    changed
}

fn with_signs(f: &Function, ranges: &Ranges, group: Vec<Value>, is_in_table: bool) -> Vec<(Value, Signs)> {
    let range = |inst, operand| ranges.at(f, f.arg(inst, operand), f.home(inst));
    let divisor = |inst| if is_in_table { Interval::new(1, TABLE_ENTRIES) } else { range(inst, 1) };
    group.into_iter().map(|inst| (inst, Signs::of(range(inst, 0), divisor(inst)))).collect()
}

/// Whether the divisor follows the counter of a loop that may run many times, or a list that one number is tried by.
fn is_counted_through(f: &Function, loops: &AllLoops, division: Value) -> bool {
    let Some(lp) = loops.around(f.home(division)).next() else { return false };
    let (evolution, x, divisor) = (Evolution::new(f, lp), f.arg(division, 0), f.arg(division, 1));
    let step = match f.op(divisor) {
        Op::Load if lp.is_invariant(f, x) => evolution.pointer_step(f, f.arg(divisor, 0)),
        _ => evolution.step(f, divisor),
    };
    let is_repeated = lp.forest.depth(lp.id) > 1 || !f.is_main();
    // Larger steps would take a line of the cache for each entry.
    let is_dense = step.and_then(|step| step.as_constant()).is_some_and(|step| (1..=6).contains(&step.unsigned_abs()));
    is_dense && is_repeated && !f.hints(lp.header).remainder
}

fn is_set_once(f: &Function, inst: Value) -> bool {
    f.is_main() && f.loops().block_depth(f.home(inst)) == 0
}

/// The addresses of the scalars that may be stored to again and again.
fn restless_globals(module: &Module) -> FxHashSet<Op> {
    let stores = module.functions.iter().flat_map(|f| f.all_insts().map(move |inst| (f, inst)));
    let stores = stores.filter(|&(f, inst)| f.op(inst) == Op::Store && !is_set_once(f, inst));
    stores.map(|(f, store)| f.op(f.arg(store, 1))).collect()
}

/// Whether the divisor is likely to be the same in every call: it comes from one place, which `main` sets outside of loops.
fn is_steady(module: &Module, (calls, restless): (&CallGraph, &FxHashSet<Op>), id: FuncId, divisor: Value) -> bool {
    let is_quiet = |global| !restless.contains(&Op::Global(global));
    let (mut work, mut seen) = (vec![(id, divisor)], FxHashSet::default());
    let (mut globals, mut values) = (FxHashSet::default(), 0);
    while let Some((id, value)) = work.pop() {
        let f = &module[id];
        match (f.op(value), f.args(value).first().map(|&pointer| f.op(pointer))) {
            _ if seen.len() > MAX_ARGUMENTS => return false,
            _ if !seen.insert((id, value)) => {}
            (Op::Param(index), _) => {
                let sites = calls.call_sites(id).iter();
                work.extend(sites.map(|&(caller, call)| (caller, module[caller].arg(call, index as usize))));
            }
            (Op::Load, Some(Op::Global(global))) => _ = globals.insert(global),
            _ if f.block_of(value).is_some() && is_set_once(f, value) => values += 1,
            _ => return false,
        }
    }
    // A value of `main`'s may be the one that it stores in the global.
    values <= 1 && globals.len() <= 1 && globals.into_iter().all(is_quiet)
}

/// The group is a quotient, a remainder or both, of the same operands and in one block.
fn look_up_in_table(f: &mut Function, table: GlobalId, group: &[(Value, Signs)]) {
    let first = group[0].0;
    let (x, divisor, head) = (f.arg(first, 0), f.arg(first, 1), f.home(first));
    let tail = f.split_block(first);
    let slow = f.split_edge(head, tail);
    let [look, fill, fast]: [Block; 3] = std::array::from_fn(|_| f.add_block());
    let b = &mut Builder::at_end(f, head);
    let below = b.add_const(divisor, -1);
    let is_in_table = b.cmp_const(Cond::ULt, below, TABLE_ENTRIES);
    f.set_branch(head, is_in_table, look, slow);

    let (table, b) = (f.global(table), &mut Builder::at_end(f, look));
    let entry = b.index(table, divisor, ENTRY_BYTES);
    let seed = b.load(Type::I64, entry);
    let is_filled = b.cmp_const(Cond::Ne, seed, 0);
    f.set_branch(look, is_filled, fast, fill);
    [head, look].into_iter().for_each(|fork| f.hints_mut(fork).odds = Some(99));

    let b = &mut Builder::at_end(f, fill);
    let new_seed = LongReciprocal::emit_seed(b, divisor);
    b.store(new_seed, entry);
    f.set_jump(fill, slow);

    f.set_jump(fast, tail);
    let reciprocal = LongReciprocal::of_positive(&mut Builder::at_end(f, fast), divisor, seed);
    for &(inst, signs) in group {
        let op = f.op(inst);
        let result = reciprocal.divide(&mut Builder::at_end(f, fast), op, x, signs);
        f.move_to_end(inst, slow);
        let merged = f.add_phi(tail, Type::I32);
        f.replace_uses(inst, merged);
        f.set_args(merged, &[inst, result]);
    }
}

/// The group is all divisions by one value.
fn look_up_last(f: &mut Function, tables: &mut Tables, group: &[(Value, Signs)]) {
    let (divisor, dominators) = (f.arg(group[0].0, 1), f.dominators());
    let homes = group.iter().map(|&(inst, _)| f.home(inst));
    let head = homes.reduce(|a, b| dominators.common_dominator(a, b)).expect("a division");
    let is_member = |inst: &Value| group.iter().any(|member| member.0 == *inst);
    let first = f.insts(head).find(is_member).unwrap_or(f.terminator(head));

    // The entry starts as that of the divisor zero.
    let zero = f.int(0);
    let parts = LongReciprocal::emit(&mut Builder::before(f, first), zero).parts();
    let bits = parts.map(|part| f.as_const(part).expect("a formula of constants"));
    let words = bits.into_iter().flat_map(|bits| [bits as u32, (bits >> 32) as u32]).take(DIVISOR_OFFSET as usize / 4);
    let init = (0..).zip(words).filter(|&(_, word)| word != 0).collect();
    let entry = tables.add(Global { init, ..Global::zeroed(&format!("{}.reciprocal", f.name), ENTRY_WORDS) });

    let (entry, b) = (f.global(entry), &mut Builder::before(f, first));
    let places = [0, 8, 16, 24].map(|offset| b.offset(entry, offset));
    let key = b.offset(entry, DIVISOR_OFFSET);
    let last = b.load(Type::I32, key);
    let is_same = b.cmp(Cond::Eq, last, divisor);
    let tail = f.split_block(first);
    let fill = f.split_edge(head, tail);
    f.set_branch(head, is_same, tail, fill);
    f.hints_mut(head).odds = Some(99);

    let b = &mut Builder::at_end(f, fill);
    b.store(divisor, key);
    LongReciprocal::emit(b, divisor).parts().into_iter().zip(places).for_each(|(part, place)| _ = b.store(part, place));

    let b = &mut Builder::before(f, first);
    let reciprocal = LongReciprocal::from_parts(std::array::from_fn(|at| b.load(PART_TYPES[at], places[at])));
    for &(inst, signs) in group {
        let (op, x) = (f.op(inst), f.arg(inst, 0));
        let result = reciprocal.divide(&mut Builder::before(f, inst), op, x, signs);
        f.replace(inst, result);
    }
}
