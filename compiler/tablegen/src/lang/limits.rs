//! The limits that keep any description from exhausting the stack, the memory or the user's patience.

use crate::error::{Location, Result};

/// How deeply brackets, statements, values and instantiations may nest.
pub const MAX_DEPTH: usize = 64;

/// The most bits in one value, which keeps it a positive 64-bit number.
pub const MAX_BITS: u32 = 62;

/// How many steps a description may take, where building a value costs its size. Ours need under a tenth of it.
pub const MAX_WORK: usize = 20_000_000;

/// Refuses text that nests too deeply, before the recursive parser sees it.
///
/// `let ... in` and `foreach ... in` nest without brackets, so each `in` counts until its statement ends.
pub fn check_nesting(text: &str, locate: impl Fn(usize) -> Location) -> Result<()> {
    let bytes = text.as_bytes();
    let mut open: Vec<u8> = Vec::new();
    let mut at = 0;
    while at < bytes.len() {
        let rest = &bytes[at..];
        let length = token_length(rest);
        match &rest[..length] {
            b"(" | b"[" | b"{" | b"<" | b"in" => open.push(rest[0]),
            b")" | b"]" | b">" => drop(open.pop()),
            b"}" | b";" => {
                if rest[0] == b'}' {
                    open.pop();
                }
                while open.last() == Some(&b'i') {
                    open.pop();
                }
            }
            b"/*" | b"[{" => return Err(locate(at).error("this is never closed")),
            _ => {}
        }
        if open.len() > MAX_DEPTH {
            return Err(locate(at).error(format!("nesting is deeper than the limit of {MAX_DEPTH}")));
        }
        at += length;
    }
    Ok(())
}

/// The length of the word, string, comment or single byte at the start of `text`.
fn token_length(text: &[u8]) -> usize {
    let through = |end: &[u8]| text[2..].windows(end.len()).position(|w| w == end).map(|at| 2 + at + end.len());
    match text {
        [b'/', b'/', ..] => text.iter().position(|c| matches!(c, b'\n' | b'\r')).unwrap_or(text.len()),
        [b'/', b'*', ..] => through(b"*/").unwrap_or(2),
        [b'[', b'{', ..] => through(b"}]").unwrap_or(2),
        [b'"', ..] => {
            let mut at = 1;
            while at < text.len() && !matches!(text[at], b'"' | b'\n') {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            text.len().min(at + 1)
        }
        _ => text.iter().take_while(|&&c| c.is_ascii_alphanumeric() || matches!(c, b'_' | b'$')).count().max(1),
    }
}
