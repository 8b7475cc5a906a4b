//! Checks a name with its subscripts, which gives a scalar or a view of an array.

use super::value::{Value, View};
use super::variable::{Array, Variable};
use super::{Checker, library};
use crate::ast;
use crate::diagnostic::{Diagnostic, counted, quoted};
use crate::number::Number;
use crate::source::Span;
use crate::typed::{Expr, ExprKind, Place, Storage};

/// What a place turned out to be.
pub(super) enum Located {
    Constant(Number),
    Scalar(Place),
    /// A scalar in a constant array.
    ConstantElement(Place),
    View(View),
}

impl<'a> Checker<'a> {
    /// The part of a variable that the subscripts select.
    pub(super) fn subscripted(
        &mut self,
        syntax: &ast::Place<'a>,
        variable: Variable,
        declared_at: Span,
        subscripts: Vec<Option<Expr>>,
    ) -> Option<Located> {
        let (span, line) = (syntax.span, self.line(syntax.span));
        match variable {
            Variable::Invalid => None,
            Variable::Constant(number) if subscripts.is_empty() => Some(Located::Constant(number)),
            Variable::Scalar(storage, element) if subscripts.is_empty() => {
                Some(Located::Scalar(Place { storage, element, subscripts: Vec::new(), span, line }))
            }
            Variable::Array(array) if subscripts.len() <= array.strides.len() => {
                let strided = subscripts.into_iter().zip(&array.strides).map(|(index, &stride)| Some((index?, stride)));
                let mut subscripts = strided.collect::<Option<Vec<_>>>()?;
                subscripts.shrink_to_fit();
                let place = Place { storage: array.storage, element: array.element, subscripts, span, line };
                Some(if place.subscripts.len() < array.strides.len() {
                    Located::View(View { place, array, declared_at })
                } else if self.is_constant(&array) {
                    Located::ConstantElement(place)
                } else {
                    Located::Scalar(place)
                })
            }
            _ => self.fail(too_many_subscripts(syntax, &variable).label(declared_at, "declared here")),
        }
    }

    /// Whether the array holds its initial values here.
    fn is_constant(&self, array: &Array) -> bool {
        array.constant || (array.tensor && self.constant.is_some_and(|context| context.reads_global_tensors))
    }

    pub(super) fn variable(&mut self, name: ast::Name<'a>) -> Option<(Variable, Span)> {
        let found = self.scopes.find(name.text);
        if found.is_none() {
            let is_function = self.functions.contains_key(name.text) || library::find(name.text).is_some();
            if is_function && !self.unit.dropped_words.contains(name.text) {
                let message = format!("{} is a function, not a variable", quoted(name.text));
                return self
                    .fail(Diagnostic::error(name.span, message).help("to call it, add arguments in parentheses"));
            }
            self.report_undeclared(name, false);
        }
        found
    }

    /// A place used for its value.
    pub(super) fn read(&mut self, located: Located, span: Span) -> Value {
        let (place, reason) = match located {
            Located::Constant(number) => return Value::Scalar(Expr::constant(number)),
            Located::View(view) => {
                if !self.is_constant(&view.array) {
                    self.not_constant(span, "this is a variable");
                }
                return Value::View(view);
            }
            Located::Scalar(place) => (place, "this is a variable"),
            Located::ConstantElement(place) => match self.constant_element(&place) {
                Some(number) => return Value::Scalar(Expr::constant(number)),
                None => (place, "this element is outside the array"),
            },
        };
        self.not_constant(span, reason);
        Value::Scalar(Expr { scalar: place.element, kind: ExprKind::Read(Box::new(place)) })
    }

    /// The element of a constant array, if the subscripts are constant and within it.
    fn constant_element(&self, place: &Place) -> Option<Number> {
        let Storage::Global(global) = place.storage else { return None };
        let global = &self.globals[global];
        let position = u32::try_from(place.constant_offset()?).ok().filter(|&position| position < global.length)?;
        let found = global.values.binary_search_by_key(&position, |&(position, _)| position);
        Some(found.map_or(Number::zero(global.element), |index| global.values[index].1))
    }
}

fn too_many_subscripts(syntax: &ast::Place<'_>, variable: &Variable) -> Diagnostic {
    let (name, given) = (quoted(syntax.name.text), syntax.subscripts.len());
    let message = match variable {
        Variable::Array(array) => {
            format!("{name} has {}, but is given {given} subscripts", counted(array.strides.len(), "dimension"))
        }
        _ => format!("{name} is not an array, so it takes no subscript"),
    };
    Diagnostic::error(syntax.span, message)
}
