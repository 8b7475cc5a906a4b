//! Words the syntax errors: says, in the language's terms, what the grammar missed and what stands there instead.

use super::scan::{REPORTED, is_letter, leading_word};
use super::{Builder, Pair, Rule, foreign};
use crate::diagnostic::{Diagnostic, quoted};
use crate::source::Span;

impl Builder<'_, '_> {
    /// Reports an error and marks the construct as broken. Later errors in it, or on its line, are likely echoes.
    pub(super) fn syntax_error(&mut self, diagnostic: Diagnostic) {
        let line = self.source.line_of(diagnostic.span().start());
        if !self.construct.broken && line != self.last_error_line {
            self.diagnostics.report(diagnostic);
            self.last_error_line = line;
        }
        self.construct.broken = true;
    }

    /// Reports a pair of one of the grammar's error rules.
    pub(super) fn recovered(&mut self, pair: &Pair<'_>) {
        self.explain(pair, |this, found| this.describe(pair.as_rule(), found));
    }

    /// Reports that the bracket at offset `open` is not closed where `pair` stands.
    pub(super) fn unclosed(&mut self, pair: &Pair<'_>, open: usize) {
        let closer = match pair.as_rule() {
            Rule::unclosed_parenthesis => "`)`",
            Rule::unclosed_bracket => "`]`",
            _ => "`,` or `}`",
        };
        self.explain(pair, |this, found| this.expected(closer, found).label(this.token_at(open), "opened here"));
    }

    pub(super) fn unclosed_block(&mut self, pair: &Pair<'_>, open: usize) {
        // The enclosing blocks end at the same place, and get no error of their own.
        let at = self.offset(pair);
        if self.unclosed_at.replace(at) == Some(at) {
            return;
        }
        let found = self.token_at(at);
        let error = match found.range().is_empty() {
            true => self.expected("`}`", found),
            false => Diagnostic::error(found, "expected `}` before this function").help("functions do not nest"),
        };
        self.diagnostics.report(error.label(self.token_at(open), "this block is still open"));
        self.braces_match = false;
    }

    /// Reports C that SysY lacks if that is the cause, and otherwise what `plain` makes of the token found.
    fn explain(&mut self, pair: &Pair<'_>, plain: impl FnOnce(&Self, Span) -> Diagnostic) {
        if self.construct.broken || self.diagnostics.is_full() {
            self.construct.broken = true;
            return;
        }
        let found = self.token_at(self.offset(pair));
        let first = self.token_at(self.construct.start);
        let is_in_switch =
            matches!(self.token(first), "case" | "default") && self.unit.dropped_words.contains("switch");
        if is_in_switch || self.token(found).starts_with(REPORTED) {
            self.construct.broken = true;
            return;
        }
        let site = foreign::Site {
            text: self.text,
            missing: pair.as_rule(),
            first,
            previous: self.previous_token(found.start()),
            found,
        };
        self.syntax_error(site.explain().unwrap_or_else(|| plain(self, found)));
    }

    fn describe(&self, missing: Rule, found: Span) -> Diagnostic {
        let previous = self.token(self.previous_token(found.start()));
        let error = |message| Diagnostic::error(found, message);
        match (missing, previous, self.token(found)) {
            (Rule::no_semicolon, ..) => self.missing_semicolon(found),
            (Rule::no_operand, "[", "]") => self.expected("a length or a subscript", found),
            (Rule::no_operand, ",", "}") => error("a list cannot end in a comma"),
            (Rule::no_operand, ..) => self.expected("an expression", found),
            (Rule::no_type, ..) => self.expected("`int` or `float`", found),
            (Rule::no_name, ..) => self.expected("a name", found),
            (Rule::no_condition, ..) => self.expected("a condition in parentheses", found),
            (Rule::no_body, _, ";") => {
                error("SysY has no function prototypes").help("define a function before its use")
            }
            (Rule::no_body, ..) => self.expected("`{`", found),
            (Rule::no_statement, _, "int" | "float" | "const" | "tensor") => {
                error("a declaration cannot be the whole body of `if`, `else` or `while`").help("put braces around it")
            }
            (_, _, "void") => error("only a function can be `void`"),
            (Rule::stray_item, _, "}") => error("this `}` closes nothing"),
            (Rule::stray_item, ..) => self.expected("a declaration or a function", found),
            (Rule::stray_statement, _, "else") => error("this `else` has no `if`"),
            _ => self.expected("a statement", found),
        }
    }

    /// `retrun x;` and `flaot y;` look like a name that lacks its semicolon.
    fn missing_semicolon(&self, found: Span) -> Diagnostic {
        let first = self.token_at(self.construct.start);
        let word = self.token(first);
        let keywords = ["int", "float", "void", "const", "tensor", "if", "else", "while", "return"];
        let error = self.expected("`;`", found);
        let could_be_keyword = self.previous_token(found.start()) == first || self.token(found) == "{";
        match crate::spelling::nearest(word, keywords).filter(|_| could_be_keyword && !keywords.contains(&word)) {
            Some(keyword) => error.label(first, format!("did you mean `{keyword}`?")),
            None => error,
        }
    }

    fn expected(&self, what: &str, found: Span) -> Diagnostic {
        let token = self.token(found);
        let previous = self.previous_token(found.start());
        let message = match token.chars().next() {
            None => format!("expected {what}, found the end of the file"),
            Some(character) if character.is_control() => format!("expected {what}, found U+{:04X}", character as u32),
            Some(_) => format!("expected {what}, found {}", quoted(token)),
        };
        // What is missing at the end of a line belongs there, not before the next token.
        let line_ended = self.source.line_of(previous.start()) != self.source.line_of(found.start());
        if token.is_empty() || (line_ended && found.start() > self.construct.start) {
            return Diagnostic::error(Span::new(previous.end(), previous.end()), message);
        }
        Diagnostic::error(found, message)
    }

    fn token(&self, span: Span) -> &str {
        self.text[span.range()].trim_ascii_end()
    }

    /// The word or character at `offset`, or after the white space there. It is empty at the end of the file.
    fn token_at(&self, offset: usize) -> Span {
        let rest = self.text[offset..].trim_ascii_start();
        let start = self.text.len() - rest.len();
        self.source.span(start, start + leading_word(rest).len().max(rest.chars().next().map_or(0, char::len_utf8)))
    }

    /// The last word or character before `offset`.
    pub(super) fn previous_token(&self, offset: usize) -> Span {
        let before = self.text[..offset].trim_ascii_end();
        let last = before.chars().next_back().map_or(0, char::len_utf8);
        self.source.span(before.trim_end_matches(is_letter).len().min(before.len() - last), before.len())
    }
}
