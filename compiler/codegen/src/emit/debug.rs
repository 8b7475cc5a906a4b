//! What ties the assembly to the source: comments for `-fverbose-asm`, and for `-g` the line table and the call
//! frame information. It also gathers what `dwarf` needs to know about each function.

use super::dwarf::{self, Emitted};
use super::quote::quoted;
use crate::description::Description;
use crate::mir::{BlockId, Function, Inst, Object, Operand, Slot};
use crate::options::Options;
use crate::symbols::Symbols;
use rustc_hash::FxHashMap;
use std::fmt::Write;
use sysyc_ir::{Module, VariableKind};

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
    module: &'a Module,
    target: &'static Description,
    options: &'a Options,
    source_lines: Vec<&'a str>,
    functions: Vec<Emitted>,
    line: u32,
    in_prologue: bool,
    /// The slots that the prologue has yet to put parameters in.
    unset_parameters: Vec<Object>,
    state: FrameState,
    block_states: Vec<Option<FrameState>>,
}

impl<'a> Debug<'a> {
    pub fn new(module: &'a Module, target: &'static Description, options: &'a Options, out: &mut String) -> Self {
        if options.debug_info {
            put!(out, "\t.file 1 {}\n.Ltext_start:", quoted(options.source.name.as_bytes()));
        }
        let source_lines = if options.verbose_asm { options.source.text.lines().collect() } else { Vec::new() };
        let (functions, unset_parameters, state, block_states) = Default::default();
        Debug {
            module,
            target,
            options,
            source_lines,
            functions,
            line: 0,
            in_prologue: false,
            unset_parameters,
            state,
            block_states,
        }
    }

    pub fn start_function(&mut self, function: &Function, name: &str, label: &str, out: &mut String) {
        self.line = 0;
        if self.options.debug_info {
            self.in_prologue = true;
            self.functions.push(Emitted {
                name: name.to_owned(),
                label: label.to_owned(),
                offsets: FxHashMap::default(),
                runs: Vec::new(),
                end: format!(".Lend{}", self.functions.len()),
            });
            if self.options.debug_locals {
                self.locate_variables(function);
            }
            (self.state, self.block_states) = (FrameState::default(), states_at_entry(function));
            put!(out, "\t.cfi_startproc");
        }
    }

    fn locate_variables(&mut self, function: &Function) {
        let placement = function.frame.placement.as_ref().expect("the frame is laid out");
        let emitted = self.functions.last_mut().expect("a function has started");
        self.unset_parameters.clear();
        for (local, variables) in &function.names.locals {
            for &id in variables {
                emitted.offsets.insert(id, placement.offset(Slot::Local(*local)) - placement.size);
                if self.module.variables[id.index()].kind == VariableKind::Parameter {
                    self.unset_parameters.push(Object::Frame(Slot::Local(*local)));
                }
            }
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
        let builds_frame = || is_save(inst) || self.state.after(inst) != self.state;
        if self.in_prologue && self.line != 0 && self.unset_parameters.is_empty() && !builds_frame() {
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
        if self.options.debug_info || self.options.trace {
            put!(out, "\t.loc 1 {}", inst.line);
        }
        let number = self.functions.len();
        if let Some(function) = self.functions.last_mut().filter(|_| self.options.debug_locals) {
            let label = format!(".Lrun{number}_{}", function.runs.len());
            put!(out, "{label}:");
            function.runs.push((label, inst.line));
        }
    }

    pub fn after(&mut self, inst: &Inst, function: &Function, out: &mut String) {
        if self.options.debug_info {
            self.unset_parameters.retain(|&slot| slot != inst.memory.object);
            if is_save(inst) {
                self.describe_saves(function, |reg| inst.uses().any(|stored| stored == reg), out);
            }
            self.change_state(self.state.after(inst), function, out);
        }
    }

    fn describe_saves(&self, function: &Function, wanted: impl Fn(crate::mir::Reg) -> bool, out: &mut String) {
        for (reg, offset) in function.frame.saved_offsets().filter(|save| wanted(save.0)) {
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

    pub fn finish(&self, symbols: &Symbols, out: &mut String) {
        if self.options.debug_info {
            put!(out, ".Ltext_end:");
            dwarf::write(self.module, symbols, &self.options.source, &self.functions, out);
        }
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
