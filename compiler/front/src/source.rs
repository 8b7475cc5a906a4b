//! A source file: its bytes turned into text with `\n` line ends, and positions in that text.

use std::fmt;
use std::io::Read;
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::limits::MAX_SOURCE_BYTES;

/// A range of bytes in a [`Source`]'s text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

/// Why a file is not source text at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceError {
    TooLarge,
    Binary,
    /// UTF-32, or UTF-16 without a byte order mark.
    WideEncoding,
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SourceError::TooLarge => write!(f, "the source is larger than the limit of {} MiB", MAX_SOURCE_BYTES >> 20),
            SourceError::Binary => write!(f, "this is a binary file, not SysY source"),
            SourceError::WideEncoding => write!(f, "this file looks like UTF-16 or UTF-32; save it as UTF-8"),
        }
    }
}

impl std::error::Error for SourceError {}

/// The text of one SysY file.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
    /// The file is not UTF-8 (GBK, say), so each character of `text` stands for one of its bytes.
    bytewise: bool,
    line_starts: Vec<u32>,
}

impl Source {
    /// Reads a file's bytes. `name` is what diagnostics call the file.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Source, SourceError> {
        if bytes.len() > MAX_SOURCE_BYTES {
            return Err(SourceError::TooLarge);
        }
        let mut decoded = Vec::with_capacity(bytes.len());
        let mut decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        decoder.read_to_end(&mut decoded).expect("reading from memory cannot fail");
        match decoded.iter().position(|&byte| byte == 0) {
            Some(0..4) => return Err(SourceError::WideEncoding),
            Some(_) => return Err(SourceError::Binary),
            None => {}
        }
        // As in C, a string must print the very bytes of its file, so no other encoding is converted.
        let (text, bytewise) = match String::from_utf8(decoded) {
            Ok(text) => (text, false),
            Err(error) => (error.as_bytes().iter().copied().map(char::from).collect(), true),
        };
        let text = normalize_line_ends(text.trim_end_matches(DOS_END_OF_FILE));
        let newlines = text.bytes().enumerate().filter(|&(_, byte)| byte == b'\n');
        let line_starts = std::iter::once(0).chain(newlines.map(|(at, _)| at as u32 + 1)).collect();
        Ok(Source { name: name.to_owned(), text, bytewise, line_starts })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, whose lines are those that diagnostics and instructions count.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A line as a terminal may be shown it. A very long one is cut short.
    pub fn excerpt(&self, line: u32) -> String {
        const MOST_CHARACTERS: usize = 400;
        let text = self.text.lines().nth((line as usize).wrapping_sub(1)).unwrap_or_default();
        match text.char_indices().nth(MOST_CHARACTERS) {
            Some((cut, _)) => printable(&text[..cut], self.bytewise) + "...",
            None => printable(text, self.bytewise),
        }
    }

    pub(crate) fn is_bytewise(&self) -> bool {
        self.bytewise
    }

    /// The span from `start` to `end`, each moved on to a character's boundary. The parser sees one ASCII character
    /// where the text has a full-width one, so its offsets can fall inside that.
    pub(crate) fn span(&self, start: usize, end: usize) -> Span {
        if self.text.is_char_boundary(start) && self.text.is_char_boundary(end) {
            return Span::new(start, end);
        }
        let boundary =
            |at: usize| (at..self.text.len()).find(|&at| self.text.is_char_boundary(at)).unwrap_or(self.text.len());
        Span::new(boundary(start), boundary(end))
    }

    /// The line, counted from 1, that holds the byte at `offset`.
    pub(crate) fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start as usize <= offset) as u32
    }

    /// Where a line is, without its newline.
    pub(crate) fn line_span(&self, line: u32) -> Span {
        let end = self.line_starts.get(line as usize).map_or(self.text.len(), |&next| next as usize - 1);
        Span::new(self.line_starts[line as usize - 1] as usize, end)
    }
}

/// Replaces what a terminal would act on or could not show, character for character.
pub(crate) fn printable(text: &str, bytewise: bool) -> String {
    let shown = |character: char| match character {
        '\t' => ' ',
        '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' => '\u{fffd}',
        _ if character.is_control() || (bytewise && !character.is_ascii()) => '\u{fffd}',
        _ => character,
    };
    text.chars().map(shown).collect()
}

const DOS_END_OF_FILE: char = '\x1a';

/// Carriage returns before a newline vanish, and any other one ends a line.
fn normalize_line_ends(text: &str) -> String {
    if !text.contains('\r') {
        return text.to_owned();
    }
    let mut normalized = String::with_capacity(text.len());
    let mut returns = 0;
    for character in text.chars() {
        match character {
            '\r' => {
                returns += 1;
                continue;
            }
            '\n' => {}
            _ => normalized.extend(std::iter::repeat_n('\n', returns)),
        }
        returns = 0;
        normalized.push(character);
    }
    normalized
}
