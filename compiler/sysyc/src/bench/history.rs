//! Runs of the benchmarks over time: a file with one run's JSON on each line, and a chart of it.

use std::path::Path;

use super::canvas::{COLOURS, Canvas, GAP, LINE};
use super::results::{FORMAT, VERSION};
use super::{Metric, Results, Run};
use crate::error::{Error, Result, quoted};
use crate::files;
use crate::suite::report::from_json;
use crate::table::geometric_mean;

const PLOT_LEFT: f64 = 90.0;
const PLOT_RIGHT: f64 = 770.0;
const PLOT_HEIGHT: f64 = 220.0;
const MAX_LABELS: usize = 5;

pub struct History {
    /// The lines as they were, since a later sysyc may have written more than this one reads.
    text: String,
    runs: Vec<Run>,
}

impl History {
    /// A file that does not exist yet is an empty history.
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = if path.exists() { files::with_line_feeds(&files::read_decoded(path)?) } else { Vec::new() };
        let mut history = Self { text: String::new(), runs: Vec::new() };
        for (number, line) in
            (1..).zip(String::from_utf8_lossy(&bytes).lines()).filter(|(_, line)| !line.trim().is_empty())
        {
            let unreadable = |why| Error::new(format!("line {number} of {} is not a saved run: {why}", quoted(path)));
            history.runs.push(from_json(line.as_bytes(), FORMAT, VERSION).map_err(unreadable)?);
            history.text += &format!("{line}\n");
        }
        Ok(history)
    }

    pub fn append(&mut self, run: Run, path: &Path) -> Result<()> {
        self.text += &(serde_json::to_string(&run).expect("a run has only string keys") + "\n");
        self.runs.push(run);
        files::write(path, &self.text)
    }

    /// A panel for each target of the last run, with a curve for each of its contenders.
    pub fn chart(&self) -> String {
        let mut canvas = Canvas::new();
        for last in self.runs.last().into_iter().flat_map(|run| &run.targets) {
            self.panel(&mut canvas, last);
        }
        canvas.finish()
    }

    /// For each run that has them, the contender's speed-up over the baseline of the last run, on their common cases.
    fn speed_ups(&self, last: &Results, contender: &str, metric: Metric) -> Vec<(usize, f64)> {
        let speed_up = |(index, run): (usize, &Run)| {
            let results = run.on(&last.target)?;
            let ratio = |row: &super::Row| {
                Some(metric.of(&row.results[0])? / metric.of(results.outcome(&row.name, contender)?)?)
            };
            let ratios: Vec<_> = last.cases.iter().filter_map(ratio).collect();
            (!ratios.is_empty()).then(|| (index, geometric_mean(&ratios)))
        };
        self.runs.iter().enumerate().filter_map(speed_up).collect()
    }

    fn panel(&self, canvas: &mut Canvas, last: &Results) {
        let best = last.best_metric();
        let all_have_it =
            self.runs.iter().filter_map(|run| run.on(&last.target)).all(|results| results.best_metric() == best);
        let metric = if all_have_it { best } else { Metric::Instructions };
        canvas.y += LINE;
        let title =
            format!("{}: speed-up over the latest {}, by {}", last.target, last.contenders[0].name, metric.unit());
        canvas.text(GAP, canvas.y, 15, "start", &title);
        for (contender, colour) in last.contenders.iter().zip(COLOURS.iter().cycle()) {
            canvas.y += LINE - 4.0;
            canvas.rectangle(PLOT_LEFT, canvas.y - 10.0, 10.0, 10.0, colour);
            canvas.text(PLOT_LEFT + 10.0 + GAP, canvas.y, 12, "start", &contender.name);
        }

        let curves: Vec<_> =
            last.contenders.iter().map(|contender| self.speed_ups(last, &contender.name, metric)).collect();
        let highest = curves.iter().flatten().map(|&(_, ratio)| ratio).fold(1.0, f64::max);
        let bottom = canvas.y + LINE + PLOT_HEIGHT;
        let x =
            |index: usize| PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * index as f64 / (self.runs.len().max(2) - 1) as f64;
        let y = |ratio: f64| bottom - PLOT_HEIGHT * ratio / highest;
        for ratio in (0..=4).map(|step| highest * f64::from(step) / 4.0) {
            canvas.rectangle(PLOT_LEFT, y(ratio), PLOT_RIGHT - PLOT_LEFT, 1.0, "#ddd");
            canvas.text(PLOT_LEFT - GAP, y(ratio) + 4.0, 11, "end", &format!("{ratio:.2}"));
        }
        for (index, run) in self.runs.iter().enumerate().rev().step_by(self.runs.len().div_ceil(MAX_LABELS)) {
            canvas.text(x(index), bottom + LINE, 11, "middle", run.label.as_deref().unwrap_or_default());
        }
        for (curve, colour) in curves.iter().zip(COLOURS.iter().cycle()) {
            canvas.curve(&curve.iter().map(|&(index, ratio)| (x(index), y(ratio))).collect::<Vec<_>>(), colour);
        }
        canvas.y = bottom + 2.0 * LINE;
    }
}
