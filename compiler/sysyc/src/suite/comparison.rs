//! What changed between two runs. Speed is compared by instruction counts, which do not depend on the host's load, or
//! else by the times on a real core. Times under QEMU are never compared.

use super::Outcome;
use crate::table::{geometric_mean, grouped};

/// A figure that differs from run to run is listed from such a ratio on, unless it is too small to mean anything.
const INEXACT_COUNT: Noise = Noise { ratio: 1.02, floor: 100_000 };
const TIME: Noise = Noise { ratio: 1.1, floor: 10_000 };

struct Noise {
    ratio: f64,
    floor: u64,
}

impl Noise {
    fn hides(&self, old: u64, new: u64) -> bool {
        old.max(new) < self.floor || (old.max(new) as f64) < self.ratio * old.min(new) as f64
    }
}

/// One case in both runs.
pub struct Pair<'a> {
    pub label: String,
    pub then: &'a Outcome,
    pub now: &'a Outcome,
    /// Whether both ran on real cores.
    pub has_real_times: bool,
}

/// The old and the new figure, and how to say it if the change is real.
struct Speed {
    old: u64,
    new: u64,
    change: Option<String>,
}

impl Pair<'_> {
    pub fn is_slower(&self) -> bool {
        self.speed().is_some_and(|speed| speed.change.is_some() && speed.new > speed.old)
    }

    pub fn is_measured(&self) -> bool {
        self.speed().is_some()
    }

    fn speed(&self) -> Option<Speed> {
        if !(self.then.passed() && self.now.passed()) {
            return None;
        }
        if let Some((then, now)) = self.then.instructions.zip(self.now.instructions) {
            // A count of two threads holds the turns that each spent waiting.
            if then.main_thread != then.all_threads {
                return None;
            }
            let (old, new) = (then.main_thread, now.main_thread);
            let is_real = if then.exact && now.exact { old != new } else { !INEXACT_COUNT.hides(old, new) };
            let percent = 100.0 * (new as f64 / old.max(1) as f64 - 1.0);
            let cycles = self.then.cycles.zip(self.now.cycles);
            let cycles = cycles
                .map(|(old, new)| format!("; about {} -> {} cycles", grouped(old), grouped(new)))
                .unwrap_or_default();
            let change =
                is_real.then(|| format!("{} -> {} instructions ({percent:+.2}%){cycles}", grouped(old), grouped(new)));
            return Some(Speed { old, new, change });
        }
        let (old, new) =
            self.then.timer_microseconds.zip(self.now.timer_microseconds).filter(|_| self.has_real_times)?;
        Some(Speed {
            old,
            new,
            change: (!TIME.hides(old, new)).then(|| format!("{} -> {}", seconds(old), seconds(new))),
        })
    }
}

pub fn seconds(microseconds: u64) -> String {
    format!("{:.6} s", microseconds as f64 / 1e6)
}

pub fn describe(pairs: &[Pair]) -> String {
    let mut lines = Vec::new();
    let mut speed_ups = Vec::new();
    let mut unmeasured = 0;
    for pair in pairs {
        let Pair { label, then, now, .. } = pair;
        if then.verdict != now.verdict {
            let change = match (then.passed(), now.passed()) {
                (_, true) => "fixed",
                (true, _) => "broken",
                _ => "changed",
            };
            lines.push(format!("{change:8}{label}: {} -> {}", then.verdict.description(), now.verdict.description()));
        }
        let Some(Speed { old, new, change }) = pair.speed() else {
            unmeasured += usize::from(then.timer_microseconds.is_some() && now.timer_microseconds.is_some());
            continue;
        };
        speed_ups.push(if change.is_some() { old.max(1) as f64 / new.max(1) as f64 } else { 1.0 });
        lines
            .extend(change.map(|change| format!("{:8}{label}: {change}", if new < old { "faster" } else { "slower" })));
    }
    if lines.is_empty() && !pairs.is_empty() {
        lines.push("no change".to_owned());
    }
    if !speed_ups.is_empty() {
        lines.push(format!("speed-up {:.3} (geometric mean of {} cases)", geometric_mean(&speed_ups), speed_ups.len()));
    }
    if unmeasured > 0 {
        lines.push(format!("speed is not compared on {unmeasured} cases: one of the runs has no exact count for them"));
    }
    let lines: String = lines.iter().map(|line| format!("  {line}\n")).collect();
    format!("compared with the saved run, on {} common cases:\n{lines}", pairs.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::{Instructions, Verdict};

    #[test]
    fn only_real_changes_are_listed() {
        let counted = |count, exact| Outcome {
            instructions: Some(Instructions { main_thread: count, all_threads: count, exact }),
            ..Outcome::default()
        };
        let timed = |time| Outcome { timer_microseconds: Some(time), ..Outcome::default() };
        let runs = [
            ("exact", counted(4000, true), counted(1000, true), false),
            ("threads", counted(1_000_000, false), counted(1_010_000, false), false),
            ("emulated", timed(80_000), timed(10_000), false),
            ("board", timed(80_000), timed(20_000), true),
            ("noise", timed(20), timed(40), true),
            ("mended", Outcome { verdict: Verdict::Crash, ..Outcome::default() }, Outcome::default(), false),
        ];
        let pairs = runs.each_ref().map(|(label, then, now, real)| Pair {
            label: (*label).to_owned(),
            then,
            now,
            has_real_times: *real,
        });
        let lines = [
            "compared with the saved run, on 6 common cases:",
            "  faster  exact: 4,000 -> 1,000 instructions (-75.00%)",
            "  faster  board: 0.080000 s -> 0.020000 s",
            "  fixed   mended: crash -> passed",
            "  speed-up 2.000 (geometric mean of 4 cases)",
            "  speed is not compared on 1 cases: one of the runs has no exact count for them",
        ];
        assert_eq!(describe(&pairs).lines().collect::<Vec<_>>(), lines);
    }
}
