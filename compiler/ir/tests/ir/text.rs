use proptest::prelude::*;
use proptest::sample::Index;
use sysyc_ir::{interp, parse};

use crate::VERSION_1;

#[test]
fn printing_gives_back_what_was_read() {
    assert_eq!(parse(VERSION_1).unwrap().to_string(), VERSION_1);
}

fn error_in_main(body: &str) -> String {
    parse(&format!("func i32 @main() {{\na:\n{body}\n}}")).unwrap_err().to_string()
}

#[test]
fn errors_are_located() {
    assert_eq!(error_in_main("  return %x"), "3:10: `%x` is not a value");
    assert_eq!(error_in_main("  jump b"), "3:8: expected a block's label");
    assert!(parse("sysyc-ir 99").unwrap_err().to_string().starts_with("1:10: expected a format version"));
}

#[test]
fn the_verifier_names_the_broken_invariant() {
    let broken = [
        ("%x = add i32 1, 2:i64\nreturn %x", "3:1", "wrong operands"),
        ("%y = add i32 %x, 1\n%x = add i32 1, 2\nreturn %y", "3:1", "does not dominate"),
        ("%x = add i32 1, 2", "3:1", "no terminator"),
        ("jump a", "1:", "entry block has a predecessor"),
        ("jump b\nb:\n%x = add i32 1, 2\n%y = phi i32 [a: 1]\nreturn %y", "6:1", "phi comes too late"),
    ];
    for (body, place, complaint) in broken {
        let error = error_in_main(body);
        assert!(error.starts_with(place) && error.contains(complaint), "{error}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(20_000))]

    /// Whatever is accepted must also print, read back and run without a panic.
    #[test]
    fn mutants_are_refused_or_sound(edits in prop::collection::vec((any::<[Index; 2]>(), 0..4), 1..3)) {
        let mut words: Vec<&str> = VERSION_1.split_inclusive([' ', '\n', ',', ':', '(', '[', '.']).collect();
        for ([at, from], kind) in edits {
            let (at, other) = (at.index(words.len()), *from.get(&words));
            match kind {
                0 => words[at] = other,
                1 => words.insert(at, other),
                2 => words[at] = "",
                _ => words[at] = *from.get(&["é", "\"", "\\", "4294967295", "-1", "\n", "void ", "}\n"]),
            }
        }
        match parse(&words.concat()) {
            Err(error) => prop_assert!(error.line > 0 && error.column > 0),
            Ok(module) => {
                prop_assert!(parse(&module.to_string()).is_ok());
                let options = interp::Options { check: true, fuel: Some(1000) };
                _ = interp::run(&module, &mut std::io::empty(), &mut std::io::sink(), options);
            }
        }
    }
}
