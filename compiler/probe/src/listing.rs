//! Assembly text, read only far enough to know each line's function and source line.
//!
//! Which bytes a line becomes is left to the assembler: a label is put before each line of code, and found again in
//! the executable's symbols. So pseudo-instructions, macros and the linker's relaxation need no special case.

use std::collections::HashSet;

/// The labels that mark lines are this and the line's index.
pub(crate) const MARK: &str = "sysyc.line.";

/// Directives that put bytes into the code.
const CODE_DIRECTIVES: [&str; 9] = [".inst", ".insn", ".word", ".long", ".4byte", ".half", ".rept", ".irp", ".irpc"];

pub struct Line {
    pub text: String,
    /// An index into [`Listing::functions`].
    pub function: Option<usize>,
    /// From the last `.loc` directive in the function.
    pub source_line: Option<u32>,
    pub is_code: bool,
}

pub struct Listing {
    pub lines: Vec<Line>,
    pub functions: Vec<String>,
}

impl Listing {
    pub fn new(assembly: &str) -> Self {
        let function_names = function_names(assembly);
        let mut listing = Self { lines: Vec::new(), functions: Vec::new() };
        let (mut in_text, mut macro_depth, mut source_line) = (true, 0_u32, None);
        for text in assembly.lines() {
            let (labels, words) = split(text);
            if let Some(name) = labels.iter().find(|&label| in_text && function_names.contains(label)) {
                listing.functions.push(plain_name(name).to_owned());
                source_line = None;
            }
            let (operation, first) = (words.first().copied().unwrap_or(""), words.get(1).copied().unwrap_or(""));
            let is_instruction = operation.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
            // A label in a macro's body would be defined many times.
            let is_code = macro_depth == 0 && (is_instruction || in_text && CODE_DIRECTIVES.contains(&operation));
            match operation {
                ".text" | ".popsection" | ".previous" => in_text = true,
                ".data" | ".bss" => in_text = false,
                ".section" | ".pushsection" => in_text = first.trim_start_matches('"').starts_with(".text"),
                ".macro" | ".rept" | ".irp" | ".irpc" => macro_depth += 1,
                ".endm" | ".endr" => macro_depth = macro_depth.saturating_sub(1),
                ".loc" => source_line = words.get(2).and_then(|line| line.parse().ok()).filter(|&line| line > 0),
                _ => {}
            }
            let function = listing.functions.len().checked_sub(1);
            listing.lines.push(Line { text: text.to_owned(), function, source_line, is_code });
        }
        listing
    }

    /// The text to assemble: the same lines, with a label on each that is code.
    pub fn marked(&self) -> String {
        let mut text = String::new();
        for (index, line) in self.lines.iter().enumerate() {
            if line.is_code {
                text += &format!("{MARK}{index}: ");
            }
            text += &line.text;
            text.push('\n');
        }
        text
    }

    pub fn function_of(&self, line: usize) -> &str {
        self.lines[line].function.map_or("(no function)", |function| &self.functions[function])
    }
}

/// A line's labels, and the words that follow them.
fn split(line: &str) -> (Vec<&str>, Vec<&str>) {
    let mut labels = Vec::new();
    let mut rest = line.trim_start();
    let in_name = |c: char| c.is_alphanumeric() || "_.$".contains(c);
    while let Some((label, after)) = rest.split_once(':').filter(|(label, _)| label.trim_end().chars().all(in_name)) {
        labels.push(label.trim_end());
        rest = after.trim_start();
    }
    let words = rest.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
    (labels, words.take(3).collect())
}

/// Not every compiler declares its functions, so whatever is exported or called counts as one too.
fn function_names(assembly: &str) -> HashSet<&str> {
    let named = |line| match split(line).1[..] {
        [".type", name, kind] if kind.ends_with("function") => Some(name),
        ["jal", "ra" | "x1", name] => Some(name),
        [".globl" | ".global" | "bl" | "call" | "tail" | "jal", name, ..] => Some(name.trim_end_matches("@plt")),
        _ => None,
    };
    assembly.lines().filter_map(named).collect()
}

/// `_Z4fibsi`, as C++ spells a function, is `fibs`.
fn plain_name(symbol: &str) -> &str {
    let demangled = || {
        let rest = symbol.strip_prefix("_Z")?.trim_start_matches('L');
        let (length, name) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        name.get(..length.parse().ok()?)
    };
    demangled().unwrap_or(symbol)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lines_that_become_code_once_are_marked() {
        let text =
            ".macro twice\n nop\n.endm\n# note: no code\n_Z1fi: .loc 1 7\nagain: bl _Z1fi\n twice\n.data\n.word 1\n";
        let listing = Listing::new(text);
        let marked: Vec<_> = listing.marked().lines().filter(|line| line.starts_with(MARK)).map(String::from).collect();
        assert_eq!(marked, ["sysyc.line.5: again: bl _Z1fi", "sysyc.line.6:  twice"]);
        assert_eq!((listing.function_of(6), listing.lines[6].source_line), ("f", Some(7)));
    }
}
