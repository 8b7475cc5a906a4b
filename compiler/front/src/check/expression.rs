//! Walks an expression. The recursion is all here: the files for places, calls, operators and tensors are given
//! operands that have been checked.

use super::place::Located;
use super::value::{Operand, Value, shape_name};
use super::{Checker, Obstacle, operator};
use crate::ast::{self, Binary, Link, Name, Unary};
use crate::diagnostic::Diagnostic;
use crate::number::Scalar;
use crate::source::Span;
use crate::typed::{Expr, Step, Tensor, TensorStep};

impl<'a> Checker<'a> {
    pub(super) fn value(&mut self, syntax: &ast::Expr<'a>) -> Option<Value> {
        match &syntax.kind {
            ast::ExprKind::Number(number) => Some(Value::Scalar(Expr::constant(*number))),
            ast::ExprKind::String(string) => Some(Value::String(string.0.clone())),
            ast::ExprKind::Name(name) => self.place_value(&ast::Place::whole(self.source, *name)),
            ast::ExprKind::Element(place) => self.place_value(place),
            ast::ExprKind::Call(call) => self.call(call.name, &call.arguments, syntax.span),
            ast::ExprKind::Prefixed(prefixed) => self.unary(&prefixed.operators, &prefixed.operand, syntax.span),
            ast::ExprKind::Chain(chain) => match chain.links[0].operator {
                Binary::And | Binary::Or => self.logic(&chain.first, &chain.links).map(Value::Scalar),
                Binary::Compare(_) => self.comparisons(&chain.first, &chain.links).map(Value::Scalar),
                Binary::Arithmetic(_) | Binary::MatrixProduct => self.arithmetic(&chain.first, &chain.links),
            },
            ast::ExprKind::Invalid => None,
        }
    }

    /// An expression that must give one number.
    pub(super) fn scalar(&mut self, syntax: &ast::Expr<'a>) -> Option<Expr> {
        let value = self.value(syntax)?;
        self.require_scalar(value, syntax.span)
    }

    /// An expression that must give a number or a tensor.
    pub(super) fn operand(&mut self, syntax: &ast::Expr<'a>) -> Option<Operand> {
        let value = self.value(syntax)?;
        self.require_operand(value, syntax.span)
    }

    /// The value for the tensor at `target`: one of its shape, or a scalar that fills it.
    pub(super) fn tensor_of_shape(
        &mut self,
        syntax: &ast::Expr<'a>,
        element: Scalar,
        shape: Option<&[u32]>,
        target: Span,
    ) -> Option<Tensor> {
        let (value, shape) = (self.operand(syntax)?, shape?);
        let tensor = value.convert(element, self.line(syntax.span)).spread(shape);
        if tensor.shape != shape {
            let message =
                format!("a {} tensor cannot be assigned to a {} one", shape_name(&tensor.shape), shape_name(shape));
            return self.fail(self.shape_error(message, (syntax.span, &tensor.shape), (target, shape)));
        }
        Some(tensor)
    }

    /// Resolves a place, and says where its variable is declared.
    pub(super) fn locate(&mut self, syntax: &ast::Place<'a>) -> Option<(Located, Span)> {
        let found = self.variable(syntax.name);
        let subscripts = syntax.subscripts.iter().map(|subscript| self.subscript(subscript)).collect();
        let (variable, declared_at) = found?;
        Some((self.subscripted(syntax, variable, declared_at, subscripts)?, declared_at))
    }

    fn place_value(&mut self, syntax: &ast::Place<'a>) -> Option<Value> {
        let (located, _) = self.locate(syntax)?;
        Some(self.read(located, syntax.span))
    }

    fn subscript(&mut self, syntax: &ast::Expr<'a>) -> Option<Expr> {
        let subscript = self.scalar(syntax)?;
        if subscript.scalar == Scalar::Float {
            return self.fail(Diagnostic::error(syntax.span, "a subscript must be an `int`, not a `float`"));
        }
        Some(subscript)
    }

    fn call(&mut self, name: Name<'a>, arguments: &[ast::Expr<'a>], span: Span) -> Option<Value> {
        if let Some(context) = self.constant {
            return self.fail(context.error(Obstacle(span, "this is a call")));
        }
        let given = arguments.iter().map(|argument| (self.value(argument), argument.span)).collect();
        self.call_with(name, given, span)
    }

    /// However long the run is, it takes at most three steps: `--x` is `x`, `!-x` is `!x`, and `!!!x` is `!x`.
    fn unary(&mut self, operators: &[Unary], syntax: &ast::Expr<'a>, span: Span) -> Option<Value> {
        let nots = operators.iter().filter(|&&it| it == Unary::Not).count();
        let outer_signs = operators.iter().take_while(|&&it| it != Unary::Not);
        let negates = outer_signs.filter(|&&it| it == Unary::Minus).count() % 2 == 1;
        let line = self.line(span);
        let operand = if nots == 0 {
            self.operand(syntax)?
        } else {
            let once = self.scalar(syntax)?.then(Step::Not, line);
            Operand::Scalar(if nots % 2 == 0 { once.then(Step::Not, line) } else { once })
        };
        Some(match operand {
            Operand::Scalar(scalar) if negates => Value::Scalar(scalar.then(Step::Negate, line)),
            Operand::Tensor(tensor) if negates => Value::Tensor(tensor.then(TensorStep::Negate)),
            operand => operand.into(),
        })
    }

    fn arithmetic(&mut self, first: &ast::Expr<'a>, links: &[Link<'a>]) -> Option<Value> {
        let (mut left, mut left_span) = (self.operand(first), first.span);
        for link in links {
            let right = self.operand(&link.right);
            left = left.zip(right).and_then(|(left, right)| self.apply(left, left_span, link, right));
            left_span = left_span.to(link.right.span);
        }
        left.map(Value::from)
    }

    fn comparisons(&mut self, first: &ast::Expr<'a>, links: &[Link<'a>]) -> Option<Expr> {
        let mut left = self.truth_operand(first, &links[0]);
        for link in links {
            let right = self.truth_operand(&link.right, link);
            left = left.zip(right).map(|(left, right)| self.compare(left, link, right));
        }
        left
    }

    /// An operand of a comparison or of logic.
    fn truth_operand(&mut self, syntax: &ast::Expr<'a>, link: &Link<'a>) -> Option<Expr> {
        let value = self.value(syntax)?;
        self.require_truth_operand(value, syntax.span, link)
    }

    fn logic(&mut self, first: &ast::Expr<'a>, links: &[Link<'a>]) -> Option<Expr> {
        let mut operands = vec![self.truth_operand(first, &links[0])];
        operands.extend(links.iter().map(|link| self.truth_operand(&link.right, link)));
        Some(operator::logic(links[0].operator, operands.into_iter().collect::<Option<_>>()?))
    }
}
