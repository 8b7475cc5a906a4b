//! Builds statements.

use super::{Builder, Construct, Pair, Rule, next};
use crate::ast::{Expr, ExprKind, Statement, StatementKind};
use crate::diagnostic::Diagnostic;

impl<'s, 't> Builder<'s, 't> {
    /// The rest of the block that was opened at offset `open`.
    pub(super) fn block(&mut self, open: usize) -> Vec<Statement<'s>> {
        let mut statements: Vec<Statement<'s>> = Vec::new();
        loop {
            let pair = self.phrase(Rule::in_block);
            let after_empty = statements.last().is_some_and(|last| matches!(last.kind, StatementKind::Empty));
            match pair.as_rule() {
                Rule::close_brace => break,
                Rule::unclosed_block => break self.unclosed_block(&pair, open),
                Rule::empty_statement if after_empty => {}
                _ => statements.push(self.statement(pair)),
            }
        }
        statements.shrink_to_fit();
        statements
    }

    /// The statement that starts with this phrase.
    fn statement(&mut self, pair: Pair<'t>) -> Statement<'s> {
        let start = self.offset(&pair);
        let kind = match pair.as_rule() {
            Rule::open_block => StatementKind::Block(self.block(start)),
            Rule::if_head => self.if_statement(pair),
            Rule::while_head => {
                let (condition, body) = self.guarded(pair);
                self.warn_of_empty_loop(&condition, &body);
                StatementKind::While(condition, Box::new(body))
            }
            _ => self.whole(pair, Self::flat_statement).unwrap_or(StatementKind::Invalid),
        };
        Statement { kind, span: self.span_from(start) }
    }

    fn if_statement(&mut self, head: Pair<'t>) -> StatementKind<'s> {
        let mut arms = vec![self.guarded(head)];
        while self.phrase(Rule::after_if).as_rule() == Rule::else_word {
            let pair = self.phrase(Rule::body);
            if pair.as_rule() != Rule::if_head {
                let otherwise = self.statement(pair);
                self.warn_of_empty_body("else", &otherwise);
                return StatementKind::If(arms, Some(Box::new(otherwise)));
            }
            arms.push(self.guarded(pair));
        }
        // Before an `else`, an empty body is meant.
        let (condition, body) = &arms[arms.len() - 1];
        self.warn_of_empty_if(condition, body);
        StatementKind::If(arms, None)
    }

    /// A condition and the statement that it guards.
    fn guarded(&mut self, head: Pair<'t>) -> (Expr<'s>, Statement<'s>) {
        let pair = next(&mut head.into_inner().skip(1));
        let span = self.span(&pair);
        let condition = self.whole(pair, Self::group).unwrap_or(Expr { kind: ExprKind::Invalid, span });
        let body = self.phrase(Rule::body);
        (condition, self.statement(body))
    }

    /// A statement that holds no other.
    fn flat_statement(&mut self, pair: Pair<'t>) -> StatementKind<'s> {
        let rule = pair.as_rule();
        match rule {
            Rule::declaration => return StatementKind::Declaration(self.declaration(pair)),
            Rule::for_header | Rule::stray_statement | Rule::no_statement => self.recovered(&pair),
            _ => {}
        }
        let (mut target, mut last) = (None, None);
        for child in pair.into_inner() {
            match child.as_rule() {
                Rule::expression => target = last.replace(self.expression(child)),
                Rule::no_operand | Rule::no_semicolon => self.recovered(&child),
                _ => {}
            }
        }
        match (rule, target, last) {
            (Rule::break_statement, ..) => StatementKind::Break,
            (Rule::continue_statement, ..) => StatementKind::Continue,
            (Rule::return_statement, _, value) => StatementKind::Return(value),
            (_, Some(target), Some(value)) => self.assignment(target, value),
            (_, None, Some(value)) => {
                if !self.construct.broken {
                    self.warn_of_unused_comparison(&value);
                }
                StatementKind::Evaluate(value)
            }
            (.., None) => StatementKind::Empty,
        }
    }

    fn assignment(&mut self, target: Expr<'s>, value: Expr<'s>) -> StatementKind<'s> {
        if matches!(target.kind, ExprKind::Name(_) | ExprKind::Element(_)) {
            return StatementKind::Assign(target, value);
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
