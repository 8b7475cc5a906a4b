//! Builds expressions, giving operators their precedence by precedence climbing.

use std::iter::Peekable;

use super::literal::{self, Literal};
use super::{Builder, Pair, Pairs, Rule, next};
use crate::ast::{Binary, Call, Chain, Expr, ExprKind, Link, Name, Place, Prefixed, StringLiteral, Unary};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// The pairs of an expression that are still to be built. A name is followed by its arguments or subscripts.
type Operands<'p> = Peekable<Pairs<'p>>;

impl<'s> Builder<'s, '_> {
    pub(super) fn expression(&mut self, pair: Pair<'_>) -> Expr<'s> {
        if pair.as_rule() == Rule::no_operand {
            self.recovered(&pair);
            return Expr { kind: ExprKind::Invalid, span: self.span(&pair) };
        }
        self.chains(&mut pair.into_inner().peekable(), 0)
    }

    /// The next operand, with all the operators after it whose precedence is at least `loosest`.
    fn chains(&mut self, operands: &mut Operands<'_>, loosest: u8) -> Expr<'s> {
        let mut left = self.operand(operands, false);
        while let Some((first, _)) = self.next_operator(operands).filter(|(it, _)| it.precedence() >= loosest) {
            let precedence = first.precedence();
            let (mut links, mut span) = (Vec::with_capacity(1), left.span);
            while let Some((operator, at)) =
                self.next_operator(operands).filter(|(it, _)| it.precedence() == precedence)
            {
                let right = self.chains(operands, precedence + 1);
                span = span.to(right.span);
                links.push(Link { operator, at: at as u32, right });
            }
            if !self.construct.broken {
                self.warn_of_chained_comparison(&links);
            }
            left = Expr { kind: ExprKind::Chain(Box::new(Chain { first: left, links })), span };
        }
        left
    }

    /// The operator before the next operand, and its offset.
    fn next_operator(&mut self, operands: &mut Operands<'_>) -> Option<(Binary, usize)> {
        let end = self.trimmed(self.offset(operands.peek()?));
        let at = end - if self.text[..end].ends_with(['=', '&', '|']) { 2 } else { 1 };
        Some((Binary::from_symbol(&self.text[at..end]).expect("the grammar has no other operator"), at))
    }

    /// `negated` says that a unary minus stands directly before the operand.
    fn operand(&mut self, operands: &mut Operands<'_>, negated: bool) -> Expr<'s> {
        let pair = next(operands);
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::name => return self.reference(span, operands),
            Rule::group => self.group(pair).kind,
            Rule::prefixed => self.prefixed(pair, span),
            Rule::number => self.literal(span, literal::number(pair.as_str(), negated), ExprKind::Number),
            Rule::string => {
                let string = literal::string(pair.as_str(), self.source.is_bytewise());
                self.literal(span, string, |bytes| ExprKind::String(Box::new(StringLiteral(bytes))))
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
        let start = self.offset(&pair);
        let mut expressions = Vec::with_capacity(1);
        for child in pair.into_inner() {
            match child.as_rule() {
                Rule::expression => expressions.push(self.expression(child)),
                Rule::unclosed_parenthesis => self.unclosed(&child, start),
                _ => self.recovered(&child),
            }
        }
        expressions
    }

    /// The name at `at`, with the arguments or subscripts that follow it.
    fn reference(&mut self, at: Span, operands: &mut Operands<'_>) -> Expr<'s> {
        let Some(suffix) = operands.next_if(|it| matches!(it.as_rule(), Rule::arguments | Rule::subscripts)) else {
            return Expr { kind: ExprKind::Name(at), span: at };
        };
        let (name, span) = (Name::at(self.source, at), at.to(self.span(&suffix)));
        let kind = match suffix.as_rule() {
            Rule::arguments => ExprKind::Call(Box::new(Call { name, arguments: self.parenthesized(suffix) })),
            _ => ExprKind::Element(Box::new(Place { name, subscripts: self.subscripts(suffix.into_inner()), span })),
        };
        Expr { kind, span }
    }

    fn prefixed(&mut self, pair: Pair<'_>, span: Span) -> ExprKind<'s> {
        let mut operators = Vec::new();
        for byte in pair.as_str().bytes() {
            match byte {
                b'+' => operators.push(Unary::Plus),
                b'-' => operators.push(Unary::Minus),
                b'!' => operators.push(Unary::Not),
                b' ' | b'\n' => {}
                _ => break,
            }
        }
        let operand = self.operand(&mut pair.into_inner().peekable(), operators.last() == Some(&Unary::Minus));
        if operators.len() == 2 && matches!(operand.kind, ExprKind::Name(_) | ExprKind::Element(_)) {
            self.warn_of_increment(Span::new(span.start(), span.start() + 2));
        }
        ExprKind::Prefixed(Box::new(Prefixed { operators, operand }))
    }
}
