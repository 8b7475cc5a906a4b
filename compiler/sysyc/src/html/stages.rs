//! The IR after each pass. Most passes change little, so a stage lists only its edits to the one before.
//!
//! A value keeps its number and its row keeps its key from stage to stage. That is how the page tells a changed
//! instruction from a new one, without guessing from the text.

use std::collections::{BTreeMap, HashMap};

use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};
use sysyc_ir::{Function, Module, Numbers, Part};

use super::variables::Variables;
use crate::pipeline::Step;

/// An initializer is cut short here.
const LONGEST_GLOBAL: usize = 160;

#[derive(Clone, PartialEq)]
struct Row {
    /// Unique in its section.
    key: usize,
    text: String,
    line: u32,
    /// For each value that the row defines, the variables that hold it.
    holds: Vec<Vec<usize>>,
}

enum Edit {
    /// Repeats rows of the section's last version: the first, and how many.
    Keep(usize, usize),
    New(Row),
}

/// As a flat list, since the names of fields would be most of the page.
impl Serialize for Edit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let row = match self {
            Edit::Keep(first, count) => return [first, count].serialize(serializer),
            Edit::New(row) => row,
        };
        let mut list = serializer.serialize_seq(None)?;
        list.serialize_element(&row.key)?;
        list.serialize_element(&row.text)?;
        list.serialize_element(&row.line)?;
        let named = row.holds.iter().rposition(|variables| !variables.is_empty()).map_or(0, |last| last + 1);
        for variables in &row.holds[..named] {
            list.serialize_element(variables)?;
        }
        list.end()
    }
}

#[derive(Serialize)]
pub struct Stage {
    name: &'static str,
    title: String,
    summary: &'static str,
    /// Its sections: the globals, and then each function.
    order: Vec<usize>,
    edits: BTreeMap<usize, Vec<Edit>>,
}

#[derive(Default)]
struct Section {
    number: usize,
    numbers: Numbers,
    rows: Vec<Row>,
}

pub struct Recorder<'a> {
    variables: &'a Variables,
    /// By the function's name; the globals have none.
    sections: HashMap<String, Section>,
    global_keys: HashMap<String, usize>,
    pub stages: Vec<Stage>,
}

impl<'a> Recorder<'a> {
    pub fn new(module: &Module, variables: &'a Variables) -> Self {
        let (sections, global_keys, stages) = Default::default();
        let mut recorder = Recorder { variables, sections, global_keys, stages };
        recorder.record(module, "front end", "IR from the front end".to_owned(), "translate the source to SSA", true);
        recorder
    }

    pub fn next_stage(&self) -> usize {
        self.stages.len()
    }

    /// A pass that changed nothing in the text gets a stage only if `is_wanted`.
    pub fn after_pass(&mut self, step: Step, module: &Module, is_wanted: bool) {
        let summary = sysyc_opt::find_pass(step.name).map_or("", |pass| pass.summary);
        self.record(module, step.name, format!("IR after {} (pass {})", step.name, step.position), summary, is_wanted);
    }

    fn record(&mut self, module: &Module, name: &'static str, title: String, summary: &'static str, is_wanted: bool) {
        let mut versions = vec![("", self.global_rows(module))];
        versions.extend(module.functions.iter().map(|f| (f.name.as_str(), self.function_rows(module, f))));
        let order: Vec<usize> = versions.iter().map(|(name, _)| self.section(name).number).collect();
        let looks_alike = |(name, rows): &(&str, Vec<Row>)| {
            self.sections[*name].rows.iter().map(|row| &row.text).eq(rows.iter().map(|row| &row.text))
        };
        if !is_wanted && self.stages.last().is_some_and(|last| last.order == order) && versions.iter().all(looks_alike)
        {
            return;
        }
        let mut edits = BTreeMap::new();
        for (name, rows) in versions {
            let section = self.section(name);
            if section.rows != rows {
                edits.insert(section.number, edits_between(&section.rows, &rows));
                section.rows = rows;
            }
        }
        self.stages.push(Stage { name, title, summary, order, edits });
    }

    fn section(&mut self, name: &str) -> &mut Section {
        let number = self.sections.len();
        self.sections.entry(name.to_owned()).or_insert_with(|| Section { number, ..Section::default() })
    }

    fn global_rows(&mut self, module: &Module) -> Vec<Row> {
        let statics = module.static_variables();
        let mut texts = Vec::new();
        for global in &module.globals {
            let mut text = global.to_string();
            if text.len() > LONGEST_GLOBAL {
                text = text.chars().take(LONGEST_GLOBAL).chain("...}".chars()).collect();
            }
            texts.push((global.name.clone(), text, statics.get(global.name.as_str()).copied()));
        }
        for (index, bytes) in module.strings.iter().enumerate() {
            texts.push((format!("${index}"), format!("string ${index} = \"{}\"", bytes.escape_ascii()), None));
        }
        let mut rows = Vec::new();
        for (name, text, variable) in texts {
            let fresh = self.global_keys.len();
            let key = *self.global_keys.entry(name).or_insert(fresh);
            let line = variable.map_or(0, |id| module.variables[id.index()].line);
            rows.push(Row { key, text, line, holds: vec![self.variables.numbers(variable.as_slice())] });
        }
        rows
    }

    fn function_rows(&mut self, module: &Module, f: &Function) -> Vec<Row> {
        let parts = module.function_parts(f, &mut self.section(&f.name).numbers);
        let holds = |values: &[_]| values.iter().map(|&value| self.variables.numbers(f.variables(value))).collect();
        let row = |(part, text)| match part {
            Part::Head => Row { key: 0, text, line: f.head_line, holds: holds(f.params()) },
            Part::End => Row { key: 1, text, line: 0, holds: Vec::new() },
            Part::Label(block) => Row { key: 2 + 2 * block.index(), text, line: 0, holds: Vec::new() },
            Part::Slot(slot) => {
                let line = f.variables(slot).first().map_or(0, |id| module.variables[id.index()].line);
                Row { key: 3 + 2 * slot.index(), text, line, holds: holds(&[slot]) }
            }
            Part::Inst(inst) => Row { key: 3 + 2 * inst.index(), text, line: f.line(inst), holds: holds(&[inst]) },
        };
        parts.into_iter().map(row).collect()
    }
}

fn edits_between(before: &[Row], after: &[Row]) -> Vec<Edit> {
    let places: HashMap<usize, usize> = before.iter().enumerate().map(|(place, row)| (row.key, place)).collect();
    let mut edits = Vec::new();
    for row in after {
        match (places.get(&row.key).filter(|&&place| before[place] == *row), edits.last_mut()) {
            (Some(&place), Some(Edit::Keep(first, count))) if *first + *count == place => *count += 1,
            (Some(&place), _) => edits.push(Edit::Keep(place, 1)),
            (None, _) => edits.push(Edit::New(row.clone())),
        }
    }
    edits
}
