//! Holds the lowered program to what the rest of the compiler has memory for, and to what a linker can address.

use sysyc_ir::{Function, Module};

use crate::diagnostic::Diagnostic;
use crate::limits::{LARGEST_FUNCTION_WEIGHT, MAX_CODE_SIZE, STORAGE_LIMIT};
use crate::number::Scalar;
use crate::source::Span;
use crate::typed::{Meaning, Program, Storage, element_count};

/// Generous bounds on what shares the reach of an address with the globals: the static libraries, the machine code for
/// one unit of size, and the gap before an array, which is at most a page.
const LIBRARY_BYTES: u64 = 8 << 20;
const BYTES_PER_UNIT: u64 = 32;
const PAGE_BYTES: u64 = 4096;

/// A unit of size is a value, a block, or an operand of a call or a phi.
#[derive(Default)]
pub(super) struct CodeSize {
    finished: usize,
    largest: usize,
    /// Those of the function at hand.
    operands: usize,
}

impl CodeSize {
    pub fn add_operands(&mut self, count: usize) {
        self.operands += count;
    }

    /// Whether the finished functions and this one are past the limit.
    pub fn is_too_large_with(&self, f: &Function) -> bool {
        let own = f.arena_size() + self.operands;
        self.finished + own + (LARGEST_FUNCTION_WEIGHT - 1) * self.largest.max(own) > MAX_CODE_SIZE
    }

    pub fn finish(&mut self, f: &Function) {
        let own = f.arena_size() + std::mem::take(&mut self.operands);
        (self.finished, self.largest) = (self.finished + own, self.largest.max(own));
    }

    /// On RISC-V an address reaches 2 GiB, and a static libc refers to the very end of the data.
    pub fn is_within_reach(&self, module: &Module) -> bool {
        let with_gap = |bytes: u64| bytes + if bytes < PAGE_BYTES { 16 } else { PAGE_BYTES };
        let globals: u64 =
            module.globals.iter().map(|it| with_gap(u64::from(it.words) * u64::from(Scalar::BYTES))).sum();
        let strings: u64 = module.strings.iter().map(|string| string.len() as u64).sum();
        globals + strings + BYTES_PER_UNIT * self.finished as u64 + LIBRARY_BYTES < STORAGE_LIMIT
    }
}

pub(super) fn too_much_code(span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("the code passes the limit of {MAX_CODE_SIZE} operations here"))
        .help(format!("those of the largest function count {LARGEST_FUNCTION_WEIGHT} times, so it helps to split that"))
}

pub(super) fn largest_global(program: &Program) -> Option<Span> {
    let names = program.names.iter().chain(program.functions.iter().flat_map(|function| &function.names));
    let globals = names.filter(|name| matches!(name.meaning, Meaning::Stored(Storage::Global(_))));
    globals.max_by_key(|name| element_count(&name.shape)).map(|name| name.span)
}

pub(super) fn out_of_reach(largest_global: Span) -> Diagnostic {
    let limit = STORAGE_LIMIT >> 30;
    let message = format!("the globals, the code and the library together are too large: the limit is {limit} GiB");
    Diagnostic::error(largest_global, message).help("leave at least 10 MiB for the code and the library")
}
