//! What tensor expressions cost: their loops, temporaries and copies of functions.

use crate::{ir, messages, run};

/// Tensors too large for the stack, so that each temporary shows by name.
const TENSORS: &str = "tensor int a[40][40], b[40][40], c[40][40];";

/// The number of loops and of temporaries in a function.
fn cost(parameters: &str, body: &str, arguments: &str) -> (usize, usize) {
    let ir = ir(format!("{TENSORS} void f({parameters}) {{ {body} }} int main() {{ f({arguments}); }}"));
    let declarations = ir.lines().filter(|line| !line.starts_with(' ') && line.contains("temporary"));
    (ir.matches("branch").count(), declarations.count())
}

#[test]
fn an_elementwise_expression_is_one_flat_loop() {
    assert_eq!(cost("", "a = -a * 2 + b % c - a[0][0] / 1.5;", ""), (1, 0));
    assert_eq!(cost("tensor int p[][40], tensor int q[][40]", "p = q + a;", "a, a"), (1, 0));
}

#[test]
fn a_product_writes_to_its_destination_when_that_is_safe() {
    assert_eq!(cost("", "c = a @ b;", ""), (3, 0));
    assert_eq!(cost("", "c = (a @ b + a) % 7;", ""), (4, 0));
    assert_eq!(cost("", "a = (a + 1) @ b;", ""), (4, 1));
    assert_eq!(cost("tensor int p[][40]", "tensor int t[40][40] = p @ p;", "a"), (3, 0));
}

#[test]
fn a_product_that_may_meet_its_destination_gets_a_temporary() {
    assert_eq!(cost("", "a = a @ b;", ""), (4, 1));
    assert_eq!(cost("", "c = a @ b + c;", ""), (4, 1));
    assert_eq!(cost("tensor int p[][40]", "p = a @ b;", "c"), (4, 1));
}

#[test]
fn temporaries_are_used_again() {
    assert_eq!(cost("", "a = a @ b; b = b @ c; c = c @ a;", "").1, 1);
}

#[test]
fn only_a_recursive_function_allocates() {
    let allocations = |call: &str| {
        let ir = ir(format!("{TENSORS} void f(int n) {{ a = a @ a; if (n) {call}; }} int main() {{ f(1); }}"));
        (ir.matches("malloc").count(), ir.matches("free").count())
    };
    assert_eq!(allocations("f(0)"), (1, 1));
    assert_eq!(allocations("putint(n)"), (0, 0));
}

#[test]
fn a_function_is_copied_only_for_the_shapes_that_it_needs() {
    let ir = ir("tensor int two[2], three[3];
        void fill(tensor int whole[], tensor int indexed[]) { whole = indexed[0]; }
        void unused(tensor int whole[]) { whole = 0; }
        int main() { fill(two, two); fill(two, three); fill(three, two); }");
    let heads: Vec<&str> = ir.lines().filter(|line| line.ends_with('{') && !line.contains("@main")).collect();
    assert!(matches!(heads[..], [two, three] if two.contains("@fill.2(") && three.contains("@fill.3(")), "{ir}");
}

#[test]
fn a_shape_is_needed_even_where_the_target_waits_for_another() {
    let source = "tensor int m[2][2], row[2] = {3, 4}, one[1] = {1};
        int doubled(tensor int t[]) { t = t * 2; return t[0]; }
        void put(tensor int at[], tensor int value[]) { m[doubled(at) - 1] = value; }
        int main() { put(one, row); putarray(4, m); }";
    assert_eq!(run(source.as_bytes(), b"", true).unwrap(), "4: 0 0 3 4\n0");
}

#[test]
fn a_shape_error_shows_both_shapes_and_the_call() {
    let messages = messages(
        "void add(tensor int x[], tensor int y[]) { x = x + y; }
        tensor int two[2], three[3];
        int main() { add(two, three); }",
    );
    for part in ["shape [2]", "shape [3]", "with the shapes of this call's arguments"] {
        assert!(messages.contains(part), "{messages}");
    }
}

#[test]
fn a_function_that_is_never_called_is_still_checked() {
    assert!(
        messages("void f(tensor int t[]) { t = t + missing; } int main() {}").contains("`missing` is not declared")
    );
}
