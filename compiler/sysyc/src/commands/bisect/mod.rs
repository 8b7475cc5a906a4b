//! `sysyc bisect`: names the first pass or back-end stage after which a program behaves differently.
//!
//! The interpreter is asked first, as it is the strictest. Then `--verify` proves the back end's stages, and last the
//! real code is run.

mod machine;
mod reference;

use std::path::PathBuf;

use clap::Args;
use sysyc_ir::Module;

use crate::error::{Error, Result, say};
use crate::files;
use crate::pipeline::{Compilation, Options, Step};
use crate::suite::Runner;
use crate::toolchain::{Linkage, Tools};
use machine::{Culprit, Search};
use reference::Reference;

#[derive(Args)]
pub struct Arguments {
    /// The SysY program, or textual IR
    program: PathBuf,
    /// The program's standard input, or - for sysyc's own [default: NAME.in if there is one]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    tools: Tools,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let beside = Some(arguments.program.with_extension("in")).filter(|path| path.exists());
    let input = arguments.input.clone().or(beside).map(|path| files::read_input(&path)).transpose()?;
    let mut compilation = Compilation::open(&arguments.program, &arguments.options)?;
    let original = compilation.translate()?;
    let reference = Reference::record(&original, input.unwrap_or_default())?;

    compilation.verify = true;
    let changes = changes(&mut compilation, original.clone())?;
    let versions: Vec<&Module> = [&original].into_iter().chain(changes.iter().map(|(_, module)| module)).collect();
    let pass_before = |version: usize| {
        let (Step { position, name, .. }, _) = changes[version - 1];
        format!("pass `{name}`, number {position} in `sysyc passes`,")
    };
    if let Some((index, difference)) = reference.first_change(&versions[1..]) {
        compilation.report()?;
        files::print(format!("{} changes the behaviour:\n{difference}\n", pass_before(index + 1)))?;
        return Ok(1);
    }

    // A stage that cannot be proved ends this with an internal error that names it.
    compilation.generate(versions[changes.len()], &|_| {})?;
    compilation.report()?;
    let Some(runner) = runner(arguments)? else {
        files::print("no pass changes the program's behaviour, and the back end's stages are proved\n")?;
        return Ok(0);
    };
    let mut search = Search { compilation: &mut compilation, runner: &runner, reference: &reference };
    let Some((culprit, difference)) = search.culprit(&versions)? else {
        files::print("no pass changes the program's behaviour, and its machine code runs right\n")?;
        return Ok(0);
    };
    let verdict = match culprit {
        Culprit::Stage(name) => format!("back-end stage `{name}` changes the behaviour"),
        Culprit::Pass(version) => {
            format!("{} changes the behaviour of the machine code, though not of the IR", pass_before(version))
        }
        Culprit::RequiredStages => "the machine code is wrong without any optional pass or stage".to_owned(),
    };
    files::print(format!("{verdict}:\n{difference}\n"))?;
    Ok(1)
}

/// Each pass that changes the IR, with what it leaves.
fn changes(compilation: &mut Compilation, mut module: Module) -> Result<Vec<(Step, Module)>> {
    let mut changes = Vec::new();
    let mut last_text = module.to_string();
    compilation.optimize(&mut module, &mut |step, module, _| {
        // A faulty pass may not know that it changed something, so the texts decide.
        let text = module.to_string();
        if text != last_text {
            last_text = text;
            changes.push((step, module.clone()));
        }
    })?;
    Ok(changes)
}

/// The tools that run real code, unless some are missing that the user did not ask for.
fn runner(arguments: &Arguments) -> Result<Option<Runner>> {
    let (target, tools) = (arguments.options.target, &arguments.tools);
    match Runner::new(target, tools, Linkage::PositionIndependent) {
        Err(Error::Message(why)) if !tools.any_chosen(target) => {
            say(format!("sysyc: note: the machine code is not run: {why}"));
            Ok(None)
        }
        runner => runner.map(Some),
    }
}
