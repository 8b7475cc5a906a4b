//! Matches a call's arguments to its function's parameters.

use sysyc_ir::Lib;

use super::library::{self, LibraryFunction};
use super::signature::Parameter;
use super::value::{Value, array_type_name, shape_name};
use super::variable::Rows;
use super::{Checker, Passed};
use crate::ast::Name;
use crate::diagnostic::{Diagnostic, counted, quoted};
use crate::number::{Number, Scalar};
use crate::source::Span;
use crate::typed::{Argument, Call, Callee, Expr, ExprKind, Returns, Tensor, TensorKind};

/// An argument, checked without regard to its parameter.
type Given = (Option<Value>, Span);

fn call_value(call: Call, result: Option<Scalar>) -> Value {
    match result {
        Some(scalar) => Value::Scalar(Expr { scalar, kind: ExprKind::Call(Box::new(call)) }),
        None => Value::Nothing(call),
    }
}

fn wrong_count(name: Name<'_>, expected: usize, given: usize) -> Diagnostic {
    let message = format!("{} takes {}, but is given {given}", quoted(name.text), counted(expected, "argument"));
    Diagnostic::error(name.span, message)
}

/// The first dimension of an array or tensor.
fn rows_of(value: &Value) -> Option<Rows> {
    match value {
        Value::View(view) => Some(view.rows()),
        Value::Tensor(tensor) => Some(Rows::Known(tensor.shape[0])),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn call_with(&mut self, name: Name<'a>, given: Vec<Given>, span: Span) -> Option<Value> {
        if let Some(&signature) = self.functions.get(name.text) {
            return self.function_call(name, signature, given, span);
        }
        if let Some(function) = library::find(name.text) {
            return self.library_call(name, function, given);
        }
        match self.scopes.find(name.text).filter(|_| !self.unit.dropped_words.contains(name.text)) {
            Some((_, declared_at)) => {
                let message = format!("{} is not a function", quoted(name.text));
                self.report(Diagnostic::error(name.span, message).label(declared_at, "declared here"));
            }
            None => self.report_undeclared(name, true),
        }
        None
    }

    fn function_call(&mut self, name: Name<'a>, index: usize, given: Vec<Given>, span: Span) -> Option<Value> {
        let signature = &self.signatures[index];
        let (syntax, result, parameters) = (signature.syntax, signature.result, signature.parameters.clone());
        if given.len() != parameters.len() {
            return self.fail(wrong_count(name, parameters.len(), given.len()).label(syntax.name.span, "defined here"));
        }
        let (mut arguments, mut passed) = (Vec::new(), Vec::<Option<Passed>>::new());
        for (position, (value, span)) in given.into_iter().enumerate() {
            let (rows, declared_at) = (value.as_ref().and_then(rows_of), syntax.parameters[position].name.span);
            let argument = value.and_then(|value| self.argument(value, span, &parameters[position], Some(declared_at)));
            passed.push(argument.as_ref().and(rows).map(|rows| (rows, span)));
            arguments.push(argument);
        }
        let instance = self.instance_for(index, &passed, span)?;
        // Asked for first, so that one pass finds every instance to wait for.
        let shape = matches!(result, Returns::Tensor(_)).then(|| self.result_shape(instance, span)).flatten();
        let arguments = arguments.into_iter().collect::<Option<_>>()?;
        let call = Call { callee: Callee::Function(instance), arguments, line: self.line(span) };
        Some(match result {
            Returns::Nothing => call_value(call, None),
            Returns::Scalar(scalar) => call_value(call, Some(scalar)),
            Returns::Tensor(element) => Value::Tensor(Tensor { element, shape: shape?, kind: TensorKind::Call(call) }),
        })
    }

    fn library_call(&mut self, name: Name<'a>, function: &LibraryFunction, given: Vec<Given>) -> Option<Value> {
        let (expected, line) = (function.parameters.len(), self.line(name.span));
        if given.len() < expected || (given.len() > expected && function.library != Lib::PutF) {
            return self.fail(wrong_count(name, expected, given.len()));
        }
        let mut arguments = Vec::new();
        for (position, (value, span)) in given.into_iter().enumerate() {
            arguments.push(value.and_then(|value| match function.parameters.get(position) {
                Some(parameter) => self.argument(value, span, parameter, None),
                None => self.require_scalar(value, span).map(Argument::Scalar),
            }));
        }
        let mut arguments: Vec<Argument> = arguments.into_iter().collect::<Option<_>>()?;
        if matches!(function.library, Lib::StartTime | Lib::StopTime) {
            arguments.push(Argument::Scalar(Expr::constant(Number::Int(line as i32))));
        }
        if let Some(mismatch) = library::format_mismatch(&arguments) {
            self.report(Diagnostic::warning(name.span, mismatch).help("`putf` does not convert its arguments"));
        }
        Some(call_value(Call { callee: Callee::Library(function.library), arguments, line }, function.result))
    }

    fn argument(
        &mut self,
        value: Value,
        span: Span,
        parameter: &Parameter,
        declared_at: Option<Span>,
    ) -> Option<Argument> {
        let (value, expected) = match (parameter, value) {
            (Parameter::Invalid, _) => return None,
            (Parameter::Scalar(scalar), value) => {
                let value = self.require_scalar(value, span)?;
                return Some(Argument::Scalar(self.convert(value, *scalar, span)));
            }
            (Parameter::Format, Value::String(format)) => return Some(Argument::String(format)),
            (_, Value::View(view)) if parameter.takes_array(view.array.element, view.row()) => {
                self.match_rows(view.rows(), view.array.tensor, span, parameter, declared_at)?;
                return Some(Argument::Address(view.place));
            }
            (_, Value::Tensor(tensor)) if parameter.takes_array(tensor.element, &tensor.shape[1..]) => {
                self.match_rows(Rows::Known(tensor.shape[0]), true, span, parameter, declared_at)?;
                return Some(Argument::Tensor(tensor));
            }
            (Parameter::Format, value) => (value, "a string as the format".to_owned()),
            (Parameter::Storage(element), value) => (value, format!("an array of `{element}`")),
            (Parameter::Array { element, rows, row }, value) => {
                (value, format!("an array of type {}", array_type_name(*element, *rows, row)))
            }
        };
        let error = Diagnostic::error(span, format!("expected {expected}, found {}", value.describe()));
        self.fail(declared_at.into_iter().fold(error, |error, at| error.label(at, "the parameter is declared here")))
    }

    /// If a tensor parameter states its first dimension, a tensor must have the same. A plain array has no shape to
    /// match, but should be long enough.
    fn match_rows(
        &mut self,
        given: Rows,
        is_tensor: bool,
        span: Span,
        parameter: &Parameter,
        declared_at: Option<Span>,
    ) -> Option<()> {
        let (&Parameter::Array { rows: Some(stated), ref row, .. }, Some(declared_at)) = (parameter, declared_at)
        else {
            return Some(());
        };
        let shape = |rows: u32| [&[rows], &row[..]].concat();
        self.views_may_straddle |=
            matches!(given, Rows::Unknown) || matches!(given, Rows::Known(rows) if rows < stated);
        match given {
            Rows::Known(rows) if is_tensor && rows != stated => {
                let (given, stated) = (shape(rows), shape(stated));
                let message =
                    format!("expected a tensor of shape {}, found {}", shape_name(&stated), shape_name(&given));
                return self.fail(self.shape_error(message, (span, &given), (declared_at, &stated)));
            }
            Rows::Known(rows) if rows < stated => {
                let message =
                    format!("this array is smaller than the {} that the function takes", shape_name(&shape(stated)));
                self.report(Diagnostic::warning(span, message).label(declared_at, "the parameter is declared here"));
            }
            Rows::OfArgument(parameter) => self.note_shape_use(parameter, span),
            Rows::Known(_) | Rows::Unknown => {}
        }
        Some(())
    }
}
