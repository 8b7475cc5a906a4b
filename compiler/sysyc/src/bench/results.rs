//! The figures of one run of the benchmarks, as they are saved.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::suite::comparison::Pair;
use crate::suite::report::load_json;
use crate::suite::{Case, Outcome};

pub(super) const FORMAT: &str = "sysyc-bench";
pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Run {
    format: String,
    version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub targets: Vec<Results>,
}

/// The figures of one target. The first contender is the baseline.
#[derive(Serialize, Deserialize)]
pub struct Results {
    pub target: String,
    pub native: bool,
    pub contenders: Vec<Contender>,
    pub cases: Vec<Row>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Contender {
    pub name: String,
    pub version: String,
    pub is_peer: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    /// One for each contender, in their order.
    pub results: Vec<Outcome>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    Cycles,
    Instructions,
    Time,
}

impl Metric {
    /// Never zero, so that ratios exist.
    pub fn of(self, outcome: &Outcome) -> Option<f64> {
        let value = match self {
            Self::Cycles => outcome.cycles,
            Self::Instructions => outcome.instructions.map(|counts| counts.main_thread),
            Self::Time => outcome.timer_microseconds,
        };
        value.filter(|_| outcome.passed()).map(|value| value.max(1) as f64)
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Cycles => "estimated cycles",
            Self::Instructions => "executed instructions",
            Self::Time => "time",
        }
    }
}

impl Row {
    pub fn speed_up(&self, contender: usize, metric: Metric) -> Option<f64> {
        Some(metric.of(&self.results[0])? / metric.of(&self.results[contender])?)
    }
}

impl Results {
    pub fn has(&self, metric: Metric) -> bool {
        self.cases.iter().flat_map(|row| &row.results).any(|outcome| metric.of(outcome).is_some())
    }

    /// The nearest to the time on a real core.
    pub fn best_metric(&self) -> Metric {
        let real_time = self.native.then_some(Metric::Time);
        let mut choices = real_time.into_iter().chain([Metric::Cycles, Metric::Instructions]);
        choices.find(|&metric| self.has(metric)).unwrap_or(Metric::Time)
    }

    /// Each outcome, with its case's name and its contender.
    pub fn outcomes(&self) -> impl Iterator<Item = (&str, &Contender, &Outcome)> {
        self.cases.iter().flat_map(|row| {
            self.contenders.iter().zip(&row.results).map(|(contender, outcome)| (&*row.name, contender, outcome))
        })
    }

    pub fn outcome(&self, case: &str, contender: &str) -> Option<&Outcome> {
        let column = self.contenders.iter().position(|known| known.name == contender)?;
        self.cases.iter().find(|row| row.name == case)?.results.get(column)
    }

    /// Puts the columns of `other`, which has the same cases in the same order, before these.
    pub fn put_first(&mut self, other: Results) {
        self.contenders.splice(..0, other.contenders);
        for (row, first) in self.cases.iter_mut().zip(other.cases) {
            row.results.splice(..0, first.results);
        }
    }
}

impl Run {
    pub fn new(targets: Vec<Results>) -> Self {
        Self { format: FORMAT.to_owned(), version: VERSION, label: None, targets }
    }

    pub fn load(path: &Path) -> Result<Self> {
        load_json(path, FORMAT, VERSION)
    }

    pub fn on(&self, target: &str) -> Option<&Results> {
        self.targets.iter().find(|results| results.target == target)
    }

    /// The peers' columns for these cases, or else the target or case that has none.
    pub fn peers(&self, target: &str, cases: &[Case]) -> std::result::Result<Results, String> {
        let has_peers = |results: &&Results| results.contenders.iter().any(|contender| contender.is_peer);
        let saved = self.on(target).filter(has_peers).ok_or(target)?;
        let contenders: Vec<_> = saved.contenders.iter().filter(|contender| contender.is_peer).cloned().collect();
        let mut rows = Vec::new();
        for Case { name, .. } in cases {
            let results: Option<_> = contenders.iter().map(|peer| saved.outcome(name, &peer.name).cloned()).collect();
            rows.push(Row { name: name.clone(), results: results.ok_or_else(|| format!("{name} on {target}"))? });
        }
        Ok(Results { target: target.to_owned(), native: saved.native, contenders, cases: rows })
    }

    /// A peer may fail on a case; that is no fault of the compilers under test.
    pub fn passed(&self) -> bool {
        let mut outcomes = self.targets.iter().flat_map(Results::outcomes);
        outcomes.all(|(_, contender, outcome)| contender.is_peer || outcome.passed())
    }

    /// Each outcome beside the one of the same target, case and contender in `saved`, and those that it lacks.
    pub fn beside<'a>(&'a self, saved: &'a Self) -> (Vec<Pair<'a>>, Vec<String>) {
        let (mut pairs, mut new) = (Vec::new(), Vec::new());
        for results in &self.targets {
            let old = saved.on(&results.target);
            let has_real_times = results.native && old.is_some_and(|old| old.native);
            for (case, contender, now) in results.outcomes() {
                let label = format!("{} [{}] {case}", results.target, contender.name);
                match old.and_then(|old| old.outcome(case, &contender.name)) {
                    Some(then) => pairs.push(Pair { label, then, now, has_real_times }),
                    None => new.push(label),
                }
            }
        }
        (pairs, new)
    }
}
