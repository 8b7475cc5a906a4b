//! The form of the IR that the optimizer counts on, and the checking mode.

use sysyc_ir::interp::TrapKind;

use crate::{ir, run};

#[test]
fn scalars_stay_out_of_memory_and_only_assigned_ones_get_phis() {
    let ir = ir("int main() { int n = getint(), i = 0; while (i < n) { int step = 1; i = i + step; } return i; }");
    assert_eq!(ir.matches("phi").count(), 1, "{ir}");
    assert!(!ir.contains("load") && !ir.contains("store"), "{ir}");
}

#[test]
fn conditions_become_branches() {
    let ir = ir("int main() { int n = getint(); if (n > 1 && !(n > 5 || n == 3)) putint(n); }");
    assert_eq!(ir.matches("branch").count(), 3, "{ir}");
    assert!(!ir.contains("phi") && !ir.contains("zext"), "{ir}");
}

#[test]
fn each_subscript_is_one_index_with_its_line() {
    let ir = ir("int a[5][7];\nint main() {\nreturn a[getint()][2];\n}");
    let indices: Vec<&str> = ir.lines().filter(|line| line.contains("index")).collect();
    assert!(matches!(indices[..], [row, column] if row.contains("index.28") && column.contains("index.4")), "{ir}");
    assert!(indices.iter().all(|line| line.ends_with("!3")), "{ir}");
}

#[test]
fn a_list_stores_only_what_is_not_zero() {
    let counts = |declaration: &str| {
        let ir = ir(format!("int main() {{ {declaration} return a[getint()]; }}"));
        (ir.matches("memset").count(), ir.matches("store").count())
    };
    assert_eq!(counts("int a[100000] = {1, 0, 2};"), (1, 2));
    assert_eq!(counts("int a[2] = {1, 2};"), (0, 2));
    assert_eq!(counts("const int a[100] = {1, 2};"), (0, 0));
}

#[test]
fn a_long_list_of_constants_is_copied_each_time_it_is_reached() {
    let program = |last: &str| {
        let declaration = format!("int a[40000] = {{{} {last}}};", "3, 0,".repeat(17_000));
        let body = "putf(\"%d%d%d%d \", a[0], a[1], a[34000], a[39999]); a[0] = 9; a[1] = 9; a[39999] = 9;";
        format!("int main() {{ int i = 5; while (i < 7) {{ {declaration} {body} i = i + 1; }} }}")
    };
    for (last, copies, output) in [("4", 1, "3040 3040 \n0"), ("i", 0, "3050 3060 \n0")] {
        assert_eq!(ir(program(last)).matches("memcpy").count(), copies);
        assert_eq!(run(program(last).as_bytes(), b"", true).unwrap(), output);
    }
}

#[test]
fn arrays_may_be_empty() {
    let source =
        "int a[0] = {}, b[2][0] = {{}, {}}; int main() { tensor int t[0][3] = {}; t = t + 1; putarray(0, b); }";
    assert_eq!(run(source.as_bytes(), b"", true).unwrap(), "0:\n0");
}

#[test]
fn the_checking_mode_stops_at_the_faulty_line() {
    let cases = [
        ("int x;\nreturn x;", TrapKind::Uninitialized),
        ("int i = 0; while (1) { int x; if (i)\nreturn x; x = 1; i = 1; }", TrapKind::Uninitialized),
        ("int a[2]; a[0] = 1;\nreturn a[1];", TrapKind::Uninitialized),
        ("tensor int a[2], b[2];\na = b + 1;", TrapKind::Uninitialized),
        ("return 1 +\n1 / 0;", TrapKind::DivisionByZero),
        ("const int a[2] = {};\nreturn a[2];", TrapKind::OutOfBounds { index: 2, length: 2 }),
    ];
    for (body, kind) in cases {
        let trap = run(format!("int main() {{ {body} }}").as_bytes(), b"", true).unwrap_err();
        assert_eq!((trap.kind, trap.line), (kind, 2), "{body}");
    }
}
