//! Evaluates expressions. A name is a variable, else a field of the record being defined, else an earlier record.

use super::ast::{Binding, Declaration, Expression, Kind, Suffix};
use super::limits::MAX_DEPTH;
use super::resolve::Resolver;
use super::{Dag, Type, Value, bits};
use crate::error::{Location, Result};
use std::rc::Rc;

const MAX_VARIABLES: usize = 256;

/// The variables in sight, as a persistent list: extending a scope leaves the original as it was.
#[derive(Clone, Default)]
pub struct Scope(Option<Rc<Variable>>);

struct Variable {
    name: String,
    value: Value,
    count: usize,
    outer: Scope,
}

impl Scope {
    pub fn with(&self, name: &str, value: Value, location: &Location) -> Result<Scope> {
        let count = self.0.as_ref().map_or(1, |variable| variable.count + 1);
        if count > MAX_VARIABLES {
            return Err(location.error(format!("more than {MAX_VARIABLES} variables are in scope")));
        }
        Ok(Scope(Some(Rc::new(Variable { name: name.to_owned(), value, count, outer: self.clone() }))))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        let mut variables = std::iter::successors(self.0.as_deref(), |variable| variable.outer.0.as_deref());
        variables.find(|variable| variable.name == name).map(|variable| &variable.value)
    }
}

/// A record whose fields are not yet evaluated.
#[derive(Default)]
pub struct Draft {
    pub name: String,
    pub classes: Vec<String>,
    pub fields: Vec<DraftField>,
}

pub struct DraftField {
    pub name: String,
    pub ty: Type,
    state: State,
    /// The `let`s of single bits since it was last set as a whole.
    patches: Vec<(Binding, Scope)>,
}

#[derive(Clone)]
enum State {
    Pending(Rc<Expression>, Scope),
    Evaluating(Location),
    Done(Value),
}

impl Draft {
    fn position(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    pub fn declare(&mut self, field: &Declaration, scope: &Scope) -> Result<()> {
        let state = field.value.clone().map_or(State::Done(Value::Unset), |value| State::Pending(value, scope.clone()));
        match self.position(&field.name).map(|index| &mut self.fields[index]) {
            None => self.fields.push(DraftField {
                name: field.name.clone(),
                ty: field.ty.clone(),
                state,
                patches: Vec::new(),
            }),
            Some(old) if old.ty == field.ty => (old.state, old.patches) = (state, Vec::new()),
            Some(old) => return Err(field.location.error(format!("`{}` already has type {}", old.name, old.ty))),
        }
        Ok(())
    }

    pub fn assign(&mut self, binding: &Binding, scope: &Scope) -> Result<()> {
        let missing = || binding.location.error(format!("`{}` has no field `{}`", self.name, binding.name));
        let index = self.position(&binding.name).ok_or_else(missing)?;
        let field = &mut self.fields[index];
        if binding.bits.is_empty() {
            (field.state, field.patches) = (State::Pending(binding.value.clone(), scope.clone()), Vec::new());
        } else {
            field.patches.push((binding.clone(), scope.clone()));
        }
        Ok(())
    }
}

/// The size of a value, and how deeply it nests.
fn measure(value: &Value) -> (usize, usize) {
    let combine = |(size, depth): (usize, usize), item: (usize, usize)| (size + item.0, depth.max(item.1 + 1));
    match value {
        Value::Bits(bits) => (2 + bits.len() / 8, 0),
        Value::Text(text) => (1 + text.len() / 4, 0),
        Value::List(items) => items.iter().map(measure).fold((2, 1), combine),
        Value::Dag(dag) => {
            let name_size = |name: &Option<String>| name.as_ref().map_or(0, String::len);
            let names: usize = dag.items.iter().map(|item| name_size(&item.1)).sum();
            dag.items.iter().map(|item| measure(&item.0)).fold((2 + names, 1), combine)
        }
        _ => (2, 0),
    }
}

impl Resolver<'_> {
    pub fn field_value(&mut self, draft: &mut Draft, index: usize) -> Result<Value> {
        let DraftField { name, ty, state, patches } = &mut draft.fields[index];
        if let (State::Done(value), true) = (&state, patches.is_empty()) {
            return Ok(value.clone());
        }
        let (name, ty, patches) = (name.clone(), ty.clone(), std::mem::take(patches));
        let mut value = match state.clone() {
            State::Done(value) => value,
            State::Evaluating(at) => return Err(at.error(format!("`{name}` depends on itself"))),
            State::Pending(expression, scope) => {
                *state = State::Evaluating(expression.location.clone());
                self.evaluate_as(&expression, &ty, &name, &scope, draft)?
            }
        };
        for (patch, scope) in patches {
            draft.fields[index].state = State::Evaluating(patch.location.clone());
            let part = self.evaluate_with_width(&patch.value, &scope, draft)?;
            value = bits::overwrite(value, &ty, &patch.bits, &part, &patch.location)?;
        }
        draft.fields[index].state = State::Done(value.clone());
        Ok(value)
    }

    /// The value for the field or parameter `name`, which has type `ty`.
    pub fn evaluate_as(
        &mut self,
        expression: &Expression,
        ty: &Type,
        name: &str,
        scope: &Scope,
        draft: &mut Draft,
    ) -> Result<Value> {
        let written = self.evaluate_with_width(expression, scope, draft)?;
        // A number fits any type that is wide enough, but a bit list must have just the right length.
        let is_exact = matches!((&expression.kind, ty), (Kind::BitList(_), Type::Bits(_)));
        let value = if is_exact { written } else { written.without_width() };
        if !self.records.has_type(&value, ty) {
            let shown = self.records.show(&value);
            return Err(expression.location.error(format!("`{name}` has type {ty}, but is given {shown}")));
        }
        Ok(value.without_width())
    }

    pub fn evaluate(&mut self, expression: &Expression, scope: &Scope, draft: &mut Draft) -> Result<Value> {
        self.evaluate_with_width(expression, scope, draft).map(Value::without_width)
    }

    fn evaluate_with_width(&mut self, expression: &Expression, scope: &Scope, draft: &mut Draft) -> Result<Value> {
        let location = &expression.location;
        let value = self.nested(location, |this| this.evaluate_kind(expression, scope, draft))?;
        let (size, depth) = measure(&value);
        self.spend(size, location)?;
        if depth > MAX_DEPTH {
            return Err(location.error(format!("this value nests deeper than the limit of {MAX_DEPTH}")));
        }
        Ok(value)
    }

    pub fn evaluate_all(&mut self, list: &[Expression], scope: &Scope, draft: &mut Draft) -> Result<Vec<Value>> {
        list.iter().map(|expression| self.evaluate(expression, scope, draft)).collect()
    }

    fn evaluate_kind(&mut self, expression: &Expression, scope: &Scope, draft: &mut Draft) -> Result<Value> {
        let location = &expression.location;
        Ok(match &expression.kind {
            Kind::Unset => Value::Unset,
            Kind::Int(number) => Value::Int(*number),
            Kind::Text(text) => Value::Text(text.clone()),
            Kind::Name(name) => self.look_up(name, location, scope, draft)?,
            Kind::Instance(class) => Value::Record(self.instance(class, scope, draft)?),
            Kind::Binary(number, digits) => Value::Int(*number).with_width_of(&Type::Bits(*digits)),
            Kind::BitList(items) => {
                let items = items.iter().map(|item| self.evaluate_with_width(item, scope, draft));
                bits::join(items.collect::<Result<_>>()?, location)?
            }
            Kind::Access(base, suffixes) => {
                if let Some(bound) = expression.as_variable().and_then(|name| scope.get(&name)) {
                    return Ok(bound.clone());
                }
                let base = self.evaluate_with_width(base, scope, draft)?;
                suffixes.iter().try_fold(base, |value, suffix| match suffix {
                    Suffix::Field(field) => self.access(&value, field, location),
                    Suffix::Slice(chosen) => bits::slice(&value, chosen, location),
                })?
            }
            Kind::Paste(parts) => {
                let parts = self.evaluate_all(parts, scope, draft)?;
                self.paste(parts, location)?
            }
            Kind::Range(first, last) => {
                self.spend(usize::try_from(first.abs_diff(*last)).unwrap_or(usize::MAX).saturating_mul(4), location)?;
                let rising = (*first.min(last)..=*first.max(last)).map(Value::Int);
                Value::List(if first <= last { rising.collect() } else { rising.rev().collect() })
            }
            Kind::List(items) => {
                let mut list = Vec::new();
                for item in items {
                    match (self.evaluate(item, scope, draft)?, &item.kind) {
                        (Value::List(range), Kind::Range(..)) => list.extend(range),
                        (value, _) => list.push(value),
                    }
                }
                Value::List(list)
            }
            Kind::Dag(operator, items) => {
                let Value::Record(operator) = self.evaluate(operator, scope, draft)? else {
                    return Err(operator.location.error("the operator of a dag must be a record"));
                };
                let items = items.iter().map(|(value, name)| {
                    let value = value.as_ref().map_or(Ok(Value::Unset), |value| self.evaluate(value, scope, draft))?;
                    Ok((value, name.clone()))
                });
                Value::Dag(Dag { operator, items: items.collect::<Result<_>>()? })
            }
            Kind::Operator(name, ty, arguments) => {
                self.operator(name, ty.as_ref(), arguments, location, scope, draft)?
            }
        })
    }

    fn look_up(&mut self, name: &str, location: &Location, scope: &Scope, draft: &mut Draft) -> Result<Value> {
        if let Some(value) = scope.get(name) {
            return Ok(value.clone());
        }
        if let Some(index) = draft.position(name) {
            return Ok(self.field_value(draft, index)?.with_width_of(&draft.fields[index].ty));
        }
        match (self.records.find(name), name) {
            (Some(record), _) => Ok(Value::Record(record)),
            (None, "true" | "false") => Ok(Value::Int((name == "true").into())),
            (None, _) => Err(location.error(format!("`{name}` is not defined"))),
        }
    }

    fn access(&self, record: &Value, field: &str, location: &Location) -> Result<Value> {
        let fields = if let Value::Record(id) = record { &self.records[*id].fields[..] } else { &[] };
        match fields.iter().find(|candidate| candidate.name == field) {
            Some(found) => Ok(found.value.clone().with_width_of(&found.ty)),
            None => Err(location.error(format!("`{}` has no field `{field}`", self.records.show(record)))),
        }
    }

    /// Joins lists into a list, and anything else into a string.
    pub fn paste(&mut self, parts: Vec<Value>, location: &Location) -> Result<Value> {
        if parts.iter().all(|part| matches!(part, Value::List(_))) {
            let items =
                parts.into_iter().flat_map(|part| if let Value::List(items) = part { items } else { Vec::new() });
            return Ok(Value::List(items.collect()));
        }
        Ok(Value::Text(parts.iter().map(|part| self.text_of(part, location)).collect::<Result<_>>()?))
    }

    pub fn text_of(&mut self, value: &Value, location: &Location) -> Result<String> {
        let text = match value {
            Value::Text(text) => text.clone(),
            Value::Int(_) | Value::Record(_) => self.records.show(value),
            _ => return Err(location.error(format!("{} cannot be used as a string", self.records.show(value)))),
        };
        self.spend(text.len() / 4, location)?;
        Ok(text)
    }
}
