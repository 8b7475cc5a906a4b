//! SysY's numbers. An operation whose result is unspecified gives `None`.

use std::fmt;

use crate::syntax::{Operator, Scalar};

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Int(i32),
    Float(f32),
}

impl Value {
    pub fn zero(scalar: Scalar) -> Value {
        match scalar {
            Scalar::Int => Value::Int(0),
            Scalar::Float => Value::Float(0.0),
        }
    }

    pub fn from_literal(spelling: &str) -> Option<Value> {
        let unsigned = |digits, radix| u32::from_str_radix(digits, radix).ok().map(|bits| Value::Int(bits as i32));
        let spelling = spelling.to_ascii_lowercase();
        match spelling.strip_prefix("0x") {
            Some(digits) if digits.contains('p') => hexadecimal_float(digits).map(Value::Float),
            Some(digits) => unsigned(digits, 16),
            None if spelling.contains(['.', 'e']) => spelling.parse().ok().map(Value::Float),
            None if spelling.starts_with('0') => unsigned(&spelling, 8),
            None => unsigned(&spelling, 10),
        }
    }

    pub fn scalar(self) -> Scalar {
        match self {
            Value::Int(_) => Scalar::Int,
            Value::Float(_) => Scalar::Float,
        }
    }

    pub fn int(self) -> Option<i32> {
        if let Value::Int(value) = self { Some(value) } else { None }
    }

    pub fn is_nan(self) -> bool {
        matches!(self, Value::Float(value) if value.is_nan())
    }

    pub fn is_true(self) -> bool {
        match self {
            Value::Int(value) => value != 0,
            Value::Float(value) => value != 0.0,
        }
    }

    pub fn negated(self) -> Value {
        match self {
            Value::Int(value) => Value::Int(value.wrapping_neg()),
            Value::Float(value) => Value::Float(-value),
        }
    }

    pub fn converted(self, scalar: Scalar) -> Option<Value> {
        const INT_RANGE: std::ops::Range<f32> = i32::MIN as f32..-(i32::MIN as f32);
        match (self, scalar) {
            (Value::Int(value), Scalar::Float) => Some(Value::Float(value as f32)),
            (Value::Float(value), Scalar::Int) => INT_RANGE.contains(&value).then_some(Value::Int(value as i32)),
            _ => Some(self),
        }
    }

    pub fn apply(self, operator: Operator, right: Value) -> Option<Value> {
        use Value::{Float, Int};
        Some(match (operator, self, right) {
            (Operator::Add, Int(a), Int(b)) => Int(a.wrapping_add(b)),
            (Operator::Subtract, Int(a), Int(b)) => Int(a.wrapping_sub(b)),
            (Operator::Multiply, Int(a), Int(b)) => Int(a.wrapping_mul(b)),
            (Operator::Divide, Int(a), Int(b)) if b != 0 => Int(a.wrapping_div(b)),
            (Operator::Remainder, Int(a), Int(b)) if b != 0 => Int(a.wrapping_rem(b)),
            (Operator::Add, Float(a), Float(b)) => Float(a + b),
            (Operator::Subtract, Float(a), Float(b)) => Float(a - b),
            (Operator::Multiply, Float(a), Float(b)) => Float(a * b),
            (Operator::Divide, Float(a), Float(b)) => Float(a / b),
            (Operator::And, a, b) => Int((a.is_true() && b.is_true()).into()),
            (Operator::Or, a, b) => Int((a.is_true() || b.is_true()).into()),
            (_, Int(a), Int(b)) => Int(compare(operator, a, b)?.into()),
            (_, Float(a), Float(b)) => Int(compare(operator, a, b)?.into()),
            _ => return None,
        })
    }
}

fn compare<T: PartialOrd>(operator: Operator, left: T, right: T) -> Option<bool> {
    Some(match operator {
        Operator::Equal => left == right,
        Operator::NotEqual => left != right,
        Operator::Less => left < right,
        Operator::Greater => left > right,
        Operator::LessEqual => left <= right,
        Operator::GreaterEqual => left >= right,
        _ => return None,
    })
}

/// Exact in binary64 for up to thirteen digits, so the result is rounded only once.
fn hexadecimal_float(spelling: &str) -> Option<f32> {
    let (digits, exponent) = spelling.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u64::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    Some((mantissa as f64 * 2f64.powi(exponent.parse::<i32>().ok()? - 4 * fraction.len() as i32)) as f32)
}

/// As `printf` shows it with `%d` or `%a`.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let value = match *self {
            Value::Int(value) => return write!(out, "{value}"),
            Value::Float(value) => f64::from(value),
        };
        let sign = if value.is_sign_negative() { "-" } else { "" };
        if !value.is_finite() {
            return write!(out, "{sign}{}", if value.is_nan() { "nan" } else { "inf" });
        }
        if value == 0.0 {
            return write!(out, "{sign}0x0p+0");
        }
        let bits = value.abs().to_bits();
        let fraction = format!(".{:013x}", bits & ((1 << 52) - 1));
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        write!(out, "{sign}0x1{fraction}p{:+}", (bits >> 52) as i64 - 1023)
    }
}
