//! The twin follows the language's rules. gcc checks its arithmetic, but cannot check how it reads the source.

use crate::case;

fn output(top: &str, body: &str) -> String {
    String::from_utf8(case(&format!("{top} int main() {{ {body} return 0; }}")).unwrap().behaviour.output).unwrap()
}

#[test]
fn operands_and_assignments_go_from_left_to_right() {
    let top = "int g, a[3]; int next() { g = g + 1; return g; }";
    assert_eq!(output(top, "a[g] = g * 10 + next() * 100 + g; putarray(3, a);"), "3: 101 0 0\n");
}

#[test]
fn numbers_wrap_and_round_as_specified() {
    let body = r#"int m = -2147483648; putf("%d %d %d %a %d", m / -1, m % -1, 0xffffffff + 010, 0.1 * 3, -7 / 2);"#;
    assert_eq!(output("", body), "-2147483648 0 7 0x1.333334p-2 -3");
}

#[test]
fn braces_may_be_elided() {
    assert_eq!(output("int a[3][2] = {1, 2, {3}, 4};", "putarray(6, a);"), "6: 1 2 3 0 4 0\n");
}

#[test]
fn tensor_assignments_read_old_values() {
    let top = "tensor int a[2][2] = {1, 2, 3, 4}; tensor int twice(tensor int x[]) { return x + x; }";
    let body = "a = a @ a; a = a - a[0][0]; a[0] = twice(a[1]); putarray(4, a);";
    assert_eq!(output(top, body), "4: 16 30 8 15\n");
}

#[test]
fn reading_produces_the_input() {
    let read = case("int main() { int a[2]; getarray(a, 2, 7, 7); return getint(5, 5) + a[1]; }").unwrap();
    assert_eq!((read.behaviour.input.as_str(), read.behaviour.exit_code), (" 2 7 7 5", 12));
}

#[test]
fn globals_may_fill_two_gibibytes_and_recursion_may_be_deep() {
    let top = "int a[534000000] = {7}; int down(int n) { if (n == 0) return a[0]; return down(n - 1) + 1; }";
    let body = "a[533999999] = 2; putint(down(5000) + a[533999999] + a[1000000]); putarray(2, a);";
    assert_eq!(output(top, body), "50092: 7 0\n");
    assert!(case("int a[534000000], b[2870912]; int main() { return a[0] + b[0]; }").is_err());
}

#[test]
fn undefined_and_invalid_programs_are_turned_away() {
    for (body, reason) in [
        ("int a[2][2] = {}; a[1][2] = 1;", "refused: leaves an array"),
        ("int x; putint(x);", "refused: reads an indeterminate value"),
        ("int i = 0; while (i < 2) { int x; if (i) putint(x); x = 1; i = i + 1; }", "refused: reads an indeterminate"),
        ("putint(1 / 0);", "refused: divides by zero"),
        ("int x = 3e9;", "refused: converts out of range"),
        ("putfloat(0.0 / 0);", "refused: prints a NaN"),
        ("while (1) {}", "refused: runs too long"),
        ("break;", "invalid"),
        ("int x = 1; int x = 2;", "invalid"),
        ("const int c = 1; c = 2;", "invalid"),
        ("int n = 2; int a[n];", "invalid"),
        ("putint(1.0 % 2);", "invalid"),
        ("putint(4294967296);", "invalid"),
        ("int a[2] = {}; a = a + 1;", "invalid"),
        ("tensor int a[2] = 0, b[3] = a;", "invalid"),
    ] {
        let complaint = case(&format!("int main() {{ {body} return 0; }}")).err().unwrap_or_default();
        assert!(complaint.starts_with(reason), "{body}: {complaint}");
    }
}

#[test]
fn a_global_cannot_take_the_name_of_a_library_function() {
    let complaint = case("int putint; int main() { putint(1); return 0; }").err().unwrap_or_default();
    assert!(complaint.starts_with("invalid"), "{complaint}");
}
