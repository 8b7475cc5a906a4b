//! `sysyc run`: builds a program and runs it, passing on its input, output and exit code.

use std::path::PathBuf;

use clap::Args;

use crate::error::{Error, Result, say};
use crate::files;
use crate::pipeline::{Compilation, Options};
use crate::process::{Ending, signal_name};
use crate::suite::{Compiler, Named};
use crate::toolchain::{self, DEFAULT_STACK_MIB, Launcher, Tools};

#[derive(Args)]
pub struct Arguments {
    /// The SysY program, textual IR, or assembly if it ends in .s
    input: PathBuf,
    /// Compile it with this command, as `sysyc test` does
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true, conflicts_with_all = ["interpret", "check"])]
    compiler: Option<String>,
    /// Use the built-in interpreter, on the IR that the passes leave
    #[arg(long)]
    interpret: bool,
    /// Interpret without optimizing, and stop at a mistake such as an out-of-bounds access, a read of an uninitialized
    /// value or a division by zero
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
    if arguments.compiler.is_some() || files::is_assembly(&arguments.input) {
        return run_foreign(arguments);
    }
    let mut compilation = Compilation::open(&arguments.input, &arguments.options)?;
    if let Some(launcher) = launcher(arguments)? {
        let assembly = compilation.assembly()?;
        compilation.report()?;
        return execute(&assembly, &launcher, arguments);
    }
    let module = match &arguments.save_assembly {
        None if arguments.check => compilation.translate_for_checking()?,
        None => compilation.optimized()?,
        Some(path) => {
            files::refuse_overwriting(&arguments.input, path)?;
            let (module, output) = compilation.compile_with(&|_| {})?;
            files::write(path, output.assembly)?;
            module
        }
    };
    compilation.report()?;
    let outcome = crate::interpret::run(&module, &compilation, arguments.check)?;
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

/// Runs code that sysyc did not write.
fn run_foreign(arguments: &Arguments) -> Result<u8> {
    let Arguments { input, options, tools, .. } = arguments;
    if arguments.interpret || arguments.check {
        return Err(Error::Usage("the interpreter runs SysY and IR, not assembly".to_owned()));
    }
    let assembly = match &arguments.compiler {
        Some(command) if !files::is_assembly(input) => {
            let compiler = Compiler::foreign(&Named::new(command).command, options.level.optimizes(), &[])?;
            compiler.assembly(input, options.target.name())?
        }
        _ => files::read_saved_text(input)?,
    };
    execute(&assembly, &Launcher::new(options.target, tools)?, arguments)
}

fn execute(assembly: &str, launcher: &Launcher, arguments: &Arguments) -> Result<u8> {
    let (target, tools) = (arguments.options.target, &arguments.tools);
    let (ending, crash) = toolchain::run_attached(assembly, target, tools, launcher, arguments.stack)?;
    match ending {
        Ending::Exit(code) => Ok(code),
        Ending::Signal(signal) => {
            say(format!("sysyc: the program died of {}", signal_name(signal)));
            crash.iter().for_each(|line| say(format!("  {line}")));
            if !files::is_assembly(&arguments.input) {
                say("  `sysyc run --check` says whether the program itself is at fault");
            }
            Ok(128 + signal as u8)
        }
        Ending::TimedOut | Ending::TooMuchOutput => Err(Error::new("the program passed a limit of time or file size")),
    }
}
