//! Checks expressions and their scalar operators, folding constants on the way.

use super::Checker;
use super::place::{View, shape_name};
use super::tensor::Operand;
use crate::ast::{self, Binary, Link, Unary};
use crate::diagnostic::Diagnostic;
use crate::number::{Arithmetic, Number, Scalar};
use crate::source::Span;
use crate::typed::{Call, Expr, ExprKind, Step, Tensor, TensorStep};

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

impl<'a> Checker<'a> {
    pub(super) fn value(&mut self, syntax: &'a ast::Expr<'a>) -> Option<Value> {
        match &syntax.kind {
            ast::ExprKind::Number(number) => Some(Value::Scalar(Expr::constant(*number))),
            ast::ExprKind::String(bytes) => Some(Value::String(bytes.clone())),
            ast::ExprKind::Place(place) => self.read(place),
            ast::ExprKind::Call(name, arguments) => self.call(*name, arguments, syntax.span),
            ast::ExprKind::Unary(operators, operand) => self.unary(operators, operand),
            ast::ExprKind::Chain(first, links) => match links[0].operator {
                Binary::And | Binary::Or => self.logic(first, links).map(Value::Scalar),
                Binary::Compare(_) => self.comparisons(first, links).map(Value::Scalar),
                Binary::Arithmetic(_) | Binary::MatrixProduct => self.arithmetic(first, links),
            },
            ast::ExprKind::Invalid => None,
        }
    }

    /// An expression that must give one number.
    pub(super) fn scalar(&mut self, syntax: &'a ast::Expr<'a>) -> Option<Expr> {
        let value = self.value(syntax)?;
        self.require_scalar(value, syntax.span)
    }

    pub(super) fn require_scalar(&mut self, value: Value, span: Span) -> Option<Expr> {
        let help = match value {
            Value::Scalar(scalar) => return Some(scalar),
            Value::View(_) | Value::Tensor(_) => "pick one element with subscripts",
            Value::String(_) => "a string may only be the format of `putf`",
            Value::Nothing(_) => "a `void` function gives no value",
        };
        self.fail(Diagnostic::error(span, format!("expected a number, found {}", value.describe())).help(help))
    }

    fn unary(&mut self, operators: &[(Unary, Span)], syntax: &'a ast::Expr<'a>) -> Option<Value> {
        let mut operand = match operators.iter().any(|&(operator, _)| operator == Unary::Not) {
            true => Operand::Scalar(self.scalar(syntax)?),
            false => self.operand(syntax)?,
        };
        for &(operator, span) in operators.iter().rev() {
            operand = match (operator, operand) {
                (Unary::Plus, operand) => operand,
                (Unary::Minus, Operand::Scalar(scalar)) => Operand::Scalar(scalar.then(Step::Negate, self.line(span))),
                (Unary::Not, Operand::Scalar(scalar)) => Operand::Scalar(scalar.then(Step::Not, self.line(span))),
                (_, Operand::Tensor(tensor)) => Operand::Tensor(tensor.then(TensorStep::Negate)),
            };
        }
        Some(operand.into())
    }

    fn arithmetic(&mut self, first: &'a ast::Expr<'a>, links: &'a [Link<'a>]) -> Option<Value> {
        let (mut left, mut left_span) = (self.operand(first), first.span);
        for link in links {
            let right = self.operand(&link.right);
            left = left.zip(right).and_then(|(left, right)| self.apply(left, left_span, link, right));
            left_span = left_span.to(link.right.span);
        }
        left.map(Value::from)
    }

    fn apply(&mut self, left: Operand, left_span: Span, link: &Link<'a>, right: Operand) -> Option<Operand> {
        let Binary::Arithmetic(operator) = link.operator else {
            return self.product(left, left_span, link, right).map(Operand::Tensor);
        };
        let (common, line) = (left.element().common(right.element()), self.line(link.span));
        if (operator, common) == (Arithmetic::Remainder, Scalar::Float) {
            let float = if left.element() == Scalar::Float { left_span } else { link.right.span };
            return self.fail(Diagnostic::error(link.span, "`%` takes only ints").label(float, "this is `float`"));
        }
        let divides_ints = matches!(operator, Arithmetic::Divide | Arithmetic::Remainder) && common == Scalar::Int;
        if divides_ints && matches!(&right, Operand::Scalar(it) if it.as_constant() == Some(Number::Int(0))) {
            self.divided_by_zero(link.span.to(link.right.span));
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

    fn comparisons(&mut self, first: &'a ast::Expr<'a>, links: &'a [Link<'a>]) -> Option<Expr> {
        let mut left = self.truth_operand(first, &links[0]);
        for link in links {
            let Binary::Compare(comparison) = link.operator else { unreachable!("a chain has one precedence") };
            let (right, line) = (self.truth_operand(&link.right, link), self.line(link.span));
            left = left.zip(right).map(|(left, right)| {
                let common = left.scalar.common(right.scalar);
                left.convert(common, line).then(Step::Compare(comparison, right.convert(common, line)), line)
            });
        }
        left
    }

    /// An operand of a comparison or of logic, which do not work element by element.
    fn truth_operand(&mut self, syntax: &'a ast::Expr<'a>, link: &Link<'a>) -> Option<Expr> {
        let value = self.value(syntax)?;
        if matches!(value, Value::View(_) | Value::Tensor(_)) {
            let error = Diagnostic::error(link.span, format!("`{}` takes only single numbers", link.operator.symbol()));
            return self.fail(error.label(syntax.span, format!("this is {}", value.describe())));
        }
        self.require_scalar(value, syntax.span)
    }

    fn logic(&mut self, first: &'a ast::Expr<'a>, links: &'a [Link<'a>]) -> Option<Expr> {
        let operator = links[0].operator;
        let operands = std::iter::once((first, &links[0])).chain(links.iter().map(|link| (&link.right, link)));
        let operands: Vec<_> = operands.map(|(operand, link)| self.truth_operand(operand, link)).collect();
        let operands: Vec<Expr> = operands.into_iter().collect::<Option<_>>()?;
        // An operand with this truth value ends the evaluation.
        let decisive = operator == Binary::Or;
        let truth = |operand: &Expr| operand.as_constant().map(Number::is_true);
        let operands: Vec<Expr> = operands.into_iter().skip_while(|it| truth(it) == Some(!decisive)).collect();
        Some(match operands.first().map_or(Some(!decisive), truth) {
            Some(holds) => Expr::constant(Number::truth(holds)),
            None if decisive => Expr { scalar: Scalar::Int, kind: ExprKind::Any(operands) },
            None => Expr { scalar: Scalar::Int, kind: ExprKind::All(operands) },
        })
    }
}
