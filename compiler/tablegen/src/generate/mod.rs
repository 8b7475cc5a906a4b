//! The back ends that write Rust for the code generator. The output names types that the including module imports.

mod instructions;
mod matcher;
mod model;
mod nodes;
mod registers;

use crate::error::Result;
use crate::lang::Records;
use crate::target::view::View;

pub use nodes::generate_nodes;

/// Checks a target's description and writes its registers, conventions, instructions, pipeline model and matcher.
pub fn generate_target(records: &Records) -> Result<String> {
    let mut out = String::from("// Generated from the target description.\n");
    registers::write(records, &mut out)?;
    instructions::write(records, &mut out)?;
    model::write(records, &mut out)?;
    matcher::write(records, &mut out)?;
    Ok(out)
}

/// `reduce_add` becomes `ReduceAdd`.
fn camel_case(name: &str) -> String {
    let capitalize = |word: &str| {
        let mut letters = word.chars();
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect::<String>()
    };
    name.split('_').map(capitalize).collect()
}

/// A slice of the constants that stand for `records` in `module`.
fn slice(module: &str, records: &[View]) -> String {
    let names: Vec<_> = records.iter().map(|record| format!("{module}::{}", record.name())).collect();
    format!("&[{}]", names.join(", "))
}

fn option(module: &str, record: Option<View>) -> String {
    record.map_or("None".to_owned(), |record| format!("Some({module}::{})", record.name()))
}

/// `IssueWidth` becomes `issue_width`.
fn snake_case(name: &str) -> String {
    let word_start = |(at, c): (usize, char)| (at > 0 && c.is_ascii_uppercase()).then_some('_').into_iter().chain([c]);
    name.char_indices().flat_map(word_start).collect::<String>().to_ascii_lowercase()
}

/// The initializers of a struct's members, one for each of a record's `fields`.
fn members(fields: &[&str], value: impl Fn(&str) -> Result<String>) -> Result<String> {
    fields.iter().map(|field| Ok(format!("{}: {}, ", snake_case(field), value(field)?))).collect()
}

fn numbers(record: View, fields: &[&str]) -> Result<String> {
    members(fields, |field| Ok(record.int(field)?.to_string()))
}

fn flags(record: View, fields: &[&str]) -> Result<String> {
    members(fields, |field| Ok(record.flag(field)?.to_string()))
}

fn register_lists(record: View, fields: &[&str]) -> Result<String> {
    members(fields, |field| Ok(slice("reg", &record.links(field)?)))
}

/// Members that hold the constants of `module`.
fn references(module: &str, record: View, fields: &[&str]) -> Result<String> {
    members(fields, |field| Ok(format!("{module}::{}", record.link(field)?.name())))
}
