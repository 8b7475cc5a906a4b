//! Scalar replacement of aggregates: splits a small local array into scalars, if every subscript is a constant and it is passed to no function.
//!
//! ```text
//! int a[2];  a[0] = x;  a[1] = y;  use a[0] + a[1]      =>      use x + y
//! ```

use std::collections::BTreeMap;

use sysyc_ir::{Builder, Callee, Function, Lib, Op, SlotId, Table, Type, Value};

use crate::Context;
use crate::edit::Variable;

const MAX_WORDS: u32 = 64;
/// Bounds the words split in one run times the blocks that each may be searched through.
const BUDGET: usize = 4_000_000;

pub fn run(f: &mut Function, _: &mut Context) -> bool {
    let is_small = |slot: SlotId| f.slot_words()[slot.index()] <= MAX_WORDS;
    let slots: Vec<Value> = f.used_slots().filter(|&(slot, _)| is_small(slot)).map(|(_, address)| address).collect();
    let mut words: BTreeMap<(Value, i64), Vec<Value>> = BTreeMap::new();
    for slot in slots {
        let Some(found) = constant_accesses(f, slot).filter(|_| words.len() * f.block_limit() < BUDGET) else {
            continue;
        };
        let Some(ty) = element_type(f, &found) else { continue };
        for (inst, offset) in found {
            let stores = if f.callee(inst).is_some() { zero_by_stores(f, inst, ty) } else { vec![inst] };
            for (store, word) in stores.into_iter().zip(offset / 4..) {
                words.entry((slot, word)).or_default().push(store);
            }
        }
    }
    let mut position = Table::<Value, usize>::default();
    f.all_insts().filter(|_| !words.is_empty()).enumerate().for_each(|(at, inst)| position[inst] = at);
    for accesses in words.values_mut() {
        accesses.sort_by_key(|&inst| position[inst]);
        let ty = f.access(accesses[0]).map_or(Type::I32, |(_, ty)| ty);
        Variable::new(ty).replace_accesses(f, accesses);
    }
    !words.is_empty()
}

/// Each load, store and clearing of the slot, with its offset in bytes.
fn constant_accesses(f: &Function, slot: Value) -> Option<Vec<(Value, i64)>> {
    let mut found = Vec::new();
    let mut work = vec![(slot, 0i64)];
    while let Some((pointer, offset)) = work.pop() {
        for user in f.users(pointer) {
            let constant = |at: usize| f.as_const(f.arg(user, at));
            match f.op(user) {
                Op::Index(stride) => work.push((user, offset.checked_add(constant(1)? * i64::from(stride))?)),
                Op::PtrAdd => work.push((user, offset.checked_add(constant(1)?)?)),
                Op::Load | Op::Store if offset % 4 == 0 => found.push((user, offset)),
                Op::Call(Callee::Lib(Lib::Memset)) if constant(1)? == 0 && constant(2)? <= (4 * MAX_WORDS).into() => {
                    found.push((user, offset));
                }
                _ => return None,
            }
        }
    }
    Some(found)
}

/// The one scalar type of all loads and stores.
fn element_type(f: &Function, accesses: &[(Value, i64)]) -> Option<Type> {
    let mut types = accesses.iter().filter_map(|&(inst, _)| f.access(inst)).map(|(_, ty)| ty);
    let first = types.next().unwrap_or(Type::I32);
    (first.bytes() == 4 && types.all(|ty| ty == first)).then_some(first)
}

fn zero_by_stores(f: &mut Function, memset: Value, ty: Type) -> Vec<Value> {
    let (start, words) = (f.arg(memset, 0), f.as_const(f.arg(memset, 2)).unwrap_or(0) / 4);
    let zero = f.constant(ty, 0);
    let b = &mut Builder::before(f, memset);
    let mut store = |word| {
        let pointer = b.offset(start, 4 * word);
        b.store(zero, pointer)
    };
    let stores = (0..words).map(&mut store).collect();
    f.remove(memset);
    stores
}
