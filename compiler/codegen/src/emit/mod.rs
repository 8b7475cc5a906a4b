//! Writes assembly for the GNU assembler. All of its syntax but the directives comes from the description.

mod debug;
mod dwarf;
mod globals;
mod quote;

use crate::branches::{Plan, Step};
use crate::data::Data;
use crate::description::{Description, OperandKind, Piece};
use crate::mir::{BlockId, Function, Inst, Operand};
use crate::options::Options;
use crate::symbols::Symbols;
use crate::threads::{self, StackNeeds};
use debug::Debug;
use std::fmt::Write;
use sysyc_ir::Module;

pub struct Emitter<'a> {
    target: &'static Description,
    debug: Debug<'a>,
    out: String,
}

fn block_label(function: &Function, block: BlockId) -> String {
    format!(".L{}_{block}", function.symbol.0)
}

impl<'a> Emitter<'a> {
    pub fn new(module: &'a Module, target: &'static Description, options: &'a Options) -> Self {
        let mut out = format!("\t{}\n\t.text\n", target.preamble);
        Emitter { target, debug: Debug::new(module, target, options, &mut out), out }
    }

    pub fn function(&mut self, function: &Function, plan: &Plan, name: &str, symbols: &Symbols) {
        let label = symbols.label(function.symbol);
        put!(self.out, "\n\t.balign 16");
        if label == "main" {
            put!(self.out, "\t.globl main");
        }
        put!(self.out, "\t.type {label}, %function\n{label}:");
        self.debug.start_function(function, name, label, &mut self.out);
        for (&id, steps) in function.layout.iter().zip(&plan.exits) {
            if plan.starts_loop[id] {
                put!(self.out, "\t.balign {}", self.target.core.loop_alignment);
            }
            if plan.is_target[id] {
                put!(self.out, "{}:", block_label(function, id));
            }
            self.debug.start_block(function, id, &mut self.out);
            let insts = &function.blocks[id].insts;
            insts[..insts.len() - 1].iter().for_each(|inst| self.instruction(inst, "", function, symbols));
            steps.iter().for_each(|step| self.step(step, function, symbols));
        }
        self.debug.end_function(&mut self.out);
        put!(self.out, "\t.size {label}, .-{label}");
        self.jump_tables(function, symbols);
    }

    fn step(&mut self, step: &Step, function: &Function, symbols: &Symbols) {
        match step {
            Step::Plain(inst) => self.instruction(inst, "", function, symbols),
            Step::Branch(inst, block) => self.instruction(inst, &block_label(function, *block), function, symbols),
            Step::Around(skip, jump, block) => {
                self.instruction(skip, "1f", function, symbols);
                self.instruction(jump, &block_label(function, *block), function, symbols);
                put!(self.out, "1:");
            }
        }
    }

    /// `destination` is the label to print for the instruction's target, if it has one.
    fn instruction(&mut self, inst: &Inst, destination: &str, function: &Function, symbols: &Symbols) {
        let info = self.target.info(inst.opcode);
        assert!(!info.is_pseudo, "{} was not expanded", info.name);
        self.debug.before(inst, &mut self.out);
        let out = &mut self.out;
        out.push('\t');
        for piece in info.syntax {
            let index = match *piece {
                Piece::Text(text) => {
                    out.push_str(text);
                    continue;
                }
                Piece::Operand(index) => index,
            };
            match (inst.operands[index], info.operands[index]) {
                (Operand::Reg(reg) | Operand::Def(reg), OperandKind::Register { view, .. }) => {
                    out.push_str(self.target.register(reg).names[*view]);
                }
                (Operand::Imm(value), OperandKind::Immediate { accepts, print, .. }) if accepts(value) => {
                    out.push_str(&print.map_or_else(|| value.to_string(), |print| print(value)));
                }
                (Operand::Symbol(symbol), _) => out.push_str(symbols.label(symbol)),
                (Operand::Target(_), _) => out.push_str(destination),
                (operand, _) => panic!("{} cannot take {operand:?}", info.name),
            }
        }
        out.push('\n');
        self.debug.after(inst, function, out);
    }

    /// Tables hold addresses, which the loader relocates in a position-independent program.
    fn jump_tables(&mut self, function: &Function, symbols: &Symbols) {
        let mut done = Vec::new();
        for block in function.layout.iter().map(|&id| &function.blocks[id]) {
            let Some(table) = block.table.as_ref().filter(|table| !done.contains(&table.label)) else { continue };
            done.push(table.label);
            put!(self.out, "\t.section .data.rel.ro,\"aw\"\n\t.balign 8\n{}:", symbols.label(table.label));
            for &entry in &table.entries {
                put!(self.out, "\t.quad {}", block_label(function, block.successors[entry]));
            }
            put!(self.out, "\t.text");
        }
    }

    pub fn finish(mut self, module: &Module, data: &Data, symbols: &Symbols, needs: &StackNeeds) -> String {
        self.debug.finish(symbols, &mut self.out);
        threads::write(module, symbols, needs, &mut self.out);
        globals::write(module, data, symbols, self.target, &mut self.out);
        put!(self.out, "\n\t.section .note.GNU-stack,\"\",%progbits");
        self.out
    }
}
