//! Finds breaches of the calling convention that QEMU and one particular library forgive, and a board may not.
//!
//! Most rules are checked as the program runs; `support.c` does that. Reliance on a caller-saved register cannot be
//! seen that way, since compilers freely copy values that are never used. So each call of the library is made to spoil
//! all the registers that it may, and if the output then changes, a binary search finds the call and the register.
//! Calls of the program's own functions spoil nothing: a compiler may know what those leave alone, as gcc does.

use std::collections::HashSet;

use crate::counts::{START_TIMER, STOP_TIMER};
use crate::decode::{Instruction, Isa, Kind};
use crate::record::{self, Field};
use crate::shadow::{self, Event, Mode, Plan};
use crate::{Place, Program, Result};

/// What a call returns in registers; numbered as in `support.c`.
#[derive(Clone, Copy)]
enum Returns {
    /// The callee is the program's own.
    Own,
    Nothing,
    Int,
    Float,
    Unknown,
}

struct Checks<'a>(&'a Program);

impl Plan for Checks<'_> {
    const MODE: Mode = Mode::Check;

    fn event(&self, instruction: &Instruction) -> Option<(Event, u8)> {
        let program = self.0;
        let is_own = || program.is_own(instruction.address);
        match instruction.kind {
            Kind::SystemCall => Some((if is_own() { Event::OwnSystemCall } else { Event::SystemCall }, 0)),
            Kind::Aligned { .. } if is_own() => Some((Event::Misaligned, 0)),
            Kind::Indirect { base, link: None, .. } => {
                Some((if is_own() { Event::OwnIndirectJump } else { Event::IndirectJump }, base))
            }
            _ if instruction.link() == Some(program.isa().link_register()) => {
                // The library calls the program only to start it, through a pointer.
                let may_call_main = instruction.target().is_none() && !is_own();
                let returns = if may_call_main { Returns::Own } else { self.returns(instruction) };
                (may_call_main || is_own()).then_some((Event::Call, returns as u8))
            }
            _ => None,
        }
    }
}

impl Checks<'_> {
    fn returns(&self, call: &Instruction) -> Returns {
        match call.target().map(|target| self.0.place_at(target)) {
            Some(Place::Line(_)) => Returns::Own,
            Some(Place::Library("getint" | "getch" | "getarray" | "getfarray")) => Returns::Int,
            Some(Place::Library("getfloat")) => Returns::Float,
            Some(Place::Library("putint" | "putch" | "putfloat" | "putarray" | "putfarray" | "putf")) => {
                Returns::Nothing
            }
            Some(Place::Library(START_TIMER | STOP_TIMER)) => Returns::Nothing,
            _ => Returns::Unknown,
        }
    }
}

/// One run of the checked executable.
pub struct Trial {
    pub output_is_right: bool,
    /// The record as the run left it.
    pub record: Vec<u8>,
}

pub struct Findings {
    /// A line for each rule that a function breaks.
    pub violations: Vec<String>,
    /// If not, the check may have ended early.
    pub output_was_right: bool,
}

pub struct Checker<'a> {
    program: &'a Program,
    executable: Vec<u8>,
}

impl<'a> Checker<'a> {
    pub fn new(program: &'a Program) -> Result<Self> {
        Ok(Self { program, executable: shadow::build(program, &Checks(program))?.executable })
    }

    pub fn executable(&self) -> &[u8] {
        &self.executable
    }

    /// `run` is given a record, and runs the executable with the name of a file that holds it as the one argument.
    pub fn check<E>(
        &self,
        mut run: impl FnMut(&[u8]) -> std::result::Result<Trial, E>,
    ) -> std::result::Result<Findings, E> {
        let mut spoiling = |registers: u64, calls: (u64, u64)| {
            let (first, last) = ((Field::FirstSpoiltCall, calls.0), (Field::LastSpoiltCall, calls.1));
            run(&record::new(&[(Field::SpoiltRegisters, registers), first, last]))
        };
        let harsh = spoiling(u64::MAX, (0, u64::MAX))?;
        if harsh.output_is_right {
            return Ok(Findings { violations: self.violations(&harsh.record), output_was_right: true });
        }
        // With no register spoilt, the library leaves them all as they were.
        let gentle = spoiling(0, (0, 0))?;
        let mut violations = self.violations(&gentle.record);
        if gentle.output_is_right {
            let calls = self.program.instructions.iter().filter(|instruction| instruction.link().is_some());
            let calls: Vec<_> = calls.map(|call| call.address).filter(|&call| self.program.is_own(call)).collect();
            let call = first_failing(calls.len(), |last| spoiling(u64::MAX, (0, calls[last])))?;
            let calls = (0, calls.get(call).copied().unwrap_or_default());
            let register = first_failing(64, |last| spoiling(u64::MAX >> (63 - last), calls))?;
            violations.push(self.reliance(register, calls.1));
        }
        Ok(Findings { violations, output_was_right: gentle.output_is_right })
    }

    fn reliance(&self, register: usize, call: u64) -> String {
        let isa = self.program.isa();
        let part = if isa == Isa::Aarch64 && (40..48).contains(&register) { "the upper half of " } else { "" };
        let (name, place) = (isa.register_name(register), self.program.describe(call));
        format!("reliance on a caller-saved register: {part}{name} is used after a call that may change it, {place}")
    }

    fn violations(&self, record: &[u8]) -> Vec<String> {
        let isa = self.program.isa();
        let mut seen = HashSet::new();
        let mut lines = Vec::new();
        for index in 0..record::word(record, Field::ViolationCount as usize).min(64) as usize {
            let [rule, address, detail] =
                [0, 1, 2].map(|at| record::word(record, Field::Violations as usize + 3 * index + at));
            let Place::Line(line) = self.program.place_at(address) else { continue };
            // In the order of `enum rule`.
            let what = match rule {
                0 => format!("misaligned stack pointer at a call: sp is {detail} past a multiple of 16"),
                1 => format!("clobbered callee-saved register: {} is not restored", isa.register_name(detail as usize)),
                2 => format!("clobbered callee-saved register: sp is off by {} at the return", detail as i64),
                3 => "lost return address: it returns to a place that made no call".to_owned(),
                4 if isa == Isa::Aarch64 => "misaligned stack pointer at an access: sp is no multiple of 16".to_owned(),
                4 => "misaligned access: the address is no multiple of the size".to_owned(),
                _ => format!("system call: the contest's RISC-V board has no kernel to serve number {detail}"),
            };
            if seen.insert((what.clone(), self.program.listing.lines[line].function)) {
                lines.push(format!("{what}, {}", self.program.describe(address)));
            }
        }
        lines
    }
}

/// The lowest number below `count` whose trial fails, given that the highest does.
fn first_failing<E>(
    count: usize,
    mut trial: impl FnMut(usize) -> std::result::Result<Trial, E>,
) -> std::result::Result<usize, E> {
    let (mut low, mut high) = (0, count.saturating_sub(1));
    while low < high {
        let middle = low.midpoint(high);
        if trial(middle)?.output_is_right {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Ok(low)
}
