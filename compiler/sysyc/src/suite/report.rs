//! The results of a run: as lines for a person, as JSON to keep, and against a run that was kept.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Outcome, Verdict};
use crate::error::{Error, Result, quoted};
use crate::{Target, files};

const FORMAT: &str = "sysyc-test";
const VERSION: u32 = 1;
/// A change of time is listed from this ratio on, unless both times are too short to mean anything.
const NOTABLE_RATIO: f64 = 1.1;
const NOTABLE_MICROSECONDS: u64 = 10_000;

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub target: Target,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Entry {
    pub fn passed(&self) -> bool {
        self.outcome.verdict == Verdict::Passed
    }

    /// One line, and under a failure its indented detail.
    pub fn describe(&self) -> String {
        let Self { name, target, outcome } = self;
        if self.passed() {
            let time = outcome.timer_microseconds.map(|time| format!("  {}", seconds(time))).unwrap_or_default();
            return format!("ok    {target} {name}{time}\n");
        }
        let detail: String = outcome.detail.lines().map(|line| format!("      {line}\n")).collect();
        format!("FAIL  {target} {name}: {}\n{detail}", outcome.verdict.description())
    }
}

fn seconds(microseconds: u64) -> String {
    format!("{:.6} s", microseconds as f64 / 1e6)
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// Indented JSON with a last newline.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("reports have only string keys") + "\n"
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    format: String,
    version: u32,
    pub cases: Vec<Entry>,
}

impl Report {
    pub fn new(cases: Vec<Entry>) -> Self {
        Self { format: FORMAT.to_owned(), version: VERSION, cases }
    }

    pub fn load(path: &Path) -> Result<Self> {
        let refuse = |why: String| Error::new(format!("{} is not a saved run: {why}", quoted(path)));
        let json: serde_json::Value = serde_json::from_slice(&files::read(path)?).map_err(|e| refuse(e.to_string()))?;
        if json["format"] != FORMAT || json["version"] != VERSION {
            return Err(refuse(format!("this sysyc reads format {FORMAT}, version {VERSION}")));
        }
        serde_json::from_value(json).map_err(|error| refuse(error.to_string()))
    }

    pub fn by_target(&self) -> BTreeMap<Target, Vec<&Entry>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for entry in &self.cases {
            groups.entry(entry.target).or_default().push(entry);
        }
        groups
    }

    pub fn summary(&self) -> String {
        let mut text = String::new();
        for (target, entries) in self.by_target() {
            let mut counts = BTreeMap::<_, usize>::new();
            for entry in &entries {
                *counts.entry(entry.outcome.verdict).or_default() += 1;
            }
            text += &format!("{target}: {} of {} passed", counts.remove(&Verdict::Passed).unwrap_or(0), entries.len());
            for (verdict, count) in counts {
                text += &format!(", {count} {}", verdict.description());
            }
            if let Some(total) =
                entries.iter().filter_map(|entry| entry.outcome.timer_microseconds).reduce(|a, b| a + b)
            {
                text += &format!("; timers total {}", seconds(total));
            }
            text += "\n";
        }
        let passed = self.cases.iter().filter(|entry| entry.passed()).count();
        text + &format!("{passed} passed, {} failed\n", self.cases.len() - passed)
    }

    /// What changed since `saved`, among the cases that both runs have.
    pub fn comparison(&self, saved: &Self) -> String {
        let saved: BTreeMap<_, _> = saved.cases.iter().map(|entry| ((entry.target, &entry.name), entry)).collect();
        let pairs: Vec<_> =
            self.cases.iter().filter_map(|now| Some((*saved.get(&(now.target, &now.name))?, now))).collect();
        let mut text = format!("compared with the saved run, on {} common cases:\n", pairs.len());
        let mut speed_ups = Vec::new();
        for (then, now) in pairs {
            let label = format!("{} {}", now.target, now.name);
            let (was, is) = (then.outcome.verdict, now.outcome.verdict);
            if was != is {
                let change = if now.passed() {
                    "fixed"
                } else if then.passed() {
                    "broken"
                } else {
                    "changed"
                };
                text += &format!("  {change:8}{label}: {} -> {}\n", was.description(), is.description());
            }
            let Some((old, new)) = then.outcome.timer_microseconds.zip(now.outcome.timer_microseconds) else {
                continue;
            };
            let speed_up = old.max(1) as f64 / new.max(1) as f64;
            speed_ups.push(speed_up);
            if old.max(new) >= NOTABLE_MICROSECONDS && speed_up.max(speed_up.recip()) >= NOTABLE_RATIO {
                let change = if speed_up > 1.0 { "faster" } else { "slower" };
                text += &format!("  {change:8}{label}: {} -> {}\n", seconds(old), seconds(new));
            }
        }
        if !speed_ups.is_empty() {
            let mean = geometric_mean(&speed_ups);
            text += &format!("  speed-up {mean:.3} (geometric mean of {} timed cases)\n", speed_ups.len());
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(cases: &[(&str, Verdict, Option<u64>)]) -> Report {
        let entry = |&(name, verdict, timer_microseconds): &(&str, _, _)| Entry {
            name: name.to_owned(),
            target: Target::Riscv64,
            outcome: Outcome { verdict, timer_microseconds, ..Outcome::default() },
        };
        Report::new(cases.iter().map(entry).collect())
    }

    #[test]
    fn a_comparison_lists_real_changes_only() {
        use Verdict::{Crash, Passed};
        let then = report(&[
            ("a", Passed, Some(80_000)),
            ("b", Crash, None),
            ("noise", Passed, Some(20)),
            ("gone", Crash, None),
        ]);
        let now = report(&[("a", Passed, Some(10_000)), ("b", Passed, None), ("noise", Passed, Some(40))]);
        let lines = [
            "compared with the saved run, on 3 common cases:",
            "  faster  riscv64 a: 0.080000 s -> 0.010000 s",
            "  fixed   riscv64 b: crash -> passed",
            "  speed-up 2.000 (geometric mean of 2 timed cases)",
        ];
        assert_eq!(now.comparison(&then).lines().collect::<Vec<_>>(), lines);
    }
}
