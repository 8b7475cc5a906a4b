//! The stated limits: what is at one compiles, and what is past it is refused by name.

use sysyc_front::{MAX_SOURCE_BYTES, Options, Source, SourceError, compile, print_ast};

use crate::{PLAIN, ir, messages, on_large_stack, run};

/// Each way to nest, as what stands before, the opening, the innermost part, the closing, and what stands after.
const NESTS: [[&str; 5]; 9] = [
    ["x = ", "(", "x", ")", ";"],
    ["x = ", "x || x && x == x < x + x * -(", "x", ")", ";"],
    ["x = ", "f(", "x", ")", ";"],
    ["x = ", "t[", "0", "]", ";"],
    ["t = ", "t + g(", "t", ")", ";"],
    ["", "{", ";", "}", ""],
    ["", "if (x) ", ";", "", ""],
    ["", "if (x) ; else { x = 1;", "", "}", ""],
    ["", "while (x) {", ";", "}", ""],
];

fn nested([before, open, inner, close, after]: [&str; 5], depth: usize) -> Source {
    let text = format!(
        "int x; tensor int t[1]; int f(int v) {{ return v; }} tensor int g(tensor int v[]) {{ return v; }}
        int main() {{ {before}{}{inner}{}{after} }}",
        open.repeat(depth),
        close.repeat(depth)
    );
    Source::decode("test.sy", text.as_bytes()).unwrap()
}

#[test]
fn nesting_up_to_the_limit_fits_the_stated_stack() {
    on_large_stack(|| {
        for nest in NESTS {
            // The body of `main` is a level, and so is the innermost condition.
            let source = nested(nest, 9_998);
            let outcome = compile(&source, Options::default());
            assert!(outcome.value.is_some(), "{}", outcome.diagnostics.render(&source, PLAIN));
            assert!(print_ast(&source).value.is_some());
        }
    });
}

#[test]
fn deeper_nesting_is_refused_before_anything_recurses() {
    for nest in NESTS {
        let source = nested(nest, 10_000);
        let messages = compile(&source, Options::default()).diagnostics.render(&source, PLAIN);
        assert!(messages.starts_with("error: nesting is deeper than the limit of 10000 levels"), "{messages}");
    }
}

#[test]
fn flat_chains_need_no_stack() {
    const LENGTH: usize = 12_000;
    let source = format!(
        "int main() {{ int x = getint(); tensor int t[1] = x; t = t{};
        {} x = {}x{}; if (x{}) return t[0] - x; }}",
        " + t".repeat(LENGTH),
        "if (x == 0) return 1; else ".repeat(LENGTH),
        "- ".repeat(LENGTH),
        " + 1".repeat(LENGTH - 7),
        " && x".repeat(LENGTH),
    );
    assert_eq!(run(source.as_bytes(), b"1", false).unwrap(), "7");
}

#[test]
fn the_size_of_the_source_is_limited() {
    let mut bytes = vec![b' '; MAX_SOURCE_BYTES];
    assert!(Source::decode("a.sy", &bytes).is_ok());
    bytes.push(b' ');
    assert_eq!(Source::decode("a.sy", &bytes).unwrap_err(), SourceError::TooLarge);
}

#[test]
fn storage_is_limited() {
    assert!(ir("int a[534000000] = {1}; int main() { int b[536870911] = {1}; }").len() < 1000);
    let past_the_limit = [
        "int a[536870912]; int main() {}",
        "int a[536000000]; int main() {}",
        "int a[0][65536][65536]; int main() {}",
        "int a[300000000], b[300000000], c[300000000]; int main() {}",
        "int main() { int a[300000000]; { float b[300000000]; } }",
        "void f(int a[][65536][65536]) {} int main() {}",
        "tensor int a[65536][1], b[1][65536]; int main() { a @ b; }",
    ];
    for source in past_the_limit {
        assert_eq!(messages(source).matches("the limit is 2 GiB").count(), 1, "{source}");
    }
}

#[test]
fn a_large_file_is_held_to_the_limit_on_storage_before_it_is_parsed() {
    let padded = |declarations: &str| messages(format!("{declarations} int main() {{ {} }} oops", ";".repeat(300_000)));
    let refused = padded("const int N = 300000000; int a[N] = {1}; void f() { const int b[N] = {}; }");
    assert!(refused.contains("the limit is 2 GiB") && !refused.contains("found `oops`"), "{refused}");
    let fitting = padded("const int N = 300000000; void f() { int a[N]; } void g() { const int N = 1; int b[N][9]; }");
    assert!(!fitting.contains("limit") && fitting.contains("found `oops`"), "{fitting}");
}

#[test]
fn the_tokens_of_code_are_limited_but_not_those_of_signs_and_plain_lists() {
    // The open comment at the end spares us the parsing.
    let scanned = |text: String| messages(text + "\n/*");
    let function = format!("void f() {{ {} }}", "x;".repeat(900_000));
    for (text, subject) in [
        (format!("int main() {{ x = x{}; }}", "+1".repeat(1_000_000)), "this function or list"),
        (format!("int a[] = {{1{}}};", "+1".repeat(1_000_001)), "this function or list"),
        (format!("int a{};", ",a".repeat(1_000_000)), "the text outside functions"),
        (function.repeat(5), "the program"),
    ] {
        assert!(scanned(text).starts_with(&format!("error: {subject} is longer than the limit of")), "{subject}");
    }
    let list = format!("float a[] = {{{}}};", "{-1.5e-3,2},".repeat(300_000));
    for text in [list, format!("int x = {}1;", "-".repeat(2_100_000))] {
        assert!(scanned(text).starts_with("error: this comment is never closed"));
    }
}

#[test]
fn the_code_is_limited() {
    let products =
        |count: usize| messages(format!("tensor int t[2][2];\nint main() {{\nt = t{};\n}}", "@t".repeat(count)));
    assert_eq!(products(100), "");
    assert!(
        products(100_000).starts_with("error: the code passes the limit of 4200000 operations here\n --> test.sy:3:")
    );
}

#[test]
fn scalars_go_to_memory_where_ssa_form_would_be_quadratic() {
    let each = |count: usize, text: &str| (0..count).map(|at| text.replace('#', &at.to_string())).collect::<String>();
    let arms = |count| each(count, "int v# = 0;") + &each(count, "if (x == #) v# = #; else ") + "{} x = v7 + v8;";
    let nest = |count| each(count, "int v# = 1; while (v#) { v# = 0;") + &each(count, "}");
    for (few, many) in [(arms(100), arms(600)), (nest(100), nest(600))] {
        let program = |body: &str| format!("int main() {{ int x = getint(); {body} return x; }}");
        assert!(!ir(program(&few)).contains("load"));
        assert!(!ir(program(&many)).contains("phi"));
        assert_eq!(on_large_stack(|| run(program(&many).as_bytes(), b"7", false)).unwrap(), "7");
    }
}

#[test]
fn a_tensor_has_at_most_64_dimensions() {
    let declared = |ty: &str, rank: usize| messages(format!("{ty} t{}; int main() {{}}", "[1]".repeat(rank)));
    assert_eq!(declared("tensor int", 64) + &declared("int", 65), "");
    assert!(declared("tensor int", 65).contains("limit of 64 dimensions"));
}

#[test]
fn shapes_cannot_multiply_without_end() {
    let mut source = "void f0(tensor int a[], tensor int b[]) { a = 0; b = 0; }\n".to_owned();
    let tensors: String = (1..=300).map(|length| format!("tensor int t{length}[{length}];")).collect();
    let calls = |call: &str| (1..=300).map(|length| format!("{call}t{length});")).collect::<String>();
    source = source.replace('}', &format!("{}}}", "a = b[0];".repeat(20)));
    source += &format!("{tensors} void f1(tensor int a[]) {{ {} }} int main() {{ {} }}", calls("f0(a, "), calls("f1("));
    assert_eq!(messages(source).matches("limit of 8 MiB").count(), 1);
}
