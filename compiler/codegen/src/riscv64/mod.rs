//! The RV64GC target. Most of it is in the `.td` files beside this one.

#[cfg(test)]
mod example;
mod expand;

generated_module!("riscv64.rs", use super::expand::low_part;);

pub static BACKEND: crate::Backend = crate::Backend {
    name: "riscv64",
    machine: sysyc_ir::Machine::SCALAR_SINGLE_CORE,
    description: &generated::DESCRIPTION,
    expander: expand::expand,
    evaluator: expand::evaluate,
    thread_runtime: None,
};
