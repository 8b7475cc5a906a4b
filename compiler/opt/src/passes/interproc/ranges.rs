//! Carries value ranges across calls and through globals, and leaves them on the parameters, calls and loads that they
//! reach, where `value_ranges` finds them. Each array keeps the range of its contents, by which it may be narrowed.
//!
//! All that is passed to one parameter, returned by one function or stored in one global flows into one *cell*. Cells
//! start empty, and each function is analysed again until the cells that it reads stop growing.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use sysyc_ir::{Callee, FuncId, Function, Global, GlobalId, Lib, Module, Op, Type, Value};

use crate::Context;
use crate::algebra::Interval;
use crate::analysis::{Effects, Memory, Ranges, base_of, widened};
use crate::loops::monotone_counters;

/// After so many looks at a function, what still grows in it is unknown; after twice as many, all that it reads is.
const PATIENCE: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Param(FuncId, u32),
    Result(FuncId),
    Content(GlobalId),
}

type Cells = FxHashMap<Place, Interval>;

pub fn run(module: &mut Module, _: &mut Context) -> bool {
    if module.main().is_none() {
        return false;
    }
    let effects = Effects::new(module);
    let order: Vec<FuncId> = effects.calls.bottom_up().rev().collect();
    let sources: Vec<FxHashMap<Value, Place>> = order.iter().map(|&id| sources(&module[id], id)).collect();
    let mut readers = FxHashMap::<Place, BTreeSet<usize>>::default();
    for (rank, read) in sources.iter().enumerate() {
        read.values().for_each(|&place| _ = readers.entry(place).or_default().insert(rank));
    }
    let initial: Cells = module.global_ids().map(|id| (Place::Content(id), initial_range(&module[id]))).collect();
    let (mut cells, mut looks, mut outputs) =
        (initial.clone(), vec![0; order.len()], vec![Cells::default(); order.len()]);
    let mut pending: BTreeSet<usize> = (0..order.len()).collect();
    while let Some(rank) = pending.pop_first() {
        let (f, unknown) = (&module[order[rank]], Interval::full(Type::I32));
        looks[rank] += 1;
        let input = |value| {
            sources[rank]
                .get(&value)
                .filter(|_| looks[rank] < 2 * PATIENCE)
                .map(|place| *cells.get(place).unwrap_or(&Interval::EMPTY))
        };
        let ranges = Ranges::new(f, &monotone_counters(f), input);
        outputs[rank] = flows(f, &Memory::new(f, order[rank], &effects, &module.globals), &ranges);
        for (&place, &range) in outputs[rank].iter().filter(|(place, _)| readers.contains_key(place)) {
            let old = *cells.get(&place).unwrap_or(&Interval::EMPTY);
            let new = match looks[rank] {
                _ if old.union(range) == old => continue,
                1 => old.union(range),
                ..PATIENCE => widened(old, old.union(range)).intersection(unknown),
                _ => unknown,
            };
            cells.insert(place, new);
            pending.extend(readers[&place].iter().filter(|&&reader| looks[reader] < 2 * PATIENCE));
        }
    }
    // What flows in under the widened ranges is all that can, and is often less.
    let mut cells = initial;
    outputs.iter().flatten().for_each(|(&place, &range)| join(&mut cells, place, range));
    let mut changed = false;
    for (&id, read) in order.iter().zip(&sources) {
        for (&value, place) in read {
            let range = cells.get(place).and_then(|range| range.as_known());
            changed |= module[id].known_range(value) != range;
            module[id].set_known_range(value, range);
        }
    }
    for id in module.global_ids() {
        let global = &mut module.globals[id.index()];
        let range = cells[&Place::Content(id)].as_known().filter(|_| global.words > 1);
        changed |= std::mem::replace(&mut global.range, range) != range;
    }
    changed
}

fn join(cells: &mut Cells, place: Place, range: Interval) {
    cells.entry(place).and_modify(|old| *old = old.union(range)).or_insert(range);
}

fn initial_range(global: &Global) -> Interval {
    let zero = (global.init.len() < global.words as usize).then_some(0);
    let words = global.init.iter().map(|word| i64::from(word.1 as i32)).chain(zero);
    words.fold(Interval::EMPTY, |range, word| range.union(Interval::new(word, word)))
}

/// The ints of a function that come out of a cell.
fn sources(f: &Function, id: FuncId) -> FxHashMap<Value, Place> {
    let place = |value: Value| match f.op(value) {
        Op::Param(index) => Some(Place::Param(id, index)),
        Op::Call(Callee::Func(callee)) => Some(Place::Result(callee)),
        Op::Load => match f.op(base_of(f, f.arg(value, 0))) {
            Op::Global(global) => Some(Place::Content(global)),
            _ => None,
        },
        _ => None,
    };
    let ints = f.params().iter().copied().chain(f.all_insts()).filter(|&value| f.ty(value) == Type::I32);
    ints.filter_map(|value| Some((value, place(value)?))).collect()
}

/// What the function puts into cells.
fn flows(f: &Function, memory: &Memory, ranges: &Ranges) -> Cells {
    let (mut cells, unknown) = (Cells::default(), Interval::full(Type::I32));
    for inst in f.all_insts() {
        let range = |value| if f.ty(value) == Type::I32 { ranges.at(f, value, f.home(inst)) } else { unknown };
        let mut write = |pointer, range| {
            memory.globals_behind(f, pointer).for_each(|id| join(&mut cells, Place::Content(id), range))
        };
        match (f.op(inst), f.args(inst)) {
            (Op::Store, &[value, pointer]) => write(pointer, range(value).intersection(as_subscript(f, memory, inst))),
            (Op::Call(Callee::Lib(Lib::Undefine)), _) => {}
            (Op::Call(Callee::Lib(Lib::Memset)), &[pointer, byte, _]) if f.as_const(byte) == Some(0) => {
                write(pointer, range(byte))
            }
            (Op::Call(callee @ Callee::Lib(_)), args) => {
                memory
                    .effects
                    .of_callee(callee)
                    .writes
                    .params
                    .iter()
                    .for_each(|&index| write(args[index as usize], unknown));
            }
            (Op::Call(Callee::Func(callee)), args) => {
                (0..).zip(args).for_each(|(index, &arg)| join(&mut cells, Place::Param(callee, index), range(arg)))
            }
            (Op::Return, &[value]) => join(&mut cells, Place::Result(memory.id), range(value)),
            _ => {}
        }
    }
    cells
}

/// What a store stores may also be the subscript of an array in an access that is sure to be made with it.
fn as_subscript(f: &Function, memory: &Memory, store: Value) -> Interval {
    /// How many users of the value are looked at, and how many instructions around the store.
    const WINDOW: usize = 16;
    let (value, block, dominators) = (f.arg(store, 0), f.home(store), f.dominators());
    let before = || std::iter::successors(f.prev(store), |&inst| f.prev(inst)).take(WINDOW);
    // A call might not return.
    let after = || {
        std::iter::successors(Some(store), |&inst| f.next(inst)).take(WINDOW).take_while(|&it| f.callee(it).is_none())
    };
    let is_sure = |access: Value| match f.home(access) {
        home if home == block => before().chain(after()).any(|inst| inst == access),
        home => dominators.dominates(home, block),
    };
    let bounds = |pointer: Value| {
        let words = memory.object_words(f, f.as_binary(pointer, Op::Index(4))?.0)?;
        let is_made = f.users(pointer).take(WINDOW).any(|user| f.access(user).is_some() && is_sure(user));
        is_made.then(|| Interval::new(0, i64::from(words) - 1))
    };
    f.users(value).take(WINDOW).filter_map(bounds).fold(Interval::full(Type::I32), Interval::intersection)
}
