//! Measures sysyc beside other compilers, or beside itself with other flags. docs/benchmarks.md has the method.
//!
//! Cases run one at a time, so that they do not disturb each other's times.

pub mod chart;
mod counter;
mod peer;
pub mod table;

pub use peer::Peer;

use std::path::Path;

use indicatif::ProgressBar;
use serde::Serialize;

use crate::error::{Error, Result, say};
use crate::suite::{Case, Compiler, Limits, Outcome, Runner, Verdict, check_run, split_words};
use crate::toolchain::{Linkage, Tools};
use crate::{Target, files};
use counter::{Counter, Instructions};

/// What to measure on each target.
pub struct Plan<'a> {
    pub cases: &'a [Case],
    pub peers: &'a [Peer],
    /// sysyc's flags besides `-O2`; one column each.
    pub variants: &'a [String],
    pub sysyc: &'a Path,
    pub tools: &'a Tools,
    pub limits: Limits,
    pub runs: u32,
}

#[derive(Serialize)]
pub struct Contender {
    pub name: String,
    pub version: String,
    pub is_peer: bool,
    #[serde(skip)]
    compiler: Compiler,
}

#[derive(Serialize)]
pub struct Measurement {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub instructions: Option<Instructions>,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    /// One for each contender, in their order.
    pub results: Vec<Measurement>,
}

/// The figures of one target. The first contender is the baseline.
#[derive(Serialize)]
pub struct Results {
    pub target: Target,
    pub native: bool,
    pub contenders: Vec<Contender>,
    pub cases: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    Instructions,
    Time,
}

impl Measurement {
    pub fn passed(&self) -> bool {
        self.outcome.verdict == Verdict::Passed
    }

    /// Never zero, so that ratios exist.
    pub fn value(&self, metric: Metric) -> Option<f64> {
        let value = match metric {
            Metric::Instructions => self.instructions.map(|counts| counts.main_thread),
            Metric::Time => self.outcome.timer_microseconds,
        };
        value.filter(|_| self.passed()).map(|value| value.max(1) as f64)
    }
}

impl Row {
    pub fn speed_up(&self, contender: usize, metric: Metric) -> Option<f64> {
        Some(self.results[0].value(metric)? / self.results[contender].value(metric)?)
    }
}

impl Results {
    pub fn has(&self, metric: Metric) -> bool {
        self.cases.iter().flat_map(|row| &row.results).any(|result| result.value(metric).is_some())
    }

    /// Peers may fail on a case; only sysyc's failures are ours.
    pub fn sysyc_passed(&self) -> bool {
        self.cases
            .iter()
            .flat_map(|row| row.results.iter().zip(&self.contenders))
            .all(|(result, who)| who.is_peer || result.passed())
    }
}

impl Plan<'_> {
    pub fn steps_per_target(&self) -> usize {
        self.cases.len() * (self.peers.len() + self.variants.len())
    }

    pub fn measure(&self, target: Target, progress: &ProgressBar) -> Result<Results> {
        let folder = files::scratch_folder()?;
        let contenders = self.contenders(target, folder.path())?;
        let runner = Runner::new(target, self.tools, Linkage::Static)?;
        let counter = Counter::new(target, self.tools).inspect_err(|error| {
            let (Error::Message(why) | Error::Internal(why)) = error else { return };
            progress.suspend(|| say(format!("warning: instructions are not counted on {target}: {why}")));
        });
        let row = |case: &Case| {
            let results = contenders.iter().map(|contender| {
                let step = format!("{target} {} {}", case.name, contender.name);
                if progress.is_hidden() {
                    say(format!("[{}/{}] {step}", progress.position() + 1, progress.length().unwrap_or_default()));
                }
                progress.set_message(step);
                let measurement = self.measure_case(case, contender, &runner, counter.as_ref().ok());
                progress.inc(1);
                measurement
            });
            Row { name: case.name.clone(), results: results.collect() }
        };
        let cases = self.cases.iter().map(row).collect();
        Ok(Results { target, native: runner.launcher.qemu.is_none(), contenders, cases })
    }

    fn contenders(&self, target: Target, folder: &Path) -> Result<Vec<Contender>> {
        let prelude = folder.join("prelude.h");
        files::write(&prelude, peer::PRELUDE)?;
        let peers = self.peers.iter().map(|peer| {
            let (compiler, version) = peer.compiler(target, self.tools, &prelude)?;
            Ok(Contender { name: peer.name(), version, is_peer: true, compiler })
        });
        let variants = self.variants.iter().map(|flags| {
            Ok(Contender {
                name: format!("sysyc {flags}").trim_end().to_owned(),
                version: format!("sysyc {}", env!("CARGO_PKG_VERSION")),
                is_peer: false,
                compiler: Compiler::sysyc(self.sysyc, &split_words(&format!("-O2 {flags}"))?),
            })
        });
        peers.chain(variants).collect()
    }

    fn measure_case(
        &self,
        case: &Case,
        contender: &Contender,
        runner: &Runner,
        counter: Option<&Counter>,
    ) -> Measurement {
        // C++ has no tensors, so a peer gets the same program in plain loops where there is one.
        let twin = case.companion("loops").filter(|_| contender.is_peer);
        let mut instructions = None;
        let outcome = Outcome::of(|folder, outcome| {
            let source = twin.as_ref().unwrap_or(&case.source);
            let assembly = runner.translate(source, &contender.compiler, folder, self.limits, outcome)?;
            if contender.is_peer {
                peer::drop_attributes(&assembly)?;
            }
            let executable = runner.link(&assembly)?;
            for _ in 0..self.runs {
                let time = check_run(case, runner.launcher.command(&executable, self.limits.stack_mib), self.limits)?;
                outcome.timer_microseconds = outcome.timer_microseconds.into_iter().chain(time).min();
            }
            if let Some(counter) = counter {
                check_run(case, counter.command(&executable, self.limits.stack_mib), self.limits)?;
                instructions = Some(counter.take_counts()?);
            }
            Ok(())
        });
        Measurement { outcome, instructions }
    }
}
