//! `sysyc profile`: says where a program's time goes.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use sysyc_probe::Profile;

use super::selection::Allowance;
use crate::bench::{Entrant, Peer};
use crate::error::{Error, Result, say};
use crate::hot_spots::Page;
use crate::pipeline::OptLevel;
use crate::suite::{Built, Case, ExitCodeLine, Expected, Named, Outcome, Runner};
use crate::toolchain::{Linkage, Tools};
use crate::{Target, files};

#[derive(Args)]
pub struct Arguments {
    /// The SysY program, or assembly if it ends in .s
    program: PathBuf,
    /// The program's standard input [default: NAME.in if there is one]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// The machine
    #[arg(long, default_value = "aarch64")]
    target: Target,
    /// Optimization level
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", hide_possible_values = true)]
    level: OptLevel,
    /// Profile this compiler's code; it is run as by `sysyc test`
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    compiler: Option<String>,
    /// Also profile the code of these compilers. For assembly, they compile NAME.sy
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    beside: Vec<Other>,
    /// Rows in each table
    #[arg(long, value_name = "N", default_value_t = 8)]
    top: usize,
    /// Only count instructions, which is faster
    #[arg(long)]
    no_cycles: bool,
    #[command(flatten)]
    allowance: Allowance,
    /// More flags for the compiler
    #[arg(last = true)]
    flags: Vec<String>,
    #[command(flatten)]
    tools: Tools,
}

#[derive(Clone, Copy, ValueEnum)]
enum Other {
    Sysyc,
    #[value(name = "gcc-O2", alias = "gcc")]
    GccO2,
    #[value(name = "gcc-O3")]
    GccO3,
    #[value(name = "clang-O3", alias = "clang")]
    ClangO3,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let Arguments { program, target, tools, .. } = arguments;
    let is_assembly = files::is_assembly(program);
    let source = if is_assembly { program.with_extension("sy") } else { program.clone() };
    let text = match files::read_saved_text(&source) {
        Err(_) if is_assembly && arguments.beside.is_empty() => String::new(),
        text => text?,
    };
    let runner = Runner::new(*target, tools, Linkage::Static)?;
    let others: Vec<_> =
        arguments.beside.iter().map(|&other| arguments.other(other, &runner)).collect::<Result<_>>()?;
    let own = if is_assembly { None } else { Some(arguments.entrant(&runner)?) };
    let name = own.as_ref().map_or_else(|| program.display().to_string(), |own| own.contender.name.clone());
    let mut profiles = vec![(name, arguments.measure(&runner, own.as_ref(), &source)?)];
    for other in &others {
        profiles.push((other.contender.name.clone(), arguments.measure(&runner, Some(other), &source)?));
    }
    let page = Page { target: *target, source: text.lines().collect(), rows: arguments.top };
    files::print(page.render(&profiles)).map(|()| 0)
}

impl Arguments {
    fn entrant(&self, runner: &Runner) -> Result<Entrant> {
        if let Some(command) = &self.compiler {
            return Entrant::foreign(Named::new(command), self.level.optimizes(), &self.flags);
        }
        // At -O0, -g would change the code.
        let level = if self.level.optimizes() { "-g" } else { "-O0" };
        let flags =
            shlex::try_join([level].into_iter().chain(self.flags.iter().map(String::as_str))).unwrap_or_default();
        Ok(Entrant::sysyc(&flags, &runner.machine)?.called("sysyc"))
    }

    fn other(&self, other: Other, runner: &Runner) -> Result<Entrant> {
        let peer = match other {
            Other::Sysyc => return Ok(Entrant::sysyc("-g", &runner.machine)?.called("sysyc")),
            Other::GccO2 => Peer::GccO2,
            Other::GccO3 => Peer::GccO3,
            Other::ClangO3 => Peer::ClangO3,
        };
        Entrant::peer(peer, &runner.machine, &self.tools, &["-g1", "-gdwarf-4"])
    }

    /// Without an entrant, the program is assembly already.
    fn measure(&self, runner: &Runner, entrant: Option<&Entrant>, source: &Path) -> Result<Profile> {
        let (folder, limits) = (files::scratch_folder()?, self.allowance.limits());
        let assembly = match entrant {
            Some(entrant) => entrant.translate(runner, source, folder.path(), limits, &mut Outcome::default())?,
            None => {
                let copy = folder.path().join("case.s");
                files::write(&copy, files::read_saved_text(&self.program)?).map(|()| copy)?
            }
        };
        let case = Case { name: String::new(), source: source.to_owned() };
        let built = Built::new(assembly, self.input.clone().or(case.companion("in")).as_deref(), limits)?;
        runner.link(&built)?;
        let ran = runner.execute(&built)?;
        runner.exit_code(&built, &ran)?;
        let has_answer = self.input.is_none() && case.companion("out").is_some();
        if has_answer && !Expected::read(&case, ExitCodeLine::Joined)?.is_met_by(&ran) {
            let who = entrant.map_or("the assembly", |entrant| &entrant.contender.name);
            say(format!("warning: with {who}, the output differs from the .out file"));
        }
        let mut profile = runner.count(&built, None)?;
        if !self.no_cycles {
            if let Err(failure) = runner.estimate(&built, &mut profile) {
                if sysyc_host::interrupted() {
                    return Err(Error::Reported);
                }
                say(format!("warning: cycles are not estimated: {}", failure.detail));
            }
        }
        Ok(profile)
    }
}
