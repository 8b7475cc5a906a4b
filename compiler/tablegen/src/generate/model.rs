//! Writes the model of the processor: `CORE` for the back end, and `MACHINE` with its prices for the optimizer.

use super::{flags, numbers};
use crate::error::Result;
use crate::lang::Records;
use crate::target::view::{View, all, only};
use std::fmt::Write;

/// The fields of `Processor` that both get, and those that only `CORE` does.
#[rustfmt::skip]
const SHARED_NUMBERS: &[&str] = &[
    "IssueWidth", "MispredictCost", "L1Bytes", "L1Ways", "L2Bytes", "LineBytes", "L2Cost", "MemoryCost", "LineCost",
    "MissesInFlight", "PrefetchedStreams", "PrefetchStrideLines", "PageBytes", "FirstTouchCost", "TargetHistory",
];
#[rustfmt::skip]
const CORE_NUMBERS: &[&str] = &[
    "Window", "IntQueue", "MemoryQueue", "FloatQueue", "WriteBackCost", "LoopAlignment", "L1iBytes", "L1iWays",
    "L2Ways", "MicroTlbPages", "TlbPages", "TlbMissCost", "BranchCounters", "BranchHistory",
];

const ABILITY_NUMBERS: &[&str] = &["IntRegisters", "FloatRegisters", "MaxOffset"];
const ABILITY_FLAGS: &[&str] =
    &["Vectors", "Select", "BitCounting", "IndexedAddressing", "PostIncrement", "WideningMultiply", "Prefetch"];

pub fn write(records: &Records, out: &mut String) -> Result<()> {
    let (processor, abilities) = (only(records, "Processor")?, only(records, "Abilities")?);
    let shared = numbers(processor, SHARED_NUMBERS)? + &flags(processor, &["InOrder"])?;

    let units: Vec<&str> = all(records, "Unit").map(View::name).collect();
    put!(out, "const CORE: Core = Core {{\n    units: &{units:?},\n    classes: &[");
    for class in all(records, "Sched") {
        put!(out, "        ({:?}, {}),", class.name(), sched(class)?);
    }
    put!(out, "    ],\n    {shared}\n    {}\n}};", numbers(processor, CORE_NUMBERS)?);

    let call = abilities.link("Call")?;
    put!(out, "pub const MACHINE: sysyc_ir::Machine = sysyc_ir::Machine {{\n    {shared}");
    put!(out, "    {}{}", numbers(abilities, ABILITY_NUMBERS)?, flags(abilities, ABILITY_FLAGS)?);
    put!(out, "    {}call_cost: {}, prices,\n}};", numbers(processor, &["Cores"])?, latency(call)?);
    write_prices(records, call, out)
}

/// The Rust for a scheduling class.
pub fn sched(class: View) -> Result<String> {
    let (unit, also) = (unit_number(class, "Unit")?, unit_number(class, "AlsoBlocks")?);
    let figures = numbers(class, &["Latency", "Busy", "LateBy", "EarlyBy", "SoonerBy", "AlsoBusy"])?
        + &flags(class, &["isPlain"])?;
    Ok(format!("Sched {{ unit: {unit}, also_blocks: {also}, {figures}}}"))
}

fn unit_number(class: View, field: &str) -> Result<usize> {
    let unit = class.link(field)?;
    all(class.records, "Unit")
        .position(|known| known == unit)
        .ok_or_else(|| class.error(format!("`{field}` is not a unit")))
}

fn write_prices(records: &Records, otherwise: View, out: &mut String) -> Result<()> {
    put!(out, "#[allow(unreachable_patterns)] // The first price that fits counts.");
    put!(out, "fn prices(op: sysyc_ir::Op, ty: sysyc_ir::Type) -> sysyc_ir::Cost {{");
    put!(out, "    use sysyc_ir::{{Cost, Op, Type}};\n    match (op, ty) {{");
    for price in all(records, "Price") {
        // Braces match a variant with or without a payload.
        let operations: Vec<_> = price.texts("Operations")?.iter().map(|name| format!("Op::{name} {{ .. }}")).collect();
        let types: Vec<_> = price.texts("Types")?.iter().map(|name| format!("Type::{name}")).collect();
        let types = if types.is_empty() { "_".to_owned() } else { types.join(" | ") };
        put!(out, "        ({}, {types}) => {}, // {}", operations.join(" | "), cost(price)?, price.origin());
    }
    put!(out, "        _ => {},\n    }}\n}}", cost(otherwise)?);
    Ok(())
}

fn cost(price: View) -> Result<String> {
    let slots = total(price, "Chain", "Busy")? + total(price, "Beside", "Busy")?;
    Ok(format!("Cost {{ latency: {}, slots: {slots} }}", latency(price)?))
}

fn latency(price: View) -> Result<i64> {
    total(price, "Chain", "Latency")
}

/// The sum of one figure of the scheduling classes of a list of instructions.
fn total(price: View, list: &str, figure: &str) -> Result<i64> {
    let add = |sum: i64, instruction: View| Ok(sum.saturating_add(instruction.link("Sched")?.int(figure)?));
    price.links(list)?.into_iter().try_fold(0, add)
}
