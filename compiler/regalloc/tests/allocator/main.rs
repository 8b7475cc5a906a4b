//! Tests of the allocator on code for a made-up machine.

mod builder;
mod checker;
mod large;
mod random;
mod sketch;
mod spilling;
mod steps;
mod strategies;
