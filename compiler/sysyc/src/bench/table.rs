//! Benchmark results as Markdown tables.

use super::{Metric, Results};
use crate::suite::Outcome;
use crate::table::{geometric_mean, markdown};

type Cells = Vec<String>;

pub fn render(results: &Results) -> String {
    let mut text = format!("### {}\n\n", results.target);
    let mut versions: Vec<_> = results.contenders.iter().map(|contender| contender.version.as_str()).collect();
    versions.dedup();
    text += &format!("Compilers: {}.\n\n", versions.join("; "));
    if results.has(Metric::Cycles) {
        text += &run_table(results, Metric::Cycles, "estimated cycles (millions)", 1e6);
    }
    if results.has(Metric::Instructions) {
        text += &run_table(results, Metric::Instructions, "instructions (millions)", 1e6);
    }
    if results.has(Metric::Time) {
        let title = if results.native { "time (ms)" } else { "time under QEMU (ms)" };
        text += &run_table(results, Metric::Time, title, 1e3);
    }
    text + &compile_table(results) + &failures(results)
}

/// The name without the suite's folder.
pub fn short_name(name: &str) -> &str {
    name.split_once('/').map_or(name, |(_, rest)| rest)
}

fn row(results: &Results, title: &str, cell: impl Fn(usize) -> Option<String>) -> Cells {
    let cells = (0..results.contenders.len()).map(|column| cell(column).unwrap_or_else(|| "-".to_owned()));
    [title.to_owned()].into_iter().chain(cells).collect()
}

fn header(results: &Results, title: &str) -> Cells {
    row(results, title, |column| Some(results.contenders[column].name.clone()))
}

fn run_table(results: &Results, metric: Metric, title: &str, unit: f64) -> String {
    let mut rows = vec![header(results, title)];
    for case in &results.cases {
        let cell = |column: usize| metric.of(&case.results[column]).map(|value| format!("{:.3}", value / unit));
        rows.push(row(results, short_name(&case.name), cell));
    }
    let speed_ups = |column| {
        let mut ratios: Vec<_> = results.cases.iter().filter_map(|case| case.speed_up(column, metric)).collect();
        ratios.sort_by(f64::total_cmp);
        Some(ratios).filter(|ratios| !ratios.is_empty())
    };
    let mut summarize = |statistic: &str, of: fn(&[f64]) -> f64| {
        let title = format!("**speed-up over {}, {statistic}**", results.contenders[0].name);
        rows.push(row(results, &title, |column| speed_ups(column).map(|ratios| format!("{:.2}", of(&ratios)))));
    };
    if results.contenders.len() > 1 {
        summarize("geometric mean", geometric_mean);
        summarize("median", |sorted| (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0);
        summarize("worst", |sorted| sorted[0]);
    }
    markdown(&rows)
}

fn compile_table(results: &Results) -> String {
    let figure = |title, of: fn(&Outcome) -> f64, combine: fn(f64, f64) -> f64| {
        row(results, title, |column| {
            let passed = results.cases.iter().map(|case| &case.results[column]).filter(|result| result.passed());
            passed.map(of).reduce(combine).map(|value| format!("{value:.2}"))
        })
    };
    markdown(&[
        header(results, "compiling"),
        figure("all cases (s)", |result| result.compile_seconds, |a, b| a + b),
        figure("slowest case (s)", |result| result.compile_seconds, f64::max),
        figure("peak memory (MiB)", |result| result.compile_peak_bytes as f64 / f64::from(1 << 20), f64::max),
    ])
}

fn failures(results: &Results) -> String {
    let mut text = String::new();
    for case in &results.cases {
        for (result, contender) in
            case.results.iter().zip(&results.contenders).filter(|(result, _)| !result.detail.is_empty())
        {
            let (verdict, detail) = (result.verdict.description(), result.detail.lines().next());
            text += &format!("- {} on {}: {verdict} ({})\n", contender.name, case.name, detail.unwrap_or_default());
        }
    }
    if text.is_empty() { text } else { format!("Left out of the figures:\n\n{text}\n") }
}
