//! Typed access to the fields of a record. A field that is missing or of the wrong kind is a located error.

use crate::error::{Error, Location, Result};
use crate::lang::{Dag, Record, RecordId, Records, Value};

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub records: &'a Records,
    pub id: RecordId,
}

impl PartialEq for View<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// The records of `class`, in the order of their definition.
pub fn all<'a>(records: &'a Records, class: &'a str) -> impl Iterator<Item = View<'a>> + 'a {
    records.derived_from(class).map(move |id| View { records, id })
}

/// The one record of `class`.
pub fn only<'a>(records: &'a Records, class: &'a str) -> Result<View<'a>> {
    let mut found = all(records, class);
    match (found.next(), found.next()) {
        (Some(record), None) => Ok(record),
        (_, Some(second)) => Err(second.error(format!("there may be only one `{class}`"))),
        (None, _) => {
            let file = records.files()[0].to_string_lossy().into();
            Err(Location { file, line: 1, column: 1 }.error(format!("the description defines no `{class}`")))
        }
    }
}

impl<'a> View<'a> {
    fn record(self) -> &'a Record {
        &self.records[self.id]
    }

    pub fn at(self, id: RecordId) -> View<'a> {
        View { records: self.records, id }
    }

    pub fn name(self) -> &'a str {
        &self.record().name
    }

    pub fn is(self, class: &str) -> bool {
        self.record().is(class)
    }

    /// Where the record is written, with the `defm` that made it.
    pub fn origin(self) -> String {
        let Record { location, instantiated_at, .. } = self.record();
        instantiated_at.iter().fold(location.brief(), |def, defm| format!("{def} by way of {}", defm.brief()))
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        let Record { location, instantiated_at, .. } = self.record();
        let note = instantiated_at.as_ref().map_or(String::new(), |defm| format!(" (in the defm at {})", defm.brief()));
        location.error(message.into() + &note)
    }

    fn field<T>(self, name: &str, what: &str, convert: impl FnOnce(&'a Value) -> Option<T>) -> Result<T> {
        let missing = || self.error(format!("`{}` needs {what} in its field `{name}`", self.name()));
        self.record().get(name).and_then(convert).ok_or_else(missing)
    }

    pub fn value(self, name: &str) -> Result<&'a Value> {
        self.field(name, "a value", |value| Some(value).filter(|value| **value != Value::Unset))
    }

    pub fn int(self, name: &str) -> Result<i64> {
        self.field(name, "a number", |value| if let Value::Int(number) = value { Some(*number) } else { None })
    }

    pub fn flag(self, name: &str) -> Result<bool> {
        Ok(self.int(name)? != 0)
    }

    pub fn text(self, name: &str) -> Result<&'a str> {
        self.field(name, "a string", as_text)
    }

    pub fn texts(self, name: &str) -> Result<Vec<&'a str>> {
        self.field(name, "a list of strings", |value| as_list(value)?.iter().map(as_text).collect())
    }

    pub fn dag(self, name: &str) -> Result<&'a Dag> {
        self.field(name, "a dag", |value| if let Value::Dag(dag) = value { Some(dag) } else { None })
    }

    pub fn link(self, name: &str) -> Result<View<'a>> {
        self.field(name, "a record", |value| self.as_record(value))
    }

    /// The record in a field that may be left unset.
    pub fn optional(self, name: &str) -> Option<View<'a>> {
        self.record().get(name).and_then(|value| self.as_record(value))
    }

    pub fn links(self, name: &str) -> Result<Vec<View<'a>>> {
        self.field(name, "a list of records", |value| as_list(value)?.iter().map(|item| self.as_record(item)).collect())
    }

    pub fn as_record(self, value: &Value) -> Option<View<'a>> {
        if let Value::Record(id) = value { Some(self.at(*id)) } else { None }
    }
}

fn as_text(value: &Value) -> Option<&str> {
    if let Value::Text(text) = value { Some(text) } else { None }
}

fn as_list(value: &Value) -> Option<&[Value]> {
    if let Value::List(items) = value { Some(items) } else { None }
}
