//! Shows machine IR to people. Nothing reads this text back.

use super::{Function, Inst, Memory, Operand, Reg};
use crate::description::Description;
use crate::symbols::Symbols;
use std::fmt::Write;

pub fn print(function: &Function, target: &Description, symbols: &Symbols, out: &mut String) {
    for (text, line) in lines(function, target, symbols) {
        match line {
            0 => put!(out, "{text}"),
            _ => put!(out, "{text:<52} ; line {line}"),
        }
    }
}

/// Each line of the text, with the [`Inst::line`] of its instruction, or 0.
pub fn lines(function: &Function, target: &Description, symbols: &Symbols) -> Vec<(String, u32)> {
    let mut lines = vec![(format!("function {} {{", symbols.label(function.symbol)), 0)];
    for &id in &function.layout {
        let block = &function.blocks[id];
        let successors: String = block.successors.iter().map(|successor| format!(" b{successor}")).collect();
        let arrow = if successors.is_empty() { "" } else { " ->" };
        lines.push((format!("b{id}: (frequency {:.2}){arrow}{successors}", block.frequency), 0));
        for inst in &block.insts {
            lines.push((format!("    {}", instruction(inst, &block.successors, target, symbols)), inst.line));
        }
    }
    lines.push(("}".to_owned(), 0));
    lines
}

fn instruction(inst: &Inst, successors: &[usize], target: &Description, symbols: &Symbols) -> String {
    let name = |reg: Reg| match reg.is_virtual() {
        true => format!("%{}", reg.virtual_index()),
        false => target.register(reg).names[0].to_owned(),
    };
    let show = |operand: &Operand| match *operand {
        Operand::FixedUse(reg, at) | Operand::FixedDef(reg, at) if reg != at => format!("{}@{}", name(reg), name(at)),
        Operand::Reg(reg) | Operand::Def(reg) | Operand::FixedUse(reg, _) | Operand::FixedDef(reg, _) => name(reg),
        Operand::Imm(value) => value.to_string(),
        Operand::Target(index) => format!("b{}", successors[index as usize]),
        Operand::Symbol(symbol) => symbols.label(symbol).to_owned(),
        Operand::Slot(slot) => format!("{slot:?}").to_lowercase(),
        Operand::FrameGrowth(bytes) => format!("frame({bytes:+})"),
    };
    let list = |outputs: bool| {
        let operands = inst.operands.iter().filter(|operand| operand.defined().is_some() == outputs);
        operands.map(show).collect::<Vec<_>>().join(", ")
    };
    let (outputs, inputs) = (list(true), list(false));
    let equals = if outputs.is_empty() { "" } else { " = " };
    let Memory { pointer, offset, stride, .. } = inst.memory;
    let stream = stride.map(|stride| format!(" (p{pointer}{offset:+}, stride {stride})")).unwrap_or_default();
    format!("{outputs}{equals}{} {inputs}{stream}", target.info(inst.opcode).name).trim_end().to_owned()
}
