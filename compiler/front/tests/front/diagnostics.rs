//! What the messages say, and that one run reports each independent mistake once.

use crate::{assert_says, ir, messages, summary};

fn in_main(body: &str) -> String {
    format!("int main() {{ int i = 0, a[4] = {{}};\n{body}\nreturn i; }}")
}

#[test]
fn a_message_shows_the_line_and_a_second_label() {
    let expected = "\
error: `total` is defined twice
 --> test.sy:3:9
  |
3 |     int total;
  |         ^^^^^
  |
 ::: test.sy:2:9
  |
2 |     int total;
  |         ----- info: first defined here
  |
";
    assert_eq!(messages("int main() {\n    int total;\n    int total;\n}\n"), expected);
}

#[test]
fn syntax_and_type_errors_are_reported_together() {
    let source = "\
int f(int a, b) {
    return a + ;
}
int g = 1 2;
int main() {
    int x = (1 + 2;
    x = missing + g + f(1);
    if (x < ) { x = other; } else break;
    while (x) { x = x - 1 }
    return missing + 1.5 % 2;
}";
    let expected = [
        "1:14 error: expected `int` or `float`, found `b`",
        "2:16 error: expected an expression, found `;`",
        "4:11 error: expected `;`, found `2`",
        "6:19 error: expected `)`, found `;`",
        "7:9 error: `missing` is not declared",
        "8:13 error: expected an expression, found `)`",
        "8:21 error: `other` is not declared",
        "8:35 error: `break` is only allowed inside a `while` loop",
        "9:27 error: expected `;`, found `}`",
        "10:26 error: `%` takes only ints",
    ];
    assert_eq!(summary(source), expected);
}

#[test]
fn unmatched_braces_give_one_error() {
    assert_says("int f() {\nif (1) {\nreturn 1;\n}\nint main() { return f(); }", "expected `}` before this function");
    assert_says("int main() {\nwhile (1) {\nif (1) {", "expected `}`, found the end of the file");
    assert_says("int main() {\nint i;\n}\ni = 1;\nreturn i;\n}", "expected a declaration or a function");
}

#[test]
fn c_that_sysy_lacks_is_named() {
    let cases = [
        ("for (int j = 0; j < 4; j++) { if (a[j]) continue; }", "SysY has no `for`"),
        ("switch (i) {\ncase 1: i = 2; break;\ndefault: i = 3;\n}", "SysY has no `switch`"),
        ("i++;", "SysY has no `++` operator"),
        ("while (i-- > 0) {}", "SysY has no `--` operator"),
        ("i -= 1;", "write `a = a - b;`"),
        ("i *= 2;", "write `a = a * b;`"),
        ("i = i << 2;", "SysY has no `<<` operator"),
        ("i = i | 2;", "SysY has no bit operators"),
        ("i = ~i;", "SysY has no bit operators"),
        ("i = (float)i / 2;", "SysY has no casts"),
        ("*a = 1;", "SysY has no pointers"),
        ("getarray(&i);", "SysY has no pointers"),
        ("if (i = 1) i = 2;", "compare with `==`"),
        ("unsigned int u = 1; i = u;", "SysY has no `unsigned`"),
        ("const double d = 1; i = d;", "SysY has no `double`"),
        ("printf(\"%d\", i);", "print with `putint`"),
        ("#include <stdio.h>", "need no declaration"),
        ("putint（i);", "write the ASCII `(`"),
        ("i\u{a0}= 1;", "U+00A0 is not an ordinary space"),
        ("int 变量 = 1;", "`变量` may only stand in a comment or a string"),
    ];
    for (body, expected) in cases {
        assert_says(in_main(body), expected);
    }
    assert_says("int main(void) { return 0; }", "empty parameter list");
    assert_says("struct point { int x; int y; };\nint main() { return 0; }", "SysY has no `struct`");
    assert_says("long twice(long n) { return 2 * n; }\nint main() { return twice(1); }", "SysY has no `long`");
}

#[test]
fn near_names_are_suggested() {
    assert_says("int counter;\nint main() { return conuter; }", "did you mean `counter`?");
    assert_says("int main() { putInt(1); }", "did you mean `putint`?");
    assert_says("int main() { retrun 0; }", "did you mean `return`?");
    assert_says("int mian() { return 0; }", "did you mean to define it here?");
    assert!(!messages("int counter;\nint main() { return zebra; }").contains("did you mean"));
}

#[test]
fn doubtful_programs_compile_with_a_warning() {
    let cases = [
        ("int f(int n) { if (n) return 1; } int main() {}", "without returning a value"),
        ("int f(int n) { while (1) if (n) break; } int main() {}", "without returning a value"),
        ("int main() { return getint() % (2 - 2); }", "division by zero"),
        ("int main() { int a[1] = {1.5}; }", "truncated"),
        ("int main() { int i = 0; ++i; }", "change nothing"),
        ("int main() { putfloat(1e39); }", "becomes infinity"),
        ("int main() { putf(\"%d\", 1.5); }", "should be of type `int`"),
        ("int main() { putf(\"%d %*f\", 1, 2); }", "takes 3 values"),
        ("int main() { // C:\\\nreturn 1;\n}", "takes in the next line"),
    ];
    for (source, expected) in cases {
        ir(source);
        assert_says(source, expected);
    }
}

#[test]
fn sound_programs_get_no_warning() {
    let source = "\
int sign(int n) { if (n < 0) return -1; else if (n > 0) return 1; else return 0; }
int wait() { while (1) { while (getch()) break; if (getint()) return 1; } }
int main() { putf(\"%5.2f%% %c\", 1.0 / 0, - -sign(wait())); }";
    assert_eq!(messages(source), "");
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    let messages = messages(in_main(&"a = 1;\n".repeat(500)));
    assert_eq!(messages.matches("cannot be assigned to").count(), 100);
    assert!(messages.ends_with("too many errors; only the first 100 are shown\n"), "{messages}");
}

#[test]
fn a_very_long_line_is_located_but_not_printed() {
    let source = format!("int main() {{ return {}oops{}; }}", "1 + ".repeat(5000), " + 1".repeat(5000));
    assert_eq!(summary(&source), ["1:20021 error: `oops` is not declared"]);
    assert!(messages(&source).len() < 1000);
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let messages = messages("int main() { return \x1b[2J; }");
    assert!(messages.contains("U+001B") && !messages.contains('\x1b'), "{messages:?}");
}
