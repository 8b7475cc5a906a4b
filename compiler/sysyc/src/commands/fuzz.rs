//! `sysyc fuzz`: tests a compiler on generated programs, and shrinks those that it fails on.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::Args;
use sysyc_fuzz::case::Case;
use sysyc_fuzz::dialect::{Dialect, Feature};

use super::selection::jobs_or_cores;
use super::subject;
use crate::error::{Error, Result};
use crate::files;
use crate::reduction::{Subject, line_count, save, symptom};
use crate::suite::{Failure, Verdict, in_parallel, progress_bar};

/// Seeds are handed out this many at a time, so that any count fits in memory.
const ROUND: u64 = 1000;

#[derive(Args)]
pub struct Arguments {
    /// How many programs to test
    #[arg(short = 'n', long, default_value_t = 200)]
    count: u64,
    /// The seed of the first program; the next programs take the next seeds
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Generate no program that uses one of these
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    without: Vec<Feature>,
    /// Also use names that libc or the assembler knows, such as `exit` and `x0`
    #[arg(long)]
    awkward_names: bool,
    /// Where failing programs are saved
    #[arg(short, long, value_name = "DIR", default_value = "fuzz-failures", alias = "keep")]
    output: PathBuf,
    /// Stop once this many programs have failed
    #[arg(long, value_name = "N", default_value = "10")]
    max_failures: NonZeroUsize,
    /// Shrink the shortest program of each kind of failure, for up to this many kinds
    #[arg(long, value_name = "N", default_value_t = 3)]
    shrink: usize,
    /// Programs to test at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    subject: subject::Arguments,
}

struct Find<'a> {
    seed: u64,
    program: Case,
    subject: &'a Subject,
    failure: Failure,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    let subjects = arguments.subject.subjects()?;
    let (passed, mut finds) = search(arguments, &subjects)?;
    let failed = finds.len();
    finds.sort_by_cached_key(|find| line_count(&find.program));
    let mut symptoms = Vec::new();
    for find in finds {
        let symptom = symptom(&find.failure);
        if symptoms.len() < arguments.shrink && !symptoms.contains(&symptom) && !sysyc_host::interrupted() {
            symptoms.push(symptom);
            shrink(arguments, find)?;
        }
    }
    let note = if sysyc_host::interrupted() { "interrupted: " } else { "" };
    files::print(format!("{note}{passed} passed, {failed} failed\n"))?;
    Ok(u8::from(failed > 0))
}

/// Gives the number of programs that passed, and those that did not.
fn search<'a>(arguments: &Arguments, subjects: &'a [Subject]) -> Result<(usize, Vec<Find<'a>>)> {
    let dialect = Dialect::new(&arguments.without, arguments.awkward_names);
    let progress = progress_bar(arguments.count as usize);
    let (passed, failed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let is_over = || failed.load(Ordering::Relaxed) >= arguments.max_failures.get() || sysyc_host::interrupted();
    let try_seed = |&seed: &u64| {
        if is_over() {
            return Ok(None);
        }
        let program = dialect.generate(seed).map_err(Error::new)?;
        progress.inc(1);
        for subject in subjects {
            let Some(failure) = subject.failure(&program, None)? else { continue };
            failed.fetch_add(1, Ordering::Relaxed);
            let path = arguments.output.join(format!("seed-{seed}.sy"));
            files::create_folder(&arguments.output)?;
            save(&program, &path)?;
            let line = format!(
                "FAIL  {} {}: {}\n",
                subject.runner.machine.name,
                path.display(),
                failure.verdict.description()
            );
            progress.suspend(|| files::print(line))?;
            return Ok(Some(Find { seed, program, subject, failure }));
        }
        passed.fetch_add(1, Ordering::Relaxed);
        Ok(None)
    };
    let mut finds = Vec::new();
    for first in (0..arguments.count).step_by(ROUND as usize).take_while(|_| !is_over()) {
        let indices = first..arguments.count.min(first.saturating_add(ROUND));
        let seeds: Vec<_> = indices.map(|index| arguments.seed.wrapping_add(index)).collect();
        let round = in_parallel(&seeds, jobs_or_cores(arguments.jobs), try_seed);
        finds.extend(round.inspect_err(|_| progress.finish_and_clear())?.into_iter().flatten());
    }
    progress.finish_and_clear();
    Ok((passed.into_inner(), finds))
}

fn shrink(arguments: &Arguments, find: Find) -> Result<()> {
    let Find { seed, program, subject, failure } = find;
    let (mut small, failure) = subject.shrink(program, failure, arguments.subject.shrink_seconds);
    let path = arguments.output.join(format!("seed-{seed}-small.sy"));
    save(&small, &path)?;
    let mut text =
        format!("shrunk to {} lines: {}: {}\n", line_count(&small), path.display(), failure.verdict.description());
    text += &arguments.subject.describe(subject, &path, &failure);
    let features: Vec<_> = Feature::of(&mut small.program).into_iter().map(Feature::name).collect();
    if failure.verdict == Verdict::CompileError && !features.is_empty() {
        text += &format!("      if one of its features is not written yet: --without {}\n", features.join(","));
    }
    files::print(text)
}
