//! Checks the expressions that must be constant: dimensions, and the values of constants and globals.

use super::variable::Declared;
use super::{Checker, ConstantContext, Obstacle};
use crate::ast;
use crate::diagnostic::Diagnostic;
use crate::limits::{MAX_CONSTANT_ELEMENTS, MAX_CONSTANT_OPERATIONS};
use crate::number::Number;
use crate::source::Span;
use crate::tensor_value::{Evaluator, Failure};
use crate::typed::TensorKind;

impl<'a> Checker<'a> {
    /// The value of an expression that must be constant because it is `role`.
    pub(super) fn constant_value(&mut self, syntax: &ast::Expr<'a>, role: &'static str) -> Option<Number> {
        let (checked, context) = self.in_context(ConstantContext::new(role), |this| this.scalar(syntax))?;
        checked.as_constant().or_else(|| self.fail(context.first_error(syntax.span)))
    }

    /// Runs `check` in a constant context, and gives the context back with the obstacle that it met.
    fn in_context<T>(
        &mut self,
        context: ConstantContext,
        check: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(T, ConstantContext)> {
        self.constant = Some(context);
        let checked = check(self);
        checked.zip(self.constant.take())
    }

    /// The shape of the array at `span`.
    pub(super) fn dimensions(&mut self, span: Span, dimensions: &[ast::Expr<'a>]) -> Option<Vec<u32>> {
        let shape: Vec<Option<u32>> = dimensions.iter().map(|dimension| self.dimension(dimension)).collect();
        let shape: Vec<u32> = shape.into_iter().collect::<Option<_>>()?;
        self.require_fitting(&shape, span, "this array is")?;
        Some(shape)
    }

    pub(super) fn dimension(&mut self, syntax: &ast::Expr<'a>) -> Option<u32> {
        let length = self.constant_value(syntax, "a dimension")?;
        self.require_length(length, syntax)
    }

    /// The first dimension of a plain array parameter. As in C it has no effect, and so may name an earlier parameter.
    pub(super) fn ignored_dimension(&mut self, syntax: &ast::Expr<'a>) -> Option<()> {
        let (length, _) = self.in_context(ConstantContext::new("a dimension"), |this| this.scalar(syntax))?;
        self.require_length(length.as_constant().unwrap_or(Number::zero(length.scalar)), syntax).map(drop)
    }

    fn require_length(&mut self, length: Number, syntax: &ast::Expr<'a>) -> Option<u32> {
        let message = match length {
            Number::Int(length @ 0..) => return Some(length as u32),
            Number::Int(length) => format!("a dimension cannot be negative, and this one is {length}"),
            Number::Float(_) => "a dimension must be an `int`, not a `float`".to_owned(),
        };
        self.fail(Diagnostic::error(syntax.span, message))
    }

    /// The elements that are not zero of a constant or global tensor that is initialized by an expression.
    pub(super) fn constant_tensor(
        &mut self,
        declared: &Declared<'a>,
        syntax: &ast::Expr<'a>,
    ) -> Option<Vec<(u32, Number)>> {
        let context =
            ConstantContext { reads_global_tensors: !declared.constant, ..ConstantContext::new(declared.role()) };
        let (tensor, context) = self.in_context(context, |this| {
            this.tensor_of_shape(syntax, declared.ty.scalar, Some(&declared.shape), declared.name.span)
        })?;
        if matches!(&tensor.kind, TensorKind::Fill(scalar) if scalar.is_zero()) {
            return Some(Vec::new());
        }
        let reads_variables = context.reads_global_tensors;
        let mut evaluator = Evaluator { globals: &self.globals, reads_variables, spent: &mut self.constant_work };
        let error = match evaluator.elements(&tensor) {
            Ok(elements) => return Some((0..).zip(elements).filter(|(_, value)| value.bits() != 0).collect()),
            Err(Failure::NotConstant) => context.first_error(syntax.span),
            Err(Failure::DividesByZero) => context.error(Obstacle(syntax.span, "this divides an element by zero")),
            Err(Failure::OutsideTensor) => context.error(Obstacle(syntax.span, "a row in this is outside its tensor")),
            Err(Failure::PastLimit) => {
                let message = format!(
                    "the tensors that are worked out at compile time pass the limit of {MAX_CONSTANT_ELEMENTS} \
                     elements and {MAX_CONSTANT_OPERATIONS} operations"
                );
                Diagnostic::error(syntax.span, message).help("assign this value in `main`")
            }
        };
        self.fail(error)
    }
}
