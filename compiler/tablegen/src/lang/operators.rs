//! The `!name(...)` operators.

use super::ast::Expression;
use super::expression::{Draft, Scope};
use super::resolve::Resolver;
use super::{Dag, Type, Value};
use crate::error::{Location, Result};

impl Resolver<'_> {
    pub fn operator(
        &mut self,
        name: &str,
        ty: Option<&Type>,
        arguments: &[Expression],
        location: &Location,
        scope: &Scope,
        draft: &mut Draft,
    ) -> Result<Value> {
        // `!if` and `!foreach` choose which arguments to evaluate.
        match (name, ty, arguments) {
            ("!if", None, [condition, yes, no]) => match self.evaluate(condition, scope, draft)? {
                Value::Int(flag) => self.evaluate(if flag != 0 { yes } else { no }, scope, draft),
                _ => Err(condition.location.error("the condition of `!if` must be a number")),
            },
            ("!foreach", None, [variable, sequence, body]) => {
                let variable = variable.as_variable().ok_or_else(|| variable.location.error("expected a name"))?;
                let items = self.evaluate(sequence, scope, draft)?;
                let mut map = |item| self.evaluate(body, &scope.with(&variable, item, location)?, draft);
                match items {
                    Value::List(items) => Ok(Value::List(items.into_iter().map(map).collect::<Result<_>>()?)),
                    Value::Dag(dag) => map_dag(dag, &mut map, location),
                    _ => Err(sequence.location.error("`!foreach` needs a list or a dag")),
                }
            }
            ("!subst", None, [_, _, _]) => match &self.evaluate_all(arguments, scope, draft)?[..] {
                [Value::Text(old), Value::Text(new), Value::Text(text)] if !old.is_empty() => {
                    // Paid for first, as the result can be the square of the arguments in size.
                    self.spend(text.matches(old).count().saturating_mul(new.len()) / 4, location)?;
                    Ok(Value::Text(text.replace(old, new)))
                }
                values => Ok(values[if values[2] == values[0] { 1 } else { 2 }].clone()),
            },
            ("!cast", Some(ty), [value]) => {
                let value = self.evaluate(value, scope, draft)?;
                self.cast(&value, ty, location)
            }
            ("!strconcat" | "!listconcat", None, [_, ..]) => {
                let parts = self.evaluate_all(arguments, scope, draft)?;
                self.paste(parts, location)
            }
            _ => {
                let values = self.evaluate_all(arguments, scope, draft)?;
                apply(name, &values).filter(|_| ty.is_none()).ok_or_else(|| {
                    let shown = self.records.show(&Value::List(values));
                    location.error(format!("there is no operator `{name}` that applies to {shown}"))
                })
            }
        }
    }

    fn cast(&mut self, value: &Value, ty: &Type, location: &Location) -> Result<Value> {
        let name = self.text_of(value, location)?;
        match (ty, self.records.find(&name)) {
            (Type::Text, _) => Ok(Value::Text(name)),
            (Type::Class(class), Some(record)) if self.records[record].is(class) => Ok(Value::Record(record)),
            _ => Err(location.error(format!("there is no {ty} named `{name}`"))),
        }
    }
}

/// Maps the operator and the leaves of a dag, and those of the dags inside it.
fn map_dag(dag: Dag, map: &mut impl FnMut(Value) -> Result<Value>, location: &Location) -> Result<Value> {
    let Value::Record(operator) = map(Value::Record(dag.operator))? else {
        return Err(location.error("the operator of a dag must be a record"));
    };
    let mut items = Vec::new();
    for (item, name) in dag.items {
        items.push((if let Value::Dag(inner) = item { map_dag(inner, map, location)? } else { map(item)? }, name));
    }
    Ok(Value::Dag(Dag { operator, items }))
}

fn apply(name: &str, values: &[Value]) -> Option<Value> {
    use Value::{Int, List, Text};
    Some(match (name, values) {
        ("!eq", [a, b]) => Int((a == b).into()),
        ("!ne", [a, b]) => Int((a != b).into()),
        ("!not", [Int(a)]) => Int((*a == 0).into()),
        ("!size", [List(items)]) => Int(items.len().try_into().ok()?),
        ("!tolower", [Text(text)]) => Text(text.to_ascii_lowercase()),
        ("!toupper", [Text(text)]) => Text(text.to_ascii_uppercase()),
        ("!con", [Value::Dag(a), Value::Dag(b)]) if a.operator == b.operator => {
            Value::Dag(Dag { operator: a.operator, items: [a.items.as_slice(), &b.items].concat() })
        }
        (_, [Int(a), Int(b)]) => Int(arithmetic(name, *a, *b)?),
        _ => return None,
    })
}

fn arithmetic(name: &str, a: i64, b: i64) -> Option<i64> {
    match name {
        "!add" => a.checked_add(b),
        "!sub" => a.checked_sub(b),
        "!mul" => a.checked_mul(b),
        "!div" => a.checked_div(b),
        "!shl" => a.checked_shl(b.try_into().ok()?),
        "!and" => Some(a & b),
        "!or" => Some(a | b),
        "!lt" => Some((a < b).into()),
        "!le" => Some((a <= b).into()),
        "!gt" => Some((a > b).into()),
        "!ge" => Some((a >= b).into()),
        _ => None,
    }
}
