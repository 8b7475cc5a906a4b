//! Builds statements.

use super::{Builder, Construct, Pair, Rule, next};
use crate::ast::{Expr, ExprKind, Statement, StatementKind};
use crate::diagnostic::Diagnostic;

impl<'s> Builder<'s, '_> {
    pub(super) fn block(&mut self, pair: Pair<'_>) -> Vec<Statement<'s>> {
        let start = pair.as_span().start();
        let mut statements = Vec::new();
        for child in pair.into_inner() {
            match child.as_rule() {
                Rule::block_end => {}
                Rule::unclosed_block => self.unclosed_block(&child, start),
                _ => statements.push(self.statement(child)),
            }
        }
        statements
    }

    fn statement(&mut self, pair: Pair<'_>) -> Statement<'s> {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::block => StatementKind::Block(self.block(pair)),
            Rule::if_statement => self.if_statement(pair),
            Rule::while_statement => {
                let mut children = pair.into_inner().skip(1);
                let (condition, body) = self.guarded(&mut children);
                StatementKind::While(condition, Box::new(body))
            }
            _ => self.whole(pair, Self::flat_statement).unwrap_or(StatementKind::Invalid),
        };
        Statement { kind, span }
    }

    fn if_statement(&mut self, pair: Pair<'_>) -> StatementKind<'s> {
        let (mut arms, mut otherwise) = (Vec::new(), None);
        let mut children = pair.into_inner();
        while let Some(child) = children.next() {
            match child.as_rule() {
                Rule::if_word => arms.push(self.guarded(&mut children)),
                Rule::else_word => {}
                _ => otherwise = Some(Box::new(self.statement(child))),
            }
        }
        StatementKind::If(arms, otherwise)
    }

    /// A condition and the statement that it guards.
    fn guarded<'p>(&mut self, children: &mut impl Iterator<Item = Pair<'p>>) -> (Expr<'s>, Statement<'s>) {
        let pair = next(children);
        let span = self.span(&pair);
        let condition = self.whole(pair, Self::group).unwrap_or(Expr { kind: ExprKind::Invalid, span });
        (condition, self.statement(next(children)))
    }

    /// A statement that holds no other.
    fn flat_statement(&mut self, pair: Pair<'_>) -> StatementKind<'s> {
        let rule = pair.as_rule();
        match rule {
            Rule::declaration => return StatementKind::Declaration(self.declaration(pair)),
            Rule::for_header | Rule::stray_statement | Rule::no_statement => self.recovered(&pair),
            _ => {}
        }
        let mut expressions = Vec::new();
        for child in pair.into_inner() {
            match child.as_rule() {
                Rule::expression => expressions.push(self.expression(child)),
                Rule::no_operand | Rule::no_semicolon => self.recovered(&child),
                _ => {}
            }
        }
        let (last, target) = (expressions.pop(), expressions.pop());
        match (rule, target, last) {
            (Rule::break_statement, ..) => StatementKind::Break,
            (Rule::continue_statement, ..) => StatementKind::Continue,
            (Rule::return_statement, _, value) => StatementKind::Return(value),
            (_, Some(target), Some(value)) => self.assignment(target, value),
            (_, None, Some(value)) => StatementKind::Evaluate(value),
            (.., None) => StatementKind::Empty,
        }
    }

    fn assignment(&mut self, target: Expr<'s>, value: Expr<'s>) -> StatementKind<'s> {
        if let ExprKind::Place(place) = target.kind {
            return StatementKind::Assign(place, value);
        }
        self.syntax_error(Diagnostic::error(target.span, "only a variable or an element can be assigned to"));
        StatementKind::Invalid
    }

    /// Reports text outside any function. A run of it is one mistake, most often a `}` too many.
    pub(super) fn stray_item(&mut self, pair: &Pair<'_>, after_stray: bool) {
        let span = self.span(pair);
        self.construct = Construct { start: span.start(), broken: after_stray };
        self.braces_match &= pair.as_str() != "}";
        self.recovered(pair);
        self.drop_words(span);
    }
}
