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
    assert!(ir("int a[536870911] = {1}; int main() { int b[536870911] = {1}; }").len() < 1000);
    let past_the_limit = [
        "int a[536870912]; int main() {}",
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
