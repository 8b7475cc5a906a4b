//! The evaluator's memory. Large globals take room only for the elements that are written, so that a program may
//! declare gigabytes.

use std::collections::HashMap;

use super::{Global, LARGE_ELEMENTS, Value};

/// Large globals have addresses from here up.
const LARGE_START: usize = 1 << 40;

/// An address, with the bounds of the object that it must stay in.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub start: usize,
    pub at: usize,
    pub end: usize,
}

#[derive(Default)]
pub(super) struct Memory {
    /// The small globals, then the locals of each running call. `None` is indeterminate.
    pub stack: Vec<Option<Value>>,
    /// Where each large global ends, and what its elements hold until they are written.
    large: Vec<(usize, Value)>,
    written: HashMap<usize, Value>,
}

impl Memory {
    pub fn push(&mut self, length: usize, content: Option<Value>) -> Pointer {
        let start = self.stack.len();
        self.stack.resize(start + length, content);
        Pointer { start, at: start, end: start + length }
    }

    pub fn add_global(&mut self, global: &Global) -> Pointer {
        let (length, zero) = (global.storage.element_count(), Value::zero(global.storage.scalar));
        let pointer = if length > LARGE_ELEMENTS {
            let start = self.large.last().map_or(LARGE_START, |&(end, _)| end);
            self.large.push((start + length, zero));
            Pointer { start, at: start, end: start + length }
        } else {
            self.push(length, Some(zero))
        };
        global.values.iter().for_each(|&(index, value)| self.set(pointer.start + index, value));
        pointer
    }

    pub fn get(&self, at: usize) -> Option<Value> {
        if at < LARGE_START {
            return self.stack[at];
        }
        let untouched = || self.large.iter().find(|&&(end, _)| at < end).map(|&(_, zero)| zero);
        self.written.get(&at).copied().or_else(untouched)
    }

    pub fn set(&mut self, at: usize, value: Value) {
        if at < LARGE_START {
            self.stack[at] = Some(value);
        } else {
            self.written.insert(at, value);
        }
    }
}
