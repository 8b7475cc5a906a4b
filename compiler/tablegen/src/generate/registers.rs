//! Writes the registers, and the `DESCRIPTION` that ties together the conventions and the pipeline model.

use super::{flags, members, numbers, option, references, register_lists};
use crate::error::Result;
use crate::lang::Records;
use crate::target::view::{View, all, only};
use std::fmt::Write;

/// A set of registers is one 128-bit word.
const MAX_REGISTERS: usize = 128;

pub fn write(records: &Records, out: &mut String) -> Result<()> {
    let registers: Vec<View> = all(records, "Register").collect();
    if let Some(extra) = registers.get(MAX_REGISTERS) {
        return Err(extra.error(format!("a target may have at most {MAX_REGISTERS} registers")));
    }
    put!(out, "pub mod reg {{\n    use super::Reg;");
    for (number, register) in registers.iter().enumerate() {
        put!(out, "    pub const {}: Reg = Reg::physical({number});", register.name());
    }
    put!(out, "}}\npub static DESCRIPTION: Description = Description {{\n    registers: &[");
    for register in registers {
        let (names, bank) = (register.texts("AsmNames")?, register.link("Bank")?.name());
        put!(
            out,
            "        RegisterInfo {{ names: &{names:?}, bank: Bank::{bank}, {}}},",
            numbers(register, &["Dwarf"])?
        );
    }
    put!(out, "    ],\n    instructions: INSTRUCTIONS,");
    write_target(only(records, "Target")?, out)?;
    write_convention(only(records, "CallingConvention")?, out)?;
    put!(out, "    core: CORE,");
    write_flag_tables(records, out)?;
    put!(out, "    storages: &[");
    for access in all(records, "StorageAccess") {
        let (storage, moves) = (access.link("Storage")?.name(), references("op", access, &["Copy", "Load", "Store"])?);
        put!(out, "        StorageAccess {{ storage: Storage::{storage}, {moves}}},");
    }
    put!(out, "    ],\n}};");
    Ok(())
}

fn write_target(target: View, out: &mut String) -> Result<()> {
    put!(out, "    {}", references("reg", target, &["StackPointer", "Link", "Scratch", "Zero"])?);
    put!(out, "    flags: {},", option("reg", target.optional("Flags")));
    put!(out, "    {}", register_lists(target, &["IntOrder", "FloatOrder"])?);
    put!(out, "    {}", references("op", target, &["Jump", "FarJump", "Call", "TailCall", "Ret", "AddOffset"])?);
    put!(out, "    {}", numbers(target, &["NearFrameBytes", "SmallDataBytes", "SmallDataBias", "SmallDataAlignment"])?);
    let text = |field: &str| Ok(format!("{:?}", target.text(field)?));
    put!(out, "    {}", members(&["SmallDataSection", "Comment", "Preamble"], text)?);
    Ok(())
}

fn write_flag_tables(records: &Records, out: &mut String) -> Result<()> {
    put!(out, "    flag_forms: &[");
    for form in all(records, "FlagForm") {
        put!(out, "        FlagForm {{ {}}},", references("op", form, &["Plain", "Setting", "Compare"])?);
    }
    put!(out, "    ],\n    zero_tests: &[");
    for test in all(records, "ZeroTest") {
        let conditions = numbers(test, &["AfterCompare", "AfterArithmetic"])?;
        put!(out, "        ZeroTest {{ {}{conditions}}},", references("op", test, &["Compare"])?);
    }
    put!(out, "    ],");
    Ok(())
}

fn write_convention(convention: View, out: &mut String) -> Result<()> {
    let lists = register_lists(convention, &["IntArguments", "FloatArguments", "CalleeSaved"])?;
    let switches = flags(convention, &["FloatsOverflowToInts", "VariadicFloatsInInts"])?;
    let saves = references("op", convention, &["SaveFloat", "RestoreFloat"])?;
    put!(out, "    convention: Convention {{ {lists}{saves}{switches}}},");
    Ok(())
}
