//! Keeps what each declaration says, so that lowering can tell people which variable a value is.

use super::Checker;
use super::variable::{Rows, Variable};
use crate::ast;
use crate::source::Span;
use crate::typed::{Meaning, Name};

impl<'a> Checker<'a> {
    pub(super) fn record_name(&mut self, name: ast::Name<'a>, variable: &Variable) {
        let (meaning, element, shape) = match variable {
            Variable::Constant(number) => (Meaning::Constant(*number), number.scalar(), Vec::new()),
            Variable::Scalar(storage, element) => (Meaning::Stored(*storage), *element, Vec::new()),
            Variable::Array(array) => {
                let rows = if let Rows::Known(rows) = array.rows { rows } else { 0 };
                (Meaning::Stored(array.storage), array.element, [&[rows], &array.row[..]].concat())
            }
            Variable::Invalid => return,
        };
        let name = Name {
            text: name.text.to_owned(),
            span: name.span,
            meaning,
            element,
            shape,
            line: self.line(name.span),
            block: None,
        };
        if self.scopes.is_global() {
            self.names.push(name);
        } else {
            self.body.open_names.push(self.body.names.len());
            self.body.names.push(name);
        }
    }

    /// Gives this block the open names from `first` on.
    pub(super) fn record_block(&mut self, first: usize, block: Span) {
        let lines = self.line(block)..=self.source.line_of(block.end() - 1);
        for name in self.body.open_names.drain(first..) {
            self.body.names[name].block = Some(lines.clone());
        }
    }
}
