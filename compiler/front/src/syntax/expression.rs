//! Builds expressions, giving operators their precedence with pest's Pratt parser.

use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::literal::{self, Literal};
use super::{Builder, Pair, Rule, next};
use crate::ast::{Binary, Expr, ExprKind, Link, Place, Unary};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

pub(super) fn operator_table() -> PrattParser<Rule> {
    let loosest_first = [Rule::or, Rule::and, Rule::equality, Rule::relational, Rule::additive, Rule::multiplicative];
    loosest_first.into_iter().fold(PrattParser::new(), |table, rule| table.op(Op::infix(rule, Assoc::Left)))
}

/// Applies a binary operator. Lengthening the left operand's chain keeps the tree flat.
fn join<'s>(left: Expr<'s>, operator: Pair<'_>, right: Expr<'s>) -> Expr<'s> {
    let span = left.span.to(right.span);
    let at = Span::new(operator.as_span().start(), operator.as_span().end());
    let operator = Binary::from_symbol(operator.as_str()).expect("the grammar has no other operator");
    let link = Link { operator, span: at, right };
    let kind = match left.kind {
        ExprKind::Chain(first, mut links) if links[0].operator.precedence() == operator.precedence() => {
            links.push(link);
            ExprKind::Chain(first, links)
        }
        _ => ExprKind::Chain(Box::new(left), vec![link]),
    };
    Expr { kind, span }
}

impl<'s> Builder<'s, '_> {
    pub(super) fn expression(&mut self, pair: Pair<'_>) -> Expr<'s> {
        if pair.as_rule() == Rule::no_operand {
            return self.operand(pair, false);
        }
        self.operators.map_primary(|operand| self.operand(operand, false)).map_infix(join).parse(pair.into_inner())
    }

    /// `negated` says that a unary minus stands directly before the operand.
    fn operand(&mut self, pair: Pair<'_>, negated: bool) -> Expr<'s> {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::reference => self.reference(pair, span),
            Rule::group => self.group(pair).kind,
            Rule::prefixed => self.prefixed(pair),
            Rule::number => self.literal(span, literal::number(pair.as_str(), negated), ExprKind::Number),
            Rule::string => {
                self.literal(span, literal::string(pair.as_str(), self.source.is_bytewise()), ExprKind::String)
            }
            _ => {
                self.recovered(&pair);
                ExprKind::Invalid
            }
        };
        Expr { kind, span }
    }

    fn literal<T>(&mut self, span: Span, literal: Literal<T>, kind: fn(T) -> ExprKind<'s>) -> ExprKind<'s> {
        match literal {
            Ok((value, warning)) => {
                if let Some(message) = warning {
                    self.diagnostics.report(Diagnostic::warning(span, message));
                }
                kind(value)
            }
            Err(message) => {
                self.syntax_error(Diagnostic::error(span, message));
                ExprKind::Invalid
            }
        }
    }

    /// An expression in parentheses.
    pub(super) fn group(&mut self, pair: Pair<'_>) -> Expr<'s> {
        let span = self.span(&pair);
        self.parenthesized(pair).pop().unwrap_or(Expr { kind: ExprKind::Invalid, span })
    }

    /// The expressions between a pair of parentheses.
    fn parenthesized(&mut self, pair: Pair<'_>) -> Vec<Expr<'s>> {
        let start = pair.as_span().start();
        let mut expressions = Vec::new();
        for child in pair.into_inner() {
            match child.as_rule() {
                Rule::expression => expressions.push(self.expression(child)),
                Rule::unclosed_parenthesis => self.unclosed(&child, start),
                _ => self.recovered(&child),
            }
        }
        expressions
    }

    fn reference(&mut self, pair: Pair<'_>, span: Span) -> ExprKind<'s> {
        let mut children = pair.into_inner().peekable();
        let name = self.name(&next(&mut children));
        match children.next_if(|child| child.as_rule() == Rule::arguments) {
            Some(arguments) => ExprKind::Call(name, self.parenthesized(arguments)),
            None => ExprKind::Place(Place { name, subscripts: self.subscripts(children), span }),
        }
    }

    fn prefixed(&mut self, pair: Pair<'_>) -> ExprKind<'s> {
        let mut children = pair.into_inner().peekable();
        let mut operators = Vec::new();
        while let Some(prefix) = children.next_if(|child| child.as_rule() == Rule::prefix) {
            let operator = match prefix.as_str() {
                "+" => Unary::Plus,
                "-" => Unary::Minus,
                _ => Unary::Not,
            };
            operators.push((operator, self.span(&prefix)));
        }
        let operand = self.operand(next(&mut children), matches!(operators.last(), Some((Unary::Minus, _))));
        if let ([(_, first), (_, second)], ExprKind::Place(_)) = (&operators[..], &operand.kind) {
            self.warn_of_increment(first.to(*second));
        }
        ExprKind::Unary(operators, Box::new(operand))
    }

    /// `++i` is valid SysY, but not what a C programmer means by it.
    fn warn_of_increment(&mut self, span: Span) {
        if let signs @ ("++" | "--") = &self.text[span.range()] {
            let message = format!("SysY has no `{signs}` operator: these are two signs, and change nothing");
            self.diagnostics
                .report(Diagnostic::warning(span, message).help(format!("write `i = i {} 1;`", &signs[1..])));
        }
    }
}
