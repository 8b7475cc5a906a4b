//! `sysyc test`: runs suites in the contest's layout.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::selection::{Selection, this_executable};
use crate::error::Result;
use crate::files;
use crate::pipeline::OptLevel;
use crate::suite::report::{Entry, Report, to_json};
use crate::suite::{Compiler, Runner, in_parallel, junit, progress_bar};
use crate::toolchain::{Linkage, Tools};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Optimization level
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", hide_possible_values = true)]
    level: OptLevel,
    /// Test another compiler. It gets `INPUT -S -o OUTPUT -O1`, unless COMMAND places {input} and {output} itself;
    /// {target} is replaced too
    #[arg(long, value_name = "COMMAND")]
    compiler: Option<String>,
    /// Cases to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// List only the failures
    #[arg(short, long)]
    quiet: bool,
    /// Save the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Save the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Say what changed since a run that was saved with --json
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    /// More flags for the compiler
    #[arg(last = true)]
    flags: Vec<String>,
    #[command(flatten)]
    tools: Tools,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let saved = arguments.compare.as_deref().map(Report::load).transpose()?;
    let report = run_cases(arguments)?;
    if let Some(path) = &arguments.json {
        files::write(path, to_json(&report))?;
    }
    if let Some(path) = &arguments.junit {
        files::write(path, junit::render(&report))?;
    }
    let comparison = saved.map(|saved| report.comparison(&saved)).unwrap_or_default();
    arguments.tell(comparison + &report.summary())?;
    Ok(u8::from(!report.cases.iter().all(Entry::passed)))
}

fn run_cases(arguments: &Arguments) -> Result<Report> {
    let cases = arguments.selection.cases()?;
    let compiler = arguments.compiler()?;
    let targets = arguments.selection.targets().into_iter();
    let runners = targets.map(|target| Runner::new(target, &arguments.tools, Linkage::PositionIndependent));
    let runners = runners.collect::<Result<Vec<_>>>()?;
    let work: Vec<_> = runners.iter().flat_map(|runner| cases.iter().map(move |case| (runner, case))).collect();
    let jobs = arguments.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);

    let progress = progress_bar(work.len());
    let entries = in_parallel(&work, jobs, |(runner, case)| {
        progress.set_message(case.name.clone());
        let outcome = runner.run(case, &compiler, arguments.selection.limits());
        if sysyc_host::interrupted() {
            return Err(crate::Error::Reported);
        }
        let entry = Entry { name: case.name.clone(), target: runner.target(), outcome };
        progress.inc(1);
        if !(arguments.quiet && entry.passed()) {
            progress.suspend(|| arguments.tell(entry.describe()))?;
        }
        Ok(entry)
    });
    progress.finish_and_clear();
    entries.map(Report::new)
}

impl Arguments {
    fn compiler(&self) -> Result<Compiler> {
        if let Some(command) = &self.compiler {
            return Compiler::foreign(command, self.level.optimizes(), &self.flags);
        }
        let level = if self.level.optimizes() { "-O2" } else { "-O0" };
        Ok(Compiler::sysyc(&this_executable()?, &[&[level.to_owned()], &self.flags[..]].concat()))
    }

    fn tell(&self, text: String) -> Result<()> {
        files::print_beside(&[&self.json, &self.junit], text)
    }
}
