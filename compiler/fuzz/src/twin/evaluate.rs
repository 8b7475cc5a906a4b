//! Runs a twin, and refuses it at the first thing that SysY leaves undefined or when it runs too long.
//!
//! This is what keeps generated, mutated and shrunk programs well defined.

use std::sync::Arc;
use std::thread;

use super::library::Streams;
use super::memory::{Memory, Pointer};
use super::recording::{Input, Recording};
use super::{Argument, Callee, Expr, Place, Stmt, Twin, Value, Variable};
use crate::syntax::Operator;

/// Deep enough that a frame which grows shows in the stack as a whole.
const MAX_CALL_DEPTH: usize = 20_000;
/// The words of small globals and of locals, which must fit the stack of the real program.
const MAX_WORDS: usize = 2 << 20;
/// The evaluator recurses as the program does. This much is only reserved.
const OWN_STACK_BYTES: usize = 512 << 20;

/// Why a program is of no use as a test.
pub(super) type Outcome<T> = Result<T, &'static str>;

#[derive(Clone, Debug, PartialEq)]
pub struct Behaviour {
    pub input: String,
    pub recording: Arc<Recording>,
    pub output: Vec<u8>,
    pub exit_code: u8,
    /// The number of expressions evaluated.
    pub steps: u64,
}

/// A strict run evaluates operands from right to left, and refuses a subscript that leaves its row.
pub fn evaluate(twin: &Twin, input: &Input, max_steps: u64, is_strict: bool) -> Outcome<Behaviour> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(OWN_STACK_BYTES);
        let running = builder.spawn_scoped(scope, || run_main(twin, input, max_steps, is_strict));
        running.or(Err("finds no memory to run in"))?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn run_main(twin: &Twin, input: &Input, max_steps: u64, is_strict: bool) -> Outcome<Behaviour> {
    let mut memory = Memory::default();
    let variables = twin.globals.iter().map(|global| memory.add_global(global)).collect();
    let streams = Streams::new(input.clone());
    let mut machine = Machine { twin, memory, variables, frame: 0, depth: 0, fuel: max_steps, streams, is_strict };
    let exit_code = machine.call(twin.main, Vec::new())?.int().unwrap_or(0) as u8;
    let Streams { input, output, reader, .. } = machine.streams;
    Ok(Behaviour {
        input: input + &reader.text,
        recording: Arc::new(reader.recording),
        output,
        exit_code,
        steps: max_steps - machine.fuel,
    })
}

enum Passed {
    Value(Value),
    Array(Pointer),
}

enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

/// Stands for the result of a void call, which lowering never lets a program use.
const NOTHING: Value = Value::Int(0);

struct Machine<'a> {
    twin: &'a Twin,
    memory: Memory,
    /// The globals, then the locals of each running call.
    variables: Vec<Pointer>,
    frame: usize,
    depth: usize,
    fuel: u64,
    streams: Streams,
    is_strict: bool,
}

impl Machine<'_> {
    fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.fuel = self.fuel.checked_sub(steps as u64).ok_or("runs too long")?;
        Ok(())
    }

    fn call(&mut self, function: usize, arguments: Vec<Passed>) -> Outcome<Value> {
        let function = &self.twin.functions[function];
        let (caller_frame, memory_mark) = (self.frame, self.memory.stack.len());
        let words: usize = function.locals.iter().map(|local| local.element_count()).sum();
        if self.depth == MAX_CALL_DEPTH || memory_mark + words > MAX_WORDS {
            return Err("needs too much stack");
        }
        self.frame = self.variables.len();
        let mut arguments = arguments.into_iter();
        for local in &function.locals {
            let pointer = match arguments.next() {
                Some(Passed::Array(pointer)) => pointer,
                Some(Passed::Value(value)) => self.memory.push(1, Some(value)),
                None => self.memory.push(local.element_count(), None),
            };
            self.variables.push(pointer);
        }
        self.spend(words / 8)?;
        self.depth += 1;
        let flow = self.run(&function.body)?;
        self.depth -= 1;
        self.variables.truncate(self.frame);
        self.memory.stack.truncate(memory_mark);
        self.frame = caller_frame;
        match flow {
            Flow::Return(value) => Ok(value),
            _ if function.result.is_none() => Ok(NOTHING),
            _ => Err("returns no value"),
        }
    }

    fn run(&mut self, body: &[Stmt]) -> Outcome<Flow> {
        for stmt in body {
            match self.statement(stmt)? {
                Flow::Next => {}
                leaving => return Ok(leaving),
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, stmt: &Stmt) -> Outcome<Flow> {
        match stmt {
            Stmt::Forget(local) => self.reset(*local, None)?,
            Stmt::Zero(local, scalar) => self.reset(*local, Some(Value::zero(*scalar)))?,
            Stmt::Assign(place, value) if self.is_strict => {
                let (value, at) = (self.value(value)?, self.address(place)?.at);
                self.memory.set(at, value);
            }
            Stmt::Assign(place, value) => {
                let at = self.address(place)?.at;
                let value = self.value(value)?;
                self.memory.set(at, value);
            }
            Stmt::Evaluate(expr) => drop(self.value(expr)?),
            Stmt::If(condition, then, otherwise) => {
                let taken = if self.value(condition)?.is_true() { then } else { otherwise };
                return self.run(taken);
            }
            Stmt::While(condition, body) => {
                while self.value(condition)?.is_true() {
                    match self.run(body)? {
                        Flow::Break => break,
                        Flow::Next | Flow::Continue => {}
                        returning => return Ok(returning),
                    }
                }
            }
            Stmt::Break => return Ok(Flow::Break),
            Stmt::Continue => return Ok(Flow::Continue),
            Stmt::Return(None) => return Ok(Flow::Return(NOTHING)),
            Stmt::Return(Some(value)) => return self.value(value).map(Flow::Return),
        }
        Ok(Flow::Next)
    }

    fn reset(&mut self, local: usize, content: Option<Value>) -> Outcome<()> {
        let Pointer { start, end, .. } = self.variables[self.frame + local];
        self.memory.stack[start..end].fill(content);
        self.spend((end - start) / 8)
    }

    fn address(&mut self, place: &Place) -> Outcome<Pointer> {
        let base = match place.variable {
            Variable::Global(global) => self.variables[global],
            Variable::Local(local) => self.variables[self.frame + local],
        };
        let mut at = base.at as i64;
        for turn in 0..place.subscripts.len() {
            let index = if self.is_strict { place.subscripts.len() - 1 - turn } else { turn };
            let (subscript, stride) = &place.subscripts[index];
            let offset = i64::from(self.value(subscript)?.int().unwrap_or(0)) * *stride as i64;
            if self.is_strict && (offset < 0 || index > 0 && offset >= place.subscripts[index - 1].1 as i64) {
                return Err("leaves a row");
            }
            at += offset;
        }
        let inside = (base.start as i64..base.end as i64).contains(&at);
        if inside { Ok(Pointer { at: at as usize, ..base }) } else { Err("leaves an array") }
    }

    fn value(&mut self, expr: &Expr) -> Outcome<Value> {
        self.spend(1)?;
        match expr {
            Expr::Constant(value) => Ok(*value),
            Expr::Load(place) => {
                let at = self.address(place)?.at;
                self.memory.get(at).ok_or("reads an indeterminate value")
            }
            Expr::Negate(inner) => self.value(inner).map(Value::negated),
            Expr::Convert(scalar, inner) => self.value(inner)?.converted(*scalar).ok_or("converts out of range"),
            Expr::Binary(operator, _, left, right)
                if self.is_strict && !matches!(operator, Operator::And | Operator::Or) =>
            {
                let right = self.value(right)?;
                self.value(left)?.apply(*operator, right).ok_or("divides by zero")
            }
            Expr::Binary(operator, _, left, right) => match (operator, self.value(left)?) {
                (Operator::And, left) if !left.is_true() => Ok(Value::Int(0)),
                (Operator::Or, left) if left.is_true() => Ok(Value::Int(1)),
                (_, left) => left.apply(*operator, self.value(right)?).ok_or("divides by zero"),
            },
            Expr::Call(callee, arguments) => {
                let arguments = self.pass_all(arguments)?;
                match callee {
                    Callee::Function(function) => self.call(*function, arguments),
                    _ => self.call_library(callee, &arguments),
                }
            }
        }
    }

    fn pass_all(&mut self, arguments: &[Argument]) -> Outcome<Vec<Passed>> {
        if !self.is_strict {
            return arguments.iter().map(|argument| self.pass(argument)).collect();
        }
        let backwards: Vec<_> = arguments.iter().rev().map(|argument| self.pass(argument)).collect::<Outcome<_>>()?;
        Ok(backwards.into_iter().rev().collect())
    }

    fn pass(&mut self, argument: &Argument) -> Outcome<Passed> {
        match argument {
            Argument::Value(value) => self.value(value).map(Passed::Value),
            Argument::Array(setup, place) => {
                self.run(setup)?;
                self.address(place).map(Passed::Array)
            }
        }
    }

    fn call_library(&mut self, callee: &Callee, arguments: &[Passed]) -> Outcome<Value> {
        let mut values = Vec::new();
        let mut array = 0..0;
        for argument in arguments {
            match *argument {
                Passed::Value(value) => values.push(value),
                Passed::Array(Pointer { at, end, .. }) => array = at..end,
            }
        }
        match callee {
            Callee::Read(name, description) => {
                let (result, elements) = self.streams.read(name, description)?;
                for element in elements {
                    self.memory.set(array.next().ok_or("leaves an array")?, element);
                }
                return Ok(result);
            }
            Callee::Write(name) => self.streams.write(name, values[0], array.map(|at| self.memory.get(at)))?,
            Callee::Format(format) => self.streams.write_formatted(format, &values)?,
            Callee::Timer | Callee::Function(_) => {}
        }
        Ok(NOTHING)
    }
}
