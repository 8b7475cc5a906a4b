//! Applies an operator to operands that have been checked, folding constants on the way.

use super::Checker;
use super::value::{Operand, Value};
use crate::ast::{Binary, Link};
use crate::diagnostic::Diagnostic;
use crate::number::{Arithmetic, Number, Scalar};
use crate::source::Span;
use crate::typed::{Expr, ExprKind, Step};

/// Joins operands by `&&` or `||`.
pub(super) fn logic(operator: Binary, operands: Vec<Expr>) -> Expr {
    // An operand with this truth value ends the evaluation.
    let decisive = operator == Binary::Or;
    let truth = |operand: &Expr| operand.as_constant().map(Number::is_true);
    let operands: Vec<Expr> = operands.into_iter().skip_while(|it| truth(it) == Some(!decisive)).collect();
    match operands.first().map_or(Some(!decisive), truth) {
        Some(holds) => Expr::constant(Number::truth(holds)),
        None if decisive => Expr { scalar: Scalar::Int, kind: ExprKind::Any(operands) },
        None => Expr { scalar: Scalar::Int, kind: ExprKind::All(operands) },
    }
}

impl<'a> Checker<'a> {
    /// Applies one of `+ - * / % @`.
    pub(super) fn apply(&mut self, left: Operand, left_span: Span, link: &Link<'a>, right: Operand) -> Option<Operand> {
        let Binary::Arithmetic(operator) = link.operator else {
            return self.product(left, left_span, link, right).map(Operand::Tensor);
        };
        let (common, line) = (left.element().common(right.element()), self.line(link.span()));
        if (operator, common) == (Arithmetic::Remainder, Scalar::Float) {
            let float = if left.element() == Scalar::Float { left_span } else { link.right.span };
            return self.fail(Diagnostic::error(link.span(), "`%` takes only ints").label(float, "this is `float`"));
        }
        let divides_ints = matches!(operator, Arithmetic::Divide | Arithmetic::Remainder) && common == Scalar::Int;
        if divides_ints && matches!(&right, Operand::Scalar(it) if it.as_constant() == Some(Number::Int(0))) {
            self.divided_by_zero(link.span().to(link.right.span));
        }
        match (left.convert(common, line), right.convert(common, line)) {
            (Operand::Scalar(left), Operand::Scalar(right)) => {
                Some(Operand::Scalar(left.then(Step::Arithmetic(operator, right), line)))
            }
            (left, right) => self.elementwise(operator, left, left_span, link, right).map(Operand::Tensor),
        }
    }

    fn divided_by_zero(&mut self, span: Span) {
        self.not_constant(span, "this divides by zero");
        if self.constant.is_none() {
            self.report(Diagnostic::warning(span, "division by zero").here("the result is unspecified"));
        }
    }

    pub(super) fn compare(&self, left: Expr, link: &Link<'a>, right: Expr) -> Expr {
        let Binary::Compare(comparison) = link.operator else { unreachable!("a chain has one precedence") };
        let (common, line) = (left.scalar.common(right.scalar), self.line(link.span()));
        left.convert(common, line).then(Step::Compare(comparison, right.convert(common, line)), line)
    }

    /// Comparisons and logic do not work element by element.
    pub(super) fn require_truth_operand(&mut self, value: Value, span: Span, link: &Link<'a>) -> Option<Expr> {
        if matches!(value, Value::View(_) | Value::Tensor(_)) {
            let error =
                Diagnostic::error(link.span(), format!("`{}` takes only single numbers", link.operator.symbol()));
            return self.fail(error.label(span, format!("this is {}", value.describe())));
        }
        self.require_scalar(value, span)
    }
}
