//! `sysyc run --check`.

use crate::{Folder, assert_holds};

/// What checking says of a program that it stops.
#[track_caller]
fn complaint(source: &str, input: impl AsRef<[u8]>) -> String {
    let folder = Folder::new();
    folder.write("f.sy", source);
    folder.write("f.in", input);
    folder.exits(1, "cat f.in | sysyc run --check -w f.sy").stderr
}

#[test]
fn a_bad_index_is_shown_with_its_array_and_the_calls() {
    let source = "\
int at(int row[], int n) {
    if (n < 4) return at(row, n + 1);
    return row[n];
}
int main() {
    int grid[3][4] = {};
    return at(grid[2], 1);
}";
    let expected = "\
error: out-of-bounds access to `row[4]`, element 12 of an array of 12
 --> f.sy:3, in function `at`
  |
3 |     return row[n];
  |
  = note: here `row[4]` is `grid[3][0]` of `main`
  = note: `int grid[3][4]` is declared on line 6, and runs from `grid[0][0]` to `grid[2][3]`
  = note: called from `at` at f.sy:2, 3 times
  = note: called from `main` at f.sy:7
";
    assert_eq!(complaint(source, ""), expected);
}

#[test]
fn each_mistake_is_named_at_its_line() {
    for (statement, message) in [
        ("g[0][n - 5] = 1;", "out-of-bounds access to `g[0][-1]`"),
        ("putarray(5, g[1]);", "out-of-bounds access to `g[2][0]`"),
        ("putint(a[n - 3]);", "read of an uninitialized value: `a[1]`"),
        ("a[0] = 1; putarray(2, a);", "read of an uninitialized value: `a[1]`"),
        ("putint(unset + 1);", "read of an uninitialized value: `unset`"),
        ("getarray(c);", "store to a constant array: `c[0]`"),
        ("putint(7 / (n - 4));", "division by zero"),
        ("n = n * 1e9;", "the float 4000000000.0 does not fit in an `int`"),
        ("n = 0.0 / (n - 4);", "the float NaN does not fit"),
        ("getint(); getint();", "read past the end of the input"),
        ("getarray(a);", "read past the end of the input"),
        ("while (getch()) {}", "read past the end of the input"),
        ("n = sign(n) + sign(0);", "use of the missing return value of `sign`"),
    ] {
        let source = format!(
            "int g[2][3]; const int c[1] = {{}}; int sign(int n) {{ if (n) return 1; }}
            int main() {{ int a[4], unset, n = getint();\n{statement}\n}}"
        );
        assert_holds(&complaint(&source, "4 1\n"), &[message, "f.sy:3", statement]);
    }
}

#[test]
fn input_that_is_no_number_is_shown() {
    let source = "int main() { return getint() + getint(); }";
    assert_holds(&complaint(source, "1,2"), &["the input goes on with `,`"]);
    assert_holds(&complaint(source, "\u{feff}1 2"), &["byte order mark"]);
}

#[test]
fn a_result_may_be_missing_if_it_is_not_used() {
    let folder = Folder::new();
    folder.write(
        "f.sy",
        "int down(int n) { if (n) { down(n - 1); return n; } }
         int main() { int lowest = -2147483648.0 + getint(); down(0); return down(5); }",
    );
    folder.exits(5, "echo 0 | sysyc run --check f.sy");
}

#[test]
fn a_result_that_depends_on_the_order_gets_a_warning() {
    let folder = Folder::new();
    let said = |statement: &str| {
        let next = "int count, a[9]; int next() { count = count + 1; return count; }";
        let main = format!("int main() {{ putint(next() + next());\n{statement}\nputarray(9, a); }}");
        folder.write("f.sy", format!("{next}\n{main}"));
        folder.stderr("echo 3 5 | sysyc run --check f.sy")
    };
    for statement in [
        "putint(getint() - getint());",
        "a[0] = count + next();",
        "a[getint()] = getint();",
        "putf(\"%d %d\", next(), next());",
    ] {
        let said = said(statement);
        assert_holds(&said, &["warning: the result depends on the order of evaluation\n --> f.sy:3\n"]);
        assert_eq!(said.matches("warning").count(), 1, "{said}");
    }
    for statement in ["putint(getint() * getint());", "count = next();", "putint(next() == 3 && next() == 4);"] {
        assert!(!said(statement).contains("warning"), "{statement}");
    }
}
