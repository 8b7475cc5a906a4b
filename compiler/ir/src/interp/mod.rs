//! Runs IR. This is the reference for what every pass must preserve, the way to run a program where there is no
//! toolchain, and the optimizer's evaluator at compile time. It keeps its own stack, so deep recursion is safe.
//!
//! It always stops at an access outside its object, at a store to a constant, and at a race between the two cores,
//! whether the program or a pass put the access there. It also checks every range that the IR states.

mod decode;
mod library;
mod memory;
mod printf;
mod races;
mod trap;

use std::io::{BufRead, Write};
use std::rc::Rc;

use crate::eval::{self, Lanes};
use crate::{Callee, FuncId, GlobalId, LANES, Module, Op, Type};
use decode::{Code, Step};
use library::Library;
use memory::{Memory, Pointer};
pub use trap::{Access, Trap, TrapKind};

/// Bounds the registers of all frames together, to 2 GiB.
const MAX_REGISTERS: usize = 1 << 26;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Also stop where a value would be unspecified: at a division by zero, a float that does not fit in an int, a read
    /// of memory that holds no value, and input that is not there. Meant for unoptimized IR: passes may divide, convert
    /// or load ahead of a test, and then ignore the result.
    pub check: bool,
    /// Stop after this many instructions.
    pub fuel: Option<u64>,
}

/// The time between one `starttime()` and its `stoptime()`.
#[derive(Clone, Copy, Debug)]
pub struct Timer {
    pub start_line: i32,
    pub stop_line: i32,
    pub elapsed: std::time::Duration,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// What `main` returned.
    pub exit_code: i32,
    pub steps: u64,
    pub timers: Vec<Timer>,
}

/// Runs `main`. Output is not flushed.
pub fn run(
    module: &Module,
    input: &mut dyn BufRead,
    output: &mut dyn Write,
    options: Options,
) -> Result<Outcome, Trap> {
    let main = module.main().ok_or_else(|| Trap::in_main(TrapKind::NoMain))?;
    let mut interpreter = Interpreter::new(module, input, output, options);
    let exit_code = interpreter.call(main, &[])? as i32;
    Ok(Outcome { exit_code, steps: interpreter.steps, timers: interpreter.library.timers })
}

struct Frame {
    code: Rc<Code>,
    function: FuncId,
    /// The step that runs next.
    next: usize,
    /// Where its registers start.
    base: usize,
}

pub struct Interpreter<'a> {
    module: &'a Module,
    options: Options,
    steps: u64,
    max_registers: usize,
    codes: Vec<Option<Rc<Code>>>,
    registers: Vec<Lanes>,
    memory: Memory<'a>,
    library: Library<'a>,
}

impl<'a> Interpreter<'a> {
    pub fn new(module: &'a Module, input: &'a mut dyn BufRead, output: &'a mut dyn Write, options: Options) -> Self {
        Interpreter {
            module,
            options,
            steps: 0,
            max_registers: MAX_REGISTERS,
            codes: vec![None; module.functions.len()],
            registers: Vec::new(),
            memory: Memory::new(module, options.check),
            library: Library::new(input, output, options.check),
        }
    }

    /// Lowers the number of registers that all frames together may have.
    pub fn limit_stack(&mut self, registers: usize) {
        self.max_registers = registers;
    }

    /// Instructions run so far.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The address to pass for a global.
    pub fn address_of(&self, global: GlobalId) -> i64 {
        Memory::global_address(global)
    }

    /// Runs a function on scalar arguments, given as normalized bits. A void function gives 0.
    pub fn call(&mut self, function: FuncId, args: &[i64]) -> Result<i64, Trap> {
        let args: Vec<Lanes> = args.iter().map(|&arg| [arg; LANES]).collect();
        let (mut frame, mut callers) = (self.enter(function, &args), Vec::new());
        self.execute(&mut frame, &mut callers).map_err(|kind| self.trap(kind, &frame, &callers))
    }

    fn enter(&mut self, function: FuncId, args: &[Lanes]) -> Frame {
        let module = self.module;
        let code = self.codes[function.index()].get_or_insert_with(|| Rc::new(Code::new(module, function))).clone();
        let base = self.registers.len();
        self.registers.extend_from_slice(&code.registers);
        self.registers[base..base + args.len()].copy_from_slice(args);
        for &(register, words) in &code.slots {
            self.registers[base + register] = [self.memory.allocate(words.into()); LANES];
        }
        Frame { code, function, next: 0, base }
    }

    fn leave(&mut self, frame: &Frame) {
        for &(register, _) in &frame.code.slots {
            self.memory.release(Pointer::of(self.registers[frame.base + register]));
        }
        self.registers.truncate(frame.base);
    }

    /// Runs until `frame` returns. After a trap, `frame` is the one that trapped.
    fn execute(&mut self, frame: &mut Frame, callers: &mut Vec<Frame>) -> Result<i64, TrapKind> {
        let mut args: Vec<Lanes> = Vec::new();
        loop {
            let step = self.run_until_call(frame, &mut args)?;
            args.clear();
            args.extend(frame.code.operands(&step).iter().map(|&register| self.registers[frame.base + register]));
            match step.op {
                Op::Call(Callee::Lib(lib)) => {
                    self.steps += Library::extra_steps(lib, &args);
                    self.registers[frame.base + step.result] = match lib.narrow_access() {
                        Some(access) => {
                            self.memory.access_narrow(access, Pointer::of(args[args.len() - 1]), args[0])?
                        }
                        None => {
                            [self.library.call(lib, &args, &step.operand_types(&frame.code), &mut self.memory)?; LANES]
                        }
                    };
                }
                Op::Call(Callee::Func(callee) | Callee::Fork(callee)) => {
                    if self.registers.len() > self.max_registers || self.memory.is_exhausted() {
                        return Err(TrapKind::StackOverflow);
                    }
                    if step.op == Op::Call(Callee::Fork(callee)) {
                        self.memory.races.fork();
                    }
                    let entered = self.enter(callee, &args);
                    args.iter().enumerate().try_for_each(|(param, &arg)| entered.code.check_range(param, arg))?;
                    callers.push(std::mem::replace(frame, entered));
                }
                _ => {
                    let result = args.first().copied().unwrap_or_default();
                    self.leave(frame);
                    let Some(caller) = callers.pop() else { return Ok(result[0]) };
                    *frame = caller;
                    let call = &frame.code.steps[frame.next - 1];
                    frame.code.check_range(call.result, result)?;
                    self.registers[frame.base + call.result] = result;
                    if matches!(call.op, Op::Call(Callee::Fork(_))) {
                        self.memory.races.worker_returns();
                    }
                }
            }
        }
    }

    /// Runs within one frame, up to its next call or return.
    fn run_until_call(&mut self, frame: &mut Frame, scratch: &mut Vec<Lanes>) -> Result<Step, TrapKind> {
        let code = &*frame.code;
        let registers = &mut self.registers[frame.base..];
        loop {
            let step = &code.steps[frame.next];
            frame.next += 1;
            self.steps += 1;
            let [first, second, third] = step.first_operands;
            let scalars = step.first_operands.map(|register| registers[register][0]);
            match step.op {
                Op::Load => {
                    registers[step.result] = self.memory.load(Pointer::of(registers[first]), step.ty)?;
                    code.check_range(step.result, registers[step.result])?;
                }
                Op::Store => self.memory.store(Pointer::of(registers[second]), step.ty, registers[first])?,
                Op::Jump | Op::Branch | Op::Switch(_) | Op::Call(_) | Op::Return
                    if self.options.fuel.is_some_and(|fuel| self.steps > fuel) =>
                {
                    return Err(TrapKind::OutOfFuel);
                }
                Op::Call(_) | Op::Return => return Ok(*step),
                Op::Jump | Op::Branch | Op::Switch(_) => {
                    let edge = code.edge(step, scalars[0]).ok_or(TrapKind::NoSuchCase)?;
                    scratch.clear();
                    scratch.extend(edge.copies.iter().map(|&(_, from)| registers[from]));
                    for (&(to, _), &value) in edge.copies.iter().zip(scratch.iter()) {
                        registers[to] = value;
                    }
                    frame.next = edge.target;
                }
                Op::Div | Op::Rem if self.options.check && scalars[1] == 0 => return Err(TrapKind::DivisionByZero),
                Op::FloatToInt if self.options.check && !fits_in_int(scalars[0]) => {
                    return Err(TrapKind::FloatTooLarge(scalars[0] as u32));
                }
                // A new pointer keeps the object of the one that it comes from.
                op if step.ty == Type::Ptr => {
                    let source = match op {
                        Op::Select if scalars[0] != 0 => second,
                        Op::Select => third,
                        _ => first,
                    };
                    registers[step.result] = registers[source];
                    registers[step.result][0] = eval::element(op, step.ty, scalars).expect("a pure operation");
                }
                op => match eval::element(op, step.ty, scalars).filter(|_| !step.ty.is_vector()) {
                    Some(result) => registers[step.result][0] = result,
                    None => {
                        let operands = step.first_operands.map(|register| registers[register]);
                        registers[step.result] = eval::lanes(op, step.ty, operands).expect("a pure operation");
                    }
                },
            }
        }
    }
}

fn fits_in_int(bits: i64) -> bool {
    (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&eval::float_of(bits).into())
}

impl Step {
    fn operand_types(&self, code: &Code) -> Vec<Type> {
        code.operands(self).iter().map(|&register| code.types[register]).collect()
    }
}
