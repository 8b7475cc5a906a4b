//! Why a program was stopped, and where. The details are worked out afterwards from the frames and their registers, so
//! they cost nothing while the program runs.

use std::fmt;

use super::memory::Pointer;
use super::{Frame, Interpreter};
use crate::{FuncId, GlobalId, Op, Type, Value, VariableId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrapKind {
    /// The index and the length count words from the object's start.
    OutOfBounds {
        index: i64,
        length: u64,
    },
    InvalidPointer,
    ReadOnly,
    /// Between a fork and its join, one core changes this element and the other uses it.
    Race {
        index: i64,
    },
    /// A parameter, load or call gave this value, against its known range.
    OutsideRange(i32),
    Uninitialized,
    DivisionByZero,
    /// The bits of a float that is converted to an int, and does not fit.
    FloatTooLarge(u32),
    EndOfInput,
    /// The program reads a number, and the input goes on with this byte.
    NotANumber(u8),
    StackOverflow,
    OutOfFuel,
    NoSuchCase,
    NoMain,
    Io(std::io::ErrorKind),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trap {
    pub kind: TrapKind,
    pub function: String,
    /// The source line, or 0.
    pub line: u32,
    /// The function and the line of each call that led here, the last call first.
    pub callers: Vec<(FuncId, u32)>,
    /// Set if an access to memory was at fault.
    pub access: Option<Box<Access>>,
}

/// A faulty access. Variables are known only if the module lists them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The variable that the access names. It may be an array parameter.
    pub named: Option<VariableId>,
    /// The subscripts after that name. There are none for an access by the library.
    pub subscripts: Vec<i64>,
    /// The variable whose storage is meant.
    pub owner: Option<VariableId>,
    pub global: Option<GlobalId>,
    /// Counted from the start of that storage.
    pub element: i64,
}

impl Trap {
    /// A trap that belongs to no instruction.
    pub fn in_main(kind: TrapKind) -> Trap {
        Trap { kind, function: "main".to_owned(), line: 0, callers: Vec::new(), access: None }
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            TrapKind::OutOfBounds { index, length } => {
                write!(out, "out-of-bounds access to element {index} of an array of {length}")
            }
            TrapKind::InvalidPointer => write!(out, "out-of-bounds access, far from any array"),
            TrapKind::ReadOnly => write!(out, "store to a constant array"),
            TrapKind::Race { index } => write!(out, "data race between the two cores, on element {index} of an array"),
            TrapKind::OutsideRange(value) => write!(out, "the value {value} lies outside the range that the IR states"),
            TrapKind::Uninitialized => write!(out, "read of an uninitialized value"),
            TrapKind::DivisionByZero => write!(out, "division by zero"),
            TrapKind::FloatTooLarge(bits) => {
                write!(out, "the float {:?} does not fit in an `int`", f32::from_bits(bits))
            }
            TrapKind::EndOfInput => write!(out, "read past the end of the input"),
            TrapKind::NotANumber(byte) => {
                write!(out, "read of a number, but the input goes on with `{}`", byte.escape_ascii())
            }
            TrapKind::StackOverflow => write!(out, "stack overflow"),
            TrapKind::OutOfFuel => write!(out, "the program did not end within the limit of steps"),
            TrapKind::NoSuchCase => write!(out, "a switch has no such case"),
            TrapKind::NoMain => write!(out, "there is no function `main`"),
            TrapKind::Io(kind) => write!(out, "input or output failed: {kind}"),
        }
    }
}

impl std::error::Error for Trap {}

impl Frame {
    /// The position of the step that ran last.
    fn current(&self) -> usize {
        self.next.saturating_sub(1)
    }

    fn line(&self) -> u32 {
        self.code.steps[self.current()].line
    }
}

impl Interpreter<'_> {
    pub(super) fn trap(&self, kind: TrapKind, frame: &Frame, callers: &[Frame]) -> Trap {
        Trap {
            function: self.module[frame.function].name.clone(),
            line: frame.line(),
            callers: callers.iter().rev().map(|caller| (caller.function, caller.line())).collect(),
            access: self.faulty_access(&kind, frame, callers).map(Box::new),
            kind,
        }
    }

    fn faulty_access(&self, kind: &TrapKind, frame: &Frame, callers: &[Frame]) -> Option<Access> {
        let (f, code) = (&self.module[frame.function], &frame.code);
        let contents = |value: Value| Some(self.registers[frame.base + code.register_of(value)?]);
        let inst = code.values[code.steps[frame.current()].result];
        let mut base = f.args(inst).iter().copied().find(|&arg| f.ty(arg) == Type::Ptr)?;
        let pointer = Pointer::of(contents(base)?);
        let element = match *kind {
            TrapKind::OutOfBounds { index, .. } => index,
            TrapKind::Uninitialized | TrapKind::ReadOnly => self.memory.faulty_element(pointer)?,
            _ => return None,
        };
        let mut subscripts = Vec::new();
        while let Op::Index(_) = f.op(base) {
            subscripts.extend(f.access(inst).and(contents(f.arg(base, 1))).map(|lanes| lanes[0]));
            base = f.arg(base, 0);
        }
        subscripts.reverse();
        let global = self.memory.global_of(pointer);
        let owner = match global {
            Some(global) => self.module.static_variables().get(self.module[global].name.as_str()).copied(),
            None => callers.iter().chain([frame]).find_map(|frame| self.local_at(pointer, frame)),
        };
        Some(Access { named: f.variables(base).first().copied(), subscripts, owner, global, element })
    }

    /// The variable of the slot in this frame that the pointer comes from.
    fn local_at(&self, pointer: Pointer, frame: &Frame) -> Option<VariableId> {
        let holds = |register: usize| Pointer::of(self.registers[frame.base + register]).object() == pointer.object();
        let &(register, _) = frame.code.slots.iter().find(|&&(register, _)| holds(register))?;
        self.module[frame.function].variables(frame.code.values[register]).first().copied()
    }
}
