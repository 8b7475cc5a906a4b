//! The `!name(...)` operators.

use super::ast::{Expression, Kind};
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
            ("!foreach", None, [Expression { kind: Kind::Name(variable), .. }, list, body]) => {
                let Value::List(items) = self.evaluate(list, scope, draft)? else {
                    return Err(list.location.error("`!foreach` needs a list"));
                };
                let map = |item| self.evaluate(body, &scope.with(variable, item, location)?, draft);
                Ok(Value::List(items.into_iter().map(map).collect::<Result<_>>()?))
            }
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
