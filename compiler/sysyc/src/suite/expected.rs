//! Comparing a run with a `.out` file, by the contest's rule: standard output, a newline if it lacks one, then the
//! exit code. Carriage returns, and white space at line ends and around the whole, are not compared.

use super::Case;
use crate::error::Result;
use crate::files::{self, with_line_feeds};
use crate::process::{Ending, Finished};

const LINES_SHOWN: usize = 3;
const BYTES_SHOWN: usize = 72;

/// Where a suite's `.out` files have the exit code.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ExitCodeLine {
    #[default]
    Own,
    /// Straight after the output, as `./a; echo $?` puts it.
    Joined,
    Absent,
}

impl ExitCodeLine {
    pub fn flag(self) -> Option<&'static str> {
        match self {
            Self::Own => None,
            Self::Joined => Some("--no-newline"),
            Self::Absent => Some("--no-exit-code"),
        }
    }

    pub fn out_file(self, stdout: &[u8], exit_code: u8) -> Vec<u8> {
        let newline = if self == Self::Joined || stdout.is_empty() || stdout.ends_with(b"\n") { "" } else { "\n" };
        let last = if self == Self::Absent { String::new() } else { format!("{newline}{exit_code}\n") };
        [stdout, last.as_bytes()].concat()
    }
}

pub struct Expected {
    text: Vec<u8>,
    exit_code: ExitCodeLine,
}

impl Expected {
    pub fn read(case: &Case, exit_code: ExitCodeLine) -> Result<Self> {
        Ok(Self { text: files::read_decoded(&case.source.with_extension("out"))?, exit_code })
    }

    pub fn of_run(stdout: &[u8], exit_code: u8) -> Self {
        Self { text: ExitCodeLine::Own.out_file(stdout, exit_code), exit_code: ExitCodeLine::Own }
    }

    pub fn is_met_by(&self, ran: &Finished) -> bool {
        matches!(ran.ending, Ending::Exit(code) if self.matches(&ran.stdout, code, self.exit_code))
    }

    fn matches(&self, stdout: &[u8], exit_code: u8, form: ExitCodeLine) -> bool {
        let actual = form.out_file(stdout, exit_code);
        // A lone carriage return is either an old line end, or something that the program prints.
        let same = self.text == actual || {
            let actual = lines(&actual);
            lines(&self.text) == actual || lines(&with_line_feeds(&self.text)) == actual
        };
        same || form == ExitCodeLine::Joined && self.matches(stdout, exit_code, ExitCodeLine::Own)
    }

    /// A short account of how the run differs, if it does.
    pub fn difference(&self, stdout: &[u8], exit_code: u8) -> Option<String> {
        if self.matches(stdout, exit_code, self.exit_code) {
            return None;
        }
        let mut expected = lines(&with_line_feeds(&self.text));
        let mut actual = lines(&self.exit_code.out_file(stdout, exit_code));
        let codes = if self.exit_code == ExitCodeLine::Own { (expected.pop(), actual.pop()) } else { (None, None) };
        let mut report = line_differences(&expected, &actual);
        if let Some(code) = codes.0.as_ref().filter(|_| codes.0 != codes.1) {
            report.push(format!("exit code: expected {}, got {exit_code}", excerpt(code, 0)));
        }
        let fitting = [ExitCodeLine::Absent, ExitCodeLine::Joined]
            .into_iter()
            .find(|&form| self.matches(stdout, exit_code, form));
        if let Some(flag) = fitting.and_then(ExitCodeLine::flag) {
            report.push(format!("the .out file would match with {flag}"));
        } else if self.text.contains(&0) && !stdout.contains(&0) {
            report.push("the .out file holds zero bytes; if it is UTF-16, save it with a byte-order mark".to_owned());
        }
        Some(report.join("\n"))
    }
}

fn line_differences(expected: &[Vec<u8>], actual: &[Vec<u8>]) -> Vec<String> {
    let differing: Vec<_> =
        (0..expected.len().max(actual.len())).filter(|&n| expected.get(n) != actual.get(n)).collect();
    let mut report: Vec<_> =
        differing.iter().take(LINES_SHOWN).map(|&n| line_difference(n + 1, expected.get(n), actual.get(n))).collect();
    if differing.len() > LINES_SHOWN {
        report.push(format!("and {} more lines differ", differing.len() - LINES_SHOWN));
    }
    report
}

/// How one run's output and exit code differ from another's.
pub fn output_difference(expected: (&[u8], u8), actual: (&[u8], u8)) -> Option<String> {
    Expected::of_run(expected.0, expected.1).difference(actual.0, actual.1)
}

fn lines(text: &[u8]) -> Vec<Vec<u8>> {
    let tidy = |line: &[u8]| line.trim_ascii_end().iter().copied().filter(|&byte| byte != b'\r').collect();
    text.trim_ascii().split(|&byte| byte == b'\n').map(tidy).collect()
}

fn line_difference(number: usize, expected: Option<&Vec<u8>>, actual: Option<&Vec<u8>>) -> String {
    let common = expected.zip(actual).map_or(0, |(a, b)| a.iter().zip(b).take_while(|(a, b)| a == b).count());
    let start = if common < BYTES_SHOWN / 2 { 0 } else { common - BYTES_SHOWN / 3 };
    let show = |line: Option<&Vec<u8>>| line.map_or("(no such line)".to_owned(), |line| excerpt(line, start));
    format!("line {number}, column {}:\n- {}\n+ {}", common + 1, show(expected), show(actual))
}

fn excerpt(line: &[u8], start: usize) -> String {
    let end = line.len().min(start + BYTES_SHOWN);
    let ellipsis = |cut: bool| if cut { "..." } else { "" };
    format!("{}{}{}", ellipsis(start > 0), line[start..end].escape_ascii(), ellipsis(end < line.len()))
}

/// The microseconds in the `TOTAL: 0H-0M-0S-0us` line that the SysY library prints at exit, if any timer ran.
pub fn timer_total(stderr: &str) -> Option<u64> {
    stderr.find("Timer@")?;
    let line = stderr.lines().rev().find_map(|line| line.strip_prefix("TOTAL: "))?;
    let units = [("H", 3_600_000_000), ("M", 60_000_000), ("S", 1_000_000), ("us", 1)];
    let field = |(text, (suffix, scale)): (&str, (&str, u64))| {
        text.strip_suffix(suffix)?.parse::<u64>().ok()?.checked_mul(scale)
    };
    line.trim().split('-').zip(units).map(field).try_fold(0, |total: u64, part| total.checked_add(part?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn difference(text: &[u8], stdout: &[u8], exit_code: u8) -> Option<String> {
        Expected { text: text.to_vec(), exit_code: ExitCodeLine::Own }.difference(stdout, exit_code)
    }

    #[test]
    fn line_ends_and_trailing_space_do_not_count() {
        assert_eq!(difference(b"1 2\r\n3\r\n7\r\n", b"1 2 \n3", 7), None);
        assert_eq!(difference(b"1 2\r3\r7\r", b"1 2 \n3", 7), None);
        assert_eq!(difference(b"1\r2\n7", b"1\r2", 7), None);
        assert_eq!(difference(b"0", b"", 0), None);
    }

    #[test]
    fn inner_space_blank_lines_and_the_exit_code_count() {
        assert!(difference(b"1 2\n0", b"1  2", 0).is_some());
        assert!(difference(b"1\n2\n0", b"1\n\n2", 0).is_some());
        assert_eq!(difference(b"1\n0", b"1", 3).unwrap(), "exit code: expected 0, got 3");
    }

    #[test]
    fn a_long_line_is_shown_where_it_differs() {
        let line = |middle: &str| format!("{}{middle}{}", "a".repeat(500), "b".repeat(500));
        let report = difference(format!("{}\n0", line("X")).as_bytes(), line("Y").as_bytes(), 0).unwrap();
        assert!(report.starts_with("line 1, column 501:") && report.contains("aXb") && report.contains("aYb"));
        assert!(report.len() < 200);
    }

    #[test]
    fn the_timer_total_is_read() {
        assert_eq!(timer_total("Timer@0001-0002: 0H-0M-0S-9us\nTOTAL: 1H-2M-3S-4us\n"), Some(3_723_000_004));
        assert_eq!(timer_total("no timers"), None);
    }
}
