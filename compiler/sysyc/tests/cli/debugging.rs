//! The flags that look at single passes.

use crate::{Folder, assert_holds};

#[test]
fn textual_ir_is_read_back_optimized_and_run() {
    let folder = Folder::new();
    let unoptimized = folder.stdout("sysyc --passes=none --emit=ir a.sy | tee a.ir");
    assert_eq!(folder.stdout("sysyc --passes=none --emit=ir a.ir"), unoptimized);
    assert_holds(&unoptimized, &["call i32 @twice("]);
    assert!(!folder.stdout("sysyc --passes=inline --verify --emit=ir a.ir").contains("call i32 @twice("));
    assert_eq!(folder.exits(3, "echo 21 | sysyc run --passes=inline a.ir").stdout, "42");

    folder.write("bad.ir", unoptimized.replace("add", "frobnicate"));
    let line = 1 + unoptimized.lines().position(|line| line.contains("add")).unwrap();
    folder.refuses("sysyc -S bad.ir", &format!("bad.ir:{line}:"));
}

#[test]
fn ir_with_vectors_is_refused_for_a_target_without_them() {
    let folder = Folder::new();
    folder.write(
        "b.sy",
        "int a[99]; int main() { int i = getarray(a), s = 0; while (i > 0) { i = i - 1; s = s + a[i]; } return s; }",
    );
    assert_holds(&folder.stdout("sysyc -O2 --emit=ir b.sy | tee b.ir"), &["v4i32"]);
    folder.refuses("sysyc -S --target riscv64 b.ir", "b.ir: @main has vectors, and riscv64 has none");
}

#[test]
fn a_pass_can_be_disabled_unless_it_is_required() {
    let folder = Folder::new();
    assert!(!folder.stdout("sysyc -O2 --emit=ir a.sy").contains("@twice"));
    assert_holds(&folder.stdout("sysyc -O2 --emit=ir --disable=inline a.sy"), &["@twice"]);
    assert_holds(&folder.stdout("sysyc passes"), &[" inline "]);
    assert!(!folder.stdout("sysyc passes --disable=inline").contains("  inline  "));
    folder.refuses("sysyc -S --disable=legalize a.sy", "cannot be disabled");
    for flag in ["disable", "passes", "print-before", "print-after"] {
        folder.refuses(&format!("sysyc -S --{flag}=inline,nonesuch a.sy"), "there is no pass `nonesuch`");
    }
}

#[test]
fn the_ir_around_a_pass_is_printed_and_can_be_replayed() {
    let folder = Folder::new();
    let after = folder.stderr("sysyc -S --passes=inline --print-after=inline a.sy");
    let replayed = folder
        .stdout("sysyc -S --passes=inline --print-before=inline a.sy 2>b.ir; sysyc --passes=inline --emit=ir b.ir");
    assert_eq!(after, format!("; after inline (pass 1)\n{replayed}"));
    let all = folder.stderr("sysyc --emit=ir --passes=inline,inline --print-after=all a.sy");
    assert_eq!(all.matches("; after").count(), 1, "the second run changes nothing");
}

#[test]
fn passes_are_timed_and_counted() {
    let folder = Folder::new();
    assert_holds(&folder.stderr("sysyc -S -O2 --time-passes a.sy"), &["front-end", "inline", "select", "total"]);
    let stats = folder.stdout("sysyc --emit=ir -o /dev/null --passes=inline,inline --pass-stats=- a.sy");
    assert_eq!(stats, "# sysyc pass-stats 1\ninline\t2\t1\n");
    let back_end = folder.stdout("sysyc -S -O2 --target riscv64 --passes=none --pass-stats=- dot.sy");
    assert_holds(&back_end, &["\npair\t2\t0\n", "\nlayout\t2\t"]);
    assert!(!back_end.contains("\nlayout\t2\t0"), "the loop's test moves to its end");
}

#[test]
fn remarks_name_the_loops_line() {
    let remarks = Folder::new().stderr("sysyc -S -O2 --remarks dot.sy");
    assert!(
        remarks.lines().any(|line| line.starts_with("dot.sy:7: optimized: ") && line.contains("vector")),
        "{remarks}"
    );
}

#[test]
fn bisect_clears_right_passes_and_blames_a_faulty_program() {
    let folder = Folder::new();
    assert_holds(&folder.stdout("sysyc bisect dot.sy"), &["no pass changes", "its machine code runs right"]);
    let without_tools = folder.exits(0, "PATH=/nowhere; sysyc bisect dot.sy");
    assert_holds(&without_tools.stdout, &["no pass changes", "stages are proved"]);
    assert_holds(&without_tools.stderr, &["the machine code is not run: cannot find"]);
    folder.write("wild.sy", "int a[2];\nint main() { return a[getint()]; }");
    folder.refuses("echo 9 | sysyc bisect wild.sy --input -", "fails before any pass: out-of-bounds");
}

/// Bisects with an assembler that takes the instruction `from` for `to`, a fault that only real code can show.
fn bisect_with_fault(folder: &Folder, program: &str, from: &str, to: &str) -> String {
    let edit = format!("case $file in *.s) grep -q '^main:' $file && sed -i 's/\t{from}/\t{to}/' $file;; esac");
    folder.write("cc", format!("#!/bin/sh\nfor file; do {edit}; done\nexec aarch64-linux-gnu-gcc \"$@\"\n"));
    folder.exits(1, &format!("chmod +x cc; sysyc bisect --cc ./cc {program}")).stdout
}

#[test]
fn bisect_runs_the_real_code_when_the_interpreter_sees_nothing() {
    let folder = Folder::new();
    folder.write("gap.sy", "int main() { int a = getint(), b = getint(), d = a - b; if (a < b) d = 0; return d; }");
    folder.write("gap.in", "7 2");
    let stage = bisect_with_fault(&folder, "gap.sy", "subs ", "adds ");
    assert_holds(&stage, &["back-end stage `peephole` changes the behaviour:", "expected 5, got 9"]);
    let pass = bisect_with_fault(&folder, "dot.sy", "mla ", "mls ");
    assert_holds(&pass, &["pass `", "of the machine code, though not of the IR:"]);
    let required = bisect_with_fault(&folder, "gap.sy", "bl getint", "bl getch");
    assert_holds(&required, &["the machine code is wrong without any optional pass or stage:"]);
}
