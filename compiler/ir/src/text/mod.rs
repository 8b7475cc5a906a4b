//! The text form of the IR, which `docs/ir.md` describes. Users store it, so every later version must read it.

mod lexer;
mod parse;
mod print;

pub use parse::parse;
pub use print::{Numbers, Part};

const VERSION: u32 = 1;

#[derive(Debug)]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl std::fmt::Display for ParseError {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for ParseError {}
