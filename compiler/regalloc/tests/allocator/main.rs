//! Tests of the allocator on code for a made-up machine.

mod builder;
mod random;
