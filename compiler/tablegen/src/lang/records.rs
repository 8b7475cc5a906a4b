//! Resolved records: what a description means once every class, loop and reference has been expanded.

use crate::error::Location;
use rustc_hash::FxHashMap;
use std::fmt;
use std::ops::Index;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// An unsigned number of so many bits; `bit` is `Bits(1)`.
    Bits(u32),
    Int,
    /// `string` or `code`.
    Text,
    Dag,
    List(Box<Type>),
    Class(String),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Bits(1) => f.write_str("bit"),
            Type::Bits(width) => write!(f, "bits<{width}>"),
            Type::Int => f.write_str("int"),
            Type::Text => f.write_str("string"),
            Type::Dag => f.write_str("dag"),
            Type::List(item) => write!(f, "list<{item}>"),
            Type::Class(name) => f.write_str(name),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RecordId(usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Unset,
    Int(i64),
    /// The highest bit first, and `None` for `?`. In a record, bits that are all known are an `Int`.
    Bits(Vec<Option<bool>>),
    Text(String),
    List(Vec<Value>),
    Dag(Dag),
    Record(RecordId),
}

/// `(operator value:$name, ...)`. A bare `$name` has an unset value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dag {
    pub operator: RecordId,
    pub items: Vec<(Value, Option<String>)>,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub value: Value,
}

#[derive(Debug)]
pub struct Record {
    pub name: String,
    pub anonymous: bool,
    /// The `def`, which may be inside a multiclass.
    pub location: Location,
    /// The outermost `defm` that led here, if any.
    pub instantiated_at: Option<Location>,
    /// Every class that it derives from, ancestors first.
    pub classes: Vec<String>,
    pub fields: Vec<Field>,
}

impl Record {
    pub fn is(&self, class: &str) -> bool {
        self.classes.iter().any(|name| name == class)
    }

    pub fn get(&self, field: &str) -> Option<&Value> {
        self.fields.iter().find(|candidate| candidate.name == field).map(|found| &found.value)
    }
}

/// The records of a description, in the order of their definition.
#[derive(Debug, Default)]
pub struct Records {
    records: Vec<Record>,
    by_name: FxHashMap<String, RecordId>,
    /// Each class with its parameters and parents, as in `Register<string name>`.
    pub(crate) classes: Vec<ClassSummary>,
    pub(crate) files: Vec<PathBuf>,
}

#[derive(Debug)]
pub struct ClassSummary {
    pub name: String,
    pub parameters: Vec<String>,
    pub parents: Vec<String>,
    pub fields: Vec<String>,
}

impl Records {
    /// Every file that was read, for a build script to watch.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub(crate) fn push(&mut self, record: Record) -> RecordId {
        let id = RecordId(self.records.len());
        self.by_name.insert(record.name.clone(), id);
        self.records.push(record);
        id
    }

    pub(crate) fn find(&self, name: &str) -> Option<RecordId> {
        self.by_name.get(name).copied()
    }

    pub(crate) fn all(&self) -> &[Record] {
        &self.records
    }

    pub(crate) fn derived_from<'a>(&'a self, class: &'a str) -> impl Iterator<Item = RecordId> + 'a {
        (0..self.records.len()).map(RecordId).filter(move |&id| self[id].is(class))
    }

    /// Whether `value` may be stored in a field of type `ty`.
    pub(crate) fn has_type(&self, value: &Value, ty: &Type) -> bool {
        match (value, ty) {
            (Value::Unset, _) | (Value::Int(_), Type::Int) => true,
            (Value::Text(_), Type::Text) | (Value::Dag(_), Type::Dag) => true,
            (Value::Int(number), Type::Bits(width)) => (0..1 << width).contains(number),
            (Value::Bits(bits), Type::Bits(width)) => bits.len() == *width as usize,
            (Value::List(items), Type::List(ty)) => items.iter().all(|item| self.has_type(item, ty)),
            (Value::Record(id), Type::Class(class)) => self[*id].is(class),
            _ => false,
        }
    }

    /// `value` as it would be written in a description.
    pub(crate) fn show(&self, value: &Value) -> String {
        match value {
            Value::Unset => "?".to_owned(),
            Value::Int(number) => number.to_string(),
            Value::Bits(bits) => {
                let digits = bits.iter().map(|bit| bit.map_or("?", |bit| if bit { "1" } else { "0" }));
                format!("{{ {} }}", digits.collect::<Vec<_>>().join(", "))
            }
            Value::Text(text) => format!("{text:?}"),
            Value::Record(id) => self[*id].name.clone(),
            Value::List(items) => format!("[{}]", items.iter().map(|v| self.show(v)).collect::<Vec<_>>().join(", ")),
            Value::Dag(dag) => {
                let items = dag.items.iter().map(|item| match item {
                    (Value::Unset, Some(name)) => format!(" ${name}"),
                    (value, Some(name)) => format!(" {}:${name}", self.show(value)),
                    (value, None) => format!(" {}", self.show(value)),
                });
                format!("({}{})", self[dag.operator].name, items.collect::<Vec<_>>().join(","))
            }
        }
    }
}

impl Index<RecordId> for Records {
    type Output = Record;

    fn index(&self, id: RecordId) -> &Record {
        &self.records[id.0]
    }
}
