//! Measures compilers beside each other. docs/benchmarks.md has the method.

mod canvas;
pub mod chart;
mod entrant;
mod history;
mod peer;
mod results;
pub mod table;

pub use entrant::Entrant;
pub use history::History;
pub use peer::Peer;
pub use results::{Contender, Metric, Results, Row, Run};

use std::path::PathBuf;

use indicatif::ProgressBar;
use tempfile::TempDir;

use crate::error::{Error, Result, say};
use crate::files;
use crate::suite::{Built, Case, Expected, Instructions, Limits, Outcome, Runner, Step, in_parallel, timer_total};

/// What to measure on one machine.
pub struct Plan<'a> {
    pub cases: &'a [Case],
    pub entrants: Vec<Entrant>,
    pub runner: Runner,
    pub limits: Limits,
    /// How often each program is timed.
    pub runs: u32,
    pub cycles: bool,
    pub jobs: usize,
}

/// What one entrant made of one case.
pub struct Compiled {
    outcome: Outcome,
    assembly: Step<PathBuf>,
    _folder: TempDir,
}

impl Plan<'_> {
    /// Gives a row for each case. All compiling comes before any measuring, which takes memory: Linux starts a child's
    /// peak from its parent's.
    pub fn compile(&self, progress: &ProgressBar) -> Result<Vec<Vec<Compiled>>> {
        in_parallel(self.cases, self.jobs, |case| {
            let compile = |entrant: &Entrant| {
                progress.set_message(format!("compiling {} with {}", case.name, entrant.contender.name));
                let (folder, mut outcome) = (files::scratch_folder()?, Outcome::default());
                let assembly = entrant.translate(&self.runner, &case.source, folder.path(), self.limits, &mut outcome);
                Ok(Compiled { outcome, assembly, _folder: folder })
            };
            self.entrants.iter().map(compile).collect()
        })
    }

    /// After an interrupt, it gives the cases so far.
    pub fn measure(&self, compiled: &[Vec<Compiled>], progress: &ProgressBar) -> Result<Results> {
        let target = self.runner.machine.name.clone();
        if let Err(error) = &self.runner.inspector {
            progress.suspend(|| say(format!("warning: instructions are not counted on {target}: {}", error.text())));
        }
        let rows: Vec<_> = self.cases.iter().zip(compiled).collect();
        let cases = in_parallel(&rows, self.jobs, |&(case, row)| {
            let (mut results, mut codes) = (Vec::<Outcome>::new(), Vec::new());
            for (entrant, compiled) in self.entrants.iter().zip(row) {
                let step = format!("{target} {} {}", case.name, entrant.contender.name);
                progress.inc(1);
                if progress.is_hidden() {
                    say(format!("[{}/{}] {step}", progress.position(), progress.length().unwrap_or_default()));
                }
                progress.set_message(step);
                let mut outcome = compiled.outcome.clone();
                let code = compiled.assembly.as_ref().ok().and_then(|assembly| files::read(assembly).ok());
                let twin = codes.iter().position(|known| code.is_some() && *known == code).filter(|_| self.runs == 0);
                codes.push(code);
                if let Some(twin) = twin {
                    // The same code gives the same figures.
                    let Outcome { compile_seconds, compile_peak_bytes, .. } = outcome;
                    results.push(Outcome { compile_seconds, compile_peak_bytes, ..results[twin].clone() });
                    continue;
                }
                let steps =
                    compiled.assembly.clone().and_then(|assembly| self.measure_case(case, assembly, &mut outcome));
                if sysyc_host::interrupted() {
                    return Err(Error::Reported);
                }
                outcome.record(steps);
                results.push(outcome);
            }
            Ok(Row { name: case.name.clone(), results })
        })?;
        let contenders = self.entrants.iter().map(|entrant| entrant.contender.clone()).collect();
        Ok(Results { target, native: self.runner.launcher.is_real(), contenders, cases })
    }

    fn measure_case(&self, case: &Case, assembly: PathBuf, outcome: &mut Outcome) -> Step<()> {
        let runner = &self.runner;
        let expected = Expected::read(case, runner.rules.exit_code)?;
        let built = Built::new(assembly, case.companion("in").as_deref(), self.limits)?;
        let time = |runs: u32| {
            runner.link(&built)?;
            let mut best = None;
            for _ in 0..runs {
                let ran = runner.execute(&built)?;
                runner.judge(&built, &ran, &expected)?;
                best = best.into_iter().chain(timer_total(&ran.stderr)).min();
            }
            Step::Ok(best)
        };
        if self.runs > 0 || runner.inspector.is_err() {
            outcome.timer_microseconds = time(self.runs.max(1))?;
        }
        if runner.inspector.is_ok() {
            match runner.count(&built, Some(&expected)) {
                Ok(mut profile) => {
                    outcome.instructions = Some(Instructions::of(&profile));
                    match self.cycles.then(|| runner.estimate(&built, &mut profile)) {
                        Some(Ok(())) => outcome.cycles = Some(profile.total().cycles as u64),
                        Some(Err(failure)) => outcome.detail = format!("no cycles: {}", failure.detail),
                        None => {}
                    }
                }
                Err(failure) => {
                    // A plain run says best what is wrong, if anything is.
                    time(u32::from(self.runs == 0))?;
                    outcome.detail = format!("not counted: {}", failure.detail);
                }
            }
        }
        // The folder stays until all cases are done, and these may be large.
        built.input.iter().chain([&built.executable]).for_each(|file| drop(std::fs::remove_file(file)));
        Ok(())
    }
}
