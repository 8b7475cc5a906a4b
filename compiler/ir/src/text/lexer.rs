//! Splits one line of textual IR into tokens, on demand.

use std::str::FromStr;

use super::ParseError;

pub type Parsed<T> = Result<T, ParseError>;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    number: usize,
    text: &'a str,
    rest: &'a str,
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.+-%@&$".contains(c)
}

impl<'a> Line<'a> {
    /// The lines that hold more than a comment.
    pub fn all(source: &'a str) -> impl Iterator<Item = Line<'a>> {
        let lines = source.trim_start_matches('\u{feff}').lines().zip(1..);
        lines.map(|(text, number)| Line { number, text, rest: text.trim_start() }).filter(|line| !line.is_done())
    }

    pub fn error(&self, message: impl Into<String>) -> ParseError {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        ParseError { line: self.number, column, message: message.into() }
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with(';')
    }

    pub fn end(&self) -> Parsed<()> {
        if self.is_done() { Ok(()) } else { Err(self.error("expected the end of the line")) }
    }

    /// The next word or punctuation mark; empty at the end.
    pub fn peek(&self) -> &'a str {
        let length = match self.rest.chars().next() {
            Some(first) if is_word_char(first) => self.rest.find(|c| !is_word_char(c)).unwrap_or(self.rest.len()),
            Some(first) if first != ';' => first.len_utf8(),
            _ => 0,
        };
        &self.rest[..length]
    }

    pub fn advance(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        token
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && !self.advance().is_empty()
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.error(format!("expected `{token}`"))) }
    }

    /// Takes the next token if `read` accepts it.
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let item = read(self.peek()).ok_or_else(|| self.error(format!("expected {what}")))?;
        self.advance();
        Ok(item)
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.take("a number", |token| token.parse().ok())
    }

    /// A name with its leading `sigil`.
    pub fn name(&mut self, sigil: char) -> Parsed<&'a str> {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
        let read = |token: &'a str| token.strip_prefix(sigil).is_some_and(is_name).then_some(token);
        self.take(&format!("a name that starts with `{sigil}`"), read)
    }

    /// Items with commas between them, unless one of `ends` or the end of the line comes first.
    pub fn list<T>(&mut self, ends: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        let mut more = !self.is_done() && self.peek() != ends;
        while more {
            items.push(item(self)?);
            more = self.eat(",");
        }
        Ok(items)
    }

    /// A quoted string, in which `\` and two hex digits stand for a byte.
    pub fn string(&mut self) -> Parsed<Vec<u8>> {
        let quoted = self.rest.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let (body, rest) = quoted.ok_or_else(|| self.error("expected a string"))?;
        let mut pieces = body.split('\\');
        let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
        for piece in pieces {
            let byte = piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
            bytes.push(byte.ok_or_else(|| self.error("expected two hex digits after `\\`"))?);
            bytes.extend(&piece.as_bytes()[2..]);
        }
        self.rest = rest.trim_start();
        Ok(bytes)
    }
}
