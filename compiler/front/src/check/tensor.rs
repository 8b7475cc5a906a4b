//! Checks the shapes of tensors, and the operators on them.

use super::Checker;
use super::value::{Operand, Value, View, shape_name};
use super::variable::Rows;
use crate::ast::Link;
use crate::diagnostic::Diagnostic;
use crate::number::Arithmetic;
use crate::source::Span;
use crate::typed::{Product, Tensor, TensorKind, TensorStep};

/// An expression and its shape.
pub(super) type Shaped<'t> = (Span, &'t [u32]);

impl<'a> Checker<'a> {
    pub(super) fn require_operand(&mut self, value: Value, span: Span) -> Option<Operand> {
        match value {
            Value::Tensor(tensor) => Some(Operand::Tensor(tensor)),
            Value::View(view) if view.array.tensor => {
                let shape = self.shape_of(&view, span)?;
                Some(Operand::Tensor(Tensor { element: view.array.element, shape, kind: TensorKind::View(view.place) }))
            }
            Value::View(view) => self.fail(
                Diagnostic::error(span, format!("an array of type {} is not an operand", view.type_name()))
                    .label(view.declared_at, "declared here")
                    .help("pick one element with subscripts, or declare the array as a `tensor`"),
            ),
            other => self.require_scalar(other, span).map(Operand::Scalar),
        }
    }

    /// The shape of a tensor that is used as a whole at `span`.
    pub(super) fn shape_of(&mut self, view: &View, span: Span) -> Option<Vec<u32>> {
        match view.rows() {
            Rows::Known(rows) => Some([&[rows], view.row()].concat()),
            Rows::OfArgument(parameter) => {
                self.note_shape_use(parameter, span);
                None
            }
            Rows::Unknown => unreachable!("only a plain array parameter loses its shape"),
        }
    }

    /// An error that shows two shapes, each at its expression, and the call that they come from.
    pub(super) fn shape_error(&self, message: String, first: Shaped<'_>, second: Shaped<'_>) -> Diagnostic {
        let describe = |shape: &[u32]| match shape {
            [] => "a single number".to_owned(),
            _ => format!("shape {}", shape_name(shape)),
        };
        let error = Diagnostic::error(first.0, message).here(describe(first.1)).label(second.0, describe(second.1));
        match self.shape_giving_call() {
            Some(call) => error.label(call, "with the shapes of this call's arguments"),
            None => error,
        }
    }

    /// Applies an operator to two operands of one element type, at least one of them a tensor.
    pub(super) fn elementwise(
        &mut self,
        operator: Arithmetic,
        left: Operand,
        left_span: Span,
        link: &Link<'a>,
        right: Operand,
    ) -> Option<Tensor> {
        let left = left.spread(right.shape());
        let right = right.spread(&left.shape);
        if left.shape != right.shape {
            let (symbol, first, second) = (link.operator.symbol(), shape_name(&left.shape), shape_name(&right.shape));
            let message = format!("`{symbol}` needs equal shapes, but gets {first} and {second}");
            return self.fail(self.shape_error(message, (left_span, &left.shape), (link.right.span, &right.shape)));
        }
        Some(left.then(TensorStep::Elementwise(operator, right)))
    }

    pub(super) fn product(
        &mut self,
        left: Operand,
        left_span: Span,
        link: &Link<'a>,
        right: Operand,
    ) -> Option<Tensor> {
        let message = match (left.shape(), right.shape()) {
            (&[rows, inner], &[other_inner, columns]) if inner == other_inner => {
                let (element, shape) = (left.element().common(right.element()), vec![rows, columns]);
                self.require_fitting(&shape, link.span(), "this product is")?;
                let [left, right] = [left, right].map(|operand| operand.spread(&[]).convert(element));
                let step = TensorStep::Product(Product { element, rows, inner, columns }, right);
                return Some(Tensor { shape, ..left.then(step) });
            }
            (first @ [_, _], second @ [_, _]) => {
                format!("`@` multiplies [M][K] by [K][N], but gets {} and {}", shape_name(first), shape_name(second))
            }
            _ => "`@` takes two tensors of two dimensions each".to_owned(),
        };
        self.fail(self.shape_error(message, (left_span, left.shape()), (link.right.span, right.shape())))
    }
}
