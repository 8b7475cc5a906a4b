//! Gives vector code over bytes and halfwords 16 or 8 lanes. The vectorizer has left adjacent stores of four lanes each.
//! Two or four of them become one, and so do the operations that feed them, as in Larsen and Amarasinghe's SLP.
//!
//! ```text
//! store_8x4(load_u8x4(a) + 1, b)
//! store_8x4(load_u8x4(a + 4) + 1, b + 4)      =>      store_8x8(packed.add.16(load_u8x8(a), 1), b)
//! ```

mod pack;

use rustc_hash::FxHashSet;
use sysyc_ir::{Block, Builder, Callee, Function, LANES, Lib, NarrowAccess, Op, Value};

use self::pack::Packer;
use crate::Context;
use crate::analysis::{Memory, true_byte_distance};

/// How many stores further on the next of a group is looked for.
const REACH: usize = 16;

pub fn run(f: &mut Function, memory: &Memory, cx: &mut Context) -> bool {
    let groups: Vec<Vec<Value>> = f.blocks().flat_map(|block| groups_in(f, memory, block)).collect();
    if groups.is_empty() {
        return false;
    }
    let grouped: FxHashSet<Value> = groups.iter().flatten().copied().collect();
    let is_root = |inst: &Value| !f.ty(*inst).is_vector() && !grouped.contains(inst) && f.op(*inst) != Op::Phi;
    let mut wide: Vec<Value> = f.all_insts().filter(is_root).flat_map(|inst| f.args(inst)).copied().collect();
    // A trial shows what else must be computed in four lanes.
    wide.extend(join_stores(&mut f.clone(), memory, &groups, with_operands(f, wide.clone())));
    join_stores(f, memory, &groups, with_operands(f, wide));
    for group in groups {
        cx.applied(f.line(group[0]), format!("stores {} narrow lanes at a time", LANES * group.len()));
        group.into_iter().for_each(|store| f.remove(store));
    }
    true
}

/// Adds one store for each group, and returns the vectors that had to be narrowed. Those that are `wide` stay in four
/// lanes anyway, so to compute them again in narrow ones would be waste.
fn join_stores(f: &mut Function, memory: &Memory, groups: &[Vec<Value>], wide: FxHashSet<Value>) -> Vec<Value> {
    let mut packer = Packer::new(f, memory, wide);
    for group in groups {
        let (first, last) = (group[0], group[group.len() - 1]);
        let bytes = vector_access(f, first).expect("a narrow store").format.bytes() as usize * LANES * group.len();
        let values: Vec<Value> = group.iter().map(|&store| f.arg(store, 0)).collect();
        let (packed, pointer) = (packer.pack(f, &values, last), f.arg(first, 1));
        Builder::before(f, last).call_lib(if bytes == 16 { Lib::Store8x16 } else { Lib::Store8x8 }, &[packed, pointer]);
    }
    packer.finish(f)
}

/// A load or store of four narrow elements.
fn vector_access(f: &Function, inst: Value) -> Option<NarrowAccess> {
    let Some(Callee::Lib(lib)) = f.callee(inst) else { return None };
    lib.narrow_access().filter(|access| access.elements == LANES)
}

fn pointer_of(f: &Function, access: Value) -> Value {
    f.arg(access, f.args(access).len() - 1)
}

/// Whether `next` is of the same kind as `access`, and its elements follow right after.
fn continues(f: &Function, access: Value, next: Value) -> bool {
    let bytes = vector_access(f, access).map(|it| i64::from(it.format.bytes()) * LANES as i64);
    let distance = || true_byte_distance(f, pointer_of(f, next), pointer_of(f, access));
    bytes.is_some() && f.op(access) == f.op(next) && distance() == bytes
}

/// The instructions of a block that lie after `first` and before `last`.
fn between(f: &Function, first: Value, last: Value) -> impl Iterator<Item = Value> {
    std::iter::successors(f.next(first), |&inst| f.next(inst)).take_while(move |&inst| inst != last)
}

/// Runs of two or four stores to rising addresses, which fill at most one vector, and may all wait for the last.
fn groups_in(f: &Function, memory: &Memory, block: Block) -> Vec<Vec<Value>> {
    let stores: Vec<Value> = f.insts(block).filter(|&it| vector_access(f, it).is_some_and(|it| it.is_store)).collect();
    let (mut groups, mut taken) = (Vec::new(), FxHashSet::default());
    for (at, &first) in stores.iter().enumerate() {
        let root = memory.root(f, pointer_of(f, first));
        let touches = |inst| memory.may_read(f, inst, root) || memory.may_write(f, inst, root);
        let mut group = vec![first];
        for &next in stores[at + 1..].iter().take(REACH).filter(|_| !taken.contains(&first)) {
            let last = group[group.len() - 1];
            if continues(f, last, next) && !between(f, last, next).any(touches) {
                group.push(next);
            }
        }
        let most = if f.callee(first) == Some(Callee::Lib(Lib::Store8x4)) && group.len() >= 4 { 4 } else { 2 };
        if group.len() >= most && !group[..most].iter().any(|store| taken.contains(store)) {
            group.truncate(most);
            taken.extend(group.iter().copied());
            groups.push(group);
        }
    }
    groups
}

/// The vectors among these values, and all vectors that they are computed from.
fn with_operands(f: &Function, mut work: Vec<Value>) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    while let Some(value) = work.pop() {
        if f.ty(value).is_vector() && found.insert(value) {
            work.extend(f.args(value));
        }
    }
    found
}
