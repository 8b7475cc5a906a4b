//! Every program in testcases/ as a named test, such as `riscv64::O2::programs/examples/hello`. Each is compiled by
//! the sysyc executable with all its self-checks on, linked as the contest does, and run under QEMU.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use sysyc::suite::{Case, Compiler, Limits, Runner, Verdict, discover};
use sysyc::{DEFAULT_STACK_MIB, Linkage, Target, Tools};

const SUITES: [(&str, &[&str]); 4] =
    [("programs", &["O0", "O2"]), ("benchmarks", &["O2"]), ("pressure", &["O2"]), ("invalid", &["O2"])];
const TIMEOUT: Duration = Duration::from_secs(300);
/// Tensor temporaries must fit an ordinary stack.
const TENSOR_STACK_MIB: u32 = 8;

fn main() {
    let testcases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testcases");
    let mut trials = Vec::new();
    for target in Target::ALL {
        let runner =
            Arc::new(LazyLock::new(move || Runner::new(target, &Tools::default(), Linkage::PositionIndependent)));
        for (suite, levels) in SUITES {
            let cases = discover(&[testcases.join(suite)]).expect("the suite exists");
            assert!(!cases.is_empty(), "testcases/{suite} is empty");
            for (level, case) in levels.iter().flat_map(|&level| cases.iter().map(move |case| (level, case.clone()))) {
                let runner = Arc::clone(&runner);
                trials.push(Trial::test(format!("{target}::{level}::{}", case.name), move || {
                    Ok(run(LazyLock::force(&runner).as_ref()?, &case, level)?)
                }));
            }
        }
    }
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    sysyc_host::finish();
    conclusion.exit();
}

fn run(runner: &Runner, case: &Case, level: &str) -> Result<(), String> {
    let compiler = Compiler::sysyc(env!("CARGO_BIN_EXE_sysyc").as_ref(), &[format!("-{level}"), "--verify".to_owned()]);
    let stack_mib = if case.name.starts_with("programs/tensor/") { TENSOR_STACK_MIB } else { DEFAULT_STACK_MIB };
    let outcome = runner.run(case, &compiler, Limits { timeout: TIMEOUT, stack_mib });
    match outcome.verdict {
        Verdict::Passed => Ok(()),
        verdict => Err(format!("{}\n{}", verdict.description(), outcome.detail)),
    }
}
