//! The language's two scalar types, and its arithmetic on constants: ints wrap, and floats round after every step.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Scalar {
    Int,
    Float,
}

impl Scalar {
    /// The size of either type.
    pub const BYTES: u32 = 4;

    /// The type in which an operator works on these two.
    pub fn common(self, other: Scalar) -> Scalar {
        self.max(other)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Scalar::Int { "int" } else { "float" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    Equal,
    NotEqual,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Int(i32),
    Float(f32),
}

impl Number {
    pub fn zero(scalar: Scalar) -> Number {
        Number::Int(0).convert(scalar)
    }

    pub fn truth(holds: bool) -> Number {
        Number::Int(holds.into())
    }

    pub fn scalar(self) -> Scalar {
        match self {
            Number::Int(_) => Scalar::Int,
            Number::Float(_) => Scalar::Float,
        }
    }

    /// The representation in memory.
    pub fn bits(self) -> u32 {
        match self {
            Number::Int(value) => value as u32,
            Number::Float(value) => value.to_bits(),
        }
    }

    pub fn is_true(self) -> bool {
        self.exact() != 0.0
    }

    /// An `f64` holds every value of both types.
    fn exact(self) -> f64 {
        match self {
            Number::Int(value) => value.into(),
            Number::Float(value) => value.into(),
        }
    }

    /// Whether converting it gives a specified value.
    pub fn fits(self, to: Scalar) -> bool {
        to == Scalar::Float || (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&self.exact())
    }

    pub fn convert(self, to: Scalar) -> Number {
        match (self, to) {
            (Number::Int(value), Scalar::Float) => Number::Float(value as f32),
            (Number::Float(value), Scalar::Int) => Number::Int(value as i32),
            _ => self,
        }
    }

    pub fn negate(self) -> Number {
        match self {
            Number::Int(value) => Number::Int(value.wrapping_neg()),
            Number::Float(value) => Number::Float(-value),
        }
    }

    /// Applies an operator to two numbers of one type. An int divided by zero has no value.
    pub fn apply(self, operator: Arithmetic, right: Number) -> Option<Number> {
        match (self, right) {
            (Number::Int(left), Number::Int(right)) => Some(Number::Int(match operator {
                Arithmetic::Add => left.wrapping_add(right),
                Arithmetic::Subtract => left.wrapping_sub(right),
                Arithmetic::Multiply => left.wrapping_mul(right),
                Arithmetic::Divide | Arithmetic::Remainder if right == 0 => return None,
                Arithmetic::Divide => left.wrapping_div(right),
                Arithmetic::Remainder => left.wrapping_rem(right),
            })),
            (Number::Float(left), Number::Float(right)) => {
                let result = match operator {
                    Arithmetic::Add => left + right,
                    Arithmetic::Subtract => left - right,
                    Arithmetic::Multiply => left * right,
                    Arithmetic::Divide => left / right,
                    Arithmetic::Remainder => return None,
                };
                // Hosts differ in the NaN that they make, and the output must not.
                Some(Number::Float(if result.is_nan() { f32::from_bits(0x7fc0_0000) } else { result }))
            }
            _ => None,
        }
    }

    /// Compares two numbers of one type.
    pub fn compare(self, comparison: Comparison, right: Number) -> bool {
        let (left, right) = (self.exact(), right.exact());
        match comparison {
            Comparison::Less => left < right,
            Comparison::Greater => left > right,
            Comparison::LessOrEqual => left <= right,
            Comparison::GreaterOrEqual => left >= right,
            Comparison::Equal => left == right,
            Comparison::NotEqual => left != right,
        }
    }
}
