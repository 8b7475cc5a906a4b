//! The back ends that show records as they are, whatever they describe.

use crate::lang::{Record, Records, Value};
use serde_json::{Map, json};
use std::fmt::Write;

/// The version of the JSON layout. It changes only if a reader of the old layout would break.
const JSON_VERSION: u32 = 1;

/// Every class, then every record with its classes and its resolved fields.
pub fn print_records(records: &Records) -> String {
    let mut out = String::from("------------- Classes -----------------\n");
    let comment =
        |classes: &[String]| if classes.is_empty() { String::new() } else { format!(" // {}", classes.join(" ")) };
    for class in &records.classes {
        let parameters =
            if class.parameters.is_empty() { String::new() } else { format!("<{}>", class.parameters.join(", ")) };
        put!(out, "class {}{parameters} {{{}", class.name, comment(&class.parents));
        class.fields.iter().for_each(|field| put!(out, "  {field};"));
        out += "}\n";
    }
    out += "------------- Defs -----------------\n";
    for record in records.all() {
        put!(out, "def {} {{{}", record.name, comment(&record.classes));
        for field in &record.fields {
            put!(out, "  {} {} = {};", field.ty, field.name, records.show(&field.value));
        }
        out += "}\n";
    }
    out
}

/// The names of the records that derive from `class`, on one line; `None` if there is no such class.
pub fn print_enums(records: &Records, class: &str) -> Option<String> {
    records.classes.iter().find(|known| known.name == class)?;
    Some(names(records, class).join(", ") + "\n")
}

/// One JSON object with a member for each record, and `!instanceof`, which lists the records of each class.
pub fn dump_json(records: &Records) -> String {
    let mut instances: Map<_, _> = records.classes.iter().map(|class| (class.name.clone(), json!([]))).collect();
    let mut root = Map::new();
    for record in records.all() {
        root.insert(record.name.clone(), record_json(records, record));
        for class in &record.classes {
            instances[class].as_array_mut().into_iter().for_each(|list| list.push(json!(record.name)));
        }
    }
    root.insert("!instanceof".to_owned(), instances.into());
    root.insert("!version".to_owned(), json!(JSON_VERSION));
    format!("{:#}\n", serde_json::Value::Object(root))
}

fn names<'a>(records: &'a Records, class: &'a str) -> Vec<&'a str> {
    records.derived_from(class).map(|id| records[id].name.as_str()).collect()
}

fn record_json(records: &Records, record: &Record) -> serde_json::Value {
    let mut object = json!({
        "!name": record.name,
        "!anonymous": record.anonymous,
        "!superclasses": record.classes,
        "!location": record.location.brief(),
    });
    for field in &record.fields {
        object[&field.name] = value_json(records, &field.value);
    }
    object
}

fn value_json(records: &Records, value: &Value) -> serde_json::Value {
    match value {
        Value::Unset => json!(null),
        Value::Int(number) => json!(number),
        Value::Bits(bits) => bits.iter().rev().map(|bit| json!(bit.map(u8::from))).collect(),
        Value::Text(text) => json!(text),
        Value::List(items) => items.iter().map(|item| value_json(records, item)).collect(),
        Value::Record(id) => json!({ "kind": "def", "def": records[*id].name }),
        Value::Dag(dag) => {
            let args: Vec<_> =
                dag.items.iter().map(|(value, name)| json!([value_json(records, value), name])).collect();
            json!({ "kind": "dag", "operator": records[dag.operator].name, "args": args })
        }
    }
}
