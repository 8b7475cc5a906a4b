//! Writes the opcodes and one table row for each: its operands for the verifier, its syntax for the printer, and its
//! costs for the scheduler.

use super::model::sched;
use super::{flags, members, numbers, option, register_lists};
use crate::error::Result;
use crate::lang::Records;
use crate::target::instruction::{Instruction, Piece};
use crate::target::operand::{OperandKind, Range};
use crate::target::view::{View, all};
use std::fmt::Write;

const PROPERTIES: &[&str] =
    &["isTerminator", "isCommutable", "isCall", "mayLoad", "mayStore", "isRematerializable", "isPseudo", "isVariadic"];
const RELATIVES: &[&str] = &["Inverse", "PairForm", "PreIndexForm", "PostIndexForm"];

pub fn write(records: &Records, out: &mut String) -> Result<()> {
    put!(out, "pub mod op {{\n    use super::Opcode;");
    for (number, instruction) in all(records, "Instruction").enumerate() {
        put!(out, "    pub const {}: Opcode = Opcode({number});", instruction.name());
    }
    put!(out, "}}");
    for immediate in all(records, "Immediate") {
        write_immediate(immediate, out)?;
    }
    for kind in all(records, "OperandKind").filter_map(OperandKind::of) {
        put!(out, "static OPERAND_{}: OperandKind = OperandKind::{};", kind.record().name(), operand_kind(kind)?);
    }
    put!(out, "static INSTRUCTIONS: &[InstructionInfo] = &[");
    for record in all(records, "Instruction") {
        write_instruction(&Instruction::of(record)?, out)?;
    }
    put!(out, "];");
    Ok(())
}

fn write_immediate(immediate: View, out: &mut String) -> Result<()> {
    let Range { min, max, step, predicate } = Range::of(immediate)?;
    let mut test = format!("({min}..={max}).contains(&imm)");
    if step > 1 {
        test += &format!(" && imm % {step} == 0");
    }
    if !predicate.is_empty() {
        test += &format!(" && {{ {predicate} }}");
    }
    put!(out, "fn is_{}(imm: i64) -> bool {{ {test} }} // {}", immediate.name(), immediate.origin());
    Ok(())
}

fn operand_kind(kind: OperandKind) -> Result<String> {
    Ok(match kind {
        OperandKind::Register(class) => {
            let (storage, view) = (class.link("Storage")?.name(), numbers(class, &["View"])?);
            format!("Register {{ storage: Storage::{storage}, {view}{}}}", flags(class, &["TakesZero", "TakesSlot"])?)
        }
        OperandKind::Immediate(immediate) => {
            let print = match immediate.text("Printer")? {
                "" => "None".to_owned(),
                code => format!("Some(|imm| {{ {code} }}.to_string())"),
            };
            let is_condition = flags(immediate, &["isCondition"])?;
            format!("Immediate {{ accepts: is_{}, print: {print}, {is_condition}}}", immediate.name())
        }
        OperandKind::Leaf(leaf) => {
            format!("Leaf {{ accepts: |operand| matches!(operand, Operand::{}(..)) }}", leaf.text("Variant")?)
        }
    })
}

fn write_instruction(instruction: &Instruction, out: &mut String) -> Result<()> {
    let record = instruction.record;
    let operands: Vec<_> =
        instruction.operands.iter().map(|(_, kind)| format!("&OPERAND_{}", kind.record().name())).collect();
    let pieces = instruction.syntax()?.into_iter().map(|piece| match piece {
        Piece::Text(text) => format!("Piece::Text({text:?})"),
        Piece::Operand(index) => format!("Piece::Operand({index})"),
    });
    put!(out, "    InstructionInfo {{ // {}", record.origin());
    put!(
        out,
        "        name: {:?}, outputs: {}, operands: &[{}],",
        record.name(),
        instruction.outputs,
        operands.join(", ")
    );
    put!(out, "        syntax: &[{}],", pieces.collect::<Vec<_>>().join(", "));
    put!(out, "        {}{}", register_lists(record, &["Uses", "Defs"])?, flags(record, PROPERTIES)?);
    put!(out, "        {}", members(&["Tied", "Late"], |field| Ok(format!("{:?}", instruction.named_input(field)?)))?);
    put!(out, "        {}", members(RELATIVES, |field| Ok(option("op", instruction.relative(field)?)))?);
    put!(out, "        {}", numbers(record, &["Size", "Reach", "AccessBytes", "Increments"])?);
    put!(out, "        sched: {},\n    }},", sched(record.link("Sched")?)?);
    Ok(())
}
