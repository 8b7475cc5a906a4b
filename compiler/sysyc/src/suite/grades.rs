//! The results of several compilers side by side: a table for a person, and CSV for a spreadsheet.

use std::collections::{BTreeMap, BTreeSet};

use super::Verdict;
use super::report::{Entry, Report};
use crate::table;

/// One compiler on one machine.
struct Row<'a> {
    compiler: &'a str,
    target: &'a str,
    entries: Vec<&'a Entry>,
}

impl Row<'_> {
    fn count(&self, verdict: Verdict) -> usize {
        self.entries.iter().filter(|entry| entry.outcome.verdict == verdict).count()
    }

    fn start(&self) -> Vec<String> {
        let (passed, all) = (self.count(Verdict::Passed), self.entries.len());
        vec![self.compiler.to_owned(), self.target.to_owned(), passed.to_string(), all.to_string()]
    }
}

const FIRST_COLUMNS: [&str; 4] = ["compiler", "target", "passed", "cases"];

fn rows(report: &Report) -> Vec<Row<'_>> {
    let groups = report.groups().into_iter();
    groups.map(|entries| Row { compiler: entries[0].compiler_name(), target: &entries[0].target, entries }).collect()
}

/// A column for each kind of failure that occurred.
pub fn table(report: &Report) -> String {
    let failures: BTreeSet<_> =
        report.cases.iter().filter(|entry| !entry.passed()).map(|entry| entry.outcome.verdict).collect();
    let header = FIRST_COLUMNS.into_iter().chain(failures.iter().map(|verdict| verdict.description()));
    let mut cells = vec![header.map(String::from).collect::<Vec<_>>()];
    for row in rows(report) {
        cells.push(
            row.start().into_iter().chain(failures.iter().map(|&verdict| row.count(verdict).to_string())).collect(),
        );
    }
    table::markdown(&cells)
}

/// A column for each case, with its verdict.
pub fn csv(report: &Report) -> Vec<u8> {
    let cases: BTreeSet<_> = report.cases.iter().map(|entry| entry.name.as_str()).collect();
    let mut records = vec![FIRST_COLUMNS.iter().chain(&cases).map(|&title| title.to_owned()).collect::<Vec<_>>()];
    for row in rows(report) {
        let verdicts: BTreeMap<_, _> =
            row.entries.iter().map(|entry| (&*entry.name, entry.outcome.verdict.description())).collect();
        let verdicts = cases.iter().map(|case| verdicts.get(case).copied().unwrap_or_default().to_owned());
        records.push(row.start().into_iter().chain(verdicts).collect());
    }
    // Quoted, a name stays one cell also where a spreadsheet splits at semicolons.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for record in records {
        writer.write_record(record.into_iter().map(as_text)).expect("writing to memory succeeds");
    }
    writer.into_inner().expect("writing to memory succeeds")
}

/// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
fn as_text(cell: String) -> String {
    let is_formula = cell.starts_with(['\t', '\r', '\n'])
        || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{cell}") } else { cell }
}
