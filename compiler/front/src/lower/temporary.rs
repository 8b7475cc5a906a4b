//! Finds room for the intermediate values of tensor expressions.
//!
//! A small temporary is a stack slot. A large one could overflow the stack, so it is a global that only its function
//! uses, or, where that function can be entered again, a block from `malloc`. A temporary is released within the
//! expression that made it, so its making dominates its release, and a later one of its size can take its room.

use rustc_hash::FxHashMap;
use sysyc_ir::{Global, Lib, Value};

use super::Lowering;
use crate::limits::STORAGE_LIMIT;
use crate::number::Scalar;

/// The most elements that one temporary on the stack may have.
const LARGEST_ON_STACK: u32 = 1024;

/// The most elements that all of a function's temporaries on the stack may have.
const STACK_BUDGET: u32 = 16 * LARGEST_ON_STACK;

#[derive(Clone, Copy)]
pub(super) struct Temporary {
    pub address: Value,
    element: Scalar,
    length: u32,
    on_heap: bool,
}

#[derive(Default)]
pub(super) struct Temporaries {
    /// The released slots and globals, by element type and length.
    free: FxHashMap<(Scalar, u32), Vec<Value>>,
    stack_words: u32,
}

impl Lowering<'_> {
    pub(super) fn temporary(&mut self, element: Scalar, length: u32) -> Temporary {
        let reused = self.temporaries.free.get_mut(&(element, length)).and_then(Vec::pop);
        let fixed = reused.or_else(|| self.slot_for(length)).or_else(|| self.global_for(length));
        let address = fixed.unwrap_or_else(|| {
            let bytes = self.byte_count(length);
            self.builder().call_lib(Lib::Malloc, &[bytes])
        });
        Temporary { address, element, length, on_heap: fixed.is_none() }
    }

    pub(super) fn release(&mut self, temporary: Temporary) {
        if temporary.on_heap {
            self.builder().call_lib(Lib::Free, &[temporary.address]);
        } else {
            self.temporaries.free.entry((temporary.element, temporary.length)).or_default().push(temporary.address);
        }
    }

    fn slot_for(&mut self, length: u32) -> Option<Value> {
        (length <= LARGEST_ON_STACK && self.temporaries.stack_words + length <= STACK_BUDGET).then(|| {
            self.temporaries.stack_words += length;
            self.f.add_slot(length)
        })
    }

    fn global_for(&mut self, length: u32) -> Option<Value> {
        if self.source.recursive {
            return None;
        }
        self.hidden_global(Global::zeroed(&format!("{}.temporary", self.source.name), length))
    }

    /// Adds a global that the source does not declare. Such ones never take the globals past half of their limit.
    pub(super) fn hidden_global(&mut self, global: Global) -> Option<Value> {
        let words = *self.global_words + u64::from(global.words);
        (words * u64::from(Scalar::BYTES) <= STORAGE_LIMIT / 2).then(|| {
            *self.global_words = words;
            let global = self.module.add_global(global);
            self.f.global(global)
        })
    }
}
