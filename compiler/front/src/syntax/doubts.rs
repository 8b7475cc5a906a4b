//! Warns of text that is valid SysY, but most likely not what its author meant.

use super::Builder;
use crate::ast::{Binary, Expr, ExprKind, Link, Statement, StatementKind};
use crate::diagnostic::Diagnostic;
use crate::number::Comparison;
use crate::source::Span;

impl Builder<'_, '_> {
    /// `++i` is valid SysY, but not what a C programmer means by it.
    pub(super) fn warn_of_increment(&mut self, span: Span) {
        if let signs @ ("++" | "--") = &self.text[span.range()] {
            let message = format!("SysY has no `{signs}` operator: these are two signs, and change nothing");
            self.diagnostics
                .report(Diagnostic::warning(span, message).help(format!("write `i = i {} 1;`", &signs[1..])));
        }
    }

    /// `if (x);` and `else;`. A `;` on a line of its own is taken to be meant.
    pub(super) fn warn_of_empty_body(&mut self, keyword: &str, body: &Statement<'_>) {
        if !matches!(body.kind, StatementKind::Empty) {
            return;
        }
        let before = self.previous_token(body.span.start());
        if self.source.line_of(before.start()) == self.source.line_of(body.span.start()) {
            let warning = Diagnostic::warning(body.span, format!("this `;` is the whole body of the `{keyword}`"));
            self.diagnostics.report(warning.help("remove it, or write `{}` if nothing is to be done"));
        }
    }

    /// `if (ready && send());` is there for its conditional call, unless a block follows it.
    pub(super) fn warn_of_empty_if(&mut self, condition: &Expr<'_>, body: &Statement<'_>) {
        let is_empty = matches!(body.kind, StatementKind::Empty);
        if is_empty && (self.rest().starts_with('{') || !guards_call(condition)) {
            self.warn_of_empty_body("if", body);
        }
    }

    /// A loop such as `while (getch() != 10);` does its work in its condition, unless a block follows it.
    pub(super) fn warn_of_empty_loop(&mut self, condition: &Expr<'_>, body: &Statement<'_>) {
        let is_empty = matches!(body.kind, StatementKind::Empty);
        if is_empty && (self.rest().starts_with('{') || !(has_call(condition) || is_number(condition))) {
            self.warn_of_empty_body("while", body);
        }
    }

    /// `1 < x < 3` compares the 0 or 1 of `1 < x` with 3.
    pub(super) fn warn_of_chained_comparison(&mut self, links: &[Link<'_>]) {
        let [first, second, ..] = links else { return };
        let Binary::Compare(comparison) = first.operator else { return };
        if !matches!(comparison, Comparison::Equal | Comparison::NotEqual) {
            let (first, second, span) = (first.operator.symbol(), second.operator.symbol(), second.span());
            let warning = Diagnostic::warning(span, "comparisons do not chain as in mathematics")
                .here(format!("this compares the 0 or 1 that the first `{first}` gives"))
                .help(format!("write `a {first} b && b {second} c`, or add parentheses if this is meant"));
            self.diagnostics.report(warning);
        }
    }

    /// `x == 3;` as a statement.
    pub(super) fn warn_of_unused_comparison(&mut self, statement: &Expr<'_>) {
        let ExprKind::Chain(chain) = &statement.kind else { return };
        let link = &chain.links[0];
        let Binary::Compare(comparison) = link.operator else { return };
        let mut warning = Diagnostic::warning(link.span(), "the result of this comparison is not used");
        if comparison == Comparison::Equal && matches!(chain.first.kind, ExprKind::Name(_) | ExprKind::Element(_)) {
            warning = warning.help("to assign, write `=`");
        }
        self.diagnostics.report(warning);
    }
}

fn is_number(expression: &Expr<'_>) -> bool {
    matches!(expression.kind, ExprKind::Number(_))
}

/// Whether a `&&` or `||` decides if a call runs.
fn guards_call(condition: &Expr<'_>) -> bool {
    let ExprKind::Chain(chain) = &condition.kind else { return false };
    let is_logic = matches!(chain.links[0].operator, Binary::And | Binary::Or);
    is_logic && (guards_call(&chain.first) || chain.links.iter().any(|link| has_call(&link.right)))
}

fn has_call(expression: &Expr<'_>) -> bool {
    match &expression.kind {
        // What was dropped may have been one.
        ExprKind::Call(_) | ExprKind::Invalid => true,
        ExprKind::Number(_) | ExprKind::String(_) | ExprKind::Name(_) => false,
        ExprKind::Element(place) => place.subscripts.iter().any(has_call),
        ExprKind::Prefixed(prefixed) => has_call(&prefixed.operand),
        ExprKind::Chain(chain) => has_call(&chain.first) || chain.links.iter().any(|link| has_call(&link.right)),
    }
}
