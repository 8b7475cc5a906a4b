//! The DWARF 4 entries that name a program's functions and variables for a debugger.
//!
//! A global is described wherever it survives. A parameter or a local is described if it has a slot of its own for
//! its whole life, which the front end arranges at `-O0`. An inner block covers the instructions of its source lines.

use super::quote::quoted;
use crate::options::Source;
use crate::symbols::Symbols;
use rustc_hash::FxHashMap;
use std::fmt::Write;
use std::ops::RangeInclusive;
use sysyc_ir::{Entity, Module, Type, Variable, VariableId, VariableKind};

/// What the emitter has seen of a function.
pub struct Emitted {
    pub name: String,
    pub label: String,
    /// Where variables lie, from the stack pointer at entry.
    pub offsets: FxHashMap<VariableId, i64>,
    /// The first label of each run of instructions with one source line, and that line. Only blocks need them.
    pub runs: Vec<(String, u32)>,
    pub end: String,
}

/// The kinds of entry, in the order of [`ABBREVIATIONS`].
#[derive(Clone, Copy)]
enum Entry {
    Unit = 1,
    Procedure,
    Function,
    Block,
    Parameter,
    Stored,
    Constant,
    OptimizedOut,
    BaseType,
    Array,
    Dimension,
    Pointer,
}

/// For each kind: its tag, whether it has children, and its attributes as pairs of a name and a form.
const ABBREVIATIONS: [&str; 12] = [
    // Language, name, directory, first and last address, line table.
    "0x11, 1, 0x13, 0x0b, 0x03, 0x08, 0x1b, 0x08, 0x11, 0x01, 0x12, 0x01, 0x10, 0x17",
    // Name, first and last address, frame base; then the same with a result type.
    "0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0x40, 0x18",
    "0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0x40, 0x18, 0x49, 0x13",
    // Address ranges.
    "0x0b, 1, 0x55, 0x17",
    // Name and type, and then a location, a location, a value, and nothing.
    "0x05, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18",
    "0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18",
    "0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x1c, 0x0a",
    "0x34, 0, 0x03, 0x08, 0x49, 0x13",
    // Name, encoding, size.
    "0x24, 0, 0x03, 0x08, 0x3e, 0x0b, 0x0b, 0x0b",
    // Element type; count; size and target type.
    "0x01, 1, 0x49, 0x13",
    "0x21, 0, 0x37, 0x06",
    "0x0f, 0, 0x0b, 0x0b, 0x49, 0x13",
];

const LANGUAGE_C99: u8 = 0x0c;
const ENCODING_FLOAT: u8 = 0x04;
const ENCODING_SIGNED: u8 = 0x05;
const OP_ADDRESS: u8 = 0x03;
const OP_FRAME_OFFSET: u8 = 0x91;
const OP_STACK_AT_ENTRY: u8 = 0x9c;

#[derive(Clone, PartialEq, Eq, Hash)]
enum SourceType {
    Scalar(Type),
    Array(Type, Vec<u32>),
    Pointer(Box<SourceType>),
}

impl SourceType {
    fn of(variable: &Variable) -> SourceType {
        let shaped = |shape: &[u32]| match shape {
            [] => SourceType::Scalar(variable.element),
            _ => SourceType::Array(variable.element, shape.to_vec()),
        };
        match variable.shape.split_first() {
            Some((_, row)) if variable.kind == VariableKind::Parameter => SourceType::Pointer(Box::new(shaped(row))),
            _ => shaped(&variable.shape),
        }
    }
}

struct Writer<'a> {
    module: &'a Module,
    /// The label of each global, by its name.
    globals: FxHashMap<&'a str, &'a str>,
    /// The types mentioned so far, in the order of their labels.
    types: Vec<SourceType>,
    type_numbers: FxHashMap<SourceType, usize>,
    ranges: String,
    out: &'a mut String,
}

pub fn write(module: &Module, symbols: &Symbols, source: &Source, functions: &[Emitted], out: &mut String) {
    put!(out, "\n\t.section .debug_abbrev,\"\",%progbits\n.Labbreviations:");
    for (number, abbreviation) in (1..).zip(ABBREVIATIONS) {
        put!(out, "\t.byte {number}, {abbreviation}, 0, 0");
    }
    put!(out, "\t.byte 0\n\t.section .debug_line,\"\",%progbits\n.Llines:\n\t.section .debug_info,\"\",%progbits");
    put!(out, ".Lunit:\n\t.4byte .Linfo_end-.Linfo\n.Linfo:\n\t.2byte 4\n\t.4byte .Labbreviations\n\t.byte 8");
    put!(out, "\t.byte {}, {LANGUAGE_C99}\n\t.string {}", Entry::Unit as u8, quoted(source.name.as_bytes()));
    put!(out, "\t.string {}", quoted(source.directory.as_bytes()));
    put!(out, "\t.8byte .Ltext_start, .Ltext_end\n\t.4byte .Llines");

    let globals = module.global_ids().map(|id| (module[id].name.as_str(), symbols.label(symbols.global(id)))).collect();
    let (types, type_numbers, ranges) = Default::default();
    let mut writer = Writer { module, globals, types, type_numbers, ranges, out };
    let mut declared = FxHashMap::<Option<&str>, Vec<VariableId>>::default();
    for (index, variable) in module.variables.iter().enumerate() {
        declared.entry(variable.function.as_deref()).or_default().push(VariableId::new(index));
    }
    for &id in declared.get(&None).into_iter().flatten() {
        writer.variable(id, None);
    }
    let results: FxHashMap<&str, Type> = module.functions.iter().map(|f| (f.name.as_str(), f.ret)).collect();
    for function in functions {
        let variables = declared.get(&Some(&function.name)).map_or(&[][..], Vec::as_slice);
        writer.function(function, results[function.name.as_str()], variables);
    }
    writer.write_types();
    let ranges = writer.ranges;
    put!(out, "\t.byte 0\n.Linfo_end:");
    if !ranges.is_empty() {
        put!(out, "\t.section .debug_ranges,\"\",%progbits\n{}", ranges.trim_end());
    }
}

impl Writer<'_> {
    fn start(&mut self, entry: Entry) {
        put!(self.out, "\t.byte {}", entry as u8);
    }

    fn end_children(&mut self) {
        put!(self.out, "\t.byte 0");
    }

    fn refer_to(&mut self, ty: SourceType) {
        let number = *self.type_numbers.entry(ty.clone()).or_insert_with(|| {
            self.types.push(ty);
            self.types.len() - 1
        });
        put!(self.out, "\t.4byte .Ltype{number}-.Lunit");
    }

    fn function(&mut self, function: &Emitted, result: Type, variables: &[VariableId]) {
        let has_result = matches!(result, Type::I32 | Type::F32);
        self.start(if has_result { Entry::Function } else { Entry::Procedure });
        put!(self.out, "\t.string {}", quoted(function.name.as_bytes()));
        put!(self.out, "\t.8byte {}, {}\n\t.byte 1, {OP_STACK_AT_ENTRY}", function.label, function.end);
        if has_result {
            self.refer_to(SourceType::Scalar(result));
        }
        // Declarations come in order, so a block's variables are interrupted only by those of the blocks inside it.
        // An outer block that declares nothing until later has to be opened first.
        let mut variables = variables.to_vec();
        let block_of = |id: &VariableId| self.module.variables[id.index()].block.clone();
        variables.retain(|id| block_of(id).is_none() || !function.runs.is_empty());
        variables.sort_by_key(|id| block_of(id).map(|lines| (*lines.start(), std::cmp::Reverse(*lines.end()))));
        let mut open: Vec<RangeInclusive<u32>> = Vec::new();
        for id in variables {
            if let Some(block) = self.module.variables[id.index()].block.clone() {
                while open.last().is_some_and(|outer| outer.end() < block.end()) {
                    open.pop();
                    self.end_children();
                }
                if open.last() != Some(&block) {
                    self.block(function, &block);
                    open.push(block);
                }
            }
            self.variable(id, function.offsets.get(&id).copied());
        }
        (0..=open.len()).for_each(|_| self.end_children());
    }

    fn block(&mut self, function: &Emitted, lines: &RangeInclusive<u32>) {
        let label = format!(".Lranges{}", self.ranges.len());
        self.start(Entry::Block);
        put!(self.out, "\t.4byte {label}");
        // With a base of zero, the ranges are plain addresses.
        put!(self.ranges, "{label}:\n\t.8byte -1, 0");
        let mut start = None;
        for (label, line) in function.runs.iter().map(|(label, line)| (label, *line)).chain([(&function.end, 0)]) {
            if lines.contains(&line) {
                start.get_or_insert(label);
            } else if let Some(start) = start.take() {
                put!(self.ranges, "\t.8byte {start}, {label}");
            }
        }
        put!(self.ranges, "\t.8byte 0, 0");
    }

    fn variable(&mut self, id: VariableId, offset: Option<i64>) {
        let variable = &self.module.variables[id.index()];
        let (entry, place) = match (&variable.kind, offset) {
            (VariableKind::Constant(bits), _) => (Entry::Constant, format!("\t.byte 4\n\t.4byte {bits}\n")),
            (VariableKind::Static(global), _) => match self.globals.get(global.as_str()) {
                Some(label) => (Entry::Stored, format!("\t.byte 9, {OP_ADDRESS}\n\t.8byte {label}\n")),
                None => (Entry::OptimizedOut, String::new()),
            },
            (kind, Some(offset)) => {
                let entry = if *kind == VariableKind::Parameter { Entry::Parameter } else { Entry::Stored };
                (entry, format!("\t.byte {}, {OP_FRAME_OFFSET}\n\t.sleb128 {offset}\n", 1 + leb128_bytes(offset)))
            }
            (_, None) => (Entry::OptimizedOut, String::new()),
        };
        self.start(entry);
        put!(self.out, "\t.string {}", quoted(variable.name.as_bytes()));
        self.refer_to(SourceType::of(variable));
        self.out.push_str(&place);
    }

    /// A type may mention another, so the list grows meanwhile.
    fn write_types(&mut self) {
        let mut number = 0;
        while let Some(ty) = self.types.get(number).cloned() {
            put!(self.out, ".Ltype{number}:");
            match ty {
                SourceType::Scalar(scalar) => {
                    let (name, encoding) =
                        if scalar == Type::F32 { ("float", ENCODING_FLOAT) } else { ("int", ENCODING_SIGNED) };
                    self.start(Entry::BaseType);
                    put!(self.out, "\t.string \"{name}\"\n\t.byte {encoding}, 4");
                }
                SourceType::Array(element, shape) => {
                    self.start(Entry::Array);
                    self.refer_to(SourceType::Scalar(element));
                    for length in shape {
                        self.start(Entry::Dimension);
                        put!(self.out, "\t.4byte {length}");
                    }
                    self.end_children();
                }
                SourceType::Pointer(target) => {
                    self.start(Entry::Pointer);
                    put!(self.out, "\t.byte 8");
                    self.refer_to(*target);
                }
            }
            number += 1;
        }
    }
}

/// The length of a signed LEB128 number, which has seven bits to a byte.
fn leb128_bytes(value: i64) -> u32 {
    let significant_bits = 65 - (value ^ (value >> 63)).leading_zeros();
    significant_bits.div_ceil(7)
}
