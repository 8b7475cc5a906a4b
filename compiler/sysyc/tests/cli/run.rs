//! `sysyc run`.

use crate::{Folder, TARGETS, assert_holds};

#[test]
fn input_output_and_exit_code_pass_through() {
    let folder = Folder::new();
    for flags in ["", "-O2 --target riscv64", "--interpret", "--interpret -O2", "--check"] {
        assert_eq!(folder.exits(3, &format!("echo 21 | sysyc run {flags} a.sy")).stdout, "42", "{flags}");
        let timed = folder.exits(0, &format!("sysyc run {flags} dot.sy <dot.in"));
        assert_eq!(timed.stdout, "165\n");
        assert_holds(&timed.stderr, &["Timer@0017-0019: 0H-0M-", "TOTAL: 0H-0M-"]);
    }
}

#[test]
fn an_input_file_reads_the_same_however_it_was_saved() {
    let folder = Folder::new();
    folder.write("f.sy", "int main() { putint(getint()); return getch(); }");
    folder.write("marked.in", "\u{feff}21\r\n");
    folder.write("wide.in", b"\xff\xfe2\x001\0\r\0\n\0");
    for (flags, input) in [("", "wide.in"), ("--interpret", "marked.in"), ("--check", "wide.in")] {
        assert_eq!(folder.exits(10, &format!("sysyc run {flags} f.sy <{input}")).stdout, "21");
    }
    folder.exits(13, "printf '21\\r\\n' | sysyc run --interpret f.sy");
}

#[test]
fn data_up_to_the_limit_links_statically() {
    let folder = Folder::new();
    let program = |words: u32| {
        format!("int a[{words}], b[9999]; int main() {{ a[{words} - 1] = 4; return a[{words} - 1] + b[1]; }}")
    };
    folder.write("fits.sy", program(534_750_000));
    folder.write("past.sy", program(534_770_000));
    folder.exits(4, "sysyc run --target riscv64 fits.sy");
    assert_holds(&folder.exits(1, "sysyc --target riscv64 past.sy").stderr, &["the limit is 2 GiB", "past.sy:1:5"]);
}

#[test]
fn the_stack_is_large_and_a_crash_is_reported() {
    let folder = Folder::new();
    folder.write(
        "deep.sy",
        "int down(int n) { int a[100]; a[n % 100] = 1; if (n) down(n - 1); return a[n % 100]; }
         int main() { return down(100000); }",
    );
    for target in TARGETS {
        folder.exits(1, &format!("sysyc run --target {target} deep.sy"));
        let crash = folder.exits(139, &format!("sysyc run --target {target} --stack 8 deep.sy"));
        assert_holds(&crash.stderr, &["segmentation fault"]);
    }
}

#[test]
fn with_nothing_installed_the_interpreter_runs_it() {
    let ran = Folder::new().exits(3, "echo 21 | PATH=/nonexistent \"$SYSYC\" run a.sy");
    assert_eq!(ran.stdout, "42");
    assert_holds(&ran.stderr, &["using the interpreter", "apt install"]);
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let folder = Folder::new();
    let gcc = "cannot find riscv64-linux-gnu-gcc; on Debian or Ubuntu: apt install gcc-riscv64-linux-gnu";
    folder.refuses("PATH=/nonexistent \"$SYSYC\" --target riscv64 a.sy", gcc);
    let only_gcc = "gcc=$(command -v riscv64-linux-gnu-gcc); PATH=/nonexistent \"$SYSYC\"";
    folder.refuses(&format!("{only_gcc} run --target riscv64 --cc $gcc a.sy"), "apt install qemu-user");
    folder.refuses("sysyc run --qemu my-qemu a.sy", "cannot find the program 'my-qemu'");
}

#[test]
fn flags_and_variables_choose_the_tools() {
    let folder = Folder::new();
    for (name, tool) in [("cc", "riscv64-linux-gnu-gcc"), ("qemu", "qemu-riscv64")] {
        folder.write(name, format!("#!/bin/sh\necho {name} >>used\nexec {tool} \"$@\"\n"));
    }
    let line = "chmod +x cc qemu; echo 1 | SYSYC_CC_RISCV64=./cc SYSYC_QEMU_RISCV64=unused \"$SYSYC\" run";
    folder.exits(3, &format!("{line} --target riscv64 --qemu ./qemu a.sy"));
    assert_eq!(folder.stdout("uniq used"), "cc\nqemu\n");
}

#[test]
fn checking_stops_at_the_faulty_line() {
    let folder = Folder::new();
    for (statement, message) in [
        ("a[n] = 1;", "out-of-bounds"),
        ("putint(a[1]);", "uninitialized"),
        ("putint(unset + 1);", "uninitialized"),
        ("putint(7 / (n - 4));", "division by zero"),
    ] {
        folder.write(
            "f.sy",
            format!("int main() {{\n  int a[4], unset, n = getint();\n  putint(n);\n  {statement}\n  return 0;\n}}"),
        );
        let ran = folder.exits(1, "echo 4 | sysyc run --check -O2 f.sy");
        assert_eq!(ran.stdout, "4");
        assert_holds(&ran.stderr, &[message, "f.sy:4", statement]);
    }
}
