//! Writes what all targets share: the types, node kinds and named constants of the selection graph.

use super::camel_case;
use crate::error::Result;
use crate::lang::Records;
use crate::target::view::all;
use std::fmt::Write;

/// Writes the enums `Type` and `Kind`, and a Rust constant for each `Constant` and each generic instruction.
pub fn generate_nodes(records: &Records) -> Result<String> {
    const DERIVE: &str = "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]";
    let mut out = format!("// Generated from the target description.\n{DERIVE}\npub enum Type {{\n");
    for ty in all(records, "ValueType") {
        put!(out, "    {} = {},", camel_case(ty.name()), ty.int("Number")?);
    }
    put!(out, "}}\n{DERIVE}\npub enum Kind {{");
    for node in all(records, "Node").chain(all(records, "Leaf")) {
        put!(out, "    {},", camel_case(node.name()));
    }
    let kinds = all(records, "Node").chain(all(records, "Leaf"));
    let names: Vec<&str> = kinds.map(|node| node.name()).collect();
    put!(out, "}}\nimpl Kind {{\n    pub fn name(self) -> &'static str {{ {names:?}[self as usize] }}\n}}");
    for constant in all(records, "Constant") {
        put!(out, "pub const {}: i64 = {};", constant.name(), constant.int("Value")?);
    }
    put!(out, "impl Opcode {{");
    for (number, instruction) in all(records, "Instruction").enumerate() {
        put!(out, "    pub const {}: Opcode = Opcode({number});", instruction.name());
    }
    put!(out, "}}");
    Ok(out)
}
