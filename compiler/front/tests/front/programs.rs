//! The programs of `testcases` that are about the language, straight from the front end.

use std::fs;

use crate::{messages, programs_in, run};

fn assert_outputs(folder: &str, checking: bool) {
    let lines = |text: &str| text.trim_end().lines().map(|line| line.trim_end().to_owned()).collect::<Vec<_>>();
    for path in programs_in(folder) {
        let input = fs::read(path.with_extension("in")).unwrap_or_default();
        let expected = fs::read(path.with_extension("out")).unwrap();
        let output = run(&fs::read(&path).unwrap(), &input, checking);
        let output = output.unwrap_or_else(|trap| panic!("{}:{}: {trap}", path.display(), trap.line));
        assert_eq!(lines(&output), lines(&String::from_utf8_lossy(&expected)), "{}", path.display());
    }
}

#[test]
fn language_programs_print_what_is_expected() {
    assert_outputs("programs/language", false);
}

#[test]
fn tensor_programs_print_what_is_expected() {
    assert_outputs("programs/tensor", false);
}

#[test]
fn the_checking_mode_finds_no_fault_in_sound_programs() {
    assert_outputs("programs/language", true);
}

#[test]
fn each_invalid_program_gets_one_error_at_its_marked_line() {
    let mut failures = String::new();
    for path in programs_in("invalid") {
        let source = fs::read(&path).unwrap();
        let messages = messages(&source);
        let marked = String::from_utf8_lossy(&source).lines().position(|line| line.contains("// error:")).unwrap() + 1;
        let anywhere = path.file_name().unwrap().to_string_lossy().starts_with("nolocation");
        let errors = messages.lines().filter(|line| line.starts_with("error")).count();
        if errors != 1 || !(anywhere || messages.contains(&format!("--> test.sy:{marked}:"))) {
            failures += &format!("{}\n{messages}\n", path.display());
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
