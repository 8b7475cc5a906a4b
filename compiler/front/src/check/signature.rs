//! A function as its callers see it.

use std::rc::Rc;

use crate::ast;
use crate::number::Scalar;
use crate::source::Span;
use crate::typed::Returns;

pub(super) struct Signature<'a> {
    pub syntax: &'a ast::Function<'a>,
    pub result: Returns,
    /// The shape of a tensor result, if the function's head states it.
    pub stated_result: Option<ResultShape>,
    pub parameters: Rc<[Parameter]>,
    /// For each parameter, a place where the function needs the shape of its argument.
    pub shape_uses: Vec<Option<Span>>,
}

#[derive(Clone)]
pub(super) struct ResultShape {
    pub shape: Vec<u32>,
    /// The `return` or the dimensions that give it.
    pub given_at: Span,
}

/// What a parameter takes.
pub(super) enum Parameter {
    Scalar(Scalar),
    Array {
        element: Scalar,
        /// The first dimension, if this is a tensor parameter that states it.
        rows: Option<u32>,
        /// The dimensions after the first.
        row: Vec<u32>,
    },
    /// An array of any rank, as flat storage.
    Storage(Scalar),
    Format,
    /// Its declaration had an error.
    Invalid,
}

impl Parameter {
    pub fn takes_array(&self, element: Scalar, row: &[u32]) -> bool {
        match self {
            Parameter::Array { element: wanted, row: wanted_row, .. } => *wanted == element && wanted_row == row,
            Parameter::Storage(wanted) => *wanted == element,
            _ => false,
        }
    }
}
