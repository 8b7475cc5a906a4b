//! Skims a file for its braces and its declarations of arrays and constants.
//!
//! That is enough to tell that a program is past the limit on storage, in a small part of the time that parsing takes.
//! The outline may lack a declaration of a variable, but never one of a constant in a valid program.

use super::scan::{Scanned, leading_word};
use super::{Builder, Rule};
use crate::ast::Landmark;
use crate::diagnostic::Diagnostics;
use crate::source::Source;

pub(crate) fn outline<'s, 't>(
    source: &'s Source,
    scanned: &'t Scanned,
    ignored: &'t mut Diagnostics,
) -> impl Iterator<Item = Landmark<'s>> {
    let mut builder = Builder { skips_lists: true, ..Builder::new(source, scanned, ignored) };
    std::iter::from_fn(move || builder.landmark())
}

fn may_declare_arrays_or_constants(statement: &str) -> bool {
    match leading_word(statement) {
        "const" => true,
        "int" | "float" | "tensor" => statement.bytes().find(|byte| b"[(=;{}\"".contains(byte)) == Some(b'['),
        _ => false,
    }
}

impl<'s> Builder<'s, '_> {
    fn landmark(&mut self) -> Option<Landmark<'s>> {
        loop {
            let rest = self.rest();
            if may_declare_arrays_or_constants(rest) {
                let pair = self.phrase(Rule::item);
                if pair.as_rule() == Rule::declaration {
                    return self.whole(pair, Self::declaration).map(Landmark::Declaration);
                }
                self.position = self.text.len() - rest.len();
            }
            match self.skip_past_punctuation()? {
                b'{' => return Some(Landmark::OpenBrace),
                b'}' => return Some(Landmark::CloseBrace),
                _ => {}
            }
        }
    }
}
