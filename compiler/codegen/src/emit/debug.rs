//! What ties the assembly to the source: comments for `-fverbose-asm`, and for `-g` the line table, the call frame
//! information and a DWARF 4 entry for each function. Variables are not described.

use super::quoted;
use crate::Options;
use crate::description::Description;
use crate::frame::saved_offsets;
use crate::mir::{BlockId, Function, Inst, Object, Operand};
use std::fmt::Write;

/// What an unwinder needs to know at one point of a function.
#[derive(Clone, Copy, Default, PartialEq)]
struct FrameState {
    bytes: i64,
    /// Whether the saved registers are in their slots.
    saved: bool,
}

impl FrameState {
    fn after(mut self, inst: &Inst) -> FrameState {
        self.saved |= is_save(inst);
        for operand in &inst.operands {
            if let Operand::FrameGrowth(bytes) = operand {
                self.bytes += bytes;
                self.saved &= self.bytes != 0;
            }
        }
        self
    }
}

fn is_save(inst: &Inst) -> bool {
    inst.memory.object == Object::SaveArea && inst.operands[0].used().is_some()
}

pub struct Debug<'a> {
    target: &'static Description,
    options: &'a Options,
    source_lines: Vec<&'a str>,
    /// The name and the label of each function so far.
    functions: Vec<(String, String)>,
    line: u32,
    in_prologue: bool,
    state: FrameState,
    block_states: Vec<Option<FrameState>>,
}

impl<'a> Debug<'a> {
    pub fn new(target: &'static Description, options: &'a Options, out: &mut String) -> Self {
        if options.debug_info {
            put!(out, "\t.file 1 {}\n.Ltext_start:", quoted(options.source.name.as_bytes()));
        }
        let source_lines = if options.verbose_asm { options.source.text.lines().collect() } else { Vec::new() };
        let (functions, block_states) = (Vec::new(), Vec::new());
        let state = FrameState::default();
        Debug { target, options, source_lines, functions, line: 0, in_prologue: false, state, block_states }
    }

    pub fn start_function(&mut self, function: &Function, name: &str, label: &str, out: &mut String) {
        self.line = 0;
        if self.options.debug_info {
            self.in_prologue = true;
            self.functions.push((name.to_owned(), label.to_owned()));
            (self.state, self.block_states) = (FrameState::default(), states_at_entry(function));
            put!(out, "\t.cfi_startproc");
        }
    }

    pub fn end_function(&mut self, out: &mut String) {
        if self.options.debug_info {
            put!(out, "\t.cfi_endproc\n.Lend{}:", self.functions.len() - 1);
        }
    }

    /// The block before it in the text may have torn the frame down, or never set it up.
    pub fn start_block(&mut self, function: &Function, block: BlockId, out: &mut String) {
        if let Some(state) = self.block_states.get(block).copied().flatten() {
            if state.saved && !self.state.saved {
                self.describe_saves(function, |_| true, out);
            }
            self.change_state(state, function, out);
        }
    }

    pub fn before(&mut self, inst: &Inst, out: &mut String) {
        self.start_line(inst, out);
        // gdb takes a function's second row as the end of its prologue, and would otherwise skip the first statement.
        if self.in_prologue && self.line != 0 && !is_save(inst) && self.state.after(inst) == self.state {
            self.in_prologue = false;
            put!(out, "\t.loc 1 {} prologue_end", self.line);
        }
    }

    fn start_line(&mut self, inst: &Inst, out: &mut String) {
        if inst.line == 0 || inst.line == self.line {
            return;
        }
        self.line = inst.line;
        if let Some(text) = self.source_lines.get(inst.line as usize - 1) {
            let text: String = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c }).take(200).collect();
            put!(out, "\t{} line {}: {text}", self.target.comment, inst.line);
        }
        if self.options.debug_info {
            put!(out, "\t.loc 1 {}", inst.line);
        }
    }

    pub fn after(&mut self, inst: &Inst, function: &Function, out: &mut String) {
        if self.options.debug_info {
            if is_save(inst) {
                self.describe_saves(function, |reg| inst.uses().any(|stored| stored == reg), out);
            }
            self.change_state(self.state.after(inst), function, out);
        }
    }

    fn describe_saves(&self, function: &Function, wanted: impl Fn(crate::mir::Reg) -> bool, out: &mut String) {
        for (reg, offset) in saved_offsets(&function.frame).filter(|save| wanted(save.0)) {
            put!(out, "\t.cfi_offset {}, {offset}", self.target.register(reg).dwarf);
        }
    }

    fn change_state(&mut self, state: FrameState, function: &Function, out: &mut String) {
        if self.state.saved && !state.saved {
            function
                .frame
                .saved
                .iter()
                .for_each(|&reg| put!(out, "\t.cfi_restore {}", self.target.register(reg).dwarf));
        }
        if self.state.bytes != state.bytes {
            put!(out, "\t.cfi_def_cfa_offset {}", state.bytes);
        }
        self.state = state;
    }

    pub fn finish(&self, out: &mut String) {
        if !self.options.debug_info {
            return;
        }
        let source = &self.options.source;
        put!(out, ".Ltext_end:\n\n\t.section .debug_abbrev,\"\",%progbits\n.Labbreviations:");
        // The unit: language, name, directory, first and last address, line table. A function: name, first and last.
        put!(out, "\t.byte 1, 0x11, 1, 0x13, 0x0b, 0x03, 0x08, 0x1b, 0x08, 0x11, 0x01, 0x12, 0x01, 0x10, 0x17, 0, 0");
        put!(out, "\t.byte 2, 0x2e, 0, 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0, 0, 0");
        put!(out, "\t.section .debug_line,\"\",%progbits\n.Llines:\n\t.section .debug_info,\"\",%progbits");
        put!(out, "\t.4byte .Linfo_end-.Linfo\n.Linfo:\n\t.2byte 4\n\t.4byte .Labbreviations\n\t.byte 8");
        put!(out, "\t.byte 1, 0x0c\n\t.string {}", quoted(source.name.as_bytes()));
        put!(out, "\t.string {}", quoted(source.directory.as_bytes()));
        put!(out, "\t.8byte .Ltext_start, .Ltext_end\n\t.4byte .Llines");
        for (index, (name, label)) in self.functions.iter().enumerate() {
            put!(out, "\t.byte 2\n\t.string {}\n\t.8byte {label}, .Lend{index}", quoted(name.as_bytes()));
        }
        put!(out, "\t.byte 0\n.Linfo_end:");
    }
}

fn states_at_entry(function: &Function) -> Vec<Option<FrameState>> {
    let mut states = vec![None; function.blocks.len()];
    let mut work = vec![(0, FrameState::default())];
    while let Some((id, state)) = work.pop() {
        if states[id].replace(state).is_none() {
            let block = &function.blocks[id];
            let at_exit = block.insts.iter().fold(state, FrameState::after);
            work.extend(block.successors.iter().map(|&successor| (successor, at_exit)));
        }
    }
    states
}
