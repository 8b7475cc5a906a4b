//! The default command: compiles one program to an executable, an object, assembly, or a view of a stage.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use crate::error::{Error, Result};
use crate::pipeline::{Compilation, Options, graph};
use crate::toolchain::{self, Extra, Linkage, Linker, Tools};
use crate::{Target, files, html};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Emit {
    /// The syntax tree
    Ast,
    /// The IR after the passes, as text that sysyc reads back
    Ir,
    /// LLVM IR: at -O0 the textbook form, with the source's names
    Llvm,
    /// Each function's control-flow graph, for Graphviz
    Cfg,
    /// For each node, the patterns tried and the one taken, with their .td lines
    Selection,
    /// Machine instructions, before and after register allocation
    Mir,
    /// Each function's coloured interference graph, for Graphviz
    Interference,
    /// Assembly, as with -S
    Asm,
    /// One page with every stage
    Html,
}

#[derive(Args)]
pub struct Arguments {
    /// The SysY program, under any extension; textual IR if that is .ir; - for standard input
    #[arg(required = true, value_name = "INPUT")]
    input: Option<PathBuf>,
    /// Write assembly
    #[arg(short = 'S')]
    assembly: bool,
    /// Write an object file
    #[arg(short = 'c')]
    object: bool,
    /// Write a view of one stage
    #[arg(long, value_name = "STAGE")]
    emit: Option<Emit>,
    /// Write to this file, or - for standard output [default: NAME.s, NAME.o, NAME.html, a.out or -]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// With --emit=html: run the program on this input, and show how often each line and instruction ran
    #[arg(long = "input", value_name = "FILE")]
    profile_input: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    tools: Tools,
}

impl Arguments {
    /// As for gcc, the earliest stage asked for wins.
    fn emit(&self) -> Option<Emit> {
        self.emit.or(self.assembly.then_some(Emit::Asm))
    }

    fn default_output(&self, input: &Path) -> PathBuf {
        let extension = match self.emit() {
            Some(Emit::Asm) => ".s",
            Some(Emit::Html) => ".html",
            Some(_) => return "-".into(),
            None if self.object => ".o",
            None => return "a.out".into(),
        };
        if files::is_standard_stream(input) {
            return if self.emit().is_some() { "-".into() } else { "a.o".into() };
        }
        OsString::from_iter([input.file_stem().unwrap_or_default(), extension.as_ref()]).into()
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let input = arguments.input.as_deref().expect("the grammar requires an input");
    let output = arguments.output.clone().unwrap_or_else(|| arguments.default_output(input));
    files::refuse_overwriting(input, &output)?;
    if let Some(profile_input) = &arguments.profile_input {
        if arguments.emit() != Some(Emit::Html) {
            return Err(Error::Usage("--input goes with --emit=html; to run a program, use `sysyc run`".to_owned()));
        }
        files::refuse_overwriting(profile_input, &output)?;
    }
    let mut compilation = Compilation::open(input, &arguments.options)?;
    let text = emit(&mut compilation, arguments)?;
    compilation.report()?;
    if arguments.emit().is_some() {
        return files::write(&output, text);
    }
    let folder = files::scratch_folder()?;
    let (target, tools) = (arguments.options.target, &arguments.tools);
    if arguments.object {
        let (assembly, object) = (folder.path().join("program.s"), folder.path().join("program.o"));
        files::write(&assembly, text)?;
        toolchain::assemble(target, tools, &assembly, &object)?;
        files::write(&output, files::read(&object)?)
    } else {
        files::write_executable(&output, &files::read(&link(&text, target, tools, folder.path())?)?)
    }
}

fn emit(compilation: &mut Compilation, arguments: &Arguments) -> Result<String> {
    match arguments.emit().unwrap_or(Emit::Asm) {
        Emit::Ast => compilation.syntax_tree(),
        Emit::Ir => Ok(compilation.optimized()?.to_string()),
        Emit::Llvm => compilation.llvm(),
        Emit::Cfg => Ok(graph::control_flow(&compilation.optimized()?)),
        Emit::Selection => compilation.selection(),
        Emit::Mir => compilation.machine_code(),
        Emit::Interference => compilation.interference(),
        Emit::Asm => compilation.assembly(),
        Emit::Html => html::page(compilation, arguments.profile_input.as_deref(), &arguments.tools),
    }
}

/// Links assembly with the SysY library, into an executable in `folder`.
fn link(assembly: &str, target: Target, tools: &Tools, folder: &Path) -> Result<PathBuf> {
    let (source, executable) = (folder.join("program.s"), folder.join("program"));
    files::write(&source, assembly)?;
    Linker::new(target, tools)?.link(&source, Linkage::Static, Extra::Nothing, &executable)?;
    Ok(executable)
}
