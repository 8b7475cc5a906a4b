//! The forms beyond standard SysY that courses use: where each is accepted, and its near misses.

use crate::{assert_says, ir, messages, run};

fn output(source: &str) -> String {
    run(source.as_bytes(), b"", true).unwrap()
}

#[track_caller]
fn assert_refused(items: &str, expected: &str) {
    let source = format!("{items}\nint main() {{}}");
    assert_says(&source, expected);
    assert!(messages(&source).starts_with("error"));
}

#[test]
fn the_header_of_the_library_may_be_included() {
    let lines = [
        "#include <sysy/sylib.h>",
        "#include \"sylib.h\"",
        "#include\"sysy.h\"  ",
        " \t# include\t<sylib.h> // the library",
        "/* first */ #include \"../lib/sylib.h\" /* second */",
    ];
    for line in lines {
        let source = format!("int x;\r\n{line}\r\nint main() {{ starttime(); }}");
        assert_eq!((ir(&source), messages(&source)), (ir("int x;\n\nint main() { starttime(); }"), String::new()));
    }
    assert_eq!(messages("#include <sylib.h> /* two\nlines */\nint main() {}\n#include <sylib.h>"), "");
}

#[test]
fn any_other_directive_is_refused() {
    let lines = [
        "#include <stdio.h>",
        "#include \"mysylib.h\"",
        "#include <sylib.h\"",
        "#include sylib.h",
        "#include",
        "#include \"sylib.h\" int x;",
        "int x; #include \"sylib.h\"",
        "#pragma once",
        "#define sylib.h",
    ];
    lines.into_iter().for_each(|line| assert_refused(line, "SysY has no preprocessor"));
}

#[test]
fn doubtful_numbers_get_a_warning() {
    assert_says("int main() { return 2.5f * 2; }", "`2.5f` has a suffix");
    assert_says("int main() { return 1 - 2147483648; }", "wraps to -2147483648");
    assert_says("int main() { return -(2147483648); }", "wraps to -2147483648");
    assert_eq!(messages("int main() { return - 2147483648 + 0x80000000; }"), "");
    assert_eq!(ir("int main() { putfloat(0.1F); }"), ir("int main() { putfloat(0.1); }"));
}

#[test]
fn a_backslash_inside_a_gbk_character_is_named() {
    let program = |string: &[u8]| [b"int main() { // \xff\nputf(\"", string, b"\");\n}"].concat();
    for string in [&b"\xd5\\"[..], b"\xd5\\\xc7\xf3", b"\xc7\xf3\xd5\\n"] {
        assert_says(program(string), "second byte of a GBK character");
    }
    assert_eq!(messages(program(b"\xc7\xf3\\n")) + &messages(program("中\\n".as_bytes())), "");
    assert_says(program(b"\xc7\xf3\\"), "not closed");
}

#[test]
fn the_first_dimension_of_a_plain_parameter_is_ignored() {
    let source = "int last(int n, int a[n], int b[a[0] + 1][2], float c[100]) { return a[n - 1] + b[1][1] + c[0]; }
        int main() { int a[3] = {1, 2, 3}, b[2][2] = {4, 5, 6, 7}; float c[1] = {8}; return last(3, a, b, c); }";
    assert_eq!((output(source), messages(source)), ("18".to_owned(), String::new()));
    assert_refused("void f(int a[-1]) {}", "cannot be negative");
    assert_refused("void f(float x, int a[x]) {}", "must be an `int`");
    assert_refused("void f(int a[n]) {}", "`n` is not declared");
    assert_refused("void f(int a[2][]) {}", "expected a length");
    assert_refused("void f(int a[2) {}", "expected `]`");
    assert_refused("void g(tensor int t[]) { t = 0; } void f(int a[2]) { g(a); }", "shape of this array is not known");
}

#[test]
fn a_tensor_parameter_may_state_its_shape() {
    let source = "void twice(tensor int t[2]) { t = t * 2; }
        void through_tensor(tensor int t[]) { twice(t); }
        void through_array(int a[]) { twice(a); }
        void show(tensor int t[2]) { putarray(2, t); }
        int main() {
            tensor int m[2][2] = {1, 2, 3, 4};
            int a[3] = {5, 6, 7};
            through_tensor(m[0]); through_array(a); twice(a); show(m[0] + m[1]); putarray(3, a);
        }";
    assert_eq!((output(source), messages(source)), ("2: 5 8\n3: 20 24 7\n0".to_owned(), String::new()));
    let called = |rest: &str| format!("tensor int t[3]; int a[1]; void f(tensor int p[2]) {{}} {rest}");
    for rest in ["void g() { f(t); }", "void g() { f(-t); }", "void g(tensor int p[]) { f(p); } void h() { g(t); }"] {
        assert_refused(&called(rest), "expected a tensor of shape [2], found [3]");
    }
    assert_says(called("int main() { f(a); }"), "warning: this array is smaller");
    assert_refused("void f(int n, tensor int t[n]) {}", "must be a constant expression");
    assert_refused("void f(tensor int t[65536][65536]) {}", "the limit is 2 GiB");
    assert_refused("void f(tensor int a[2], tensor int b[3]) { a = b; }", "cannot be assigned");
}

#[test]
fn a_tensor_result_may_state_its_shape() {
    let source = "const int N = 2;
        tensor float [N][1] halve(tensor int t[][1], int N) { if (N) return halve(t, N - 1) / 2; return t; }
        tensor int[2] forever() { return forever(); }
        int main() { tensor int t[2][1] = {8, 12}; t = halve(t, 2); putarray(2, t); }";
    assert_eq!(output(source), "2: 2 3\n0");
    assert_refused("tensor int[2] f() { return 1; }", "not a single number");
    assert_refused("tensor int[2][1] f(tensor int t[2]) { return t; }", "has shape [2][1], but this tensor has [2]");
    assert_refused("tensor int[] f(tensor int t[2]) { return t; }", "expected a length");
    assert_refused("tensor int[2.0] f(tensor int t[2]) { return t; }", "must be an `int`");
    assert_refused("float[2] f() { return 0; }", "only a tensor result may have dimensions");
    assert_refused("tensor int[2] t;", "expected a name");
}

#[test]
fn a_tensor_worked_out_at_compile_time_equals_one_computed_later() {
    let operands = "const tensor int a[2][3] = {1, -2, 0, 2147483647, 5, 16777217};
        const tensor float b[3][2] = {0.1, 1e8, -0.0, 3.3, 7, -1e8};
        const tensor int cube[2][2][2] = {1, 2, 3, 4, 0, 6, 7};
        const tensor int wide[2][0] = {}, tall[0][2] = {};";
    let expressions = [
        "a @ b / 1e9",
        "7",
        "-0.0",
        "-(a @ b * 0)",
        "(cube[1] * 2000000000 + cube[0][1][1]) % 7",
        "100 / cube[0] / 3.0",
        "(a * 3) @ (b + 1) @ cube[1] / 1e10",
        "wide @ tall + 1",
    ];
    for (ty, print) in [("int", "putarray"), ("float", "putfarray")] {
        for expression in expressions {
            let (definition, rest) = (format!("tensor {ty} t[2][2] = {expression};"), format!("{print}(4, t); }}"));
            let later = output(&format!("{operands} int main() {{ {definition} {rest}"));
            for early in [format!("{definition} int main() {{"), format!("int main() {{ const {definition}")] {
                assert_eq!(output(&format!("{operands} {early} {rest}")), later);
            }
        }
    }
}

#[test]
fn only_a_global_tensor_reads_earlier_global_tensors() {
    let earlier = "tensor int m[2][2] = {1, 2, 3, 4}, zero[2]; int plain[2], n;";
    let source = format!("{earlier} tensor int g[2] = m[m[0][0]] * m[0][1] + zero; int main() {{ putarray(2, g); }}");
    assert_eq!(output(&source), "2: 6 8\n0");
    let refused = [
        ("const tensor int c[2] = m[0];", "this is a variable"),
        ("const tensor int c[2] = m[0][0];", "this is a variable"),
        ("tensor int g[2] = {m[0][0]};", "this is a variable"),
        ("int x = m[0][0];", "this is a variable"),
        ("tensor int g[2] = zero + plain[0];", "this is a variable"),
        ("tensor int g[2] = m[n];", "this is a variable"),
        ("void f() { tensor int t[2] = 1; const tensor int c[2] = t; }", "this is a variable"),
        ("tensor int g[2] = getint();", "this is a call"),
        ("tensor int g[2] = m[2];", "outside its tensor"),
        ("tensor int g[2] = m[0] % zero;", "divides an element by zero"),
        ("tensor int g[2] = g + 1;", "`g` is not declared"),
        ("tensor int g[3] = zero;", "a [2] tensor cannot be assigned to a [3] one"),
        ("tensor int g[2] = plain;", "is not an operand"),
        ("int a[2] = zero;", "needs a list in braces"),
        ("tensor int g[100000000] = 1;", "pass the limit"),
        ("tensor int a[1000][1000], g[1000][1000] = a @ a;", "pass the limit"),
    ];
    for (items, expected) in refused {
        assert_refused(&format!("{earlier} {items}"), expected);
    }
    assert_eq!(messages("tensor float g[100000000] = 0; int main() {}"), "");
}
