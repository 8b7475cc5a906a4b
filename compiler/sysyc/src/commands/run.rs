//! `sysyc run`: builds a program and runs it, passing on its input, output and exit code.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use sysyc_ir::Module;
use sysyc_ir::interp::{self, Timer, Trap, TrapKind};

use super::compile;
use crate::error::{Error, Result, say};
use crate::files;
use crate::pipeline::{Compilation, Options};
use crate::process::{self, Caps, Ending, signal_name};
use crate::toolchain::{DEFAULT_STACK_MIB, Launcher, Tools};

#[derive(Args)]
pub struct Arguments {
    /// The SysY program, or textual IR
    input: PathBuf,
    /// Use the built-in interpreter, on the IR that the passes leave
    #[arg(long)]
    interpret: bool,
    /// Interpret without optimizing, and stop at an out-of-bounds access, a read of an uninitialized value or a
    /// division by zero
    #[arg(long)]
    check: bool,
    /// Size of the program's stack
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_STACK_MIB, value_parser = clap::value_parser!(u32).range(1..))]
    stack: u32,
    /// For testing: with --interpret, also write the assembly of the same IR to this file
    #[arg(long, value_name = "FILE", requires = "interpret", conflicts_with = "check", hide = true)]
    save_assembly: Option<PathBuf>,
    /// For testing: with --interpret, write the number of instructions run to this file, if the program ends
    #[arg(long, value_name = "FILE", requires = "interpret", hide = true)]
    save_steps: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    tools: Tools,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let mut compilation = Compilation::open(&arguments.input, &arguments.options)?;
    if let Some(launcher) = launcher(arguments)? {
        let assembly = compilation.assembly()?;
        compilation.report()?;
        return execute(&assembly, &launcher, arguments);
    }
    let module = if arguments.check { compilation.translate_for_checking()? } else { compilation.optimized()? };
    if let Some(path) = &arguments.save_assembly {
        files::refuse_overwriting(&arguments.input, path)?;
        files::write(path, compilation.generate(module.clone(), |_| {})?.assembly)?;
    }
    compilation.report()?;
    let outcome = interpret(&module, arguments.check).map_err(|trap| report_trap(&trap, &compilation))?;
    if let Some(path) = &arguments.save_steps {
        files::refuse_overwriting(&arguments.input, path)?;
        files::write(path, format!("{}\n", outcome.steps))?;
    }
    Ok(outcome.exit_code as u8)
}

/// The way to run machine code, unless the interpreter is wanted or is all that there is.
fn launcher(arguments: &Arguments) -> Result<Option<Launcher>> {
    if arguments.interpret || arguments.check {
        return Ok(None);
    }
    let (target, tools) = (arguments.options.target, &arguments.tools);
    match tools.gcc(target).and_then(|_| Launcher::new(target, tools)) {
        Err(Error::Message(why)) if !tools.any_chosen(target) => {
            say(format!("sysyc: note: using the interpreter: {why}"));
            Ok(None)
        }
        launcher => launcher.map(Some),
    }
}

fn execute(assembly: &str, launcher: &Launcher, arguments: &Arguments) -> Result<u8> {
    let folder = files::scratch_folder()?;
    let executable = compile::link(assembly, launcher.target, &arguments.tools, folder.path())?;
    let caps = Caps { any_file_size: true, ..Caps::default() };
    match process::run_attached(&mut launcher.command_with(&executable, arguments.stack, caps))? {
        Ending::Exit(code) => Ok(code),
        Ending::Signal(signal) => {
            say(format!("sysyc: the program died of {}; `sysyc run --check` may say why", signal_name(signal)));
            Ok(128 + signal as u8)
        }
        Ending::TimedOut | Ending::TooMuchOutput => Err(Error::new("the program passed a limit of time or file size")),
    }
}

fn interpret(module: &Module, check: bool) -> std::result::Result<interp::Outcome, Trap> {
    let stdout = io::stdout().lock();
    let mut output: Box<dyn Write> =
        if stdout.is_terminal() { Box::new(stdout) } else { Box::new(BufWriter::new(stdout)) };
    let outcome = interp::run(module, &mut io::stdin().lock(), &mut output, interp::Options { check, fuel: None });
    let flushed = output.flush();
    let outcome = outcome?;
    flushed.map_err(|error| Trap { kind: TrapKind::Io(error.kind()), function: "main".to_owned(), line: 0 })?;
    print_timers(&outcome.timers);
    Ok(outcome)
}

/// As the SysY library does at exit.
fn print_timers(timers: &[Timer]) {
    let clock = |time: Duration| {
        let seconds = time.as_secs();
        format!("{}H-{}M-{}S-{}us", seconds / 3600, seconds / 60 % 60, seconds % 60, time.subsec_micros())
    };
    for timer in timers {
        say(format!("Timer@{:04}-{:04}: {}", timer.start_line, timer.stop_line, clock(timer.elapsed)));
    }
    say(format!("TOTAL: {}", clock(timers.iter().map(|timer| timer.elapsed).sum())));
}

fn report_trap(trap: &Trap, compilation: &Compilation) -> Error {
    let line = (trap.line as usize).checked_sub(1).and_then(|index| compilation.source_text()?.lines().nth(index));
    let Some(line) = line.filter(|_| !matches!(trap.kind, TrapKind::Io(_))) else {
        return Error::new(format!("{trap}, in function `{}`", trap.function));
    };
    let number = trap.line.to_string();
    let margin = " ".repeat(number.len());
    let place = format!("{}:{number}, in function `{}`", compilation.name(), trap.function);
    say(format!("error: {trap}\n{margin}--> {place}\n{margin} |\n{number} | {line}\n{margin} |"));
    Error::Reported
}
