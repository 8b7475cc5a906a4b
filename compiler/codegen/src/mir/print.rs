//! Shows machine IR to people. Nothing reads this text back.

use super::{Function, Inst, Operand, Reg};
use crate::description::Description;
use crate::symbols::Symbols;
use std::fmt::Write;

pub fn print(function: &Function, target: &Description, symbols: &Symbols, out: &mut String) {
    put!(out, "function {} {{", symbols.label(function.symbol));
    for &id in &function.layout {
        let block = &function.blocks[id];
        let successors: String = block.successors.iter().map(|successor| format!(" b{successor}")).collect();
        let arrow = if successors.is_empty() { "" } else { " ->" };
        put!(out, "b{id}: (frequency {:.2}){arrow}{successors}", block.frequency);
        for inst in &block.insts {
            let text = instruction(inst, &block.successors, target, symbols);
            match inst.line {
                0 => put!(out, "    {text}"),
                line => put!(out, "    {text:<48} ; line {line}"),
            }
        }
    }
    put!(out, "}}");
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
    format!("{outputs}{equals}{} {inputs}", target.info(inst.opcode).name).trim_end().to_owned()
}
