//! Builds declarations and functions.

use super::{Builder, Construct, Pair, Rule, literal, next};
use crate::ast::{Declaration, Definition, Expr, ExprKind, Function, Initializer, Parameter, Type};
use crate::diagnostic::Diagnostic;
use crate::number::Scalar;

impl<'s, 't> Builder<'s, 't> {
    pub(super) fn declaration(&mut self, pair: Pair<'t>) -> Declaration<'s> {
        let mut children = pair.into_inner().peekable();
        let constant = children.next_if(|child| child.as_rule() == Rule::constant).is_some();
        let ty = self.value_type(next(&mut children));
        let (first, mut has_more) = self.definition(next(&mut children));
        let mut definitions = vec![first];
        while has_more {
            let pair = self.phrase(Rule::definition);
            let (definition, comma_follows) = self.definition(pair);
            definitions.push(definition);
            has_more = comma_follows;
        }
        definitions.shrink_to_fit();
        Declaration { constant, ty, definitions }
    }

    fn value_type(&mut self, pair: Pair<'_>) -> Type {
        if pair.as_rule() != Rule::value_type {
            self.recovered(&pair);
        }
        let has = |rule| pair.clone().into_inner().any(|word| word.as_rule() == rule);
        Type { tensor: has(Rule::tensor), scalar: if has(Rule::float) { Scalar::Float } else { Scalar::Int } }
    }

    /// Also says whether a comma follows.
    fn definition(&mut self, pair: Pair<'t>) -> (Definition<'s>, bool) {
        let mut children = pair.into_inner().peekable();
        let name = self.name(&next(&mut children));
        let is_dimension = |child: &Pair<'_>| !matches!(child.as_rule(), Rule::assign | Rule::definition_end);
        let dimensions = self.subscripts(std::iter::from_fn(|| children.next_if(is_dimension)));
        let is_initialized = children.next_if(|child| child.as_rule() == Rule::assign).is_some();
        let initializer = is_initialized.then(|| self.initializer(next(&mut children)));
        let end = children.next().unwrap_or_else(|| self.phrase(Rule::definition_end)).into_inner().next();
        if let Some(missing) = end.as_ref().filter(|end| end.as_rule() == Rule::no_semicolon) {
            self.recovered(missing);
        }
        (Definition { name, dimensions, initializer }, end.is_some_and(|end| end.as_rule() == Rule::comma))
    }

    fn initializer(&mut self, pair: Pair<'t>) -> Initializer<'s> {
        let start = self.offset(&pair);
        let elements = match pair.as_rule() {
            Rule::empty_list => Box::default(),
            Rule::open_list if self.skips_lists => self.skipped_elements(),
            Rule::open_list => self.elements(start),
            _ => return Initializer::Value(self.expression(pair)),
        };
        Initializer::List(elements, self.span_from(start))
    }

    /// The rest of the list that was opened at offset `open`.
    fn elements(&mut self, open: usize) -> Box<[Initializer<'s>]> {
        let mut elements = Vec::with_capacity(1);
        loop {
            while let Some(number) = self.plain_element() {
                elements.push(Initializer::Value(number));
            }
            let mut parts = self.phrase_parts(Rule::element);
            elements.push(self.initializer(next(&mut parts)));
            let end = parts.next().unwrap_or_else(|| self.phrase(Rule::element_end));
            match end.as_rule() {
                Rule::comma => continue,
                Rule::unclosed_list => self.unclosed(&end, open),
                _ => {}
            }
            return elements.into();
        }
    }

    /// Takes a run of digits and its comma. A table may have millions, and pest takes several times as long over each.
    fn plain_element(&mut self) -> Option<Expr<'s>> {
        let rest = self.rest();
        let length = rest.bytes().take_while(u8::is_ascii_digit).count();
        if length == 0 || !rest[length..].starts_with(',') {
            return None;
        }
        let Ok((number, None)) = literal::number(&rest[..length], false) else { return None };
        let start = self.text.len() - rest.len();
        self.position = start + length + 1;
        Some(Expr { kind: ExprKind::Number(number), span: self.source.span(start, start + length) })
    }

    fn skipped_elements(&mut self) -> Box<[Initializer<'s>]> {
        let mut depth = 1;
        while depth > 0 {
            match self.skip_past_punctuation() {
                Some(b'{') => depth += 1,
                Some(b'}') => depth -= 1,
                _ => break,
            }
        }
        Box::default()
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
        subscripts.shrink_to_fit();
        subscripts
    }

    /// A function with a broken head is dropped, though its body is still searched for syntax errors.
    pub(super) fn function(&mut self, pair: Pair<'t>) -> Option<Function<'s>> {
        let start = self.offset(&pair);
        self.construct = Construct { start, broken: false };
        let mut children = pair.into_inner().peekable();
        let result = Some(next(&mut children)).filter(|it| it.as_rule() != Rule::void).map(|it| self.value_type(it));
        let result_dimensions =
            self.subscripts(std::iter::from_fn(|| children.next_if(|it| it.as_rule() != Rule::name)));
        let name = self.name(&next(&mut children));
        let parameters = self.parameters(next(&mut children));
        let block = next(&mut children);
        let has_body = block.as_rule() == Rule::open_block;
        if !has_body {
            self.recovered(&block);
        }
        let broken = self.construct.broken;
        let body = if has_body { self.block(self.offset(&block)) } else { Vec::new() };
        if broken {
            self.drop_words(name.span);
            return None;
        }
        let size = self.text[start..self.position].bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
        Some(Function {
            result,
            result_dimensions,
            name,
            parameters,
            body,
            end: self.previous_token(self.position),
            size,
        })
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
