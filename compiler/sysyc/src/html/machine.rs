//! The back end's part of the page: machine code before and after allocation, the assembly, and the origins that all
//! three refer to.

use std::collections::HashMap;
use std::hash::Hash;

use serde::Serialize;
use sysyc_codegen::{Output, TracedLine};

use super::variables::Variables;
use crate::pipeline::allocation_table;

/// A list that holds each item once.
#[derive(Default, Serialize)]
#[serde(transparent)]
struct Pool<T> {
    items: Vec<T>,
    #[serde(skip)]
    places: HashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    fn add(&mut self, item: T) -> usize {
        *self.places.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}

/// Its kind, its variables, and its sentences.
type Event = (&'static str, Vec<usize>, Vec<usize>);

/// A source line; variables, each with its register if it has one; and events.
type Origin = (u32, Vec<(usize, Option<usize>)>, Vec<usize>);

#[derive(Default, Serialize)]
pub struct Machine {
    /// Rows name them from 1.
    origins: Vec<Origin>,
    events: Pool<Event>,
    sentences: Pool<String>,
    /// All the names of each register, such as `x0` and `w0`.
    registers: Pool<&'static [&'static str]>,
    table: String,
    selected: Vec<TracedLine>,
    allocated: Vec<TracedLine>,
    assembly: Vec<TracedLine>,
}

impl Machine {
    pub fn new(output: &Output, variables: &Variables) -> Machine {
        let mut machine = Machine {
            table: allocation_table(output),
            assembly: assembly_rows(&output.assembly),
            ..Machine::default()
        };
        for origin in &output.trace.origins {
            let mut held = Vec::new();
            for &(variable, register) in &origin.variables {
                held.push((variables.number(variable), register.map(|names| machine.registers.add(names))));
            }
            held.sort_unstable();
            held.dedup();
            let mut events = Vec::new();
            for event in &origin.events {
                let sentences = event.reason.iter().map(|sentence| machine.sentences.add(sentence.clone())).collect();
                events.push(machine.events.add((event.kind, variables.numbers(&event.variables), sentences)));
            }
            machine.origins.push((origin.line, held, events));
        }
        // A tab is shorter than the four spaces.
        let compact = |(text, origin): &TracedLine| (text.replacen("    ", "\t", 1), *origin);
        for function in &output.trace.functions {
            machine.selected.extend(function.selected.iter().map(compact).chain([TracedLine::default()]));
            machine.allocated.extend(function.allocated.iter().map(compact).chain([TracedLine::default()]));
        }
        machine
    }

    /// As `-S` writes it: a line for each row.
    pub fn assembly(&self) -> String {
        self.assembly.iter().flat_map(|(text, _)| [text, "\n"]).collect()
    }
}

/// The assembly less its `.loc` directives, each of which gives the origin of the instructions after it.
fn assembly_rows(assembly: &str) -> Vec<TracedLine> {
    let (mut rows, mut origin) = (Vec::new(), 0);
    for text in assembly.lines() {
        let mut words = text.split_whitespace();
        match words.next().unwrap_or(".") {
            ".loc" => origin = words.nth(1).and_then(|number| number.parse().ok()).unwrap_or(0),
            first if first.starts_with('.') || first.ends_with(':') => {
                origin = if first == ".size" { 0 } else { origin };
                rows.push((text.to_owned(), 0));
            }
            _ => rows.push((text.to_owned(), origin)),
        }
    }
    rows
}
