//! `sysyc test`.

use serde_json::Value;

use crate::{COPY, DOUBLE, Folder, assert_holds};

fn with_suite() -> Folder {
    let folder = Folder::new();
    for (name, source, expected) in [
        ("good", DOUBLE, "42\r\n3"),
        ("wrong", DOUBLE, "<41>\n3"),
        ("crash", "int a[1]; int main() { a[getint() * 10000000] = 1; return a[0]; }", "0"),
        ("endless", "int main() { while (getint() != 7) {} return 0; }", "0"),
        ("invalid", "int main() { return x; }", "0"),
    ] {
        folder.write(&format!("suite/{name}.sy"), source);
        folder.write(&format!("suite/{name}.in"), "21");
        folder.write(&format!("suite/{name}.out"), expected);
    }
    folder.write("suite/more/refused.sy", "int main() {\n  return x; // error: undefined\n}");
    folder.write("suite/more/accepted.sy", "int main() {\n  return 0; // error: none\n}");
    folder.write("suite/more/unanswered.sy", DOUBLE);
    folder
}

#[test]
fn each_kind_of_failure_is_reported_as_such() {
    let folder = with_suite();
    let ran = folder.exits(1, "sysyc test -O0 suite --skip endless --json r.json --junit r.xml");
    assert_holds(
        &ran.stdout,
        &[
            "ok    aarch64 suite/good",
            "ok    aarch64 suite/more/refused",
            "suite/wrong: wrong output\n      line 1, column 1:\n      - <41>\n      + 42\n",
            "suite/crash: crash\n      the program died of signal 11",
            "suite/invalid: compile error",
            "suite/more/accepted: not rejected",
            "suite/more/unanswered: broken case",
            "2 passed, 5 failed",
        ],
    );
    let json: Value = serde_json::from_str(&folder.read("r.json")).unwrap();
    assert_eq!(json["version"], 1);
    assert_eq!([&json["cases"][0]["name"], &json["cases"][0]["verdict"]], ["suite/crash", "crash"]);
    assert_holds(
        &folder.read("r.xml"),
        &[r#"tests="7" failures="5""#, r#"<failure message="wrong output">"#, "&lt;41&gt;"],
    );
}

#[test]
fn an_endless_program_or_compiler_times_out() {
    let folder = with_suite();
    folder.write("suite/endless.sy", "int main() { while (1) {} return 0; }");
    let program = folder.exits(1, "sysyc test suite/endless.sy --timeout 2").stdout;
    assert_holds(&program, &["suite/endless: time-out"]);
    let compiler =
        folder.exits(1, "sysyc test suite/good.sy --timeout 0.2 --compiler 'sh -c \"sleep 600; true\"'").stdout;
    assert_holds(&compiler, &["the compiler did not end in 0.2 s"]);
}

#[test]
fn both_targets_filters_and_timers() {
    let folder = with_suite();
    let stdout = folder.stdout("sysyc test . --target both --filter good,dot --jobs 3");
    assert_holds(&stdout, &["aarch64: 2 of 2 passed; timers total ", "riscv64: 2 of 2 passed", "4 passed, 0 failed"]);
    assert_eq!(stdout.lines().filter(|line| line.contains("/dot  ") && line.ends_with(" s")).count(), 2, "{stdout}");
    folder.refuses("sysyc test suite --filter nothing", "the filters leave no case");
    folder.refuses("mkdir empty && sysyc test empty", "found no .sy");
}

#[test]
fn another_compiler_gets_the_contests_command_line() {
    let folder = with_suite();
    folder.write("their compiler", "echo \"$2 $3 $5\" >arguments; exec \"$SYSYC\" \"$@\"");
    folder.stdout("sysyc test suite/good.sy --compiler 'sh \"their compiler\"'");
    assert_eq!(folder.read("arguments"), "-S -o -O1\n");
    folder.stdout(
        "sysyc test suite/good.sy --target riscv64 --compiler \"'$SYSYC' --target {target} -So{output} {input}\"",
    );
    let garbage = folder.exits(1, "sysyc test suite/good.sy --compiler 'cp {input} {output}'").stdout;
    assert_holds(&garbage, &["link error"]);
    folder.refuses("sysyc test suite --compiler no-such-compiler", "cannot find the compiler");
}

#[test]
fn a_run_is_compared_with_a_saved_one() {
    let folder = with_suite();
    folder.exits(1, "sysyc test suite --filter good,wrong --json - >saved.json");
    let swapped = "mv suite/good.out x && mv suite/wrong.out suite/good.out && mv x suite/wrong.out";
    let stdout =
        folder.exits(1, &format!("{swapped} && sysyc test -q suite --filter good,wrong --compare saved.json")).stdout;
    assert_holds(&stdout, &["broken  aarch64 suite/good: passed -> wrong output", "fixed   aarch64 suite/wrong"]);
    folder.refuses(
        "sed -i 's/\"version\": 1/\"version\": 2/' saved.json && sysyc test suite --compare saved.json",
        "version 1",
    );
}

#[test]
fn a_compiler_compared_with_itself_has_not_changed() {
    let stdout = Folder::new().stdout("sysyc test dot.sy --json old.json && sysyc test dot.sy --compare old.json");
    assert_holds(&stdout, &["no change\n  speed-up 1.000 (geometric mean of 1 cases)"]);
}

#[test]
fn files_pass_however_they_were_saved() {
    let folder = Folder::new();
    let save = |form: &str, text: &str| match form {
        "bom" => format!("\u{feff}{text}").into_bytes(),
        "cr" => text.replace('\n', "\r").into_bytes(),
        _ => format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    };
    for form in ["bom", "cr", "utf16"] {
        folder.write(&format!("s/{form}.c"), "int main() { putint(getint()); putch(10); return getch(); }");
        folder.write(&format!("s/{form}.in"), save(form, "21\n"));
        folder.write(&format!("s/{form}.out"), save(form, "21\n10\n"));
    }
    assert_holds(&folder.stdout("sysyc test s"), &["3 passed"]);
}

#[test]
fn other_forms_of_out_files_are_taken_on_request_and_missing_ones_are_blessed() {
    let folder = Folder::new();
    folder.write("a.in", "21");
    for (text, flag) in [("42", "--no-exit-code"), ("423\n", "--no-newline")] {
        folder.write("a.out", text);
        assert_holds(&folder.exits(1, "sysyc test a.sy").stdout, &[&format!("would match with {flag}")]);
        folder.stdout(&format!("sysyc test a.sy {flag}"));
    }
    folder.exits(1, "sysyc test a.sy --bless");
    folder.stdout("rm a.out; sysyc test a.sy --bless");
    assert_eq!(folder.read("a.out"), "42\n3\n");
}

#[test]
fn a_crash_is_placed_and_can_be_run_again_from_what_is_kept() {
    for (target, assembly, line) in [
        ("aarch64", "main:; bl bad; ret; bad:; mov x1, 8; ldr w0, [x1]; ret", "line 8 of the assembly: ldr w0, [x1]"),
        ("riscv64", "main:; call bad; ret; bad:; li a1, 8; lw a0, 0(a1); ret", "line 8 of the assembly: lw a0, 0(a1)"),
    ] {
        let folder = Folder::new();
        folder.assembly_case("s/null", assembly, "0");
        let facts = ["SIGSEGV", "in function `bad`", line, "the address was 0x8"];
        let stdout = folder.exits(1, &format!("sysyc test s --target {target} {COPY} --keep 'kept here'")).stdout;
        assert_holds(&stdout, &facts);
        let again = stdout.lines().find_map(|line| line.trim().strip_prefix("to run it again: ")).unwrap();
        assert_holds(&folder.exits(1, &format!("rm -r s; {again}")).stdout, &facts);
        let run = format!("sysyc run --target {target} 'kept here/{target}/s/null/null.s'");
        assert_holds(&folder.exits(139, &run).stderr, &facts);
    }
}
