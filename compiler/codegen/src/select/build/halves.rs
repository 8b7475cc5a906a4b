//! Loads a vector in two halves, where a load into a vector register keeps the vector unit from issuing.
//!
//! The high half goes through an integer register, whose load issues beside the arithmetic. The vector unit then
//! loses half the time, at the price of two more instructions. This is how ncnn's kernels for the Cortex-A53 load.
//!
//! ```text
//! v = load 16 bytes      =>      v = load 8 bytes;  x = load the next 8;  insert x into v
//! ```

use super::Builder;
use crate::description::Storage;
use crate::mir::Memory;
use crate::select::graph::{Kind, NodeId, Type};
use sysyc_ir::{self as ir, Op, Value};

/// With less arithmetic for each load, the vector unit is not what the loop waits for.
const MIN_OPERATIONS_PER_LOAD: usize = 4;

impl Builder<'_> {
    pub(super) fn should_load_halves(&self, block: ir::Block) -> bool {
        let f = self.f;
        let blocks_unit = self
            .target
            .storages
            .iter()
            .any(|it| it.storage == Storage::Vector && self.target.info(it.load).sched.also_busy > 0);
        if !blocks_unit || f.loops().innermost(block).is_none() {
            return false;
        }
        let vectors = || f.body(block).filter(|&inst| f.ty(inst).is_vector());
        let loads = vectors().filter(|&inst| f.op(inst) == Op::Load).count();
        vectors().count() - loads >= MIN_OPERATIONS_PER_LOAD * loads
    }

    pub(super) fn load_halves(&mut self, ty: Type, pointer: Value, memory: Memory) -> NodeId {
        const HALF: i64 = 8;
        let (base, offset) = self.f.as_binary_const(pointer, Op::PtrAdd).unwrap_or((pointer, 0));
        let (start, base, offset) = (self.node(pointer), self.node(base), self.constant(Type::I64, offset + HALF));
        let middle = self.place(Kind::Add, Type::I64, &[base, offset]);
        let high = self.access(Kind::Load, Type::I64, &[middle], memory.advanced(HALF));
        let low = self.access(Kind::Load, Type::I64, &[start], memory);
        self.place(Kind::Halves, ty, &[low, high])
    }
}
