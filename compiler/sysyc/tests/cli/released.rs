//! What users saved with a release still opens, and what they typed still works. The files are in `tests/released/`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::{Folder, TARGETS, assert_holds, project};

const SHARED_FLAGS: &str = "--target=aarch64 -g -fverbose-asm -w --threads=1 --regalloc=color --remarks --stats --verify \
    --print-before=dce --print-after=dce --disable=gvn,layout --passes=inline,dce --time-passes --pass-stats=stats.tsv \
    --max-registers=8 --min-thresholds";

/// A working folder that also holds the files of 0.1.0.
fn released() -> Folder {
    let folder = Folder::new();
    let saved = project("compiler/sysyc/tests/released/0.1.0");
    for part in ["", "suite"].map(Path::new) {
        for entry in fs::read_dir(saved.join(part)).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file())
        {
            folder.write(part.join(entry.file_name()).to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
    }
    folder
}

/// The names in `names.txt` of these kinds.
fn names(folder: &Folder, kinds: &[&str]) -> Vec<String> {
    let text = folder.read("names.txt");
    let rows = text.lines().map(|line| line.split_once(' ').unwrap());
    rows.filter(|(_, kind)| kinds.contains(kind)).map(|(name, _)| name.to_owned()).collect()
}

/// A script that read `old` must find each of its fields in `new`, with the same type.
#[track_caller]
fn assert_keeps_fields(old: &Value, new: &Value) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old {
                assert_keeps_fields(value, new.get(key).unwrap_or_else(|| panic!("`{key}` is gone")));
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            assert_eq!(old.len(), new.len());
            old.iter().zip(new).for_each(|(old, new)| assert_keeps_fields(old, new));
        }
        _ => assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{old} became {new}"),
    }
}

fn json(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

#[test]
fn saved_ir_opens_whole_and_runs() {
    let folder = released();
    let expected = folder.read("suite/tour.out");
    for target in TARGETS {
        for file in ["plain.ir".to_owned(), format!("{target}.ir")] {
            let printed = folder.stdout(&format!("sysyc --verify --passes=none --emit=ir {file}"));
            assert_eq!(printed, folder.read(&file));
            for flags in ["--interpret", "-O2 --verify"] {
                let ran = folder.exits(3, &format!("sysyc run --target {target} {flags} {file} < suite/tour.in"));
                assert_eq!(ran.stdout + "\n3\n", expected, "{flags} {file}");
            }
        }
    }
}

#[test]
fn a_saved_test_run_is_compared_whole() {
    let folder = released();
    let same = folder.exits(1, "sysyc test --target both suite --compare test.json --json new.json").stdout;
    assert_holds(&same, &["on 6 common cases", "no change"]);
    assert_keeps_fields(&json(&folder, "test.json"), &json(&folder, "new.json"));

    folder.write("suite/wrong.out", "1\n");
    let mended = folder.stdout("sysyc test suite/wrong.sy --compare test.json");
    assert_holds(&mended, &["fixed", "suite/wrong: wrong output -> passed"]);
}

#[test]
fn a_saved_benchmark_run_is_compared_whole() {
    let folder = released();
    let columns = "--peers gcc-O2 --variant= --variant=--threads=1";
    let report = folder.stdout(&format!("sysyc bench suite/tour.sy {columns} --compare bench.json --json new.json"));
    assert_holds(&report, &["compared with the saved run", "speed-up "]);
    assert_keeps_fields(&json(&folder, "bench.json"), &json(&folder, "new.json"));
}

#[test]
fn pass_statistics_keep_their_form() {
    let folder = released();
    let saved = folder.read("pass-stats.tsv");
    let written = folder.stdout("sysyc -S -O2 --pass-stats=- suite/tour.sy");
    assert_eq!(written.lines().next(), saved.lines().next());
    let names = |text: &str| -> Vec<String> {
        let name = |line: &str| {
            let [name, runs, changes] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
            assert!(changes.parse::<u32>().unwrap() <= runs.parse().unwrap(), "{line}");
            name.to_owned()
        };
        text.lines().skip(1).filter(|line| !line.starts_with("legalize\t")).map(name).collect()
    };
    for names in [names(&saved), names(&written)] {
        assert!(names.len() > 50);
        folder.stdout(&format!("sysyc passes --disable={}", names.join(",")));
    }
}

#[test]
fn each_released_name_disables_something() {
    let folder = released();
    let count = |flags: &str| folder.stdout(&format!("sysyc passes {flags}")).lines().count();
    let (all, names) = (count(""), names(&folder, &["pass", "stage"]));
    for name in &names {
        assert!(count(&format!("--disable={name}")) < all, "{name}");
    }
    let line = format!("echo 21 | sysyc run -O2 --verify --disable={} a.sy", names.join(","));
    assert_eq!(folder.exits(3, &line).stdout, "42");
}

#[test]
fn each_released_pass_runs_and_prints_by_its_name() {
    let folder = released();
    let names = names(&folder, &["pass", "required"]);
    for name in &names {
        let flags = format!("--verify --passes={name} --print-before={name} --print-after={name}");
        assert_holds(&folder.stderr(&format!("sysyc -S {flags} dot.sy")), &["; before ", "; after "]);
    }
    let line = format!("sysyc run --interpret --verify --passes={} suite/tour.sy < suite/tour.in", names.join(","));
    assert_eq!(folder.exits(3, &line).stdout + "\n3\n", folder.read("suite/tour.out"));
}

#[test]
fn each_released_command_and_flag_works() {
    let folder = released();
    for line in folder.read("commands.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        folder.exits(0, &line.replace("$SHARED", SHARED_FLAGS));
    }
}
