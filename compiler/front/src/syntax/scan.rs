//! One pass over the text before pest sees it.
//!
//! It blanks comments, reports and repairs characters that SysY lacks, and enforces the limits on nesting and length.
//! Every byte keeps its offset, so spans in the scanned text are spans in the source.

use super::length::Length;
use super::nesting::{self, Nesting};
use crate::diagnostic::{Diagnostic, Diagnostics, quoted};
use crate::source::{Source, Span};

pub(crate) struct Scanned {
    pub text: String,
    /// Preprocessor lines, which were reported and blanked.
    pub dropped: Vec<Span>,
}

/// Returns nothing if parsing could only add confusion.
pub(crate) fn scan(source: &Source, diagnostics: &mut Diagnostics) -> Option<Scanned> {
    let text = String::with_capacity(source.text().len());
    let mut scanner = Scanner { source, diagnostics, out: Scanned { text, dropped: Vec::new() } };
    let (mut nesting, mut length) = (Nesting::default(), Length::default());
    loop {
        let start = scanner.out.text.len();
        let Some(first) = source.text()[start..].chars().next() else { return Some(scanner.out) };
        scanner.token(&source.text()[start..], first)?;
        let token = scanner.out.text[start..].trim_ascii_end();
        if !token.is_empty() {
            let span = Span::new(start, scanner.out.text.len());
            let past_limit =
                if nesting.accepts(token) { length.add(token, span) } else { Some(nesting::too_deep(span)) };
            if let Some(error) = past_limit {
                scanner.diagnostics.report(error);
                return None;
            }
        }
        if scanner.diagnostics.is_full() {
            return None;
        }
    }
}

pub(super) fn is_letter(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The letters and digits that `text` starts with.
pub(super) fn leading_word(text: &str) -> &str {
    &text[..text.bytes().position(|byte| !is_letter(byte.into())).unwrap_or(text.len())]
}

struct Scanner<'a> {
    source: &'a Source,
    diagnostics: &'a mut Diagnostics,
    out: Scanned,
}

impl Scanner<'_> {
    /// Scans the token, comment or white space at the start of `rest`.
    fn token(&mut self, rest: &str, first: char) -> Option<()> {
        match first {
            ' ' | '\n' | '\t' | '\x0b' | '\x0c' => {
                let blanks = rest.bytes().take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\x0c'));
                self.out.text.extend(blanks.map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
            }
            '/' if rest.starts_with("//") => self.line_comment(rest),
            '/' if rest.starts_with("/*") => self.block_comment(rest)?,
            '"' => self.out.text.push_str(&rest[..quoted_length(rest)]),
            '\'' => self.character_literal(rest),
            '#' => match self.library_include(rest) {
                Some(length) => self.blank(length),
                None => self.directive(rest),
            },
            _ if is_letter(first) => self.out.text.push_str(leading_word(rest)),
            _ if first.is_ascii() => self.out.text.push(first),
            _ => self.foreign_characters(rest, first),
        }
        Some(())
    }

    /// The next `length` bytes.
    fn span(&self, length: usize) -> Span {
        Span::new(self.out.text.len(), self.out.text.len() + length)
    }

    fn blank(&mut self, length: usize) {
        self.out.text.extend(std::iter::repeat_n(' ', length));
    }

    /// Reports the next `length` bytes, and lets the parser see `stand_in` in their place.
    fn repair(&mut self, length: usize, stand_in: char, message: String, help: String) {
        self.diagnostics.report(Diagnostic::error(self.span(length), message).help(help));
        self.out.text.push(stand_in);
        self.blank(length - 1);
    }

    fn line_comment(&mut self, rest: &str) {
        let length = logical_line_length(rest);
        if rest[..length].contains('\n') {
            let message = "this comment ends in a backslash, so it takes in the next line";
            self.diagnostics.report(Diagnostic::warning(self.span(length), message));
        }
        self.blank(length);
    }

    fn block_comment(&mut self, rest: &str) -> Option<()> {
        let Some(inside) = rest[2..].find("*/") else {
            self.diagnostics.report(Diagnostic::error(self.span(2), "this comment is never closed").help("add `*/`"));
            return None;
        };
        self.blank(inside + 4);
        Some(())
    }

    fn character_literal(&mut self, rest: &str) {
        let length = quoted_length(rest);
        let help = match rest.as_bytes()[..length] {
            [_, code, b'\''] => format!("write its code, {code}"),
            [_, b'\\', b'n', b'\''] => "write its code, 10".to_owned(),
            _ => "write the character's code as a number".to_owned(),
        };
        self.repair(length, '0', "SysY has no character literals".to_owned(), help);
    }

    /// The length of the directive that starts `rest`, if it includes the library's header and has its line to itself.
    fn library_include(&self, rest: &str) -> Option<usize> {
        const BLANKS: [char; 2] = [' ', '\t'];
        let line = rest.lines().next()?;
        let quoted = line[1..].trim_start_matches(BLANKS).strip_prefix("include")?.trim_start_matches(BLANKS);
        let (path, after) = match quoted.split_at_checked(1)? {
            ("<", inside) => inside.split_once('>')?,
            ("\"", inside) => inside.split_once('"')?,
            _ => return None,
        };
        let is_library = matches!(path.rsplit(['/', '\\']).next(), Some("sylib.h" | "sysy.h"));
        let starts_line = matches!(self.out.text.trim_end_matches(' ').as_bytes(), [] | [.., b'\n']);
        let ends_line = matches!(after.trim_ascii_start().as_bytes(), [] | [b'/', b'/' | b'*', ..]);
        (is_library && starts_line && ends_line).then_some(line.len() - after.len())
    }

    fn directive(&mut self, rest: &str) {
        let length = logical_line_length(rest);
        let help = match leading_word(rest[1..length].trim_start()) {
            "include" => "remove this line; library functions such as `getint` and `putint` need no declaration",
            "define" => "use a constant, as in `const int N = 100;`, or a function",
            _ => "remove this line",
        };
        self.out.dropped.push(self.span(length));
        self.repair(length, ' ', "SysY has no preprocessor".to_owned(), help.to_owned());
    }

    fn foreign_characters(&mut self, rest: &str, first: char) {
        if let Some(plain) = ascii_twin(first).filter(|_| !self.source.is_bytewise()) {
            let code = u32::from(first);
            let (message, help) = match plain {
                ' ' => (format!("U+{code:04X} is not an ordinary space"), "replace it with a space".to_owned()),
                _ => (
                    format!("`{first}` (U+{code:04X}) is a full-width or typographic character"),
                    format!("write the ASCII `{plain}`"),
                ),
            };
            // The parser must not see a string where the nesting was measured without one.
            return self.repair(first.len_utf8(), if plain == '"' { REPORTED } else { plain }, message, help);
        }
        let is_ordinary = |it: char| it.is_ascii() || (!self.source.is_bytewise() && ascii_twin(it).is_some());
        let length = rest.find(is_ordinary).unwrap_or(rest.len());
        let message = match self.source.is_bytewise() {
            true => "text that is not ASCII may only stand in a comment or a string".to_owned(),
            false => format!("{} may only stand in a comment or a string", quoted(&rest[..length])),
        };
        let help = "names are made of ASCII letters, digits and `_`, and punctuation is never full-width".to_owned();
        // The parser drops the statement around a character that it does not know, and says no more about it.
        self.repair(length, REPORTED, message, help);
    }
}

/// Stands in the scanned text for characters that have been reported.
pub(super) const REPORTED: char = '\0';

/// The ASCII character that an input method or a word processor turned into this one.
fn ascii_twin(character: char) -> Option<char> {
    match character {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(character) - 0xfee0),
        '“' | '”' => Some('"'),
        '【' => Some('['),
        '】' => Some(']'),
        '《' => Some('<'),
        '》' => Some('>'),
        '、' => Some(','),
        '。' => Some('.'),
        '−' | '–' | '—' => Some('-'),
        '×' => Some('*'),
        '\u{200b}' | '\u{feff}' => Some(' '),
        _ => character.is_whitespace().then_some(' '),
    }
}

/// The length of the line that starts `text`, with those that a backslash joins to it.
fn logical_line_length(text: &str) -> usize {
    // After a byte that is not ASCII, a backslash may be the second half of a GBK character.
    let is_joined = |end: usize| matches!(text.as_bytes()[..end], [.., before, b'\\'] if before.is_ascii());
    text.match_indices('\n').map(|(end, _)| end).find(|&end| !is_joined(end)).unwrap_or(text.len())
}

/// The length of the quoted text that starts `text`, up to its closing quote or else the end of the line.
pub(super) fn quoted_length(text: &str) -> usize {
    let quote = text.as_bytes()[0];
    let mut escaped = false;
    for (at, byte) in text.bytes().enumerate().skip(1) {
        match byte {
            b'\n' => return at,
            _ if byte == quote && !escaped => return at + 1,
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    text.len()
}
