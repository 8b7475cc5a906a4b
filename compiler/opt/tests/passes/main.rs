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
//! | `executes: TEXT` | some run reaches a block that contains the text, so a guarded fast path is really taken |
//! | `steps: at most N%` | some run takes at most that share of the steps that it takes without the passes that fire |
//!
//! Any other comment that starts with one word and a colon is taken for a misspelt directive, and is an error.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use sysyc_codegen::Target;
use sysyc_ir::{Builder, Lib, Machine, Module, interp};
use sysyc_opt::{Context, Options, Pass, run_in_order};

const SETTINGS: [&str; 6] = ["case", "passes", "until", "machine", "thresholds", "input"];
const CHECKS: [&str; 8] = ["fires", "quiet", "has", "lacks", "count", "remark", "executes", "steps"];

/// No case prints this character.
const MARK: u8 = 1;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let mut trials = Vec::new();
    for path in files_below(&root) {
        let file = path.strip_prefix(&root).unwrap().with_extension("");
        for case in Case::all_in(&path) {
            trials.push(Trial::test(format!("{}::{}", file.display(), case.name), move || case.run()));
        }
    }
    trials.push(Trial::test("harness::refuses_what_it_cannot_check", refuses_what_it_cannot_check));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn refuses_what_it_cannot_check() -> Result<(), Failed> {
    let program = "int main() { if (getint()) putint(77); return 0; }";
    let failure = |directives: &str| {
        let case = Case { name: "case".into(), text: format!("// has: 77\n{directives}\n{program}"), is_ir: false };
        case.run().err().map(|failure| failure.message().unwrap_or_default().to_owned())
    };
    assert_eq!(failure("// input: 1\n// executes: 77"), None);
    assert!(failure("// input: 0\n// executes: 77").unwrap().contains("does not hold"));
    assert!(failure("// steps: at most 50%").unwrap().contains("does not hold"));
    assert!(failure("// lack: 77").unwrap().contains("unknown directive `lack`"));
    assert!(failure("// thresholds: least").unwrap().contains("unknown thresholds"));
    Ok(())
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

/// The key and the value.
fn any_directive(line: &str) -> Option<(&str, &str)> {
    let comment = line.trim_start().strip_prefix("//").or_else(|| line.trim_start().strip_prefix(';'))?;
    let (key, value) = comment.trim_start().split_once(':')?;
    (!key.contains(' ')).then_some((key, value.trim()))
}

fn directive<'a>(line: &'a str, wanted: &str) -> Option<&'a str> {
    any_directive(line).filter(|&(key, _)| key == wanted).map(|(_, value)| value)
}

struct Run {
    output: String,
    exit_code: i32,
    steps: u64,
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
            None => Target::AArch64.machine(),
            Some("one-core") => Machine { cores: 1, ..Target::AArch64.machine() },
            Some("scalar") => Target::RiscV64.machine(),
            Some(other) => return Err(format!("unknown machine `{other}`").into()),
        };
        let minimum_thresholds = match self.values("thresholds").next() {
            None => false,
            Some("minimum") => true,
            Some(other) => return Err(format!("unknown thresholds `{other}`").into()),
        };
        Ok(Options { machine, minimum_thresholds })
    }

    fn passes(&self) -> Result<Vec<&'static Pass>, Failed> {
        let mut passes = match self.values("passes").next() {
            Some(names) => names.split_whitespace().map(named_pass).collect::<Result<_, _>>()?,
            None => sysyc_opt::pipeline(true),
        };
        if let Some(last) = self.values("until").next() {
            passes.truncate(
                passes.iter().rposition(|pass| pass.is_named(last)).ok_or("`until` names no pass that runs")? + 1,
            );
        }
        Ok(passes)
    }

    fn runs(&self, module: &Module) -> Result<Vec<Run>, Failed> {
        let mut inputs: Vec<&str> = self.values("input").collect();
        inputs.extend(inputs.is_empty().then_some(""));
        let run = |input: &str| {
            let mut output = Vec::new();
            let options = interp::Options { check: false, fuel: Some(500_000_000) };
            let outcome = interp::run(module, &mut input.as_bytes(), &mut output, options);
            let outcome =
                outcome.map_err(|trap| format!("{trap}, with input `{input}`, at line {}\n{module}", trap.line))?;
            Ok(Run {
                output: String::from_utf8_lossy(&output).into_owned(),
                exit_code: outcome.exit_code,
                steps: outcome.steps,
            })
        };
        inputs.into_iter().map(run).collect()
    }

    fn behaviour(&self, module: &Module) -> Result<Vec<(String, i32)>, Failed> {
        Ok(self.runs(module)?.into_iter().map(|run| (run.output, run.exit_code)).collect())
    }

    /// Lets each block that contains the text print a mark, and looks for one.
    fn executes(&self, module: &Module, text: &str) -> Result<bool, Failed> {
        let mut marked = module.clone();
        for id in module.function_ids() {
            for (block, _) in module.block_texts(&module[id]).into_iter().filter(|block| block.1.contains(text)) {
                let mark = marked[id].int(MARK.into());
                Builder::at_end(&mut marked[id], block).call_lib(Lib::PutCh, &[mark]);
            }
        }
        Ok(self.runs(&marked)?.iter().any(|run| run.output.contains(char::from(MARK))))
    }

    fn saves_steps(&self, module: &Module, limit: &str) -> Result<bool, Failed> {
        let percent = limit.strip_prefix("at most ").and_then(|rest| rest.strip_suffix('%'));
        let percent: u64 = percent.ok_or("write `steps: at most N%`")?.parse()?;
        let (mut without, mut cx) = (self.module()?, Context::new(self.options()?));
        let is_left_out = |pass: &Pass| self.values("fires").any(|name| pass.is_named(name));
        run_in_order(&self.passes()?, |_, pass| {
            Ok::<_, Failed>(!is_left_out(pass) && pass.run(&mut without, &mut cx))
        })?;
        let (fast, slow) = (self.runs(module)?, self.runs(&without)?);
        Ok(fast.iter().zip(slow).any(|(fast, slow)| 100 * fast.steps <= percent * slow.steps))
    }

    fn run(&self) -> Result<(), Failed> {
        for (key, _) in self.text.lines().filter_map(any_directive) {
            if !SETTINGS.contains(&key) && !CHECKS.contains(&key) {
                return Err(format!("unknown directive `{key}`").into());
            }
        }
        let mut module = self.module()?;
        let expected = self.behaviour(&module)?;
        let mut cx = Context::new(self.options()?);
        let mut fired = BTreeSet::new();
        run_in_order(&self.passes()?, |_, pass| {
            let changed = pass.run(&mut module, &mut cx);
            fired.extend(changed.then_some(pass.name));
            sysyc_ir::verify(&module).map(|()| changed).map_err(|error| format!("after {}: {error}", pass.name))
        })?;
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
                "executes" => self.executes(&module, value)?,
                "steps" => self.saves_steps(&module, value)?,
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
