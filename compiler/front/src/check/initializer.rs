//! Matches an initializer to the elements of its variable, by C's rules for elided braces.
//!
//! The result lists only the elements that are not zero, so a huge array with a short initializer costs nothing.

use super::Checker;
use super::variable::Declared;
use crate::ast::{self, Initializer};
use crate::diagnostic::{Diagnostic, counted, quoted};
use crate::number::{Number, Scalar};
use crate::typed::{Expr, strides};

/// Is told each value of an initializer, with its position.
type Visit<'v, 'a> = &'v mut dyn FnMut(u32, &ast::Expr<'a>);

fn place<'a>(declared: &Declared<'a>, initializer: &Initializer<'a>, visit: Visit<'_, 'a>) -> Result<(), Diagnostic> {
    let mismatch =
        |needs: &str| Diagnostic::error(initializer.span(), format!("{} {needs}", quoted(declared.name.text)));
    match (initializer, declared.shape.is_empty()) {
        (Initializer::Value(value), true) => {
            visit(0, value);
            Ok(())
        }
        (Initializer::List(items, _), false) => place_list(items, &strides(&declared.shape), 0, visit),
        (Initializer::List(..), true) => Err(mismatch("is not an array, so it cannot be initialized by a list")),
        (Initializer::Value(_), false) => Err(mismatch("is an array, so it needs a list in braces")),
    }
}

/// Gives each value of a list its position. `sizes` holds the element counts of the array, of its rows, of theirs,
/// and so on down to the 1 of a scalar.
fn place_list<'a>(
    items: &[Initializer<'a>],
    sizes: &[u32],
    start: u32,
    visit: Visit<'_, 'a>,
) -> Result<(), Diagnostic> {
    let mut filled = 0;
    for item in items {
        let is_empty_row = matches!(item, Initializer::List(..)) && sizes[1] == 0;
        if filled == sizes[0] && !is_empty_row {
            let room = format!("there is room for {}", counted(sizes[0] as usize, "element"));
            return Err(Diagnostic::error(item.span(), "too many values in this initializer").here(room));
        }
        match item {
            Initializer::Value(value) => {
                visit(start + filled, value);
                filled += 1;
            }
            Initializer::List(items, span) => {
                // A list fills the largest row that starts here.
                let Some(level) = (1..sizes.len() - 1).find(|&level| is_empty_row || filled % sizes[level] == 0) else {
                    let help = "braces may only start where a row starts";
                    return Err(Diagnostic::error(*span, "a single element cannot be initialized by a list").help(help));
                };
                place_list(items, &sizes[level..], start + filled, visit)?;
                filled += sizes[level];
            }
        }
    }
    Ok(())
}

impl<'a> Checker<'a> {
    /// The elements of a global or a constant that are not zero, by rising position.
    pub(super) fn constant_elements(
        &mut self,
        declared: &Declared<'a>,
        initializer: &Initializer<'a>,
    ) -> Option<Vec<(u32, Number)>> {
        if let (Initializer::Value(value), true) = (initializer, declared.ty.tensor) {
            return self.constant_tensor(declared, value);
        }
        let mut elements = Vec::new();
        self.each_value(declared, initializer, |this, position, syntax| {
            let value = this.constant_value(syntax, declared.role())?;
            this.warn_of_truncation(declared, value.scalar(), syntax);
            let value = this.convert_constant(value, declared.ty.scalar, syntax.span);
            elements.extend((value.bits() != 0).then_some((position, value)));
            Some(())
        })?;
        Some(elements)
    }

    /// The elements of a local that may not be zero, by rising position.
    pub(super) fn computed_elements(
        &mut self,
        declared: &Declared<'a>,
        initializer: &Initializer<'a>,
    ) -> Option<Vec<(u32, Expr)>> {
        let mut elements = Vec::with_capacity(1);
        self.each_value(declared, initializer, |this, position, syntax| {
            let value = this.scalar(syntax)?;
            this.warn_of_truncation(declared, value.scalar, syntax);
            let value = this.convert(value, declared.ty.scalar, syntax.span);
            elements.extend((!value.is_zero()).then_some((position, value)));
            Some(())
        })?;
        Some(elements)
    }

    /// Checks every value, also after one has failed.
    fn each_value(
        &mut self,
        declared: &Declared<'a>,
        initializer: &Initializer<'a>,
        mut check: impl FnMut(&mut Self, u32, &ast::Expr<'a>) -> Option<()>,
    ) -> Option<()> {
        let mut all_pass = true;
        match place(declared, initializer, &mut |position, value| all_pass &= check(self, position, value).is_some()) {
            Ok(()) => all_pass.then_some(()),
            Err(error) => self.fail(error),
        }
    }

    fn warn_of_truncation(&mut self, declared: &Declared<'a>, given: Scalar, syntax: &ast::Expr<'a>) {
        if !declared.shape.is_empty() && (declared.ty.scalar, given) == (Scalar::Int, Scalar::Float) {
            self.report(Diagnostic::warning(syntax.span, "this `float` is truncated to fit an `int` array"));
        }
    }
}
