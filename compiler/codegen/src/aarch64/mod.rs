//! The AArch64 target. Most of it is in the `.td` files beside this one.

mod expand;
mod immediates;

generated_module!("aarch64.rs", use super::immediates::*;);

pub static BACKEND: crate::Backend = crate::Backend {
    name: "aarch64",
    machine: sysyc_ir::Machine::VECTOR_DUAL_CORE,
    description: &generated::DESCRIPTION,
    expander: expand::expand,
    thread_runtime: Some(include_str!("../../../../runtime/threads-aarch64.s")),
};
