//! The SysY library for the evaluator. Reading invents a value that fits the call's description and records it.

use std::collections::HashMap;
use std::fmt::Write as _;

use super::Value;
use super::evaluate::Outcome;
use super::recording::{Input, Reader};
use crate::random::Random;
use crate::syntax::Scalar;

/// Of input or of output. Formatting numbers is the slowest thing that a test does under emulation.
const MAX_BYTES: usize = 24_000;
const MAX_BYTES_OF_A_USERS_PROGRAM: usize = 64 << 20;

pub(super) struct Streams {
    pub input: String,
    pub output: Vec<u8>,
    pub reader: Reader,
    source: Input,
    /// One sequence for each range, so that deleting one read changes few others.
    sequences: HashMap<(i32, i32), Random>,
}

impl Streams {
    pub fn new(source: Input) -> Self {
        Self { input: String::new(), output: Vec::new(), reader: Reader::default(), source, sequences: HashMap::new() }
    }

    fn seed(&self) -> Option<u64> {
        if let Input::Invented(seed) = self.source { Some(seed) } else { None }
    }

    /// `description` is the lowest and highest value, after the count if an array is read. In a user's program, it is
    /// the call's number.
    /// Gives the function's result, and the elements for the array.
    pub fn read(&mut self, function: &str, description: &[i32]) -> Outcome<(Value, Vec<Value>)> {
        let scalar = if matches!(function, "getfloat" | "getfarray") { Scalar::Float } else { Scalar::Int };
        match *description {
            [call] if function.ends_with("array") => {
                let count = self.reader.read(&self.source, call, Some(Scalar::Int))?;
                let elements =
                    (0..count.int().unwrap_or(0)).map(|_| self.reader.read(&self.source, call, Some(scalar)));
                Ok((count, elements.collect::<Outcome<_>>()?))
            }
            [call] => Ok((self.reader.read(&self.source, call, (function != "getch").then_some(scalar))?, Vec::new())),
            [low, high] if function == "getch" => {
                let code = self.invent(Scalar::Int, low, high);
                let letter = code.int().and_then(|code| u8::try_from(code).ok()).filter(u8::is_ascii_alphabetic);
                self.input.push(letter.ok_or("reads a character that could join a number")?.into());
                Ok((code, Vec::new()))
            }
            [low, high] => {
                let value = self.invent(scalar, low, high);
                Ok((self.record(value)?, Vec::new()))
            }
            [count, low, high] => {
                self.record(Value::Int(count))?;
                let mut elements = Vec::new();
                for _ in 0..usize::try_from(count).or(Err("leaves an array"))? {
                    let value = self.invent(scalar, low, high);
                    elements.push(self.record(value)?);
                }
                Ok((Value::Int(count), elements))
            }
            _ => Err("does not describe its input"),
        }
    }

    fn record(&mut self, value: Value) -> Outcome<Value> {
        let _ = write!(self.input, " {value}");
        if self.input.len() > MAX_BYTES { Err("reads too much") } else { Ok(value) }
    }

    fn invent(&mut self, scalar: Scalar, low: i32, high: i32) -> Value {
        let seed = self.seed().unwrap_or(0) ^ (u64::from(low as u32) << 32 | u64::from(high as u32));
        let random = self.sequences.entry((low, high)).or_insert_with(|| Random::new(seed));
        let (low, high) = (i64::from(low), i64::from(high));
        match scalar {
            // Most sevenths are inexact, so a change in the order of rounding shows.
            Scalar::Float => Value::Float(random.between(low * 7, high * 7) as f32 / 7.0),
            Scalar::Int if high - low > 1 << 20 && random.one_in(2) => {
                let power = 1 << random.below(32);
                let near = *random.pick(&[low, high, 0, power, -power]) + random.between(-2, 2);
                Value::Int(near.clamp(low, high) as i32)
            }
            Scalar::Int => Value::Int(random.between(low, high) as i32),
        }
    }

    pub fn write(
        &mut self,
        function: &str,
        first: Value,
        mut array: impl Iterator<Item = Option<Value>>,
    ) -> Outcome<()> {
        match function {
            "putint" | "putfloat" => self.number(first),
            "putch" => self.character(first),
            _ => {
                self.number(first)?;
                self.output.push(b':');
                for _ in 0..usize::try_from(first.int().unwrap_or(0)).or(Err("leaves an array"))? {
                    let element = array.next().ok_or("leaves an array")?;
                    self.output.push(b' ');
                    self.number(element.ok_or("reads an indeterminate value")?)?;
                }
                self.bytes(b"\n")
            }
        }
    }

    /// Knows `%d`, `%a`, `%c` and `\n`.
    pub fn write_formatted(&mut self, quoted: &str, values: &[Value]) -> Outcome<()> {
        let format = quoted.trim_matches('"').replace("\\n", "\n");
        let mut pieces = format.split('%');
        self.bytes(pieces.next().unwrap_or("").as_bytes())?;
        let mut values = values.iter();
        for piece in pieces {
            match (piece.chars().next(), values.next()) {
                (Some('d'), Some(&value @ Value::Int(_))) | (Some('a'), Some(&value @ Value::Float(_))) => {
                    self.number(value)?;
                }
                (Some('c'), Some(&value)) => self.character(value)?,
                _ => return Err("gives putf a wrong argument"),
            }
            self.bytes(&piece.as_bytes()[1..])?;
        }
        Ok(())
    }

    fn number(&mut self, value: Value) -> Outcome<()> {
        if value.is_nan() { Err("prints a NaN") } else { self.bytes(value.to_string().as_bytes()) }
    }

    fn character(&mut self, value: Value) -> Outcome<()> {
        match value {
            Value::Int(code @ (10 | 32..=126)) => self.bytes(&[code as u8]),
            Value::Int(code) if self.seed().is_none() => self.bytes(&[code as u8]),
            _ => Err("prints a character that is not text"),
        }
    }

    fn bytes(&mut self, bytes: &[u8]) -> Outcome<()> {
        self.output.extend(bytes);
        let most = if self.seed().is_some() { MAX_BYTES } else { MAX_BYTES_OF_A_USERS_PROGRAM };
        if self.output.len() > most { Err("prints too much") } else { Ok(()) }
    }
}
