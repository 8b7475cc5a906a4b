//! Matches an initializer to the elements of its variable, by C's rules for elided braces.
//!
//! The result lists only the elements that are written, so a huge array with a short initializer costs nothing.

use super::Checker;
use super::variable::Declared;
use crate::ast::{self, Initializer};
use crate::diagnostic::{Diagnostic, counted, quoted};
use crate::number::{Number, Scalar};
use crate::typed::{Expr, strides};

type Elements<T> = Vec<(u32, T)>;

/// Gives each value of a list its position. `sizes` holds the element counts of the array, of its rows, of theirs,
/// and so on down to the 1 of a scalar.
fn place_list<'a>(
    items: &'a [Initializer<'a>],
    sizes: &[u32],
    start: u32,
    out: &mut Elements<&'a ast::Expr<'a>>,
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
                out.push((start + filled, value));
                filled += 1;
            }
            Initializer::List(items, span) => {
                // A list fills the largest row that starts here.
                let Some(level) = (1..sizes.len() - 1).find(|&level| is_empty_row || filled % sizes[level] == 0) else {
                    let help = "braces may only start where a row starts";
                    return Err(Diagnostic::error(*span, "a single element cannot be initialized by a list").help(help));
                };
                place_list(items, &sizes[level..], start + filled, out)?;
                filled += sizes[level];
            }
        }
    }
    Ok(())
}

impl<'a> Checker<'a> {
    pub(super) fn constant_elements(
        &mut self,
        declared: &Declared<'a>,
        initializer: &'a Initializer<'a>,
    ) -> Option<Elements<Number>> {
        if let (Initializer::Value(value), true) = (initializer, declared.ty.tensor) {
            return self.constant_tensor(declared, value);
        }
        let role = declared.role();
        let elements =
            self.elements(declared, initializer, |this, it| this.constant_value(it, role).map(Expr::constant));
        elements?.into_iter().map(|(position, value)| Some((position, value.as_constant()?))).collect()
    }

    pub(super) fn computed_elements(
        &mut self,
        declared: &Declared<'a>,
        initializer: &'a Initializer<'a>,
    ) -> Option<Elements<Expr>> {
        self.elements(declared, initializer, Self::scalar)
    }

    fn elements(
        &mut self,
        declared: &Declared<'a>,
        initializer: &'a Initializer<'a>,
        mut check: impl FnMut(&mut Self, &'a ast::Expr<'a>) -> Option<Expr>,
    ) -> Option<Elements<Expr>> {
        let mut placed = Vec::new();
        let outcome = place(declared, initializer, &mut placed).map_err(|error| self.report(error));
        let mut elements = Vec::with_capacity(placed.len());
        for &(position, syntax) in &placed {
            let Some(value) = check(self, syntax) else { continue };
            if !declared.shape.is_empty() && (declared.ty.scalar, value.scalar) == (Scalar::Int, Scalar::Float) {
                self.report(Diagnostic::warning(syntax.span, "this `float` is truncated to fit an `int` array"));
            }
            elements.push((position, value.convert(declared.ty.scalar, self.line(syntax.span))));
        }
        (outcome.is_ok() && elements.len() == placed.len()).then_some(elements)
    }
}

fn place<'a>(
    declared: &Declared<'a>,
    initializer: &'a Initializer<'a>,
    out: &mut Elements<&'a ast::Expr<'a>>,
) -> Result<(), Diagnostic> {
    let mismatch =
        |needs: &str| Diagnostic::error(initializer.span(), format!("{} {needs}", quoted(declared.name.text)));
    match (initializer, declared.shape.is_empty()) {
        (Initializer::Value(value), true) => {
            out.push((0, value));
            Ok(())
        }
        (Initializer::List(items, _), false) => place_list(items, &strides(&declared.shape), 0, out),
        (Initializer::List(..), true) => Err(mismatch("is not an array, so it cannot be initialized by a list")),
        (Initializer::Value(_), false) => Err(mismatch("is an array, so it needs a list in braces")),
    }
}
