//! A run in JUnit's XML, which CI services display. Each compiler on each target is a test suite,
//! and a case's time is its timer total.

use super::report::{Entry, Report};
use crate::markup::escape;

pub fn render(report: &Report) -> String {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    for entries in report.groups() {
        let target = escape(&entries[0].group());
        let failures = entries.iter().filter(|entry| !entry.passed()).count();
        xml += &format!("  <testsuite name=\"{target}\" tests=\"{}\" failures=\"{failures}\">\n", entries.len());
        xml.extend(entries.into_iter().map(test_case));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn test_case(entry: &Entry) -> String {
    let seconds = entry.outcome.timer_microseconds.unwrap_or(0) as f64 / 1e6;
    let start = format!(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{seconds:.6}\"",
        escape(&entry.group()),
        escape(&entry.name)
    );
    if entry.passed() {
        return start + "/>\n";
    }
    let (message, detail) = (entry.outcome.verdict.description(), escape(&entry.outcome.detail));
    format!("{start}>\n      <failure message=\"{message}\">{detail}</failure>\n    </testcase>\n")
}
