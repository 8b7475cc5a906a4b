//! Checks a name with its subscripts, which gives a scalar or a view of an array.

use std::rc::Rc;

use super::expression::Value;
use super::scope::{Array, Rows, Variable};
use super::{Checker, library};
use crate::ast;
use crate::diagnostic::{Diagnostic, counted, quoted};
use crate::number::{Number, Scalar};
use crate::source::Span;
use crate::typed::{Expr, ExprKind, Place, Storage};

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

pub(super) fn array_type_name(element: Scalar, rows: Option<u32>, row: &[u32]) -> String {
    quoted(&format!("{element}[{}]{}", rows.map_or(String::new(), |rows| rows.to_string()), shape_name(row)))
}

pub(super) fn shape_name(shape: &[u32]) -> String {
    shape.iter().map(|length| format!("[{length}]")).collect()
}

/// What a place turned out to be.
pub(super) enum Located {
    Constant(Number),
    Scalar(Place),
    /// A scalar in a constant array.
    ConstantElement(Place),
    View(View),
}

impl<'a> Checker<'a> {
    /// Resolves a place, and says where its variable is declared.
    pub(super) fn locate(&mut self, syntax: &'a ast::Place<'a>) -> Option<(Located, Span)> {
        let found = self.variable(syntax.name);
        let subscripts: Vec<_> = syntax.subscripts.iter().map(|subscript| self.subscript(subscript)).collect();
        let (variable, declared_at) = found?;
        let line = self.line(syntax.span);
        let located = match variable {
            Variable::Invalid => return None,
            Variable::Constant(number) if subscripts.is_empty() => Located::Constant(number),
            Variable::Scalar(storage, element) if subscripts.is_empty() => {
                Located::Scalar(Place { storage, element, subscripts: Vec::new(), line })
            }
            Variable::Array(array) if subscripts.len() <= array.strides.len() => {
                let strided = subscripts.into_iter().zip(&array.strides).map(|(index, &stride)| Some((index?, stride)));
                let subscripts = strided.collect::<Option<Vec<_>>>()?;
                let place = Place { storage: array.storage, element: array.element, subscripts, line };
                match place.subscripts.len() == array.strides.len() {
                    true if array.constant => Located::ConstantElement(place),
                    true => Located::Scalar(place),
                    false => Located::View(View { place, array, declared_at }),
                }
            }
            _ => return self.fail(too_many_subscripts(syntax, &variable).label(declared_at, "declared here")),
        };
        Some((located, declared_at))
    }

    fn variable(&mut self, name: ast::Name<'a>) -> Option<(Variable, Span)> {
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

    fn subscript(&mut self, syntax: &'a ast::Expr<'a>) -> Option<Expr> {
        let subscript = self.scalar(syntax)?;
        if subscript.scalar == Scalar::Float {
            return self.fail(Diagnostic::error(syntax.span, "a subscript must be an `int`, not a `float`"));
        }
        Some(subscript)
    }

    /// A place used for its value.
    pub(super) fn read(&mut self, syntax: &'a ast::Place<'a>) -> Option<Value> {
        let (place, reason) = match self.locate(syntax)?.0 {
            Located::Constant(number) => return Some(Value::Scalar(Expr::constant(number))),
            Located::View(view) => return Some(Value::View(view)),
            Located::Scalar(place) => (place, "this is a variable"),
            Located::ConstantElement(place) => match self.constant_element(&place) {
                Some(number) => return Some(Value::Scalar(Expr::constant(number))),
                None => (place, "this element is outside the array"),
            },
        };
        self.not_constant(syntax.span, reason);
        Some(Value::Scalar(Expr { scalar: place.element, kind: ExprKind::Read(place) }))
    }

    /// The element of a constant array, if the subscripts are constant and within it.
    fn constant_element(&self, place: &Place) -> Option<Number> {
        let Storage::Global(global) = place.storage else { return None };
        let global = &self.globals[global];
        let position =
            place.subscripts.iter().try_fold(0i64, |sum, (subscript, stride)| match subscript.as_constant()? {
                Number::Int(index) => sum.checked_add(i64::from(index) * i64::from(*stride)),
                Number::Float(_) => None,
            })?;
        let position = u32::try_from(position).ok().filter(|&position| position < global.length)?;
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
