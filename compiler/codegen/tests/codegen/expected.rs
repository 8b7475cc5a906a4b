//! File tests: each function in `tests/files` has the assembly that it should become in comments beside it.
//!
//! `; TARGET: a | b` wants lines that start with `a` and then, later, `b`. `; TARGET-not: a | b` wants no line that
//! starts with either. In a line, `*` stands for any text. A function is compiled only for the targets that it names.

use crate::{assemble, parse};
use sysyc_codegen::Target;

fn is_match(pattern: &str, line: &str) -> bool {
    let mut parts = pattern.split('*');
    let after_start = parts.next().and_then(|start| line.strip_prefix(start));
    let rest = parts.try_fold(after_start.unwrap_or_default(), |rest, part| rest.split_once(part).map(|found| found.1));
    // A bare mnemonic must be the whole mnemonic.
    after_start.is_some()
        && rest.is_some_and(|rest| pattern.contains([' ', '*']) || rest.is_empty() || rest.starts_with(' '))
}

fn check(file: &str) {
    let mut pieces = file.split("\nfunc ");
    let globals = pieces.next().unwrap();
    for function in pieces {
        let mut checked = false;
        for target in Target::ALL {
            let patterns = |suffix: &str| -> Vec<&str> {
                let prefix = format!("; {}{suffix}:", target.name());
                let lists = function.lines().filter_map(|line| line.trim().strip_prefix(&prefix));
                lists.flat_map(|list| list.split('|')).map(str::trim).collect()
            };
            let (wanted, unwanted) = (patterns(""), patterns("-not"));
            if wanted.is_empty() && unwanted.is_empty() {
                continue;
            }
            checked = true;
            let assembly = assemble(&parse(&format!("{globals}\nfunc {function}")), target, true);
            let mut lines = assembly.lines().map(str::trim);
            let present = unwanted.iter().find(|pattern| lines.clone().any(|line| is_match(pattern, line)));
            let missing = wanted.iter().find(|pattern| !lines.any(|line| is_match(pattern, line)));
            assert!(present.or(missing).is_none(), "missing {missing:?}, present {present:?}\n{function}\n{assembly}");
        }
        assert!(checked, "nothing is expected of {function}");
    }
}

macro_rules! file_tests {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("../files/", stringify!($name), ".ir")));
        }
    )*};
}

file_tests!(arithmetic, conditions, frames, loops, memory, vectors);
