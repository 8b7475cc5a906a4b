//! The warnings of likely mistakes: where each is given, and near misses where it is not.

use crate::{assert_says, ir, messages};

const FUNCTIONS: &str = "const int table[2] = {1, 2};
void clear(int v[]) { v[0] = 0; }
void relay(int n, int v[]) { if (n) relay(n - 1, v); else clear(v); }
int first(int v[]) { return v[0]; }";

fn in_main(body: &str) -> String {
    format!("{FUNCTIONS}\nint main() {{ int x = getint(), a[3][4] = {{}};\n{body}\nreturn 0; }}")
}

#[track_caller]
fn assert_warns(expected: &str, bodies: &[&str]) {
    for body in bodies {
        ir(in_main(body));
        assert_says(in_main(body), expected);
    }
}

#[track_caller]
fn assert_silent(bodies: &[&str]) {
    for body in bodies {
        assert_eq!(messages(in_main(body)), "", "{body}");
    }
}

#[test]
fn a_stray_semicolon() {
    assert_warns(
        "this `;` is the whole body",
        &["if (x); putint(1);", "if (x) x = 1; else; x = 2;", "while (x < 3); x = 1;", "while (getch()); { x = 1; }"],
    );
    assert_warns("body of the `if`", &["if (getint()); x = 1;", "if (x && getint()); { x = 1; }"]);
    assert_silent(&["if (x && getint());", "if (x || getch() || 1); x = 1;"]);
    assert_silent(&["if (x)\n;", "if (x) {}", "if (x); else x = 1;", "while (getch() != 10);", "while (1);"]);
}

#[test]
fn a_chain_of_comparisons() {
    assert_warns("do not chain", &["if (1 < x < 3) x = 0;", "x = 3 >= x > 1;"]);
    assert_silent(&["x = (1 < x) < 3;", "x = x < 1 == x < 2;", "x = 1 < x && x < 3;"]);
}

#[test]
fn a_comparison_as_a_statement() {
    assert_warns("to assign, write `=`", &["x == 3;", "a[1][x] == getint();"]);
    assert_warns("comparison is not used", &["x != 3;"]);
    assert_silent(&["x == 3 && getint();", "x;", "x + 1;"]);
}

#[test]
fn a_constant_subscript_out_of_range() {
    assert_warns("runs from 0 to 2", &["a[3][x] = 1;", "x = a[1 - 2][0];", "clear(a[table[1] + 1]);"]);
    assert_warns("the subscript 4 is out of range for `a`", &["x = a[x][4];"]);
    assert_silent(&["a[2][3] = 1;", "if (0) a[3][0] = 1;", "x = x && 0 && a[3][0];", "return 0; a[3][0] = 1;"]);
    assert_silent(&["if (x || 1) x = 2; else a[3][0] = 1;"]);
    assert_says("int f(int v[]) { return v[-1]; } int main() {}", "subscripts start at 0");
    assert_eq!(messages("int f(int v[2]) { return v[9]; } int main() {}"), "");
}

#[test]
fn a_variable_that_is_surely_unset() {
    assert_warns(
        "`u` is read before it is given a value",
        &[
            "int u; putint(u);",
            "int u = u + 1;",
            "float u[2]; putfloat(u[x]);",
            "int u; if (x) u = 1; else putint(u);",
            "int u; while (u < 3) u = getint();",
            "int u; while (x) { if (x % 2) u = u + x; x = x - 1; }",
            "while (x) { int u; if (x == 1) putint(u); u = x; x = x - 1; }",
        ],
    );
    assert_silent(&[
        "int u; if (x) u = 1; if (x) putint(u);",
        "int u[2]; getarray(u); putint(u[0]);",
        "int u[2]; clear(u); putint(u[0]);",
        "int u, i = 0; while (i < x) { if (i) putint(u); u = i; i = i + 1; }",
        "int u, i = 0; while (i < x) { if (i) u = u + 1; else u = 0; i = i + 1; }",
        "int u, i = 0; while (i < x) { u = i && u; i = i + 1; }",
        "int u; if (0) putint(u);",
        "tensor int u[2]; u = 0; putint(u[1]);",
    ]);
}

#[test]
fn a_constant_array_that_a_callee_writes() {
    assert_warns(
        "`table` is passed to a function that writes it",
        &["clear(table);", "relay(x, table);", "getarray(table);"],
    );
    assert_silent(&["first(table);", "putarray(2, table);", "relay(x, a[1]);"]);
}
