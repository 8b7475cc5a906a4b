//! What machine IR knows of an address in a loop, and what the scheduler makes of it.

use crate::{assemble, assert_runs_right, parse};
use sysyc_codegen::{Options, Target};

/// A loop with the counter `%10`, and the pointers `%11` and `%12`, which start at `%0` and 16 bytes after it.
fn in_loop(body: &str, second_step: i32) -> String {
    format!(
        "func void @f(%0: ptr, %1: i32) {{\nb0:\n%2 = ptradd ptr %0, 16:i64\njump b1
         b1:\n%10 = phi i32 [b0: 0], [b1: %20]\n%11 = phi ptr [b0: %0], [b1: %21]\n%12 = phi ptr [b0: %2], [b1: %22]
         {body}
         %20 = add i32 %10, 1\n%21 = ptradd ptr %11, 4:i64\n%22 = ptradd ptr %12, {second_step}:i64
         %23 = cmp.lt i1 %20, %1\nbranch %23, b1, b2\nb2:\nreturn\n}}"
    )
}

/// Gives `%30` the address `%0 + 4 * subscript`, where the instructions `subscript` leave that in `%31`.
fn element(subscript: &str) -> String {
    format!("{subscript}\n%32 = sext i64 %31\n%33 = shl i64 %32, 2:i64\n%30 = ptradd ptr %0, %33")
}

/// What the printed machine IR says of each store's address, on either target.
fn notes(body: &str, second_step: i32) -> Vec<String> {
    let [arm, riscv] = Target::ALL.map(|target| {
        let options = Options { keep_mir: true, ..Options::default() };
        let output = sysyc_codegen::compile(&parse(&in_loop(body, second_step)), target, &options, &mut |_, _| {});
        let stores = output.mir_before_allocation.lines().filter(|line| line.contains("STRW") || line.contains("SW "));
        stores.map(|line| line.split(['(', ')']).nth(1).unwrap_or("none").to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(arm, riscv);
    arm
}

#[test]
fn pointers_and_counters_that_step_together_share_a_name() {
    let body = element("%31 = add i32 %10, -3") + "\nstore 1, %11\nstore 2, %12\nstore 3, %30\nstore 4, %2";
    assert_eq!(notes(&body, 4), ["p0+0, stride 4", "p0+16, stride 4", "p0-12, stride 4", "p1+16, stride 0"]);
    assert_eq!(notes("store 1, %11\nstore 2, %12", -8), ["p0+0, stride 4", "p1+16, stride -8"]);
}

#[test]
fn a_stride_needs_a_linear_subscript() {
    let note = |subscript| notes(&(element(subscript) + "\nstore 1, %30"), 4).remove(0);
    assert_eq!(note("%34 = mul i32 %10, 100\n%31 = sub i32 %1, %34"), "p0+0, stride -400");
    assert_eq!(note("%31 = mul i32 %10, %1"), "none");
    assert_eq!(note("%31 = and i32 %10, 7"), "none");
    assert_eq!(note("%31 = load i32 %11"), "none");
}

/// A slow store through one pointer, and then a load through the other.
const STORE_THEN_LOAD: &str = "%40 = div i32 1000, %1\n%41 = add i32 %40, %10\nstore %41, %11\n%42 = load i32 %12\n%43 = add i32 %42, 1\nstore %43, %12";

#[test]
fn a_load_passes_a_store_only_if_their_strides_keep_them_apart() {
    let loads_first = |second_step| {
        let assembly = assemble(&parse(&in_loop(STORE_THEN_LOAD, second_step)), Target::AArch64, true);
        assembly.find("\tldr").unwrap() < assembly.find("\tstr").unwrap()
    };
    assert!(loads_first(4));
    assert!(!loads_first(-4), "they meet in the third iteration");
}

#[test]
fn streams_that_cross_run_right() {
    let main = "func i32 @main() {\nb0:\ncall @f(@a, 4)\ncall putarray(9, @a)\nreturn 0\n}";
    let text = format!("global @a[9]\n{}\n{main}", in_loop(STORE_THEN_LOAD, -4));
    assert_runs_right(&parse(&text), Target::AArch64);
}
