//! `sysyc test`: runs suites in the contest's layout, with one compiler or with many.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use tempfile::TempDir;

use super::selection::{Allowance, Machines, Selection, jobs_or_cores, repeated_flags};
use crate::error::{Error, Result, say};
use crate::files;
use crate::pipeline::OptLevel;
use crate::suite::report::{Entry, Report, to_json};
use crate::suite::{Case, Compiler, Failure, Named, Outcome, Rules, Runner, Verdict};
use crate::suite::{grades, in_parallel, junit, keep, progress_bar};
use crate::toolchain::{Linkage, Tools};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    machines: Machines,
    #[command(flatten)]
    allowance: Allowance,
    /// Optimization level
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", hide_possible_values = true)]
    level: OptLevel,
    /// Test another compiler. It gets `INPUT -S -o OUTPUT -O1`, unless COMMAND places {input} and {output} itself;
    /// {target} is replaced too. Repeat it, as NAME=COMMAND, to grade several
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    compiler: Vec<String>,
    /// Also check the calling convention, and what else a board is stricter about than QEMU
    #[arg(long)]
    check_abi: bool,
    /// Write each missing .out file from what the program does
    #[arg(long)]
    bless: bool,
    /// Keep each failure's files in this folder, with a script that runs it again
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Cases to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// List only the failures
    #[arg(short, long)]
    quiet: bool,
    /// Save the results as JSON, with instruction counts
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Save the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Save the results as CSV: a row for each compiler, and a column for each case
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Say what changed since a run that was saved with --json
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    /// Do not run each program again to count its instructions, as --json and --compare do
    #[arg(long)]
    no_counts: bool,
    /// More flags for the compiler
    #[arg(last = true)]
    flags: Vec<String>,
    #[command(flatten)]
    tools: Tools,
}

/// A compiler under test. Among several, one that is missing fails its cases, and does not hold up the others.
struct Submission {
    /// `None` is sysyc.
    named: Option<Named>,
    compiler: Result<Compiler>,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let saved = arguments.compare.as_deref().map(Report::load).transpose()?;
    files::check_writable(&[&arguments.json, &arguments.junit, &arguments.csv])?;
    let (mut report, planned) = run_cases(arguments)?;
    let comparison = saved.map(|saved| report.comparison(&saved)).unwrap_or_default();
    let summary = if arguments.compiler.len() > 1 { format!("\n{}", grades::table(&report)) } else { report.summary() };
    if sysyc_host::interrupted() {
        // Saving a part would overwrite an earlier whole.
        let note = format!("interrupted after {} of {planned} cases\n", report.cases.len());
        return arguments.tell(note + &comparison + &summary + &report.totals()).map(|()| 1);
    }
    if let Some(path) = &arguments.json {
        files::write(path, to_json(&report))?;
    }
    if let Some(path) = &arguments.junit {
        files::write(path, junit::render(&report))?;
    }
    if let Some(path) = &arguments.csv {
        if let [only] = &arguments.compiler[..] {
            let name = Named::new(only).name;
            report.cases.iter_mut().for_each(|entry| entry.compiler = Some(name.clone()));
        }
        files::write(path, grades::csv(&report))?;
    }
    arguments.tell(comparison + &summary + &report.totals())?;
    Ok(u8::from(!report.cases.iter().all(Entry::passed)))
}

/// Also gives the number of runs that there were to be.
fn run_cases(arguments: &Arguments) -> Result<(Report, usize)> {
    let machines = arguments.machines.all(&arguments.tools)?;
    let mut cases = arguments.selection.cases()?;
    if let Some(kept) = arguments.keep.as_ref().and_then(|folder| folder.canonicalize().ok()) {
        // Earlier failures are not more cases, unless they are what was asked for.
        if !cases.iter().all(|case| case.source.starts_with(&kept)) {
            cases.retain(|case| !(case.source.starts_with(&kept) && case.source.with_file_name("rerun.sh").exists()));
        }
    }
    let submissions = arguments.submissions()?;
    let mut runners = Vec::new();
    for machine in machines {
        runners
            .push(Runner::new(machine, &arguments.tools, Linkage::PositionIndependent)?.with_rules(arguments.rules())?);
    }
    let planned = submissions.len() * runners.len() * cases.len();
    let progress = progress_bar(planned);
    let mut tried = Vec::new();
    // One machine at a time, so that the second is held to what the first has blessed.
    let rounds = submissions.iter().flat_map(|submission| runners.iter().map(move |runner| (submission, runner)));
    for (submission, runner) in rounds {
        let round = in_parallel(&cases, jobs_or_cores(arguments.jobs), |case| {
            progress.set_message(case.name.clone());
            let scratch = files::scratch_folder()?;
            let (entry, text) = arguments.run_case(submission, runner, case, scratch.path())?;
            progress.inc(1);
            if !(arguments.quiet && entry.passed() && entry.outcome.detail.is_empty()) {
                progress.suspend(|| arguments.tell(text))?;
            }
            let is_counted =
                arguments.counts() && entry.passed() && runner.inspector.is_ok() && case.companion("out").is_some();
            Ok((entry, is_counted.then(|| ToCount { runner, case: case.clone(), scratch })))
        });
        tried.extend(round.inspect_err(|_| progress.finish_and_clear())?);
    }
    progress.finish_and_clear();
    let (mut entries, to_count): (Vec<_>, Vec<_>) = tried.into_iter().unzip();
    count(arguments, &mut entries, &to_count)?;
    Ok((Report::new(entries), planned))
}

/// A case that passed, and the folder with its assembly.
struct ToCount<'a> {
    runner: &'a Runner,
    case: Case,
    scratch: TempDir,
}

fn count(arguments: &Arguments, entries: &mut [Entry], to_count: &[Option<ToCount>]) -> Result<()> {
    let progress = progress_bar(to_count.iter().flatten().count()).with_message("counting instructions");
    let indexed: Vec<_> = to_count.iter().enumerate().filter_map(|(index, job)| Some((index, job.as_ref()?))).collect();
    let counts = in_parallel(&indexed, jobs_or_cores(arguments.jobs), |&(index, job)| {
        progress.inc(1);
        Ok((index, job.runner.count_in(job.scratch.path(), &job.case, arguments.allowance.limits())))
    });
    progress.finish_and_clear();
    for (index, count) in counts?.into_iter().filter(|_| !sysyc_host::interrupted()) {
        let entry = &mut entries[index];
        match count {
            Ok(instructions) => entry.outcome.instructions = Some(instructions),
            Err(why) => say(format!("warning: {} {} is not counted: {}", entry.group(), entry.name, why.detail)),
        }
    }
    Ok(())
}

impl Arguments {
    fn rules(&self) -> Rules {
        Rules { exit_code: self.selection.exit_code_line(), check_abi: self.check_abi, bless: self.bless }
    }

    fn counts(&self) -> bool {
        (self.json.is_some() || self.compare.is_some()) && !self.no_counts
    }

    fn submissions(&self) -> Result<Vec<Submission>> {
        let optimize = self.level.optimizes();
        let foreign = |named: Named| Submission {
            compiler: Compiler::foreign(&named.command, optimize, &self.flags),
            named: Some(named),
        };
        let mut all: Vec<_> = Named::all(&self.compiler)?.into_iter().map(foreign).collect();
        match &all[..] {
            [] => all.push(Submission { named: None, compiler: Ok(Compiler::own(optimize, &self.flags)?) }),
            [Submission { compiler: Err(error), .. }] => return Err(error.clone()),
            [_, _, ..] if self.bless => {
                return Err(Error::Usage("--bless takes one compiler, which you trust".to_owned()));
            }
            _ => {}
        }
        Ok(all)
    }

    /// Also gives what to say of it.
    fn run_case(
        &self,
        submission: &Submission,
        runner: &Runner,
        case: &Case,
        scratch: &Path,
    ) -> Result<(Entry, String)> {
        let mut outcome = Outcome::default();
        let steps = match &submission.compiler {
            Ok(compiler) => runner.run_in(scratch, case, compiler, self.allowance.limits(), &mut outcome),
            Err(error) => Err(Failure::new(Verdict::CompileError, error.text())),
        };
        outcome.record(steps);
        if sysyc_host::interrupted() {
            return Err(Error::Reported);
        }
        let compiler = submission.named.as_ref().filter(|_| self.compiler.len() > 1).map(|named| named.name.clone());
        let (name, target) = (case.name.clone(), runner.machine.name.clone());
        let entry = Entry { name, target, compiler, native: runner.launcher.is_real(), outcome };
        let mut text = entry.describe();
        if let Some(root) = self.keep.as_ref().filter(|_| !entry.passed()) {
            let compiler = entry.compiler.as_deref().unwrap_or_default().replace('/', "_");
            let folder = keep::folder_for(root, &[&compiler, &entry.target, &entry.name]);
            let command = keep::keep(&folder, case, scratch, &text, &self.repeated(submission, runner))?;
            text += &format!("      to run it again: {command}\n");
        }
        Ok((entry, text))
    }

    fn repeated(&self, submission: &Submission, runner: &Runner) -> Vec<String> {
        let mut flags = repeated_flags(&runner.machine, &self.tools, self.allowance.limits());
        flags.extend(submission.named.as_ref().map(|named| format!("--compiler={}", named.command)));
        flags.extend((!self.level.optimizes()).then(|| "-O0".to_owned()));
        flags.extend(self.check_abi.then(|| "--check-abi".to_owned()));
        flags.extend(self.selection.exit_code_line().flag().map(String::from));
        if !self.flags.is_empty() {
            flags.push("--".to_owned());
            flags.extend_from_slice(&self.flags);
        }
        flags
    }

    fn tell(&self, text: String) -> Result<()> {
        files::print_beside(&[&self.json, &self.junit, &self.csv], text)
    }
}
