//! Measures how deeply a program nests, from its tokens alone, so that the limit holds before anything recurses.
//!
//! Each open bracket is a level, and so is each `if` or `while` whose body has not ended. A body's braces share
//! their statement's level, and `else if` stays at the level of its `if`. On invalid text the count errs upwards.

use crate::diagnostic::Diagnostic;
use crate::limits::MAX_NESTING;
use crate::source::Span;

pub(super) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("nesting is deeper than the limit of {MAX_NESTING} levels"))
        .help("move the inner part into a function or a variable")
}

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Parenthesis,
    Bracket,
    Brace,
    /// The brace of a statement's body.
    Body,
    If,
    Else,
    While,
}

#[derive(Default)]
pub(super) struct Nesting {
    open: Vec<Open>,
    /// How many of `open` are [`Open::Body`].
    bodies: usize,
    /// The last token ended a statement; the next one decides which `if`s end with it.
    statement_ended: bool,
}

impl Nesting {
    /// Takes in the next token, and says whether the depth is still within the limit.
    pub fn accepts(&mut self, token: &str) -> bool {
        if std::mem::take(&mut self.statement_ended) {
            let continues_if = token == "else";
            self.close_while(|open| !matches!(open, Open::Brace | Open::Body) && (open != Open::If || !continues_if));
        }
        let top = self.open.last().copied();
        match (token, top) {
            ("(", _) => self.open.push(Open::Parenthesis),
            ("[", _) => self.open.push(Open::Bracket),
            (")", Some(Open::Parenthesis)) | ("]", Some(Open::Bracket)) => drop(self.open.pop()),
            ("{", Some(Open::If | Open::Else | Open::While)) => {
                self.open.push(Open::Body);
                self.bodies += 1;
            }
            ("{", _) => self.open.push(Open::Brace),
            ("}", _) => {
                self.close_while(|open| !matches!(open, Open::Brace | Open::Body));
                self.bodies -= usize::from(self.open.pop() == Some(Open::Body));
                self.statement_ended = true;
            }
            (";", _) => self.statement_ended = true,
            ("if", Some(Open::Else)) => self.replace_top(Open::If),
            ("else", Some(Open::If)) => self.replace_top(Open::Else),
            ("if", _) => self.open.push(Open::If),
            ("while", _) => self.open.push(Open::While),
            _ => {}
        }
        self.open.len() - self.bodies <= MAX_NESTING
    }

    fn replace_top(&mut self, open: Open) {
        self.open.pop();
        self.open.push(open);
    }

    fn close_while(&mut self, closes: impl Fn(Open) -> bool) {
        while self.open.last().is_some_and(|&open| closes(open)) {
            self.open.pop();
        }
    }
}
