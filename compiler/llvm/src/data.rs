//! Writes the globals and the format strings.

use sysyc_ir::{Global, Module, StringId, Type};

use crate::names::Symbols;
use crate::syntax::{array_type, constant, quoted, type_name};

/// A longer run of zeros is not spelled out.
const LONGEST_ZEROS: u32 = 64;

/// A global with more dimensions is written flat, since every element repeats the types around it.
const MOST_DIMENSIONS: usize = 32;

/// The words that are not zero, as in [`Global::init`].
type Words<'a> = &'a [(u32, u32)];

pub fn string_name(id: StringId) -> String {
    format!("@.format.{}", id.0)
}

pub fn write(module: &Module, symbols: &Symbols, out: &mut String) {
    if !module.globals.is_empty() || !module.strings.is_empty() {
        out.push('\n');
    }
    let variables = module.static_variables();
    for (global, name) in module.globals.iter().zip(&symbols.globals) {
        let variable = variables.get(global.name.as_str()).map(|id| &module.variables[id.index()]);
        let element = variable.map_or(Type::I32, |variable| variable.element);
        let flat = [global.words];
        let shape = variable.map(|variable| &variable.shape[..]).filter(|shape| fits(global, shape)).unwrap_or(&flat);
        let row = shape.last().copied().unwrap_or(1);
        let spelled_out = global.init.chunk_by(|a, b| a.0 / row == b.0 / row).count() * row as usize;
        let longest = shape.iter().copied().max().unwrap_or(0) as usize;
        let is_sparse = spelled_out.max(longest) > LONGEST_ZEROS as usize * (global.init.len() + 1);
        let value = match is_sparse && !global.init.is_empty() {
            true => in_runs(element, global),
            false => nested(element, shape, 0, &global.init),
        };
        put!(out, "{name} = internal {} {value}, align 4", if global.constant { "constant" } else { "global" });
    }
    for (index, bytes) in (0..).zip(&module.strings) {
        let (name, text) = (string_name(StringId(index)), quoted(&[bytes, &[0][..]].concat()));
        put!(out, "{name} = private constant [{} x i8] c{text}", bytes.len() + 1);
    }
}

fn fits(global: &Global, shape: &[u32]) -> bool {
    shape.len() <= MOST_DIMENSIONS && words_in(shape) == global.words
}

/// The front end has seen to it that no later dimensions multiply to too many.
pub fn words_in(shape: &[u32]) -> u32 {
    shape.iter().rev().product()
}

/// The type and the value of the part that starts at word `start`, and holds `words`.
fn nested(element: Type, shape: &[u32], start: u32, mut words: Words) -> String {
    let Some((&length, row)) = shape.split_first() else {
        return format!("{} {}", type_name(element), constant(element, words.first().map_or(0, |word| word.1.into())));
    };
    if words.is_empty() {
        return format!("{} zeroinitializer", array_type(element, shape));
    }
    let stride = words_in(row);
    let mut parts = Vec::new();
    for start in (0..length).map(|index| start + index * stride) {
        let (own, later) = words.split_at(words.partition_point(|word| word.0 < start + stride));
        parts.push(nested(element, row, start, own));
        words = later;
    }
    format!("{} [{}]", array_type(element, shape), parts.join(", "))
}

/// A packed structure, in which arrays of values take turns with arrays of zeros.
fn in_runs(element: Type, global: &Global) -> String {
    let mut parts: Vec<(u32, u32, Words)> = Vec::new();
    let mut end = 0;
    for run in global.init.chunk_by(|a, b| b.0 - a.0 <= LONGEST_ZEROS) {
        parts.push((end, run[0].0, &[]));
        end = run[run.len() - 1].0 + 1;
        parts.push((run[0].0, end, run));
    }
    parts.push((end, global.words, &[]));
    parts.retain(|&(start, end, _)| start < end);
    let types: Vec<_> = parts.iter().map(|&(start, end, _)| array_type(element, &[end - start])).collect();
    let values: Vec<_> = parts.iter().map(|&(start, end, run)| nested(element, &[end - start], start, run)).collect();
    format!("<{{ {} }}> <{{ {} }}>", types.join(", "), values.join(", "))
}
