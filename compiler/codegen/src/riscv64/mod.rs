//! The RV64GC target. Most of it is in the `.td` files beside this one.

#[cfg(test)]
mod example;
mod expand;
mod generated;
mod immediates;

use crate::backend::Backend;

pub static BACKEND: Backend = Backend {
    name: "riscv64",
    machine: generated::MACHINE,
    description: &generated::DESCRIPTION,
    matcher: generated::MATCHER,
    expander: expand::expand,
    evaluator: expand::evaluate,
    thread_runtime: None,
};
