//! Tests of the back end, from textual IR. Programs are linked by the cross gcc, run under QEMU, and compared with the
//! interpreter.

mod expected;
mod limits;
mod machine;
mod operations;
mod schedule;
mod strides;

use std::path::Path;
use std::process::Command;
use sysyc_codegen::{Options, Target};
use sysyc_ir::{Module, interp};

fn parse(text: &str) -> Module {
    sysyc_ir::parse(&format!("sysyc-ir 1\n{text}")).unwrap_or_else(|error| panic!("{error:?}"))
}

fn assemble(module: &Module, target: Target, optimize: bool) -> String {
    let options = Options { optimize, verify: true, ..Options::default() };
    sysyc_codegen::compile(module, target, &options, &mut |_, _| {}).assembly
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn execute(assembly: &str, target: Target) -> String {
    let directory = tempfile::tempdir().unwrap();
    let (source, program) = (directory.path().join("a.s"), directory.path().join("a"));
    std::fs::write(&source, assembly).unwrap();
    let library = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../runtime/sylib.c");
    let triple = format!("{}-linux-gnu", target.name());
    output_of(Command::new(format!("{triple}-gcc")).args([&source, &library]).arg("-o").arg(&program));
    let mut qemu = Command::new(format!("qemu-{}", target.name()));
    output_of(qemu.args(["-s", "256M", "-L"]).arg(format!("/usr/{triple}")).arg(&program))
}

/// Checks that the program prints under QEMU what it prints in the interpreter, with and without the optional stages.
fn assert_runs_right(module: &Module, target: Target) {
    let mut expected = Vec::new();
    interp::run(module, &mut &b""[..], &mut expected, interp::Options::default()).unwrap();
    let expected = String::from_utf8_lossy(&expected);
    assert!(!expected.is_empty());
    for optimize in [false, true] {
        let printed = execute(&assemble(module, target, optimize), target);
        let difference = expected.lines().zip(printed.lines()).find(|(a, b)| a != b);
        assert!(printed == expected, "{target:?}, optimize: {optimize}; (expected, printed) = {difference:?}");
    }
}
