//! The AArch64 target. Most of it is in the `.td` files beside this one.

mod expand;
mod flags;
mod immediates;

generated_module!("aarch64.rs", use super::immediates::*;);

pub static BACKEND: crate::Backend = crate::Backend {
    name: "aarch64",
    machine: sysyc_ir::Machine::VECTOR_DUAL_CORE,
    description: &generated::DESCRIPTION,
    expander: expand::expand,
    peephole: Some(flags::reuse_flags),
    thread_runtime: Some(include_str!("../../../../runtime/threads-aarch64.s")),
};
