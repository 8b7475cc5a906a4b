//! Comparing a run with a `.out` file, by the contest's rule: standard output, a newline if it lacks one, then the
//! exit code. Carriage returns, and white space at line ends and around the whole, are not compared.

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const LINES_SHOWN: usize = 3;
const BYTES_SHOWN: usize = 72;

/// A short account of how the run differs, if it does.
pub fn difference(expected: &[u8], stdout: &[u8], exit_code: u8) -> Option<String> {
    let actual = lines(&as_out_file(stdout, exit_code));
    let expected = lines(expected);
    if expected == actual {
        return None;
    }
    let (expected_code, expected) = expected.split_last()?;
    let (actual_code, actual) = actual.split_last()?;
    let differing: Vec<_> =
        (0..expected.len().max(actual.len())).filter(|&n| expected.get(n) != actual.get(n)).collect();
    let mut report: Vec<_> =
        differing.iter().take(LINES_SHOWN).map(|&n| line_difference(n + 1, expected.get(n), actual.get(n))).collect();
    if differing.len() > LINES_SHOWN {
        report.push(format!("and {} more lines differ", differing.len() - LINES_SHOWN));
    }
    if expected_code != actual_code {
        report.push(format!("exit code: expected {}, got {exit_code}", excerpt(expected_code, 0)));
    }
    Some(report.join("\n"))
}

/// How one run's output and exit code differ from another's.
pub fn output_difference(expected: (&[u8], u8), actual: (&[u8], u8)) -> Option<String> {
    difference(&as_out_file(expected.0, expected.1), actual.0, actual.1)
}

fn as_out_file(stdout: &[u8], exit_code: u8) -> Vec<u8> {
    let newline = if stdout.ends_with(b"\n") { "" } else { "\n" };
    [stdout, format!("{newline}{exit_code}").as_bytes()].concat()
}

fn lines(text: &[u8]) -> Vec<Vec<u8>> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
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

/// The microseconds in the `TOTAL: 0H-0M-0S-0us` line that the SysY library prints at exit.
pub fn timer_total(stderr: &str) -> Option<u64> {
    let line = stderr.lines().rev().find_map(|line| line.strip_prefix("TOTAL: "))?;
    let units = [("H", 3_600_000_000), ("M", 60_000_000), ("S", 1_000_000), ("us", 1)];
    let field = |(text, (suffix, scale)): (&str, (&str, u64))| {
        text.strip_suffix(suffix)?.parse::<u64>().ok()?.checked_mul(scale)
    };
    line.trim().split('-').zip(units).map(field).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_trailing_space_do_not_count() {
        assert_eq!(difference(b"\xEF\xBB\xBF1 2\r\n3\r\n7\r\n", b"1 2 \n3", 7), None);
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
