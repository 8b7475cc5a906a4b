//! The whole harness, with a script in place of the compiler.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

/// Gives each program of a batch a different fault. It is called as `-S -o NAME.s ...`.
const BROKEN_COMPILER: &str = r##"#!/bin/sh
printf '# sysyc pass-stats 1\nbusy\t2\t1\nidle\t2\t0\n' > passes
case "$3" in
  program0.s) code='ret' ;;
  program1.s) code='ld a0, 0(zero)' ;;
  program2.s) code='1: j 1b' ;;
  program3.s) code='no_such_instruction' ;;
  program4.s) code='call no_such_function' ;;
  *) echo 'error: out of luck' >&2; exit 70 ;;
esac
printf '.globl main\nmain:\n%s\n' "$code" > "$3"
"##;

fn fuzz(folder: &Path, arguments: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sysyc-fuzz"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn twins_are_well_defined_and_agree_with_the_evaluator() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(fuzz(folder.path(), "--mode sanitize --count 30"), (Some(0), "30 passed, 0 failed\n".to_owned()));
}

#[test]
fn each_fault_in_a_batch_is_laid_on_its_own_program() {
    let folder = tempfile::tempdir().unwrap();
    let compiler = folder.path().join("broken");
    fs::write(&compiler, BROKEN_COMPILER).unwrap();
    fs::set_permissions(&compiler, fs::Permissions::from_mode(0o755)).unwrap();
    let (code, report) = fuzz(folder.path(), "--sysyc broken --target riscv64 --count 6 --jobs 1 --shrink 0 -o saved");
    let faults = ["prints", "dies of signal 11", "hangs", "the assembler fails", "the linker fails", "out of luck"];
    for (seed, fault) in (1..).zip(faults) {
        let path = format!("saved/seed-{seed}.sy");
        assert!(report.lines().any(|line| line.contains(&path) && line.contains(fault)), "{fault}:\n{report}");
        assert!(folder.path().join(path).with_extension("out").exists());
    }
    assert!(report.ends_with("6  busy\nnever changed anything: idle\n0 passed, 6 failed\n"), "{report}");
    assert_eq!(code, Some(1));
}

#[test]
fn a_missing_compiler_or_family_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, complaint) in [("--sysyc absent --mode interpret -n 1", "cannot run"), ("--family x", "no family")]
    {
        let (code, report) = fuzz(folder.path(), arguments);
        assert!(code == Some(2) && report.contains(complaint), "{report}");
    }
}
