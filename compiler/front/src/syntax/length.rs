//! Measures how long a program's code is, from its tokens alone, so that the limits hold before any tree is built.
//!
//! What takes little memory is not counted: the rest of a run of signs, and a list for as long as it holds only numbers.

use crate::diagnostic::Diagnostic;
use crate::limits::{MAX_FUNCTION_TOKENS, MAX_PROGRAM_TOKENS};
use crate::source::Span;

#[derive(Clone, Copy, Default, PartialEq)]
enum Token {
    Equals,
    Sign,
    Number,
    /// The start of a float such as `1e-3`, which the scanner cuts at its sign.
    Mantissa,
    Comma,
    Open,
    Close,
    #[default]
    Other,
}

impl Token {
    fn of(text: &str) -> Token {
        match text.as_bytes() {
            b"=" => Token::Equals,
            b"+" | b"-" | b"!" => Token::Sign,
            b"," => Token::Comma,
            b"{" => Token::Open,
            b"}" => Token::Close,
            [b'0'..=b'9', .., b'e' | b'E' | b'p' | b'P'] | b"e" | b"E" => Token::Mantissa,
            [b'0'..=b'9' | b'.', ..] => Token::Number,
            _ => Token::Other,
        }
    }
}

#[derive(Default)]
pub(super) struct Length {
    previous: Token,
    in_plain_list: bool,
    open_braces: usize,
    in_program: usize,
    /// Within the outermost open braces.
    in_function: usize,
    outside_functions: usize,
}

impl Length {
    /// Takes in the next token, and gives the error if that passes a limit.
    pub fn add(&mut self, text: &str, span: Span) -> Option<Diagnostic> {
        let token = Token::of(text);
        let previous = std::mem::replace(&mut self.previous, token);
        self.in_plain_list = match token {
            Token::Open => self.in_plain_list || previous == Token::Equals,
            Token::Sign => self.in_plain_list && previous != Token::Number,
            Token::Number | Token::Mantissa | Token::Comma | Token::Close => self.in_plain_list,
            Token::Equals | Token::Other => false,
        };
        match token {
            Token::Open => self.open_braces += 1,
            Token::Close => self.open_braces = self.open_braces.saturating_sub(1),
            _ => {}
        }
        if self.open_braces == 0 {
            self.in_function = 0;
        }
        if self.in_plain_list || (previous, token) == (Token::Sign, Token::Sign) {
            return None;
        }
        self.in_program += 1;
        *if self.open_braces > 0 { &mut self.in_function } else { &mut self.outside_functions } += 1;
        let (subject, limit) = if self.in_function > MAX_FUNCTION_TOKENS {
            ("this function or list", MAX_FUNCTION_TOKENS)
        } else if self.outside_functions > MAX_FUNCTION_TOKENS {
            ("the text outside functions", MAX_FUNCTION_TOKENS)
        } else if self.in_program > MAX_PROGRAM_TOKENS {
            ("the program", MAX_PROGRAM_TOKENS)
        } else {
            return None;
        };
        Some(Diagnostic::error(span, format!("{subject} is longer than the limit of {limit} tokens")))
    }
}
