//! The file that a shadowed program shares with us. It is named by the program's one argument, and mapped into its
//! memory, so it is up to date however the program ends.
//!
//! It is all 64-bit words: a page that starts with `struct record` of `support.c`, then two sets of counters.

use crate::image::PAGE;

/// The words of `struct record`.
#[derive(Clone, Copy)]
pub enum Field {
    Counters,
    CounterBytes,
    SpoiltRegisters,
    FirstSpoiltCall,
    LastSpoiltCall,
    WasTimed,
    HadThreads,
    HadUntraceableThread,
    ViolationCount,
    Violations,
}

pub const HEADER_WORDS: usize = PAGE as usize / 8;

/// The file before a run.
pub fn new(fields: &[(Field, u64)]) -> Vec<u8> {
    let mut bytes = vec![0; PAGE as usize];
    for &(field, value) in fields {
        bytes[8 * field as usize..][..8].copy_from_slice(&value.to_le_bytes());
    }
    bytes
}

/// The word with this index, or zero past the end.
pub fn word(record: &[u8], index: usize) -> u64 {
    record.get(8 * index..).and_then(|rest| rest.first_chunk()).map_or(0, |&bytes| u64::from_le_bytes(bytes))
}
