//! `--emit=html`: one self-contained page with the source, the IR after each pass, the allocation and the assembly.
//!
//! This gathers the texts, each row with its source line. `page.js` compares and shows them.

use std::collections::HashMap;

use serde::Serialize;

use crate::error::Result;
use crate::markup::escape;
use crate::pipeline::{Compilation, allocation_table};

/// How the directives and labels start that only `-g` adds.
const DEBUG_ONLY: [&str; 4] = [".file", ".cfi_", ".Ltext_", ".Lend"];

/// A line of text, and the source line that it came from, or 0.
type Row = (String, u32);

#[derive(Serialize)]
struct Stage {
    name: &'static str,
    title: String,
    /// Whether to mark the changes since the stage before.
    compare: bool,
    pieces: Vec<usize>,
}

#[derive(Default, Serialize)]
struct Data {
    source: Vec<String>,
    /// Each distinct paragraph once: most passes leave most functions alone.
    pieces: Vec<Vec<Row>>,
    stages: Vec<Stage>,
    assembly: Vec<Row>,
    #[serde(skip)]
    known_pieces: HashMap<String, usize>,
}

impl Data {
    fn add_stage(&mut self, name: &'static str, title: String, compare: bool, text: &str) {
        let paragraphs = text.split("\n\n").map(|paragraph| paragraph.trim_matches('\n'));
        let pieces =
            paragraphs.filter(|paragraph| !paragraph.is_empty()).map(|paragraph| self.piece(paragraph)).collect();
        // A pass may change nothing that the text shows.
        if self.stages.last().is_none_or(|last| last.pieces != pieces) {
            self.stages.push(Stage { name, title, compare, pieces });
        }
    }

    fn piece(&mut self, paragraph: &str) -> usize {
        *self.known_pieces.entry(paragraph.to_owned()).or_insert_with(|| {
            self.pieces.push(paragraph.lines().map(annotated_row).collect());
            self.pieces.len() - 1
        })
    }
}

/// An instruction ends with `!LINE` in the IR, and with `; line LINE` in machine IR.
fn annotated_row(text: &str) -> Row {
    let split = text.rsplit_once(" !").or_else(|| text.rsplit_once("; line "));
    let split = split.and_then(|(code, line)| Some((code.trim_end().to_owned(), line.parse().ok()?)));
    split.unwrap_or_else(|| (text.to_owned(), 0))
}

/// Assembly made with `-g`, less its debugging directives: each `.loc` gives the line of the instructions after it.
fn assembly_rows(assembly: &str) -> Vec<Row> {
    let (mut line, mut in_debug_section) = (0, false);
    let mut rows = Vec::new();
    for text in assembly.lines() {
        let mut words = text.split_whitespace();
        let first = words.next().unwrap_or(".");
        if [".section", ".text", ".data", ".bss"].contains(&first) {
            in_debug_section = text.contains(".debug_");
        }
        match first {
            ".loc" => line = words.nth(1).and_then(|number| number.parse().ok()).unwrap_or(0),
            _ if in_debug_section || DEBUG_ONLY.iter().any(|prefix| first.starts_with(prefix)) => {}
            _ if first.starts_with('.') || first.ends_with(':') => {
                line = if first == ".size" { 0 } else { line };
                rows.push((text.to_owned(), 0));
            }
            _ => rows.push((text.to_owned(), line)),
        }
    }
    rows
}

pub fn page(compilation: &mut Compilation) -> Result<String> {
    let source = compilation.source_text().unwrap_or_default().lines().map(str::to_owned).collect();
    let mut data = Data { source, ..Data::default() };
    let mut module = compilation.translate()?;
    data.add_stage("front end", "IR from the front end".to_owned(), false, &module.to_string());
    compilation.optimize(&mut module, &mut |step, module| {
        if step.changed {
            data.add_stage(
                step.name,
                format!("IR after {} (pass {})", step.name, step.position),
                true,
                &module.to_string(),
            );
        }
    })?;
    let output = compilation.generate(module, |options| (options.keep_mir, options.debug_info) = (true, true))?;
    data.add_stage("selection", "Machine instructions".to_owned(), false, &output.mir_before_allocation);
    let allocation = allocation_table(&output) + "\n" + &output.mir_after_allocation;
    data.add_stage("allocation", "Machine instructions with their registers".to_owned(), false, &allocation);
    data.assembly = assembly_rows(&output.assembly);

    let options = compilation.options;
    let title =
        format!("{}: {} -O{}", compilation.name(), options.target, if options.level.optimizes() { 2 } else { 0 });
    // With `<` escaped, no text of the program can end the script element.
    let json = serde_json::to_string(&data).expect("plain data").replace('<', "\\u003c");
    let fields = [&escape(&title), include_str!("page.css"), &json, include_str!("page.js")];
    // The template has @NAME@ where each field goes, in this order.
    let fixed_parts = include_str!("page.html").split('@').step_by(2);
    Ok(fixed_parts.zip(fields.into_iter().chain([""])).flat_map(|(fixed, field)| [fixed, field]).collect())
}
