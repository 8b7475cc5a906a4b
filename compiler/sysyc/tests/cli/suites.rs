//! `sysyc test` and `sysyc bench`.

use serde_json::Value;

use crate::{DOUBLE, Folder, assert_holds};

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
fn bench_counts_the_timed_region_only() {
    let folder = Folder::new();
    folder.write(
        "b/count.sy",
        "int spin(int n) { int x = 1; while (n > 0) { x = x * x * 2 + n * 2; n = n - 1; } return x; }
         int main() { int early = spin(getint()); starttime(); int x = spin(getint()); stoptime(); return x * early == 2; }",
    );
    folder.write("b/count.in", "3000000 100000");
    folder.write("b/count.out", "0");
    let flags = "--target riscv64 --no-peers --variant=-O0 --variant= --json r.json --chart r.svg";
    assert_holds(
        &folder.stdout(&format!("sysyc bench b {flags}")),
        &["instructions (millions)", "| count", "peak memory"],
    );
    let json: Value = serde_json::from_str(&folder.read("r.json")).unwrap();
    let count = |column: usize| {
        json["targets"][0]["cases"][0]["results"][column]["instructions"]["main_thread"].as_u64().unwrap()
    };
    assert!(200_000 < count(1) && count(1) < count(0) && count(0) < 3_000_000, "{} and {}", count(0), count(1));
    assert_holds(&folder.read("r.svg"), &["<svg", "speed-up over sysyc -O0", ">count<"]);

    folder.write("b/count.out", "1");
    assert_holds(&folder.exits(1, "sysyc bench b --no-peers").stdout, &["sysyc on b/count: wrong output"]);
}
