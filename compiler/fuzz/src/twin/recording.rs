//! The input of a user's program, read as `scanf` would.
//!
//! Each call that reads has a number, and what it took is recorded. An edited program then gets the same at each call
//! that is left, so deleting one read does not shift the input under the others.

use std::collections::HashMap;
use std::sync::Arc;

use super::Value;
use super::evaluate::Outcome;
use crate::syntax::Scalar;

/// For each call that reads, the pieces of text that it took, in order. An empty piece is the input's end.
pub type Recording = HashMap<i32, Vec<String>>;

#[derive(Clone)]
pub enum Input {
    /// Invented from this seed, to fit each call's description.
    Invented(u64),
    Text(Arc<str>),
    Recorded(Arc<Recording>),
}

#[derive(Default)]
pub(super) struct Reader {
    /// All that was read.
    pub text: String,
    pub recording: Recording,
    after_number: bool,
    has_ended: bool,
}

impl Reader {
    /// Reads a number, or with `None` a character.
    pub fn read(&mut self, input: &Input, call: i32, number: Option<Scalar>) -> Outcome<Value> {
        let taken = self.recording.entry(call).or_default();
        let piece = match input {
            Input::Text(text) => next_piece(&text[self.text.len()..], number)?,
            Input::Recorded(recording) => {
                recording.get(&call).and_then(|pieces| pieces.get(taken.len())).ok_or("reads more")?
            }
            Input::Invented(_) => return Err("has no input"),
        };
        taken.push(piece.to_owned());
        if matches!(input, Input::Recorded(_)) && !piece.is_empty() {
            if self.has_ended || self.after_number && number.is_none() && is_part_of_number(piece.as_bytes()[0]) {
                return Err("reads something else");
            } else if self.after_number && number.is_some() && !piece.starts_with(char::is_whitespace) {
                self.text.push(' ');
            }
        }
        self.text += piece;
        (self.after_number, self.has_ended) = (number.is_some(), piece.is_empty());
        match number {
            None => Ok(Value::Int(piece.bytes().next().map_or(-1, i32::from))),
            Some(scalar) => parse(piece.trim_start(), scalar).ok_or("reads a number where its input has none"),
        }
    }
}

fn is_part_of_number(byte: u8) -> bool {
    byte.is_ascii_hexdigit() || b".xXpP".contains(&byte)
}

fn next_piece(rest: &str, number: Option<Scalar>) -> Outcome<&str> {
    let Some(scalar) = number else {
        return rest.get(..rest.len().min(1)).ok_or("reads a character that is not ASCII");
    };
    let (bytes, start) = (rest.as_bytes(), rest.len() - rest.trim_ascii_start().len());
    let goes_on = |at: usize| match bytes[at] {
        b'+' | b'-' => at == start || b"eEpP".contains(&bytes[at - 1]),
        byte => {
            if scalar == Scalar::Int {
                byte.is_ascii_digit()
            } else {
                is_part_of_number(byte)
            }
        }
    };
    Ok(&rest[..(start..bytes.len()).find(|&at| !goes_on(at)).unwrap_or(bytes.len())])
}

fn parse(text: &str, scalar: Scalar) -> Option<Value> {
    match (scalar, text.strip_prefix('-')) {
        (Scalar::Int, _) => text.parse().ok().map(Value::Int),
        (_, Some(magnitude)) => parse(magnitude, scalar).map(Value::negated),
        _ => text.parse().ok().map(Value::Float).or_else(|| Value::from_literal(text)?.converted(scalar)),
    }
}
