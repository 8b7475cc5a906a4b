//! Moves an array into a field of an array of records. Each of its pointers then points to the start of a record, so the
//! fields share their address arithmetic, and each access adds the field's offset.
//!
//! ```text
//! a + 4 * i      =>      records + record_bytes * i + offset
//! ```

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use sysyc_ir::{Builder, Callee, Function, GlobalId, LANES, Lib, Module, Narrow, Op, Type, Value};

use super::array::Array;
use crate::analysis::subscripts;
use crate::edit::{pack, unpack};

/// Real addresses lie below two to this power, even when they are multiplied by four.
const ADDRESS_BITS: u32 = 50;

#[derive(Clone, Copy)]
pub struct Field {
    pub record_bytes: u32,
    pub offset: u32,
    pub narrow: Option<Narrow>,
    /// The records have no other field, so neighbouring elements are still adjacent.
    pub is_alone: bool,
    /// A small number that no other array has.
    pub number: usize,
}

pub fn rewrite(module: &mut Module, array: &Array, field: Field, new_globals: &BTreeMap<GlobalId, GlobalId>) {
    // Steps come first, since an access looks at the step before it.
    let (steps, others): (Vec<_>, Vec<_>) =
        array.sites.iter().partition(|&&(id, inst)| module[id].ty(inst) == Type::Ptr);
    for &(id, inst) in steps.into_iter().chain(others) {
        let f = &mut module[id];
        let args = f.args(inst).to_vec();
        let b = &mut Builder::before(f, inst);
        match b.f.op(inst) {
            Op::Index(stride) => b.f.rewrite(inst, Op::Index(stride / 4 * field.record_bytes), &args),
            Op::PtrAdd => {
                let elements = b.ashr_const(args[1], 2);
                let bytes = b.mul_const(elements, field.record_bytes.into());
                b.f.set_arg(inst, 1, bytes);
            }
            Op::Load => {
                let loaded = field.load(b, b.f.ty(inst), args[0]);
                if b.f.callee(loaded).is_some() {
                    b.f.set_known_range(loaded, array.range);
                }
                b.f.replace(inst, loaded);
            }
            Op::Store => {
                field.store(b, args[0], args[1]);
                b.f.remove(inst);
            }
            Op::Bitcast => {
                let address = field.old_address(b, args[0]);
                b.f.replace(inst, address);
            }
            Op::Call(Callee::Lib(Lib::Memset)) => {
                let elements = b.f.as_const(args[2]).expect("it clears a whole global") as u64 / 4;
                let bytes =
                    b.f.constant(Type::I64, (elements * u64::from(field.record_bytes)).next_multiple_of(4) as i64);
                b.f.set_arg(inst, 2, bytes);
            }
            Op::Call(Callee::Lib(Lib::Prefetch | Lib::Touch)) => {}
            // These count in words, and the program is right without them.
            Op::Call(Callee::Lib(Lib::Own | Lib::Undefine)) => b.f.remove(inst),
            op => unreachable!("{op:?} is no site of an array"),
        }
    }
    for &(id, pointer) in &array.pointers {
        if let Op::Global(old) = module[id].op(pointer) {
            let new = module[id].global(new_globals[&old]);
            module[id].replace_uses_where(pointer, new, |_, _| true);
        }
    }
}

impl Field {
    /// The address of this field, some elements on from a record.
    fn place(self, b: &mut Builder, record: Value, elements: usize) -> Value {
        let (start, skipped) = b.f.as_binary_const(record, Op::PtrAdd).unwrap_or((record, 0));
        b.offset(start, skipped.wrapping_add(elements as i64 * i64::from(self.record_bytes) + i64::from(self.offset)))
    }

    /// The format, if one narrow access can move a value of this type.
    fn format_for(self, ty: Type) -> Option<Narrow> {
        self.narrow.filter(|_| ty == Type::I32 || ty.is_vector() && self.is_alone)
    }

    fn load(self, b: &mut Builder, ty: Type, record: Value) -> Value {
        let element = |b: &mut Builder, ty: Type, at: usize| {
            let place = self.place(b, record, at);
            match self.format_for(ty) {
                Some(format) => b.call_lib(format.accesses(ty)[0], &[place]),
                None => b.load(ty, place),
            }
        };
        if ty.bytes() == 4 || self.format_for(ty).is_some() {
            element(b, ty, 0)
        } else if ty.is_vector() {
            let lanes = std::array::from_fn(|lane| element(b, ty.element(), lane));
            pack(b, lanes)
        } else {
            let [low, high] = [0, 1].map(|at| element(b, Type::I32, at));
            let (low, high) = (b.zext(low), b.zext(high));
            let high = b.shl_const(high, 32);
            b.or(low, high)
        }
    }

    fn store(self, b: &mut Builder, value: Value, record: Value) {
        let ty = b.f.ty(value);
        let elements: Vec<Value> = if ty.bytes() == 4 || self.format_for(ty).is_some() {
            vec![value]
        } else if ty.is_vector() {
            (0..LANES).map(|lane| unpack(b, value, lane, ty.element())).collect()
        } else {
            let high = b.lshr_const(value, 32);
            vec![b.trunc(value), b.trunc(high)]
        };
        for (at, element) in elements.into_iter().enumerate() {
            let (place, ty) = (self.place(b, record, at), b.f.ty(element));
            match self.format_for(ty) {
                Some(format) => b.call_lib(format.accesses(ty)[1], &[element, place]),
                None => b.store(element, place),
            };
        }
    }

    /// Run-time checks take pointers for numbers, and count four bytes to an element. They get the address that the element
    /// would have in an array of words, in a stretch of addresses that no other array has.
    fn old_address(self, b: &mut Builder, record: Value) -> Value {
        let address = b.emit(Op::Bitcast, Type::I64, &[record]);
        let elements = match self.record_bytes.is_power_of_two() {
            true => b.ashr_const(address, self.record_bytes.ilog2().into()),
            false => b.binary_const(Op::Div, address, self.record_bytes.into()),
        };
        let bytes = b.shl_const(elements, 2);
        b.add_const(bytes, (self.number as i64 + 1) << ADDRESS_BITS)
    }
}

/// The fields of a record need only one prefetch between them.
pub fn drop_repeated_prefetches(f: &mut Function) {
    let is_hint = |&inst: &Value| matches!(f.callee(inst), Some(Callee::Lib(Lib::Prefetch | Lib::Touch)));
    let place = |inst: Value| {
        let steps: Vec<_> = subscripts(f, f.arg(inst, 0)).collect();
        let base = steps.last().map_or(f.arg(inst, 0), |step| step.array);
        (f.home(inst), base, steps.iter().map(|step| (step.value, step.stride)).collect::<Vec<_>>())
    };
    let mut seen = FxHashSet::default();
    let repeated: Vec<Value> = f.all_insts().filter(is_hint).filter(|&inst| !seen.insert(place(inst))).collect();
    repeated.into_iter().for_each(|inst| f.remove(inst));
}
