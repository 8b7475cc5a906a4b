//! File tests of passes. Each `.sy` or `.ir` file below this folder holds cases; a case is a whole program that
//! starts at a line `// case: NAME` (`; case: NAME` in IR). The passes run with the verifier after each one, and the
//! program must then behave under the interpreter as it did before. Directives, in comments of their own:
//!
//! | directive | meaning |
//! |---|---|
//! | `passes: A B` | run these passes; by default, all of `-O2` |
//! | `until: PASS` | stop after the last run of this pass |
//! | `machine: scalar` | optimize for the scalar single core; `one-core` keeps the vectors |
//! | `thresholds: minimum` | as `--min-thresholds` |
//! | `input: 1 2 3` | standard input; each such line is one run |
//! | `fires: PASS`, `quiet: PASS` | the pass changes something, or never does |
//! | `has: TEXT`, `lacks: TEXT` | the resulting IR contains the text, or does not |
//! | `count: N TEXT` | it contains the text exactly N times |
//! | `remark: TEXT` | some remark contains the text |

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use sysyc_ir::{Machine, Module, interp};
use sysyc_opt::{Context, Options, Pass};

const CHECKS: [&str; 6] = ["fires", "quiet", "has", "lacks", "count", "remark"];

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let mut trials = Vec::new();
    for path in files_below(&root) {
        let file = path.strip_prefix(&root).unwrap().with_extension("");
        for case in Case::all_in(&path) {
            trials.push(Trial::test(format!("{}::{}", file.display(), case.name), move || case.run()));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries: BTreeSet<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let files = entries.into_iter().flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "sy" || extension == "ir")).collect()
}

struct Case {
    name: String,
    text: String,
    is_ir: bool,
}

fn directive<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let comment = line.strip_prefix("// ").or_else(|| line.strip_prefix("; "))?;
    Some(comment.strip_prefix(key)?.strip_prefix(':')?.trim())
}

impl Case {
    fn all_in(path: &Path) -> Vec<Case> {
        let mut cases: Vec<Case> = Vec::new();
        for line in std::fs::read_to_string(path).unwrap().lines() {
            if let Some(name) = directive(line, "case") {
                cases.push(Case { name: name.replace(' ', "_"), text: String::new(), is_ir: line.starts_with(';') });
            }
            if let Some(case) = cases.last_mut() {
                case.text += line;
                case.text.push('\n');
            }
        }
        assert!(!cases.is_empty(), "{} has no case", path.display());
        cases
    }

    fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.text.lines().filter_map(move |line| directive(line, key))
    }

    fn module(&self) -> Result<Module, Failed> {
        if self.is_ir {
            return Ok(sysyc_ir::parse(&self.text)?);
        }
        let source = sysyc_front::Source::decode(&self.name, self.text.as_bytes())?;
        let outcome = sysyc_front::compile(&source, sysyc_front::Options { checking: false });
        let style = sysyc_front::Style { color: false, warnings: false };
        outcome.value.ok_or_else(|| outcome.diagnostics.render(&source, style).into())
    }

    fn options(&self) -> Result<Options, Failed> {
        let machine = match self.values("machine").next() {
            None => Machine::VECTOR_DUAL_CORE,
            Some("one-core") => Machine { cores: 1, ..Machine::VECTOR_DUAL_CORE },
            Some("scalar") => Machine::SCALAR_SINGLE_CORE,
            Some(other) => return Err(format!("unknown machine `{other}`").into()),
        };
        Ok(Options { machine, minimum_thresholds: self.values("thresholds").any(|value| value == "minimum") })
    }

    fn passes(&self) -> Result<Vec<&'static Pass>, Failed> {
        let mut passes = match self.values("passes").next() {
            Some(names) => names.split_whitespace().map(named_pass).collect::<Result<_, _>>()?,
            None => sysyc_opt::pipeline(true),
        };
        if let Some(last) = self.values("until").next() {
            passes.truncate(
                passes.iter().rposition(|pass| pass.name == last).ok_or("`until` names no pass that runs")? + 1,
            );
        }
        Ok(passes)
    }

    /// The output and exit code of each run.
    fn behaviour(&self, module: &Module) -> Result<Vec<(String, i32)>, Failed> {
        let mut inputs: Vec<&str> = self.values("input").collect();
        inputs.extend(inputs.is_empty().then_some(""));
        let run = |input: &str| {
            let mut output = Vec::new();
            let options = interp::Options { check: false, fuel: Some(500_000_000) };
            let outcome = interp::run(module, &mut input.as_bytes(), &mut output, options);
            let outcome =
                outcome.map_err(|trap| format!("{trap}, with input `{input}`, at line {}\n{module}", trap.line))?;
            Ok((String::from_utf8_lossy(&output).into_owned(), outcome.exit_code))
        };
        inputs.into_iter().map(run).collect()
    }

    fn run(&self) -> Result<(), Failed> {
        let mut module = self.module()?;
        let expected = self.behaviour(&module)?;
        let mut cx = Context::new(self.options()?);
        let mut fired = BTreeSet::new();
        for pass in self.passes()? {
            fired.extend(pass.run(&mut module, &mut cx).then_some(pass.name));
            sysyc_ir::verify(&module).map_err(|error| format!("after {}: {error}", pass.name))?;
        }
        let (text, actual) = (module.to_string(), self.behaviour(&module)?);
        if actual != expected {
            return Err(format!("behaviour changed from {expected:?} to {actual:?}\n{text}").into());
        }
        if sysyc_ir::parse(&text)?.to_string() != text {
            return Err(format!("the text does not read back alike\n{text}").into());
        }
        let checks: Vec<_> = CHECKS.iter().flat_map(|&key| self.values(key).map(move |value| (key, value))).collect();
        for &(key, value) in &checks {
            let holds = match key {
                "fires" | "quiet" => fired.contains(named_pass(value)?.name) == (key == "fires"),
                "has" | "lacks" => text.contains(value) == (key == "has"),
                "remark" => cx.remarks().iter().any(|remark| remark.message.contains(value)),
                _ => value.split_once(' ').is_some_and(|(count, of)| count.parse() == Ok(text.matches(of).count())),
            };
            if !holds {
                return Err(format!("`{key}: {value}` does not hold\n{:#?}\n{text}", cx.remarks()).into());
            }
        }
        if checks.is_empty() { Err("the case checks nothing".into()) } else { Ok(()) }
    }
}

fn named_pass(name: &str) -> Result<&'static Pass, Failed> {
    sysyc_opt::find_pass(name).ok_or_else(|| format!("no pass is named `{name}`").into())
}
