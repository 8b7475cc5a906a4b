//! How a loop is spelled must not decide what is done to it.

use std::collections::BTreeSet;

use sysyc_opt::{pipeline, run_in_order};

use crate::{files_below, lower};

/// The line and the pass of each remark on something that was done, up to the vectorizer.
fn treatment(program: &str) -> BTreeSet<(u32, &'static str)> {
    let (mut module, mut cx) = lower(program);
    let mut passes = pipeline(true);
    passes.truncate(passes.iter().position(|pass| pass.name == "vectorize").unwrap() + 1);
    run_in_order(&passes, |_, pass| Ok::<_, ()>(pass.run(&mut module, &mut cx))).unwrap();
    // `promote-windows` speaks of a block, by whichever line comes first in it.
    let of_loops = cx.remarks().into_iter().filter(|remark| remark.applied && remark.pass != "promote-windows");
    of_loops.map(|remark| (remark.line, remark.pass)).collect()
}

#[test]
fn a_reduction_gets_two_cores_and_vectors_under_any_test() {
    let bodies = [
        "s = s + a[i];",
        "s = (s + a[i]) % m;",
        "if (a[i] > s) { s = a[i]; at = i; }",
        "if (a[i] <= s) { s = a[i]; at = i; }",
    ];
    let loops = [
        "i = 0; while (i < n) { BODY i = i + 1; }",
        "i = 0; while (i <= n) { BODY i = i + 1; }",
        "i = 0; while (i != n) { BODY i = i + 1; }",
        "i = m; while (i != n) { BODY i = i + 1; }",
        "i = 0; while (i + 1 < n) { BODY i = i + 1; }",
        "i = 0; while (n - i > 0) { BODY i = i + 1; }",
        "i = n - 1; while (i >= 0) { BODY i = i - 1; }",
        "i = n; while (i > 0) { i = i - 1; BODY }",
        "i = n; while (i) { i = i - 1; BODY }",
    ];
    // The counter as a global, a parameter and a local; `main` looks at the global afterwards.
    let places = [("int i;", "", ""), ("int i;", ", int i", ""), ("int i;", "", "int i;")];
    for (body, spelling) in bodies.iter().flat_map(|body| loops.map(|spelling| (body, spelling))) {
        for (global, parameter, local) in places {
            let (code, argument) = (spelling.replace("BODY", body), if parameter.is_empty() { "" } else { ", 0" });
            let program = format!(
                "int a[100000]; {global} int f(int n, int m{parameter}) {{ int s = 0, at = 0; {local} {code} return s + at; }}
                 int main() {{ putint(f(getarray(a), getint(){argument})); return i; }}"
            );
            let done = treatment(&program);
            assert!(done.contains(&(1, "parallelize")) && done.contains(&(1, "vectorize")), "{done:?} for {program}");
        }
    }
}

/// Rewrites each `while (i < n)` whose counter then steps by one, where `n` is a name or a number.
fn respelled(program: &str, test: &str) -> String {
    let is_word = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_');
    let mut pieces = program.split("while (");
    let mut text = pieces.next().unwrap().to_owned();
    let mut done = text.len();
    for piece in pieces {
        done += "while (".len();
        let (old, rest) = piece.split_once(')').unwrap();
        let steps_by_one = |counter: &str| {
            let later = program[done..].split_once(&format!(" {counter} = ")).map(|(_, value)| value);
            later.is_some_and(|value| value.starts_with(&format!("{counter} + 1;")))
        };
        let new = match old.split_once(" < ") {
            Some((counter, bound)) if is_word(counter) && is_word(bound) && steps_by_one(counter) => {
                test.replace('#', counter).replace('$', bound)
            }
            _ => old.to_owned(),
        };
        text += &format!("while ({new}){rest}");
        done += piece.len();
    }
    text
}

#[test]
fn the_benchmarks_lose_no_remark_when_their_loops_are_respelled() {
    let (mut losses, mut changed) = (Vec::new(), 0);
    for file in files_below("testcases/benchmarks", "sy") {
        let program = std::fs::read_to_string(&file).unwrap();
        let expected = treatment(&program);
        for test in ["$ > #", "# <= $ - 1", "# + 1 <= $", "# != $"] {
            let other = respelled(&program, test);
            changed += usize::from(other != program);
            let lost: Vec<_> = expected.difference(&treatment(&other)).copied().collect();
            losses.extend(
                (!lost.is_empty()).then(|| format!("{:?} under `{test}`: {lost:?}", file.file_stem().unwrap())),
            );
        }
    }
    assert!(changed > 100 && losses.is_empty(), "{}", losses.join("\n"));
}
