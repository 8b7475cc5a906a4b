//! Builds declarations and functions.

use super::{Builder, Construct, Pair, Rule, next};
use crate::ast::{Declaration, Definition, Expr, Function, Initializer, Parameter, Type};
use crate::diagnostic::Diagnostic;
use crate::number::Scalar;

impl<'s> Builder<'s, '_> {
    pub(super) fn declaration(&mut self, pair: Pair<'_>) -> Declaration<'s> {
        let mut children = pair.into_inner().peekable();
        let constant = children.next_if(|child| child.as_rule() == Rule::constant).is_some();
        let ty = self.value_type(next(&mut children));
        let mut definitions = Vec::new();
        for child in children {
            match child.as_rule() {
                Rule::definition => definitions.push(self.definition(child)),
                _ => self.recovered(&child),
            }
        }
        Declaration { constant, ty, definitions }
    }

    fn value_type(&mut self, pair: Pair<'_>) -> Type {
        if pair.as_rule() != Rule::value_type {
            self.recovered(&pair);
        }
        let has = |rule| pair.clone().into_inner().any(|word| word.as_rule() == rule);
        Type { tensor: has(Rule::tensor), scalar: if has(Rule::float) { Scalar::Float } else { Scalar::Int } }
    }

    fn definition(&mut self, pair: Pair<'_>) -> Definition<'s> {
        let mut children = pair.into_inner();
        let name = self.name(&next(&mut children));
        let dimensions = self.subscripts(children.by_ref().take_while(|child| child.as_rule() != Rule::assign));
        let initializer = children.next().map(|child| self.initializer(child));
        Definition { name, dimensions, initializer }
    }

    fn initializer(&mut self, pair: Pair<'_>) -> Initializer<'s> {
        if pair.as_rule() != Rule::list {
            return Initializer::Value(self.expression(pair));
        }
        let span = self.span(&pair);
        let mut items = Vec::new();
        for child in pair.into_inner() {
            match child.as_rule() {
                Rule::unclosed_list => self.unclosed(&child, span.start()),
                _ => items.push(self.initializer(child)),
            }
        }
        Initializer::List(items, span)
    }

    /// The expressions of a run of `[..]`.
    pub(super) fn subscripts<'p>(&mut self, pairs: impl Iterator<Item = Pair<'p>>) -> Vec<Expr<'s>> {
        let mut subscripts: Vec<Expr<'s>> = Vec::new();
        for pair in pairs {
            match subscripts.last() {
                Some(last) if pair.as_rule() == Rule::unclosed_bracket => {
                    self.unclosed(&pair, self.text[..last.span.start()].rfind('[').unwrap_or(0));
                }
                _ => subscripts.push(self.expression(pair)),
            }
        }
        subscripts
    }

    /// A function with a broken head is dropped, though its body is still searched for syntax errors.
    pub(super) fn function(&mut self, pair: Pair<'_>) -> Option<Function<'s>> {
        let span = self.span(&pair);
        self.construct = Construct { start: span.start(), broken: false };
        let mut children = pair.into_inner().peekable();
        let result = Some(next(&mut children)).filter(|it| it.as_rule() != Rule::void).map(|it| self.value_type(it));
        let result_dimensions =
            self.subscripts(std::iter::from_fn(|| children.next_if(|it| it.as_rule() != Rule::name)));
        let name = self.name(&next(&mut children));
        let parameters = self.parameters(next(&mut children));
        let block = next(&mut children);
        if block.as_rule() == Rule::no_body {
            self.recovered(&block);
        }
        let broken = self.construct.broken;
        let body = self.block(block);
        if broken {
            self.drop_words(name.span);
            return None;
        }
        Some(Function { result, result_dimensions, name, parameters, body, end: self.previous_token(span.end()) })
    }

    fn parameters(&mut self, pair: Pair<'_>) -> Vec<Parameter<'s>> {
        let span = self.span(&pair);
        if pair.as_str()[1..].trim_end_matches(')').trim() == "void" {
            let inside = self.previous_token(span.end() - 1);
            self.syntax_error(Diagnostic::error(inside, "SysY writes an empty parameter list as `()`"));
        }
        let mut parameters = Vec::new();
        for child in pair.into_inner() {
            match child.as_rule() {
                Rule::parameter => parameters.push(self.parameter(child)),
                _ => self.unclosed(&child, span.start()),
            }
        }
        parameters
    }

    fn parameter(&mut self, pair: Pair<'_>) -> Parameter<'s> {
        let mut children = pair.into_inner().peekable();
        let ty = self.value_type(next(&mut children));
        let name = self.name(&next(&mut children));
        let omits_rows = children.next_if(|child| child.as_rule() == Rule::empty_brackets).is_some();
        let mut row = self.subscripts(children);
        let rows = (!omits_rows && !row.is_empty()).then(|| row.remove(0));
        let is_array = omits_rows || rows.is_some();
        Parameter { ty, name, rows, row: is_array.then_some(row) }
    }
}
