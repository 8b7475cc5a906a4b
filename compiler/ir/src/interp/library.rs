//! The SysY library and the few libc functions that compiled code calls, for the interpreter.

use std::io::{BufRead, Write};
use std::time::Instant;

use super::memory::{Memory, Pointer};
use super::printf::{self, Argument};
use super::{Timer, TrapKind};
use crate::eval::{Lanes, bits_of, float_of};
use crate::{Lib, Narrow, NarrowAccess, Type, float};

pub struct Library<'a> {
    input: &'a mut dyn BufRead,
    output: &'a mut dyn Write,
    /// Input that is not there is a trap, not a 0 or a -1.
    check: bool,
    started: (i32, Instant),
    pub timers: Vec<Timer>,
    /// How often the program has asked whether the worker is free.
    questions: u64,
}

impl<'a> Library<'a> {
    pub fn new(input: &'a mut dyn BufRead, output: &'a mut dyn Write, check: bool) -> Self {
        Library { input, output, check, started: (0, Instant::now()), timers: Vec::new(), questions: 0 }
    }

    /// Bulk operations use up fuel by their size.
    pub fn extra_steps(lib: Lib, args: &[Lanes]) -> u64 {
        if matches!(lib, Lib::Memset | Lib::Memcpy) { u64::from(args[2][0] as u32) / 64 } else { 0 }
    }

    pub fn call(&mut self, lib: Lib, args: &[Lanes], types: &[Type], memory: &mut Memory) -> Result<i64, TrapKind> {
        let arg = |at: usize| args[at][0];
        let pointer = |at: usize| Pointer::of(args[at]);
        match lib {
            Lib::GetInt => return self.read_number(Type::I32),
            Lib::GetFloat => return self.read_number(Type::F32),
            Lib::GetCh => return self.next_if(|_| true).map_or(self.failed_read(None, -1), |byte| Ok(byte.into())),
            Lib::GetArray => return self.read_array(Type::I32, pointer(0), memory),
            Lib::GetFArray => return self.read_array(Type::F32, pointer(0), memory),
            Lib::StartWorker => {}
            Lib::WorkerIsFree => {
                // Now and then it is not, so that the code for both answers is run.
                self.questions += 1;
                return Ok((self.questions % 13 != 0).into());
            }
            Lib::Join => memory.races.join(),
            Lib::Malloc => return Ok(memory.allocate(u64::from(arg(0) as u32).div_ceil(4))),
            Lib::PutInt => self.write(arg(0).to_string().as_bytes())?,
            Lib::PutCh => self.write(&[arg(0) as u8])?,
            Lib::PutFloat => self.write(&hex_float(arg(0)))?,
            Lib::PutArray | Lib::PutFArray => {
                self.write(format!("{}:", arg(0)).as_bytes())?;
                let words = if arg(0) > 0 { memory.read(pointer(1), arg(0) as usize)? } else { &[] };
                for &word in words {
                    let is_int = lib == Lib::PutArray;
                    self.write(b" ")?;
                    self.write(&if is_int { (word as i32).to_string().into_bytes() } else { hex_float(word.into()) })?;
                }
                self.write(b"\n")?;
            }
            Lib::PutF => {
                let argument = |at: usize| match types[at] {
                    Type::F32 => Argument::Float(float_of(arg(at)).into()),
                    _ => Argument::Int(arg(at) as i32),
                };
                self.write(&printf::format(memory.string(pointer(0))?, (1..args.len()).map(argument)))?;
            }
            Lib::StartTime => self.started = (arg(0) as i32, Instant::now()),
            Lib::StopTime => {
                let (start_line, since) = self.started;
                self.timers.push(Timer { start_line, stop_line: arg(0) as i32, elapsed: since.elapsed() });
            }
            Lib::Memset | Lib::Memcpy if arg(2) == 0 => {}
            Lib::Memset => memory.write(pointer(0), arg(2) as usize / 4, |_| u32::from(arg(1) as u8) * 0x0101_0101)?,
            Lib::Memcpy => {
                let words = memory.read(pointer(1), arg(2) as usize / 4)?.to_vec();
                memory.write(pointer(0), words.len(), |at| words[at])?;
            }
            Lib::Free => memory.release(pointer(0)),
            Lib::Own => memory.own(pointer(0), arg(1) * arg(3) + arg(4)..arg(2) * arg(3) + arg(4), arg(5))?,
            Lib::Undefine => memory.undefine(pointer(0)),
            Lib::Prefetch => {}
            Lib::Touch => {
                let byte = NarrowAccess { format: Narrow::U8, elements: 1, is_store: false };
                memory.access_narrow(byte, pointer(0), Lanes::default())?;
            }
            _ => unreachable!("a narrow access goes straight to memory"),
        }
        Ok(0)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), TrapKind> {
        self.output.write_all(bytes).map_err(|error| TrapKind::Io(error.kind()))
    }

    fn peek(&mut self) -> Option<u8> {
        self.input.fill_buf().ok()?.first().copied()
    }

    fn next_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let byte = self.peek().filter(|&byte| wanted(byte))?;
        self.input.consume(1);
        Some(byte)
    }

    /// What a read gives that cannot use the byte that it `found`, or finds none.
    fn failed_read(&self, found: Option<u8>, usual: i64) -> Result<i64, TrapKind> {
        if self.check { Err(found.map_or(TrapKind::EndOfInput, TrapKind::NotANumber)) } else { Ok(usual) }
    }

    /// As `scanf` does, but 0 where there is no number.
    fn read_number(&mut self, ty: Type) -> Result<i64, TrapKind> {
        while self.next_if(|byte| byte.is_ascii_whitespace() || byte == 0x0b).is_some() {}
        let (first, mut text) = (self.peek(), String::new());
        loop {
            let takes_sign = text.is_empty() || text.ends_with(if text.contains('x') { 'p' } else { 'e' });
            let continues = |byte: u8| match byte {
                b'+' | b'-' => takes_sign,
                _ if ty == Type::I32 => byte.is_ascii_digit(),
                _ => continues_float(text.trim_start_matches(['+', '-']), char::from(byte.to_ascii_lowercase())),
            };
            let Some(byte) = self.next_if(continues) else { break };
            text.push(char::from(byte.to_ascii_lowercase()));
        }
        let number = match ty {
            Type::I32 => text.parse().ok().map(|number| ty.normalize(number)),
            _ => float::parse(&text).map(bits_of),
        };
        number.map_or(self.failed_read(first, 0), Ok)
    }

    fn read_array(&mut self, ty: Type, pointer: Pointer, memory: &mut Memory) -> Result<i64, TrapKind> {
        let count = self.read_number(Type::I32)?;
        let mut first_trap = None;
        if count > 0 {
            memory.write(pointer, count as usize, |_| match self.read_number(ty) {
                Ok(bits) => bits as u32,
                Err(trap) => {
                    first_trap.get_or_insert(trap);
                    0
                }
            })?;
        }
        first_trap.map_or(Ok(count), Err)
    }
}

/// Whether `next` belongs to the float that starts with `text`. What follows a number is left for `getch`.
fn continues_float(text: &str, next: char) -> bool {
    let (radix, exponent) = if text.starts_with("0x") { (16, 'p') } else { (10, 'e') };
    if text.starts_with(['i', 'n']) {
        ["inf", "nan"].iter().any(|word| word.strip_prefix(text).is_some_and(|rest| rest.starts_with(next)))
    } else if text.contains(exponent) {
        next.is_ascii_digit()
    } else {
        next.is_digit(radix)
            || (next == '.' && !text.contains('.'))
            || matches!((text, next), ("", 'i' | 'n') | ("0", 'x'))
            || (next == exponent && !text.is_empty())
    }
}

fn hex_float(bits: i64) -> Vec<u8> {
    printf::format(b"%a", [Argument::Float(float_of(bits).into())].into_iter())
}
