//! The syntax tree of a description.

use super::Type;
use crate::error::Location;
use std::rc::Rc;

pub enum Statement {
    Include(Location, String),
    Class(Rc<Template<Vec<BodyItem>>>),
    Multiclass(Rc<Template<Vec<Statement>>>),
    Def(Definition, Vec<BodyItem>),
    Defm(Definition),
    Defvar(Binding),
    Let(Vec<Binding>, Vec<Statement>),
    Foreach(Binding, Vec<Statement>),
}

/// A class or a multiclass.
pub struct Template<Body> {
    pub location: Location,
    pub name: String,
    pub parameters: Vec<Declaration>,
    pub parents: Vec<Parent>,
    pub body: Body,
}

/// The head of a `def` or a `defm`. The name is pasted from its parts; with none it is anonymous.
pub struct Definition {
    pub location: Location,
    pub name: Vec<Expression>,
    pub parents: Vec<Parent>,
}

pub struct Parent {
    pub location: Location,
    pub name: String,
    pub arguments: Vec<Expression>,
}

pub enum BodyItem {
    Field(Declaration),
    Let(Binding),
}

pub struct Declaration {
    pub location: Location,
    pub ty: Type,
    pub name: String,
    pub value: Option<Rc<Expression>>,
}

#[derive(Clone)]
pub struct Binding {
    pub location: Location,
    pub name: String,
    /// For `let Field{7-4} = ...`, the bits that it sets. Empty if it sets the whole.
    pub bits: Vec<u32>,
    pub value: Rc<Expression>,
}

pub struct Expression {
    pub location: Location,
    pub kind: Kind,
}

pub enum Kind {
    Unset,
    Int(i64),
    Text(String),
    Name(String),
    /// `Class<arguments>`: an anonymous record.
    Instance(Parent),
    Access(Box<Expression>, Vec<Suffix>),
    /// `{ a, b, ... }`, the highest bit first.
    BitList(Vec<Expression>),
    /// `0b0110`: its value, and how many digits it has.
    Binary(i64, u32),
    Paste(Vec<Expression>),
    List(Vec<Expression>),
    /// `first...last`. Inside a list it is spliced.
    Range(i64, i64),
    Dag(Box<Expression>, Vec<(Option<Expression>, Option<String>)>),
    Operator(String, Option<Type>, Vec<Expression>),
}

pub enum Suffix {
    /// `.name`
    Field(String),
    /// `{7-4, 0}`, with each range spelled out.
    Slice(Vec<u32>),
}

impl Expression {
    /// The text of `name` or of `name.field`, either of which `!foreach` may bind.
    pub fn as_variable(&self) -> Option<String> {
        match &self.kind {
            Kind::Name(name) => Some(name.clone()),
            Kind::Access(record, suffixes) => match (&record.kind, &suffixes[..]) {
                (Kind::Name(name), [Suffix::Field(field)]) => Some(format!("{name}.{field}")),
                _ => None,
            },
            _ => None,
        }
    }
}
