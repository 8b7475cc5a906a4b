//! The whole harness, with a script in place of the compiler.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use sysyc_fuzz::generate::{families, generate};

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

/// Always gives the right answer, which it finds beside itself, but at a cost that depends on the program and the level.
const WASTEFUL_COMPILER: &str = r##"#!/bin/sh
case "$*" in *--help*) exit 0 ;; esac
for argument; do case $argument in *.sy) name=${argument%.sy} ;; -O*) level=$argument ;; esac; done
for seed in 1 2 3 4; do cmp -s "$name.sy" "${0%/*}/$seed.sy" && break; done
answer=${0%/*}/$seed steps=5000000 stack=1000000
: > passes
case $seed$level in
  1-O2) steps=10900000 stack=2400000 ;;
  2-O2) steps=11100000 ;;
  3-O2) stack=2600000 ;;
  4-O2) echo 'error: data race' >&2; exit 1 ;;
esac
cat > "$name.s" <<END
.globl main
main: addi sp, sp, -16; sd ra, 0(sp)
  li t0, $stack; sub t0, sp, t0; sd t0, 0(t0)
  lla a0, format; lla a1, text; call putf
  li a0, $(cat "$answer.code"); ld ra, 0(sp); addi sp, sp, 16; ret
.data
format: .string "%s"
text: .incbin "$answer.txt"; .byte 0
END
[ "$1" = run ] || exit 0
echo $steps > steps
cat "$answer.txt"
exit "$(cat "$answer.code")"
"##;

fn install(folder: &Path, name: &str, script: &str) {
    fs::write(folder.join(name), script).unwrap();
    fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o755)).unwrap();
}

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
    install(folder.path(), "broken", BROKEN_COMPILER);
    let (code, report) = fuzz(folder.path(), "--sysyc broken --target riscv64 --count 6 --jobs 1 --shrink 0 -o saved");
    let faults = ["prints", "dies of signal 11", "hangs", "the assembler fails", "the linker fails", "out of luck"];
    for (seed, fault) in (1..).zip(faults) {
        let path = format!("saved/seed-{seed}.sy");
        assert!(report.lines().any(|line| line.contains(&path) && line.contains(fault)), "{fault}:\n{report}");
        assert!(folder.path().join(path).with_extension("out").exists());
    }
    assert!(report.contains("6  busy\nnever changed anything: idle\n0 passed, 6 failed\n"), "{report}");
    assert!(report.contains("only its output and exit code are checked"), "{report}");
    assert_eq!(code, Some(1));
}

#[test]
fn a_right_answer_fails_if_it_takes_too_much_or_the_interpreter_stops() {
    let folder = tempfile::tempdir().unwrap();
    install(folder.path(), "wasteful", WASTEFUL_COMPILER);
    let mut families = families();
    families.retain(|family| family.name == "bits");
    for seed in 1..=4 {
        let (case, _) = generate(&families, seed).unwrap();
        let path = |extension| folder.path().join(format!("{seed}.{extension}"));
        fs::write(path("sy"), case.program.to_string()).unwrap();
        fs::write(path("txt"), case.behaviour.output).unwrap();
        fs::write(path("code"), case.behaviour.exit_code.to_string()).unwrap();
    }
    let (_, report) = fuzz(folder.path(), "--sysyc wasteful --family bits --target riscv64 -n 4 -j 1 --shrink 0");
    let faults =
        ["too many steps: 11100000, against 5000000", "too many bytes of stack: 2600", "stops: error: data race"];
    for (seed, fault) in (2..).zip(faults) {
        let path = format!("seed-{seed}.sy");
        assert!(report.lines().any(|line| line.contains(&path) && line.contains(fault)), "{fault}:\n{report}");
    }
    assert!(report.ends_with("1 passed, 3 failed\n"), "{report}");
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
