//! What a checked expression gives, and how messages describe it.

use std::rc::Rc;

use super::Checker;
use super::variable::{Array, Rows};
use crate::diagnostic::{Diagnostic, quoted};
use crate::number::{Number, Scalar};
use crate::source::Span;
use crate::typed::{Call, Expr, Place, Tensor, TensorKind};

/// What an expression gives.
pub(super) enum Value {
    Scalar(Expr),
    View(View),
    Tensor(Tensor),
    String(Vec<u8>),
    /// A call of a `void` function.
    Nothing(Call),
}

impl Value {
    /// Completes "found ..." in a message.
    pub fn describe(&self) -> String {
        match self {
            Value::Scalar(Expr { scalar: Scalar::Int, .. }) => "an `int`".to_owned(),
            Value::Scalar(_) => "a `float`".to_owned(),
            Value::View(view) if view.array.tensor => format!("a tensor of type {}", view.type_name()),
            Value::View(view) => format!("an array of type {}", view.type_name()),
            Value::Tensor(tensor) => format!("a tensor of type `{}{}`", tensor.element, shape_name(&tensor.shape)),
            Value::String(_) => "a string".to_owned(),
            Value::Nothing(_) => "a call of a `void` function".to_owned(),
        }
    }
}

/// An array or one of its rows.
pub(super) struct View {
    pub place: Place,
    pub array: Rc<Array>,
    pub declared_at: Span,
}

impl View {
    pub fn rows(&self) -> Rows {
        self.place.subscripts.len().checked_sub(1).map_or(self.array.rows, |last| Rows::Known(self.array.row[last]))
    }

    /// The dimensions after the first.
    pub fn row(&self) -> &[u32] {
        &self.array.row[self.place.subscripts.len()..]
    }

    /// The type as it would be declared, such as `int[4][3]`.
    pub fn type_name(&self) -> String {
        let rows = if let Rows::Known(rows) = self.rows() { Some(rows) } else { None };
        array_type_name(self.array.element, rows, self.row())
    }
}

/// What an arithmetic operator can take.
pub(super) enum Operand {
    Scalar(Expr),
    Tensor(Tensor),
}

impl Operand {
    pub fn element(&self) -> Scalar {
        match self {
            Operand::Scalar(scalar) => scalar.scalar,
            Operand::Tensor(tensor) => tensor.element,
        }
    }

    pub fn convert(self, to: Scalar, line: u32) -> Operand {
        match self {
            Operand::Scalar(scalar) => Operand::Scalar(scalar.convert(to, line)),
            Operand::Tensor(tensor) => Operand::Tensor(tensor.convert(to)),
        }
    }

    /// A scalar has no dimensions.
    pub fn shape(&self) -> &[u32] {
        match self {
            Operand::Scalar(_) => &[],
            Operand::Tensor(tensor) => &tensor.shape,
        }
    }

    /// Spreads a scalar over `shape`. A tensor keeps its own.
    pub fn spread(self, shape: &[u32]) -> Tensor {
        match self {
            Operand::Scalar(it) => Tensor { element: it.scalar, shape: shape.to_vec(), kind: TensorKind::Fill(it) },
            Operand::Tensor(tensor) => tensor,
        }
    }
}

impl From<Operand> for Value {
    fn from(operand: Operand) -> Value {
        match operand {
            Operand::Scalar(scalar) => Value::Scalar(scalar),
            Operand::Tensor(tensor) => Value::Tensor(tensor),
        }
    }
}

pub(super) fn array_type_name(element: Scalar, rows: Option<u32>, row: &[u32]) -> String {
    quoted(&format!("{element}[{}]{}", rows.map_or(String::new(), |rows| rows.to_string()), shape_name(row)))
}

pub(super) fn shape_name(shape: &[u32]) -> String {
    shape.iter().map(|length| format!("[{length}]")).collect()
}

impl Checker<'_> {
    pub(super) fn require_scalar(&mut self, value: Value, span: Span) -> Option<Expr> {
        let help = match value {
            Value::Scalar(scalar) => return Some(scalar),
            Value::View(_) | Value::Tensor(_) => "pick one element with subscripts",
            Value::String(_) => "a string may only be the format of `putf`",
            Value::Nothing(_) => "a `void` function gives no value",
        };
        self.fail(Diagnostic::error(span, format!("expected a number, found {}", value.describe())).help(help))
    }

    /// Converts the value at `span` for an assignment, an argument or a `return`.
    pub(super) fn convert(&mut self, value: Expr, to: Scalar, span: Span) -> Expr {
        if value.scalar == to {
            return value;
        }
        if let Some(number) = value.as_constant() {
            self.warn_unless_fitting(number, to, span);
        }
        value.convert(to, self.line(span))
    }

    pub(super) fn convert_constant(&mut self, number: Number, to: Scalar, span: Span) -> Number {
        self.warn_unless_fitting(number, to, span);
        number.convert(to)
    }

    fn warn_unless_fitting(&mut self, number: Number, to: Scalar, span: Span) {
        if !number.fits(to) {
            let warning = Diagnostic::warning(span, "this `float` does not fit in an `int`");
            self.report(warning.here("the result is unspecified"));
        }
    }
}
