//! Words what the interpreter found, in the source's terms where the module has them.

use sysyc_ir::interp::{Access, Trap, TrapKind};
use sysyc_ir::{Module, Variable, VariableId};

use crate::error::{Error, say};
use crate::pipeline::Compilation;

/// Of a longer chain of calls, only this many are shown from either end.
const CALLS_AT_EACH_END: usize = 6;

/// Only in a module that was made for checking do the accesses stand as the source has them.
pub fn trap(trap: &Trap, module: &Module, is_for_checking: bool, compilation: &Compilation) -> Error {
    let function = source_name(&trap.function);
    if trap.line == 0 || compilation.source().is_none() || matches!(trap.kind, TrapKind::Io(_)) {
        return Error::new(format!("{trap}, in function `{}`", trap.function));
    }
    let described = trap.access.as_ref().filter(|_| is_for_checking).and_then(|access| describe(trap, access, module));
    let (title, mut notes) = described.unwrap_or_else(|| (trap.to_string(), Vec::new()));
    notes.extend(advice(&trap.kind).map(str::to_owned));
    notes.extend(calls(trap, module, compilation.name()));
    show(&format!("error: {title}"), trap.line, &format!(", in function `{function}`"), &notes, compilation);
    Error::Reported
}

fn advice(kind: &TrapKind) -> Option<&'static str> {
    match kind {
        TrapKind::EndOfInput => Some("what such a read gives differs from one SysY library to another"),
        TrapKind::NotANumber(0 | 0xef | 0xfe | 0xff) => {
            Some("the input may have a byte order mark or full-width characters, or be UTF-16; save it as ASCII")
        }
        _ => None,
    }
}

pub fn order_dependence(line: u32, difference: &str, compilation: &Compilation) {
    let notes = [
        format!("with this statement evaluated from right to left, {difference}"),
        "sysyc goes from left to right, but C leaves the order open; give each call a statement of its own".to_owned(),
    ];
    show("warning: the result depends on the order of evaluation", line, "", &notes, compilation);
}

fn show(title: &str, line: u32, context: &str, notes: &[String], compilation: &Compilation) {
    let excerpt = compilation.source().map_or(String::new(), |source| source.excerpt(line));
    let margin = " ".repeat(line.to_string().len());
    let mut text = format!("{title}\n{margin}--> {}:{line}{context}", compilation.name());
    text += &format!("\n{margin} |\n{line} | {excerpt}\n{margin} |");
    for note in notes {
        text += &format!("\n{margin} = note: {note}");
    }
    say(text);
}

/// A copy of a function has suffixes, as in `sum.3.3`.
fn source_name(function: &str) -> &str {
    function.split_once('.').map_or(function, |(name, _)| name)
}

/// The title and the notes for a faulty access, if it is to something that the source names.
fn describe(trap: &Trap, access: &Access, module: &Module) -> Option<(String, Vec<String>)> {
    let global = access.global.map(|global| module[global].name.as_str());
    if let Some(function) = global.and_then(sysyc_front::function_of_result_mark) {
        let note = format!("`{}` reached its end without a `return`", source_name(function));
        return Some((format!("use of the missing return value of `{}`", source_name(function)), vec![note]));
    }
    let variable = |id: VariableId| &module.variables[id.index()];
    let owner = variable(access.owner?);
    let stored = element_name(owner, access.element);
    let written = match access.named.map(variable) {
        Some(named) if named.shape.len() == access.subscripts.len() => subscripted(named, &access.subscripts),
        _ => stored.clone(),
    };
    let mut notes = Vec::new();
    if written != stored || (access.named != access.owner && !access.subscripts.is_empty()) {
        let home = owner.function.as_ref().filter(|_| access.named != access.owner);
        let home = home.map_or(String::new(), |function| format!(" of `{}`", source_name(function)));
        notes.push(format!("here `{written}` is `{stored}`{home}"));
    }
    let mut declared = format!("`{}` is declared on line {}", owner.declaration(), owner.line);
    let title = match trap.kind {
        TrapKind::OutOfBounds { index, length } => {
            if length > 0 {
                let (first, last) = (element_name(owner, 0), element_name(owner, length as i64 - 1));
                declared += &format!(", and runs from `{first}` to `{last}`");
            }
            format!("out-of-bounds access to `{written}`, element {index} of an array of {length}")
        }
        _ => format!("{trap}: `{written}`"),
    };
    notes.push(declared);
    Some((title, notes))
}

fn subscripted(variable: &Variable, subscripts: &[i64]) -> String {
    subscripts.iter().fold(variable.name.clone(), |name, subscript| format!("{name}[{subscript}]"))
}

/// How the source would name the element at this distance from the variable's start.
fn element_name(variable: &Variable, mut element: i64) -> String {
    let mut subscripts = vec![0; variable.shape.len()];
    for dimension in (1..subscripts.len()).rev() {
        let length = i64::from(variable.shape[dimension]).max(1);
        (element, subscripts[dimension]) = (element.div_euclid(length), element.rem_euclid(length));
    }
    if let Some(first) = subscripts.first_mut() {
        *first = element;
    }
    subscripted(variable, &subscripts)
}

/// One note for each call that led to the trap. A recursion through one call takes one note.
fn calls(trap: &Trap, module: &Module, file: &str) -> Vec<String> {
    let runs: Vec<_> = trap.callers.chunk_by(|a, b| a == b).collect();
    let hidden = CALLS_AT_EACH_END..runs.len().saturating_sub(CALLS_AT_EACH_END);
    let mut notes = Vec::new();
    for (position, run) in runs.iter().enumerate() {
        if !hidden.contains(&position) {
            let (function, line) = run[0];
            let times = if run.len() > 1 { format!(", {} times", run.len()) } else { String::new() };
            notes.push(format!("called from `{}` at {file}:{line}{times}", source_name(&module[function].name)));
        } else if position == hidden.start {
            notes.push(format!("... and {} more", runs[hidden.clone()].iter().map(|run| run.len()).sum::<usize>()));
        }
    }
    notes
}
