//! The text form, the verifier, the interpreter and the graph analyses.

mod graphs;
mod running;
mod text;

/// A file in the first version of the text form, which every release must read.
const VERSION_1: &str = include_str!("version1.ir");

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
